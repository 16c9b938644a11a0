//! A file without a name, which child processes inherit. Nothing is left behind, however the program ends.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::FileExt;

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Resource, getrlimit};
use serde::{Deserialize, Serialize};

const DESCRIPTORS: &str = if cfg!(target_os = "linux") { "/proc/self/fd" } else { "/dev/fd" };

pub struct InheritedFile(File);

/// Names the file in the process that made it, and in the children that it starts later.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct InheritedId(RawFd);

impl InheritedFile {
    pub fn new() -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        let file = File::from(rustix::fs::memfd_create("vkassay-cases", rustix::fs::MemfdFlags::empty())?);
        #[cfg(not(target_os = "linux"))]
        let file = tempfile::tempfile()?;
        fcntl_setfd(&file, FdFlags::empty())?;
        Ok(Self(file))
    }

    pub fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<InheritedId> {
        // Writing past this limit would end the process with a signal.
        if getrlimit(Resource::Fsize).current.is_some_and(|max| offset + bytes.len() as u64 > max) {
            return Err(io::Error::other("the copies of the selected files are past the limit of `ulimit -f`"));
        }
        self.0.write_all_at(bytes, offset).map(|()| InheritedId(self.0.as_raw_fd()))
    }
}

impl InheritedId {
    pub fn read_at(self, bytes: &mut [u8], offset: u64) -> io::Result<()> {
        File::open(format!("{DESCRIPTORS}/{}", self.0))?.read_exact_at(bytes, offset)
    }
}
