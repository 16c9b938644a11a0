//! Which files of an output folder are ours, and how they are replaced.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::manifest::{self, TOOL};
use crate::report;

pub(super) const MANIFEST: &str = "run.json";
pub(super) const RESULTS: &str = "results.jsonl";
pub(super) const STARTS: &str = "in-flight.txt";
pub(super) const REFUSAL: &str = "run-refused.txt";

pub(super) fn cannot_write(folder: &Path) -> String {
    format!("cannot write results to {}", folder.display())
}

/// Creates the folder. The handle keeps a second run out of it.
pub(super) fn lock(folder: &Path) -> Result<File> {
    fs::create_dir_all(folder)?;
    let lock = File::open(folder)?;
    // A file system without locks can still take results.
    if let Err(TryLockError::WouldBlock) = lock.try_lock() {
        bail!("another run is writing there");
    }
    Ok(lock)
}

/// The manifest is removed last: it is the proof that the rest is ours.
fn our_names() -> impl Iterator<Item = &'static &'static str> {
    report::FILES.iter().chain(&[STARTS, RESULTS, REFUSAL, MANIFEST])
}

pub(super) fn remove_earlier_run(folder: &Path) -> Result<()> {
    remove(folder, our_names())
}

/// Whether a run into `folder` writes over this file, or over what it links to. Neither need exist yet.
pub fn is_replaced_by_run(folder: &Path, file: &Path) -> bool {
    let real = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    [std::path::absolute(file).ok(), real(file)]
        .into_iter()
        .flatten()
        .any(|file| our_names().any(|name| file.ends_with(name)) && file.parent().and_then(real) == real(folder))
}

/// Whether `path` exists and is one of `paths`, once links are followed.
pub fn is_among(path: &Path, paths: &[PathBuf]) -> bool {
    path.canonicalize()
        .is_ok_and(|real| paths.iter().any(|other| other.canonicalize().is_ok_and(|other| other == real)))
}

pub(super) fn remove<'n>(folder: &Path, names: impl IntoIterator<Item = &'n &'n str>) -> Result<()> {
    let is_ours = manifest::is_ours(folder);
    for name in names {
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

/// In one step, which is on the disk when this returns.
pub(super) fn replace(folder: &Path, name: &str, text: &str) -> io::Result<()> {
    // As any new file: a temporary one would be private to its owner.
    let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(folder.join(name))?;
    // Some file systems cannot sync a folder.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}
