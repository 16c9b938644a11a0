//! Shares the variants of a run among slots, one thread each, and funnels their events to the caller.

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::blame_client::BlameClient;
use super::device_lock::{Access, DeviceLock};
use super::in_flight::{InFlight, Suspicion};
use super::queue::Queue;
use super::retry::Retries;
use super::slot::{Halt, WorkerSlot};
use super::{Schedule, Target};
use crate::case::Variant;
use crate::oracle::Blame;
use crate::results::{Outcome, Record, Status};
use crate::worker::Worker;
use crate::worker::attempt::Attempts;

/// Slots wait for a slow reader of the events, so that results do not pile up in memory.
const WAITING_EVENTS: usize = 256;
/// How many variants a worker prepares in one go, after the one that it was asked to run.
const PREPARED_AHEAD: usize = 64;

pub enum Event<'s> {
    Started(&'s Variant),
    Finished(&'s Variant, Box<Record>),
}

/// Runs the schedule, calling `observe` on this thread. The stop flag, a dead device, or an error from
/// `observe` or from a slot ends the run early; variants that were under way then get no result.
pub(super) fn supervise<'s>(
    target: &Target,
    mut first_worker: Option<Worker<Attempts>>,
    schedule: &'s Schedule,
    in_flight: Option<&InFlight>,
    mut observe: impl FnMut(Event<'s>) -> Result<()>,
) -> Result<()> {
    let (device_lock, queue) = (&DeviceLock::new(), &Queue::new(schedule, in_flight));
    let (sender, events) = mpsc::sync_channel(WAITING_EVENTS);
    thread::scope(|scope| {
        let start_slot = |number| {
            let (mut slot, sender) =
                (WorkerSlot::new(number, target, device_lock, in_flight, first_worker.take()), sender.clone());
            let body = move || {
                if let Err(Halt::Broken(error)) = drive(&mut slot, schedule, queue, &sender) {
                    let _ = sender.send(Err(error));
                }
                slot.dismiss();
            };
            thread::Builder::new().spawn_scoped(scope, body).map(drop).context("cannot start a thread")
        };
        let started = (0..schedule.jobs.min(schedule.variants.len())).try_for_each(start_slot);
        drop(sender);

        // Results that finished before the slots saw the flag are still observed.
        let mut first_error = None;
        for result in [started].into_iter().chain(in_batches(&events).map(|event| observe(event?))) {
            if let Err(error) = result {
                target.launcher.stop();
                first_error.get_or_insert(error);
            }
        }
        first_error.map_or(Ok(()), Err)
    })?;
    // No later variant has shown that the device survived the last ones.
    if device_lock.has_had_incident() {
        WorkerSlot::new(0, target, device_lock, None, None).check_alive();
    }
    if let Some(device_failure) = device_lock.device_failure.get() {
        bail!("the device did not recover, so the run ends here: {device_failure}");
    }
    Ok(())
}

/// A thread that waits is woken for each event, which costs a good part of a quick variant's time. So in a long run it
/// naps first, unless the events come too fast for that.
fn in_batches<T>(events: &Receiver<T>) -> impl Iterator<Item = T> {
    const NAP: Duration = Duration::from_millis(5);
    let (mut count, mut batch_start) = (0, 0);
    std::iter::from_fn(move || {
        count += 1;
        events.try_recv().ok().or_else(|| {
            if count > WAITING_EVENTS && count - batch_start < WAITING_EVENTS / 2 {
                thread::sleep(NAP);
            }
            batch_start = count;
            events.recv().ok()
        })
    })
}

/// The records of the whole schedule, without their `rerun`.
pub fn records_of(target: &mut Target, schedule: &Schedule) -> Result<Vec<Record>> {
    let (mut records, first_worker) = (Vec::new(), target.first_worker.take());
    supervise(target, first_worker, schedule, None, |event| {
        if let Event::Finished(_, record) = event {
            records.push(*record);
        }
        Ok(())
    })?;
    ensure!(!target.launcher.is_stopped(), Halt::Stopped);
    Ok(records)
}

fn drive<'s>(
    slot: &mut WorkerSlot<'_, 's>,
    schedule: &'s Schedule,
    queue: &Queue<'s>,
    events: &SyncSender<Result<Event<'s>>>,
) -> Result<(), Halt> {
    // The receiver outlives every slot.
    let emit = |event| drop(events.send(Ok(event)));
    let mut blame_client = BlameClient::new(slot.target);
    // What the worker was last told to prepare ahead, and has not been asked for yet.
    let mut sent_ahead = Vec::<&Variant>::new().into_iter();
    while !slot.target.launcher.is_stopped()
        && schedule.deadline.is_none_or(|deadline| Instant::now() < deadline)
        && let Some((variant, suspicion)) = queue.take(slot.number)
    {
        emit(Event::Started(variant));
        let is_prepared = sent_ahead.next().is_some_and(|next| std::ptr::eq(next, *variant));
        if variant.case.is_built_in() && !is_prepared {
            let upcoming = Vec::from_iter(queue.upcoming(slot.number).take(PREPARED_AHEAD));
            let ids = upcoming.iter().map(|variant| variant.id.clone());
            slot.upcoming = ids.filter(|id| schedule.baseline.skips(id).is_none()).collect();
            sent_ahead = upcoming.into_iter();
        }
        let mut record = match (schedule.baseline.skips(&variant.id), suspicion) {
            (Some(reason), _) => schedule.record(variant, Outcome::skip(reason)),
            (None, Suspicion::Clear) => Retries::new(slot, schedule, variant, Access::Shared).settle()?,
            (None, Suspicion::Suspect(_)) => Retries::new(slot, schedule, variant, Access::Alone).settle()?,
            (None, Suspicion::Deadly) => {
                let message =
                    "the machine or vkassay itself went down twice while this ran, once with nothing else running";
                schedule.record(variant, Outcome::new(Status::Crash, Some(Blame::Unknown), message))
            }
        };
        blame_client.assign_blame(variant, &mut record, schedule.timeout_of(variant));
        if schedule.fail_fast && record.unexpected {
            slot.target.launcher.stop();
        }
        emit(Event::Finished(variant, Box::new(record)));
    }
    Ok(())
}
