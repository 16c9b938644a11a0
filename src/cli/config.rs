//! Reads a profile from `runner.toml`: the built-in one, with the user's over it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use toml::de::DeTable;

use super::expectations::BaselineRule;
use super::options::Options;
use crate::plan::Place;

const FILE_NAME: &str = "runner.toml";
const BUILT_IN: &str = include_str!("../../runner.toml");
const DEFAULT_PROFILE: &str = "default";

#[derive(Clone, clap::Args)]
pub(super) struct ProfileArguments {
    /// Take defaults from this profile of runner.toml
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    /// Read this file in place of ./runner.toml
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "vkassay's runner.toml")]
pub(super) struct Config {
    /// Defaults for the options, by the name that --profile takes. Every profile inherits `default`
    profile: BTreeMap<String, Options>,
    /// The known failures of each driver. The first entry that matches is used
    baseline: Vec<BaselineRule>,
}

impl ProfileArguments {
    pub fn name(&self) -> &str {
        self.profile.as_deref().unwrap_or(DEFAULT_PROFILE)
    }

    /// The user's, which need not exist unless it was named.
    pub fn file(&self) -> &Path {
        self.config.as_deref().unwrap_or(Path::new(FILE_NAME))
    }

    pub fn load(&self) -> Result<Options> {
        let mut built_in = parse(Path::new(FILE_NAME), BUILT_IN)?;
        // What the user exported outranks our defaults, though not the user's own file.
        for options in built_in.profile.values_mut() {
            options.env.retain(|name, _| std::env::var_os(name).is_none());
        }
        built_in.baseline.iter_mut().for_each(|rule| rule.is_built_in = true);
        let user = self.user_config()?;
        // `radv` is also a natural name for a profile of a real GPU, which must go on executing its shaders.
        built_in.profile.retain(|name, options| {
            !options.is_compile_only() || user.profile.get(name).is_none_or(Options::is_compile_only)
        });
        let files = [built_in, user];

        if !files.iter().any(|file| file.profile.contains_key(self.name())) {
            let names: BTreeSet<_> = files.iter().flat_map(|file| file.profile.keys().map(String::as_str)).collect();
            bail!("no profile `{}`; there are: {}", self.name(), Vec::from_iter(names).join(", "));
        }
        let mut names = vec![DEFAULT_PROFILE, self.name()];
        names.dedup();
        let layers = names.into_iter().flat_map(|name| files.iter().filter_map(move |file| file.profile.get(name)));
        let baseline_rules = files.iter().rev().flat_map(|file| file.baseline.clone()).collect();
        Ok(layers.fold(Options { baseline_rules, ..Options::default() }, |base, layer| layer.clone().over(base)))
    }

    /// The profile's `out`, as far as it can be told from a file that has mistakes.
    pub fn out(&self) -> Option<PathBuf> {
        let user = fs::read_to_string(self.file()).unwrap_or_default();
        let files = [(user.as_str(), self.file()), (BUILT_IN, Path::new(FILE_NAME))];
        let out = |name: &str, (text, path): (&str, &Path)| {
            let (table, _mistakes) = DeTable::parse_recoverable(text);
            let out = table.get_ref().get("profile")?.get_ref().get(name)?.get_ref().get("out")?;
            Some(path.parent()?.join(out.get_ref().as_str()?))
        };
        [self.name(), DEFAULT_PROFILE].into_iter().find_map(|name| files.into_iter().find_map(|file| out(name, file)))
    }

    fn user_config(&self) -> Result<Config> {
        let path = self.file();
        if self.config.is_none() && !path.exists() {
            return Ok(Config::default());
        }
        let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        // In a checkout, ./runner.toml is the built-in file, and must not outrank the environment.
        if text == BUILT_IN { Ok(Config::default()) } else { parse(path, &text) }
    }
}

fn parse(path: &Path, text: &str) -> Result<Config> {
    let mut config: Config = toml::from_str(text).map_err(|error| {
        let place = Place::new(&path.to_string_lossy(), text, error.span().unwrap_or_default());
        anyhow!("{place}: {}", error.message())
    })?;
    for (name, options) in &config.profile {
        ensure!(
            options.litmus_seconds.is_none() || options.litmus_instances.is_none(),
            "{}: the profile `{name}` has two litmus budgets; keep only `litmus_seconds` or `litmus_instances`",
            path.display()
        );
    }
    let folder = path.parent().unwrap_or(Path::new(""));
    let of_profiles =
        config.profile.values_mut().flat_map(|Options { driver, out, baseline, skips, flakes, .. }| {
            driver.iter_mut().chain(out).chain(baseline).chain(skips).chain(flakes)
        });
    for relative in of_profiles.chain(config.baseline.iter_mut().flat_map(BaselineRule::paths)) {
        *relative = folder.join(&relative);
    }
    // A bare name is an installed library.
    let shims = config.profile.values_mut().filter_map(|options| options.shim.as_mut());
    shims.filter(|shim| shim.components().count() > 1).for_each(|shim| *shim = folder.join(&shim));
    Ok(config)
}
