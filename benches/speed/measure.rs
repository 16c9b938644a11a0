//! Runs one command, and says what it cost. It needs Linux's `/proc`.

use std::fs;
use std::io::{Read, Seek};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use wait4::Wait4;

/// The shortest and the longest. A new process is polled more often, since it may end soon.
const POLL_INTERVALS: [Duration; 2] = [Duration::from_millis(1), Duration::from_millis(25)];
const MAX_SHOWN_LINES: usize = 12;

#[derive(Clone, Copy)]
pub enum Watch {
    Memory,
    /// Nothing runs beside the command. It is killed after this long.
    Deadline(Duration),
}

pub struct Cost {
    pub status: ExitStatus,
    pub output: String,
    /// In seconds.
    pub wall: f64,
    /// In seconds, of every thread of the process and of its descendants.
    pub cpu: f64,
    pub peaks: Peaks,
}

/// Resident bytes.
#[derive(Default)]
pub struct Peaks {
    pub supervisor: Option<u64>,
    pub largest_worker: Option<u64>,
}

impl Cost {
    pub fn of(command: &mut Command, watch: Watch) -> Result<Self> {
        let mut log = tempfile::tempfile()?;
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
        let (started, (running, ended)) = (Instant::now(), mpsc::channel());
        let mut child = command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?;
        let pid = Pid::from_child(&child);
        let watcher = thread::spawn(move || watch.run(pid, &ended));
        let (used, wall) = (child.wait4()?, started.elapsed().as_secs_f64());
        drop(running);
        let mut output = Vec::new();
        log.rewind()?;
        log.read_to_end(&mut output)?;
        Ok(Self {
            status: used.status,
            output: String::from_utf8_lossy(&output).into_owned(),
            wall,
            cpu: (used.rusage.utime + used.rusage.stime).as_secs_f64(),
            peaks: watcher.join().expect("the watcher does not panic"),
        })
    }

    /// A command that gave up early would look fast.
    pub fn exits(self, codes: &[i32]) -> Result<Self> {
        let lines: Vec<_> = self.output.lines().collect();
        let tail = lines[lines.len().saturating_sub(MAX_SHOWN_LINES)..].join("\n");
        ensure!(self.status.code().is_some_and(|code| codes.contains(&code)), "{}:\n{tail}", self.status);
        Ok(self)
    }
}

impl Watch {
    fn run(self, pid: Pid, ended: &Receiver<()>) -> Peaks {
        let outlasts = |time| ended.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
        let (mut peaks, started) = (Peaks::default(), Instant::now());
        match self {
            Self::Deadline(time) if outlasts(time) => drop(kill_process(pid, Signal::KILL)),
            Self::Deadline(_) => {}
            // `wait4` has a peak too, but only the largest among the process and its descendants.
            Self::Memory => {
                while outlasts((started.elapsed() / 50).clamp(POLL_INTERVALS[0], POLL_INTERVALS[1])) {
                    let pid = pid.as_raw_nonzero().to_string();
                    peaks.supervisor = peaks.supervisor.max(peak(&pid));
                    let workers = children(&pid).into_iter().filter(|child| is_worker(child));
                    peaks.largest_worker = peaks.largest_worker.max(workers.filter_map(|child| peak(&child)).max());
                }
            }
        }
        peaks
    }
}

fn peak(pid: &str) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"))?;
    Some(kib.trim().parse::<u64>().ok()? << 10)
}

fn children(pid: &str) -> Vec<String> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists: Vec<_> = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    lists.iter().flat_map(|list| list.split_whitespace()).map(str::to_owned).collect()
}

/// Until a child has started its program, it shows its parent's memory.
fn is_worker(pid: &str) -> bool {
    let words = fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    words.split('\0').nth(1) == Some(vkassay::worker::SUBCOMMAND)
}

/// The item in the middle, by the key. There is at least one.
pub fn median<T>(mut items: Vec<T>, key: impl Fn(&T) -> f64) -> T {
    items.sort_by(|one, other| key(one).total_cmp(&key(other)));
    items.swap_remove(items.len() / 2)
}

pub fn seconds(microseconds: u64) -> f64 {
    microseconds as f64 / 1e6
}
