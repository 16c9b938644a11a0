//! Turns the signals that ask a program to end into flags, so that it can end in good order.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::flag;

use super::machine::process_status;

pub struct Interruption(Arc<AtomicBool>);

impl Interruption {
    /// From now on such a signal also sets `stop`. A second Ctrl-C ends the program at once.
    pub fn watch(stop: &Arc<AtomicBool>) -> io::Result<Self> {
        let interrupted = Arc::<AtomicBool>::default();
        flag::register_conditional_shutdown(SIGINT, 2, interrupted.clone())?;
        for signal in [SIGINT, SIGTERM].into_iter().chain((!ignores_hangup()).then_some(SIGHUP)) {
            flag::register(signal, interrupted.clone())?;
            flag::register(signal, stop.clone())?;
        }
        // Once it is handled, a limit on the size of files is an error like a full disk.
        flag::register(SIGXFSZ, Arc::default())?;
        Ok(Self(interrupted))
    }

    pub fn has_come(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// As under `nohup`. Where the system does not tell, it may be so.
fn ignores_hangup() -> bool {
    let mask = process_status("self", "SigIgn").and_then(|mask| u128::from_str_radix(&mask, 16).ok());
    mask.is_none_or(|mask| mask >> (SIGHUP - 1) & 1 == 1)
}
