//! One scalar in a register, with what is known about how far it can be trusted.

use super::alu::Expression;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Word {
    /// Zero-extended. A boolean is 0 or 1.
    pub bits: u64,
    pub taint: Taint,
    /// For a float, how far any conformant device's value may lie from this one: 0 if it is exact,
    /// infinite if nothing bounds it.
    pub error: f32,
    /// For a float in a strict world, the sums and products that made it.
    pub expression: Expression,
}

impl Word {
    pub const fn exact(bits: u64) -> Self {
        Self::new(bits, Taint::NONE, 0.0)
    }

    pub const fn new(bits: u64, taint: Taint, error: f32) -> Self {
        Self { bits, taint, error, expression: Expression::NONE }
    }

    pub fn float(value: f32, error: f32) -> Self {
        Self::new(value.to_bits().into(), Taint::NONE, error)
    }

    pub fn as_f32(self) -> f32 {
        f32::from_bits(self.bits as u32)
    }

    /// The same value, tainted for this reason too.
    #[must_use]
    pub fn tainted(self, taint: Taint) -> Self {
        Self { taint: self.taint.or(taint), ..self }
    }
}

/// Why a value cannot be relied on. It spreads to everything computed from the value.
///
/// A *hint* spreads in the same way, but leaves the value reliable. It only remembers an instruction, so that a
/// message can name the line at which a device may have gone another way. Any real taint replaces it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Taint(pub u32);

impl Taint {
    pub const NONE: Self = Self(0);
    /// The operation's result is undefined for these operands. The interpreter replaces this mark, and each of
    /// the next ones, with one that names the instruction.
    pub const UNDEFINED_RESULT: Self = Self(1);
    /// A discrete result depends on rounding that devices may do differently.
    pub const INEXACT: Self = Self(2);
    /// Two inexact values that look like one computation done twice are compared.
    pub const TWINS: Self = Self(3);
    /// The error bound allows for another order of the operations.
    pub const REARRANGED: Self = Self(4);
    /// A zero may have either sign.
    pub const SIGNED_ZERO: Self = Self(5);
    /// An operand is an infinity or a NaN, which a device may assume that it never is.
    pub const NON_FINITE: Self = Self(6);
    /// The first that stands for an instruction's own cause.
    pub(super) const FIRST_CAUSE: u32 = 7;

    const HINT: u32 = 1 << 31;

    /// False for a hint.
    pub const fn is_some(self) -> bool {
        self.0 as i32 > 0
    }

    pub const fn is_hint(self) -> bool {
        self.0 & Self::HINT != 0
    }

    #[must_use]
    pub const fn as_hint(self) -> Self {
        Self(self.0 | Self::HINT)
    }

    /// A hint as a real taint with the same cause.
    #[must_use]
    pub const fn confirmed(self) -> Self {
        Self(self.0 & !Self::HINT)
    }

    #[must_use]
    pub const fn or(self, other: Self) -> Self {
        if self.0 == 0 || (self.is_hint() && other.is_some()) { other } else { self }
    }
}
