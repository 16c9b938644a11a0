//! Tells a hang from a slow compilation in seconds, by how fast the device has been so far.

use std::time::Duration;

use crate::generate::Program;
use crate::results::Outcome;

/// What every program costs, in statements.
const OVERHEAD: usize = 30;
/// For the first attempt and for the second: how many times its usual time a program gets, and the least.
const PATIENCE: [(f64, f64); 2] = [(12.0, 2.0), (50.0, 4.0)];

/// Of the programs that passed.
#[derive(Default)]
pub struct Pace {
    seconds: f64,
    statements: usize,
}

impl Pace {
    pub fn note(&mut self, program: &Program, outcome: &Outcome) {
        self.seconds += outcome.driver_ms / 1000.0;
        self.statements += program.statements() + OVERHEAD;
    }

    /// In seconds, for each attempt. Neither is above `max`.
    pub fn timeouts(&self, program: &Program, max: Duration) -> [f64; 2] {
        /// Of a slow compiler, until there is a measurement.
        const SECONDS_FOR_A_STATEMENT: f64 = 0.002;
        let usual = if self.statements == 0 { SECONDS_FOR_A_STATEMENT } else { self.seconds / self.statements as f64 };
        // Compilers need more for each statement of a long function.
        let size = (program.statements() + OVERHEAD) as f64;
        PATIENCE.map(|(times, least)| {
            (times * usual * size * (1.0 + size / 500.0)).max(least).ceil().min(max.as_secs_f64())
        })
    }
}
