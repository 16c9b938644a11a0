//! `vkassay bisect`: judges one build of a driver, in the exit statuses of `git bisect run`.
//!
//! Git takes every status from 1 to 127 but 125 for a bad commit. So nothing here may end as other
//! commands do, with 2 for bad usage or 101 for a panic.

use std::num::NonZeroU32;
use std::panic::{self, AssertUnwindSafe};
use std::process::{Command, ExitCode};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, ensure};

use super::gather::gather;
use super::options::Options;
use super::setup::{Request, SetupArguments, stop_signals};
use super::{complain, print};
use crate::report::{evidence, inert_line, inert_lines};
use crate::run::{Record, Status, Trouble};

pub(super) const NAME: &str = "bisect";
const UNTESTABLE: u8 = 125;
/// Makes git stop.
pub(super) const ABORT: u8 = 128;
/// A failure that shows in every second run then slips through one commit in a million.
const RUNS: NonZeroU32 = NonZeroU32::new(20).unwrap();

#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 if every variant passes every time; 1 if one fails; 125 if this build cannot \
    be judged; 128, which stops git, on bad usage or an interruption. Baselines are ignored.")]
#[command(mut_arg("repeat", |repeat| repeat.help("Run each variant N times; one failure is enough [default: 20]")))]
pub(super) struct Arguments {
    #[command(flatten)]
    setup: SetupArguments,
    /// Run this shell command first; if it fails, the commit is untestable
    #[arg(long, value_name = "COMMAND")]
    build: Option<String>,
    /// Look for this kind of failure alone; another kind makes the commit untestable
    #[arg(long, value_name = "KIND")]
    failure: Option<Failure>,
    /// Look for the commit that fixed the failure: swaps the exit statuses 0 and 1
    #[arg(long)]
    find_fix: bool,
    /// Select bare shaders, as `sweep` does
    #[arg(long)]
    sweep: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Failure {
    Fail,
    Crash,
    Timeout,
}

enum Finding {
    Passes(String),
    Fails(String),
    Untestable(String),
}

pub(super) fn main(arguments: Arguments) -> ExitCode {
    let is_swapped = arguments.find_fix;
    let (status, word, why) = match panic::catch_unwind(AssertUnwindSafe(|| examine(arguments))) {
        Ok(Ok(Finding::Passes(why))) => (u8::from(is_swapped), "passes", why),
        Ok(Ok(Finding::Fails(why))) => (u8::from(!is_swapped), "fails", why),
        Ok(Ok(Finding::Untestable(why))) => (UNTESTABLE, "is untestable", why),
        Ok(Err(error)) => {
            complain(&error);
            return ABORT.into();
        }
        Err(_) => return ABORT.into(),
    };
    // The finding holds whether or not it can be printed.
    let _ = print(&format!("this build {word}: {}\n", inert_lines(&why)));
    status.into()
}

/// An `Err` is what no other commit would change.
fn examine(Arguments { setup, build, failure, sweep, .. }: Arguments) -> Result<Finding> {
    let sweep = sweep || setup.selection.names_only_shaders();
    let mut request = setup.load()?;
    if sweep {
        request.sweep();
    }
    request.options = impartial(request.options);
    request.check_selection()?;
    if let Some(command) = build {
        let status = Command::new("sh").args(["-c", &command]).status().context("cannot start sh for --build")?;
        if !status.success() {
            // What is left of an earlier commit's driver must not stand in for this one.
            return Ok(Finding::Untestable(format!("the build failed ({status})")));
        }
    }
    let interrupted = Arc::<AtomicBool>::default();
    for signal in stop_signals() {
        signal_hook::flag::register(signal, interrupted.clone())?;
    }
    let finding = run(&request, failure);
    ensure!(!interrupted.load(Ordering::Relaxed), "the run was interrupted");
    finding
}

/// A baseline would turn the very failure that is sought into an expected result, or leave its variant out.
fn impartial(options: Options) -> Options {
    Options {
        baseline: Vec::new(),
        baseline_rules: Vec::new(),
        skips: Vec::new(),
        flakes: Vec::new(),
        pin_skips: None,
        fail_fast: None,
        repeat: options.repeat.or(Some(RUNS)),
        ..options
    }
}

fn run(request: &Request, sought: Option<Failure>) -> Result<Finding> {
    let setup = match request.open(false) {
        Ok(setup) => setup,
        Err(error) => return Ok(Finding::Untestable(format!("{error:#}"))),
    };
    let (results, ended) = gather(request, setup, request.options.out.as_deref())?;
    let is_sought = |record: &&Record| kind(record).is_some_and(|kind| sought.is_none_or(|sought| sought == kind));
    if let Some(record) = results.records.iter().find(is_sought) {
        print(&evidence(record))?;
        return Ok(Finding::Fails(inert_line(&record.id)));
    }
    if let Some(record) = results.records.iter().find(|record| record.outcome.status != Status::Pass) {
        print(&evidence(record))?;
        let why = match (record.outcome.status, kind(record)) {
            (Status::Skip, _) => "was skipped",
            (_, Some(_)) => "fails in another way",
            (_, None) => "says nothing of the driver",
        };
        return Ok(Finding::Untestable(format!("{} {why}", inert_line(&record.id))));
    }
    Ok(match (ended, results.records.len()) {
        (Err(error), _) => Finding::Untestable(format!("{error:#}")),
        (Ok(()), 0) => Finding::Untestable("nothing ran".into()),
        (Ok(()), count) => Finding::Passes(format!("no failure in {count} x {} runs", request.options.repeat())),
    })
}

/// Of a failure that may be the driver's, even if only some runs had it.
fn kind(Record { outcome, .. }: &Record) -> Option<Failure> {
    match (outcome.status, outcome.trouble) {
        _ if outcome.may_be_no_driver_bug() => None,
        (Status::Pass | Status::Skip | Status::Error | Status::Xfail | Status::Xpass, _) => None,
        (Status::Timeout, _) | (Status::Flake, Some(Trouble::Hang)) => Some(Failure::Timeout),
        (Status::Crash, _) | (Status::Flake, Some(_)) => Some(Failure::Crash),
        (Status::Fail, _) | (Status::Flake, None) => Some(Failure::Fail),
    }
}
