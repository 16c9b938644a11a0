//! Rewrites a file that the user keeps, such as a baseline or `runner.toml`.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::{Durability, open_folder, replace_file};

/// Neither the file nor its folder need exist.
pub fn check_replaceable(path: &Path) -> Result<()> {
    ensure!(path.is_file() || !path.exists(), "it is not a regular file");
    let path = resolved(path)?;
    tempfile::tempfile_in(path.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(&path))?;
    Ok(())
}

/// Creates the file's folder. Writers that hold the handle take turns.
pub fn lock_folder(path: &Path) -> Result<File> {
    let path = resolved(path)?;
    let folder = open_folder(path.parent().unwrap_or(&path))?;
    // A file system without locks can still take the file.
    let _ = folder.lock();
    Ok(folder)
}

pub fn replace(path: &Path, text: &str) -> Result<()> {
    replace_file(&resolved(path)?, Durability::PowerCut, |file| Ok(file.write_all(text.as_bytes())?))
}

/// Follows links, so that the file is replaced and the link is not.
fn resolved(path: &Path) -> Result<PathBuf> {
    Ok(if path.exists() { path.canonicalize()? } else { std::path::absolute(path)? })
}
