//! Compares expectations with the error that Vulkan allows in floating-point results.

use super::knowledge::Knowledge;
use crate::judge::{Cell, Mismatch, Pair, Values, judge};
use crate::plan::{Check, Comparison, Job, Measure, Number, Rule};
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
            return comparison_is_within_bounds(check, other, execution, mismatch);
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
                (distance <= error || error.is_infinite()) && mismatch.is_at(cell)
            }),
        }
    })
}

/// Whether the error that Vulkan allows on both sides could account for a device's mismatch.
fn comparison_is_within_bounds(
    check: &Check,
    comparison: &Comparison,
    execution: &Execution,
    found: &Mismatch,
) -> bool {
    let Some(other) = check.counterpart() else { return false };
    let Ok(pair) = Pair::new(check, &other, &execution.readback) else { return false };
    let [ours, theirs] = [check, &other].map(|check| Knowledge::new(execution, check));
    let error = |cell| ours.error(cell) + theirs.error(cell);
    let mut inexact = pair.ours.cells().filter(|&cell| error(cell) > 0.0).peekable();
    if inexact.peek().is_none() {
        return false;
    }
    let in_codes = |cell: Cell| error(cell) * cell.leaf.scalar.normalised_one().unwrap_or(1.0);
    let got = found.got.as_f64().unwrap_or(f64::INFINITY);
    match comparison.measure {
        Measure::Bytes => inexact.any(|cell| {
            let is_near = |known: &Knowledge, seen: Option<f64>| {
                let seen = seen.and_then(|seen| cell.leaf.scalar.hold(Number::Float(seen)));
                let distance = seen.map_or(f64::INFINITY, |seen| (seen.as_f64() - known.value(cell).as_f64()).abs());
                // A normalised value has come through its decimal form.
                distance <= known.error(cell) + cell.leaf.scalar.normalised_one().map_or(0.0, |one| 1e-3 / one)
            };
            is_near(&ours, found.got.as_f64()) && is_near(&theirs, found.other) && found.is_at(cell)
        }),
        Measure::RootMeanSquare(_) => {
            let squares: f64 = inexact.map(|cell| in_codes(cell).powi(2)).sum();
            got <= pair.root_mean_square() + (squares / pair.scalars()).sqrt()
        }
        Measure::Histogram(_) => {
            let mut moved = vec![0.0; pair.ours.leaves.len()];
            inexact.for_each(|cell| moved[cell.member] += in_codes(cell));
            let most = moved.into_iter().fold(0.0, f64::max);
            got <= pair.histogram_distance() + most / (pair.ours.elements * Pair::BINS) as f64
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::{Axis, AxisKind, Layout, Place, Plan, Readback, Scalar, ScalarKind, View};

    #[test]
    fn the_error_allowed_in_either_buffer_excuses_a_difference_of_its_size_and_no_more() {
        let readback = |first: u8| Readback { snapshots: vec![vec![first, 9], vec![100, 9]], ..Readback::default() };
        let errors = vec![vec![(0, 2.5 / 255.0)], Vec::new()];
        let execution = Execution { readback: readback(100), errors, ..Default::default() };
        for measure in [Measure::Bytes, Measure::RootMeanSquare(0.0), Measure::Histogram(0.0)] {
            let rule = Rule::Like(Comparison { snapshot: 1, name: "other".into(), measure });
            let texel = Layout::scalar(Scalar::new(ScalarKind::Unorm, 8));
            let view = View {
                axes: vec![Axis { kind: AxisKind::Index, first: 0, len: 2, stride: 1 }],
                ..View::whole("out", texel)
            };
            let ours = Check::exact(Place::start_of("case.toml"), 0, view, rule);
            for check in [ours.counterpart().unwrap(), ours] {
                let job = Job { plan: Plan::default(), checks: vec![check], assumes: Vec::new(), litmus: None };
                let is_excused =
                    |first| is_within_bounds(&job, &execution, &judge(&job, &readback(first)).into_mismatches()[0]);
                assert_eq!([98, 102, 103].map(is_excused), [true, true, false], "{measure:?}");
            }
        }
    }
}
