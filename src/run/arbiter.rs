//! Gets the blame for each unexpected failure from a worker that has no driver.
//!
//! The verdict is settled by then, so nothing that happens to this worker can change it.

use std::time::{Duration, Instant};

use super::process::Process;
use super::protocol::{Reply, Role};
use super::{Bench, Blame, Outcome, Phase, Record, Status, Trouble};
use crate::case::Variant;
use crate::judge::{Opinion, Symptom};

/// For one answer, however short the run's timeout is.
const MIN_PATIENCE: Duration = Duration::from_secs(30);

pub(super) struct Arbiter<'b> {
    bench: &'b Bench,
    worker: Option<Process>,
}

impl<'b> Arbiter<'b> {
    pub fn new(bench: &'b Bench) -> Self {
        Self { bench, worker: None }
    }

    /// An outcome that has a reason already keeps it.
    pub fn lay_blame(&mut self, variant: &Variant, record: &mut Record, timeout: Duration) {
        let outcome = &mut record.outcome;
        let is_failure = matches!(outcome.status, Status::Fail | Status::Flake | Status::Crash | Status::Timeout);
        if record.unexpected && is_failure && outcome.blame_reason.is_empty() {
            let opinion = symptom(outcome, timeout).and_then(|symptom| self.ask(variant, symptom, timeout));
            outcome.adopt(opinion.unwrap_or_else(|reason| Opinion::new(Blame::Unknown, reason)));
        }
    }

    fn ask(&mut self, variant: &Variant, symptom: Symptom, timeout: Duration) -> Result<Opinion, String> {
        let trouble = |what: &dyn std::fmt::Display| format!("the reference gave no opinion: {what}");
        let role = Role::Blame { seed: self.bench.sampling.seed, device: (&self.bench.device.support).into() };
        let spawn = || self.bench.launcher.spawn(&role);
        let mut worker = self.worker.take().map_or_else(spawn, Ok).map_err(|error| trouble(&error))?;
        worker.send(&(variant, symptom));
        match worker.receive(Instant::now() + timeout.max(MIN_PATIENCE)) {
            Ok(Reply::Opinion(opinion)) => {
                self.worker = Some(worker);
                Ok(opinion)
            }
            Ok(_) => Err(trouble(&"a worker answered out of turn")),
            Err(silence) => Err(trouble(&silence)),
        }
    }
}

fn symptom(outcome: &Outcome, timeout: Duration) -> Result<Symptom, String> {
    if !outcome.mismatches.is_empty() {
        Ok(Symptom::Wrong(outcome.mismatches.clone()))
    } else if !outcome.phase.is_some_and(Phase::is_in_driver) {
        Err("nothing shows that it went wrong in the driver".into())
    } else if outcome.trouble == Some(Trouble::Memory) && outcome.signal.is_some() {
        Err("another process or the kernel killed the worker".into())
    } else if outcome.trouble == Some(Trouble::Hang) {
        Ok(Symptom::Hung { after: timeout })
    } else {
        Ok(Symptom::Broke)
    }
}
