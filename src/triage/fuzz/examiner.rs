//! Decides all that the record of a batch's failure says, before it is stored: whether it is a hang, and whose excuse holds.

use anyhow::{Result, ensure};

use super::ablation::{Ablation, Finding, Suspect};
use super::failure::Failure;
use super::hangs::Pace;
use super::ledger::Ledger;
use crate::case::Variant;
use crate::generate::{Program, Recipe};
use crate::results::{Record, Signature, Status};
use crate::run::{Event, InFlight, Schedule, SharedTarget};

/// A pass explains a timeout if this many times its time is past the limit. The machine may have been busy.
const SLOW_PASS: f64 = 4.0;

pub struct Examiner<'a> {
    pub shared: &'a SharedTarget,
    pub schedule: &'a mut Schedule,
    pub in_flight: &'a InFlight,
    pub pace: &'a Pace,
    pub ledger: &'a Ledger,
}

impl Examiner<'_> {
    /// Takes out the timeouts that were no failure, and returns their second results.
    pub fn examine(&mut self, failures: &mut Vec<Failure>) -> Result<Vec<Record>> {
        ensure!(!self.shared.target.launcher.is_stopped(), "interrupted");
        self.attribute(failures.iter_mut().collect())?;
        let is_doubtful = |it: &&Failure| it.record.outcome.status == Status::Timeout && it.is_open();
        let seconds = self.attempt_again(&Vec::from_iter(failures.iter().filter(is_doubtful)))?;
        let (mut changed, mut cleared) = (Vec::new(), Vec::new());
        for (longer, mut second) in seconds {
            let Some(failure) = failures.iter_mut().find(|it| it.record.id == second.id) else { continue };
            let first_limit = failure.variant.timeout_or(self.schedule.timeout).as_secs_f64();
            let is_slow = second.outcome.driver_ms / 1000.0 * SLOW_PASS >= first_limit;
            if second.outcome.status.is_success() && !is_slow {
                failure.mark_as_flake();
                self.schedule.baseline.judge_again(&mut failure.record, None);
                continue;
            }
            second.rerun = failure.record.rerun.clone();
            // A form that timed out without the known triggers may only have been slow too.
            let variant = if failure.has_witness() { longer } else { failure.variant.clone() };
            match Failure::new(variant, second.into()) {
                Ok(other) => {
                    changed.push(other.record.id.clone());
                    *failure = other;
                }
                Err(mut second) => {
                    if second.outcome.status.is_success() {
                        second.outcome.message = format!("it needed a second attempt, with more than {first_limit} s");
                    }
                    cleared.push(*second);
                }
            }
        }
        failures.retain(|it| cleared.iter().all(|second| second.id != it.record.id));
        self.attribute(failures.iter_mut().filter(|it| changed.contains(&it.record.id)).collect())?;
        Ok(cleared)
    }

    /// With the longer timeout.
    fn attempt_again(&mut self, hangs: &[&Failure]) -> Result<Vec<(Variant, Record)>> {
        let longer = |it: &&Failure| {
            let recipe = it.variant.id.parse()?;
            Ok(Variant::generated(&recipe, Some(self.pace.timeouts(&Program::new(&recipe), self.schedule.timeout)[1])))
        };
        let (variants, mut records) = (hangs.iter().map(longer).collect::<Result<_>>()?, Vec::new());
        // On a GPU, another program's hang may have been the cause.
        let jobs = if self.shared.target.executes_on_hardware() { 1 } else { self.schedule.jobs };
        let again = Schedule { variants, jobs, repeat: 1, fail_fast: false, ..self.schedule.take() };
        let ran = self.shared.run(&again, Some(self.in_flight), |event| {
            if let Event::Finished(variant, record) = event {
                records.push((variant.clone(), *record));
            }
            Ok(())
        });
        self.schedule.baseline = again.baseline;
        ensure!(!self.shared.target.launcher.is_stopped(), "interrupted");
        ran.map(|()| records)
    }

    /// A baseline's trigger excuses a program only if the program passes without it.
    fn attribute(&mut self, mut open: Vec<&mut Failure>) -> Result<()> {
        open.retain(|it| (it.record.unexpected || it.has_unchecked_excuse()) && it.takes_experiments());
        open.retain(|it| Signature::can_name(&it.record.outcome));
        let suspects = self.suspects();
        let ablations = Vec::from_iter(open.iter().map(|it| Ablation::new(it.evidence(), suspects.clone())));
        let findings = Ablation::run_all(&ablations, self.shared, self.schedule, None)?;
        for (failure, finding) in open.into_iter().zip(findings) {
            if matches!(finding, Finding::Explained { is_flaky: true, .. }) {
                failure.mark_as_flake();
            }
            let excuse = if let Finding::Explained { signature, .. } = &finding { Some(signature) } else { None };
            self.schedule.baseline.judge_again(&mut failure.record, excuse);
            failure.adopt(finding);
        }
        Ok(())
    }

    /// The baseline's come first, so that a program which they explain is not taken for one of a new bug.
    fn suspects(&self) -> Vec<Suspect> {
        let known = Vec::from_iter(self.schedule.baseline.signatures().filter(|it| it.covers(Recipe::CASE)));
        let mut suspects = self.ledger.suspects();
        let unseen = known.iter().filter(|&&it| suspects.iter().all(|seen| seen.signature != *it));
        let suspect =
            |&it: &&Signature| Some(Suspect { signature: it.clone(), trigger: it.trigger.most_telling()?.clone() });
        suspects.extend(Vec::from_iter(unseen.filter_map(suspect)));
        suspects.sort_by_key(|suspect| !known.contains(&&suspect.signature));
        suspects
    }
}
