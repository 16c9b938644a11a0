//! Writes a run's results as they come.
//!
//! Whenever the supervisor is killed, `run.json` is whole, and every line of `results.jsonl` belongs
//! to the run that it describes.

use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::folder::{self, IN_FLIGHT, REFUSAL, REPORTS, RESULTS, cannot_write};
use super::load::read_records;
use super::{Manifest, Record, Shard, Status, Tally, manifest, migration};
use crate::case::{CaseSource, Variant};

/// A result may wait this long for the disk. One that a power cut takes is run again.
const BETWEEN_SYNCS: Duration = Duration::from_secs(1);

pub struct Journal {
    pub folder: PathBuf,
    pub manifest: Manifest,
    results: File,
    /// Of the whole lines in `results`.
    length: u64,
    synced: Instant,
    _lock: File,
}

impl Journal {
    /// Replaces an earlier run's files, and touches no others.
    pub fn create(folder: &Path, manifest: Manifest) -> Result<Self> {
        let create = || {
            let lock = folder::lock(folder)?;
            folder::remove_earlier_run(folder)?;
            Self::open(folder, manifest, 0, lock)
        };
        create().with_context(|| cannot_write(folder))
    }

    /// Continues the folder's run, if it has one: what is finished moves from `variants` to `tally`.
    pub fn resume(folder: &Path, manifest: Manifest, variants: &mut Vec<Variant>, tally: &mut Tally) -> Result<Self> {
        let mut left: HashSet<_> = variants.iter().map(|variant| variant.id.clone()).collect();
        let journal = Self::resume_with(folder, manifest, variants, |record| {
            ensure!(left.remove(&record.id), "{} has two results, or is not selected", record.id);
            tally.add(&record);
            Ok(!left.is_empty())
        })?;
        variants.retain(|variant| left.contains(&variant.id));
        Ok(journal)
    }

    /// `take` gets each result that the folder has, and says whether anything is left to run after it.
    pub fn resume_with(
        folder: &Path,
        mut manifest: Manifest,
        variants: &[Variant],
        mut take: impl FnMut(Record) -> Result<bool>,
    ) -> Result<Self> {
        if !manifest::is_ours(folder) {
            return Self::create(folder, manifest);
        }
        let resume = || {
            let (lock, mut earlier) = (folder::lock(folder)?, Manifest::load(folder)?);
            migration::drop_unused_baseline(&mut earlier, &manifest, variants);
            if let Some(difference) = earlier.difference_from(&manifest) {
                bail!("that run and this one differ in {difference}");
            }
            let [theirs, ours] = [&earlier, &manifest].map(|run| run.shard.unwrap_or(Shard::WHOLE));
            ensure!(theirs == ours, "that run and this one differ in shard: {theirs} and {ours}");
            ensure!(
                earlier.baseline_digest == manifest.baseline_digest,
                "that run and this one differ in the text of a baseline or list"
            );
            (manifest.started, manifest.timings) = (earlier.started, earlier.timings.clone());

            let mut has_work = !variants.is_empty() || manifest.source == Some(CaseSource::Generated);
            let length = read_records(folder, |record| {
                manifest.count(&record);
                take(record).map(|is_any_left| has_work = is_any_left)
            })?;
            // A run that is finished keeps its time, however often it is resumed.
            manifest.finished = (!has_work).then_some(earlier.made());
            folder::remove(folder, REPORTS.iter().chain(&[REFUSAL]))?;
            if has_work {
                folder::remove_bugs(folder)?;
            }
            Self::open(folder, manifest, length, lock)
        };
        resume().with_context(|| format!("cannot resume the run in {}", folder.display()))
    }

    fn open(folder: &Path, mut manifest: Manifest, length: u64, lock: File) -> Result<Self> {
        manifest.complete = false;
        manifest.save(folder)?;
        let results = File::options().append(true).create(true).open(folder.join(RESULTS))?;
        // Drops a line that a kill tore.
        results.set_len(length)?;
        Ok(Self { folder: folder.to_owned(), manifest, results, length, synced: Instant::now(), _lock: lock })
    }

    pub fn append(&mut self, record: &Record) -> Result<()> {
        let mut line = serde_json::to_vec(record)?;
        line.push(b'\n');
        if let Err(error) = self.results.write_all(&line) {
            // Half a line on a full disk would make the finished ones hard to read.
            let _ = self.results.set_len(self.length);
            return Err(error).context(cannot_write(&self.folder));
        }
        self.length += line.len() as u64;
        self.manifest.count(record);
        // A flake might not show again.
        if record.status == Status::Flake || self.synced.elapsed() >= BETWEEN_SYNCS {
            self.results.sync_data().with_context(|| cannot_write(&self.folder))?;
            self.synced = Instant::now();
        }
        Ok(())
    }

    /// A run's own update of the baseline must not make `--resume` refuse it.
    pub fn accept_baseline(&mut self, digest: String) -> Result<()> {
        self.manifest.baseline_digest = digest;
        self.manifest.save(&self.folder).with_context(|| cannot_write(&self.folder))
    }

    /// Whether or not the run is complete. The folder stays locked, so that its reports can be written.
    pub fn close(&mut self) -> Result<()> {
        self.manifest.complete = self.manifest.counts.values().sum::<usize>() == self.manifest.selected;
        if self.manifest.complete {
            self.manifest.finished.get_or_insert_with(manifest::now);
        }
        let close = || {
            self.results.sync_all()?;
            if self.manifest.complete {
                folder::remove(&self.folder, &[IN_FLIGHT])?;
            }
            self.manifest.save(&self.folder)
        };
        close().with_context(|| cannot_write(&self.folder))
    }
}
