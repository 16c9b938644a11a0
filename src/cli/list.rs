//! `vkassay list`.

use anyhow::Result;

use super::config::ProfileArguments;
use super::selection::SelectionArguments;
use super::{Exit, print_lines};
use crate::case;

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    selection: SelectionArguments,
    #[command(flatten)]
    profile: ProfileArguments,
}

pub(super) fn main(arguments: Arguments) -> Result<Exit> {
    let ids = case::list(&arguments.selection.asked(&arguments.profile.load()?))?;
    print_lines(ids)?;
    Ok(Exit::AsExpected)
}
