//! `vkassay devices`.

use std::path::PathBuf;

use anyhow::{Result, ensure};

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
    /// Load this no-op kernel shim under the driver
    #[arg(long, value_name = "LIBRARY")]
    shim: Option<PathBuf>,
    /// The GPU generation, for a profile such as `radv`
    #[arg(long, value_name = "NAME")]
    gpu: Option<String>,
    /// Print only the profile's GPU generations
    #[arg(long, conflicts_with_all = ["features", "gpu"])]
    gpus: bool,
    #[command(flatten)]
    profile: ProfileArguments,
}

pub(super) fn main(Arguments { driver, features, shim, gpu, gpus, profile }: Arguments) -> Result<Exit> {
    let flags = Options { driver, shim, gpu, validate: Some(false), ..Options::default() };
    let options = flags.over(profile.load()?).with_gpu_chosen()?;
    if gpus {
        ensure!(!options.gpus.is_empty(), "--gpus needs a profile with `gpus`, such as --profile radv");
        return print_lines(options.gpus.keys()).map(|()| Exit::AsExpected);
    }
    let mut lines = Vec::new();
    // The reference needs no driver, so it is listed even when Vulkan fails.
    let found = options.launcher()?.start(&ListDevices(options.device())).map(|(_, devices)| devices);
    for device in found.iter().flatten().chain([&reference_device()]) {
        lines.push(device.to_string());
        if features {
            lines.extend(device.support.features.iter().map(|feature| format!("  {feature}")));
            lines.extend(device.support.limits.iter().map(|(limit, value)| format!("  {limit} = {value}")));
        }
    }
    print_lines(lines)?;
    found.map(|_| Exit::AsExpected).map_err(|error| options.with_gpu_hint(error))
}
