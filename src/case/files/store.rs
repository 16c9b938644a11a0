//! Keeps copies of files where workers can read them, so that no variant has to carry its case.
//!
//! The store is one file without a name, which only grows. Each worker inherits its descriptor, and
//! nothing is left behind however the run ends.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::FileExt;
use std::sync::{LazyLock, Mutex, PoisonError};

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Resource, getrlimit};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

const DESCRIPTORS: &str = if cfg!(target_os = "linux") { "/proc/self/fd" } else { "/dev/fd" };

static STORE: LazyLock<io::Result<Mutex<Store>>> = LazyLock::new(|| {
    #[cfg(target_os = "linux")]
    let file = File::from(rustix::fs::memfd_create("vkassay-cases", rustix::fs::MemfdFlags::empty())?);
    #[cfg(not(target_os = "linux"))]
    let file = tempfile::tempfile()?;
    fcntl_setfd(&file, FdFlags::empty())?;
    Ok(Mutex::new(Store { file, len: 0, by_hash: HashMap::new() }))
});

struct Store {
    file: File,
    len: u64,
    /// Many cases may share one large file.
    by_hash: HashMap<u128, Stored>,
}

/// Must come before the first worker starts.
pub(in crate::case) fn open_store() {
    LazyLock::force(&STORE);
}

/// Valid in the process that stored the bytes, and in its workers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::case) struct Stored {
    descriptor: RawFd,
    offset: u64,
    len: usize,
}

impl Stored {
    pub fn new(bytes: &[u8]) -> io::Result<Self> {
        let hash = xxh3_128(bytes);
        let store = STORE.as_ref().map_err(|error| io::Error::other(error.to_string()))?;
        let mut store = store.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&stored) = store.by_hash.get(&hash) {
            return Ok(stored);
        }
        let stored = Self { descriptor: store.file.as_raw_fd(), offset: store.len, len: bytes.len() };
        let end = store.len + bytes.len() as u64;
        // Writing past this limit would end the process with a signal.
        if getrlimit(Resource::Fsize).current.is_some_and(|max| end > max) {
            return Err(io::Error::other("the copies of the selected files are past the limit of `ulimit -f`"));
        }
        store.file.write_all_at(bytes, stored.offset)?;
        store.len = end;
        store.by_hash.insert(hash, stored);
        Ok(stored)
    }

    pub fn read(self) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.len];
        File::open(format!("{DESCRIPTORS}/{}", self.descriptor))?.read_exact_at(&mut bytes, self.offset)?;
        Ok(bytes)
    }
}
