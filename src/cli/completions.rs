//! `vkassay completions`.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::{Exit, print};

const PROGRAM: &str = env!("CARGO_PKG_NAME");

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The shell that the script is for
    shell: Shell,
}

pub(super) fn main(Arguments { shell }: Arguments) -> Result<Exit> {
    // clap_complete offers hidden subcommands too.
    let whole = super::Arguments::command();
    let shown = whole.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut command = clap::Command::new(PROGRAM).version(env!("CARGO_PKG_VERSION")).subcommands(shown);
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, PROGRAM, &mut script);
    print(&String::from_utf8(script)?)?;
    Ok(Exit::AsExpected)
}
