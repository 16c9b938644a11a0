//! One scalar in a register, with what is known about how far it can be trusted.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Word {
    /// Zero-extended. A boolean is 0 or 1.
    pub bits: u64,
    pub doubt: Doubt,
    /// For a float, how far any conformant device's value may lie from this one: 0 if it is exact,
    /// infinite if nothing bounds it.
    pub error: f32,
}

impl Word {
    pub const fn exact(bits: u64) -> Self {
        Self { bits, doubt: Doubt::NONE, error: 0.0 }
    }

    pub fn float(value: f32, error: f32) -> Self {
        Self { bits: value.to_bits().into(), doubt: Doubt::NONE, error }
    }

    pub fn as_f32(self) -> f32 {
        f32::from_bits(self.bits as u32)
    }

    /// The same value, in doubt for this reason too.
    #[must_use]
    pub fn doubted(self, doubt: Doubt) -> Self {
        Self { doubt: self.doubt.or(doubt), ..self }
    }
}

/// Why a value cannot be relied on. It spreads to everything computed from the value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Doubt(pub u32);

impl Doubt {
    pub const NONE: Self = Self(0);
    /// The operation's result is undefined for these operands. The interpreter replaces this mark
    /// with one that names the instruction.
    pub const UNDEFINED_RESULT: Self = Self(1);
    /// A discrete result depends on rounding that devices may do differently. Replaced likewise.
    pub const INEXACT: Self = Self(2);

    /// Two inexact values that look like one computation done twice are compared. Replaced likewise.
    pub const TWINS: Self = Self(3);

    pub const fn is_some(self) -> bool {
        self.0 != 0
    }

    #[must_use]
    pub const fn or(self, other: Self) -> Self {
        if self.is_some() { self } else { other }
    }
}
