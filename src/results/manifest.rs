//! `run.json`: the description of a run.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result, bail, ensure};
use chrono::DateTime;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::folder::{MANIFEST, REFUSAL, replace};
use super::{Record, Shard, Status, Timings};
use crate::case::CaseSource;
use crate::plan::{Budget, Stress};
use crate::vulkan::{Deferral, DeviceKind};

pub(super) const TOOL: &str = env!("CARGO_PKG_NAME");
const FORMAT_VERSION: u32 = 1;

/// Stands for no fixed stress parameters, in flags, profiles and reports.
pub const VARIED_STRESS: &str = "varied";

pub fn stress_word(stress: Option<Stress>) -> String {
    stress.map_or_else(|| VARIED_STRESS.to_owned(), String::from)
}

/// In seconds since 1970.
pub fn now() -> u64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

/// Such as `2026-03-01 02:17:00 UTC`.
pub fn date(seconds: u64) -> String {
    let date = i64::try_from(seconds).ok().and_then(DateTime::from_timestamp_secs);
    date.map_or_else(|| "an unknown date".to_owned(), |date| date.to_string())
}

/// What was run, on what.
#[derive(Clone, Serialize, Deserialize)]
pub struct Manifest {
    pub complete: bool,
    /// Seconds since 1970.
    pub started: u64,
    /// When the last result came. None in an incomplete run, and in an older one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finished: Option<u64>,
    /// Why a later run into the same folder was refused. It is kept beside `run.json`, not in it.
    #[serde(skip)]
    pub refusal: Option<String>,
    pub device: String,
    pub device_kind: DeviceKind,
    pub driver: String,
    pub vulkan: String,
    /// The versions of the shader compilers, by name. Empty in an older run.
    #[serde(default)]
    pub compilers: IndexMap<String, String>,
    /// The generation that a no-op kernel shim stood in for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gpu: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub compile_only: bool,
    /// Of a compile-only run: what the driver did not really compile.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deferred: Option<Deferral>,
    pub seed: u64,
    pub validate: bool,
    pub repeat: u32,
    pub litmus_budget: Budget,
    pub stress: Option<Stress>,
    pub profile: String,
    /// The files and lists that said what to expect.
    pub baselines: Vec<String>,
    /// What shards must agree on: the names of those files without their folders, and which skips are allowed.
    pub expectations: Vec<String>,
    /// Of what those files say. Shards may differ in it, since one can update a file before the next starts.
    pub baseline_digest: String,
    /// `None` in an older run, until its records are read.
    pub source: Option<CaseSource>,
    pub selection: Vec<String>,
    pub only: Vec<String>,
    pub exclude: Vec<String>,
    pub sample: Option<usize>,
    /// `None` for a whole run.
    pub shard: Option<Shard>,
    /// Of the ids of the whole selection, before sharding.
    pub digest: String,
    /// Of the texts of the same variants' case files. It is apart because `merge` checks `digest` against ids.
    pub case_digest: String,
    /// Of the other files that those cases read.
    pub shader_digest: String,
    /// In this shard.
    pub selected: usize,
    pub counts: BTreeMap<Status, usize>,
    /// The number of skips for each reason.
    pub skips: BTreeMap<String, usize>,
    /// Reasons for exit status 1 that belong to no single variant.
    pub problems: Vec<String>,
    /// By workers, over all shards and resumed parts. A part that was killed adds nothing.
    #[serde(rename = "spent")]
    pub timings: Timings,
    pub features: BTreeSet<String>,
    pub limits: BTreeMap<String, u64>,
}

/// What tells our `run.json` from another program's, in any version of the format.
#[derive(Serialize, Deserialize)]
struct Stamp {
    version: u32,
    tool: String,
    tool_version: String,
}

#[derive(Serialize)]
struct Stamped<'m> {
    #[serde(flatten)]
    stamp: Stamp,
    #[serde(flatten)]
    manifest: &'m Manifest,
}

fn our_stamp(text: &[u8]) -> Option<Stamp> {
    serde_json::from_slice(text).ok().filter(|stamp: &Stamp| stamp.tool == TOOL)
}

pub(super) fn is_ours(folder: &Path) -> bool {
    fs::read(folder.join(MANIFEST)).is_ok_and(|text| our_stamp(&text).is_some())
}

impl Manifest {
    pub fn load(folder: &Path) -> Result<Self> {
        let text = fs::read(folder.join(MANIFEST)).context(MANIFEST)?;
        let stamp = our_stamp(&text).with_context(|| format!("its {MANIFEST} is not from a run of {TOOL}"))?;
        ensure!(stamp.version <= FORMAT_VERSION, "its format is version {}, which needs a newer {TOOL}", stamp.version);
        let refusal = match fs::read(folder.join(REFUSAL)) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            bytes => Some(String::from_utf8_lossy(&bytes.context(REFUSAL)?).trim().to_owned()),
        };
        Ok(Self { refusal, ..serde_json::from_slice(&text).context(MANIFEST)? })
    }

    /// When its results were made, as well as is known.
    pub fn made(&self) -> u64 {
        self.finished.unwrap_or(self.started)
    }

    /// What became of this run when a later one was refused.
    pub fn earlier_results(&self, folder: &Path) -> String {
        let (date, note, folder) = (date(self.made()), folder.join(REFUSAL), folder.display());
        format!(
            "The results of {date} are kept; to use them, delete {} and run `{TOOL} report {folder}`",
            note.display()
        )
    }

    /// Results that a refused run was to replace must not pass for that run's.
    pub fn ensure_not_refused(&self, folder: &Path) -> Result<()> {
        let Some(reason) = &self.refusal else { return Ok(()) };
        let reason = reason.lines().next().unwrap_or_default();
        bail!("the latest run into {} was refused: {reason}\n{}", folder.display(), self.earlier_results(folder))
    }

    pub(super) fn save(&self, folder: &Path) -> Result<()> {
        let stamp =
            Stamp { version: FORMAT_VERSION, tool: TOOL.into(), tool_version: env!("CARGO_PKG_VERSION").into() };
        replace(folder, MANIFEST, &(serde_json::to_string_pretty(&Stamped { stamp, manifest: self })? + "\n"))
    }

    pub(super) fn count(&mut self, record: &Record) {
        *self.counts.entry(record.status).or_default() += 1;
        if record.status == Status::Skip {
            *self.skips.entry(record.outcome.message.clone()).or_default() += 1;
        }
    }

    /// The device's name, which under a shim may not tell the generation.
    pub fn device_and_gpu(&self) -> String {
        self.gpu.as_ref().map_or_else(|| self.device.clone(), |gpu| format!("{}, {gpu}", self.device.trim_end()))
    }

    /// Such as `naga 31.0.1, glslang 16.6.0`.
    pub fn compiler_versions(&self) -> Option<String> {
        let versions: Vec<_> = self.compilers.iter().map(|(name, version)| format!("{name} {version}")).collect();
        (!versions.is_empty()).then(|| versions.join(", "))
    }

    /// What the results of a compile-only run do not show.
    pub fn compile_only_note(&self) -> Option<String> {
        let deferred = match self.deferred {
            None => "",
            Some(Deferral::All) => {
                ". This driver makes machine code only when a shader first runs, so much of its compiler was not tested"
            }
            Some(Deferral::Graphics) => {
                ". This driver compiles graphics shaders only when they first draw, so only compute shaders were tested"
            }
        };
        self.compile_only.then(|| format!("pipelines were created, and no shader was executed{deferred}"))
    }

    /// How hard the litmus tests were to look.
    pub fn sampling_facts(&self) -> Vec<(&'static str, String)> {
        let budget = match self.litmus_budget {
            Budget::Seconds(seconds) => format!("{seconds} s a variant"),
            Budget::Instances(instances) => format!("{instances} instances a variant"),
        };
        vec![("litmus budget", budget), ("stress", stress_word(self.stress))]
    }

    /// The first thing, the shard aside, that makes these two different runs.
    pub(super) fn difference_from(&self, other: &Self) -> Option<String> {
        let identity = |run: &Self| {
            [
                ("device", run.device.clone()),
                ("driver", run.driver.clone()),
                ("Vulkan version", run.vulkan.clone()),
                ("--gpu", run.gpu.clone().unwrap_or_default()),
                ("--compile-only", run.compile_only.to_string()),
                ("seed", run.seed.to_string()),
                ("--validate", run.validate.to_string()),
                ("--repeat", run.repeat.to_string()),
                ("expectations", run.expectations.join(", ")),
            ]
            .into_iter()
            .chain(run.sampling_facts())
        };
        let unequal = identity(self).zip(identity(other)).find(|(ours, theirs)| ours != theirs);
        let feature = self.features.symmetric_difference(&other.features).next();
        unequal
            .map(|((what, ours), (_, theirs))| format!("{what}: `{ours}` and `{theirs}`"))
            .or_else(|| feature.map(|feature| format!("features: only one has {feature}")))
            .or_else(|| (self.digest != other.digest).then(|| format!("selection, or release of {TOOL}")))
            .or_else(|| (self.case_digest != other.case_digest).then(|| "the text of a case file".into()))
            .or_else(|| {
                (self.shader_digest != other.shader_digest)
                    .then(|| "the text of a shader, or of another file that a case reads".into())
            })
    }
}
