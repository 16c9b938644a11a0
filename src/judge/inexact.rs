//! Holds expectations against the error that Vulkan allows in floating-point results.

use super::cells::{Cell, Knowledge};
use super::values::Values;
use super::{Mismatch, comparison, judge};
use crate::plan::{Check, Job, Number, Rule};
use crate::reference::Execution;

/// The shares of an error bound to try, until the result, rounded to its type, is inside the bound. The
/// first is short of 1 because a bound also covers the reference's own rounding.
const SHARES: [f64; 3] = [0.999, 0.75, 0.5];

fn all_values<'a>(
    checks: impl IntoIterator<Item = &'a Check>,
    execution: &'a Execution,
) -> impl Iterator<Item = (Values<'a>, Knowledge<'a>)> {
    let inexact = checks.into_iter().map(|check| (check, Knowledge::new(execution, check)));
    inexact
        .filter(|(_, known)| known.has_errors())
        .filter_map(|(check, known)| Some((Values::new(check, &execution.readback).ok()?, known)))
}

/// What would fail on a device whose every result is at the edge of its bound.
pub(super) fn misses_at_the_bounds(job: &Job, execution: &Execution) -> Vec<Mismatch> {
    // Both sides of a comparison move, as they would on one device.
    let counterparts: Vec<_> = job.checks.iter().filter_map(Check::counterpart).collect();
    let inexact = || all_values(job.checks.iter().chain(&counterparts), execution);
    if inexact().next().is_none() {
        return Vec::new();
    }
    let at_edge = |sign: f64| {
        let mut readback = execution.readback.clone();
        for (values, known) in inexact() {
            for cell in values.checked_cells().filter(|cell| !cell.leaf.scalar.is_integer()) {
                cell.leaf.write(&mut readback.snapshots[values.check.snapshot], moved(&known, cell, sign));
            }
        }
        judge(job, &readback).into_mismatches()
    };
    [1.0, -1.0].into_iter().map(at_edge).find(|mismatches| !mismatches.is_empty()).unwrap_or_default()
}

fn moved(known: &Knowledge, cell: Cell, sign: f64) -> Number {
    let (scalar, value, error) = (cell.leaf.scalar, known.value(cell), known.error(cell));
    let held = SHARES.iter().filter_map(|share| scalar.hold(Number::Float(value.as_f64() + sign * share * error)));
    held.map(|number| scalar.decode(scalar.encode(number)))
        .find(|number| (number.as_f64() - value.as_f64()).abs() <= error * SHARES[0])
        .unwrap_or(value)
}

/// Whether a device's wrong value may be a correct one, which is only not the reference's.
pub(super) fn is_within_bounds(job: &Job, execution: &Execution, mismatch: &Mismatch) -> bool {
    let mut placed = job.checks.iter().filter(|check| mismatch.place.as_ref() == Some(&check.place));
    placed.any(|check| {
        if let Rule::Like(other) = &check.rule {
            return comparison::is_within_bounds(check, other, execution, mismatch);
        }
        let Some((values, known)) = all_values([check], execution).next() else { return false };
        let mut inexact = values.checked_cells().filter(|&cell| known.error(cell) > 0.0);
        match (&check.rule, mismatch.got.as_f64()) {
            // These rules name no one scalar.
            (Rule::Sum(_) | Rule::Permutation(_) | Rule::OneOf(_), _) => inexact.next().is_some(),
            (_, got) => inexact.any(|cell| {
                let got = got.and_then(|got| cell.leaf.scalar.hold(Number::Float(got)));
                let distance = got.map_or(f64::INFINITY, |got| (got.as_f64() - known.value(cell).as_f64()).abs());
                let error = known.error(cell);
                (distance <= error || error.is_infinite()) && values.path_of(cell) == mismatch.path
            }),
        }
    })
}
