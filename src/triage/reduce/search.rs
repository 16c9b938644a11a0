//! Runs the passes in turn, until a whole round changes nothing.

use anyhow::Result;

use super::candidate::Candidate;
use super::interestingness::Specimen;
use super::reduction::Reduction;
use super::{case_passes, shader};

/// Each split of a pass's edits is into this many times more chunks than the last.
const SPLIT: usize = 4;

pub fn search(reduction: &mut Reduction) -> Result<()> {
    loop {
        let generation = reduction.generation();
        round(reduction)?;
        if reduction.generation() == generation && !reduction.measure_rate()? {
            return shrink_shaders(reduction, shader::finishing_passes);
        }
    }
}

fn round(reduction: &mut Reduction) -> Result<()> {
    prefer_reference_values(reduction)?;
    shrink_case(reduction, case_passes::BEFORE_SHADERS)?;
    shrink_shaders(reduction, shader::passes)?;
    shrink_case(reduction, case_passes::AFTER_SHADERS)
}

fn shrink_shaders(reduction: &mut Reduction, passes: fn(shader::Language) -> &'static [shader::Pass]) -> Result<()> {
    for index in 0..reduction.best().candidate.shaders.len() {
        let language = reduction.best().candidate.shaders[index].language;
        for pass in passes(language) {
            let edits = |best: &Specimen| pass.edits(&best.candidate.shaders[index].text);
            let apply = |candidate: &Candidate, edits: &[shader::Edit]| {
                let mut new = candidate.clone();
                let text = &mut new.shaders[index].text;
                *text = shader::tidy(language, &shader::apply(text, &edits.iter().collect::<Vec<_>>()));
                vec![new]
            };
            in_chunks(reduction, pass.name(), edits, apply)?;
        }
    }
    Ok(())
}

/// A case's own rules were argued for its original shader. The reference's values hold for any.
fn prefer_reference_values(reduction: &mut Reduction) -> Result<()> {
    let best = reduction.best().candidate.clone();
    let forms = [true, false].map(|are_whole| (0, best.with_reference_values(are_whole)));
    reduction.first_to_fail(forms.into_iter().filter(|_| best.has_own_rules())).map(drop)
}

fn shrink_case(reduction: &mut Reduction, passes: &[case_passes::Pass]) -> Result<()> {
    // Other sizes and data change the right answer, which few rules follow.
    let apply = |candidate: &Candidate, changes: &[case_passes::Change]| {
        let new = case_passes::apply(candidate, changes);
        new.has_own_rules().then(|| new.with_reference_values(true)).into_iter().chain([new]).collect()
    };
    passes.iter().try_for_each(|&(name, changes)| in_chunks(reduction, name, changes, apply))
}

/// Tries all of a pass's edits at once, then ever fewer at a time, and at last each alone.
fn in_chunks<Edit>(
    reduction: &mut Reduction,
    name: &str,
    edits_of: impl Fn(&Specimen) -> Vec<Edit>,
    apply: impl Fn(&Candidate, &[Edit]) -> Vec<Candidate>,
) -> Result<()> {
    reduction.progress.enter(name);
    let mut edits = edits_of(reduction.best());
    let mut chunk = edits.len();
    while chunk > 0 {
        let mut from = 0;
        while from < edits.len() {
            let best = reduction.best().candidate.clone();
            let chunks = (from..).step_by(chunk).zip(edits[from..].chunks(chunk));
            let candidates = chunks.flat_map(|(at, edits)| apply(&best, edits).into_iter().map(move |new| (at, new)));
            let Some(at) = reduction.first_to_fail(candidates)? else { break };
            // The edits that were made are gone from the list, so the next ones have moved up to here.
            (from, edits) = (at, edits_of(reduction.best()));
        }
        chunk = if chunk == 1 { 0 } else { chunk.min(edits.len()).div_ceil(SPLIT) };
    }
    reduction.progress.leave();
    Ok(())
}
