//! The options that both a flag and a profile can set. Each field is a flag and a key of `runner.toml`.

use std::collections::BTreeMap;
use std::fmt;
use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::expectations::{BaselineRule, Phrase};
use crate::os;
use crate::plan::{Budget, SamplingOptions, Stress};
use crate::results::baseline::Pattern;
use crate::results::{Shard, VARIED_STRESS, stress_word};
use crate::run::MAX_JOBS;
use crate::worker::{DeviceChoice, DeviceOptions, Launcher};

#[derive(Clone, Default, clap::Args, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Options {
    /// An index, part of a name, `hardware`, `software` or `reference` [default: the best available]
    #[arg(long, value_parser = from_text::<DeviceChoice>)]
    #[schemars(with = "Option<String>")]
    pub device: Option<DeviceChoice>,
    /// Use only this driver
    #[arg(long, value_name = "ICD.json")]
    pub driver: Option<PathBuf>,
    /// Create the pipelines and execute nothing; the status is then `compiled`, not `pass`
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub compile_only: Option<bool>,
    /// The GPU generation, for a profile such as `radv`; `devices --gpus` lists them [default: the profile's first]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub gpu: Option<String>,
    /// Load this no-op kernel shim under the driver: a path, or the name of an installed library
    #[arg(long, value_name = "LIBRARY")]
    pub shim: Option<PathBuf>,
    /// The environment variable that tells the shim which GPU to report
    #[arg(skip)]
    pub gpu_variable: Option<String>,
    /// The GPU generations by name, each with its value of `gpu_variable`. The first is the default
    #[arg(skip)]
    #[schemars(with = "BTreeMap<String, String>")]
    pub gpus: IndexMap<String, String>,
    /// Write the results and the reports to this folder
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// How many workers run at once [default: one per core; at most 4 on a GPU]
    #[arg(long, short, value_name = "N")]
    pub jobs: Option<Jobs>,
    /// How long the driver may take for a variant whose case sets no timeout [default: 60]
    #[arg(long, value_name = "SECONDS")]
    pub timeout: Option<Seconds>,
    /// Shuffle the order of the cases and seed the litmus tests; 0 keeps the listed order [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Run each variant N times, and report how often it fails [default: 1]
    #[arg(long, value_name = "N")]
    pub repeat: Option<NonZeroU32>,
    /// How long each litmus variant runs [default: 0.15]
    #[arg(long, value_name = "SECONDS")]
    pub litmus_seconds: Option<Seconds>,
    /// Run N instances of each litmus variant, however long that takes
    #[arg(long, value_name = "N", conflicts_with = "litmus_seconds")]
    pub litmus_instances: Option<NonZeroU64>,
    /// The litmus tests' stress parameters, or `varied` to change them in each submission [default: varied]
    #[arg(long, value_name = "KEY=VALUE,…", value_parser = from_text::<StressChoice>)]
    #[schemars(with = "Option<String>")]
    pub stress: Option<StressChoice>,
    /// Run only the Kth of N equal parts of the selection; K counts from 1
    #[arg(long, value_name = "K/N", value_parser = from_text::<Shard>)]
    #[schemars(with = "Option<String>", regex(pattern = "^[0-9]+/[0-9]+$"))]
    pub shard: Option<Shard>,
    /// Stop at the first unexpected result
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub fail_fast: Option<bool>,
    /// Load the validation layers, and fail a variant if they report an error
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub validate: Option<bool>,
    /// Expect the failures in this file, in place of runner.toml's or the built-in one; can be repeated
    #[arg(long, value_name = "FILE")]
    pub baseline: Vec<PathBuf>,
    /// Do not run the ids that a regex in this file matches; can be repeated
    #[arg(long, value_name = "FILE")]
    pub skips: Vec<PathBuf>,
    /// Accept any failure of the ids that a regex in this file matches; can be repeated
    #[arg(long, value_name = "FILE")]
    pub flakes: Vec<PathBuf>,
    /// Expect only the skips that the baseline or the profile's `allowed_skips` names
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub pin_skips: Option<bool>,
    /// Refuse to run unless the driver's name and version match
    #[arg(long, value_name = "REGEX", value_parser = from_text::<Pattern>)]
    #[schemars(with = "Option<String>")]
    pub expect_driver: Option<Pattern>,
    /// Expect only the skips whose reason contains one of these, or that the baseline names
    #[arg(skip)]
    #[schemars(with = "Vec<String>", inner(length(min = 1)))]
    pub allowed_skips: Vec<Phrase>,
    /// A variant fails if the driver prints one of these while it runs
    #[arg(skip)]
    #[schemars(with = "Vec<String>", inner(length(min = 1)))]
    pub fail_on_output: Vec<Phrase>,
    /// Refuse a software device. It has no flag, and --device does not override it
    #[arg(skip)]
    pub require_hardware: Option<bool>,
    /// They belong to no profile. The first that fits is used.
    #[arg(skip)]
    #[serde(skip)]
    pub baseline_rules: Vec<BaselineRule>,
    // This flag and the next are among the selection's, since commands that run nothing take them too.
    /// Keep at most this many variants of each case file
    #[arg(skip)]
    pub sample: Option<NonZeroUsize>,
    /// Leave out the variants whose id matches one of these globs
    #[arg(skip)]
    pub exclude: Vec<String>,
    /// The workers' environment
    #[arg(skip)]
    pub env: BTreeMap<String, String>,
}

/// Reads a flag's value as `runner.toml`'s is read.
pub(super) fn from_text<T: TryFrom<String>>(text: &str) -> Result<T, T::Error> {
    text.to_owned().try_into()
}

impl Options {
    /// These options, with `base` filling their gaps.
    pub fn over(self, base: Self) -> Self {
        // A budget of either kind replaces one of the other.
        let budget = if self.budget().is_some() { &self } else { &base };
        Self {
            litmus_seconds: budget.litmus_seconds,
            litmus_instances: budget.litmus_instances,
            stress: self.stress.or(base.stress),
            device: self.device.or(base.device),
            driver: self.driver.or(base.driver),
            compile_only: self.compile_only.or(base.compile_only),
            gpu: self.gpu.or(base.gpu),
            shim: self.shim.or(base.shim),
            gpu_variable: self.gpu_variable.or(base.gpu_variable),
            gpus: if self.gpus.is_empty() { base.gpus } else { self.gpus },
            out: self.out.or(base.out),
            jobs: self.jobs.or(base.jobs),
            timeout: self.timeout.or(base.timeout),
            repeat: self.repeat.or(base.repeat),
            shard: self.shard.or(base.shard),
            seed: self.seed.or(base.seed),
            fail_fast: self.fail_fast.or(base.fail_fast),
            validate: self.validate.or(base.validate),
            baseline: if self.baseline.is_empty() { base.baseline } else { self.baseline },
            skips: [base.skips, self.skips].concat(),
            flakes: [base.flakes, self.flakes].concat(),
            pin_skips: self.pin_skips.or(base.pin_skips),
            expect_driver: self.expect_driver.or(base.expect_driver),
            allowed_skips: [base.allowed_skips, self.allowed_skips].concat(),
            fail_on_output: [base.fail_on_output, self.fail_on_output].concat(),
            require_hardware: self.require_hardware.or(base.require_hardware),
            baseline_rules: [self.baseline_rules, base.baseline_rules].concat(),
            sample: self.sample.or(base.sample),
            exclude: [base.exclude, self.exclude].concat(),
            env: base.env.into_iter().chain(self.env).collect(),
        }
    }

    /// Every baseline and list that they name, for whatever device.
    pub fn expectation_files(mut self) -> Vec<PathBuf> {
        let of_rules = self.baseline_rules.iter_mut().flat_map(BaselineRule::paths).map(|path| path.clone()).collect();
        [self.baseline, self.skips, self.flakes, of_rules].concat()
    }

    pub fn timeout(&self) -> Duration {
        self.timeout.expect("the built-in default profile sets it").0
    }

    pub fn repeat(&self) -> u32 {
        self.repeat.map_or(1, u32::from)
    }

    fn budget(&self) -> Option<Budget> {
        let seconds = self.litmus_seconds.map(|seconds| Budget::Seconds(seconds.0.as_secs_f64()));
        seconds.or(self.litmus_instances.map(|instances| Budget::Instances(instances.get())))
    }

    pub fn sampling(&self) -> SamplingOptions {
        SamplingOptions {
            budget: self.budget().expect("the built-in default profile sets it"),
            stress: self.stress.and_then(|choice| choice.0),
            seed: self.seed.unwrap_or(0),
        }
    }

    pub fn device(&self) -> DeviceOptions {
        DeviceOptions {
            choice: self.device.clone(),
            validate: self.validate == Some(true),
            compile_only: self.is_compile_only(),
            shim: self.shim.clone(),
            fail_on_output: self.fail_on_output.iter().map(|phrase| phrase.0.clone()).collect(),
        }
    }

    pub fn is_compile_only(&self) -> bool {
        self.compile_only == Some(true)
    }

    pub fn launcher(&self) -> Result<Launcher> {
        // NVK's compiler is in Rust. A backtrace would push the message of its panic out of the output that is kept.
        let quiet = [("RUST_BACKTRACE".to_owned(), "0".into())].into_iter();
        let mut environment = quiet.chain(self.env.iter().map(|(name, value)| (name.clone(), value.into()))).collect();
        self.shim.iter().try_for_each(|shim| os::preload(&mut environment, shim))?;
        Launcher::new(environment, self.driver.as_deref())
    }
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(inline, extend("exclusiveMinimum" = 0, "maximum" = Seconds::MAX))]
pub(super) struct Seconds(pub Duration);

impl Seconds {
    const MAX: f64 = 1e6;
}

impl TryFrom<f64> for Seconds {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        let is_valid = seconds > 0.0 && seconds <= Self::MAX;
        is_valid.then(|| Self(Duration::from_secs_f64(seconds))).ok_or("expected seconds above 0, at most 1000000")
    }
}

impl FromStr for Seconds {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let units = [('s', 1.0), ('m', 60.0), ('h', 3600.0)];
        let in_unit = units.into_iter().find_map(|(unit, seconds)| Some((text.strip_suffix(unit)?, seconds)));
        let (number, seconds) = in_unit.unwrap_or((text, 1.0));
        (number.parse().unwrap_or(f64::NAN) * seconds).try_into()
    }
}

/// `None` is `varied`, which lets a flag or a profile undo another profile's parameters.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct StressChoice(pub Option<Stress>);

impl TryFrom<String> for StressChoice {
    type Error = String;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Ok(Self(if text == VARIED_STRESS { None } else { Some(text.parse()?) }))
    }
}

impl fmt::Display for StressChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&stress_word(self.0))
    }
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "usize")]
#[schemars(inline, extend("minimum" = 1, "maximum" = MAX_JOBS))]
pub(super) struct Jobs(pub usize);

impl TryFrom<usize> for Jobs {
    type Error = String;

    fn try_from(jobs: usize) -> Result<Self, Self::Error> {
        (1..=MAX_JOBS).contains(&jobs).then_some(Self(jobs)).ok_or_else(|| format!("expected 1 to {MAX_JOBS}"))
    }
}

impl FromStr for Jobs {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().unwrap_or(0).try_into()
    }
}
