//! Tries one case after another on a device, for a search that makes each from the result of the last.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::blame_client::BlameClient;
use super::device_lock::{Access, DeviceLock};
use super::retry::Retries;
use super::slot::{Halt, WorkerSlot};
use super::supervisor::supervise;
use super::{Event, InFlight, Schedule, Target};
use crate::case::Variant;
use crate::results::{Outcome, Record};

/// A device that several testers share.
pub struct SharedTarget {
    pub target: Target,
    device_lock: DeviceLock,
}

impl SharedTarget {
    pub fn new(mut target: Target) -> Self {
        target.first_worker = None;
        Self { target, device_lock: DeviceLock::new() }
    }

    /// What `run` would record of the variant, in a new worker.
    pub fn record(&self, schedule: &Schedule, variant: &Variant) -> Result<Record> {
        let mut tester = self.tester();
        let record = Retries::new(&mut tester.slot, schedule, variant, Access::Alone).settle()?;
        tester.blamed(variant, record, schedule.timeout_of(variant))
    }

    /// Runs the schedule as `run` does. No tester may be at work meanwhile.
    pub fn run<'s>(
        &self,
        schedule: &'s Schedule,
        in_flight: Option<&InFlight>,
        observe: impl FnMut(Event<'s>) -> Result<()>,
    ) -> Result<()> {
        supervise(&self.target, None, schedule, in_flight, observe)
    }

    /// Shares the items among `jobs` testers. The answers are in the order of the items.
    pub fn map<'s, T: Sync, A: Send>(
        &self,
        jobs: usize,
        items: &'s [T],
        answer: impl Fn(&mut Tester<'_, 's>, &'s T) -> Result<A> + Sync,
    ) -> Result<Vec<A>> {
        let next = AtomicUsize::new(0);
        let work = || {
            let (mut tester, positions) =
                (self.tester(), std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)));
            positions
                .map_while(|at| Some(answer(&mut tester, items.get(at)?).map(|it| (at, it))))
                .collect::<Result<Vec<_>>>()
        };
        let mut answers = Vec::new();
        thread::scope(|scope| {
            let start = |_| thread::Builder::new().spawn_scoped(scope, work).context("cannot start a thread");
            for thread in (0..jobs.min(items.len())).map(start).collect::<Result<Vec<_>>>()? {
                answers.extend(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
            }
            anyhow::Ok(())
        })?;
        answers.sort_by_key(|(at, _)| *at);
        Ok(answers.into_iter().map(|(_, answer)| answer).collect())
    }

    /// It must stay on the thread that made it, which its workers die with.
    pub fn tester<'s>(&self) -> Tester<'_, 's> {
        let slot = WorkerSlot::new(0, &self.target, &self.device_lock, None, None);
        Tester { slot, blame_client: BlameClient::new(&self.target) }
    }
}

pub struct Tester<'r, 's> {
    slot: WorkerSlot<'r, 's>,
    blame_client: BlameClient<'r>,
}

impl<'s> Tester<'_, 's> {
    pub fn attempt(&mut self, variant: &'s Variant, timeout: Duration, is_alone: bool) -> Result<Outcome> {
        Ok(self.slot.attempt(variant, timeout, if is_alone { Access::Alone } else { Access::Shared })?.outcome)
    }

    /// Gives a failure its blame, if it has none yet.
    pub fn blame(&mut self, variant: &Variant, outcome: &mut Outcome, timeout: Duration) {
        self.blame_client.blame(variant, outcome, timeout);
    }

    /// The same record, with its blame if it is unexpected.
    pub fn blamed(&mut self, variant: &Variant, mut record: Record, timeout: Duration) -> Result<Record> {
        self.blame_client.assign_blame(variant, &mut record, timeout);
        ensure!(!self.slot.target.launcher.is_stopped(), Halt::Stopped);
        Ok(record)
    }
}
