//! Times the phases of one attempt, and lays a worker's silence to the phase that it was in.

use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};

use signal_hook::consts::SIGKILL;

use super::process::Silence;
use super::record::milliseconds;
use super::{Blame, Outcome, Phase, Status, Trouble};
use crate::case::Variant;
use crate::plan::Place;

/// A timeout is meant for the driver. However short it is, vkassay's own phases get this long.
const MIN_OWN_TIME: Duration = Duration::from_secs(20);
/// The exit code of a Rust program that panicked: a bug in vkassay, whatever the phase.
const PANIC_EXIT_CODE: i32 = 101;

/// Times one attempt. The driver's phases share one allowance; preparing and judging each have their own.
pub(super) struct Clock {
    timeout: Duration,
    pub started: Instant,
    pub phase: Option<Phase>,
    /// When the current allowance began.
    since: Instant,
}

impl Clock {
    pub fn start(timeout: Duration) -> Self {
        let started = Instant::now();
        Self { timeout, started, phase: None, since: started }
    }

    fn is_in_driver(&self) -> bool {
        self.phase.is_some_and(Phase::is_in_driver)
    }

    pub fn enter(&mut self, phase: Phase) {
        if phase.is_in_driver() != self.is_in_driver() {
            self.since = Instant::now();
        }
        self.phase = Some(phase);
    }

    pub fn deadline(&self) -> Instant {
        self.since + self.allowance()
    }

    fn allowance(&self) -> Duration {
        if self.is_in_driver() { self.timeout } else { self.timeout.max(MIN_OWN_TIME) }
    }

    /// The outcome of a variant whose worker fell silent.
    pub fn lay_to_phase(&self, silence: &Silence, variant: &Variant) -> Outcome {
        let phase = self.phase.unwrap_or(Phase::Prepare);
        let is_late = matches!(silence, Silence::Late);
        let panicked = matches!(silence, Silence::Died(Some(status)) if status.code() == Some(PANIC_EXIT_CODE));
        let what = match (is_late, panicked) {
            (true, _) => format!("no answer after {} s", self.allowance().as_secs_f64()),
            (_, true) => "vkassay panicked".to_owned(),
            _ => silence.to_string(),
        };
        let message = format!("{what} while {}", phase.activity());
        let outcome = if panicked || !phase.is_in_driver() {
            Outcome::error(Blame::Unknown, Place::start_of(&variant.case.file()), &message)
        } else if is_late {
            Outcome::new(Status::Timeout, Some(Blame::Unknown), message)
        } else {
            Outcome::new(Status::Crash, Some(Blame::Unknown), message)
        };
        let driver_ms = if phase.is_in_driver() { milliseconds(self.since.elapsed()) } else { 0.0 };
        let signal = if let Silence::Died(Some(status)) = silence { status.signal() } else { None };
        let trouble = match outcome.status {
            // Nothing in vkassay sends it to a worker that is at work, but the kernel does when memory runs out.
            _ if signal == Some(SIGKILL) => Some(Trouble::Memory),
            Status::Timeout => Some(Trouble::Hang),
            Status::Crash => Some(Trouble::Death),
            _ => None,
        };
        let name = |signal| signal_hook::low_level::signal_name(signal).map_or(signal.to_string(), str::to_owned);
        Outcome { phase: Some(phase), driver_ms, signal: signal.map(name), trouble, ..outcome }
    }
}
