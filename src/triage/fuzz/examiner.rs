//! Decides all that the record of a batch's failure says, before it is stored: whether it is a hang, and whose excuse holds.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::ablation::{Ablation, Finding, Suspect};
use super::hangs::Pace;
use super::investigator::adopt;
use super::ledger::{Failure, Ledger};
use crate::case::Variant;
use crate::generate::{Program, Recipe};
use crate::results::{Fingerprint, Record, Signature, Status};
use crate::run::{Event, InFlight, Schedule, SharedTarget};

/// A pass explains a timeout if this many times its time is past the limit. The machine may have been busy.
const SLOW_PASS: f64 = 10.0;

pub struct Examiner<'a> {
    pub shared: &'a SharedTarget,
    pub schedule: &'a mut Schedule,
    pub in_flight: &'a InFlight,
    pub pace: &'a Pace,
    pub ledger: &'a Ledger,
    /// Otherwise it only tells hangs from slow passes.
    pub triages: bool,
}

impl Examiner<'_> {
    pub fn examine(&mut self, failures: &mut [Failure]) -> Result<()> {
        ensure!(!self.shared.target.launcher.is_stopped(), "interrupted");
        self.attribute(failures.iter_mut().collect())?;
        let mut hangs: Vec<_> =
            failures.iter_mut().filter(|it| it.record.outcome.status == Status::Timeout && it.is_open()).collect();
        let mut changed = Vec::new();
        for (hang, mut second) in self.attempt_again(&hangs)? {
            let failure = &mut *hangs[hang];
            let first_limit = failure.variant.timeout_or(self.schedule.timeout).as_secs_f64();
            let is_slow = second.outcome.driver_ms / 1000.0 * SLOW_PASS >= first_limit;
            match second.outcome.status {
                // What the experiments have found still holds.
                Status::Timeout => failure.record.outcome = second.outcome,
                status if status.is_success() && !is_slow => {
                    (failure.record.status, failure.record.outcome.status) = (Status::Flake, Status::Flake);
                    (failure.record.runs, failure.record.failures) = (Some(2), Some(1));
                }
                status => {
                    second.rerun = std::mem::take(&mut failure.record.rerun);
                    *failure = Ledger::new_failure(failure.variant.clone(), second);
                    changed.extend(status.is_failure().then_some(hang));
                }
            }
        }
        self.attribute(hangs.into_iter().enumerate().filter(|(at, _)| changed.contains(at)).map(|(_, it)| it).collect())
    }

    /// With the longer timeout. Each record follows the position of its hang.
    fn attempt_again(&mut self, hangs: &[&mut Failure]) -> Result<Vec<(usize, Record)>> {
        let longer = |it: &&mut Failure| {
            let recipe = it.variant.id.parse()?;
            Ok(Variant::generated(&recipe, Some(self.pace.timeouts(&Program::new(&recipe), self.schedule.timeout)[1])))
        };
        let (variants, mut records) = (hangs.iter().map(longer).collect::<Result<_>>()?, Vec::new());
        // On a GPU, another program's hang may have been the cause.
        let jobs = if self.shared.target.executes_on_hardware() { 1 } else { self.schedule.jobs };
        let again = Schedule { variants, jobs, repeat: 1, fail_fast: false, ..self.schedule.take() };
        let ran = self.shared.run(&again, Some(self.in_flight), |event| {
            if let Event::Finished(variant, record) = event {
                records.extend(hangs.iter().position(|hang| hang.variant.id == variant.id).zip(Some(*record)));
            }
            Ok(())
        });
        self.schedule.baseline = again.baseline;
        ensure!(!self.shared.target.launcher.is_stopped(), "interrupted");
        ran.map(|()| records)
    }

    /// A baseline's trigger excuses a program only if the program passes without it.
    fn attribute(&mut self, mut open: Vec<&mut Failure>) -> Result<()> {
        let has_trigger = |record: &Record| record.signature.as_ref().is_some_and(|it| !it.trigger.0.is_empty());
        open.retain(|it| self.triages && (it.record.unexpected || has_trigger(&it.record)));
        open.retain(|it| Signature::can_name(&it.record.outcome) && !it.fingerprint().is_specific());
        let mut suspects = BTreeMap::new();
        let mut ablation = |it: &&mut Failure| {
            Ablation::new(
                &it.variant,
                &it.record,
                suspects.entry(it.fingerprint()).or_insert_with_key(|it| self.suspects(it)),
            )
        };
        let ablations = open.iter().map(&mut ablation).collect::<Result<Vec<_>>>()?;
        for (failure, finding) in open.into_iter().zip(Ablation::run_all(&ablations, self.shared, self.schedule, None)?)
        {
            let excuse = if let Finding::Explained(signature) = &finding { Some(signature) } else { None };
            self.schedule.baseline.judge_again(&mut failure.record, excuse);
            adopt(failure, finding);
        }
        Ok(())
    }

    /// The baseline's come first, so that a program which they explain is not taken for one of a new bug.
    fn suspects(&self, fingerprint: &Fingerprint) -> Vec<Suspect> {
        let known: Vec<_> =
            self.schedule.baseline.signatures().filter(|it| it.fits(fingerprint) && it.covers(Recipe::CASE)).collect();
        let mut suspects = self.ledger.suspects(fingerprint);
        let unseen = known.iter().filter(|&&it| suspects.iter().all(|seen| seen.signature != *it));
        let suspect =
            |&it: &&Signature| Some(Suspect { signature: it.clone(), trigger: it.trigger.most_telling()?.clone() });
        suspects.extend(Vec::from_iter(unseen.filter_map(suspect)));
        suspects.sort_by_key(|suspect| !known.contains(&&suspect.signature));
        suspects
    }
}
