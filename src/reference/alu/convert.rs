//! Conversions between types, by value and by bits.

use super::Code::{Core, Glsl as Ext};
use super::Kernel::{Component, Float, Integer, Whole};
use super::real::{power_of_two, ulp};
use super::{
    Code, Glsl, Kernel, Op, Operation, Real, Taint, Word, extended, first_taint, inexact_if, is_zero, limits, mask,
    signed,
};
use crate::plan::{Scalar, ScalarKind};

pub(super) fn kernel(code: Code) -> Option<Kernel> {
    Some(match code {
        Core(Op::UConvert) => Integer(|a, _, _| Some(a)),
        Core(Op::SConvert) => Integer(|a, _, w| Some(signed(a, w) as u64)),
        Core(Op::FConvert) => Component(|op, [x, ..]| op.real(x).converted(op.result.scalar.bits).word()),
        Core(Op::ConvertUToF) => Component(|op, [x, ..]| to_float(op, x, false)),
        Core(Op::ConvertSToF) => Component(|op, [x, ..]| to_float(op, x, true)),
        Core(Op::ConvertFToU) => Component(|op, [x, ..]| to_integer(op, x, false)),
        Core(Op::ConvertFToS) => Component(|op, [x, ..]| to_integer(op, x, true)),
        Core(Op::QuantizeToF16) => Float(|x, _, _| {
            let half = x.converted(16).converted(32);
            if half.value.abs() < power_of_two(-14) { half.centred_on(0.0) } else { half }
        }),
        Core(Op::Bitcast) | Ext(Glsl::PackDouble2x32 | Glsl::UnpackDouble2x32) => Whole(bitcast),
        Ext(Glsl::PackUnorm4x8 | Glsl::PackUnorm2x16) => Whole(|op, x, out| out[0] = pack(op, x[0], false)),
        Ext(Glsl::PackSnorm4x8 | Glsl::PackSnorm2x16) => Whole(|op, x, out| out[0] = pack(op, x[0], true)),
        Ext(Glsl::UnpackUnorm4x8 | Glsl::UnpackUnorm2x16) => Whole(|_, x, out| unpack(x[0][0], out, false)),
        Ext(Glsl::UnpackSnorm4x8 | Glsl::UnpackSnorm2x16) => Whole(|_, x, out| unpack(x[0][0], out, true)),
        Ext(Glsl::PackHalf2x16) => Whole(|op, x, out| {
            let half = Scalar::new(ScalarKind::Float, 16);
            out[0] = join(x[0].iter().map(|&word| as_bits(op, op.real(word).converted(16).word(), half)), 16);
        }),
        Ext(Glsl::UnpackHalf2x16) => Whole(|_, x, out| {
            for (i, word) in out.iter_mut().enumerate() {
                *word = Real::read(piece(x[0][0], i, 16), 16).converted(32).word();
            }
        }),
        _ => return None,
    })
}

fn to_float(op: &Operation, word: Word, is_signed: bool) -> Word {
    let whole = extended(word.bits, op.width(), is_signed);
    let near = whole as f64;
    let lost = if near as i128 == whole { 0.0 } else { ulp(near, 64) };
    Real::constant(0.0, op.result.scalar.bits).tainting(word.taint).rounded(near, lost).word()
}

fn to_integer(op: &Operation, word: Word, is_signed: bool) -> Word {
    let x = op.real(word).stepped(f64::trunc);
    let (least, greatest) = limits(op.result.scalar.bits, is_signed);
    let fits = !x.value.is_nan() && (least..=greatest).contains(&(x.value as i128));
    op.integer(fits.then_some(x.value as i128 as u64), x.taint.or(inexact_if(fits && x.error != 0.0)))
}

/// The bits of a float are reliable only if it is exact, and a device may neither drop its sign nor assume it away.
fn as_bits(op: &Operation, word: Word, scalar: Scalar) -> Word {
    let has_loose_sign = op.rules.ignores_zero_sign && is_zero(word, scalar);
    let taint = match scalar.kind {
        ScalarKind::Float if word.error != 0.0 => Taint::INEXACT,
        // The hint says which instruction computed the zero.
        ScalarKind::Float if has_loose_sign && word.taint.is_hint() => word.taint.confirmed(),
        ScalarKind::Float if has_loose_sign && word.bits != 0 => Taint::SIGNED_ZERO,
        ScalarKind::Float if op.rules.assumes_finite && !scalar.decode(word.bits).as_f64().is_finite() => {
            Taint::NON_FINITE
        }
        _ => Taint::NONE,
    };
    Word::new(word.bits, word.taint.or(taint), 0.0)
}

/// The first piece is the lowest.
fn join(pieces: impl DoubleEndedIterator<Item = Word>, width: u8) -> Word {
    pieces.rfold(Word::default(), |high, low| {
        Word::new(high.bits.unbounded_shl(width.into()) | low.bits & mask(width), low.taint.or(high.taint), 0.0)
    })
}

fn piece(word: Word, index: usize, width: u8) -> Word {
    Word { bits: word.bits >> (index * usize::from(width)) & mask(width), ..word }
}

fn bitcast(op: &Operation, operands: &[&[Word]], out: &mut [Word]) {
    let (words, from, to) = (operands[0], op.operands[0].scalar, op.result.scalar);
    for (i, word) in out.iter_mut().enumerate() {
        *word = if from == to {
            words[i]
        } else if from.bits <= to.bits {
            let count = usize::from(to.bits / from.bits);
            join(words[i * count..][..count].iter().map(|&word| as_bits(op, word, from)), from.bits)
        } else {
            let count = usize::from(from.bits / to.bits);
            piece(as_bits(op, words[i / count], from), i % count, to.bits)
        };
    }
}

fn pack(op: &Operation, words: &[Word], is_signed: bool) -> Word {
    let width = 32 / words.len() as u8;
    let codes = words.iter().map(|&word| {
        let x = op.real(word).clamp(if is_signed { -1.0 } else { 0.0 }, 1.0);
        let code = (x * x.like(limits(width, is_signed).1 as f64)).round();
        op.integer(Some(code.value as i64 as u64), first_taint(words).or(inexact_if(code.error != 0.0)))
    });
    join(codes, width)
}

fn unpack(packed: Word, out: &mut [Word], is_signed: bool) {
    let width = 32 / out.len() as u8;
    for (i, word) in out.iter_mut().enumerate() {
        let code = Real::constant(extended(piece(packed, i, width).bits, width, is_signed) as f64, 32);
        *word = (code / code.like(limits(width, is_signed).1 as f64)).clamp(-1.0, 1.0).tainting(packed.taint).word();
    }
}
