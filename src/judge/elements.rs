//! The rules that each element must meet on its own.

use std::cmp::Ordering;

use super::scalars::{is_bounded, matches};
use super::values::{Values, Wants};
use super::{Judged, Mismatch, Picture, Pixel, picture, probe, words};
use crate::plan::{Number, Probe, Relation, Tolerance};

pub(super) enum ElementRule<'a> {
    Equal(Wants<'a>),
    AtLeast(Wants<'a>),
    AtMost(Wants<'a>),
    OneOf(Vec<Wants<'a>>),
    /// With the error allowed in each scalar.
    Reference(Wants<'a>, &'a [f64]),
    Probe(Wants<'a>, &'a Probe),
}

pub(super) fn judge(values: &Values, rule: &ElementRule) -> Judged {
    let mut wrong = values
        .copies()
        .flat_map(|copy| (0..values.elements).map(move |index| Element { values, rule, copy, index }))
        .filter(|element| element.is_wrong());
    let Some(first) = wrong.next() else { return Ok(()) };
    let of = values.copies().len() * values.elements;
    Err(Mismatch { count: 1 + wrong.count(), of, picture: first.picture(), ..first.mismatch() }.into())
}

#[derive(Clone, Copy)]
struct Element<'a> {
    values: &'a Values<'a>,
    rule: &'a ElementRule<'a>,
    copy: usize,
    index: usize,
}

impl Element<'_> {
    fn choices(&self) -> &[Wants<'_>] {
        match self.rule {
            ElementRule::Equal(wants)
            | ElementRule::AtLeast(wants)
            | ElementRule::AtMost(wants)
            | ElementRule::Probe(wants, _)
            | ElementRule::Reference(wants, _) => std::slice::from_ref(wants),
            ElementRule::OneOf(choices) => choices,
        }
    }

    /// Its index among the wanted elements.
    fn position(&self) -> usize {
        match self.rule {
            ElementRule::Reference(..) => (self.copy - self.values.copies().start) * self.values.elements + self.index,
            _ => self.index,
        }
    }

    fn tolerance(&self, leaf: usize) -> Tolerance {
        match self.rule {
            ElementRule::Reference(_, errors) => {
                let error = errors.get(self.position() * self.values.leaves.len() + leaf);
                Tolerance { ulp: None, abs: error.copied().filter(|&error| error > 0.0) }
            }
            _ => self.values.check.tolerance,
        }
    }

    fn accepts(&self, leaf: usize, want: Number, got: Number) -> bool {
        let scalar = self.values.leaves[leaf].scalar;
        match self.rule {
            ElementRule::Equal(_) | ElementRule::OneOf(_) | ElementRule::Reference(..) => {
                matches(scalar, want, got, self.tolerance(leaf))
            }
            ElementRule::AtLeast(_) => is_bounded(scalar, want, got, Ordering::Greater),
            ElementRule::AtMost(_) => is_bounded(scalar, want, got, Ordering::Less),
            ElementRule::Probe(_, rule) => probe::accepts(rule, leaf, scalar, want, got),
        }
    }

    /// Its index in the element, what was wanted, and what came.
    fn first_wrong_scalar(&self, wants: Wants) -> Option<(usize, Number, Number)> {
        let pairs = wants.of(self.position()).iter().zip(self.values.read(self.copy, self.index));
        pairs
            .enumerate()
            .filter_map(|(leaf, (&want, got))| Some((leaf, want?, got)))
            .find(|&(leaf, want, got)| !self.accepts(leaf, want, got))
    }

    fn is_wrong(&self) -> bool {
        self.choices().iter().all(|&wants| self.first_wrong_scalar(wants).is_some())
    }

    fn got(&self) -> Vec<Number> {
        self.values.read(self.copy, self.index).collect()
    }

    fn wanted_words(&self) -> String {
        let values = words::list(self.choices(), |wants| words::element(wants.of(self.position())));
        match self.rule {
            ElementRule::Equal(_) | ElementRule::Reference(..) => values,
            ElementRule::AtLeast(_) => format!("at least {values}"),
            ElementRule::AtMost(_) => format!("at most {values}"),
            ElementRule::OneOf(_) => format!("one of {values}"),
            ElementRule::Probe(_, rule) => format!("{}{values}", rule.relation.words()),
        }
    }

    fn mismatch(&self) -> Mismatch {
        let check = self.values.check;
        let path = check.view.element_path(self.index);
        let wrong_scalar = match self.choices() {
            &[only] => self.first_wrong_scalar(only),
            _ => None,
        };
        // Among several choices no one scalar is at fault, so the whole element is quoted.
        let Some((leaf, want, got)) = wrong_scalar else {
            let got = match self.got()[..] {
                [only] => words::json(only),
                ref scalars => words::element(scalars).into(),
            };
            let want = self.wanted_words() + &words::within(check.tolerance);
            return Mismatch::new(self.values.path_in(self.copy, path), want, got);
        };
        let want = match self.rule {
            ElementRule::Equal(_) | ElementRule::OneOf(_) | ElementRule::Reference(..) => {
                words::near(want, self.tolerance(leaf))
            }
            ElementRule::AtLeast(_) => format!("at least {want}").into(),
            ElementRule::AtMost(_) => format!("at most {want}").into(),
            ElementRule::Probe(_, rule) if rule.relation == Relation::Equal && rule.margin(leaf).is_none() => {
                words::json(want)
            }
            ElementRule::Probe(_, rule) => probe::wanted_words(rule, leaf, want).into(),
        };
        let cell = self.values.cell(self.copy, self.index, leaf);
        Mismatch {
            bit_offset: Some(cell.bit_offset()),
            ..Mismatch::new(self.values.path_of(cell), want, words::json(got))
        }
    }

    fn picture(&self) -> Option<Picture> {
        picture::around(&self.values.check.view, self.index, |index| {
            let texel = Self { index, ..*self };
            Pixel { want: texel.wanted_words(), got: words::element(&texel.got()), wrong: texel.is_wrong() }
        })
    }
}
