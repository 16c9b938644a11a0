//! Runs a job with generated inputs on the reference, to learn whether a device may have it and what can be compared.

use super::expectation::{NoValue, fill_each};
use super::knowledge::Knowledge;
use super::survey::spoils_all;
use super::written::without_shaders;
use crate::judge::Values;
use crate::plan::{Check, Job, Owner, Rule};
use crate::reference::{self, Execution, Finding, FindingKind, Quirk, Unmodelled, World};

/// In instructions that wait for each other. At 10 ns each, and so 1 µs for an access, this is 25 ms: a twentieth of
/// the shortest usual watchdog.
const MAX_LATENCY: u64 = 2_500_000;
/// What the smallest GPU runs side by side.
const INSTRUCTIONS_AT_ONCE: u64 = 32;

pub struct Screening {
    /// With the checks that the reference has values for.
    pub job: Job,
    /// Why no device may run it: it could hang there, or stray from its memory.
    pub hazard: Option<Finding>,
    /// Whether the hazard leaves no value to trust.
    pub(super) is_spoilt: bool,
    /// The checked scalars of buffers, images and attachments that the shader changes.
    pub written: usize,
    /// The checked scalars of private and workgroup variables.
    pub watched: usize,
    /// The scalars of buffers, images and attachments that have no single correct value.
    pub unchecked: usize,
    /// All the scalars of buffers, images and attachments.
    pub scalars: usize,
    /// What reaches the first that is unchecked, unless they only differ between worlds or have no error bound.
    pub taint: Option<Finding>,
    pub notes: Vec<String>,
    /// The checks of buffers, images and attachments, as the case asked for them.
    pub(super) results: Vec<Check>,
    /// In the first world.
    pub(super) execution: Execution,
}

pub(super) fn is_watched_variable(check: &Check) -> bool {
    check.copies.as_ref().is_some_and(|copies| copies.owner != Owner::Sample)
}

pub fn screen(mut job: Job) -> Result<Screening, Unmodelled> {
    let results = job.checks.iter().filter(|check| !is_watched_variable(check)).cloned().collect();
    let (mut first, mut spoiler, mut stray, mut is_finished) = (None::<Execution>, None, None, true);
    let filled = fill_each(&mut job, &mut |execution| {
        let find = |test: &dyn Fn(&Finding) -> bool| execution.findings.iter().find(|it| test(it)).cloned();
        spoiler = find(&|it| it.kind == FindingKind::DivergentBarrier).or_else(|| find(&spoils_all));
        stray = stray.take().or_else(|| hazard(&execution)).or_else(|| too_long(&execution));
        is_finished &= execution.finished;
        first.get_or_insert(execution);
    });
    let mut notes = Vec::new();
    match filled {
        Err(NoValue::Unmodelled(unmodelled)) => return Err(unmodelled),
        _ if !is_finished && spoiler.is_none() => {
            return Err(Unmodelled("a shader that stops short for no known reason".into()));
        }
        Err(NoValue::Unreliable { why, .. }) if spoiler.is_none() => return Err(Unmodelled(format!("this: {why}"))),
        Err(NoValue::Unreliable { .. }) => job.checks.clear(),
        Ok(each) => notes.extend(each.into_iter().filter_map(|note| match note {
            Ok(note) => note,
            Err(NoValue::Unreliable { why, .. }) => Some(why),
            Err(NoValue::Unmodelled(what)) => Some(what.to_string()),
        })),
    }
    if spoiler.is_none() && stray.is_none() && first.as_ref().is_some_and(|it| it.notices_helpers) {
        // Even a quad that is covered may be shaded in parts, as along the edges that clipping makes.
        let quirk = Some(Quirk::SplitsQuads { helpers_join_subgroups: true });
        stray = hazard(&reference::run(&job.plan, &World { quirk, ..World::nth(0, &job.plan) })?);
    }
    job.checks.retain(|check| !matches!(&check.rule, Rule::Reference { wanted, .. } if wanted.is_empty()));
    let mut screening = Screening {
        job,
        is_spoilt: spoiler.is_some(),
        hazard: spoiler.or(stray),
        written: 0,
        watched: 0,
        unchecked: 0,
        scalars: 0,
        taint: None,
        notes,
        results,
        execution: first.unwrap_or_default(),
    };
    if !screening.is_spoilt {
        screening.count()?;
    }
    Ok(screening)
}

impl Screening {
    pub fn has_access_out_of_bounds(&self) -> bool {
        self.execution.findings.iter().any(Finding::is_out_of_bounds)
    }

    /// The filled check for one of `results`, if any of its values is known.
    pub(super) fn filled(&self, result: &Check) -> Option<&Check> {
        self.job.checks.iter().find(|check| (check.snapshot, &check.view) == (result.snapshot, &result.view))
    }

    fn count(&mut self) -> Result<(), Unmodelled> {
        let before = without_shaders(&self.job.plan);
        let before = reference::run(&before, &World::nth(0, &before))?;
        let values = |check| Values::new(check, &self.execution.readback).ok();
        let variables = self.job.checks.iter().filter(|check| is_watched_variable(check)).filter_map(values);
        let watched = variables.map(|values| values.checked_cells().count()).sum();
        let (mut written, mut unchecked, mut scalars, mut taint) = (0, 0, 0, None);
        for result in &self.results {
            let (now, then) = (Knowledge::new(&self.execution, result), Knowledge::new(&before, result));
            let Some(all) = values(result) else { continue };
            let mut checked = 0;
            for cell in self.filled(result).and_then(values).iter().flat_map(Values::checked_cells) {
                checked += 1;
                let [now, then] = [&now, &then].map(|known| cell.leaf.scalar.encode(known.value(cell)));
                written += usize::from(now != then);
            }
            let count = all.cells().count();
            (scalars, unchecked) = (scalars + count, unchecked + count - checked);
            if taint.is_none() && now.has_taints() {
                taint = all.cells().find_map(|cell| self.execution.findings.get(now.taint(cell)?)).cloned();
            }
        }
        (self.written, self.watched, self.unchecked, self.scalars, self.taint) =
            (written, watched, unchecked, scalars, taint);
        Ok(())
    }
}

/// What could take a real device out of bounds or keep it from ending, although the reference's run was sound.
pub(super) fn hazard(execution: &Execution) -> Option<Finding> {
    let stray = execution.findings.iter().find(|finding| finding.is_out_of_bounds()).cloned();
    stray.or_else(|| {
        let finding = execution.helper_hazard.clone()?;
        let message = match finding.kind {
            FindingKind::OutOfBounds => format!("a helper invocation has {}", finding.message),
            _ => format!("{}, and that decides a helper invocation's branch or address", finding.message),
        };
        Some(Finding { message, ..finding })
    })
}

fn too_long(execution: &Execution) -> Option<Finding> {
    (execution.latency + execution.work / INSTRUCTIONS_AT_ONCE > MAX_LATENCY)
        .then(|| Finding::new(FindingKind::TooLong, "on a GPU it could run for long enough to be reset"))
}
