//! Chooses the failure to pack, on a device or among a run's results, and collects its evidence.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::{ReproSource, write};
use crate::case::{self, CaseSource, IdGlobs, Selection, Variant};
use crate::oracle::Blame;
use crate::results::{Record, Results, Status};
use crate::run::{Run, records_of};
use crate::triage::Folder;
use crate::worker::Launcher;

/// For the failure rate, unless `--repeat` says otherwise.
pub const DEFAULT_RUNS: u32 = 20;
/// Of the folder's own cases, where the variant failed every time.
const CHECKING_RUNS: u32 = 2;
/// More than this is a run of the suite, which has its own command.
const MAX_CANDIDATES: usize = 2000;
const MAX_SIBLINGS: usize = 48;
/// Each may cost two whole timeouts.
const MAX_SIBLINGS_OF_A_HANG: usize = 4;
const NAMED_IDS: usize = 5;

/// Tells the user which variant was chosen.
type Say<'a> = &'a dyn Fn(&str) -> Result<()>;

/// Returns the README's warnings. The chosen variant runs `repeat` times.
pub fn on_device(run: Run, repeat: u32, folder: &Folder, say: Say) -> Result<Vec<String>> {
    let Run { mut target, schedule, manifest, .. } = run;
    let (candidates, launcher) = (&schedule.variants, target.launcher.clone());
    let mut run = |variants, repeat| records_of(&mut target, &schedule.for_triage(variants, repeat));
    ensure!(
        candidates.len() <= MAX_CANDIDATES,
        "{} variants are selected; name one, or `vkassay run` them with --out and give repro that folder",
        candidates.len()
    );
    let mut tried = if candidates.len() > 1 { run(candidates.clone(), 1)? } else { Vec::new() };
    let first = (!tried.is_empty())
        .then(|| pick(&tried.iter().collect::<Vec<_>>(), say).map(|it| it.id.clone()))
        .transpose()?;
    let variant =
        candidates.iter().find(|it| first.as_ref().is_none_or(|id| *id == it.id)).context("nothing selected")?;
    let earlier = tried.extract_if(.., |record| record.id == variant.id).next();
    let mut record = run(vec![variant.clone()], repeat)?.pop().context("the variant got no result")?;
    if let Some(mut earlier) = earlier.filter(|_| record.outcome.status.is_success()) {
        // A rare failure is still the one to report.
        earlier.runs = Some(earlier.runs.unwrap_or(1) + record.runs.unwrap_or(1));
        earlier.failures = earlier.failures.or(Some(1));
        if earlier.outcome.forbidden_evidence().is_none() {
            earlier.outcome.status = Status::Flake;
        }
        record = earlier;
    }
    ensure!(record.outcome.status != Status::Error, "{} cannot run: {}", variant.id, record.outcome.message);

    let max = if record.outcome.status == Status::Timeout { MAX_SIBLINGS_OF_A_HANG } else { MAX_SIBLINGS };
    let mut untried = nearest_siblings(variant, max)?;
    tried.retain(|record| is_variant_of(&record.id, variant));
    untried.retain(|sibling| tried.iter().all(|record| record.id != sibling.id));
    if !untried.is_empty() {
        tried.extend(run(untried, 1)?);
    }
    let is_steady = record.failures.is_none_or(|failures| failures == 0 || Some(failures) == record.runs);
    let rerun = &mut |variants| run(variants, if is_steady { repeat.min(CHECKING_RUNS) } else { repeat });
    let source = ReproSource::new(variant, &record, &manifest, tried.iter().collect());
    write(folder, &source, Some(rerun), &launcher, schedule.timeout)
}

/// Returns the README's warnings. `asked` narrows the results, and may say where their cases are now.
pub fn from_results(
    results: &Results,
    asked: &Selection,
    folder: &Folder,
    launcher: &Launcher,
    timeout: Duration,
    say: Say,
) -> Result<Vec<String>> {
    let (variant, record) = &failure_in(results, asked, say)?;
    let siblings = results.records.iter().filter(|other| other.id != record.id && is_variant_of(&other.id, variant));
    write(folder, &ReproSource::new(variant, record, &results.manifest, siblings.collect()), None, launcher, timeout)
}

/// The result to report, and its variant. `asked` is as for [`from_results`].
pub fn failure_in<'r>(
    Results { manifest, records }: &'r Results,
    asked: &Selection,
    say: Say,
) -> Result<(Variant, &'r Record)> {
    let source = manifest.source.unwrap_or_default();
    let (paths, globs): (Vec<_>, Vec<_>) = asked.select.iter().cloned().partition(|word| Path::new(word).exists());
    let exclude = IdGlobs::new(&asked.exclude)?;
    let mut candidates: Vec<_> = records.iter().filter(|record| !exclude.is_match(&record.id)).collect();
    for glob in &asked.only {
        let only = IdGlobs::new(std::slice::from_ref(glob))?;
        ensure!(
            records.iter().any(|record| only.is_match(&record.id)),
            "`--only {glob}` matches no result of that run"
        );
    }
    for globs in [&globs, &asked.only].into_iter().filter(|globs| !globs.is_empty()) {
        let globs = IdGlobs::new(globs)?;
        candidates.retain(|record| globs.is_match(&record.id));
    }
    let all = Selection { source, include_dirs: asked.include_dirs.clone(), ..Selection::default() };
    if !paths.is_empty() {
        let ids: HashSet<_> = case::list(&Selection { select: paths.clone(), ..all.clone() })?.into_iter().collect();
        candidates.retain(|record| ids.contains(&record.id));
    }
    let record = pick(&candidates, say)?;
    let id = record.id.clone();

    let selectors = if paths.is_empty() { &manifest.selection } else { &paths };
    let built_in = selectors.is_empty().then(|| globset::escape(&id));
    let find = |selector: &String| {
        let selection = Selection { select: vec![selector.clone()], only: vec![globset::escape(&id)], ..all.clone() };
        case::select(&selection).ok()?.into_iter().find(|variant| variant.id == id)
    };
    let variant = selectors.iter().chain(&built_in).find_map(find).with_context(|| {
        format!("the case of {id} is not where the run had it, or has lost that variant; name its file or folder too")
    })?;
    Ok((variant, record))
}

/// The only one, or else the failure that makes the best report.
fn pick<'r>(records: &[&'r Record], say: Say) -> Result<&'r Record> {
    let failures = records.iter().filter(|it| it.outcome.status.is_failure());
    let rank = |it: &&&'r Record| {
        (!it.unexpected, it.outcome.blame != Some(Blame::Driver), it.outcome.status != Status::Fail, &it.id)
    };
    match (records, failures.clone().min_by_key(rank)) {
        ([], _) => bail!("the run has no result for that selection"),
        ([only], _) => Ok(only),
        (_, Some(best)) => {
            let (failed, all, id) = (failures.count(), records.len(), &best.id);
            say(&format!("{failed} of the {all} selected variants fail; taking {id} (--only picks another)"))?;
            Ok(best)
        }
        (_, None) => {
            let mut ids: Vec<_> = records.iter().map(|record| record.id.as_str()).collect();
            ids.sort_unstable();
            ids.truncate(NAMED_IDS);
            bail!(
                "{} variants are selected, and none fails; to export one, add --only with its id, such as:\n  {}",
                records.len(),
                ids.join("\n  ")
            )
        }
    }
}

fn is_variant_of(id: &str, variant: &Variant) -> bool {
    // Two generated programs have nothing in common.
    if variant.case.source == CaseSource::Generated {
        return false;
    }
    let choices = id.strip_prefix(&variant.case.id).and_then(|rest| rest.strip_prefix('/'));
    choices.is_some_and(|choices| choices.split('/').all(|choice| choice.contains('=')))
}

/// Those that differ in the fewest choices say most about the cause.
fn nearest_siblings(variant: &Variant, max: usize) -> Result<Vec<Variant>> {
    if variant.case.source == CaseSource::Generated {
        return Ok(Vec::new());
    }
    let case = globset::escape(&variant.case.id);
    let select = vec![variant.case.selector.clone().unwrap_or_else(|| case.clone())];
    let (source, include_dirs) = (variant.case.source, variant.case.include_dirs.to_vec());
    let mut siblings =
        case::select(&Selection { select, only: vec![case], source, include_dirs, ..Selection::default() })?;
    siblings.retain(|sibling| sibling.case.id == variant.case.id && sibling.id != variant.id);
    siblings.sort_by_cached_key(|it| it.choices().filter(|choice| variant.choices().all(|own| own != *choice)).count());
    siblings.truncate(max);
    Ok(siblings)
}
