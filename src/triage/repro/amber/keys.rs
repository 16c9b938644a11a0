//! Maps the scalars of every type to 64-bit keys of the same order, so that each rule is a range of keys.
//!
//! A code is moved to the top of the key. The zeros of a float share one key, and its NaNs have the last.
//! `key` in `checker.glsl` does the same on the device.

use std::ops::RangeInclusive;

use crate::plan::{Number, Scalar, ScalarKind};

pub(super) type Keys = RangeInclusive<u64>;

pub(super) const ANY: Keys = 0..=u64::MAX;
pub(super) const NAN: Keys = u64::MAX..=u64::MAX;
const SIGN: u64 = 1 << 63;

/// The short floats have no sign, and leave room for one.
pub(super) fn shift(scalar: Scalar) -> u32 {
    64 - u32::from(scalar.bits) - u32::from(scalar.kind == ScalarKind::Float && scalar.bits < 16)
}

pub(super) fn key(scalar: Scalar, number: Number) -> u64 {
    let code = scalar.encode(number) << shift(scalar);
    match scalar.kind {
        ScalarKind::Bool | ScalarKind::Uint | ScalarKind::Unorm => code,
        ScalarKind::Sint | ScalarKind::Snorm => code ^ SIGN,
        ScalarKind::Float if number.as_f64().is_nan() => u64::MAX,
        ScalarKind::Float if code & SIGN == 0 => code | SIGN,
        ScalarKind::Float => code.wrapping_neg(),
    }
}

pub(super) fn number(scalar: Scalar, key: u64) -> Number {
    let code = match scalar.kind {
        ScalarKind::Bool | ScalarKind::Uint | ScalarKind::Unorm => key,
        ScalarKind::Float if key < SIGN => key.wrapping_neg(),
        ScalarKind::Sint | ScalarKind::Snorm | ScalarKind::Float => key ^ SIGN,
    };
    scalar.decode(code >> shift(scalar))
}

/// The keys of the values that `accepts` takes, which form one range around `want`. The judge's own
/// comparisons are searched, so that no rule of tolerance or rounding is written twice.
pub(super) fn accepted(scalar: Scalar, want: Number, accepts: impl Fn(Number) -> bool) -> Keys {
    let shift = shift(scalar);
    let step = |key: u64| i128::from(key >> shift);
    let [least, most] = match scalar.kind {
        ScalarKind::Float if scalar.bits < 16 => [0.0, f64::INFINITY].map(|end| step(key(scalar, Number::Float(end)))),
        ScalarKind::Float => [-f64::INFINITY, f64::INFINITY].map(|end| step(key(scalar, Number::Float(end)))),
        ScalarKind::Bool => [0, 1],
        _ => [0, step(u64::MAX)],
    };
    let holds = |at: i128| (least..=most).contains(&at) && accepts(number(scalar, (at as u64) << shift));
    let near = step(key(scalar, want));
    let Some(inside) = [near, near - 1, near + 1, least, most].into_iter().find(|&at| holds(at)) else {
        return if accepts(Number::Float(f64::NAN)) { NAN } else { RangeInclusive::new(1, 0) };
    };
    let edge = |mut outside: i128| {
        let mut inside = inside;
        if !holds(inside + (outside - inside).signum()) {
            return inside;
        }
        while inside.abs_diff(outside) > 1 {
            let middle = inside.midpoint(outside);
            *(if holds(middle) { &mut inside } else { &mut outside }) = middle;
        }
        inside
    };
    (edge(least - 1) as u64) << shift..=(edge(most + 1) as u64) << shift
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::judge::matches;
    use crate::plan::Tolerance;

    #[test]
    fn a_range_holds_exactly_the_codes_that_the_judge_accepts() {
        let floats = [-1.0, 0.0, 0.3, 1.0].map(Number::Float);
        for (kind, bits) in
            [(ScalarKind::Float, 16), (ScalarKind::Float, 11), (ScalarKind::Snorm, 8), (ScalarKind::Unorm, 8)]
        {
            let scalar = Scalar::new(kind, bits);
            for want in floats.into_iter().chain([Number::Float(f64::NAN)]).filter_map(|want| scalar.hold(want)) {
                for (ulp, abs) in [(None, None), (Some(3), None), (None, Some(0.4))] {
                    let accepts = |got| matches(scalar, want, got, Tolerance { ulp, abs });
                    let keys = accepted(scalar, want, accepts);
                    for got in (0..1 << bits).map(|code| scalar.decode(code)) {
                        assert_eq!(keys.contains(&key(scalar, got)), accepts(got), "{scalar}: {got} for {want}");
                    }
                }
            }
        }
    }
}
