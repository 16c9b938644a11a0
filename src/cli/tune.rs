//! `vkassay tune`.

use anyhow::{Result, ensure};
use clap::builder::NonEmptyStringValueParser;

use super::options::{Seconds, StressChoice};
use super::profile_edit::ProfileEdit;
use super::setup::SetupArguments;
use super::{Exit, print, print_lines};
use crate::report::{evidence, inert_line, rounded};
use crate::results::{Record, stress_word};
use crate::run::{Ranking, Run, Score, tune};

const BUILT_IN_TESTS: &str = "litmus";
/// The options of `run` that mean nothing to a search. A profile's are ignored.
const UNUSED: [&str; 10] = [
    "compile_only",
    "gpu",
    "shim",
    "out",
    "jobs",
    "repeat",
    "shard",
    "fail_fast",
    "litmus_seconds",
    "litmus_instances",
];

#[derive(clap::Args)]
#[command(mut_args = for_tuning)]
pub(super) struct Arguments {
    /// How long the search takes
    #[arg(long, value_name = "SECONDS", default_value = "60")]
    time: Seconds,
    /// The profile of runner.toml that gets the best parameters
    #[arg(long, value_name = "NAME", default_value = "tuned", value_parser = NonEmptyStringValueParser::new())]
    save_as: String,
    /// Print the best parameters, and change no file
    #[arg(long, conflicts_with = "save_as")]
    no_save: bool,
    #[command(flatten)]
    setup: SetupArguments,
}

fn for_tuning(argument: clap::Arg) -> clap::Arg {
    match argument.get_id().as_str() {
        "select" => argument.default_value(BUILT_IN_TESTS).help("The litmus tests: case files, folders, or globs"),
        "seed" => argument.help("Seed the search [default: 0]"),
        "stress" => argument.help("Start from these stress parameters"),
        id if UNUSED.contains(&id) => {
            argument.hide(true).value_parser(|_: &str| Err::<String, _>("`tune` does not take this option"))
        }
        _ => argument,
    }
}

pub(super) fn main(Arguments { time: Seconds(time), save_as, no_save, setup }: Arguments) -> Result<Exit> {
    let mut request = setup.load(false)?;
    request.options.compile_only = None;
    let edit = ProfileEdit { file: request.profile.file(), profile: &save_as };
    if !no_save {
        edit.check()?;
    }
    let Run { target, schedule, interruption, .. } = request.open(request.select()?, false)?;
    let device = inert_line(&format!("{}, {}", target.device.name, target.device.driver()));
    print(&format!("tuning for {} s on {device}\n", time.as_secs_f64()))?;

    let mut unexpected = 0;
    let ranking = tune(target, &schedule, time, |variant, record, sampling| {
        unexpected += usize::from(record.unexpected);
        let rerun = request.rerun.under(sampling).command(variant, &record.outcome);
        // The search continues if its reader has gone, as a run does.
        let _ = print(&(evidence(&Record { rerun, ..record }) + "\n"));
    })?;
    ensure!(!interruption.has_come(), "the search was interrupted, so nothing was saved");

    match ranking.winner().map(StressChoice) {
        Ok(stress) => {
            print(&(table(&ranking) + &format!("best: --stress {stress}\n")))?;
            if !no_save {
                edit.set_stress(stress, &format!("Tuned on {device}."))?;
                print_lines([format!("saved as the profile `{save_as}` in {}", edit.file.display())])?;
            }
        }
        Err(reason) if unexpected > 0 => drop(print(&format!("nothing was saved: {reason}\n"))?),
        Err(reason) => return Err(reason.context("nothing was saved")),
    }
    if unexpected == 0 {
        return Ok(Exit::AsExpected);
    }
    print(&format!("unexpected results during the search: {unexpected}\n"))?;
    Ok(Exit::Unexpected)
}

fn table(Ranking { surveyed, candidates, finalists }: &Ranking) -> String {
    let row = |&(stress, Score { twins, fired, rate }): &(_, Score)| {
        format!("{:>13}  {:>11}  {}\n", format!("{fired} of {twins}"), rounded(rate), stress_word(stress))
    };
    format!(
        "tests surveyed: {surveyed}; candidates tried: {candidates}; the finalists, measured again:\n  \
        twins fired  sightings/s  stress\n{}",
        finalists.iter().map(row).collect::<String>()
    )
}
