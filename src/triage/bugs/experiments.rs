//! The reductions that triage has made of a run's failures. They are saved, so that a later triage goes on from them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Sample;
use super::population::{QUERY_TIMEOUT, SitesQuery};
use super::publish::REPORTS;
use crate::case::{Standalone, Variant};
use crate::results::Manifest;
use crate::results::folder::replace;
use crate::spirv::sites::Sites;
use crate::triage::Folder;
use crate::triage::reduce::{Progress, Reduced, Reducer};
use crate::worker::{Inspector, Launcher};

const FILE: &str = ".vkassay-experiments.json";

#[derive(Default, Serialize, Deserialize)]
struct Saved {
    /// Tells the run, and the release that reduced.
    stamp: String,
    /// By id.
    reduced: BTreeMap<String, Reduced>,
    /// By id: how long the last attempt took.
    spent: BTreeMap<String, Duration>,
}

pub struct Experiments {
    folder: PathBuf,
    saved: Saved,
}

impl Experiments {
    /// It only saves time, so a file that does not fit is ignored.
    pub fn open(results: &Path, manifest: &Manifest) -> Self {
        let (folder, Manifest { started, digest, case_digest, shader_digest, .. }) = (results.join(REPORTS), manifest);
        let stamp = format!("{} {started} {digest} {case_digest} {shader_digest}", env!("CARGO_PKG_VERSION"));
        let saved = fs::read(folder.join(FILE)).ok().and_then(|bytes| serde_json::from_slice::<Saved>(&bytes).ok());
        let saved = saved.filter(|saved| saved.stamp == stamp).unwrap_or(Saved { stamp, ..Saved::default() });
        Self { folder, saved }
    }

    pub fn reduced(&self, sample: Sample) -> Option<&Reduced> {
        self.saved.reduced.get(&sample.record.id)
    }

    /// A reduction starts from the original again, so with about the same `time` it would only get as far as before.
    pub fn is_worth_making(&self, sample: Sample, time: Duration) -> bool {
        let spent = self.saved.spent.get(&sample.record.id).copied().unwrap_or_default();
        self.reduced(sample).is_none_or(|reduced| !reduced.is_finished) && time / 2 > spent
    }

    /// Returns a line on what came of it. A failure that cannot be reduced is no error.
    pub fn make(
        &mut self,
        Sample { variant, record }: Sample,
        reducer: &Reducer,
        progress: &Progress,
    ) -> Result<String> {
        let (scratch, start) = (scratch()?, Instant::now());
        let reduced = reducer.reduce(variant, record, &Folder::claim(scratch.path())?, progress);
        self.saved.spent.insert(variant.id.clone(), start.elapsed());
        let line = match &reduced {
            Ok(reduced) => format!("reduced {} to {} lines", variant.id, reduced.lines),
            Err(error) => format!("could not reduce {}: {error:#}", variant.id),
        };
        let earlier = self.saved.reduced.get(&variant.id).map_or(usize::MAX, |earlier| earlier.lines);
        let better = reduced.ok().filter(|reduced| reduced.is_finished || reduced.lines <= earlier);
        self.saved.reduced.extend(better.map(|reduced| (variant.id.clone(), reduced)));
        fs::create_dir_all(&self.folder).with_context(|| format!("cannot create {}", self.folder.display()))?;
        replace(&self.folder, FILE, &serde_json::to_string(&self.saved)?)?;
        Ok(line)
    }
}

/// `None` if it does not compile.
pub fn sites_of(reduced: &Reduced, launcher: &Launcher) -> Result<Option<Sites>> {
    let scratch = scratch()?;
    reduced.case.write(scratch.path()).context("cannot write to the temporary folder")?;
    let variant = Variant::draft(scratch.path().join(Standalone::CASE_FILE));
    Ok(Inspector::new(launcher).ask(&variant, SitesQuery, QUERY_TIMEOUT)?.ok())
}

fn scratch() -> Result<tempfile::TempDir> {
    tempfile::tempdir().context("cannot make a temporary folder")
}
