//! Bounds the error of a float under any rearrangement of the sums and products that made it.
//!
//! Without `NoContraction`, Vulkan lets a compiler use associativity and distributivity ("Evaluation of
//! Expressions"). Whatever it makes of an expression, each of its `n` roundings is relative to no more than the
//! expression's value with every sign made positive. That gives the usual bound of numerical analysis. Small whole
//! numbers stay exact, since every partial result of theirs fits the type.

use super::real::{exponent, format, power_of_two};
use super::{Real, Taint};

/// A division may become a reciprocal and a product. Its 2.5 ULP count as this many roundings more.
const ROUNDINGS_OF_A_RECIPROCAL: u16 = 3;
/// A value that is used twice counts twice, so in a loop the count would double with each turn. No compiler expands
/// an expression that far, so the shorter operand adds at most this many.
const MAX_ROUNDINGS_JOINED: u16 = 16;

/// What a device may do with the floats of one instruction. The default is what devices usually do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FloatRules {
    pub rearranges: bool,
    pub ignores_zero_sign: bool,
    pub assumes_finite: bool,
}

impl FloatRules {
    pub const USUAL: Self = Self { rearranges: false, ignores_zero_sign: false, assumes_finite: false };
}

/// A summary of the sums and products behind a value, small enough for every register to have one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Expression {
    /// Its value if no term cancels another.
    magnitude: f32,
    /// 0 for a value that is not a sum or product.
    roundings: u16,
    /// Every term is a multiple of 2 to this power. It is the least `i8` if a term is inexact.
    grain: i8,
    /// No product of some of a term's factors is above 2 to this power.
    growth: u8,
}

impl Expression {
    pub const NONE: Self = Self { magnitude: 0.0, roundings: 0, grain: 0, growth: 0 };

    fn of(real: Real) -> Self {
        if real.expression.roundings > 0 {
            return real.expression;
        }
        let grain = match real.value {
            _ if real.error != 0.0 => i8::MIN,
            0.0 => i8::MAX,
            value => {
                let lowest_bit = exponent(value) - 52 + (value.to_bits() | 1 << 52).trailing_zeros() as i32;
                lowest_bit.clamp(i8::MIN.into(), i8::MAX.into()) as i8
            }
        };
        Self { magnitude: rounded_up(real.magnitude()), roundings: 0, grain, growth: octaves(real.magnitude()) }
    }

    fn roundings_with(self, other: Self) -> u16 {
        let (longer, shorter) = (self.roundings.max(other.roundings), self.roundings.min(other.roundings));
        longer.saturating_add(shorter.min(MAX_ROUNDINGS_JOINED) + 1)
    }

    fn plus(self, other: Self) -> Self {
        let magnitude = f64::from(self.magnitude) + f64::from(other.magnitude);
        Self {
            magnitude: rounded_up(magnitude),
            roundings: self.roundings_with(other),
            grain: self.grain.min(other.grain),
            growth: self.growth.max(other.growth).max(octaves(magnitude)),
        }
    }

    fn times(self, other: Self) -> Self {
        let is_inexact = self.grain.min(other.grain) == i8::MIN;
        Self {
            magnitude: rounded_up(f64::from(self.magnitude) * f64::from(other.magnitude)),
            roundings: self.roundings_with(other),
            grain: if is_inexact { i8::MIN } else { self.grain.saturating_add(other.grain) },
            growth: self.growth.saturating_add(other.growth),
        }
    }

    /// How far a rearrangement may be from the precise value of the terms.
    fn slack(self, width: u8) -> f64 {
        let (fraction, least) = format(width);
        let (magnitude, grain, growth) = (f64::from(self.magnitude), i32::from(self.grain), i32::from(self.growth));
        let is_exact = magnitude <= power_of_two(grain + fraction + 1) && grain - growth >= least;
        match self.roundings {
            0 | 1 => 0.0,
            _ if growth > 1 - least => f64::INFINITY,
            _ if magnitude == 0.0 || is_exact && self.grain > i8::MIN => 0.0,
            // A partial product may be flushed to zero before the other factors scale it up.
            roundings => f64::from(roundings) * (magnitude * power_of_two(-fraction) + power_of_two(least + growth)),
        }
    }
}

fn rounded_up(value: f64) -> f32 {
    let near = value as f32;
    if f64::from(near) < value { near.next_up() } else { near }
}

/// The least power of two that is not below the magnitude, or 0.
fn octaves(magnitude: f64) -> u8 {
    if magnitude <= 1.0 { 0 } else { (exponent(magnitude.next_down()) + 1).min(u8::MAX.into()) as u8 }
}

impl Real {
    /// `operation` adds its operands in the order in which they are written.
    pub(super) fn free_sum(self, other: Self, operation: fn(Self, Self) -> Self) -> Self {
        self.rearranged(other, operation, || {
            (operation(self.as_written(), other.as_written()), Expression::of(self).plus(Expression::of(other)))
        })
    }

    pub(super) fn free_product(self, other: Self, operation: fn(Self, Self) -> Self) -> Self {
        self.rearranged(other, operation, || {
            (operation(self.as_written(), other.as_written()), Expression::of(self).times(Expression::of(other)))
        })
    }

    /// A quotient distributes over its dividend alone, so the divisor keeps its whole error.
    pub(super) fn free_quotient(self, divisor: Self, operation: fn(Self, Self) -> Self) -> Self {
        self.rearranged(divisor, operation, || {
            let mut reciprocal = Expression::of(operation(self.like(1.0), divisor));
            reciprocal.roundings = ROUNDINGS_OF_A_RECIPROCAL;
            reciprocal.growth = reciprocal.growth.saturating_add(divisor.expression.growth);
            (operation(self.as_written(), divisor), Expression::of(self).times(reciprocal))
        })
    }

    /// A compiler may move terms from one side of a comparison to the other, so the two are one expression.
    pub(super) fn compared_with(self, other: Self) -> Self {
        let is_compound = self.expression.roundings.max(other.expression.roundings) > 0;
        if !self.rules.rearranges || !is_compound || !(self.magnitude() + other.magnitude()).is_finite() {
            return self;
        }
        let slack = Expression::of(self).plus(Expression::of(other)).slack(self.width);
        self.widened(self.error.max(self.as_written().error + slack))
    }

    /// `whole` gives the result without any slack, and the expression that it now ends.
    fn rearranged(
        self,
        other: Self,
        operation: fn(Self, Self) -> Self,
        whole: impl FnOnce() -> (Self, Expression),
    ) -> Self {
        let usual = operation(self, other);
        if !self.rules.rearranges || !usual.is_bounded() || !(self.value + other.value).is_finite() {
            return usual;
        }
        let (as_written, expression) = whole();
        let error = as_written.error + expression.slack(self.width);
        match error > usual.error {
            true => Self { expression, taint: Taint::REARRANGED.as_hint().or(usual.taint), ..usual.widened(error) },
            false => Self { expression, ..usual },
        }
    }

    /// Without the slack of its expression, which that of the longer expression takes in.
    fn as_written(self) -> Self {
        Self { error: (self.error - self.expression.slack(self.width)).max(0.0), ..self }
    }
}
