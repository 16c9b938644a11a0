//! The arithmetic inside atomics, subgroup operations and derivatives.

use super::Code::{Core, Glsl as Ext};
use super::{FloatRules, Glsl, Op, Operation, Real, Shape, Taint, Word, mask};
use crate::plan::{Number, Scalar};

/// What an atomic read-modify-write stores over `old`, or one step of a subgroup reduction. Any
/// other opcode gives an undefined result.
pub fn combine(op: Op, scalar: Scalar, rules: FloatRules, old: Word, value: Word) -> Word {
    let one = Word::exact(1);
    let (code, value) = match op {
        Op::AtomicExchange | Op::AtomicStore => return value,
        Op::AtomicFMinEXT | Op::GroupNonUniformFMin => (Ext(Glsl::FMin), value),
        Op::AtomicFMaxEXT | Op::GroupNonUniformFMax => (Ext(Glsl::FMax), value),
        Op::AtomicIIncrement => (Core(Op::IAdd), one),
        Op::AtomicIDecrement => (Core(Op::ISub), one),
        Op::AtomicIAdd | Op::GroupNonUniformIAdd => (Core(Op::IAdd), value),
        Op::AtomicISub => (Core(Op::ISub), value),
        Op::GroupNonUniformIMul => (Core(Op::IMul), value),
        Op::AtomicFAddEXT | Op::GroupNonUniformFAdd => (Core(Op::FAdd), value),
        Op::GroupNonUniformFMul => (Core(Op::FMul), value),
        Op::AtomicSMin | Op::GroupNonUniformSMin => (Ext(Glsl::SMin), value),
        Op::AtomicUMin | Op::GroupNonUniformUMin => (Ext(Glsl::UMin), value),
        Op::AtomicSMax | Op::GroupNonUniformSMax => (Ext(Glsl::SMax), value),
        Op::AtomicUMax | Op::GroupNonUniformUMax => (Ext(Glsl::UMax), value),
        Op::AtomicAnd | Op::GroupNonUniformBitwiseAnd => (Core(Op::BitwiseAnd), value),
        Op::AtomicOr | Op::GroupNonUniformBitwiseOr => (Core(Op::BitwiseOr), value),
        Op::AtomicXor | Op::GroupNonUniformBitwiseXor | Op::GroupNonUniformLogicalXor => (Core(Op::BitwiseXor), value),
        Op::GroupNonUniformLogicalAnd => (Core(Op::LogicalAnd), value),
        Op::GroupNonUniformLogicalOr => (Core(Op::LogicalOr), value),
        _ => (Core(Op::Nop), value),
    };
    let shape = Shape { scalar, rows: 1, columns: 1 };
    let mut result = [Word { taint: Taint::UNDEFINED_RESULT, ..old }];
    if let Some(operation) = Operation::new(code, shape, &[shape]) {
        operation.under(rules).apply(&[&[old], &[value]], &mut result);
    }
    result[0]
}

/// What an exclusive scan gives its first invocation.
pub fn identity(op: Op, scalar: Scalar) -> Word {
    let all = mask(scalar.bits);
    let bits = match op {
        Op::GroupNonUniformIMul | Op::GroupNonUniformLogicalAnd => 1,
        Op::GroupNonUniformUMin | Op::GroupNonUniformBitwiseAnd => all,
        Op::GroupNonUniformSMin => all >> 1,
        Op::GroupNonUniformSMax => all ^ all >> 1,
        Op::GroupNonUniformFMul => scalar.encode(Number::Float(1.0)),
        Op::GroupNonUniformFMin => scalar.encode(Number::Float(f64::INFINITY)),
        Op::GroupNonUniformFMax => scalar.encode(Number::Float(f64::NEG_INFINITY)),
        _ => 0,
    };
    Word::exact(bits)
}

/// The float `a - b`.
pub fn difference(scalar: Scalar, rules: FloatRules, a: Word, b: Word) -> Word {
    (Real::read_under(rules, a, scalar.bits) - Real::read_under(rules, b, scalar.bits)).word()
}
