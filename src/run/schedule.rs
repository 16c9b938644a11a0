//! What a run is to do: which variants, in which order, and how often.

use std::time::{Duration, Instant};

use crate::case::Variant;
use crate::results::baseline::{Baseline, Judgement};
use crate::results::{Outcome, Record};

/// Each job has up to three workers, and each of those takes four file descriptors.
pub const MAX_JOBS: usize = 256;
/// Each worker holds a context on the GPU, and they all take turns on it.
const DEFAULT_JOBS_ON_A_GPU: usize = 4;

pub(super) fn default_jobs(is_real_gpu: bool) -> usize {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    cores.min(if is_real_gpu { DEFAULT_JOBS_ON_A_GPU } else { MAX_JOBS })
}

pub struct Schedule {
    /// The cases start in this order.
    pub variants: Vec<Variant>,
    pub jobs: usize,
    /// For a case that has none.
    pub timeout: Duration,
    /// How often each variant runs at least.
    pub repeat: u32,
    /// Each costs the whole timeout, so `repeat` stops there.
    pub max_timeouts: u32,
    pub fail_fast: bool,
    /// No variant starts after it.
    pub deadline: Option<Instant>,
    pub baseline: Baseline,
}

impl Schedule {
    /// For a closer look at these variants. Without a baseline every failure is unexpected, and so gets its blame.
    pub fn for_triage(&self, variants: Vec<Variant>, repeat: u32) -> Self {
        Self { variants, repeat, fail_fast: false, baseline: Baseline::default(), ..*self }
    }

    /// Moves its variants and its baseline to a new one.
    pub fn take(&mut self) -> Self {
        Self { variants: std::mem::take(&mut self.variants), baseline: std::mem::take(&mut self.baseline), ..*self }
    }

    /// Reorders the cases. The variants of one stay together, because a worker caches the case it is on.
    pub(super) fn shuffle(&mut self, seed: u64) {
        let mut cases: Vec<_> = self.variants.chunk_by(|one, next| one.case.id == next.case.id).collect();
        fastrand::Rng::with_seed(seed).shuffle(&mut cases);
        self.variants = cases.concat();
    }

    pub(super) fn timeout_of(&self, variant: &Variant) -> Duration {
        variant.timeout_or(self.timeout)
    }

    pub(super) fn record(&self, variant: &Variant, mut outcome: Outcome) -> Record {
        let Judgement { status, unexpected, known, signature } = self.baseline.judge(&variant.id, &outcome);
        outcome.sites.clear();
        let case_digest = (!outcome.status.is_expected()).then(|| variant.case.text_digest()).flatten();
        Record {
            id: variant.id.clone(),
            status,
            unexpected,
            known,
            signature,
            outcome,
            case_digest,
            ..Record::default()
        }
    }
}
