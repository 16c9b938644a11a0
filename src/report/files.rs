//! Writes the reports into a run's output folder.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};

use super::overview::Overview;
use super::{deqp, html, junit, markdown};
use crate::os::{self, Durability};
use crate::results::folder::{REPORTS, cannot_write};
use crate::results::{Bug, Journal, Results};

/// In the order of their file names in [`REPORTS`].
const WRITERS: [Writer; REPORTS.len()] = [junit::write, deqp::results, deqp::failures, markdown::write, html::write];
type Writer = fn(&Overview, &mut dyn Write) -> Result<()>;

pub fn close_with_reports(journal: &mut Journal) -> Result<()> {
    journal.close()?;
    let folder = &journal.folder;
    Results::load_abridged(folder).and_then(|results| write_all(folder, &results)).with_context(|| cannot_write(folder))
}

pub fn write_all(folder: &Path, results: &Results) -> Result<()> {
    write_some(folder, results, &REPORTS)
}

/// Each file appears whole or not at all: half a list of failures would look like all of them.
pub(super) fn write_some(folder: &Path, results: &Results, names: &[&str]) -> Result<()> {
    // A file of that name may be the user's own.
    let bugs = Bug::load_all(folder).unwrap_or_default();
    let overview = Overview::new(results, &bugs);
    for (name, write) in REPORTS.into_iter().zip(WRITERS).filter(|(name, _)| names.contains(name)) {
        let path = folder.join(name);
        os::replace_file(&path, Durability::Kill, |file| write(&overview, file))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
