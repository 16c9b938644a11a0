//! How good some stress parameters are at making twins fire.

use std::cmp::Ordering;

/// Of one test's twin.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sightings {
    pub count: u64,
    pub seconds: f64,
}

impl Sightings {
    pub fn add(&mut self, more: Self) {
        self.count += more.count;
        self.seconds += more.seconds;
    }

    pub fn rate(self) -> f64 {
        if self.seconds > 0.0 { self.count as f64 / self.seconds } else { 0.0 }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Score {
    pub twins: usize,
    pub fired: usize,
    /// Sightings a second of the twins that fired. The mean is geometric, so that one easy twin cannot decide it.
    pub rate: f64,
}

impl Score {
    pub(super) fn of(twins: impl Iterator<Item = Sightings>) -> Self {
        let rates: Vec<_> = twins.map(Sightings::rate).collect();
        let logarithms: Vec<_> = rates.iter().filter(|&&rate| rate > 0.0).map(|rate| rate.ln()).collect();
        let fired = logarithms.len();
        let rate = if fired == 0 { 0.0 } else { (logarithms.iter().sum::<f64>() / fired as f64).exp() };
        Self { twins: rates.len(), fired, rate }
    }

    /// Of scores on the same twins. The better is the greater.
    pub(super) fn compare(&self, other: &Self) -> Ordering {
        self.fired.cmp(&other.fired).then(self.rate.total_cmp(&other.rate))
    }
}
