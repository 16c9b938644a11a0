//! `vkassay repro`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::options::Options;
use super::setup::{Request, SetupArguments};
use super::{Exit, print};
use crate::case::{self, IdGlobs, Selection, Variant};
use crate::report::inert_line;
use crate::run::baseline::Baseline;
use crate::run::{Bench, Blame, Event, Inspector, Record, Results, Schedule, Status, supervise};
use crate::triage::repro::{self, Folder, Subject};

/// For the failure rate, unless `--repeat` says otherwise.
const RUNS: u32 = 20;
/// Of the folder's own cases, where the variant failed every time.
const CHECKING_RUNS: u32 = 2;
/// More than this is a run of the suite, which has its own command.
const MAX_CANDIDATES: usize = 2000;
const MAX_SIBLINGS: usize = 48;
/// Each may cost two whole timeouts.
const MAX_SIBLINGS_OF_A_HANG: usize = 4;
const NAMED_IDS: usize = 5;

#[derive(clap::Args)]
#[command(
    mut_arg("select", |it| it.help("A variant's id, a glob, a case file, a bare shader, or a run's results folder")),
    mut_arg("out", |it| it.required(true).help("The folder to write: a new or empty one, or an earlier repro")),
    mut_arg("repeat", |it| it.help("Run the variant N times for its failure rate [default: 20]"))
)]
pub(super) struct Arguments {
    #[command(flatten)]
    setup: SetupArguments,
    /// Take the result from this run's folder, and use no device
    #[arg(long, value_name = "RESULTS")]
    from: Option<PathBuf>,
}

pub(super) fn main(Arguments { mut setup, mut from }: Arguments) -> Result<Exit> {
    let select = &mut setup.selection.select;
    if from.is_none() && select.first().is_some_and(|first| Results::are_in(Path::new(first))) {
        from = Some(select.remove(0).into());
    }
    ensure!(from.is_some() || !select.is_empty(), "name a variant, a case file or a results folder");
    let is_sweep = setup.selection.names_only_shaders();
    let asked = setup.selection.asked(&Options::default());
    let repeat = setup.flags.repeat.map_or(RUNS, u32::from);
    let mut request = setup.load()?;
    let folder = Folder::claim(request.options.out.as_deref().context("give the folder to write: --out")?)?;
    if is_sweep {
        request.sweep();
    }
    let warnings = match from {
        Some(results) => from_results(&results, &asked, &request.options, &folder)?,
        None => on_device(request, repeat, &folder)?,
    };
    let warnings: String = warnings.iter().map(|warning| format!("warning: {warning}\n")).collect();
    print(&format!("{warnings}wrote {}\n", inert_line(&folder.path().join("README.md").display().to_string())))?;
    Ok(Exit::AsExpected)
}

fn on_device(mut request: Request, repeat: u32, folder: &Folder) -> Result<Vec<String>> {
    (request.options.shard, request.options.sample) = (None, None);
    let setup = request.open(false)?;
    let (options, candidates) = (&request.options, setup.schedule.variants);
    drop(setup.bench);
    let run = |variants: Vec<Variant>, repeat| -> Result<Vec<Record>> {
        let launcher = crate::run::Launcher { stop: setup.interruption.flag(), ..options.launcher()? };
        let bench = Bench::open(launcher, options.device.clone(), options.validate == Some(true), options.sampling())?;
        // Without a baseline every failure is unexpected, and so gets its blame.
        let (jobs, timeout, baseline) = (setup.schedule.jobs, options.timeout(), Baseline::default());
        let (schedule, mut records) =
            (Schedule { variants, jobs, timeout, repeat, fail_fast: false, baseline }, Vec::new());
        supervise(bench, &schedule, None, |event| {
            if let Event::Finished(_, record) = event {
                records.push(*record);
            }
            Ok(())
        })?;
        ensure!(!setup.interruption.has_come(), "interrupted");
        Ok(records)
    };
    ensure!(
        candidates.len() <= MAX_CANDIDATES,
        "{} variants are selected; name one, or `vkassay run` them with --out and give repro that folder",
        candidates.len()
    );
    let mut tried = if candidates.len() > 1 { run(candidates.clone(), 1)? } else { Vec::new() };
    let first =
        (!tried.is_empty()).then(|| pick(&tried.iter().collect::<Vec<_>>()).map(|it| it.id.clone())).transpose()?;
    let variant =
        candidates.iter().find(|it| first.as_ref().is_none_or(|id| *id == it.id)).context("nothing selected")?;
    let earlier = tried.extract_if(.., |record| record.id == variant.id).next();
    let mut record = run(vec![variant.clone()], repeat)?.pop().context("the variant got no result")?;
    if let Some(mut earlier) = earlier.filter(|_| record.outcome.status == Status::Pass) {
        // A rare failure is still the one to report.
        earlier.runs = Some(earlier.runs.unwrap_or(1) + record.runs.unwrap_or(1));
        earlier.failures = earlier.failures.or(Some(1));
        if earlier.outcome.forbidden_evidence().is_none() {
            earlier.outcome.status = Status::Flake;
        }
        record = earlier;
    }
    ensure!(record.outcome.status != Status::Error, "{} cannot run: {}", variant.id, record.outcome.message);

    let most = if record.outcome.status == Status::Timeout { MAX_SIBLINGS_OF_A_HANG } else { MAX_SIBLINGS };
    let mut untried = nearest_siblings(variant, most)?;
    tried.retain(|record| is_variant_of(&record.id, variant));
    untried.retain(|sibling| tried.iter().all(|record| record.id != sibling.id));
    if !untried.is_empty() {
        tried.extend(run(untried, 1)?);
    }
    let is_steady = record.failures.is_none_or(|failures| failures == 0 || Some(failures) == record.runs);
    let rerun = |variants| run(variants, if is_steady { repeat.min(CHECKING_RUNS) } else { repeat });
    let (manifest, rerun) = (&setup.manifest, Some(&rerun as repro::Rerun));
    let subject = Subject { variant, record: &record, manifest, siblings: &tried, history: &[], rerun };
    repro::write(folder, &subject, &mut Inspector::new(options.launcher()?), options.timeout())
}

fn from_results(results: &Path, asked: &Selection, options: &Options, folder: &Folder) -> Result<Vec<String>> {
    let Results { manifest, mut records } = Results::load(results)?;
    let is_swept =
        |record: &Record| shlex::split(&record.rerun).is_some_and(|it| it.get(1).is_some_and(|it| it == "sweep"));
    let sweep = records.first().is_some_and(is_swept).then_some(manifest.seed);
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
    let all = Selection { sweep, include_dirs: asked.include_dirs.clone(), ..Selection::default() };
    if !paths.is_empty() {
        let ids: HashSet<_> = case::list(&Selection { select: paths.clone(), ..all.clone() })?.into_iter().collect();
        candidates.retain(|record| ids.contains(&record.id));
    }
    let id = pick(&candidates)?.id.clone();

    let selectors = if paths.is_empty() { &manifest.selection } else { &paths };
    let built_in = selectors.is_empty().then(|| globset::escape(&id));
    let find = |selector: &String| {
        let selection = Selection { select: vec![selector.clone()], only: vec![globset::escape(&id)], ..all.clone() };
        case::select(&selection).ok()?.into_iter().find(|variant| variant.id == id)
    };
    let variant = &selectors.iter().chain(&built_in).find_map(find).with_context(|| {
        format!("the case of {id} is not where the run had it, or has lost that variant; name its file or folder too")
    })?;
    let record = &records.extract_if(.., |record| record.id == id).next().context("the variant has no result")?;
    records.retain(|record| is_variant_of(&record.id, variant));
    let subject = Subject { variant, record, manifest: &manifest, siblings: &records, history: &[], rerun: None };
    repro::write(folder, &subject, &mut Inspector::new(options.launcher()?), options.timeout())
}

/// The only one, or else the failure that makes the best report.
fn pick<'r>(records: &[&'r Record]) -> Result<&'r Record> {
    let failures =
        records.iter().filter(|it| !matches!(it.outcome.status, Status::Pass | Status::Skip | Status::Error));
    let rank = |it: &&&'r Record| {
        (!it.unexpected, it.outcome.blame != Some(Blame::Driver), it.outcome.status != Status::Fail, &it.id)
    };
    match (records, failures.clone().min_by_key(rank)) {
        ([], _) => bail!("the run has no result for that selection"),
        ([only], _) => Ok(only),
        (_, Some(best)) => {
            let (failed, all, id) = (failures.count(), records.len(), inert_line(&best.id));
            print(&format!("{failed} of the {all} selected variants fail; taking {id} (--only picks another)\n"))?;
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
    let choices = id.strip_prefix(&variant.case.id).and_then(|rest| rest.strip_prefix('/'));
    choices.is_some_and(|choices| choices.split('/').all(|choice| choice.contains('=')))
}

/// Those that differ in the fewest choices say most about the cause.
fn nearest_siblings(variant: &Variant, most: usize) -> Result<Vec<Variant>> {
    let case = globset::escape(&variant.case.id);
    let select = vec![variant.case.selector.clone().unwrap_or_else(|| case.clone())];
    let (sweep, include_dirs) = (variant.case.sweep, variant.case.include_dirs.to_vec());
    let mut siblings =
        case::select(&Selection { select, only: vec![case], sweep, include_dirs, ..Selection::default() })?;
    siblings.retain(|sibling| sibling.case.id == variant.case.id && sibling.id != variant.id);
    siblings.sort_by_cached_key(|it| it.choices().filter(|choice| variant.choices().all(|own| own != *choice)).count());
    siblings.truncate(most);
    Ok(siblings)
}
