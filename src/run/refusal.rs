//! Keeps an earlier run's reports from standing for a run that was refused.
//!
//! The reports become red ones that give the refusal, and a note tells `merge` and `compare`. The earlier
//! run's `run.json` and `results.jsonl` are not touched, so it can be resumed and its reports made again.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::folder::{self, MANIFEST, REFUSAL};
use super::{Manifest, Results, manifest};
use crate::report;

/// A run that was in an output folder when a command started.
pub struct EarlierRun {
    folder: PathBuf,
    manifest_identity: (u64, SystemTime),
}

impl EarlierRun {
    pub fn in_folder(folder: PathBuf) -> Option<Self> {
        let manifest_identity = manifest_identity(&folder).filter(|_| manifest::is_ours(&folder))?;
        Some(Self { folder, manifest_identity })
    }

    /// Does nothing if a run has taken the folder since, or has it now. It spares a report that is among `inputs`.
    /// Returns what to tell the user.
    pub fn mark_refused(&self, reason: &str, inputs: &[PathBuf]) -> Result<Option<String>> {
        let folder = &self.folder;
        let is_untouched = || manifest_identity(folder) == Some(self.manifest_identity);
        let Some(_lock) = is_untouched().then(|| folder::lock(folder).ok()).flatten().filter(|_| is_untouched()) else {
            return Ok(None);
        };
        let names: Vec<_> =
            report::FILES.into_iter().filter(|name| !folder::is_among(&folder.join(name), inputs)).collect();
        let mark = || {
            // First, so that no green report is left if the rest fails.
            folder::remove(folder, &names)?;
            folder::replace(folder, REFUSAL, &(report::inert_lines(reason.trim()) + "\n"))?;
            let manifest = Manifest::load(folder)?;
            let advice = manifest.earlier_results(folder);
            report::write_some(folder, &Results { manifest, records: Vec::new() }, &names)?;
            anyhow::Ok(Some(format!("the reports in {} now give this error. {advice}", folder.display())))
        };
        mark().with_context(|| format!("cannot replace the earlier reports in {}", folder.display()))
    }
}

/// Every run that takes the folder writes a new file.
fn manifest_identity(folder: &Path) -> Option<(u64, SystemTime)> {
    let file = folder.join(MANIFEST).metadata().ok()?;
    Some((file.ino(), file.modified().ok()?))
}

/// Why the latest run into the folder was refused, if it was.
pub(super) fn reason(folder: &Path) -> Result<Option<String>> {
    match fs::read(folder.join(REFUSAL)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        bytes => Ok(Some(String::from_utf8_lossy(&bytes.context(REFUSAL)?).trim().to_owned())),
    }
}
