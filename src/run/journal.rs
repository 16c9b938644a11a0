//! The output folder: `run.json` and `results.jsonl`.
//!
//! Whenever the supervisor is killed, `run.json` is whole, and every line of `results.jsonl` belongs
//! to the run that it describes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, BufReader, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::{Record, Status};
use crate::vulkan::DeviceKind;

pub(super) const MANIFEST: &str = "run.json";
pub(super) const RESULTS: &str = "results.jsonl";
const TOOL: &str = env!("CARGO_PKG_NAME");
const FORMAT_VERSION: u32 = 1;

/// What was run, on what.
#[derive(Clone, Serialize, Deserialize)]
pub struct Manifest {
    pub complete: bool,
    /// Seconds since 1970.
    pub started: u64,
    pub device: String,
    pub device_kind: DeviceKind,
    pub driver: String,
    pub vulkan: String,
    pub seed: u64,
    pub validate: bool,
    pub profile: String,
    pub selection: Vec<String>,
    pub only: Vec<String>,
    pub exclude: Vec<String>,
    pub sample: Option<usize>,
    /// `K/N`; none for a whole run.
    pub shard: Option<String>,
    /// Of the ids of the whole selection, before sharding.
    pub digest: String,
    /// In this shard.
    pub selected: usize,
    pub counts: BTreeMap<Status, usize>,
    /// The number of skips for each reason.
    pub skips: BTreeMap<String, usize>,
    /// Reasons for exit status 1 that belong to no single variant.
    pub problems: Vec<String>,
    pub features: BTreeSet<String>,
    pub limits: BTreeMap<String, u64>,
}

impl Manifest {
    pub(super) fn load(folder: &Path) -> Result<Self> {
        let text = fs::read(folder.join(MANIFEST))?;
        let stamp = serde_json::from_slice(&text).ok().filter(|stamp: &Stamp| stamp.tool == TOOL);
        let Stamp { version, .. } = stamp.with_context(|| format!("its {MANIFEST} is not from a run of {TOOL}"))?;
        ensure!(version <= FORMAT_VERSION, "its format is version {version}, which takes a newer {TOOL}");
        serde_json::from_slice(&text).context(MANIFEST)
    }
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

pub struct Journal {
    folder: PathBuf,
    manifest: Manifest,
    results: File,
    /// Of the whole lines in `results`.
    length: u64,
    /// Keeps a second run out of the folder.
    _lock: File,
}

impl Journal {
    /// Replaces an earlier run's files, and touches no others.
    pub fn create(folder: &Path, manifest: Manifest) -> Result<Self> {
        let create = || {
            fs::create_dir_all(folder)?;
            let lock = File::open(folder)?;
            // A file system without locks can still take results.
            if let Err(TryLockError::WouldBlock) = lock.try_lock() {
                bail!("another run is writing there");
            }
            remove_earlier_run(folder)?;
            write_manifest(folder, &manifest)?;
            let results = File::options().append(true).create_new(true).open(folder.join(RESULTS))?;
            Ok(Self { folder: folder.to_owned(), manifest, results, length: 0, _lock: lock })
        };
        create().with_context(|| cannot_write(folder))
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
        *self.manifest.counts.entry(record.status).or_default() += 1;
        if record.status == Status::Skip {
            *self.manifest.skips.entry(record.outcome.message.clone()).or_default() += 1;
        }
        Ok(())
    }

    pub fn close(mut self) -> Result<()> {
        self.manifest.complete = self.manifest.counts.values().sum::<usize>() == self.manifest.selected;
        let closed = self.results.sync_all().and_then(|()| write_manifest(&self.folder, &self.manifest));
        closed.with_context(|| cannot_write(&self.folder))
    }
}

fn cannot_write(folder: &Path) -> String {
    format!("cannot write results to {}", folder.display())
}

fn remove_earlier_run(folder: &Path) -> Result<()> {
    let stamp = File::open(folder.join(MANIFEST)).ok().map(BufReader::new).map(serde_json::from_reader);
    let is_ours = matches!(stamp, Some(Ok(Stamp { tool, .. })) if tool == TOOL);
    // The manifest goes last: it is the proof that the rest is ours.
    for name in [RESULTS, MANIFEST] {
        let path = folder.join(name);
        match path.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            other => other?,
        };
        ensure!(is_ours, "its {name} is not from a run of {TOOL}; remove it, or choose another folder");
        fs::remove_file(path)?;
    }
    Ok(())
}

fn write_manifest(folder: &Path, manifest: &Manifest) -> io::Result<()> {
    let stamp = Stamp { version: FORMAT_VERSION, tool: TOOL.into(), tool_version: env!("CARGO_PKG_VERSION").into() };
    let text = serde_json::to_string_pretty(&Stamped { stamp, manifest })? + "\n";
    // As any new file: a temporary one would be private to its owner.
    let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(folder.join(MANIFEST))?;
    Ok(())
}
