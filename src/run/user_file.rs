//! Rewrites a file that the user keeps, such as a baseline or `runner.toml`.

use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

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
    let folder = path.parent().unwrap_or(&path);
    fs::create_dir_all(folder)?;
    let folder = File::open(folder)?;
    // A file system without locks can still take the file.
    let _ = folder.lock();
    Ok(folder)
}

/// In one step: a reader, or a kill, finds the old file or the new one.
pub fn replace(path: &Path, text: &str) -> Result<()> {
    let path = resolved(path)?;
    let folder = path.parent().unwrap_or(&path);
    let mut new = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    if let Ok(old) = path.metadata() {
        new.as_file().set_permissions(old.permissions())?;
    }
    new.write_all(text.as_bytes())?;
    new.as_file().sync_all()?;
    new.persist(&path)?;
    Ok(())
}

/// Follows links, so that the file is replaced and the link is not.
fn resolved(path: &Path) -> Result<PathBuf> {
    Ok(if path.exists() { path.canonicalize()? } else { std::path::absolute(path)? })
}
