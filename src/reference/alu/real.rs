//! Floats with a bound on how far a device may be from them, after Vulkan's "Precision and Operation of
//! SPIR-V Instructions". A device may round either way, skip a rounding, flush denormals, and assume
//! that there is no NaN. An infinity that no overflow made behaves as IEEE 754 says, as it does on usual devices.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::{Expression, FloatRules, Taint, Word};
use crate::plan::{Number, Scalar, ScalarKind};

/// `value` is one that the type can hold. If it is not finite, `error` is infinite, or else 0 for an exact infinity.
#[derive(Clone, Copy, Debug)]
pub(in crate::reference) struct Real {
    pub value: f64,
    pub error: f64,
    pub taint: Taint,
    pub width: u8,
    pub expression: Expression,
    /// Of the instruction that it is an operand of.
    pub rules: FloatRules,
}

/// The bits after the point, and the exponent of the least normal number.
pub(super) fn format(width: u8) -> (i32, i32) {
    match width {
        16 => (10, -14),
        32 => (23, -126),
        _ => (52, -1022),
    }
}

/// 2 to the power `exponent`, which saturates at the denormals' least and at infinity.
pub(super) fn power_of_two(exponent: i32) -> f64 {
    match exponent {
        ..-1022 => f64::from_bits(1 << (exponent + 1074).max(0)),
        _ => f64::from_bits(((exponent.min(1024) + 1023) as u64) << 52),
    }
}

/// Of a normal `f64`: the floor of the logarithm of its magnitude.
pub(super) fn exponent(value: f64) -> i32 {
    (value.abs().to_bits() >> 52) as i32 - 1023
}

pub(in crate::reference) fn ulp(magnitude: f64, width: u8) -> f64 {
    let (fraction, least) = format(width);
    power_of_two(exponent(magnitude).max(least) - fraction)
}

fn scalar(width: u8) -> Scalar {
    Scalar::new(ScalarKind::Float, width)
}

fn nearest(value: f64, width: u8) -> f64 {
    scalar(width).decode(scalar(width).encode(Number::Float(value))).as_f64()
}

impl Real {
    pub fn read(word: Word, width: u8) -> Self {
        Self::read_under(FloatRules::USUAL, word, width)
    }

    pub(super) fn read_under(rules: FloatRules, word: Word, width: u8) -> Self {
        let (value, Word { taint, expression, .. }) = (scalar(width).decode(word.bits).as_f64(), word);
        let taint = if rules.assumes_finite && !value.is_finite() { taint.or(Taint::NON_FINITE) } else { taint };
        Self { value, error: word.error.into(), taint, width, expression, rules }.settled()
    }

    pub fn word(self) -> Word {
        let error = self.error as f32;
        let error = if f64::from(error) < self.error { error.next_up() } else { error };
        let bits = scalar(self.width).encode(Number::Float(self.value));
        Word { bits, taint: self.taint, error, expression: self.expression }
    }

    pub fn constant(value: f64, width: u8) -> Self {
        Self {
            value: 0.0,
            error: 0.0,
            taint: Taint::NONE,
            width,
            expression: Expression::NONE,
            rules: FloatRules::USUAL,
        }
        .rounded(value, 0.0)
    }

    /// A constant of this one's type.
    pub fn like(self, value: f64) -> Self {
        Self { rules: self.rules, ..Self::constant(value, self.width) }
    }

    /// Allows for flushing, overflow and what is not finite.
    fn settled(mut self) -> Self {
        let (fraction, least) = format(self.width);
        let greatest = (2.0 - power_of_two(-fraction)) * power_of_two(1 - least);
        let magnitude = self.value.abs();
        if self.is_exact_infinity() {
            return self;
        }
        if magnitude.is_nan() || self.error.is_nan() || magnitude + self.error > greatest {
            self.error = f64::INFINITY;
        } else if magnitude - self.error < power_of_two(least) {
            self.error = self.error.max(magnitude);
        }
        self
    }

    pub(super) fn is_exact_infinity(self) -> bool {
        self.value.is_infinite() && self.error == 0.0
    }

    /// A value of this type and taint that is not a sum or product.
    fn result(self, value: f64, error: f64) -> Self {
        Self { value, error, expression: Expression::NONE, ..self }.settled()
    }

    pub(super) fn widened(self, error: f64) -> Self {
        Self { error, ..self }.settled()
    }

    /// The correctly rounded result of this type and taint, where the precise one is within `spread` of `precise`.
    pub fn rounded(self, precise: f64, spread: f64) -> Self {
        let value = nearest(precise, self.width);
        let step = ulp(precise.abs() + spread, self.width);
        let error = match (spread == 0.0, value == precise) {
            (true, true) => 0.0,
            (true, false) => step,
            (false, _) => spread + step + (value - precise).abs(),
        };
        self.result(value, error)
    }

    /// Like `rounded`, where `precise` itself lost something in `f64` if `lossy`.
    fn rounded_twice(self, precise: f64, spread: f64, lossy: bool) -> Self {
        self.rounded(precise, if lossy { spread + ulp(precise, 64) } else { spread })
    }

    /// A result that is within `allowance` of the precise one, itself within `spread` of `precise`.
    pub fn approximate(self, precise: f64, spread: f64, allowance: f64) -> Self {
        let value = nearest(precise, self.width);
        self.result(value, spread + allowance + (value - precise).abs())
    }

    /// For bounds given in ULP, where Vulkan asks no more of an `f64` than of an `f32`.
    pub fn ulps(self, count: f64, magnitude: f64) -> f64 {
        count * ulp(magnitude, self.width.min(32))
    }

    /// For a result whose precision is inherited from the formula that computed it. The allowed range is
    /// symmetric about the precise result, so it reaches further than the formula's own.
    pub fn inherited(self) -> Self {
        self.widened(2.0 * self.error)
    }

    /// The same range of results, about a better value.
    pub fn centred_on(self, precise: f64) -> Self {
        let value = nearest(precise, self.width);
        self.result(value, self.error + (value - self.value).abs())
    }

    /// Allows the results of `other` too.
    pub fn or(self, other: Self) -> Self {
        let error = self.error.max(other.error + (other.value - self.value).abs());
        Self { error, ..self.tainting(other.taint) }.settled()
    }

    pub fn tainting(self, taint: Taint) -> Self {
        Self { taint: self.taint.or(taint), ..self }
    }

    pub fn undefined_if(self, undefined: bool) -> Self {
        self.tainting(if undefined { Taint::UNDEFINED_RESULT } else { Taint::NONE })
    }

    pub fn unbounded_if(self, unbounded: bool) -> Self {
        Self { error: if unbounded { f64::INFINITY } else { self.error }, ..self }
    }

    pub fn is_bounded(self) -> bool {
        self.error.is_finite()
    }

    pub fn low(self) -> f64 {
        -(-self).high()
    }

    pub fn high(self) -> f64 {
        match self.value + self.error {
            _ if !self.is_bounded() => f64::INFINITY,
            high if high - self.value < self.error => high.next_up(),
            high => high,
        }
    }

    /// The greatest that a device may have.
    pub fn magnitude(self) -> f64 {
        self.value.abs() + self.error
    }

    /// A result that needs no rounding and lies between `low` and `high`.
    pub fn between(self, value: f64, low: f64, high: f64) -> Self {
        let error = if low == value && high == value { 0.0 } else { (high - value).max(value - low) };
        self.result(value, error).unbounded_if(!self.is_bounded())
    }

    /// For a function that never decreases and whose results need no rounding.
    pub fn stepped(self, function: impl Fn(f64) -> f64) -> Self {
        self.between(function(self.value), function(self.low()), function(self.high()))
    }

    pub fn abs(self) -> Self {
        Self { value: self.value.abs(), ..self }
    }

    pub fn min(self, other: Self) -> Self {
        let both = self.tainting(other.taint).unbounded_if(!other.is_bounded());
        let least =
            both.between(self.value.min(other.value), self.low().min(other.low()), self.high().min(other.high()));
        // What is added to a minimum may be added to each of its operands instead.
        Self { expression: if other.value < self.value { other.expression } else { self.expression }, ..least }
    }

    pub fn max(self, other: Self) -> Self {
        -(-self).min(-other)
    }

    pub fn clamp(self, low: f64, high: f64) -> Self {
        self.stepped(|value| value.clamp(low, high))
    }

    /// To a whole number, where a half may go either way.
    pub fn round(self) -> Self {
        let tie = |value: f64, direction: fn(f64) -> f64| match value.fract().abs() == 0.5 {
            true => direction(value),
            false => value.round(),
        };
        self.between(self.value.round_ties_even(), tie(self.low(), f64::floor), tie(self.high(), f64::ceil))
    }

    pub fn converted(self, width: u8) -> Self {
        match width >= self.width {
            true => Self { width, expression: Expression::NONE, ..self },
            false => Self { width, ..self }.rounded(self.value, self.error),
        }
    }
}

impl Neg for Real {
    type Output = Self;

    fn neg(self) -> Self {
        Self { value: -self.value, ..self }
    }
}

impl Add for Real {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.free_sum(other, Self::sum)
    }
}

impl Sub for Real {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Real {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        self.free_product(other, Self::product)
    }
}

impl Div for Real {
    type Output = Self;

    fn div(self, divisor: Self) -> Self {
        self.free_quotient(divisor, Self::quotient)
    }
}

/// Each is one instruction, with the operands that it was written with.
impl Real {
    fn sum(self, other: Self) -> Self {
        let (sum, both) = (self.value + other.value, self.tainting(other.taint));
        if self.is_exact_infinity() || other.is_exact_infinity() {
            return both.result(sum, 0.0).unbounded_if(!self.is_bounded() || !other.is_bounded());
        }
        let lossy = sum - self.value != other.value || sum - other.value != self.value;
        both.rounded_twice(sum, self.error + other.error, lossy)
    }

    fn product(self, other: Self) -> Self {
        let (product, both) = (self.value * other.value, self.tainting(other.taint));
        if self.is_exact_infinity() || other.is_exact_infinity() {
            return both.result(product, 0.0).unbounded_if(self.may_be_zero() || other.may_be_zero());
        }
        let spread = self.error * other.magnitude() + other.error * self.value.abs();
        // Near underflow the remainder and the spread vanish too.
        let tiny = product.abs() < 1e-290 && self.magnitude() != 0.0 && other.magnitude() != 0.0;
        let lossy = self.width == 64 && (tiny || self.value.mul_add(other.value, -product) != 0.0);
        both.rounded_twice(product, spread, lossy)
    }

    fn quotient(self, divisor: Self) -> Self {
        let (quotient, both) = (self.value / divisor.value, self.tainting(divisor.taint));
        let smallest = divisor.value.abs() - divisor.error;
        let spread = (self.error + quotient.abs() * divisor.error) / smallest;
        let least = format(self.width.min(32)).1;
        let promised = smallest >= power_of_two(least) && divisor.magnitude() <= power_of_two(-least);
        if self.is_exact_infinity() {
            return both.result(quotient, 0.0).unbounded_if(!promised);
        }
        both.approximate(quotient, spread, self.ulps(2.5, quotient.abs() + spread))
            .unbounded_if(!promised)
            .undefined_if(self.value == 0.0 && divisor.value == 0.0)
    }

    fn may_be_zero(self) -> bool {
        self.low() <= 0.0 && self.high() >= 0.0
    }
}
