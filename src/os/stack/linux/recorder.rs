//! The file that a parent shares with one child, for the child's snapshot.

use std::fs::File;
use std::io;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{panic, thread};

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{Pid, Resource, getrlimit};

use super::snapshot::{self, Cause, Snapshot};
use super::{busy, handler, unwind};
use crate::os::{Frame, descriptors};

/// For a thread to answer the signal. One that is stuck in a kernel driver never does.
const SAMPLE_TIMEOUT: Duration = Duration::from_millis(300);

pub struct Recorder(File);

impl Recorder {
    pub fn send_over(socket: &UnixStream) -> io::Result<Self> {
        let file = File::from(memfd_create("vkassay-stack", MemfdFlags::CLOEXEC)?);
        descriptors::send(socket, &file)?;
        Ok(Self(file))
    }

    pub fn stack_of_crash(&self) -> Vec<Frame> {
        self.stack(Cause::Crash)
    }

    /// Asks the thread that keeps a live child from answering for its snapshot.
    pub fn sample(&self, child: Pid, stop: &AtomicBool) {
        handler::request_sample(child, busy::thread_of(child));
        let deadline = Instant::now() + SAMPLE_TIMEOUT;
        while snapshot::cause(&self.0) != Some(Cause::Sample)
            && Instant::now() < deadline
            && !stop.load(Ordering::Relaxed)
        {
            thread::sleep(Duration::from_millis(1));
        }
    }

    pub fn stack_of_sample(&self) -> Vec<Frame> {
        self.stack(Cause::Sample)
    }

    fn stack(&self, cause: Cause) -> Vec<Frame> {
        // The parsers meet whatever the child had mapped, and a stack is not worth the run.
        let stack = Snapshot::read(&self.0, cause).map(|snapshot| panic::catch_unwind(|| unwind::frames(&snapshot)));
        stack.and_then(Result::ok).unwrap_or_default()
    }
}

/// In the child, before it reads anything else from the socket.
pub fn record_for_parent(socket: &UnixStream) -> io::Result<()> {
    let file = descriptors::receive(socket)?;
    // Writing past this limit would end the process with another signal than its own.
    if getrlimit(Resource::Fsize).current.is_none_or(|max| max >= snapshot::MAX_BYTES) {
        handler::install(file.into());
    }
    Ok(())
}
