//! Adds up the time that workers spend in each phase.
//!
//! A worker reads its own clocks, since only it can see the CPU time of the driver's threads. It reports
//! before each outcome, so an attempt in which it dies is not counted.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::AddAssign;
use std::time::Instant;

use cpu_time::ProcessTime;
use serde::{Deserialize, Serialize};

use super::Phase;

/// In microseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Time {
    pub wall_us: u64,
    /// Of all the worker's threads.
    pub cpu_us: u64,
}

impl AddAssign for Time {
    fn add_assign(&mut self, more: Self) {
        self.wall_us = self.wall_us.saturating_add(more.wall_us);
        self.cpu_us = self.cpu_us.saturating_add(more.cpu_us);
    }
}

/// Sums over workers and attempts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spent {
    /// Loading the driver, and creating the instance and the first device.
    pub opening: Time,
    pub phases: BTreeMap<Phase, Time>,
}

impl Spent {
    pub fn absorb(&mut self, more: &Self) {
        self.opening += more.opening;
        for (phase, time) in &more.phases {
            *self.phases.entry(*phase).or_default() += *time;
        }
    }

    pub fn in_driver(&self) -> Time {
        let mut sum = self.opening;
        self.phases.iter().filter(|(phase, _)| phase.is_in_driver()).for_each(|(_, time)| sum += *time);
        sum
    }
}

impl fmt::Display for Spent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.2} s of CPU time in the driver", self.in_driver().cpu_us as f64 / 1e6)
    }
}

/// A reading of both clocks.
#[derive(Clone, Copy)]
pub(super) struct Moment(Instant, ProcessTime);

impl Moment {
    pub fn now() -> Self {
        Self(Instant::now(), ProcessTime::now())
    }

    pub fn since(self, earlier: Self) -> Time {
        let cpu = self.1.as_duration().saturating_sub(earlier.1.as_duration());
        Time { wall_us: (self.0 - earlier.0).as_micros() as u64, cpu_us: cpu.as_micros() as u64 }
    }
}

/// A worker's account since its last report.
#[derive(Default)]
pub(super) struct Meter {
    pub spent: Spent,
    running: Option<(Phase, Moment)>,
}

impl Meter {
    pub fn enter(&mut self, phase: Phase) {
        let now = Moment::now();
        self.stop_at(now);
        self.running = Some((phase, now));
    }

    pub fn take(&mut self) -> Spent {
        self.stop_at(Moment::now());
        std::mem::take(&mut self.spent)
    }

    fn stop_at(&mut self, now: Moment) {
        if let Some((phase, since)) = self.running.take() {
            *self.spent.phases.entry(phase).or_default() += now.since(since);
        }
    }
}
