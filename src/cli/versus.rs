//! `vkassay versus`.

use std::path::Path;

use anyhow::{Context, Result};

use super::Exit;
use super::compare::{self, ReportArguments};
use super::gather::gather;
use super::setup::{Request, SetupArguments};
use crate::run::Results;

#[derive(clap::Args)]
#[command(after_help = compare::EXIT_STATUS)]
#[command(mut_arg("out", |out| out.help("Keep the two runs in DIR/before and DIR/after")))]
pub(super) struct Arguments {
    /// The driver to compare with: its ICD.json, or a device as --device names one
    before: String,
    /// The driver to judge, likewise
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
    let sweep = sweep || setup.selection.names_only_shaders();
    let open = |side: &str| {
        let cannot_run = || format!("cannot run on `{side}`");
        let request = request(side, setup.clone(), sweep).with_context(cannot_run)?;
        request.check_selection()?;
        anyhow::Ok((request.open(false).with_context(cannot_run)?, request))
    };
    // Both first, so that a mistake in the second does not cost a whole run.
    let (old, new) = (open(&before)?, open(&after)?);
    let run = |(setup, request): (_, Request), name: &str| -> Result<Results> {
        let out = request.options.out.as_ref().map(|out| out.join(name));
        let (results, ended) = gather(&request, setup, out.as_deref())?;
        ended.map(|()| results)
    };
    let (old, new) = (run(old, "before")?, run(new, "after")?);
    report.print([(&before, &old), (&after, &new)])
}

fn request(side: &str, mut setup: SetupArguments, sweep: bool) -> Result<Request> {
    if side.ends_with(".json") || side.contains('/') && Path::new(side).exists() {
        setup.flags.driver = Some(side.into());
    } else {
        setup.flags.device = Some(side.parse().map_err(anyhow::Error::msg)?);
    }
    // A variant that one side never reached would count as missing.
    setup.flags.fail_fast = Some(false);
    let mut request = setup.load()?;
    if sweep {
        request.sweep();
    }
    Ok(request)
}
