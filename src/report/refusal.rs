//! Keeps an earlier run's reports from looking like those of a run that was refused.
//!
//! The reports become red ones that give the refusal, and a note tells `merge` and `compare`. The earlier
//! run's `run.json` and `results.jsonl` are not touched, so it can be resumed and its reports made again.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::files::write_some;
use super::inert_lines;
use crate::os::{FileIdentity, is_among};
use crate::results::folder::{self, MANIFEST, REFUSAL, REPORTS};
use crate::results::{Manifest, Results};

/// A run that was in an output folder when a command started.
pub struct EarlierRun {
    folder: PathBuf,
    manifest_identity: FileIdentity,
}

impl EarlierRun {
    pub fn in_folder(folder: PathBuf) -> Option<Self> {
        let manifest_identity = manifest_identity(&folder).filter(|_| Results::are_in(&folder))?;
        Some(Self { folder, manifest_identity })
    }

    /// Does nothing if a run has taken the folder since, or has it now. It spares a report that is among `inputs`.
    /// Returns what to tell the user.
    pub fn mark_refused(&self, reason: &str, inputs: &[PathBuf]) -> Result<Option<String>> {
        let folder = &self.folder;
        let is_untouched = || manifest_identity(folder).as_ref() == Some(&self.manifest_identity);
        let Some(_lock) = is_untouched().then(|| folder::lock(folder).ok()).flatten().filter(|_| is_untouched()) else {
            return Ok(None);
        };
        let names: Vec<_> = REPORTS.into_iter().filter(|name| !is_among(&folder.join(name), inputs)).collect();
        let mark = || {
            // First, so that no green report is left if the rest fails.
            folder::remove(folder, &names)?;
            folder::replace(folder, REFUSAL, &(inert_lines(reason.trim()) + "\n"))?;
            let manifest = Manifest::load(folder)?;
            let advice = manifest.earlier_results(folder);
            write_some(folder, &Results { manifest, records: Vec::new() }, &names)?;
            anyhow::Ok(Some(format!("the reports in {} now show this error. {advice}", folder.display())))
        };
        mark().with_context(|| format!("cannot replace the earlier reports in {}", folder.display()))
    }
}

/// Every run that takes the folder writes a new file.
fn manifest_identity(folder: &Path) -> Option<FileIdentity> {
    FileIdentity::of(&folder.join(MANIFEST))
}
