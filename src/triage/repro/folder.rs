//! An output folder whose files vkassay may replace, because it wrote them all and nobody has changed one.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;
use xxhash_rust::xxh3::xxh3_64;

/// Holds the hash of each file that was written.
const INVENTORY: &str = ".vkassay-repro.json";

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
        let inventory = fs::read(self.path.join(INVENTORY)).ok().and_then(|text| serde_json::from_slice(&text).ok());
        let (has_inventory, hashes): (_, BTreeMap<PathBuf, u64>) = (inventory.is_some(), inventory.unwrap_or_default());
        let mut own = Vec::new();
        for entry in WalkDir::new(&self.path).min_depth(1).sort_by_file_name() {
            let entry = entry?;
            let (name, kind) = (entry.path().strip_prefix(&self.path)?, entry.file_type());
            let is_ours = match hashes.get(name) {
                Some(&hash) => kind.is_file() && xxh3_64(&fs::read(entry.path())?) == hash,
                None if kind.is_dir() => hashes.keys().any(|file| file.starts_with(name)),
                None => has_inventory && name == Path::new(INVENTORY),
            };
            ensure!(is_ours, "it holds other files, such as {}; choose an empty or new folder", name.display());
            own.push(entry.into_path());
        }
        own.reverse();
        Ok(own)
    }

    /// Leaves these files in the folder, and no others.
    pub fn replace<'a>(&self, files: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> Result<()> {
        let files = Vec::from_iter(files);
        let replace = || -> Result<()> {
            for path in self.own_files()? {
                if path.is_dir() { fs::remove_dir(path) } else { fs::remove_file(path) }?;
            }
            fs::create_dir_all(&self.path)?;
            let hashes: BTreeMap<_, _> = files.iter().map(|(name, bytes)| (name, xxh3_64(bytes))).collect();
            fs::write(self.path.join(INVENTORY), serde_json::to_string_pretty(&hashes)? + "\n")?;
            for (name, bytes) in &files {
                let path = self.path.join(name);
                path.parent().map_or(Ok(()), fs::create_dir_all)?;
                fs::write(path, bytes)?;
            }
            Ok(())
        };
        replace().with_context(|| self.cannot_write())
    }
}
