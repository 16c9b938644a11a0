//! `vkassay list`.

use anyhow::Result;

use super::config::ProfileArguments;
use super::selection::SelectionArguments;
use super::{Exit, print};
use crate::case;
use crate::report::inert_line;

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    selection: SelectionArguments,
    #[command(flatten)]
    profile: ProfileArguments,
}

pub(super) fn main(arguments: Arguments) -> Result<Exit> {
    let ids = case::list(&arguments.selection.asked(&arguments.profile.load()?))?;
    print(&ids.iter().map(|id| inert_line(id) + "\n").collect::<String>())?;
    Ok(Exit::AsExpected)
}
