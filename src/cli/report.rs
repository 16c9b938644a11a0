//! `vkassay report`.

use std::path::PathBuf;

use anyhow::Result;

use super::{Exit, print_lines};
use crate::report::write_all;
use crate::results::Results;
use crate::results::folder::REPORTS;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The output folder of a run, finished or not
    folder: PathBuf,
}

pub(super) fn main(Arguments { folder }: Arguments) -> Result<Exit> {
    let results = Results::load_abridged(&folder)?;
    write_all(&folder, &results)?;
    if results.manifest.refusal.is_some() {
        let advice = results.manifest.earlier_results(&folder);
        print_lines([format!("note: these reports say that the latest run was refused. {advice}")])?;
    }
    print_lines(REPORTS.map(|name| folder.join(name).display().to_string()))?;
    Ok(Exit::AsExpected)
}
