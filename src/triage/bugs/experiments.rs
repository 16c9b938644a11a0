//! The reductions that triage has made of a run's failures. They are saved, so that a later triage goes on from them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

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

    pub(super) fn reduced(&self, sample: Sample) -> Option<&Reduced> {
        self.saved.reduced.get(&sample.record.id)
    }

    /// Returns a line on what came of it. A failure that cannot be reduced is no error.
    pub(super) fn make(
        &mut self,
        Sample { variant, record }: Sample,
        reducer: &Reducer,
        progress: &Progress,
    ) -> Result<String> {
        let scratch = scratch()?;
        let reduced = match reducer.reduce(variant, record, &Folder::claim(scratch.path())?, progress) {
            Ok(reduced) => reduced,
            Err(error) => return Ok(format!("could not reduce {}: {error:#}", variant.id)),
        };
        let line = format!("reduced {} to {} lines", variant.id, reduced.lines);
        // An earlier triage may have had more time for it.
        if !reduced.is_finished
            && self.saved.reduced.get(&variant.id).is_some_and(|earlier| earlier.lines < reduced.lines)
        {
            return Ok(line);
        }
        self.saved.reduced.insert(variant.id.clone(), reduced);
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
