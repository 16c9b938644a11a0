//! `vkassay devices`.

use std::path::PathBuf;

use anyhow::Result;

use super::config::ProfileArguments;
use super::options::Options;
use super::{Exit, print_lines};
use crate::worker::{ListDevices, reference_device};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Use only this driver
    #[arg(long, value_name = "ICD.json")]
    driver: Option<PathBuf>,
    /// Also print each device's features and limits, by the names that `requires` and skips use
    #[arg(long)]
    features: bool,
    #[command(flatten)]
    profile: ProfileArguments,
}

pub(super) fn main(arguments: Arguments) -> Result<Exit> {
    let options = Options { driver: arguments.driver, ..Options::default() }.over(arguments.profile.load()?);
    let mut lines = Vec::new();
    // The reference needs no driver, so it is listed even when Vulkan fails.
    let found = options.launcher()?.start(&ListDevices).map(|(_, devices)| devices);
    for device in found.iter().flatten().chain([&reference_device()]) {
        lines.push(device.to_string());
        if arguments.features {
            lines.extend(device.support.features.iter().map(|feature| format!("  {feature}")));
            lines.extend(device.support.limits.iter().map(|(limit, value)| format!("  {limit} = {value}")));
        }
    }
    print_lines(lines)?;
    found.map(|_| Exit::AsExpected)
}
