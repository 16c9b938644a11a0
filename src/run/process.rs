//! The supervisor's handle on a worker process. No wait is unbounded, and no worker outlives its handle.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, PipeReader, Read};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use anyhow::{Context, Result, anyhow};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use serde::Serialize;

use super::protocol::{self, Reply, Role};
use super::tail::Tail;
use super::worker;

/// How often a wait looks at the stop flag and at the process.
const TICK: Duration = Duration::from_millis(20);
/// For loading a driver and opening a device, or for reading one message.
const PATIENCE: Duration = Duration::from_secs(60);
/// For a process to end. One that is stuck in a kernel driver survives even SIGKILL, and is left behind.
const GRACE: Duration = Duration::from_secs(5);
/// A pipe's capacity, so that one read empties it.
const READ_BYTES: usize = 64 * 1024;

/// How workers are started.
pub struct Launcher {
    /// This binary.
    pub program: PathBuf,
    /// Set on top of the supervisor's own.
    pub environment: BTreeMap<String, OsString>,
    /// Once set, every wait on a worker ends.
    pub stop: Arc<AtomicBool>,
}

/// Why no reply came. The worker has been killed by then.
pub(super) enum Silence {
    Died(Option<ExitStatus>),
    Late,
    Stopped,
}

impl fmt::Display for Silence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Died(Some(status)) => write!(f, "the worker died ({status})"),
            Self::Died(None) => f.write_str("the worker died"),
            Self::Late => f.write_str("the worker gave no answer in time"),
            Self::Stopped => f.write_str("interrupted"),
        }
    }
}

pub(super) struct Process {
    /// Until it is killed.
    child: Option<Child>,
    socket: UnixStream,
    /// Bytes from the socket that are not yet a reply; the first `searched` hold no newline.
    received: Vec<u8>,
    searched: usize,
    /// The worker's stdout and stderr, until both are closed.
    output: Option<PipeReader>,
    tail: Tail,
    stop: Arc<AtomicBool>,
}

impl Launcher {
    /// The kernel kills the worker when the calling *thread* ends, so that thread must outlive it.
    pub(super) fn spawn(&self, role: &Role) -> Result<Process> {
        let spawn = || -> io::Result<Process> {
            let (socket, their_socket) = UnixStream::pair()?;
            let (output, their_output) = io::pipe()?;
            socket.set_write_timeout(Some(PATIENCE))?;
            rustix::io::ioctl_fionbio(&output, true)?;
            let child = Command::new(&self.program)
                .args([worker::SUBCOMMAND, &std::process::id().to_string()])
                .envs(&self.environment)
                .stdin(OwnedFd::from(their_socket))
                .stdout(their_output.try_clone()?)
                .stderr(their_output)
                // Ctrl-C must not look like a crash, and a kill must reach what the driver started.
                .process_group(0)
                .spawn()?;
            Ok(Process {
                child: Some(child),
                socket,
                received: Vec::new(),
                searched: 0,
                output: Some(output),
                tail: Tail::default(),
                stop: self.stop.clone(),
            })
        };
        let mut process = spawn().with_context(|| format!("cannot start {} as a worker", self.program.display()))?;
        process.send(role);
        Ok(process)
    }

    /// Starts a worker in a role that loads the driver, and waits for its first reply.
    pub(super) fn load_driver(&self, role: &Role) -> Result<(Process, Reply)> {
        let mut process = self.spawn(role)?;
        let problem = match process.receive(Instant::now() + PATIENCE) {
            Ok(Reply::Unavailable(reason)) => reason,
            Ok(reply) => {
                // A driver's greeting is no evidence about the first variant.
                process.take_output();
                return Ok((process, reply));
            }
            Err(silence) => format!("{silence} while loading the driver"),
        };
        Err(match process.take_output() {
            output if output.is_empty() => anyhow!("{problem}"),
            output => anyhow!("{problem}\nthe worker printed:\n{output}"),
        })
    }
}

impl Process {
    /// A failure shows in the next `receive`.
    pub fn send(&mut self, message: &impl Serialize) {
        if protocol::send(&self.socket, message).is_err() {
            // Otherwise a live worker would wait for the rest of the line.
            let _ = self.socket.shutdown(Shutdown::Write);
        }
    }

    pub fn receive(&mut self, deadline: Instant) -> Result<Reply, Silence> {
        let silence = loop {
            if let Some(line) = self.take_line() {
                match serde_json::from_slice(&line) {
                    Ok(reply) => return Ok(reply),
                    Err(error) => self.tail.push(format!("\nunreadable reply: {error}").as_bytes()),
                }
                return Err(Silence::Died(self.kill()));
            }
            if self.stop.load(Ordering::Relaxed) {
                break Silence::Stopped;
            }
            // Judged only after a last look at the socket: it may be the supervisor that was held up.
            let left = deadline.saturating_duration_since(Instant::now());
            let readable = self.wait_for_bytes(left.min(TICK));
            let alive = if readable { self.read_socket() } else { !self.has_exited() };
            if !alive {
                return Err(Silence::Died(self.kill()));
            }
            if left.is_zero() && !readable {
                break Silence::Late;
            }
        };
        self.kill();
        Err(silence)
    }

    /// The end of what the worker printed since the last call.
    pub fn take_output(&mut self) -> String {
        self.read_output();
        self.tail.take()
    }

    /// `None` where there is no `/proc`.
    pub fn resident_bytes(&self) -> Option<u64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.as_ref()?.id())).ok()?;
        let kib = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"))?;
        Some(kib.trim().parse::<u64>().ok()? << 10)
    }

    /// Lets an idle worker close its device, so that layers and profilers can write their files.
    pub fn dismiss(mut self) {
        let _ = self.socket.shutdown(Shutdown::Write);
        let _ = self.receive(Instant::now() + GRACE);
    }

    fn take_line(&mut self) -> Option<Vec<u8>> {
        let Some(end) = self.received[self.searched..].iter().position(|&byte| byte == b'\n') else {
            self.searched = self.received.len();
            return None;
        };
        Some(self.received.drain(..=std::mem::take(&mut self.searched) + end).collect())
    }

    /// Collects output meanwhile. Returns whether the socket can be read.
    fn wait_for_bytes(&mut self, at_most: Duration) -> bool {
        let mut sources = vec![PollFd::new(&self.socket, PollFlags::IN)];
        sources.extend(self.output.iter().map(|output| PollFd::new(output, PollFlags::IN)));
        // A signal ends the wait with nothing ready.
        let _ = poll(&mut sources, Some(&Timespec::try_from(at_most).unwrap_or_default()));
        let [socket, output] = [0, 1].map(|at| sources.get(at).is_some_and(|source| !source.revents().is_empty()));
        if output {
            self.read_output();
        }
        socket
    }

    /// Returns whether the socket is still open.
    fn read_socket(&mut self) -> bool {
        let mut bytes = [0; READ_BYTES];
        let count = self.socket.read(&mut bytes).unwrap_or(0);
        self.received.extend(&bytes[..count]);
        count > 0
    }

    fn read_output(&mut self) {
        let mut bytes = [0; READ_BYTES];
        match self.output.as_mut().map(|output| output.read(&mut bytes)) {
            Some(Ok(0)) => self.output = None,
            Some(Ok(count)) => self.tail.push(&bytes[..count]),
            Some(Err(_)) | None => {}
        }
    }

    /// A child of the driver's can keep the socket open after the worker has died. This does not reap
    /// the worker, so that its group's id cannot go to another process before `kill` uses it.
    fn has_exited(&self) -> bool {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        self.child
            .as_ref()
            .is_none_or(|child| !matches!(waitid(WaitId::Pid(Pid::from_child(child)), options), Ok(None)))
    }

    /// A worker that was already dying keeps its own exit status.
    fn kill(&mut self) -> Option<ExitStatus> {
        let mut child = self.child.take()?;
        let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        let deadline = Instant::now() + GRACE;
        loop {
            match child.try_wait() {
                Ok(None) if Instant::now() < deadline => thread::sleep(Duration::from_millis(1)),
                ended => return ended.ok().flatten(),
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
