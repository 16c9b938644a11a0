//! When one scalar meets a probe, by Amber's arithmetic.
//!
//! Amber also lets a NaN pass `<` and `>`, and anything pass within a percentage of an infinity. Those
//! would hide wrong answers, so here they fail.

use std::cmp::Ordering;

use half::f16;

use crate::plan::{Margin, Number, Probe, Relation, Scalar, ScalarKind, srgb_to_linear};

/// What Amber reads where a 16-bit float is infinite.
const HALF_INFINITY: f64 = 65536.0;

pub(super) fn accepts(probe: &Probe, member: usize, scalar: Scalar, want: Number, got: Number) -> bool {
    let got = if is_encoded(probe, member) { Number::Float(srgb_to_linear(got.as_f64())) } else { got };
    let holds = |got: Number| {
        let order = got.compare(want);
        match probe.relation {
            Relation::Equal => is_equal(want, got, probe.margin(member)),
            Relation::Unequal => !is_equal(want, got, probe.margin(member)),
            Relation::Less => order.is_some_and(Ordering::is_lt),
            Relation::AtMost => order.is_some_and(Ordering::is_le),
            Relation::Greater => order.is_some_and(Ordering::is_gt),
            Relation::AtLeast => order.is_some_and(Ordering::is_ge),
        }
    };
    holds(got) || half_as_amber_reads_it(scalar, got.as_f64()).is_some_and(|read| holds(Number::Float(read)))
}

fn is_encoded(probe: &Probe, member: usize) -> bool {
    probe.is_srgb && member < 3
}

/// Scripts were written against this reading, so it passes as well as the true one.
fn half_as_amber_reads_it(scalar: Scalar, got: f64) -> Option<f64> {
    match scalar == Scalar::new(ScalarKind::Float, 16) {
        true if got.abs() < f16::MIN_POSITIVE.into() => Some(0.0),
        true if got.is_infinite() => Some(HALF_INFINITY.copysign(got)),
        _ => None,
    }
}

fn is_equal(want: Number, got: Number, margin: Option<Margin>) -> bool {
    let (wanted, came) = (want.as_f64(), got.as_f64());
    if !wanted.is_finite() || !came.is_finite() {
        return wanted == came || (wanted.is_nan() && came.is_nan());
    }
    let distance = match (want, got) {
        (Number::Int(want), Number::Int(got)) => want.abs_diff(got) as f64,
        _ => (wanted - came).abs(),
    };
    distance
        <= match margin {
            None => 0.0,
            Some(Margin::Absolute(most)) => most,
            Some(Margin::PercentOfWanted(percent)) => percent / 100.0 * wanted.abs(),
            Some(Margin::PercentOfGot(percent)) => percent / 100.0 * came.abs(),
        }
}

/// `less than 3`, or `0.5 within 0.002`.
pub(super) fn wanted_words(probe: &Probe, member: usize, want: Number) -> String {
    let within = probe.margin(member).map(|margin| format!(" within {margin}")).unwrap_or_default();
    let decoded = if is_encoded(probe, member) { ", once decoded from sRGB" } else { "" };
    format!("{}{want}{within}{decoded}", probe.relation.words())
}
