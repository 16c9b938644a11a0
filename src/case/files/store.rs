//! Keeps copies of files where workers can read them, so that no variant has to carry its case.
//!
//! The store is one file that only grows, and that each worker inherits.

use std::collections::HashMap;
use std::io;
use std::sync::{LazyLock, Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use crate::os::{InheritedFile, InheritedId};

static STORE: LazyLock<io::Result<Mutex<Store>>> =
    LazyLock::new(|| Ok(Mutex::new(Store { file: InheritedFile::new()?, len: 0, by_hash: HashMap::new() })));

struct Store {
    file: InheritedFile,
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
    file: InheritedId,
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
        let stored = Self { file: store.file.write_at(bytes, store.len)?, offset: store.len, len: bytes.len() };
        store.len += bytes.len() as u64;
        store.by_hash.insert(hash, stored);
        Ok(stored)
    }

    pub fn read(self) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.len];
        self.file.read_at(&mut bytes, self.offset)?;
        Ok(bytes)
    }
}
