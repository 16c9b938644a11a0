//! Writes the reports into a run's output folder.

use std::fs::Permissions;
use std::io::{BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};

use super::overview::Overview;
use super::{deqp, html, junit, markdown};
use crate::run::Results;

pub const FILES: [&str; 5] = ["junit.xml", "results.csv", "failures.csv", "summary.md", "index.html"];

type Report = fn(&Overview, &mut dyn Write) -> Result<()>;
const REPORTS: [Report; FILES.len()] = [junit::write, deqp::results, deqp::failures, markdown::write, html::write];

pub fn write_all(folder: &Path, results: &Results) -> Result<()> {
    write_some(folder, results, &FILES)
}

/// Each file appears whole or not at all: half a list of failures would pass for all of them.
pub fn write_some(folder: &Path, results: &Results, names: &[&str]) -> Result<()> {
    let overview = Overview::new(results);
    for (name, report) in FILES.into_iter().zip(REPORTS).filter(|(name, _)| names.contains(name)) {
        let path = folder.join(name);
        let write = || -> Result<()> {
            let file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
            let mut buffer = BufWriter::new(file.as_file());
            report(&overview, &mut buffer)?;
            buffer.flush()?;
            drop(buffer);
            file.persist(&path)?;
            Ok(())
        };
        write().with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
