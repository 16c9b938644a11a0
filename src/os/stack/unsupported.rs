//! On other systems and processors, a crash or a hang has no stack.

use std::io;
use std::os::unix::net::UnixStream;
use std::sync::atomic::AtomicBool;

use rustix::process::Pid;

use super::Frame;

pub struct Recorder;

impl Recorder {
    pub fn send_over(_: &UnixStream) -> io::Result<Self> {
        Ok(Self)
    }

    pub fn stack_of_crash(&self) -> Vec<Frame> {
        Vec::new()
    }

    pub fn sample(&self, _: Pid, _: &AtomicBool) {}

    pub fn stack_of_sample(&self) -> Vec<Frame> {
        Vec::new()
    }
}

pub fn record_for_parent(_: &UnixStream) -> io::Result<()> {
    Ok(())
}
