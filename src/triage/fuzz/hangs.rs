//! Tells a hang from a slow compilation in seconds, by how fast the device has been so far.

use std::time::Duration;

use crate::generate::Program;
use crate::results::Outcome;

/// What every program costs, in statements.
const OVERHEAD: usize = 30;
/// A program first gets this many times what one of its size usually takes.
const PATIENCE: f64 = 20.0;
const MIN_TIMEOUT: Duration = Duration::from_secs(2);
/// If it has not answered by then, it gets this many times more in a second attempt.
pub const SECOND_ATTEMPT: u32 = 5;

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

    pub fn timeout(&self, program: &Program) -> Duration {
        /// Of a slow compiler, until there is a measurement.
        const SECONDS_FOR_A_STATEMENT: f64 = 0.002;
        let usual = if self.statements == 0 { SECONDS_FOR_A_STATEMENT } else { self.seconds / self.statements as f64 };
        // Compilers need more for each statement of a long function.
        let size = (program.statements() + OVERHEAD) as f64;
        Duration::from_secs_f64(PATIENCE * usual * size * (1.0 + size / 500.0)).max(MIN_TIMEOUT)
    }
}
