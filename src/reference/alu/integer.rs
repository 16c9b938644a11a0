//! Integer arithmetic and comparison. The opcode decides signedness, never the type.

use super::Code::{Core, Glsl as Ext};
use super::Kernel::{Component, Integer, Whole};
use super::{Code, Glsl, Kernel, Op, Operation, Word, extended, first_taint, limits, mask, signed};

pub(super) fn kernel(code: Code) -> Option<Kernel> {
    Some(match code {
        Core(Op::IAdd) => Integer(|a, b, _| Some(a.wrapping_add(b))),
        Core(Op::ISub) => Integer(|a, b, _| Some(a.wrapping_sub(b))),
        Core(Op::IMul) => Component(|op, [a, b, ..]| op.absorbing(0, a, b, a.bits.wrapping_mul(b.bits))),
        Core(Op::SNegate) => Integer(|a, _, _| Some(a.wrapping_neg())),
        Core(Op::UDiv) => Integer(|a, b, _| a.checked_div(b)),
        Core(Op::UMod) => Integer(|a, b, _| a.checked_rem(b)),
        Core(Op::SDiv) => Integer(|a, b, w| {
            let quotient = signed(a, w).checked_div(signed(b, w))?;
            (signed(quotient as u64, w) == quotient).then_some(quotient as u64)
        }),
        // Vulkan defines neither for a negative operand, which is all that they differ in.
        Core(Op::SRem | Op::SMod) => Integer(|a, b, w| a.checked_rem(b).filter(|_| signed(a | b, w) >= 0)),
        Core(Op::IEqual) => Integer(|a, b, _| Some((a == b).into())),
        Core(Op::INotEqual) => Integer(|a, b, _| Some((a != b).into())),
        Core(Op::ULessThan) => Integer(|a, b, _| Some((a < b).into())),
        Core(Op::ULessThanEqual) => Integer(|a, b, _| Some((a <= b).into())),
        Core(Op::UGreaterThan) => Integer(|a, b, _| Some((a > b).into())),
        Core(Op::UGreaterThanEqual) => Integer(|a, b, _| Some((a >= b).into())),
        Core(Op::SLessThan) => Integer(|a, b, w| Some((signed(a, w) < signed(b, w)).into())),
        Core(Op::SLessThanEqual) => Integer(|a, b, w| Some((signed(a, w) <= signed(b, w)).into())),
        Core(Op::SGreaterThan) => Integer(|a, b, w| Some((signed(a, w) > signed(b, w)).into())),
        Core(Op::SGreaterThanEqual) => Integer(|a, b, w| Some((signed(a, w) >= signed(b, w)).into())),
        Core(Op::IAddCarry) => Whole(|op, x, out| halves(op, x, out, false, |a, b| a + b)),
        Core(Op::ISubBorrow) => Whole(|op, x, out| {
            halves(op, x, out, false, |a, b| a - b);
            let borrows = out.len() / 2;
            out[borrows..].iter_mut().for_each(|borrow| borrow.bits &= 1);
        }),
        Core(Op::UMulExtended) => Whole(|op, x, out| halves(op, x, out, false, i128::wrapping_mul)),
        Core(Op::SMulExtended) => Whole(|op, x, out| halves(op, x, out, true, i128::wrapping_mul)),
        Core(Op::UDot | Op::UDotAccSat) => Whole(|op, x, out| out[0] = dot(op, x, [false, false])),
        Core(Op::SDot | Op::SDotAccSat) => Whole(|op, x, out| out[0] = dot(op, x, [true, true])),
        Core(Op::SUDot | Op::SUDotAccSat) => Whole(|op, x, out| out[0] = dot(op, x, [true, false])),
        Ext(Glsl::SAbs) => Integer(|a, _, w| Some(signed(a, w).unsigned_abs())),
        Ext(Glsl::SSign) => Integer(|a, _, w| Some(signed(a, w).signum() as u64)),
        Ext(Glsl::UMin) => Component(|op, [a, b, ..]| op.absorbing(0, a, b, a.bits.min(b.bits))),
        Ext(Glsl::UMax) => Component(|op, [a, b, ..]| op.absorbing(mask(op.width()), a, b, a.bits.max(b.bits))),
        Ext(Glsl::SMin) => Integer(|a, b, w| Some(signed(a, w).min(signed(b, w)) as u64)),
        Ext(Glsl::SMax) => Integer(|a, b, w| Some(signed(a, w).max(signed(b, w)) as u64)),
        Ext(Glsl::UClamp) => Component(|op, words| clamp(op, words, false)),
        Ext(Glsl::SClamp) => Component(|op, words| clamp(op, words, true)),
        _ => return None,
    })
}

fn clamp(op: &Operation, words: [Word; 4], is_signed: bool) -> Word {
    let [x, low, high, _] = words.map(|word| extended(word.bits, op.width(), is_signed));
    op.integer((low <= high).then(|| x.clamp(low, high) as u64), first_taint(&words))
}

/// A result of twice the width: the low halves, then the high ones.
fn halves(op: &Operation, operands: &[&[Word]], out: &mut [Word], is_signed: bool, function: fn(i128, i128) -> i128) {
    let (width, count) = (op.width(), operands[0].len());
    for (i, (a, b)) in operands[0].iter().zip(operands[1]).enumerate() {
        let wide = function(extended(a.bits, width, is_signed), extended(b.bits, width, is_signed));
        out[i] = op.integer(Some(wide as u64), a.taint.or(b.taint));
        out[count + i] = op.integer(Some((wide >> width) as u64), a.taint.or(b.taint));
    }
}

/// Scalar operands are four packed bytes. A third operand is added with saturation, and then any
/// overflow before that last addition is undefined.
fn dot(op: &Operation, operands: &[&[Word]], is_signed: [bool; 2]) -> Word {
    let packed = operands[0].len() == 1;
    let component = |side: usize, i: usize| match packed {
        true => extended(operands[side][0].bits >> (8 * i), 8, is_signed[side]),
        false => extended(operands[side][i].bits, op.width(), is_signed[side]),
    };
    let count = if packed { 4 } else { operands[0].len() };
    let products = (0..count).map(|i| component(0, i).saturating_mul(component(1, i)));
    let taint = first_taint(operands.iter().copied().flatten());
    let Some(accumulator) = operands.get(2) else {
        let low_bits = (0..count).map(|i| (component(0, i) as u64).wrapping_mul(component(1, i) as u64));
        return op.integer(Some(low_bits.fold(0, u64::wrapping_add)), taint);
    };
    let width = op.result.scalar.bits;
    let (least, greatest) = limits(width, is_signed[0]);
    let gains = products.clone().filter(|&product| product > 0).fold(0, i128::saturating_add);
    let losses = products.filter(|&product| product < 0).fold(0, i128::saturating_add);
    let total = || (gains + losses + extended(accumulator[0].bits, width, is_signed[0])).clamp(least, greatest) as u64;
    op.integer((losses >= least && gains <= greatest).then(total), taint)
}
