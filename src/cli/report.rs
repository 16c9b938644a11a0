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
    write_all(&folder, &Results::load(&folder)?)?;
    print(&FILES.map(|name| inert_line(&folder.join(name).to_string_lossy()) + "\n").concat())?;
    Ok(Exit::AsExpected)
}
