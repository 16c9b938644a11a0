//! Makes one attempt after another, replacing the worker whenever it is lost.

use std::sync::atomic::Ordering;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::clock::Clock;
use super::process::{Process, Silence};
use super::protocol::Reply;
use super::record::milliseconds;
use super::sharing::{Access, Incident, Sharing, Span};
use super::starts::Starts;
use super::{Account, Bench, Outcome, Status, Swept, Trouble};
use crate::case::Variant;
use crate::plan::SamplingOptions;

/// How many variants a worker runs. Drivers grow a little with each pipeline, and a failure that needs
/// earlier variants is searched for among all of its worker's.
const LIFETIME: usize = 2048;
/// How far a worker may grow after its first variant, so that a fast leak does not exhaust the machine.
const GROWTH_BYTES: u64 = 256 << 20;
/// How long a device gets to come back from a reset.
const RECOVERY: Duration = Duration::from_secs(5);
const BETWEEN_OPENINGS: Duration = Duration::from_millis(250);

/// Why an attempt has no outcome. None of it is the variant's fault.
pub(super) enum Halt {
    Stopped,
    /// [`Sharing::death`] says how.
    DeviceDead,
    Broken(anyhow::Error),
}

impl From<anyhow::Error> for Halt {
    fn from(error: anyhow::Error) -> Self {
        Self::Broken(error)
    }
}

pub(super) struct Attempt<'s> {
    pub outcome: Outcome,
    /// From when the worker's device was last known to be sound. A reset reaches an idle worker too.
    pub span: Span,
    pub had_company: bool,
    /// Present if the outcome may have harmed other lanes, or come from them.
    pub incident: Option<Incident>,
    /// If it failed, what the worker had run before, oldest first.
    pub earlier: Vec<&'s Variant>,
}

struct Worker<'s> {
    process: Process,
    history: Vec<&'s Variant>,
    first_resident_bytes: Option<u64>,
    sound_at: Instant,
}

pub(super) struct Lane<'r, 's> {
    pub bench: &'r Bench,
    pub sharing: &'r Sharing,
    /// For the next attempts. It starts as the bench's.
    pub sampling: SamplingOptions,
    starts: Option<&'r Starts>,
    number: usize,
    worker: Option<Worker<'s>>,
}

impl<'s> Worker<'s> {
    fn new(process: Process, sound_at: Instant) -> Self {
        Self { process, history: Vec::new(), first_resident_bytes: None, sound_at }
    }

    fn is_worn_out(&mut self) -> bool {
        let resident = self.process.resident_bytes();
        self.first_resident_bytes = self.first_resident_bytes.or(resident);
        let has_grown = resident.zip(self.first_resident_bytes).is_some_and(|(now, first)| now > first + GROWTH_BYTES);
        has_grown || self.history.len() >= LIFETIME
    }
}

impl<'r, 's> Lane<'r, 's> {
    pub fn new(
        number: usize,
        bench: &'r Bench,
        sharing: &'r Sharing,
        starts: Option<&'r Starts>,
        process: Option<Process>,
    ) -> Self {
        let worker = process.map(|process| Worker::new(process, sharing.began));
        Self { bench, sharing, sampling: bench.sampling, starts, number, worker }
    }

    /// Makes the next attempt the first of a new worker.
    pub fn refresh(&mut self) {
        self.worker = None;
    }

    pub fn dismiss(self) {
        if let Some(worker) = self.worker {
            worker.process.dismiss();
        }
    }

    pub fn is_stopped(&self) -> bool {
        self.bench.launcher.stop.load(Ordering::Relaxed)
    }

    /// So that the failure outlives a supervisor that is killed before it has a result.
    pub fn note_failure(&self, variant: &Variant) -> Result<()> {
        self.starts.map_or(Ok(()), |starts| starts.note_failure(self.number, variant))
    }

    pub fn failed_in_killed_run(&self, variant: &Variant) -> bool {
        self.starts.is_some_and(|starts| starts.has_failed(variant))
    }

    /// Sets [`Sharing::death`] if no worker opens. Only for when no other lane is running.
    pub fn probe(mut self) {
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
        if variant.case.is_litmus && !self.bench.device.kind.is_cpu() {
            access = Access::Alone;
        }
        loop {
            let turn = self.sharing.enter(access);
            let is_fresh = self.worker.is_none();
            let Some(mut worker) = self.take_worker(access)? else {
                access = Access::Alone;
                continue;
            };
            let note = |flight| self.starts.map_or(Ok(()), |starts| starts.note(self.number, flight));
            note(Some((variant, access)))?;
            let mut clock = Clock::start(timeout);
            worker.process.send(&(variant, self.sampling));
            let (mut spirv_digest, mut swept) = (None, None);
            let answer = follow(&mut worker.process, &mut clock, &mut spirv_digest, &mut swept, &self.bench.account);
            let span = Span { from: worker.sound_at, to: Instant::now() };
            note(None)?;
            let (mut outcome, is_reusable) = match (answer?, clock.phase) {
                (Ok(outcome), _) => {
                    let is_reusable = outcome.status != Status::Crash;
                    (outcome, is_reusable)
                }
                (Err(Silence::Stopped), _) => return Err(Halt::Stopped),
                // It was lost while idle, before it touched this variant.
                (Err(_), None) if !is_fresh => continue,
                (Err(silence), _) => (clock.lay_to_phase(&silence, variant), false),
            };
            if matches!(outcome.status, Status::Crash | Status::Timeout) {
                outcome.sweep = swept;
            }
            outcome.ms = milliseconds(span.to - clock.started);
            let (output, mut earlier) = (worker.process.take_output(), Vec::new());
            if !outcome.status.is_expected() {
                (outcome.output, outcome.spirv_digest) = (output, spirv_digest);
                earlier.extend(&worker.history);
            }
            if matches!(outcome.status, Status::Pass | Status::Fail) {
                worker.sound_at = clock.started;
                worker.history.push(variant);
            }
            if is_reusable && worker.is_worn_out() {
                worker.process.dismiss();
            } else {
                self.worker = is_reusable.then_some(worker);
            }
            let spreads = outcome.trouble.is_some_and(Trouble::spreads);
            let incident = spreads.then(|| turn.report(variant, Span { from: clock.started, ..span }));
            return Ok(Attempt { outcome, span, had_company: turn.had_company(), incident, earlier });
        }
    }

    /// `None` if the device did not open while other lanes could be the reason.
    fn take_worker(&mut self, access: Access) -> Result<Option<Worker<'s>>, Halt> {
        let patience = Instant::now() + RECOVERY;
        loop {
            if self.is_stopped() {
                return Err(Halt::Stopped);
            }
            if self.sharing.death.get().is_some() {
                return Err(Halt::DeviceDead);
            }
            if self.worker.is_some() {
                return Ok(self.worker.take());
            }
            let opening = Instant::now();
            match self.bench.new_worker(self.sharing.has_had_incident()) {
                Ok(process) => return Ok(Some(Worker::new(process, opening))),
                Err(_) if access == Access::Shared => return Ok(None),
                Err(_) if Instant::now() < patience || self.is_stopped() => thread::sleep(BETWEEN_OPENINGS),
                Err(error) => drop(self.sharing.death.set(format!("{error:#}"))),
            }
        }
    }
}

fn follow(
    worker: &mut Process,
    clock: &mut Clock,
    spirv_digest: &mut Option<String>,
    swept: &mut Option<Swept>,
    account: &Account,
) -> Result<Result<Outcome, Silence>> {
    loop {
        match worker.receive(clock.deadline()) {
            Ok(Reply::Entering(phase)) => clock.enter(phase),
            Ok(Reply::SpirvDigest(digest)) => *spirv_digest = Some(digest),
            Ok(Reply::Swept(so_far)) => *swept = Some(so_far),
            Ok(Reply::Spent(spent)) => account.spent().absorb(&spent),
            Ok(Reply::Done(outcome)) => return Ok(Ok(*outcome)),
            Ok(Reply::Unavailable(reason)) => bail!(reason),
            Ok(
                Reply::Devices(_)
                | Reply::Opened(_)
                | Reply::Reaching(_)
                | Reply::Listing(_)
                | Reply::CaseFiles(_)
                | Reply::Standalone(_)
                | Reply::Kit(_)
                | Reply::Proof(_)
                | Reply::Opinion(_),
            ) => {
                bail!("a worker answered out of turn")
            }
            Err(silence) => return Ok(Err(silence)),
        }
    }
}
