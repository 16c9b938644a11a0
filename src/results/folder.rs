//! Which files of an output folder are ours, and how they are replaced.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::manifest::TOOL;
use super::{Bug, Results};
use crate::os::{self, Durability};

pub const REPORTS: [&str; 5] = ["junit.xml", "results.csv", "failures.csv", "summary.md", "index.html"];
pub const MANIFEST: &str = "run.json";
pub const RESULTS: &str = "results.jsonl";
pub const IN_FLIGHT: &str = "in-flight.txt";
pub const BUGS: &str = "bugs.json";
/// Says why the latest run into the folder was refused.
pub const REFUSAL: &str = "run-refused.txt";

pub fn cannot_write(folder: &Path) -> String {
    format!("cannot write results to {}", folder.display())
}

/// Creates the folder. The handle keeps a second run out of it.
pub fn lock(folder: &Path) -> Result<File> {
    let lock = os::open_folder(folder)?;
    // A file system without locks can still take results.
    if let Err(TryLockError::WouldBlock) = lock.try_lock() {
        bail!("another run is writing there");
    }
    Ok(lock)
}

/// The manifest is removed last: it is the proof that the rest is ours.
fn our_names() -> impl Iterator<Item = &'static &'static str> {
    REPORTS.iter().chain(&[IN_FLIGHT, RESULTS, REFUSAL, MANIFEST])
}

pub(super) fn remove_earlier_run(folder: &Path) -> Result<()> {
    remove_bugs(folder)?;
    remove(folder, our_names())
}

/// For when the results change. A file of that name may be the user's own. The bugs' reports stay, since someone
/// may be working on one.
pub(super) fn remove_bugs(folder: &Path) -> Result<()> {
    if Results::are_in(folder) && Bug::load_all(folder).is_ok() { remove(folder, &[BUGS]) } else { Ok(()) }
}

/// Whether a run into `folder` writes over this file, or over what it links to. Neither need exist yet.
pub fn is_replaced_by_run(folder: &Path, file: &Path) -> bool {
    let real = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    [std::path::absolute(file).ok(), real(file)]
        .into_iter()
        .flatten()
        .any(|file| our_names().any(|name| file.ends_with(name)) && file.parent().and_then(real) == real(folder))
}

pub fn remove<'n>(folder: &Path, names: impl IntoIterator<Item = &'n &'n str>) -> Result<()> {
    let is_ours = Results::are_in(folder);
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

pub fn replace(folder: &Path, name: &str, text: &str) -> Result<()> {
    os::replace_file(&folder.join(name), Durability::PowerCut, |file| Ok(file.write_all(text.as_bytes())?))
}
