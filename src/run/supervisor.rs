//! Shares the variants of a run among lanes, one thread each, and funnels their events to the caller.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, SyncSender};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::arbiter::Arbiter;
use super::baseline::{Baseline, Judgement};
use super::lane::{Halt, Lane};
use super::sharing::{Access, Sharing};
use super::starts::Standing;
use super::trial::Trial;
use super::{Bench, Blame, Outcome, Record, Starts, Status};
use crate::case::Variant;

/// Lanes wait for a slow reader of the events, so that results do not pile up in memory.
const WAITING_EVENTS: usize = 256;

pub struct Schedule {
    /// In the order in which they start.
    pub variants: Vec<Variant>,
    pub jobs: usize,
    /// For a case that has none.
    pub timeout: Duration,
    /// How often each variant runs at least.
    pub repeat: u32,
    pub fail_fast: bool,
    pub baseline: Baseline,
}

impl Schedule {
    /// Reorders the cases. The variants of one stay together, because a worker caches the case it is on.
    pub fn shuffle(&mut self, seed: u64) {
        let mut cases: Vec<_> = self.variants.chunk_by(|one, next| one.case.id == next.case.id).collect();
        fastrand::Rng::with_seed(seed).shuffle(&mut cases);
        self.variants = cases.concat();
    }

    pub(super) fn timeout_of(&self, variant: &Variant) -> Duration {
        variant.timeout_or(self.timeout)
    }

    pub(super) fn record(&self, variant: &Variant, outcome: Outcome) -> Record {
        let Judgement { status, unexpected, known } = self.baseline.judge(&variant.id, &outcome);
        let case_digest = (!outcome.status.is_expected()).then(|| variant.case.text_digest()).flatten();
        Record { id: variant.id.clone(), status, unexpected, known, outcome, case_digest, ..Record::default() }
    }
}

pub enum Event<'s> {
    Started(&'s Variant),
    /// The record lacks its `rerun`.
    Finished(&'s Variant, Box<Record>),
}

/// The variants that no lane has taken yet.
struct Queue<'s> {
    variants: Vec<(&'s Variant, Standing)>,
    next: AtomicUsize,
}

impl<'s> Queue<'s> {
    /// Suspects come last, the likeliest at the very end: if one takes the machine down again, all else is done.
    fn new(schedule: &'s Schedule, starts: Option<&Starts>) -> Self {
        let standing = |variant| starts.map_or(Standing::Clear, |starts| starts.standing(variant));
        let mut variants: Vec<_> = schedule.variants.iter().map(|variant| (variant, standing(variant))).collect();
        variants.sort_by_key(|(_, standing)| if let Standing::Suspect(alone) = standing { Some(*alone) } else { None });
        Self { variants, next: AtomicUsize::new(0) }
    }

    fn take(&self) -> Option<&(&'s Variant, Standing)> {
        self.variants.get(self.next.fetch_add(1, Ordering::Relaxed))
    }
}

/// Runs the schedule, calling `observe` on this thread. The stop flag, a dead device, or an error from
/// `observe` or from a lane ends the run early; variants that were under way then get no result.
pub fn supervise<'s>(
    mut bench: Bench,
    schedule: &'s Schedule,
    starts: Option<&Starts>,
    mut observe: impl FnMut(Event<'s>) -> Result<()>,
) -> Result<()> {
    let mut first_worker = bench.first_worker.take();
    let (bench, sharing, queue) = (&bench, &Sharing::new(), &Queue::new(schedule, starts));
    let (sender, events) = mpsc::sync_channel(WAITING_EVENTS);
    thread::scope(|scope| {
        let start_lane = |number| {
            let (mut lane, sender) = (Lane::new(number, bench, sharing, starts, first_worker.take()), sender.clone());
            let body = move || {
                if let Err(Halt::Broken(error)) = drive(&mut lane, schedule, queue, &sender) {
                    let _ = sender.send(Err(error));
                }
                lane.dismiss();
            };
            thread::Builder::new().spawn_scoped(scope, body).map(drop).context("cannot start a thread")
        };
        let started = (0..schedule.jobs.min(schedule.variants.len())).try_for_each(start_lane);
        drop(sender);

        // Results that finished before the lanes saw the flag are still observed.
        let mut first_error = None;
        for result in [started].into_iter().chain(events.iter().map(|event| observe(event?))) {
            if let Err(error) = result {
                bench.launcher.stop.store(true, Ordering::Relaxed);
                first_error.get_or_insert(error);
            }
        }
        first_error.map_or(Ok(()), Err)
    })?;
    // No later variant has shown that the device survived the last ones.
    if sharing.has_had_incident() {
        Lane::new(0, bench, sharing, None, None).probe();
    }
    if let Some(death) = sharing.death.get() {
        bail!("the device stays dead, so the run ends here: {death}");
    }
    Ok(())
}

fn drive<'s>(
    lane: &mut Lane<'_, 's>,
    schedule: &'s Schedule,
    queue: &Queue<'s>,
    events: &SyncSender<Result<Event<'s>>>,
) -> Result<(), Halt> {
    // The receiver outlives every lane.
    let emit = |event| drop(events.send(Ok(event)));
    let mut arbiter = Arbiter::new(lane.bench);
    while !lane.is_stopped()
        && let Some((variant, standing)) = queue.take()
    {
        emit(Event::Started(variant));
        let mut record = match (schedule.baseline.skips(&variant.id), standing) {
            (Some(reason), _) => schedule.record(variant, Outcome::new(Status::Skip, None, reason)),
            (None, Standing::Clear) => Trial::new(lane, schedule, variant, Access::Shared).hold()?,
            (None, Standing::Suspect(_)) => Trial::new(lane, schedule, variant, Access::Alone).hold()?,
            (None, Standing::Deadly) => {
                let message = "the machine or the supervisor died twice while this ran, once with nothing else running";
                schedule.record(variant, Outcome::new(Status::Crash, Some(Blame::Unknown), message))
            }
        };
        arbiter.lay_blame(variant, &mut record, schedule.timeout_of(variant));
        if schedule.fail_fast && record.unexpected {
            lane.bench.launcher.stop.store(true, Ordering::Relaxed);
        }
        emit(Event::Finished(variant, Box::new(record)));
    }
    Ok(())
}
