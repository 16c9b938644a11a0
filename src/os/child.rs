//! A child process that exchanges lines with its parent. Every wait has a deadline, and no child outlives its handle.
//!
//! The lines go over a socket that is the child's stdin, because drivers print to stdout.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt, parent_id};
use std::process::{self, Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{
    Pid, Resource, Rlimit, Signal, WaitId, WaitIdOptions, getrlimit, kill_process_group, setrlimit, waitid,
};

use super::descriptors;
use super::lines::{Lines, READ_BYTES};
use super::machine::process_status;
use super::stack::{Frame, Recorder, record_for_parent};
use super::tail::Tail;

/// How often a wait looks at the stop flag and at the process.
const TICK: Duration = Duration::from_millis(20);
/// For the child to read one line.
const SEND_TIMEOUT: Duration = Duration::from_secs(60);
/// For a process to end. One that is stuck in a kernel driver survives even SIGKILL, and is left behind.
const GRACE: Duration = Duration::from_secs(5);

/// How a process ended.
#[derive(Clone, Copy, Debug)]
pub struct Exit(ExitStatus);

impl Exit {
    /// Such as `SIGSEGV`.
    pub fn signal_name(self) -> Option<String> {
        let signal = self.0.signal()?;
        Some(signal_hook::low_level::signal_name(signal).map_or(signal.to_string(), str::to_owned))
    }

    /// As by the kernel when memory runs out.
    pub fn was_killed(self) -> bool {
        self.0.signal() == Some(Signal::KILL.as_raw())
    }

    /// Of a Rust program.
    pub fn is_panic(self) -> bool {
        self.0.code() == Some(101)
    }
}

/// Why no line came. The child has been killed by then. A stack is empty if it is not known.
#[derive(Debug, thiserror::Error)]
pub enum WorkerError {
    #[error("the worker process died{}", .0.map(|exit| format!(" ({})", exit.0)).unwrap_or_default())]
    Died(Option<Exit>, Vec<Frame>),
    #[error("the worker gave no answer in time")]
    Late(Vec<Frame>),
    #[error("interrupted")]
    Stopped,
}

impl WorkerError {
    /// Of the thread that crashed or hung.
    pub fn stack(&self) -> &[Frame] {
        match self {
            Self::Died(_, stack) | Self::Late(stack) => stack,
            Self::Stopped => &[],
        }
    }
}

pub struct Child {
    /// Until it is killed.
    child: Option<process::Child>,
    socket: UnixStream,
    replies: Lines,
    /// Nobody waits on it, since being woken for each of its lines would cost more than a quick variant does. It is
    /// read with each reply, and at each tick.
    event_pipe: PipeReader,
    events: Lines,
    buffer: Box<[u8]>,
    /// The child's stdout and stderr, until both are closed.
    output: Option<PipeReader>,
    tail: Tail,
    recorder: Recorder,
    stop: Arc<AtomicBool>,
}

/// Each child takes four, and the usual soft limit of 1024 is too low for the most jobs.
fn allow_many_descriptors() {
    const WANTED: u64 = 4096;
    let limit = getrlimit(Resource::Nofile);
    if limit.current.is_some_and(|current| current < WANTED) {
        let current = Some(limit.maximum.map_or(WANTED, |maximum| maximum.min(WANTED)));
        // Most runs need far fewer.
        let _ = setrlimit(Resource::Nofile, Rlimit { current, ..limit });
    }
}

impl Child {
    /// Once `stop` is set, every wait ends. The child is killed when the calling *thread* ends.
    pub fn spawn(mut command: Command, stop: Arc<AtomicBool>) -> io::Result<Self> {
        allow_many_descriptors();
        let (socket, their_socket) = UnixStream::pair()?;
        let (output, their_output) = io::pipe()?;
        socket.set_write_timeout(Some(SEND_TIMEOUT))?;
        rustix::io::ioctl_fionbio(&output, true)?;
        let recorder = Recorder::send_over(&socket)?;
        let (event_pipe, their_event_pipe) = io::pipe()?;
        rustix::io::ioctl_fionbio(&event_pipe, true)?;
        descriptors::send(&socket, their_event_pipe)?;
        command.stdin(OwnedFd::from(their_socket)).stdout(their_output.try_clone()?).stderr(their_output);
        // Ctrl-C must not look like a crash, and a kill must reach what the driver started.
        let child = Some(command.process_group(0).spawn()?);
        let (output, tail) = (Some(output), Tail::default());
        let (replies, events, buffer) = (Lines::default(), Lines::default(), vec![0; READ_BYTES].into());
        Ok(Self { child, socket, replies, event_pipe, events, buffer, output, tail, recorder, stop })
    }

    pub fn is_alive(&self) -> bool {
        self.child.is_some()
    }

    /// A failure shows in the next `receive`.
    pub fn send(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
        if write(&mut self.socket).is_err() {
            // Otherwise a live child would wait for the rest of the line.
            let _ = self.socket.shutdown(Shutdown::Write);
        }
    }

    /// The lines of both channels, in the order in which the child wrote them.
    pub fn receive(&mut self, deadline: Instant) -> Result<Vec<u8>, WorkerError> {
        loop {
            if let Some(line) = self.events.take().or_else(|| self.replies.take()) {
                return Ok(line);
            }
            if self.stop.load(Ordering::Relaxed) {
                self.kill();
                return Err(WorkerError::Stopped);
            }
            // Judged only after a last look at the socket: it may be the parent that was delayed.
            let left = deadline.saturating_duration_since(Instant::now());
            let readable = self.wait_for_bytes(left.min(TICK));
            let alive = if readable { self.read_socket() } else { !self.has_exited() };
            if self.read_events() {
                continue;
            }
            if !alive {
                return Err(self.died());
            }
            if left.is_zero() && !readable {
                return Err(self.late());
            }
        }
    }

    fn died(&mut self) -> WorkerError {
        let exit = self.kill();
        let has_crashed = exit.is_some_and(|exit| exit.0.signal().is_some() && !exit.was_killed());
        WorkerError::Died(exit, if has_crashed { self.recorder.stack_of_crash() } else { Vec::new() })
    }

    /// It stays late, even if it answers or dies while it is sampled.
    fn late(&mut self) -> WorkerError {
        if let Some(child) = &self.child {
            self.recorder.sample(Pid::from_child(child), &self.stop);
        }
        // If it has gone on, the sample may not show where it was late.
        let has_gone_on = self.wait_for_bytes(Duration::ZERO) || self.read_events();
        self.kill();
        WorkerError::Late(if has_gone_on { Vec::new() } else { self.recorder.stack_of_sample() })
    }

    /// Kills a child that cannot be trusted any more. `why` is added to its output.
    pub fn give_up(&mut self, why: &str) -> WorkerError {
        self.tail.push(format!("\n{why}").as_bytes());
        self.died()
    }

    /// [`take_output`](Self::take_output) will then have the first of these texts that the child prints.
    pub fn watch_output(&mut self, texts: &[String]) {
        self.tail.watched = texts.to_vec();
    }

    /// The end of what the child printed since the last call.
    pub fn take_output(&mut self) -> String {
        self.read_output();
        self.tail.take()
    }

    /// `None` where the system does not tell.
    pub fn resident_bytes(&self) -> Option<u64> {
        let resident = process_status(self.child.as_ref()?.id(), "VmRSS")?;
        Some(resident.strip_suffix(" kB")?.parse::<u64>().ok()? << 10)
    }

    /// Closes the socket, and gives an idle child some time to end by itself.
    pub fn dismiss(mut self) {
        let _ = self.socket.shutdown(Shutdown::Write);
        let _ = self.receive(Instant::now() + GRACE);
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
        self.replies.read_from(&self.socket, &mut self.buffer).is_ok_and(|count| count > 0)
    }

    /// Returns whether there were any.
    fn read_events(&mut self) -> bool {
        let mut read = || self.events.read_from(&self.event_pipe, &mut self.buffer).unwrap_or(0);
        let first = read();
        let mut last = first;
        while last == READ_BYTES {
            last = read();
        }
        first > 0
    }

    fn read_output(&mut self) {
        match self.output.as_mut().map(|output| output.read(&mut self.buffer)) {
            Some(Ok(0)) => self.output = None,
            Some(Ok(count)) => self.tail.push(&self.buffer[..count]),
            Some(Err(_)) | None => {}
        }
    }

    /// A process that the driver started can keep the socket open after the child has died. This does not reap
    /// the child, so that its group's id cannot go to another process before `kill` uses it.
    fn has_exited(&self) -> bool {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        self.child
            .as_ref()
            .is_none_or(|child| !matches!(waitid(WaitId::Pid(Pid::from_child(child)), options), Ok(None)))
    }

    /// A child that was already dying keeps its own exit status.
    fn kill(&mut self) -> Option<Exit> {
        let mut child = self.child.take()?;
        let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        let deadline = Instant::now() + GRACE;
        loop {
            match child.try_wait() {
                Ok(None) if Instant::now() < deadline => thread::sleep(Duration::from_millis(1)),
                ended => return ended.ok().flatten().map(Exit),
            }
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.kill();
    }
}

/// The child's ends: for requests, for replies, and for events, which may be read late. From now on this process ends when its parent does.
pub fn connect_to_parent(parent: u32) -> io::Result<(impl Read + 'static, impl Write + 'static, impl Write + 'static)> {
    #[cfg(target_os = "linux")]
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    // The signal never comes if the parent died before it was asked for.
    if parent_id() != parent {
        return Err(io::Error::other("a worker is started by vkassay itself"));
    }
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    record_for_parent(&socket)?;
    let events = PipeWriter::from(descriptors::receive(&socket)?);
    Ok((socket.try_clone()?, socket, events))
}

/// Runs a command line that the user wrote for the system's shell.
pub fn shell(line: &str) -> io::Result<ExitStatus> {
    Command::new("sh").args(["-c", line]).status()
}
