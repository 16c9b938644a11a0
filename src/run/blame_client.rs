//! Gets the blame for each unexpected failure from a worker that has no driver.
//!
//! The verdict is settled by then, so nothing that happens to this worker can change it.

use std::time::{Duration, Instant};

use super::Target;
use crate::case::Variant;
use crate::oracle::{Blame, Opinion, Symptom, blame_compilation};
use crate::results::{FaultKind, Outcome, Phase, Record};
use crate::vulkan::VALIDATION_NOTICE;
use crate::worker::{BlameQuery, Inspector};

/// For one answer, however short the run's timeout is.
const MIN_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct BlameClient<'t> {
    target: &'t Target,
    inspector: Inspector<BlameQuery>,
}

impl<'t> BlameClient<'t> {
    pub fn new(target: &'t Target) -> Self {
        Self { target, inspector: Inspector::new(&target.launcher) }
    }

    /// For a result that is unexpected, or that only a signature excuses.
    pub fn assign_blame(&mut self, variant: &Variant, record: &mut Record, timeout: Duration) {
        if record.unexpected || record.signature.is_some() {
            self.blame(variant, &mut record.outcome, timeout);
            record.withdraw_wrong_excuse();
        }
    }

    /// An outcome that has a reason already keeps it.
    pub fn blame(&mut self, variant: &Variant, outcome: &mut Outcome, timeout: Duration) {
        if outcome.status.is_failure() && outcome.blame_reason.is_empty() {
            let opinion = symptom(outcome, timeout).and_then(|symptom| {
                self.ask(variant, symptom, timeout).map_err(|error| format!("the reference gave no answer: {error}"))
            });
            outcome.adopt(opinion.unwrap_or_else(|reason| Opinion::new(Blame::Unknown, reason)));
        }
    }

    fn ask(&mut self, variant: &Variant, symptom: Symptom, timeout: Duration) -> anyhow::Result<Opinion> {
        if self.target.is_compile_only() {
            return Ok(blame_compilation(&symptom));
        }
        let query =
            BlameQuery { symptom, seed: self.target.sampling.seed, device: (&self.target.device.support).into() };
        let answer = self.inspector.ask_until(variant, query, Instant::now() + timeout.max(MIN_TIMEOUT))??;
        answer.map_err(|outcome| anyhow::Error::msg(outcome.message))
    }
}

fn symptom(outcome: &Outcome, timeout: Duration) -> Result<Symptom, String> {
    if !outcome.mismatches.is_empty() {
        Ok(Symptom::Wrong(outcome.mismatches.clone()))
    } else if !outcome.phase.is_some_and(Phase::is_in_driver) {
        Err("nothing shows that it went wrong in the driver".into())
    } else if outcome.output.contains(VALIDATION_NOTICE) {
        Err("the validation layers reported an error first, so the driver was not used as Vulkan requires".into())
    } else if outcome.fault == Some(FaultKind::Memory) && outcome.signal.is_some() {
        Err("another process or the kernel killed the worker".into())
    } else if outcome.fault == Some(FaultKind::Hang) {
        Ok(Symptom::Hung { after: timeout })
    } else {
        Ok(Symptom::Broke)
    }
}
