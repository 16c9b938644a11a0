//! Measures stress parameters on the device, for a [`search`] of them.
//!
//! One worker runs, so that no measurement is disturbed by another.

mod score;
mod search;

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::blame_client::BlameClient;
use super::device_lock::{Access, DeviceLock};
use super::slot::{Halt, WorkerSlot};
use super::{Schedule, Target};
use crate::case::Variant;
use crate::plan::{Budget, SamplingOptions, Stress};
use crate::results::{Record, Status};
pub use score::Score;
use score::Sightings;
pub use search::Ranking;
use search::{Measurer, Reading, search};

/// A measurement gets this share of the whole time, within [`MEASUREMENT_SECONDS`].
const MEASUREMENT_SHARE: f64 = 1.0 / 500.0;
const MEASUREMENT_SECONDS: [f64; 2] = [0.02, 0.5];

/// Ends within `time`, or at the stop flag. `report` gets each result that is neither a pass nor a skip, and
/// the options that it came under. The target's own stress parameters are the first candidate.
pub fn tune(
    mut target: Target,
    schedule: &Schedule,
    time: Duration,
    report: impl FnMut(&Variant, Record, SamplingOptions),
) -> Result<Ranking> {
    let (first_worker, device_lock) = (target.first_worker.take(), &DeviceLock::new());
    let mut measurer = Device {
        slot: WorkerSlot::new(0, &target, device_lock, None, first_worker),
        blame_client: BlameClient::new(&target),
        schedule,
        started: Instant::now(),
        time,
        report,
        error: None,
    };
    let ranking = thread::scope(|scope| {
        let (_until_done, done) = mpsc::channel::<()>();
        let launcher = &target.launcher;
        // A driver that hangs must not hold the search past its time.
        scope.spawn(move || {
            if done.recv_timeout(time) == Err(RecvTimeoutError::Timeout) {
                launcher.stop();
            }
        });
        search(&mut measurer, schedule.variants.len(), target.sampling.stress, target.sampling.seed)
    });
    measurer.slot.dismiss();
    measurer.error.map_or(Ok(ranking), Err)
}

struct Device<'r, 's, Report> {
    slot: WorkerSlot<'r, 's>,
    blame_client: BlameClient<'r>,
    schedule: &'s Schedule,
    started: Instant,
    time: Duration,
    report: Report,
    error: Option<anyhow::Error>,
}

impl<Report: FnMut(&Variant, Record, SamplingOptions)> Measurer for Device<'_, '_, Report> {
    fn measure(&mut self, test: usize, stress: Option<Stress>, seed: u64) -> Option<Reading> {
        let (schedule, variant) = (self.schedule, &self.schedule.variants[test]);
        if schedule.baseline.skips(&variant.id).is_some() {
            return Some(Reading::Unfit);
        }
        let [least, most] = MEASUREMENT_SECONDS;
        let budget = Budget::Seconds((self.time.as_secs_f64() * MEASUREMENT_SHARE).clamp(least, most));
        self.slot.sampling = SamplingOptions { budget, stress, seed };
        let outcome = match self.slot.attempt(variant, schedule.timeout_of(variant), Access::Alone) {
            Ok(attempt) => attempt.outcome,
            Err(halt) => {
                self.error = (!matches!(halt, Halt::Stopped)).then(|| halt.into());
                return None;
            }
        };
        let reading = match (outcome.status, &outcome.litmus) {
            (Status::Pass, Some(evidence)) => {
                Reading::Passed(Sightings { count: evidence.twin_sightings, seconds: evidence.twin_seconds })
            }
            (Status::Crash | Status::Timeout, _) => Reading::Broke,
            _ => Reading::Unfit,
        };
        if !matches!(outcome.status, Status::Pass | Status::Skip) {
            let mut record = schedule.record(variant, outcome);
            self.blame_client.assign_blame(variant, &mut record, schedule.timeout_of(variant));
            (self.report)(variant, record, self.slot.sampling);
        }
        Some(reading)
    }

    fn time_used(&self) -> f64 {
        if self.error.is_some() || self.slot.target.launcher.is_stopped() {
            1.0
        } else {
            self.started.elapsed().div_duration_f64(self.time)
        }
    }
}
