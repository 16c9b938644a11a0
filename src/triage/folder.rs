//! An output folder whose files vkassay may replace, because it wrote them all and nobody has changed one.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;
use xxhash_rust::xxh3::xxh3_64;

use crate::case::Standalone;
use crate::os::{self, Durability};

/// Holds the hash of each file that was written, and two while one is being replaced.
const INVENTORY: &str = Standalone::INVENTORY;

type Inventory = BTreeMap<PathBuf, Vec<u64>>;

/// Why a folder may not be replaced.
#[derive(Debug, thiserror::Error)]
pub enum Occupied {
    #[error("{0} has changed since vkassay wrote it; choose an empty or new folder")]
    Changed(PathBuf),
    #[error("it contains other files, such as {0}; choose an empty or new folder")]
    Foreign(PathBuf),
}

pub struct Folder {
    path: PathBuf,
}

impl Folder {
    /// Writes nothing yet, so that a refusal comes before any long work.
    pub fn claim(path: &Path) -> Result<Self> {
        let folder = Self { path: path.into() };
        folder.own_files().with_context(|| folder.cannot_write())?;
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn cannot_write(&self) -> String {
        format!("cannot write to {}", self.path.display())
    }

    /// Innermost first. It fails if the folder holds anything else.
    fn own_files(&self) -> Result<Vec<PathBuf>> {
        match self.path.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            other => ensure!(other?.is_dir(), "it is not a folder"),
        }
        let inventory = self.inventory();
        let (has_inventory, hashes) = (inventory.is_some(), inventory.unwrap_or_default());
        let mut own = Vec::new();
        for entry in WalkDir::new(&self.path).min_depth(1).sort_by_file_name() {
            let entry = entry?;
            let (name, kind) = (entry.path().strip_prefix(&self.path)?, entry.file_type());
            let is_ours = match hashes.get(name) {
                Some(hashes) => kind.is_file() && hashes.contains(&xxh3_64(&fs::read(entry.path())?)),
                None if kind.is_dir() => hashes.keys().any(|file| file.starts_with(name)),
                None => kind.is_file() && (os::is_draft(name) || has_inventory && name == Path::new(INVENTORY)),
            };
            ensure!(is_ours || !hashes.contains_key(name), Occupied::Changed(name.into()));
            ensure!(is_ours, Occupied::Foreign(name.into()));
            own.push(entry.into_path());
        }
        own.reverse();
        Ok(own)
    }

    fn inventory(&self) -> Option<Inventory> {
        serde_json::from_slice(&fs::read(self.path.join(INVENTORY)).ok()?).ok()
    }

    /// Leaves these files in the folder, and no others. They appear in this order, each in one step.
    pub fn replace<'a>(&self, files: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> Result<()> {
        let files = Vec::from_iter(files);
        let replace = || -> Result<()> {
            let own = self.own_files()?;
            let new: Inventory = files.iter().map(|(name, bytes)| (name.into(), vec![xxh3_64(bytes)])).collect();
            let mut either = self.inventory().unwrap_or_default();
            new.iter().for_each(|(name, hash)| either.entry(name.clone()).or_default().extend(hash));
            self.put(INVENTORY, &serde_json::to_vec_pretty(&either)?)?;
            files.iter().try_for_each(|(name, bytes)| self.put(name, bytes))?;
            let kept = || files.iter().map(|(name, _)| *name).chain([INVENTORY]);
            for path in own.iter().filter(|path| !kept().any(|name| self.path.join(name).starts_with(path))) {
                if path.is_dir() { fs::remove_dir(path) } else { fs::remove_file(path) }?;
            }
            self.put(INVENTORY, &serde_json::to_vec_pretty(&new)?)
        };
        replace().with_context(|| self.cannot_write())
    }

    /// Removes the folder with all its files.
    pub fn remove(self) -> Result<()> {
        self.replace([])?;
        fs::remove_file(self.path.join(INVENTORY))
            .and_then(|()| fs::remove_dir(&self.path))
            .with_context(|| self.cannot_write())
    }

    fn put(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let path = self.path.join(name);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        os::replace_file(&path, Durability::Kill, |file| Ok(file.write_all(bytes)?))
    }
}
