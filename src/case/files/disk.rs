//! All that one case reads from the disk: only inside its folders, and as it was when it was selected.
//!
//! Selecting a case records each of its lookups, with a copy of the file found. That snapshot then
//! answers the same lookups in every worker.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use serde::{Deserialize, Serialize};

use super::folders::Folders;
use super::store::Stored;
use super::{Miss, limits};

pub(in crate::case) struct Disk {
    case: PathBuf,
    selected: PathBuf,
    include_dirs: Vec<String>,
    folders: OnceLock<Folders>,
    lookups: Mutex<BTreeMap<Lookup, Result<Found, Miss>>>,
    is_recording: bool,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Lookup {
    beside: String,
    /// To look for in the case's other folders too.
    name: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Found {
    pub path: String,
    pub content: Content,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Content {
    Stored(Stored),
    /// With its links resolved.
    Live(PathBuf),
    Unreadable(String),
}

impl Content {
    pub fn read(&self) -> io::Result<Vec<u8>> {
        match self {
            Self::Stored(stored) => stored.read(),
            Self::Unreadable(why) => Err(io::Error::other(why.clone())),
            Self::Live(path) => {
                let mut bytes = Vec::new();
                if File::open(path)?.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > limits::FILE_BYTES {
                    return Err(io::Error::other(format!("it is past the limit of {} MiB", limits::FILE_BYTES >> 20)));
                }
                Ok(bytes)
            }
        }
    }
}

impl Disk {
    /// Reads each file as it is at that moment. `selected` is the folder that the case was selected in.
    pub fn live(case: &Path, selected: &Path, include_dirs: &[String]) -> Self {
        let (case, selected, include_dirs) = (case.into(), selected.into(), include_dirs.into());
        Self { case, selected, include_dirs, folders: OnceLock::new(), lookups: Mutex::default(), is_recording: false }
    }

    pub fn recording(self) -> Self {
        Self { is_recording: true, ..self }
    }

    pub fn snapshot(&self) -> io::Result<Stored> {
        Stored::new(&serde_json::to_vec(&Vec::from_iter(self.lookups().iter()))?)
    }

    /// A lookup that the snapshot lacks still goes to the disk.
    pub fn replaying(self, snapshot: Stored) -> io::Result<Self> {
        self.lookups().extend(serde_json::from_slice::<Vec<(Lookup, Result<Found, Miss>)>>(&snapshot.read()?)?);
        Ok(self)
    }

    pub(super) fn case(&self) -> &Path {
        &self.case
    }

    fn lookups(&self) -> MutexGuard<'_, BTreeMap<Lookup, Result<Found, Miss>>> {
        self.lookups.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The file at `beside`, or else the one called `name` in a folder that is searched.
    pub(super) fn look_up(&self, beside: &Path, name: Option<&str>) -> Result<Found, Miss> {
        let lookup = Lookup { beside: beside.to_string_lossy().into_owned(), name: name.map(String::from) };
        if let Some(known) = self.lookups().get(&lookup) {
            return known.clone();
        }
        let mut found = self.search(beside, name);
        if self.is_recording {
            if let Ok(Found { content, .. }) = &mut found {
                let copy = content.read().and_then(|bytes| Stored::new(&bytes));
                *content = copy.map_or_else(|error| Content::Unreadable(error.to_string()), Content::Stored);
            }
            self.lookups().insert(lookup, found.clone());
        }
        found
    }

    fn search(&self, beside: &Path, name: Option<&str>) -> Result<Found, Miss> {
        let folders = self.folders.get_or_init(|| Folders::new(&self.case, &self.selected, &self.include_dirs));
        let others = folders.searched.iter().filter_map(|folder| Some(folder.join(name?)));
        for path in [beside.to_owned()].into_iter().chain(others) {
            // Going on could silently give the case another file than its author meant.
            let resolved = folders.admit(&path).ok_or(Miss::Outside)?;
            if resolved.is_file() {
                return Ok(Found { path: path.to_string_lossy().into_owned(), content: Content::Live(resolved) });
            }
        }
        Err(Miss::Absent)
    }
}
