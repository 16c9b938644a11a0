//! The rule that the elements are the wanted ones in any order.

use std::cmp::Ordering;

use super::scalars::matches;
use super::values::{Values, Wants};
use super::{Judged, Mismatch, words};
use crate::plan::{Number, Scalar, ScalarKind, Tolerance};

/// More than a message quotes.
const KEPT_DIFFERENCES: usize = 64;
const SIGN: u64 = 1 << 63;

pub(super) fn judge(values: &Values, wants: Wants) -> Judged {
    // An element that is wholly free stands for any value, and a scalar that is free in all the
    // others is left out of the comparison.
    let is_checked = |element: &&[Option<Number>]| element.iter().any(Option::is_some);
    let wanted = || (0..values.elements).map(|element| wants.of(element)).filter(is_checked);
    let Some(pattern) = wanted().next() else { return Ok(()) };
    let path = values.check.view.path();
    if !wanted().all(|element| element.iter().map(Option::is_some).eq(pattern.iter().map(Option::is_some))) {
        return Err(
            Mismatch::new(path, "a permutation whose elements leave the same scalars unchecked", "another").into()
        );
    }
    let scalars: Vec<_> = checked(pattern, values.leaves.iter().map(|leaf| leaf.scalar)).collect();
    let wanted = Sorted::new(&scalars, values.elements, wanted().flatten().flatten().copied());

    let mut first = None;
    let mut count = 0;
    for copy in values.copies() {
        let got = (0..values.elements).flat_map(|element| checked(pattern, values.read(copy, element)));
        let [missing, extra] = differences(&wanted, &Sorted::new(&scalars, values.elements, got));
        count += missing.count;
        if first.is_none() && missing.count > 0 {
            let (path, missing, extra) = (values.path_in(copy, path.clone()), missing.words(), extra.words());
            first = Some(Mismatch::new(path, format!("a permutation with {missing}"), format!("{extra} instead")));
        }
    }
    let of = values.copies().len() * values.elements;
    first.map_or(Ok(()), |first| Err(Mismatch { count, of, ..first }.into()))
}

fn checked<T>(pattern: &[Option<Number>], items: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
    pattern.iter().zip(items).filter_map(|(want, item)| want.map(|_| item))
}

/// Elements in ascending order. A buffer may have 32 million, so each scalar is kept as a key of 8 bytes.
struct Sorted<'a> {
    scalars: &'a [Scalar],
    keys: Vec<u64>,
}

impl<'a> Sorted<'a> {
    fn new(scalars: &'a [Scalar], max_elements: usize, numbers: impl Iterator<Item = Number>) -> Self {
        let mut keys = Vec::with_capacity(max_elements * scalars.len());
        keys.extend(numbers.zip(scalars.iter().cycle()).map(|(number, &scalar)| key(scalar, number)));
        if scalars.len() == 1 {
            keys.sort_unstable();
        } else {
            let mut elements: Vec<_> = keys.chunks(scalars.len()).collect();
            elements.sort_unstable();
            keys = elements.concat();
        }
        Self { scalars, keys }
    }

    fn elements(&self) -> std::iter::Peekable<impl Iterator<Item = &[u64]>> {
        self.keys.chunks(self.scalars.len()).peekable()
    }
}

/// Keys are ordered as their numbers are. The zeros are equal, as are all NaNs, which come last.
fn key(scalar: Scalar, number: Number) -> u64 {
    match (scalar.kind, number.as_int(), number.as_f64()) {
        (ScalarKind::Bool | ScalarKind::Uint, int, _) => int.unwrap_or(0) as u64,
        (ScalarKind::Sint, int, _) => int.unwrap_or(0) as u64 ^ SIGN,
        (.., float) if float.is_nan() => u64::MAX,
        (.., float) if float < 0.0 => !float.to_bits(),
        (.., float) => float.to_bits() | SIGN,
    }
}

fn number(scalar: Scalar, key: u64) -> Number {
    match scalar.kind {
        ScalarKind::Bool | ScalarKind::Uint => Number::Int(key.into()),
        ScalarKind::Sint => Number::Int((key ^ SIGN).cast_signed().into()),
        _ => Number::Float(f64::from_bits(if key < SIGN { !key } else { key ^ SIGN })),
    }
}

#[derive(Default)]
struct Unmatched {
    first: Vec<Vec<Number>>,
    count: usize,
}

impl Unmatched {
    fn add(&mut self, scalars: &[Scalar], element: &[u64]) {
        self.count += 1;
        if self.first.len() < KEPT_DIFFERENCES {
            self.first.push(scalars.iter().zip(element).map(|(&scalar, &key)| number(scalar, key)).collect());
        }
    }

    fn words(&self) -> String {
        // The list only counts those that it does not quote, so they need no room.
        let (quoted, all) = (std::cell::RefCell::new(self.first.iter()), vec![(); self.count]);
        words::list(&all, |()| quoted.borrow_mut().next().map(|value| words::element(value)).unwrap_or_default())
    }
}

/// What only `wanted` has and what only `got` has.
fn differences(wanted: &Sorted, got: &Sorted) -> [Unmatched; 2] {
    let (scalars, [mut missing, mut extra]) = (wanted.scalars, <[Unmatched; 2]>::default());
    let (mut wanted, mut got) = (wanted.elements(), got.elements());
    while let (Some(&want), Some(&have)) = (wanted.peek(), got.peek()) {
        let is_same = |scalar, want, have| {
            want == have || matches(scalar, number(scalar, want), number(scalar, have), Tolerance::default())
        };
        let differing =
            scalars.iter().zip(want.iter().zip(have)).find(|&(&it, (&want, &have))| !is_same(it, want, have));
        let order = differing.map_or(Ordering::Equal, |(_, (want, have))| want.cmp(have));
        match order {
            Ordering::Equal => {}
            Ordering::Less => missing.add(scalars, want),
            Ordering::Greater => extra.add(scalars, have),
        }
        wanted.next_if(|_| order.is_le());
        got.next_if(|_| order.is_ge());
    }
    wanted.for_each(|element| missing.add(scalars, element));
    got.for_each(|element| extra.add(scalars, element));
    [missing, extra]
}
