//! `vkassay bisect`: judges one build of a driver, in the exit statuses of `git bisect run`.
//!
//! Git takes every status from 1 to 127 but 125 for a bad commit. So nothing here may end as other
//! commands do, with 2 for bad usage or 101 for a panic.

use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::options::Options;
use super::setup::{Request, Selected, SetupArguments};
use super::{complain, print};
use crate::os::{self, Interruption};
use crate::report::{evidence, inert_line, inert_lines};
use crate::triage::bisect::{self, DEFAULT_RUNS, FailureKind, Finding};

pub(super) const NAME: &str = "bisect";
const UNTESTABLE: u8 = 125;
/// Makes git stop.
pub(super) const ABORT: u8 = 128;

#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 if every variant passes every time; 1 if one fails; 125 if this build cannot \
    be tested; 128, which stops git, on bad usage or an interruption. Baselines are ignored.")]
#[command(mut_arg("repeat", |repeat| repeat.help("Run each variant N times; one failure is enough [default: 20]")))]
pub(super) struct Arguments {
    #[command(flatten)]
    setup: SetupArguments,
    /// Run this shell command first; if it fails, the commit is untestable
    #[arg(long, value_name = "COMMAND")]
    build: Option<String>,
    /// Look only for this kind of failure; another kind makes the commit untestable
    #[arg(long, value_name = "KIND")]
    failure: Option<FailureKind>,
    /// Look for the commit that fixed the failure: swaps the exit statuses 0 and 1
    #[arg(long)]
    find_fix: bool,
    /// Select bare shaders, as `sweep` does
    #[arg(long)]
    sweep: bool,
}

enum Build {
    /// With the verb for that.
    Passes(&'static str, String),
    Fails(String),
    Untestable(String),
}

pub(super) fn main(arguments: Arguments) -> ExitCode {
    let is_swapped = arguments.find_fix;
    let (status, word, why) = match panic::catch_unwind(AssertUnwindSafe(|| examine(arguments))) {
        Ok(Ok(Build::Passes(verb, why))) => (u8::from(is_swapped), verb, why),
        Ok(Ok(Build::Fails(why))) => (u8::from(!is_swapped), "fails", why),
        Ok(Ok(Build::Untestable(why))) => (UNTESTABLE, "is untestable", why),
        Ok(Err(error)) => {
            complain(&error);
            return ABORT.into();
        }
        Err(_) => return ABORT.into(),
    };
    // The result is true whether or not it can be printed.
    let _ = print(&format!("this build {word}: {}\n", inert_lines(&why)));
    status.into()
}

/// An `Err` is what no other commit would change.
fn examine(Arguments { setup, build, failure, sweep, .. }: Arguments) -> Result<Build> {
    let mut request = setup.load_either(sweep)?;
    request.options = without_baselines(request.options);
    let mut selected = Ok(request.select()?);
    if let Some(command) = build {
        let status = os::shell(&command).context("cannot start sh for --build")?;
        if !status.success() {
            // What is left of an earlier commit's driver must not be tested in place of this one.
            return Ok(Build::Untestable(format!("the build failed ({status})")));
        }
        // The build may have changed the cases' files.
        selected = request.select();
    }
    let interruption = Interruption::watch(&Arc::default())?;
    let build = run(&request, selected, failure);
    ensure!(!interruption.has_come(), "the run was interrupted");
    build
}

/// A baseline would turn the very failure that is sought into an expected result, or leave its variant out.
fn without_baselines(options: Options) -> Options {
    Options {
        baseline: Vec::new(),
        baseline_rules: Vec::new(),
        skips: Vec::new(),
        flakes: Vec::new(),
        pin_skips: None,
        fail_fast: None,
        repeat: options.repeat.or(DEFAULT_RUNS.try_into().ok()),
        ..options
    }
}

fn run(request: &Request, selected: Result<Selected>, sought: Option<FailureKind>) -> Result<Build> {
    let run = match selected.and_then(|selected| request.open(selected, false)) {
        Ok(run) => run,
        Err(error) => return Ok(Build::Untestable(format!("{error:#}"))),
    };
    let (results, ended) = request.gather(run, request.options.out.as_deref())?;
    Ok(match (bisect::judge(&results.records, sought), ended, results.records.len()) {
        (Finding::Fails(record), ..) => print(&evidence(record)).map(|_| Build::Fails(inert_line(&record.id)))?,
        (Finding::Untestable(record, why), ..) => {
            print(&evidence(record)).map(|_| Build::Untestable(format!("{} {why}", inert_line(&record.id))))?
        }
        (Finding::Passes, Err(error), _) => Build::Untestable(format!("{error:#}")),
        (Finding::Passes, Ok(()), 0) => Build::Untestable("nothing ran".into()),
        (Finding::Passes, Ok(()), count) => {
            let note = results.manifest.compile_only_note().map(|note| format!("; {note}")).unwrap_or_default();
            let verb = if results.manifest.compile_only { "compiles" } else { "passes" };
            Build::Passes(verb, format!("no failure in {count} x {} runs{note}", request.options.repeat()))
        }
    })
}
