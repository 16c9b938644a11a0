//! Locks, identifies and replaces files.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

/// A file that is always empty.
pub const NULL_DEVICE: &str = "/dev/null";

/// Starts the name that a new file has until it is whole.
const DRAFT: &str = ".vkassay-draft";

/// What a replaced file must survive.
#[derive(Clone, Copy, PartialEq)]
pub enum Durability {
    Kill,
    /// This waits for the disk.
    PowerCut,
}

/// In one step: a reader finds the old file or the new one. The file keeps its permissions.
pub fn replace_file(
    path: &Path,
    durability: Durability,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let folder = std::path::absolute(path)?.with_file_name("");
    // Those of any new file. A temporary one would be private to its owner.
    let draft =
        tempfile::Builder::new().prefix(DRAFT).permissions(Permissions::from_mode(0o666)).tempfile_in(&folder)?;
    if let Some(old) = path.symlink_metadata().ok().filter(fs::Metadata::is_file) {
        draft.as_file().set_permissions(old.permissions())?;
    }
    let mut buffer = BufWriter::new(draft.as_file());
    write(&mut buffer)?;
    let file = buffer.into_inner().map_err(io::IntoInnerError::into_error)?;
    if durability == Durability::PowerCut {
        file.sync_all()?;
    }
    draft.persist(path).map_err(io::Error::from)?;
    if durability == Durability::PowerCut {
        // Some file systems cannot sync a folder.
        let _ = File::open(folder).and_then(|folder| folder.sync_all());
    }
    Ok(())
}

/// Whether a kill during [`replace_file`] left this file behind.
pub fn is_draft(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_bytes().starts_with(DRAFT.as_bytes()))
}

/// Creates the folder, and gives a handle that can lock it.
pub fn open_folder(folder: &Path) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    File::open(folder)
}

/// Several threads can write to one file this way.
pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

/// Changes when the file is written to or replaced.
#[derive(PartialEq)]
pub struct FileIdentity(u64, SystemTime);

impl FileIdentity {
    pub fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok()?;
        Some(Self(file.ino(), file.modified().ok()?))
    }
}

/// Whether `path` exists and is one of `paths`, once links are followed.
pub fn is_among(path: &Path, paths: &[PathBuf]) -> bool {
    path.canonicalize()
        .is_ok_and(|real| paths.iter().any(|other| other.canonicalize().is_ok_and(|other| other == real)))
}

/// As for `str`. A path or an argument need not be UTF-8.
pub fn split_once(text: &OsStr, separator: u8) -> Option<[&OsStr; 2]> {
    let at = text.as_bytes().iter().position(|&byte| byte == separator)?;
    Some([&text.as_bytes()[..at], &text.as_bytes()[at + 1..]].map(OsStr::from_bytes))
}
