//! Operations on the bits of integers.

use super::Code::{Core, Glsl as Ext};
use super::Kernel::{Component, Integer};
use super::{Code, Glsl, Kernel, Op, Operation, Word, extended, first_taint, mask, signed};

pub(super) fn kernel(code: Code) -> Option<Kernel> {
    Some(match code {
        Core(Op::BitwiseAnd) => Component(|op, [a, b, ..]| op.absorbing(0, a, b, a.bits & b.bits)),
        Core(Op::BitwiseOr) => Component(|op, [a, b, ..]| op.absorbing(mask(op.width()), a, b, a.bits | b.bits)),
        Core(Op::BitwiseXor) => Integer(|a, b, _| Some(a ^ b)),
        Core(Op::Not) => Integer(|a, _, _| Some(!a)),
        Core(Op::ShiftLeftLogical) => Integer(|a, b, w| (b < w.into()).then(|| a << b)),
        Core(Op::ShiftRightLogical) => Integer(|a, b, w| (b < w.into()).then(|| a >> b)),
        Core(Op::ShiftRightArithmetic) => Integer(|a, b, w| (b < w.into()).then(|| (signed(a, w) >> b) as u64)),
        Core(Op::BitReverse) => Integer(|a, _, w| Some(a.reverse_bits() >> (64 - w))),
        Core(Op::BitCount) => Integer(|a, _, _| Some(a.count_ones().into())),
        Core(Op::BitFieldUExtract) => Component(|op, words| extract(op, words, false)),
        Core(Op::BitFieldSExtract) => Component(|op, words| extract(op, words, true)),
        Core(Op::BitFieldInsert) => Component(|op, words @ [base, insert, offset, count]| {
            let bits = field(op, offset, count).map(|(offset, count)| {
                let field = mask(count).unbounded_shl(offset);
                base.bits & !field | insert.bits.unbounded_shl(offset) & field
            });
            op.integer(bits, first_taint(&words))
        }),
        Ext(Glsl::FindILsb) => Integer(|a, _, _| Some(if a == 0 { u64::MAX } else { a.trailing_zeros().into() })),
        Ext(Glsl::FindUMsb) => Integer(|a, _, _| Some(highest_set(a))),
        Ext(Glsl::FindSMsb) => Integer(|a, _, w| Some(highest_set(if signed(a, w) < 0 { !a & mask(w) } else { a }))),
        _ => return None,
    })
}

fn highest_set(bits: u64) -> u64 {
    bits.checked_ilog2().map_or(u64::MAX, u64::from)
}

/// The offset and width of a bit field, if it lies within the operand.
fn field(op: &Operation, offset: Word, count: Word) -> Option<(u32, u8)> {
    (offset.bits.checked_add(count.bits)? <= op.width().into()).then_some((offset.bits as u32, count.bits as u8))
}

fn extract(op: &Operation, words @ [base, offset, count, _]: [Word; 4], is_signed: bool) -> Word {
    let bits = field(op, offset, count).map(|(offset, count)| match count {
        0 => 0,
        _ => extended(base.bits >> offset, count, is_signed) as u64,
    });
    op.integer(bits, first_taint(&words))
}
