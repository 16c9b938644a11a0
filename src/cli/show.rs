//! `vkassay show`.

use anyhow::Result;

use super::config::ProfileArguments;
use super::selection::SelectionArguments;
use super::{Exit, print};
use crate::report::{diagnostic, inert_line, inert_lines};
use crate::run::Inspector;

#[derive(clap::Args)]
#[command(mut_arg("select", |select| select.required(true).help("A built-in id or a glob of them, a case file, or a folder")))]
pub(super) struct Arguments {
    #[command(flatten)]
    selection: SelectionArguments,
    #[command(flatten)]
    profile: ProfileArguments,
}

pub(super) fn main(arguments: Arguments) -> Result<Exit> {
    let options = arguments.profile.load()?;
    let (_, variants) = arguments.selection.resolve(&options)?;
    let mut inspector = Inspector::new(options.launcher()?);
    let mut exit = Exit::AsExpected;
    for variant in &variants {
        let text = match inspector.listing(variant, options.timeout())? {
            Ok(listing) => format!("=== {}\n{}", inert_line(&variant.id), inert_lines(&listing)),
            Err(outcome) => {
                if !outcome.status.is_expected() {
                    exit = Exit::Unexpected;
                }
                diagnostic(&variant.id, outcome.status, &outcome, None)
            }
        };
        if !print(&(text + "\n"))? {
            break;
        }
    }
    Ok(exit)
}
