//! `vkassay fuzz`.

use std::num::NonZeroU64;

use anyhow::{Context, Result, ensure};

use super::config::ProfileArguments;
use super::options::{Options, Seconds};
use super::run::Keeping;
use super::selection::SelectionArguments;
use super::setup::SetupArguments;
use super::{Exit, print_lines, triage};
use crate::case::{CaseSource, Selection};
use crate::results::{Manifest, Status, now};
use crate::triage::fuzz::{self, Campaign, Ending};

/// Of `run`'s options, those that have no effect here.
const HIDDEN: [&str; 3] = ["litmus_seconds", "litmus_instances", "stress"];
/// With more, something is wrong with vkassay or with the machine.
const MAX_REJECTED_PERCENT: usize = 20;

#[derive(clap::Args)]
#[command(mut_args = |it: clap::Arg| if HIDDEN.contains(&it.get_id().as_str()) { it.hide(true) } else { it })]
#[command(mut_arg("seed", |seed| seed.help("Which programs to generate [default: 0 with --count, otherwise new ones]")))]
#[command(mut_arg("timeout", |it| it.help("The most that the driver may take for a program [default: 60]")))]
#[command(mut_arg("update_baseline", |it| it.help("At the end, add each new bug's signature to the baseline")))]
pub(super) struct Arguments {
    /// Search for this long: seconds, or a number with s, m or h [default: 2m, or that of the resumed run]
    #[arg(long, value_name = "TIME")]
    time: Option<Seconds>,
    /// Run exactly N programs, which are the same on every machine
    #[arg(long, value_name = "N", conflicts_with = "time")]
    count: Option<NonZeroU64>,
    /// Only run the programs; do not group or reduce their failures
    #[arg(long, conflicts_with = "update_baseline")]
    no_triage: bool,
    #[command(flatten)]
    flags: Options,
    #[command(flatten)]
    profile: ProfileArguments,
    #[command(flatten)]
    keeping: Keeping,
}

pub(super) fn main(Arguments { time, count, no_triage, flags, profile, keeping }: Arguments) -> Result<Exit> {
    let mut request = SetupArguments { selection: SelectionArguments::default(), flags, profile }.load(false)?;
    keeping.apply(&mut request.options)?;
    let out = request.options.out.clone();
    if count.is_none() {
        let earlier = out.as_deref().filter(|_| keeping.resume).and_then(|folder| Manifest::load(folder).ok());
        request.options.seed.get_or_insert_with(|| earlier.map_or_else(now, |earlier| earlier.seed));
    }
    let selection = Selection { source: CaseSource::Generated, ..Selection::default() };
    let run = request.open((selection, Vec::new()), keeping.update_baseline)?;
    let Manifest { gpu, seed, compile_only, baselines, .. } = &run.manifest;
    let (gpu, compile_only) = (gpu.as_ref().map(|gpu| format!(", as {gpu}")).unwrap_or_default(), *compile_only);
    let baselines = if baselines.is_empty() { "none".into() } else { baselines.join(", ") };
    print_lines([
        format!("fuzzing with seed {seed} on device {}{gpu}", run.target.device),
        format!("baseline: {baselines}"),
    ])?;
    print_lines(run.manifest.compile_only_note().map(|note| format!("compile only: {note}")))?;

    let scratch = out.is_none().then(tempfile::tempdir).transpose().context("cannot make a temporary folder")?;
    let folder = out.as_deref().or(scratch.as_ref().map(|scratch| scratch.path())).context("no folder")?;
    // `run` makes no experiment, so a known bug's trigger would excuse a new bug there.
    let rerun = request.rerun.without_baselines();
    let options = fuzz::Options {
        count: count.map(NonZeroU64::get),
        time: time.map(|time| time.0),
        triages: !no_triage,
        resume: keeping.resume,
        updates_baseline: keeping.update_baseline,
        folder,
        rerun: &|variant, outcome| rerun.command(variant, outcome),
        say: &|line| drop(print_lines([line])),
    };
    let Ending { bugs, counts, unexpected, is_interrupted } = Campaign::run(run, &options)?;
    print_lines((!bugs.is_empty()).then(|| triage::summary(&bugs, out.as_deref())).into_iter().flatten())?;
    let words = Vec::from_iter(counts.iter().map(|(status, count)| format!("{count} {status}")));
    print_lines([words.join(", ")])?;

    ensure!(!is_interrupted, "the run was interrupted; --resume goes on from here");
    if unexpected > 0 {
        return Ok(Exit::Unexpected);
    }
    let count = |status| counts.get(&status).copied().unwrap_or(0);
    let (programs, rejected) = (counts.values().sum::<usize>(), count(Status::Error));
    let tested = programs - rejected - count(Status::Skip);
    ensure!(
        tested > 0,
        "no program reached the driver{}, so nothing was tested",
        if compile_only { "'s compiler" } else { "" }
    );
    ensure!(
        100 * rejected <= MAX_REJECTED_PERCENT * programs || rejected == 1,
        "{rejected} programs had an error, so too little was tested"
    );
    Ok(Exit::AsExpected)
}
