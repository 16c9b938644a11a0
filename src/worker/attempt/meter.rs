//! Measures the time that a worker spends in each phase.
//!
//! A worker reads its own clocks, since only it can see the CPU time of the driver's threads. It reports
//! with each outcome, so an attempt in which it dies is not counted.

use std::time::{Duration, Instant};

use crate::os::machine::cpu_time;
use crate::results::{Phase, Time, Timings};

/// A reading of both clocks.
#[derive(Clone, Copy)]
pub(super) struct Moment(Instant, Duration);

impl Moment {
    pub fn now() -> Self {
        Self(Instant::now(), cpu_time())
    }

    pub fn since(self, earlier: Self) -> Time {
        let cpu = self.1.saturating_sub(earlier.1);
        Time { wall_us: (self.0 - earlier.0).as_micros() as u64, cpu_us: cpu.as_micros() as u64 }
    }
}

/// The time since the worker's last reply.
#[derive(Default)]
pub(super) struct Meter {
    pub timings: Timings,
    running: Option<(Phase, Moment)>,
}

impl Meter {
    pub fn enter(&mut self, phase: Phase) {
        let now = Moment::now();
        self.stop_at(now);
        self.running = Some((phase, now));
    }

    pub fn take(&mut self) -> Timings {
        self.stop_at(Moment::now());
        std::mem::take(&mut self.timings)
    }

    fn stop_at(&mut self, now: Moment) {
        if let Some((phase, since)) = self.running.take() {
            *self.timings.phases.entry(phase).or_default() += now.since(since);
        }
    }
}
