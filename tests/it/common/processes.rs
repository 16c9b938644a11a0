//! Starts, finds and waits for other processes.

use std::fs;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

/// This test program again.
pub fn rerun(arguments: &[&str]) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(arguments);
    command
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// The ids of its live workers, which have its id as their argument even once they are orphans.
pub fn workers_of(supervisor: &Child) -> Vec<i32> {
    let arguments = format!("\0worker\0{}\0", supervisor.id());
    let ids = fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    ids.filter(|id| fs::read_to_string(format!("/proc/{id}/cmdline")).is_ok_and(|line| line.ends_with(&arguments)))
        .collect()
}
