//! `vkassay list`.

use anyhow::Result;

use super::config::ProfileArguments;
use super::selection::SelectionArguments;
use super::{Exit, print};
use crate::report::inert_line;

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    selection: SelectionArguments,
    #[command(flatten)]
    profile: ProfileArguments,
}

pub(super) fn main(arguments: Arguments) -> Result<Exit> {
    let (_, variants) = arguments.selection.resolve(&arguments.profile.load()?)?;
    print(&variants.iter().map(|variant| inert_line(&variant.id) + "\n").collect::<String>())?;
    Ok(Exit::AsExpected)
}
