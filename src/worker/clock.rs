//! Times the phases of one attempt, and attributes a worker's crash or hang to the phase that it was in.

use std::time::{Duration, Instant};

use crate::case::Variant;
use crate::oracle::Blame;
use crate::os::WorkerError;
use crate::plan::Place;
use crate::results::{FaultKind, Outcome, Phase, Status, milliseconds};

/// A timeout is meant for the driver. However short it is, vkassay's own phases get this long.
const MIN_OWN_TIME: Duration = Duration::from_secs(20);

/// Times one attempt. The driver's phases share one allowance; preparing and judging each have their own.
pub struct Clock {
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

    /// The outcome of a variant whose worker gave no reply.
    pub fn attribute(&self, error: &WorkerError, variant: &Variant) -> Outcome {
        let phase = self.phase.unwrap_or(Phase::Prepare);
        let is_late = matches!(error, WorkerError::Late(_));
        let exit = if let WorkerError::Died(exit, _) = error { *exit } else { None };
        // A bug in vkassay, whatever the phase.
        let panicked = exit.is_some_and(|exit| exit.is_panic());
        let what = match (is_late, panicked) {
            (true, _) => format!("no answer after {} s", self.allowance().as_secs_f64()),
            (_, true) => "vkassay panicked".to_owned(),
            _ => error.to_string(),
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
        let fault = match outcome.status {
            // vkassay never kills a worker that is at work, but the kernel does when memory runs out.
            _ if exit.is_some_and(|exit| exit.was_killed()) => Some(FaultKind::Memory),
            Status::Timeout => Some(FaultKind::Hang),
            Status::Crash => Some(FaultKind::Crash),
            _ => None,
        };
        let (signal, stack) = (exit.and_then(|exit| exit.signal_name()), error.stack().to_vec());
        Outcome { phase: Some(phase), driver_ms, signal, stack, fault, ..outcome }
    }
}
