//! Shares the variants of a run among lanes, one thread each, and funnels their events to the caller.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};

use super::lane::Lane;
use super::{Bench, Outcome};
use crate::case::Variant;

pub struct Schedule {
    /// In the order in which they start.
    pub variants: Vec<Variant>,
    pub jobs: usize,
    /// For a case that has none.
    pub timeout: Duration,
    pub fail_fast: bool,
}

impl Schedule {
    /// Reorders the cases. The variants of one stay together, because a worker caches the case it is on.
    pub fn shuffle(&mut self, seed: u64) {
        let mut cases: Vec<_> = self.variants.chunk_by(|one, next| one.case.id == next.case.id).collect();
        fastrand::Rng::with_seed(seed).shuffle(&mut cases);
        self.variants = cases.concat();
    }

    fn timeout_of(&self, variant: &Variant) -> Duration {
        // Anything unfit for a deadline is reported as an error when the case is prepared.
        let own = variant.case.timeout.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        own.map_or(self.timeout, |own| own.min(Duration::from_secs(u32::MAX.into())))
    }
}

pub enum Event<'s> {
    Started(&'s Variant),
    Finished(&'s Variant, Box<Outcome>),
}

/// Runs the schedule, calling `observe` on this thread. The stop flag, or an error from `observe` or
/// from a lane, ends the run early; variants that were under way then get no result.
pub fn supervise<'s>(
    mut bench: Bench,
    schedule: &'s Schedule,
    mut observe: impl FnMut(Event<'s>) -> Result<()>,
) -> Result<()> {
    let mut first_worker = bench.first_worker.take();
    let (bench, next) = (&bench, &AtomicUsize::new(0));
    let (sender, events) = mpsc::channel();
    thread::scope(|scope| {
        let start_lane = |_| {
            let (mut lane, sender) = (Lane { bench, worker: first_worker.take() }, sender.clone());
            let body = move || {
                if let Err(error) = drive(&mut lane, schedule, next, &sender) {
                    let _ = sender.send(Err(error));
                }
                if let Some(worker) = lane.worker {
                    worker.dismiss();
                }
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
    })
}

fn drive<'s>(
    lane: &mut Lane,
    schedule: &'s Schedule,
    next: &AtomicUsize,
    events: &Sender<Result<Event<'s>>>,
) -> Result<()> {
    let stop = &lane.bench.launcher.stop;
    // The receiver outlives every lane.
    let emit = |event| drop(events.send(Ok(event)));
    while !stop.load(Ordering::Relaxed)
        && let Some(variant) = schedule.variants.get(next.fetch_add(1, Ordering::Relaxed))
    {
        emit(Event::Started(variant));
        let outcome = match lane.attempt(variant, schedule.timeout_of(variant)) {
            Ok(Some(outcome)) => outcome,
            // A stop also ends the wait for a new worker.
            Err(error) if !stop.load(Ordering::Relaxed) => return Err(error),
            Ok(None) | Err(_) => break,
        };
        if schedule.fail_fast && !outcome.status.is_expected() {
            stop.store(true, Ordering::Relaxed);
        }
        emit(Event::Finished(variant, Box::new(outcome)));
    }
    Ok(())
}
