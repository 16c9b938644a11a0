//! Holds a readback against a job's checks, and asks the reference whose fault a failure is.
//!
//! Whatever an engine brings back, the answer is a [`Verdict`]: missing bytes are a mismatch too.

mod blame;
mod cells;
mod comparison;
mod elements;
mod expectation;
mod forecast;
mod freedoms;
mod inexact;
mod litmus;
mod names;
mod opinion;
mod permutation;
mod picture;
mod probe;
mod proof;
mod recheck;
mod scalars;
mod screening;
mod sum;
mod survey;
#[cfg(test)]
mod tests;
mod translations;
mod values;
mod variations;
mod verdict;
mod words;
mod worlds;
mod written;

pub use blame::{Symptom, Trial, blame, blame_finding, try_on_reference};
pub use expectation::{NoValue, fill_expectations, unchecked};
pub use forecast::{Forecast, Pairing, Stretch, forecast};
pub use freedoms::DeviceTraits;
pub use litmus::{forbidden_outcomes, histogram};
pub use opinion::{Blame, Opinion, Origin, Remark, remarks};
pub use proof::{Proof, prove};
pub use recheck::{Recheck, recheck};
pub use scalars::{is_bounded, is_close, matches};
pub use screening::{Screening, screen};
pub use translations::{Agreement, Difference, compare_translations, screen_translation};
pub use verdict::{Mismatch, Picture, Pixel, Verdict};
pub use written::covers_a_write;

use std::cell::LazyCell;

use crate::plan::{Check, Job, Readback, Rule, StrayWrite};
use elements::ElementRule;
use values::Values;

/// A case with thousands of checks can fail them all, and the first few tell the story.
const MAX_MISMATCHES: usize = 16;
const VALIDATION_PATH: &str = "validation layers";
const GUARD_PATH: &str = "guard byte at offset";

impl Mismatch {
    pub fn is_stray_write(&self) -> bool {
        self.path.starts_with(GUARD_PATH)
    }

    pub fn is_validation_error(&self) -> bool {
        self.path == VALIDATION_PATH
    }
}

pub fn judge(job: &Job, readback: &Readback) -> Verdict {
    // These two come first, so that the cap never hides them behind the wrong values that they cause.
    let validation = validation_mismatch(&readback.validation_errors);
    let strays = readback.stray_writes.iter().map(|stray| stray_mismatch(job, stray));
    let histogram = job.litmus.iter().zip(&readback.snapshots);
    let outcomes = histogram.flat_map(|(litmus, bytes)| forbidden_outcomes(litmus, &litmus.counts(bytes)));
    let names = LazyCell::new(|| names::of(&job.checks));
    let checks = job.checks.iter().enumerate().filter_map(|(index, check)| {
        let mismatch = hold(check, readback).err()?.of_check(&names[index]);
        Some(Mismatch { place: Some(check.place.clone()), ..mismatch })
    });
    let mut all = validation.into_iter().chain(strays).chain(outcomes).chain(checks);
    let mut mismatches: Vec<_> = all.by_ref().take(MAX_MISMATCHES).collect();
    if let Some(last) = mismatches.last_mut() {
        last.checks.extend(all.flat_map(|mismatch| mismatch.checks));
    }
    if mismatches.is_empty() { Verdict::Pass } else { Verdict::Fail(mismatches) }
}

type Held<T = ()> = Result<T, Box<Mismatch>>;

fn hold(check: &Check, readback: &Readback) -> Held {
    let values = Values::new(check, readback)?;
    match &check.rule {
        Rule::Equal(wanted) => elements::hold(&values, &ElementRule::Equal(values.wants(wanted)?)),
        Rule::AtLeast(wanted) => elements::hold(&values, &ElementRule::AtLeast(values.wants(wanted)?)),
        Rule::AtMost(wanted) => elements::hold(&values, &ElementRule::AtMost(values.wants(wanted)?)),
        Rule::OneOf(choices) => {
            let choices = choices.iter().map(|wanted| values.wants(wanted)).collect::<Held<_>>()?;
            elements::hold(&values, &ElementRule::OneOf(choices))
        }
        Rule::Reference { wanted, errors } => {
            elements::hold(&values, &ElementRule::Reference(values.wants_of_each_copy(wanted)?, errors))
        }
        Rule::Probe(probe) => elements::hold(&values, &ElementRule::Probe(values.wants(&probe.wanted)?, probe)),
        Rule::Like(other) => comparison::hold(check, other, readback),
        Rule::Sum(wanted) => sum::hold(&values, values.wants(wanted)?.of(0)),
        Rule::Permutation(wanted) => permutation::hold(&values, values.wants(wanted)?),
    }
}

fn validation_mismatch(errors: &[String]) -> Option<Mismatch> {
    let mismatch = Mismatch::new(VALIDATION_PATH, "no error", errors.first()?.as_str()).of_check(names::VALIDATION);
    Some(Mismatch { count: errors.len(), of: errors.len(), ..mismatch })
}

fn stray_mismatch(job: &Job, stray: &StrayWrite) -> Mismatch {
    let name = job.plan.buffers.get(stray.buffer).map_or("a buffer", |buffer| &buffer.name);
    let path = format!("{GUARD_PATH} {}, outside {name}", stray.offset);
    Mismatch {
        count: stray.count,
        of: stray.count,
        ..Mismatch::new(path, stray.want, stray.got).of_check(names::GUARD)
    }
}
