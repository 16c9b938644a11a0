//! Picks the results that triage uses, and finds their variants.

use std::collections::HashMap;
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, bail};

use crate::case::Variant;
use crate::results::Record;
use crate::run::{Schedule, SharedTarget};

/// More would only take longer.
const MAX_PASSES: usize = 10_000;

#[derive(Clone, Copy)]
pub struct Sample<'a> {
    pub variant: &'a Variant,
    pub record: &'a Record,
}

impl Sample<'_> {
    pub fn case_has_changed(&self) -> bool {
        self.record.case_digest.is_some() && self.record.case_digest != self.variant.case.text_digest()
    }
}

pub fn is_failure(record: &Record) -> bool {
    record.outcome.status.is_failure()
}

/// Every failure, and enough passes to tell what sets the failures apart. They are in the order of `variants`.
pub fn pick<'a>(records: &'a [Record], variants: &'a [Variant]) -> Result<Vec<Sample<'a>>> {
    let mut records: HashMap<_, _> = records.iter().map(|record| (record.id.as_str(), record)).collect();
    let sample = |variant: &'a Variant| Some(Sample { variant, record: records.remove(variant.id.as_str())? });
    let mut samples: Vec<_> = variants.iter().filter_map(sample).collect();
    if let Some(id) = records.into_values().filter(|record| is_failure(record)).map(|record| &record.id).min() {
        bail!("the case of {id} is not where the run had it, or has lost that variant; name its file or folder too");
    }
    let is_pass = |sample: &Sample| sample.record.outcome.status.is_success();
    let one_in = samples.iter().filter(|sample| is_pass(sample)).count().div_ceil(MAX_PASSES).max(1) as u64;
    samples.retain(|it| is_failure(it.record) || is_pass(it) && it.variant.stable_hash().is_multiple_of(one_in));
    Ok(samples)
}

/// A run does not ask whose fault an expected failure is. Those that are left at the `deadline` stay `unknown`.
pub fn blame_known(
    records: &mut [Record],
    shared: &SharedTarget,
    schedule: &Schedule,
    deadline: Instant,
) -> Result<()> {
    let variants: HashMap<_, _> = schedule.variants.iter().map(|variant| (variant.id.as_str(), variant)).collect();
    let lacking = records.iter_mut().filter(|record| is_failure(record) && record.outcome.blame_reason.is_empty());
    let mut lacking: Vec<_> = lacking.filter_map(|record| Some((*variants.get(record.id.as_str())?, record))).collect();
    let share = lacking.len().div_ceil(schedule.jobs).max(1);
    let goes_on = || Instant::now() < deadline && !shared.target.launcher.is_stopped();
    thread::scope(|scope| {
        lacking.chunks_mut(share).try_for_each(|part| {
            let blame_each = move || {
                let mut tester = shared.tester();
                for (variant, record) in part.iter_mut().take_while(|_| goes_on()) {
                    tester.blame(variant, &mut record.outcome, variant.timeout_or(schedule.timeout));
                }
            };
            thread::Builder::new().spawn_scoped(scope, blame_each).map(drop).context("cannot start a thread")
        })
    })
}
