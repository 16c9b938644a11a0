//! `vkassay report`.

use std::path::PathBuf;

use anyhow::Result;

use super::{Exit, print};
use crate::report::{FILES, inert_line, write_all};
use crate::run::Results;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The output folder of a run, finished or not
    folder: PathBuf,
}

pub(super) fn main(Arguments { folder }: Arguments) -> Result<Exit> {
    let results = Results::load(&folder)?;
    write_all(&folder, &results)?;
    if results.manifest.refusal.is_some() {
        let advice = results.manifest.earlier_results(&folder);
        print(&(inert_line(&format!("note: these reports say that the latest run was refused. {advice}")) + "\n"))?;
    }
    print(&FILES.map(|name| inert_line(&folder.join(name).to_string_lossy()) + "\n").concat())?;
    Ok(Exit::AsExpected)
}
