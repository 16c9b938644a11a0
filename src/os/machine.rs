//! Facts about this machine and this process.

use std::fs;
use std::time::Duration;

/// Changes with each reboot. `None` where the system does not tell.
pub fn boot_id() -> Option<String> {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()
}

/// The names of the host and of the user, from every place that has one.
pub fn private_names() -> impl Iterator<Item = String> {
    let files = ["/proc/sys/kernel/hostname", "/etc/hostname"].map(|file| fs::read_to_string(file).ok());
    let variables = ["USER", "LOGNAME", "HOSTNAME"].map(|name| std::env::var(name).ok());
    files.into_iter().chain(variables).flatten().map(|name| name.trim().to_owned())
}

/// Of all the threads of this process.
pub fn cpu_time() -> Duration {
    cpu_time::ProcessTime::now().as_duration()
}

/// One field of what the kernel says about a process.
pub(super) fn process_status(process: impl std::fmt::Display, field: &str) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status.lines().find_map(|line| Some(line.strip_prefix(field)?.strip_prefix(':')?.trim().to_owned()))
}
