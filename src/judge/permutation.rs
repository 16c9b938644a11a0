//! The rule that the elements are the wanted ones in any order.

use std::cmp::Ordering;

use super::scalars::matches;
use super::subject::{Subject, Wants};
use super::{Held, Mismatch, words};
use crate::plan::{Number, Scalar, Tolerance};

pub(super) fn hold(subject: &Subject, wants: Wants) -> Held {
    // An element that is wholly free stands for any value, and a scalar that is free in all the
    // others is left out of the comparison.
    let is_checked = |element: &&[Option<Number>]| element.iter().any(Option::is_some);
    let wanted: Vec<_> = (0..subject.elements).map(|element| wants.of(element)).filter(is_checked).collect();
    let Some(pattern) = wanted.first() else { return Ok(()) };
    let path = subject.check.view.path();
    if !wanted.iter().all(|element| element.iter().map(Option::is_some).eq(pattern.iter().map(Option::is_some))) {
        return Err(Mismatch::new(path, "a permutation whose elements leave the same scalars free", "another").into());
    }
    let scalars: Vec<_> = checked(pattern, subject.leaves.iter().map(|leaf| leaf.scalar)).collect();
    let wanted: Vec<_> = wanted.iter().copied().flatten().flatten().copied().collect();
    let wanted = sorted(&wanted, scalars.len());

    let mut first = None;
    let mut count = 0;
    for copy in subject.copies() {
        let got: Vec<_> =
            (0..subject.elements).flat_map(|element| checked(pattern, subject.read(copy, element))).collect();
        let (missing, extra) = differences(&scalars, &wanted, &sorted(&got, scalars.len()));
        count += missing.len();
        if first.is_none() && !missing.is_empty() {
            let [missing, extra] = [missing, extra].map(|values| words::list(&values, |value| words::element(value)));
            let path = subject.path_in(copy, path.clone());
            first = Some(Mismatch::new(path, format!("a permutation with {missing}"), format!("{extra} instead")));
        }
    }
    let of = subject.copies().len() * subject.elements;
    first.map_or(Ok(()), |first| Err(Mismatch { count, of, ..first }.into()))
}

fn checked<T>(pattern: &[Option<Number>], items: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
    pattern.iter().zip(items).filter_map(|(want, item)| want.map(|_| item))
}

fn sorted(scalars: &[Number], width: usize) -> Vec<&[Number]> {
    let mut elements: Vec<_> = scalars.chunks(width).collect();
    elements.sort_unstable_by(|a, b| lexical(a.iter().zip(*b).map(|(&a, &b)| order(a, b))));
    elements
}

/// The zeros are equal, as are all NaNs, which come last.
fn order(a: Number, b: Number) -> Ordering {
    a.compare(b).unwrap_or_else(|| a.as_f64().is_nan().cmp(&b.as_f64().is_nan()))
}

fn lexical(mut orders: impl Iterator<Item = Ordering>) -> Ordering {
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

/// What only `wanted` has and what only `got` has. Both are sorted.
fn differences<'a>(
    scalars: &[Scalar],
    mut wanted: &[&'a [Number]],
    mut got: &[&'a [Number]],
) -> (Vec<&'a [Number]>, Vec<&'a [Number]>) {
    let (mut missing, mut extra) = (Vec::new(), Vec::new());
    while let ([want, later_wanted @ ..], [have, later_got @ ..]) = (wanted, got) {
        let orders = scalars.iter().zip(want.iter().zip(*have)).map(|(&scalar, (&want, &have))| {
            if matches(scalar, want, have, Tolerance::default()) { Ordering::Equal } else { order(want, have) }
        });
        match lexical(orders) {
            Ordering::Equal => (wanted, got) = (later_wanted, later_got),
            Ordering::Less => {
                missing.push(*want);
                wanted = later_wanted;
            }
            Ordering::Greater => {
                extra.push(*have);
                got = later_got;
            }
        }
    }
    missing.extend(wanted);
    extra.extend(got);
    (missing, extra)
}
