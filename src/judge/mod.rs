//! Compares a readback with a job's checks.
//!
//! Whatever an engine brings back, the answer is a [`Verdict`]: missing bytes are a mismatch too.

mod comparison;
mod elements;
mod litmus;
pub mod names;
mod permutation;
mod picture;
mod probe;
mod scalars;
mod sum;
#[cfg(test)]
mod tests;
mod values;
mod verdict;
mod words;

pub use comparison::Pair;
pub use litmus::{forbidden_outcomes, histogram};
pub use scalars::{is_bounded, is_close, matches};
pub use values::{Cell, Values};
pub use verdict::{Mismatch, MismatchKind, Picture, Pixel, Verdict};

use std::cell::LazyCell;

use crate::plan::{Check, Job, Readback, Rule, StrayWrite};
use elements::ElementRule;

/// A case with thousands of checks can fail them all, and the first few tell the story.
pub const MAX_MISMATCHES: usize = 16;

pub fn judge(job: &Job, readback: &Readback) -> Verdict {
    // These two come first, so that the cap never hides them behind the wrong values that they cause.
    let validation = validation_mismatch(&readback.validation_errors);
    let strays = readback.stray_writes.iter().map(|stray| stray_mismatch(job, stray));
    let histogram = job.litmus.iter().zip(&readback.snapshots);
    let outcomes = histogram.flat_map(|(litmus, bytes)| forbidden_outcomes(litmus, &litmus.counts(bytes)));
    let names = LazyCell::new(|| names::of(&job.checks));
    let checks = job.checks.iter().enumerate().filter_map(|(index, check)| {
        let mismatch = judge_check(check, readback).err()?.of_check(&names[index]);
        Some(Mismatch { place: Some(check.place.clone()), ..mismatch })
    });
    let mut all = validation.into_iter().chain(strays).chain(outcomes).chain(checks);
    let mut mismatches: Vec<_> = all.by_ref().take(MAX_MISMATCHES).collect();
    if let Some(last) = mismatches.last_mut() {
        last.checks.extend(all.flat_map(|mismatch| mismatch.checks));
    }
    if mismatches.is_empty() { Verdict::Pass } else { Verdict::Fail(mismatches) }
}

pub type Judged<T = ()> = Result<T, Box<Mismatch>>;

pub fn judge_check(check: &Check, readback: &Readback) -> Judged {
    let values = Values::new(check, readback)?;
    match &check.rule {
        Rule::Equal(wanted) => elements::judge(&values, &ElementRule::Equal(values.wants(wanted)?)),
        Rule::AtLeast(wanted) => elements::judge(&values, &ElementRule::AtLeast(values.wants(wanted)?)),
        Rule::AtMost(wanted) => elements::judge(&values, &ElementRule::AtMost(values.wants(wanted)?)),
        Rule::OneOf(choices) => {
            let choices = choices.iter().map(|wanted| values.wants(wanted)).collect::<Judged<_>>()?;
            elements::judge(&values, &ElementRule::OneOf(choices))
        }
        Rule::Reference { wanted, errors } => {
            elements::judge(&values, &ElementRule::Reference(values.wants_of_each_copy(wanted)?, errors))
        }
        Rule::Probe(probe) => elements::judge(&values, &ElementRule::Probe(values.wants(&probe.wanted)?, probe)),
        Rule::Like(other) => comparison::judge(check, other, readback),
        Rule::Sum(wanted) => sum::judge(&values, values.wants(wanted)?.of(0)),
        Rule::Permutation(wanted) => permutation::judge(&values, values.wants(wanted)?),
    }
}

pub fn validation_mismatch(errors: &[String]) -> Option<Mismatch> {
    let mismatch = Mismatch::new("validation layers", "no error", errors.first()?.as_str()).of_check(names::VALIDATION);
    Some(Mismatch { kind: MismatchKind::Validation, count: errors.len(), of: errors.len(), ..mismatch })
}

fn stray_mismatch(job: &Job, stray: &StrayWrite) -> Mismatch {
    let name = job.plan.buffers.get(stray.buffer).map_or("a buffer", |buffer| &buffer.name);
    let path = format!("guard byte at offset {}, outside {name}", stray.offset);
    Mismatch {
        kind: MismatchKind::StrayWrite,
        count: stray.count,
        of: stray.count,
        ..Mismatch::new(path, stray.want, stray.got).of_check(names::GUARD)
    }
}
