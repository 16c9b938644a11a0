//! The instructions that compute values from values. Each result says how far a conformant device may differ
//! from it: a taint where the specifications leave it open, and for a float a bound on the error.
//!
//! The bounds hold for one instruction at a time, and for a multiplication fused with an addition. Under
//! [`FloatRules`] that say so, they also cover a compiler that rearranges a longer expression.

mod bits;
mod combine;
mod convert;
mod coop_matrix;
mod decorated;
mod elementary;
mod expression;
mod float;
mod integer;
mod linear;
mod logic;
mod real;
mod relaxed;
#[cfg(test)]
mod tests;

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{GlslStd450Op as Glsl, Op};

pub use combine::{combine, difference, identity};
pub use expression::{Expression, FloatRules};
pub(super) use real::{Real, ulp};

use super::{Taint, Word};
use crate::plan::{Scalar, ScalarKind};

/// A scalar is 1×1 and a vector has one column. A struct has the shape of its first member.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub scalar: Scalar,
    pub rows: u8,
    pub columns: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Code {
    Core(Op),
    Glsl(Glsl),
}

/// All but `Whole` work on each component, and repeat an operand that is a scalar.
#[derive(Clone, Copy, Debug)]
enum Kernel {
    /// From two operands and the width of the first. `None` is undefined. The result need not be masked.
    Integer(fn(u64, u64, u8) -> Option<u64>),
    Float(fn(Real, Real, Real) -> Real),
    Component(fn(&Operation, [Word; 4]) -> Word),
    Whole(fn(&Operation, &[&[Word]], &mut [Word])),
}

#[derive(Clone, Copy, Debug)]
pub struct Operation {
    kernel: Kernel,
    result: Shape,
    /// The first stands in for any that is missing.
    operands: [Shape; 3],
    /// Whether it means the same with `f16` in place of each `f32`.
    has_half_form: bool,
    /// Whether it says how its two operands differ, and passes their taints on.
    pub seeks_difference: bool,
    /// Whether it makes new floats by arithmetic, and does not just move or convert them.
    computes_floats: bool,
    rules: FloatRules,
}

impl Operation {
    /// `glsl_ext` says that an `OpExtInst` is of GLSL.std.450. `operands` are the shapes of the values
    /// that the instruction takes, without the instruction set. `None`: not an operation on values.
    pub fn decode(instruction: &Instruction, glsl_ext: bool, result: Shape, operands: &[Shape]) -> Option<Self> {
        let code = match (instruction.class.opcode, instruction.operands.get(1)) {
            (Op::ExtInst, Some(&Operand::LiteralExtInstInteger(number))) if glsl_ext => {
                Code::Glsl(Glsl::from_u32(number)?)
            }
            (op, _) => Code::Core(op),
        };
        Self::new(code, result, operands)
    }

    fn new(code: Code, result: Shape, operands: &[Shape]) -> Option<Self> {
        let families = [
            integer::kernel,
            logic::kernel,
            float::kernel,
            convert::kernel,
            bits::kernel,
            elementary::kernel,
            linear::kernel,
        ];
        let kernel = families.iter().find_map(|family| family(code))?;
        let first = *operands.first()?;
        let operands = [0, 1, 2].map(|index| *operands.get(index).unwrap_or(&first));
        let has_half_form = convert::kernel(code).is_none() && code != Code::Glsl(Glsl::FrexpStruct);
        let seeks_difference = matches!(code, Code::Core(Op::IEqual | Op::INotEqual) | Code::Glsl(Glsl::Distance));
        let is_arithmetic = [float::kernel, elementary::kernel, linear::kernel].iter().any(|it| it(code).is_some());
        let has_a_sign = !matches!(code, Code::Core(Op::Transpose) | Code::Glsl(Glsl::FAbs));
        let computes_floats = is_arithmetic && has_a_sign && result.scalar.kind == ScalarKind::Float;
        Some(Self {
            kernel,
            result,
            operands,
            has_half_form,
            seeks_difference,
            computes_floats,
            rules: FloatRules::USUAL,
        })
    }

    #[must_use]
    pub fn under(self, rules: FloatRules) -> Self {
        Self { rules, ..self }
    }

    /// Matrices are in column-major order, and the members of a struct follow one another.
    #[inline]
    pub fn apply(&self, operands: &[&[Word]], result: &mut [Word]) {
        let last = operands.len() - 1;
        let at = |operand: usize, component: usize| {
            let words = operands[operand.min(last)];
            words[component.min(words.len() - 1)]
        };
        match self.kernel {
            Kernel::Integer(function) => {
                for (i, word) in result.iter_mut().enumerate() {
                    let (a, b) = (at(0, i), at(1, i));
                    *word = self.integer(function(a.bits, b.bits, self.width()), a.taint.or(b.taint));
                }
            }
            Kernel::Float(function) => {
                for (i, word) in result.iter_mut().enumerate() {
                    *word = function(self.real(at(0, i)), self.real(at(1, i)), self.real(at(2, i))).word();
                }
            }
            Kernel::Component(function) => {
                for (i, word) in result.iter_mut().enumerate() {
                    *word = function(self, [at(0, i), at(1, i), at(2, i), at(3, i)]);
                }
            }
            Kernel::Whole(function) => function(self, operands, result),
        }
        if self.rules.ignores_zero_sign && self.computes_floats {
            for word in result.iter_mut().filter(|word| word.error == 0.0 && is_zero(**word, self.result.scalar)) {
                word.taint = Taint::SIGNED_ZERO.as_hint().or(word.taint);
            }
        }
    }

    /// Of the first operand.
    fn width(&self) -> u8 {
        self.operands[0].scalar.bits
    }

    /// An operand that has the type of the first.
    fn real(&self, word: Word) -> Real {
        Real::read_under(self.rules, word, self.width())
    }

    /// An integer or boolean result; `None` is undefined.
    #[inline]
    fn integer(&self, bits: Option<u64>, taint: Taint) -> Word {
        match bits {
            Some(bits) => Word::new(bits & mask(self.result.scalar.bits), taint, 0.0),
            None => Word::new(0, taint.or(Taint::UNDEFINED_RESULT), 0.0),
        }
    }
}

fn first_taint<'w>(words: impl IntoIterator<Item = &'w Word>) -> Taint {
    words.into_iter().fold(Taint::NONE, |taint, word| taint.or(word.taint))
}

/// Of a float, with either sign.
fn is_zero(word: Word, float: Scalar) -> bool {
    word.bits & mask(float.bits - 1) == 0
}

fn inexact_if(ambiguous: bool) -> Taint {
    if ambiguous { Taint::INEXACT } else { Taint::NONE }
}

#[inline]
fn mask(width: u8) -> u64 {
    u64::MAX.checked_shr(64 - u32::from(width)).unwrap_or(0)
}

#[inline]
fn signed(bits: u64, width: u8) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
}

fn extended(bits: u64, width: u8, is_signed: bool) -> i128 {
    if is_signed { signed(bits, width).into() } else { (bits & mask(width)).into() }
}

/// The least and greatest integer of a type.
fn limits(width: u8, is_signed: bool) -> (i128, i128) {
    let all = i128::from(mask(width));
    if is_signed { (-(all >> 1) - 1, all >> 1) } else { (0, all) }
}
