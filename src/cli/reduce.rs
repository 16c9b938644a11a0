//! `vkassay reduce`.

use std::path::Path;

use anyhow::{Result, bail};

use super::setup::SetupArguments;
use super::{Exit, print, repro};
use crate::results::Results;
use crate::triage::reduce::reduce;

#[derive(clap::Args)]
#[command(
    mut_arg("select", |it| it.required(true).help("A variant's id, a case file or a bare shader")),
    mut_arg("out", |it| it.required(true).help("The folder to write: a new or empty one, or an earlier result")),
    mut_arg("repeat", |it| it.help("Look for the failure in at least N runs; a case that passes gets 20 or more"))
)]
pub(super) struct Arguments {
    #[command(flatten)]
    setup: SetupArguments,
}

pub(super) fn main(Arguments { setup }: Arguments) -> Result<Exit> {
    if let Some(results) = setup.selection.select.iter().find(|word| Results::are_in(Path::new(word))) {
        bail!(
            "{results} contains a run's results: name the failing variant, or `vkassay repro` that folder and reduce \
             the case.toml that it writes"
        );
    }
    let (request, folder) = setup.load_for_bug_report()?;
    let (warnings, timings) = reduce(request.open(request.select()?, false)?, &folder)?;
    print(&format!("the reduction took {timings}\n"))?;
    repro::announce(&folder, &warnings)
}
