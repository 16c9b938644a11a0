//! The rule that elements add up to a total, without wrapping.

use super::scalars::is_close;
use super::values::Values;
use super::{Judged, Mismatch, words};
use crate::plan::Number;

pub(super) fn judge(values: &Values, wanted: &[Option<Number>]) -> Judged {
    let mut wrong = values.copies().filter_map(|copy| Some((copy, first_wrong_total(values, copy, wanted)?)));
    let Some((copy, (leaf, want, got))) = wrong.next() else { return Ok(()) };
    let view = &values.check.view;
    let path = match view.element.leaf_path(leaf) {
        scalar if scalar.is_empty() || view.axes.is_empty() => format!("sum of {}{scalar}", view.path()),
        scalar => format!("sum of {}[..]{scalar}", view.path()),
    };
    let mismatch =
        Mismatch::new(values.path_in(copy, path), words::near(want, values.check.tolerance), words::json(got));
    Err(Mismatch { count: 1 + wrong.count(), of: values.copies().len(), ..mismatch }.into())
}

/// Its index in the element, what was wanted, and what came.
fn first_wrong_total(values: &Values, copy: usize, wanted: &[Option<Number>]) -> Option<(usize, Number, Number)> {
    let mut totals = vec![Number::Int(0); values.leaves.len()];
    for element in 0..values.elements {
        for (total, term) in totals.iter_mut().zip(values.read(copy, element)) {
            *total = *total + term;
        }
    }
    wanted
        .iter()
        .zip(totals)
        .enumerate()
        .filter_map(|(leaf, (&want, got))| Some((leaf, want?, got)))
        .find(|&(leaf, want, got)| !is_close(values.leaves[leaf].scalar, want, got, values.check.tolerance))
}
