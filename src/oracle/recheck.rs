//! Decides whether a device that differs from the reference's values may still be right.

use super::expectation::fill_strictly;
use super::freedoms::{DeviceTraits, Freedoms, checks_of};
use super::opinion::{JobOrigin, Remark, remarks};
use crate::judge::{Mismatch, Verdict, judge};
use crate::plan::{Check, Job, Readback};
use crate::reference::{Finding, FindingKind};

pub enum Recheck {
    /// Those that no freedom explains. Never empty.
    Wrong(Vec<Mismatch>),
    /// A freedom explains every difference, and this is that of the first.
    NotComparable(Remark),
}

/// `mismatches` are the readback's. Those of rules that the case states stay, whatever may explain them.
pub fn recheck(
    job: &Job,
    readback: &Readback,
    mismatches: Vec<Mismatch>,
    device: DeviceTraits,
    origin: &mut dyn JobOrigin,
) -> Recheck {
    let first = mismatches.iter().find(|mismatch| checks_of(job, mismatch).any(Check::is_from_reference));
    // Where the reference gives up, so will blame.
    let Some((first, Ok(freedoms))) = first.map(|first| (first, Freedoms::find(job, device))) else {
        return Recheck::Wrong(mismatches);
    };
    let mut promised = job.clone();
    if fill_strictly(&mut promised, &freedoms).is_err() {
        return Recheck::Wrong(mismatches);
    }
    if let Verdict::Fail(unexplained) = judge(&promised, readback) {
        return Recheck::Wrong(unexplained);
    }
    let excuse = freedoms.excuse(job, first).or_else(|| freedoms.excuse_nearby(job, first));
    let finding = excuse.map_or_else(neighbour, |excuse| excuse.finding);
    Recheck::NotComparable(remarks(job, &[finding], origin).swap_remove(0))
}

fn neighbour() -> Finding {
    Finding::new(FindingKind::Unmodelled, "other values of the same array differ between legal devices")
}
