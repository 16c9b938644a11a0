//! `vkassay versus`.

use std::path::Path;

use anyhow::{Context, Result};

use super::Exit;
use super::compare::{self, ReportArguments};
use super::setup::{Request, SetupArguments};
use crate::results::Results;

#[derive(clap::Args)]
#[command(after_help = compare::EXIT_STATUS)]
#[command(mut_arg("out", |out| out.help("Keep the two runs in DIR/before and DIR/after")))]
pub(super) struct Arguments {
    /// The driver to compare with: its ICD.json, or a device as --device names one
    before: String,
    /// The driver to test, named in the same way
    after: String,
    #[command(flatten)]
    setup: SetupArguments,
    /// Select bare shaders, as `sweep` does
    #[arg(long)]
    sweep: bool,
    #[command(flatten)]
    report: ReportArguments,
}

pub(super) fn main(Arguments { before, after, setup, sweep, report }: Arguments) -> Result<Exit> {
    let cannot_run = |side: &str| format!("cannot run on `{side}`");
    let [old, new] =
        [&before, &after].map(|side| request(side, setup.clone(), sweep).with_context(|| cannot_run(side)));
    let (old, new) = (old?, new?);
    let selected = old.select()?;
    // Both first, so that a mistake in the second does not cost a whole run.
    let old_run = old.open(selected.clone(), false).with_context(|| cannot_run(&before))?;
    let new_run = new.open(selected, false).with_context(|| cannot_run(&after))?;
    let results = |request: Request, run, name: &str| -> Result<Results> {
        let out = request.options.out.as_ref().map(|out| out.join(name));
        let (results, ended) = request.gather(run, out.as_deref())?;
        ended.map(|()| results)
    };
    let (old, new) = (results(old, old_run, "before")?, results(new, new_run, "after")?);
    report.print([(&before, &old), (&after, &new)])
}

fn request(side: &str, mut setup: SetupArguments, sweep: bool) -> Result<Request> {
    if side.ends_with(".json") || side.contains('/') && Path::new(side).exists() {
        setup.flags.driver = Some(side.into());
    } else {
        setup.flags.device = Some(side.to_owned().try_into().map_err(anyhow::Error::msg)?);
    }
    // A variant that one side never reached would count as missing.
    setup.flags.fail_fast = Some(false);
    setup.load_either(sweep)
}
