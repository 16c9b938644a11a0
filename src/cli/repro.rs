//! `vkassay repro`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::options::Options;
use super::setup::SetupArguments;
use super::{Exit, print_lines};
use crate::results::Results;
use crate::triage::{Folder, repro};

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
    let asked = setup.selection.asked(&Options::default());
    let repeat = setup.flags.repeat.map_or(repro::DEFAULT_RUNS, u32::from);
    let (request, folder) = setup.load_for_bug_report()?;
    let (options, say) = (&request.options, &|line: &str| print_lines([line]));
    let warnings = match from {
        Some(results) => repro::from_results(
            &Results::load(&results)?,
            &asked,
            &folder,
            &options.launcher()?,
            options.timeout(),
            say,
        ),
        None => repro::on_device(request.open(request.select()?, false)?, repeat, &folder, say),
    };
    announce(&folder, &warnings?)
}

pub(super) fn announce(folder: &Folder, warnings: &[String]) -> Result<Exit> {
    let written = format!("wrote {}", folder.path().join("README.md").display());
    print_lines(warnings.iter().map(|warning| format!("warning: {warning}")).chain([written]))?;
    Ok(Exit::AsExpected)
}
