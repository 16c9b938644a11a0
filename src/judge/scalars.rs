//! When one scalar that came back is the one wanted.

use std::cmp::Ordering;

use crate::plan::{Number, Scalar, ScalarKind, Tolerance};

/// Vulkan may round a normalised value to either neighbouring code. The margin keeps a value that is
/// itself a code, but for the rounding of its decimal form, from admitting the next one too.
const ROUNDING_STEPS: f64 = 1.0 - 1e-3;

/// An expected NaN matches any NaN.
pub fn matches(scalar: Scalar, want: Number, got: Number, tolerance: Tolerance) -> bool {
    if want.as_f64().is_nan() { got.as_f64().is_nan() } else { is_close(scalar, want, got, tolerance) }
}

/// Whether `got` lies on `side` of `bound`, or on it.
pub fn is_bounded(scalar: Scalar, bound: Number, got: Number, side: Ordering) -> bool {
    got.compare(bound) == Some(side) || is_close(scalar, bound, got, Tolerance::default())
}

/// A NaN is close to nothing, and an infinity only to itself.
pub fn is_close(scalar: Scalar, want: Number, got: Number, tolerance: Tolerance) -> bool {
    if want.compare(got) == Some(Ordering::Equal) {
        return true;
    }
    if let (Number::Int(want), Number::Int(got)) = (want, got) {
        let distance = want.abs_diff(got);
        return tolerance.ulp.is_some_and(|ulp| distance <= ulp.into())
            || tolerance.abs.is_some_and(|abs| distance <= abs as u128);
    }
    let distance = (want.as_f64() - got.as_f64()).abs();
    if !distance.is_finite() {
        return false;
    }
    if tolerance.abs.is_some_and(|abs| distance <= abs) {
        return true;
    }
    if let Some(one) = scalar.normalised_one() {
        return distance * one < ROUNDING_STEPS + tolerance.ulp.unwrap_or(0) as f64;
    }
    if scalar.kind == ScalarKind::Float && is_rounding(scalar, want.as_f64(), got) {
        return true;
    }
    tolerance.ulp.is_some_and(|ulp| match scalar.kind {
        ScalarKind::Float => {
            rank(scalar, want).zip(rank(scalar, got)).is_some_and(|(want, got)| want.abs_diff(got) <= ulp.into())
        }
        _ => distance <= ulp as f64,
    })
}

/// A wanted value that the type cannot hold is a total, or a channel of a narrow float format, where
/// Vulkan does not say which way it rounds. Either neighbour is right.
fn is_rounding(float: Scalar, want: f64, got: Number) -> bool {
    let code = float.encode(Number::Float(want));
    let nearest = float.decode(code).as_f64();
    let other = if nearest.abs() < want.abs() { code + 1 } else { code.saturating_sub(1) };
    let rounded = float.decode(float.encode(got));
    nearest != want && (rounded.as_f64() == nearest || (float.bits < 32 && float.decode(other) == rounded))
}

/// The position of `number` among the finite floats of this width. Both zeros are at 0.
fn rank(float: Scalar, number: Number) -> Option<i128> {
    let magnitude = float.encode(Number::Float(number.as_f64().abs()));
    let sign = if number.as_f64() < 0.0 { -1 } else { 1 };
    float.decode(magnitude).as_f64().is_finite().then_some(sign * i128::from(magnitude))
}
