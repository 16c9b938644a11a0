//! Makes the command that runs one variant again, under the flags that can change its result.

use std::path::PathBuf;

use super::config::ProfileArguments;
use super::options::{Options, StressChoice};
use crate::case::Variant;
use crate::os::NULL_DEVICE;
use crate::plan::SamplingOptions;
use crate::results::Outcome;

#[derive(Clone)]
pub(super) struct Rerun {
    program: String,
    flags: Vec<String>,
    /// The flags that name what is expected.
    baselines: Vec<String>,
    seed: Option<u64>,
    stress: Option<StressChoice>,
}

impl Rerun {
    pub fn new(given: &Options, defaults: &Options, profile: &ProfileArguments) -> Self {
        let path = |path: &Option<PathBuf>| path.as_ref().map(|path| path.to_string_lossy().into_owned());
        let valued = [
            ("--device", given.device.as_ref().map(|device| device.as_str().to_owned())),
            ("--driver", path(&given.driver)),
            ("--shim", path(&given.shim)),
            ("--gpu", given.gpu.clone()),
            ("--timeout", given.timeout.map(|timeout| timeout.0.as_secs_f64().to_string())),
            ("--litmus-seconds", given.litmus_seconds.map(|seconds| seconds.0.as_secs_f64().to_string())),
            ("--litmus-instances", given.litmus_instances.map(|instances| instances.to_string())),
            ("--repeat", given.repeat.map(|repeat| repeat.to_string())),
            ("--profile", profile.profile.clone()),
            ("--config", path(&profile.config)),
        ];
        let mut flags = with_values(valued);
        for (flag, switch) in [("--compile-only", given.compile_only), ("--validate", given.validate)] {
            flags.extend(switch.map(|on| if on { flag.to_owned() } else { format!("{flag}=false") }));
        }
        let mut baselines = Vec::new();
        for (flag, files) in [("--baseline", &given.baseline), ("--flakes", &given.flakes)] {
            baselines.extend(files.iter().flat_map(|file| with_value(flag, file.to_string_lossy().into_owned())));
        }
        flags.extend(given.pin_skips.map(|on| format!("--pin-skips={on}")));
        // Running one variant again must not replace the results of the whole run.
        flags.extend(defaults.out.as_ref().map(|_| "--no-out".to_owned()));
        flags.extend(defaults.shard.map(|_| "--shard=1/1".to_owned()));
        // As it was typed, since the binary need not be on the PATH.
        let program = std::env::args_os().next().unwrap_or_else(|| env!("CARGO_PKG_NAME").into());
        Self {
            program: program.to_string_lossy().into_owned(),
            flags,
            baselines,
            seed: given.seed,
            stress: given.stress,
        }
    }

    /// For an attempt that had another seed and stress than the command line's.
    pub fn under(&self, SamplingOptions { seed, stress, .. }: SamplingOptions) -> Self {
        Self { seed: Some(seed), stress: Some(StressChoice(stress)), ..self.clone() }
    }

    pub fn without_baselines(&self) -> Self {
        Self { baselines: with_value("--baseline", NULL_DEVICE.into()), ..self.clone() }
    }

    pub fn command(&self, variant: &Variant, outcome: &Outcome) -> String {
        let (seed, stress) = match outcome.forbidden_evidence() {
            Some(evidence) => (Some(evidence.seed), Some(StressChoice(evidence.stress))),
            None => (self.seed, self.stress),
        };
        let sampling =
            with_values([("--seed", seed.map(|it| it.to_string())), ("--stress", stress.map(|it| it.to_string()))]);
        let selection = selection(variant);
        let words = selection.iter().chain(&self.flags).chain(&self.baselines).chain(&sampling).map(String::as_str);
        let command = variant.case.source.command();
        let quoted = shlex::Quoter::new().allow_nul(true).join([&self.program, command].into_iter().chain(words));
        quoted.expect("only a NUL cannot be quoted, and it is allowed")
    }
}

fn with_values<'f>(flags: impl IntoIterator<Item = (&'f str, Option<String>)>) -> Vec<String> {
    flags.into_iter().filter_map(|(flag, value)| Some(with_value(flag, value?))).flatten().collect()
}

/// As a word of its own, a value that starts with `-` would pass for a flag.
fn with_value(flag: &str, value: String) -> Vec<String> {
    if value.starts_with('-') { vec![format!("{flag}={value}")] } else { vec![flag.to_owned(), value] }
}

/// The arguments that select this variant alone, under the same id and with the same folders to read.
fn selection(Variant { id, case }: &Variant) -> Vec<String> {
    let id = globset::escape(id);
    let Some(selector) = &case.selector else { return vec![id] };
    let path = if selector.starts_with('-') { format!("./{selector}") } else { selector.clone() };
    let folders = case.include_dirs.iter().flat_map(|folder| with_value("--include-dir", folder.clone()));
    [path].into_iter().chain(with_value("--only", id)).chain(folders).collect()
}
