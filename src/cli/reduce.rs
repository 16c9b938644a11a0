//! `vkassay reduce`.

use std::path::Path;

use anyhow::Result;

use super::options::Options;
use super::setup::SetupArguments;
use super::{Exit, print, print_lines, repro};
use crate::results::Results;
use crate::triage::reduce::reduce;
use crate::triage::repro::failure_in;

#[derive(clap::Args)]
#[command(
    mut_arg("select", |it| it.required(true).help("A variant's id, a case file, a bare shader, or a run's results folder")),
    mut_arg("out", |it| it.required(true).help("The folder to write: a new or empty one, or an earlier result")),
    mut_arg("repeat", |it| it.help("Look for the failure in at least N runs; a case that passes gets 20 or more"))
)]
pub(super) struct Arguments {
    #[command(flatten)]
    setup: SetupArguments,
}

pub(super) fn main(Arguments { mut setup }: Arguments) -> Result<Exit> {
    let select = &mut setup.selection.select;
    let (run, folder) = if Results::are_in(Path::new(&select[0])) {
        let results = &Results::load(Path::new(&select.remove(0)))?;
        let asked = setup.selection.asked(&Options::default());
        let (request, folder) = setup.like(&results.manifest).load_for_bug_report()?;
        let (variant, _) = failure_in(results, &asked, &|line| print_lines([line]))?;
        (request.open_like(results, (asked, vec![variant]))?, folder)
    } else {
        let (request, folder) = setup.load_for_bug_report()?;
        (request.open(request.select()?, false)?, folder)
    };
    let (warnings, timings) = reduce(run, &folder)?;
    print(&format!("the reduction took {timings}\n"))?;
    repro::announce(&folder, &warnings)
}
