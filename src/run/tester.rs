//! Tries one case after another on a device, for a search that makes each from the result of the last.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::blame_client::BlameClient;
use super::device_lock::{Access, DeviceLock};
use super::retry::Retries;
use super::slot::{Halt, WorkerSlot};
use super::{Schedule, Target};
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
