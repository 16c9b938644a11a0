//! The time that workers spent in each phase.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::AddAssign;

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
pub struct Timings {
    /// Loading the driver, and creating the instance and the first device.
    pub opening: Time,
    pub phases: BTreeMap<Phase, Time>,
}

impl Timings {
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

impl fmt::Display for Timings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.2} s of CPU time in the driver", self.in_driver().cpu_us as f64 / 1e6)
    }
}
