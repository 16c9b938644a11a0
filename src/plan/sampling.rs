//! How long to sample a litmus test, and the results of the sampling.

use serde::{Deserialize, Serialize};

use super::Stress;

/// For each variant.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Budget {
    /// For the test and its twin together. Making the pipelines may take up to half; if it takes
    /// longer, the variant overruns.
    Seconds(f64),
    /// Of the test, at least.
    Instances(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SamplingOptions {
    pub budget: Budget,
    /// `None` takes other parameters for each submission, which the seed picks.
    pub stress: Option<Stress>,
    pub seed: u64,
}

impl Default for SamplingOptions {
    fn default() -> Self {
        Self { budget: Budget::Seconds(0.2), stress: None, seed: 0 }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    pub instances: u64,
    /// That the test's submissions took.
    pub seconds: f64,
    /// Each outcome that was seen, the commonest first.
    pub histogram: Vec<(String, u64)>,
    /// Those of the histogram's outcomes that fail the test.
    pub forbidden: Vec<String>,
    pub twin_instances: u64,
    /// How often the twin showed its weak outcome.
    pub twin_sightings: u64,
    pub twin_seconds: f64,
    /// Of a failure, the parameters that repeat the failing submission; else those that were asked for.
    pub stress: Option<Stress>,
    pub seed: u64,
    /// How many the test had. A forbidden outcome makes its submission the last.
    pub submissions: u64,
}

impl Evidence {
    /// That a bug as frequent as the twin's weak outcome would have shown: 1 − e^−n. Sightings count
    /// for less if the twin ran more instances than the test, and never for more.
    pub fn chance(&self) -> f64 {
        let share = (self.instances as f64 / self.twin_instances.max(1) as f64).min(1.0);
        1.0 - (-(self.twin_sightings as f64) * share).exp()
    }

    /// Adds another pass of the same test.
    pub fn absorb(&mut self, more: Self) {
        self.instances += more.instances;
        self.seconds += more.seconds;
        self.twin_instances += more.twin_instances;
        self.twin_sightings += more.twin_sightings;
        self.twin_seconds += more.twin_seconds;
        self.submissions += more.submissions;
        for (outcome, count) in more.histogram {
            match self.histogram.iter_mut().find(|(known, _)| *known == outcome) {
                Some((_, total)) => *total += count,
                None => self.histogram.push((outcome, count)),
            }
        }
        self.histogram.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    }

    /// Whether a pass is weak evidence, since the twin never showed its outcome.
    pub fn is_weak(&self) -> bool {
        self.twin_sightings == 0
    }

    /// The test's instances a second.
    pub fn rate(&self) -> f64 {
        if self.seconds > 0.0 { self.instances as f64 / self.seconds } else { 0.0 }
    }
}
