//! Decides how often, and whether alone, a variant runs before its outcome is believed.
//!
//! A failure is only ever forgotten when something else explains it. Otherwise a later pass makes a flake,
//! except of a litmus test's forbidden outcome, which one sighting proves.

use std::time::Duration;

use super::device_lock::Access;
use super::slot::{Attempt, Halt, WorkerSlot};
use super::{Schedule, replay};
use crate::case::Variant;
use crate::oracle::{Blame, Opinion};
use crate::results::{FaultKind, Outcome, Record, Status};
use crate::vulkan::DeviceKind;

/// How much later than a driver's abort the reset that caused it may be reported.
const RESET_LAG: Duration = Duration::from_secs(1);

pub(super) struct Retries<'l, 'r, 's> {
    slot: &'l mut WorkerSlot<'r, 's>,
    schedule: &'s Schedule,
    variant: &'s Variant,
    timeout: Duration,
    access: Access,
    runs: u32,
    failures: u32,
    timeouts: u32,
    /// The first unexpected failure, or else the first failure, or else the first attempt.
    evidence: Option<Attempt<'s>>,
    /// Of the attempt after the first failure, if a new worker made it.
    fresh: Option<(Status, f64)>,
}

impl<'l, 'r, 's> Retries<'l, 'r, 's> {
    pub fn new(slot: &'l mut WorkerSlot<'r, 's>, schedule: &'s Schedule, variant: &'s Variant, access: Access) -> Self {
        let timeout = schedule.timeout_of(variant);
        let (runs, failures, timeouts, evidence, fresh) = Default::default();
        Self { slot, schedule, variant, timeout, access, runs, failures, timeouts, evidence, fresh }
    }

    pub fn settle(mut self) -> Result<Record, Halt> {
        let mut is_fresh = self.access == Access::Alone;
        let cut_short = loop {
            let failures = self.failures;
            match self.run(is_fresh) {
                Ok(()) => {}
                Err(halt @ Halt::DeviceDead(_)) if self.failed_before_any_other() => break Some(halt),
                Err(Halt::Stopped) if self.has_sure_failure() => break Some(Halt::Stopped),
                Err(halt) => return Err(halt),
            }
            if self.failures > failures && self.has_sure_failure() {
                self.slot.note_failure(self.variant)?;
            }
            let Some(Attempt { outcome, .. }) = &self.evidence else { continue };
            let is_news = self.runs == 1 || (failures, self.failures) == (0, 1) && self.fresh.is_none();
            // The reference gives the same answer every time.
            let is_final =
                self.slot.target.device.kind == DeviceKind::Reference || outcome.forbidden_evidence().is_some();
            is_fresh = is_news && self.is_unexpected(outcome) && !is_final;
            let is_enough = self.runs >= self.schedule.repeat && (self.runs > 1 || !is_fresh);
            if is_enough
                || matches!(outcome.status, Status::Skip | Status::Error)
                || self.timeouts >= self.schedule.max_timeouts
            {
                break None;
            }
        };
        self.conclude(cut_short)
    }

    /// Whether it has failed unexpectedly in a way that neither another slot nor a signal can have caused.
    fn has_sure_failure(&self) -> bool {
        self.evidence.as_ref().is_some_and(|Attempt { outcome, .. }| {
            outcome.status == Status::Fail && outcome.fault.is_none() && self.is_unexpected(outcome)
        })
    }

    fn is_unexpected(&self, outcome: &Outcome) -> bool {
        self.schedule.baseline.judge(&self.variant.id, outcome).unexpected
    }

    /// One attempt, and one more alone if another slot may have caused its fault.
    fn run(&mut self, is_fresh: bool) -> Result<(), Halt> {
        if is_fresh {
            self.slot.refresh();
        }
        let mut first = self.slot.attempt(self.variant, self.timeout, self.access)?;
        let incident = first.incident.take();
        let is_last_timeout =
            first.outcome.status == Status::Timeout && self.timeouts + 1 >= self.schedule.max_timeouts;
        let is_suspect = match first.outcome.fault {
            None => false,
            Some(_) if self.access == Access::Alone || is_last_timeout => false,
            Some(fault) => {
                !self.slot.device_lock.incidents_during(first.span, self.variant).is_empty()
                    || fault.spreads() && (first.had_company || self.runs == 0) && self.is_unexpected(&first.outcome)
            }
        };
        if !is_suspect {
            incident.into_iter().for_each(|incident| incident.decide(true));
            self.count(first, is_fresh);
            return Ok(());
        }

        let mut alone = match self.slot.attempt(self.variant, self.timeout, Access::Alone) {
            Ok(alone) => alone,
            Err(halt) => {
                self.count(first, is_fresh);
                return Err(halt);
            }
        };
        let is_cause = alone.incident.take().is_some();
        incident.into_iter().for_each(|incident| incident.decide(is_cause));
        if alone.outcome.status == first.outcome.status {
            // What it did alone is the better evidence.
            self.count(alone, true);
            self.count(first, true);
        } else {
            if !self.is_explained(&first, &alone.outcome) {
                self.count(first, is_fresh);
            }
            self.count(alone, true);
        }
        Ok(())
    }

    /// Whether sharing the device accounts for a fault that the variant did not have alone.
    fn is_explained(&self, shared: &Attempt, alone: &Outcome) -> bool {
        let fault = shared.outcome.fault;
        let is_slow = alone.driver_ms * self.schedule.jobs as f64 >= self.timeout.as_secs_f64() * 1000.0;
        let is_crowding = fault == Some(FaultKind::Memory) || fault == Some(FaultKind::Hang) && is_slow;
        let mut others = self.slot.device_lock.incidents_during(shared.span, self.variant);
        if fault == Some(FaultKind::Crash) {
            // A hang nearby lasts long, and must not excuse every crash during it.
            others.retain(|other| other.span.to <= shared.span.to + RESET_LAG);
        }
        // This wait ends: a slot decides its own incident before it waits for any other.
        shared.had_company && is_crowding || others.iter().any(|other| *other.is_cause.wait())
    }

    fn count(&mut self, mut attempt: Attempt<'s>, is_fresh: bool) {
        let status = attempt.outcome.status;
        if is_fresh && self.failures == 1 && self.fresh.is_none() {
            self.fresh = Some((status, attempt.outcome.driver_ms));
        }
        let failed = !status.is_success();
        let is_worse = |kept: &Attempt| {
            let weight = |outcome: &Outcome| (self.is_unexpected(outcome), outcome.forbidden_evidence().is_some());
            self.failures == 0 || weight(&attempt.outcome) > weight(&kept.outcome)
        };
        let is_evidence = self.evidence.as_ref().is_none_or(|kept| failed && is_worse(kept));
        // A race can break other checks in each attempt, and a baseline needs them all.
        if let Some(kept) = &mut self.evidence {
            kept.outcome.failed_checks.append(&mut attempt.outcome.failed_checks);
            attempt.outcome.failed_checks.clone_from(&kept.outcome.failed_checks);
        }
        if is_evidence {
            self.evidence = Some(attempt);
        } else if self.failures == 0
            && let Some(kept) = self.evidence.as_mut().and_then(|kept| kept.outcome.litmus.as_mut())
            && let Some(more) = attempt.outcome.litmus
        {
            kept.absorb(*more);
        }
        self.runs += 1;
        self.failures += u32::from(failed);
        self.timeouts += u32::from(status == Status::Timeout);
    }

    /// On a dead device nothing can run alone. Whoever lost it first keeps that result, and the rest get none.
    fn failed_before_any_other(&self) -> bool {
        self.evidence.as_ref().is_some_and(|Attempt { outcome, span, .. }| {
            let others = self.slot.device_lock.incidents_during(*span, self.variant);
            self.failures > 0 && (outcome.fault.is_none() || others.iter().all(|other| other.span.to > span.to))
        })
    }

    fn conclude(self, cut_short: Option<Halt>) -> Result<Record, Halt> {
        let Self { runs, failures, .. } = self;
        let Attempt { mut outcome, earlier, had_company, .. } = self.evidence.expect("retries end after a counted run");
        let (mut notes, mut after) = (Vec::new(), Vec::new());
        if runs > 1 && (self.schedule.repeat > 1 || failures > 0 && failures < runs) {
            let rate = 100.0 * f64::from(failures) / f64::from(runs);
            notes.push(format!("failed {failures} of {runs} runs ({rate:.1}%)"));
        }
        let is_forbidden = outcome.forbidden_evidence().is_some();
        if !is_forbidden && let Some((Status::Pass | Status::Compiled, pass_ms)) = self.fresh {
            let needs = replay::find(self.slot, self.schedule, self.variant, &outcome, pass_ms, &earlier)?;
            notes.extend(needs.as_ref().map(ToString::to_string));
            after = needs.map(replay::Needs::ids).unwrap_or_default();
        }
        if let Some(Halt::Stopped) = cut_short {
            notes.push("the run was stopped before it could be repeated".into());
        } else if cut_short.is_some() {
            notes.push("the device did not recover, so this could not be repeated".into());
            if had_company {
                outcome.adopt(Opinion::new(Blame::Unknown, "another variant may have caused the device loss"));
            }
        }
        if failures > 0 && failures < runs && !is_forbidden {
            outcome.status = Status::Flake;
        } else if failures == 0 && self.slot.failed_in_killed_run(self.variant) {
            outcome.status = if outcome.litmus.is_some() { Status::Fail } else { Status::Flake };
            notes.push("it failed once before the run was killed, and passed when it was resumed".into());
        }
        notes.insert(0, std::mem::take(&mut outcome.message));
        outcome.message = notes.join("\n").trim_start_matches('\n').to_owned();
        let [runs, failures] = [runs, failures].map(|count| (runs > 1).then_some(count));
        Ok(Record { runs, failures, after, ..self.schedule.record(self.variant, outcome) })
    }
}
