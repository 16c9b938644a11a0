//! Booleans and choices: the operations whose result can be reliable although an operand is tainted.

use super::Code::Core;
use super::Kernel::{Component, Integer, Whole};
use super::{Code, Kernel, Op, Operation, Taint, Word};

pub(super) fn kernel(code: Code) -> Option<Kernel> {
    Some(match code {
        Core(Op::LogicalAnd) => Component(|op, [a, b, ..]| and(op, a, b)),
        Core(Op::LogicalOr) => Component(|op, [a, b, ..]| or(op, a, b)),
        Core(Op::LogicalNot) => Integer(|a, _, _| Some(a ^ 1)),
        Core(Op::LogicalEqual) => Integer(|a, b, _| Some(a ^ b ^ 1)),
        Core(Op::LogicalNotEqual) => Integer(|a, b, _| Some(a ^ b)),
        Core(Op::All) => Whole(|op, x, out| out[0] = x[0].iter().fold(x[0][0], |all, &next| and(op, all, next))),
        Core(Op::Any) => Whole(|op, x, out| out[0] = x[0].iter().fold(x[0][0], |any, &next| or(op, any, next))),
        Core(Op::Select) => {
            Component(|_, [condition, yes, no, _]| tainted(if condition.bits != 0 { yes } else { no }, condition.taint))
        }
        Core(Op::VectorExtractDynamic) => Whole(|op, x, out| {
            let index = x[1][0];
            let chosen = x[0].get(index.bits as usize).copied();
            out[0] = tainted(chosen.unwrap_or(op.integer(None, Taint::NONE)), index.taint);
        }),
        Core(Op::VectorInsertDynamic) => Whole(|_, x, out| {
            let index = x[2][0];
            let outside = index.bits >= out.len() as u64;
            let taint = if outside { index.taint.or(Taint::UNDEFINED_RESULT) } else { index.taint };
            for (i, word) in out.iter_mut().enumerate() {
                *word = tainted(if i as u64 == index.bits { x[1][0] } else { x[0][i] }, taint);
            }
        }),
        _ => return None,
    })
}

impl Operation {
    /// The result of an operation that gives `absorber` whenever one operand is that, whatever the other is.
    #[inline]
    pub(super) fn absorbing(&self, absorber: u64, a: Word, b: Word, bits: u64) -> Word {
        let decides = |word: Word| word.bits == absorber && !word.taint.is_some();
        self.integer(Some(bits), if decides(a) || decides(b) { Taint::NONE } else { a.taint.or(b.taint) })
    }
}

fn and(op: &Operation, a: Word, b: Word) -> Word {
    op.absorbing(0, a, b, a.bits & b.bits)
}

fn or(op: &Operation, a: Word, b: Word) -> Word {
    op.absorbing(1, a, b, a.bits | b.bits)
}

fn tainted(word: Word, taint: Taint) -> Word {
    Word { taint: taint.or(word.taint), ..word }
}
