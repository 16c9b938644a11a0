//! One place in the pool of workers: it makes one attempt after another, and replaces its worker whenever that is lost.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Target;
use super::device_lock::{Access, DeviceLock, Incident, Span};
use super::in_flight::InFlight;
use crate::case::Variant;
use crate::os::WorkerError;
use crate::plan::SamplingOptions;
use crate::results::{FaultKind, Outcome, Phase, Status, milliseconds};
use crate::worker::attempt::{Attempts, Progress};
use crate::worker::{Clock, DescriptionQuery, Inspector, Worker};

/// How many variants a worker runs. Drivers grow a little with each pipeline, and a failure that needs
/// earlier variants is searched for among all of its worker's. But each new worker makes glslang build its tables again.
const LIFETIME: usize = 4096;
/// How far a worker may grow after its first variant, so that a fast leak does not exhaust the machine.
const GROWTH_BYTES: u64 = 256 << 20;
/// Reading a worker's size costs much more than a request does, so it is not read after each quick variant.
const BETWEEN_SIZES: Duration = Duration::from_millis(20);
/// How long a device gets to come back from a reset.
const RECOVERY: Duration = Duration::from_secs(5);
const DESCRIBING: Duration = Duration::from_secs(30);
const BETWEEN_OPENINGS: Duration = Duration::from_millis(250);

/// Why an attempt has no outcome. None of it is the variant's fault.
#[derive(Debug, thiserror::Error)]
pub(super) enum Halt {
    #[error("interrupted")]
    Stopped,
    #[error("the device did not recover: {0}")]
    DeviceDead(String),
    #[error(transparent)]
    Broken(#[from] anyhow::Error),
}

pub(super) struct Attempt<'s> {
    pub outcome: Outcome,
    /// From when the worker's device was last known to be sound. A reset reaches an idle worker too.
    pub span: Span,
    pub had_company: bool,
    /// Present if the outcome may have harmed other slots, or come from them.
    pub incident: Option<Incident>,
    /// If it failed, what the worker had run before, oldest first.
    pub earlier: Vec<&'s Variant>,
}

/// The worker that is in a slot now.
struct Occupant<'s> {
    process: Worker<Attempts>,
    history: Vec<&'s Variant>,
    first_resident_bytes: Option<u64>,
    sized_at: Option<Instant>,
    sound_at: Instant,
}

pub(super) struct WorkerSlot<'r, 's> {
    pub target: &'r Target,
    pub device_lock: &'r DeviceLock,
    /// For the next attempts. It starts as the target's.
    pub sampling: SamplingOptions,
    /// The ids that the next attempt's worker may prepare ahead.
    pub upcoming: Vec<String>,
    in_flight: Option<&'r InFlight>,
    pub number: usize,
    worker: Option<Occupant<'s>>,
    describer: Inspector<DescriptionQuery>,
}

impl<'s> Occupant<'s> {
    fn new(process: Worker<Attempts>, sound_at: Instant) -> Self {
        Self { process, history: Vec::new(), first_resident_bytes: None, sized_at: None, sound_at }
    }

    fn is_worn_out(&mut self) -> bool {
        self.history.len() >= LIFETIME
            || self.sized_at.is_none_or(|at| at.elapsed() >= BETWEEN_SIZES) && self.has_grown()
    }

    fn has_grown(&mut self) -> bool {
        self.sized_at = Some(Instant::now());
        let resident = self.process.child.resident_bytes();
        self.first_resident_bytes = self.first_resident_bytes.or(resident);
        resident.zip(self.first_resident_bytes).is_some_and(|(now, first)| now > first + GROWTH_BYTES)
    }
}

impl<'r, 's> WorkerSlot<'r, 's> {
    pub fn new(
        number: usize,
        target: &'r Target,
        device_lock: &'r DeviceLock,
        in_flight: Option<&'r InFlight>,
        process: Option<Worker<Attempts>>,
    ) -> Self {
        let worker = process.map(|process| Occupant::new(process, device_lock.began));
        Self {
            target,
            device_lock,
            sampling: target.sampling,
            upcoming: Vec::new(),
            in_flight,
            number,
            worker,
            describer: Inspector::new(&target.launcher),
        }
    }

    /// Makes the next attempt the first of a new worker.
    pub fn refresh(&mut self) {
        self.worker = None;
    }

    pub fn dismiss(self) {
        if let Some(worker) = self.worker {
            worker.process.child.dismiss();
        }
    }

    /// So that the failure outlives a supervisor that is killed before it has a result.
    pub fn note_failure(&self, variant: &Variant) -> Result<()> {
        self.in_flight.map_or(Ok(()), |in_flight| in_flight.note_failure(self.number, variant))
    }

    pub fn failed_in_killed_run(&self, variant: &Variant) -> bool {
        self.in_flight.is_some_and(|in_flight| in_flight.has_failed(variant))
    }

    /// Sets [`DeviceLock::device_failure`] if no worker opens. Only for when no other slot is running.
    pub fn check_alive(mut self) {
        self.worker = self.take_worker(Access::Alone).ok().flatten();
        self.dismiss();
    }

    pub fn attempt(
        &mut self,
        variant: &'s Variant,
        timeout: Duration,
        mut access: Access,
    ) -> Result<Attempt<'s>, Halt> {
        // On a GPU, other work would count as a litmus test's own time, and keep its threads from meeting.
        if variant.case.is_litmus && !self.target.device.kind.is_cpu() && !self.target.is_compile_only() {
            access = Access::Alone;
        }
        loop {
            let guard = self.device_lock.enter(access);
            let is_fresh = self.worker.is_none();
            let Some(mut worker) = self.take_worker(access)? else {
                access = Access::Alone;
                continue;
            };
            let note = |flight| self.in_flight.map_or(Ok(()), |in_flight| in_flight.note(self.number, flight));
            note(Some((variant, access)))?;
            worker.process.child.watch_output(self.target.fail_on_output());
            let mut clock = Clock::start(timeout);
            let (mut spirv_digest, mut swept) = (None, None);
            let request = (variant.clone(), self.sampling, std::mem::take(&mut self.upcoming));
            let answer = worker.process.ask(&request, clock.deadline(), |progress| {
                match progress {
                    Progress::Entering(phase) => clock.enter(phase),
                    Progress::SpirvDigest(digest) => spirv_digest = Some(digest),
                    Progress::Swept(so_far) => swept = Some(so_far),
                }
                Ok(clock.deadline())
            });
            let span = Span { from: worker.sound_at, to: Instant::now() };
            note(None)?;
            let answer = answer?;
            let mut is_described = answer.is_ok() || !clock.phase.is_some_and(Phase::is_in_driver);
            let (mut outcome, is_reusable) = match (answer, clock.phase) {
                (Ok((outcome, timings)), _) => {
                    self.target.timings().absorb(&timings);
                    let is_reusable = outcome.status != Status::Crash;
                    (*outcome, is_reusable)
                }
                (Err(WorkerError::Stopped), _) => return Err(Halt::Stopped),
                // It was lost while idle, before it touched this variant.
                (Err(_), None) if !is_fresh => continue,
                // Another variant may have been the cause. The next request is for this one alone.
                (Err(_), Some(Phase::Prepare)) if !request.2.is_empty() => continue,
                (Err(error), _) => (clock.attribute(&error, variant), false),
            };
            if matches!(outcome.status, Status::Crash | Status::Timeout) {
                outcome.sweep = swept;
            }
            let ms = (outcome.ms + milliseconds(span.to - clock.started)).max(0.0);
            let (output, mut earlier) = (worker.process.child.take_output(), Vec::new());
            if let Some(failure) = self.target.failure_in(&output).filter(|_| outcome.status.is_success()) {
                outcome = Outcome { driver_ms: outcome.driver_ms, sweep: outcome.sweep, ..failure };
                is_described = false;
            }
            outcome.ms = (ms * 1000.0).round() / 1000.0;
            if !outcome.status.is_expected() {
                (outcome.output, outcome.spirv_digest) = (output, spirv_digest);
                earlier.extend(&worker.history);
            }
            if matches!(outcome.status, Status::Pass | Status::Compiled | Status::Fail) {
                worker.sound_at = clock.started;
                worker.history.push(variant);
            }
            if is_reusable && worker.is_worn_out() {
                worker.process.child.dismiss();
            } else {
                self.worker = is_reusable.then_some(worker);
            }
            let spreads = outcome.fault.is_some_and(FaultKind::spreads);
            let incident = spreads.then(|| guard.report(variant, Span { from: clock.started, ..span }));
            let had_company = guard.had_company();
            drop(guard);
            if !is_described && outcome.status.is_failure() {
                outcome = self.described(variant, outcome);
            }
            return Ok(Attempt { outcome, span, had_company, incident, earlier });
        }
    }

    /// The outcome stands without its description, so any trouble in getting that is ignored.
    fn described(&mut self, variant: &Variant, outcome: Outcome) -> Outcome {
        match self.describer.ask(variant, DescriptionQuery, DESCRIBING) {
            Ok(Ok(description)) => description.added_to(outcome),
            _ => outcome,
        }
    }

    /// `None` if the device did not open while other slots could be the reason.
    fn take_worker(&mut self, access: Access) -> Result<Option<Occupant<'s>>, Halt> {
        let patience = Instant::now() + RECOVERY;
        loop {
            if self.target.launcher.is_stopped() {
                return Err(Halt::Stopped);
            }
            if let Some(why) = self.device_lock.device_failure.get() {
                return Err(Halt::DeviceDead(why.clone()));
            }
            if self.worker.is_some() {
                return Ok(self.worker.take());
            }
            let opening = Instant::now();
            match self.target.new_worker(self.device_lock.has_had_incident()) {
                Ok(process) => return Ok(Some(Occupant::new(process, opening))),
                Err(_) if access == Access::Shared => return Ok(None),
                Err(_) if Instant::now() < patience || self.target.launcher.is_stopped() => {
                    thread::sleep(BETWEEN_OPENINGS)
                }
                Err(error) => drop(self.device_lock.device_failure.set(format!("{error:#}"))),
            }
        }
    }
}
