//! The options that say what a run must find: which driver, and which failures and skips.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::options::Options;
use crate::results::baseline::{Pattern, Source, Sources};
use crate::results::folder::is_replaced_by_run;
use crate::vulkan::DeviceInfo;

/// A `[[baseline]]` of `runner.toml`: the files for the drivers that its regexes match.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct BaselineRule {
    /// A regex for the device's name
    #[schemars(with = "Option<String>")]
    device: Option<Pattern>,
    /// A regex for the driver's name
    #[schemars(with = "Option<String>")]
    driver: Option<Pattern>,
    /// A regex for the driver's version
    #[schemars(with = "Option<String>")]
    version: Option<Pattern>,
    /// A regex for the GPU generation, as `devices --gpus` names it
    #[schemars(with = "Option<String>")]
    gpu: Option<Pattern>,
    /// The entry is for runs with --compile-only, and for no others
    compile_only: bool,
    /// The baseline
    file: Option<PathBuf>,
    /// Lists of the ids not to run
    skips: Vec<PathBuf>,
    /// Lists of the ids whose failures are accepted
    flakes: Vec<PathBuf>,
    #[serde(skip)]
    pub is_built_in: bool,
}

impl BaselineRule {
    pub fn paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        self.file.iter_mut().chain(&mut self.skips).chain(&mut self.flakes)
    }

    fn fits(&self, device: &DeviceInfo, options: &Options) -> bool {
        let gpu = options.gpu.clone().unwrap_or_default();
        let patterns = [&self.device, &self.driver, &self.version, &self.gpu];
        let mut pairs = patterns.into_iter().zip([&device.name, &device.driver_name, &device.driver_version, &gpu]);
        self.compile_only == options.is_compile_only()
            && pairs.all(|(pattern, text)| pattern.as_ref().is_none_or(|pattern| pattern.0.is_match(text)))
    }

    fn source(&self, file: &Path) -> Source {
        Source::built_in(file).filter(|_| self.is_built_in).unwrap_or_else(|| Source::Disk(file.to_owned()))
    }
}

/// Text to look for, in the reason of a skip or in a driver's output.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Phrase(pub String);

impl TryFrom<String> for Phrase {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.trim().is_empty() { Err("an empty text would match everything") } else { Ok(Self(text)) }
    }
}

/// Refuses a device that is not the one the run is meant for.
pub(super) fn admit(options: &Options, device: &DeviceInfo) -> Result<()> {
    ensure!(
        device.kind.is_hardware() || options.require_hardware != Some(true),
        "this profile requires hardware (`require_hardware`), but the device is {device}"
    );
    if let Some(Pattern(expected)) = &options.expect_driver {
        let driver = device.driver();
        ensure!(expected.is_match(&driver), "the driver is `{driver}`, but --expect-driver is `{expected}`");
    }
    Ok(())
}

/// Picks the files for a device that is [admitted](admit).
pub(super) fn sources(options: &Options, device: &DeviceInfo, for_update: bool) -> Result<Sources> {
    admit(options, device)?;
    let rule = options.baseline_rules.iter().find(|rule| rule.fits(device, options)).cloned().unwrap_or_default();
    let mut files: Vec<_> = options.baseline.iter().cloned().map(Source::Disk).collect();
    if files.is_empty() {
        files.extend(rule.file.as_deref().map(|file| rule.source(file)));
    }
    let allowed_skips = options.allowed_skips.iter().map(|reason| reason.0.clone()).collect();
    let sources = Sources {
        files,
        skips: [rule.skips, options.skips.clone()].concat(),
        flakes: [rule.flakes, options.flakes.clone()].concat(),
        allowed_skips: (options.pin_skips == Some(true)).then_some(allowed_skips),
        for_update,
        compile_only: options.is_compile_only(),
    };
    if let Some(out) = &options.out {
        for path in sources.files.iter().filter_map(Source::path).chain(sources.lists().map(|(_, path)| path)) {
            let (name, folder) = (path.display(), out.display());
            ensure!(
                !is_replaced_by_run(out, path),
                "a run into {folder} replaces {name}; copy it elsewhere, and use the copy"
            );
        }
    }
    if for_update {
        let DeviceInfo { name, driver_name, driver_version, .. } = device;
        ensure!(
            !sources.files.is_empty(),
            "--update-baseline needs --baseline FILE, or a [[baseline]] in runner.toml that fits the driver \
             `{driver_name}`, version `{driver_version}`, on the device `{name}`"
        );
        sources.check_writable()?;
    }
    Ok(sources)
}
