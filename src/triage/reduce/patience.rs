//! How long and how often the device gets to fail, which follows what it has done so far.

use std::collections::VecDeque;
use std::time::Duration;

/// The chance of giving up a candidate that fails as often as the best one.
const MISS: f64 = 0.05;
const MAX_TRIES: u32 = 100;
/// A hang is no answer for this many times the slowest of the latest passes.
const SLOWNESS: u32 = 4;
const REMEMBERED_PASSES: usize = 8;
const MIN_TIMEOUT: Duration = Duration::from_millis(200);
const TIMEOUT_BEFORE_ANY_PASS: Duration = Duration::from_secs(2);

/// `failures` is at least 1.
pub fn tries(failures: u32, runs: u32) -> u32 {
    let passing = 1.0 - f64::from(failures) / f64::from(runs);
    ((MISS.ln() / passing.ln()).ceil() as u32).clamp(1, MAX_TRIES)
}

/// For the candidates of a failure that is no hang, and that `took` this long. The same bug can make one of them hang.
pub fn timeout_beside(took: Duration) -> Duration {
    const AT_LEAST: Duration = Duration::from_secs(1);
    (took * 2 * SLOWNESS).max(AT_LEAST)
}

/// Each candidate that hangs costs a timeout, so the run's own would take hours.
#[derive(Default)]
pub struct HangTimer {
    passes: VecDeque<Duration>,
    /// How often something slow was taken for a hang.
    mistakes: u32,
}

impl HangTimer {
    pub fn note_pass(&mut self, took: Duration) {
        self.passes.truncate(REMEMBERED_PASSES - 1);
        self.passes.push_front(took);
    }

    pub fn note_mistake(&mut self) {
        self.mistakes += 1;
    }

    pub fn timeout(&self) -> Duration {
        let usual = self.passes.iter().max().map_or(TIMEOUT_BEFORE_ANY_PASS, |&slowest| slowest * SLOWNESS);
        usual.max(MIN_TIMEOUT) * SLOWNESS.pow(self.mistakes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rarer_failure_gets_more_tries() {
        assert_eq!([100, 50, 10, 1].map(|failures| tries(failures, 100)), [1, 5, 29, MAX_TRIES]);
    }
}
