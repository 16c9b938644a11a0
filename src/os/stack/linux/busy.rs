//! Picks the thread that explains a hang.

use std::collections::BTreeMap;
use std::time::Duration;
use std::{fs, thread};

use rustix::process::Pid;

const LOOKS: usize = 5;
const BETWEEN_LOOKS: Duration = Duration::from_millis(4);

/// A thread that keeps running, or else the main thread, which makes the Vulkan calls. If several run, the main
/// thread comes last: it may be polling for the others.
///
/// This reads states and not CPU times, since a busy thread gets little time on a loaded machine.
pub fn thread_of(process: Pid) -> Pid {
    let mut times_running = BTreeMap::<i32, usize>::new();
    for look in 0..LOOKS {
        if look > 0 {
            thread::sleep(BETWEEN_LOOKS);
        }
        running_threads(process).for_each(|thread| *times_running.entry(thread).or_default() += 1);
    }
    let busy = times_running.into_iter().filter(|&(_, times)| times > LOOKS / 2);
    let busiest = busy.max_by_key(|&(thread, times)| (times, thread != process.as_raw_pid()));
    busiest.and_then(|(thread, _)| Pid::from_raw(thread)).unwrap_or(process)
}

fn running_threads(process: Pid) -> impl Iterator<Item = i32> {
    let threads = fs::read_dir(format!("/proc/{}/task", process.as_raw_pid())).into_iter().flatten().flatten();
    threads.filter_map(|thread| {
        // The state follows the thread's name, which can hold any bytes.
        let stat = fs::read(thread.path().join("stat")).ok()?;
        let is_running = stat.rsplit(|&byte| byte == b')').next()?.starts_with(b" R");
        thread.file_name().to_str()?.parse().ok().filter(|_| is_running)
    })
}
