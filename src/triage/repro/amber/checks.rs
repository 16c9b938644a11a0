//! Writes each check as `EXPECT`s where those are equivalent, and otherwise uses a checker shader.

use std::cmp::Ordering;
use std::fmt::Write;
use std::ops::Range;

use super::keys::{self, Keys};
use super::resources::{has_word_channels, literal, texel_format};
use super::{Script, name_of};
use crate::judge::{is_bounded, matches};
use crate::plan::{Check, Format, Number, Plan, Rule, Scalar, ScalarKind, Source, Tolerance, Wanted};
use crate::report::inert_line;

const VALUES_ON_A_LINE: usize = 16;

pub(super) fn describe(check: &Check) -> String {
    let rule = match check.rule {
        Rule::OneOf(_) => "choice of values",
        Rule::AtLeast(_) => "lower bound",
        Rule::AtMost(_) => "upper bound",
        Rule::Sum(_) => "sum",
        Rule::Permutation(_) => "permutation",
        _ if check.tolerance != Tolerance::default() => "approximate values",
        _ => "values",
    };
    format!("the {rule} of {}", check.view.path())
}

pub(super) fn copies(check: &Check) -> Range<usize> {
    check.copies.as_ref().map_or(0..1, |copies| copies.indices.clone())
}

/// A list that covers one element stands for every element.
pub(super) fn wants_of(wanted: &Wanted, width: usize, element: usize) -> &[Option<Number>] {
    &wanted[element * width % wanted.len()..][..width]
}

pub(super) fn equal(scalar: Scalar, want: Number, tolerance: Tolerance) -> Keys {
    keys::accepted(scalar, want, |got| matches(scalar, want, got, tolerance))
}

impl Script {
    pub(super) fn check(&mut self, plan: &Plan, source: Source, check: &Check) {
        let (name, rule) = (name_of(plan, source), describe(check));
        let _ = writeln!(self.commands, "\n# Checks {}.", inert_line(&rule));
        let format = match source {
            Source::Buffer(buffer) => texel_format(plan, buffer),
            Source::Image(image) => Some(plan.images[image].format),
            Source::Plane(_) | Source::SamplesPassed => None,
        };
        let tools = self.tools;
        let written = match &check.rule {
            Rule::Sum(wanted) => self.check_sum(&name, check, wanted),
            Rule::Permutation(wanted) => self.check_permutation(&name, check, wanted),
            Rule::OneOf(choices) => {
                self.check_each(&name, format, check, &Vec::from_iter(choices));
                Ok(())
            }
            Rule::Equal(wanted) | Rule::AtLeast(wanted) | Rule::AtMost(wanted) | Rule::Reference { wanted, .. } => {
                self.check_each(&name, format, check, &[wanted]);
                Ok(())
            }
            Rule::Probe(_) | Rule::Like(_) => Err("only an Amber file has such a rule"),
        };
        match written {
            Ok(()) => self.export.by_shader.extend((self.tools > tools).then_some(rule)),
            Err(why) => self.export.unchecked.push((check.place.clone(), format!("{rule}, since {why}"))),
        }
    }

    fn check_each(&mut self, name: &str, format: Option<Format>, check: &Check, choices: &[&Wanted]) {
        let leaves = check.view.element.leaves();
        let longest = choices.iter().map(|wanted| wanted.len()).max().unwrap_or(0);
        let mut ranges = Vec::new();
        for element in 0..longest.checked_div(leaves.len()).unwrap_or(0) {
            for wanted in choices {
                for (index, (leaf, want)) in leaves.iter().zip(wants_of(wanted, leaves.len(), element)).enumerate() {
                    let at = element * leaves.len() + index;
                    ranges.push(want.map_or(keys::ANY, |want| accepted(check, leaf.scalar, want, at)));
                }
            }
        }
        if ranges.iter().all(|keys| *keys == keys::ANY) {
            return;
        }
        match (choices.len() == 1).then(|| direct(name, format, check, &ranges)).flatten() {
            Some(lines) => self.commands += &lines,
            None => self.check_elements(name, check, choices.len(), &ranges),
        }
    }
}

/// `at` is the scalar's place in the rule's list.
fn accepted(check: &Check, scalar: Scalar, want: Number, at: usize) -> Keys {
    let bounded = |side| keys::accepted(scalar, want, |got| is_bounded(scalar, want, got, side));
    match &check.rule {
        Rule::AtLeast(_) => bounded(Ordering::Greater),
        Rule::AtMost(_) => bounded(Ordering::Less),
        Rule::Reference { errors, .. } => {
            equal(scalar, want, Tolerance { ulp: None, abs: errors.get(at).copied().filter(|&error| error > 0.0) })
        }
        _ => equal(scalar, want, check.tolerance),
    }
}

/// A buffer without a `format` is declared as words, so there Amber compares bits, as unsigned integers.
fn direct(name: &str, format: Option<Format>, check: &Check, ranges: &[Keys]) -> Option<String> {
    if format.is_some_and(|format| !has_word_channels(format)) {
        return None;
    }
    let (leaves, stride) = (check.view.element.leaves(), check.copies.as_ref().map_or(0, |copies| copies.stride));
    let start = |copy| (0..check.view.element_count()).map(move |at| copy * stride + check.view.element_offset(at));
    let scalars = copies(check).flat_map(start).flat_map(|start| leaves.iter().map(move |leaf| (start, leaf)));
    let comparator = match check.rule {
        Rule::AtLeast(_) => "GE",
        Rule::AtMost(_) => "LE",
        _ => "EQ",
    };
    let mut values = Vec::new();
    for ((start, leaf), keys) in scalars.zip(ranges.iter().cycle()).filter(|(_, keys)| **keys != keys::ANY) {
        let (scalar, offset) = (leaf.scalar, start + leaf.offset);
        let number = keys::number(scalar, if comparator == "LE" { *keys.end() } else { *keys.start() });
        let is_sayable = match comparator {
            "EQ" => {
                keys.start() == keys.end() && *keys != keys::NAN && scalar.bits >= 32 && scalar.kind != ScalarKind::Bool
            }
            _ => scalar == Scalar::U32 && !keys.is_empty(),
        };
        // The two zeros of a float differ in their bits.
        if !is_sayable || format.is_none() && number == Number::Float(0.0) {
            return None;
        }
        if format.is_some() {
            values.push((offset, literal(number)?));
        } else {
            let words = (0..scalar.bytes() / 4).map(|word| (word, (scalar.encode(number) >> (32 * word)) as u32));
            values.extend(words.map(|(word, bits)| (offset + 4 * word, bits.to_string())));
        }
    }
    expectations(name, comparator, format.map_or(4, Format::texel_bytes), values)
}

/// For words at these offsets. `None` if a run of them starts within an element of `unit` bytes.
pub(super) fn expectations(
    name: &str,
    comparator: &str,
    unit: usize,
    values: impl IntoIterator<Item = (usize, String)>,
) -> Option<String> {
    let (values, mut lines) = (Vec::from_iter(values), String::new());
    for run in values.chunk_by(|one, next| one.0 + 4 == next.0).flat_map(|run| run.chunks(VALUES_ON_A_LINE)) {
        if run[0].0 % unit != 0 {
            return None;
        }
        let words: Vec<_> = run.iter().map(|(_, value)| value.as_str()).collect();
        let _ = writeln!(lines, "EXPECT {name} IDX {} {comparator} {}", run[0].0, words.join(" "));
    }
    Some(lines)
}
