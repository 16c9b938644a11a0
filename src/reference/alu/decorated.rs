//! The decorations that change an operation: a conversion's rounding mode, and a promise not to wrap.

use rspirv::spirv::FPRoundingMode as Mode;

use super::Kernel::{Component, Integer};
use super::real::ulp;
use super::{Op, Operation, Word, extended, limits};

impl Operation {
    /// For an `OpFConvert`.
    pub fn rounding(self, mode: Mode) -> Self {
        let kernel = Component(match mode {
            Mode::RTE => |op, [x, ..]| convert(op, x, f64::round_ties_even),
            Mode::RTZ => |op, [x, ..]| convert(op, x, f64::trunc),
            Mode::RTP => |op, [x, ..]| convert(op, x, f64::ceil),
            Mode::RTN => |op, [x, ..]| convert(op, x, f64::floor),
        });
        Self { kernel, ..self }
    }

    /// The result is undefined where it overflows in a way that is promised not to happen.
    pub fn without_wrap(self, op: Op, signed: bool, unsigned: bool) -> Self {
        macro_rules! checked {
            ($exact:expr) => {
                Integer(match (signed, unsigned) {
                    (true, true) => |a, b, w| fitting(a, b, w, true, $exact).and(fitting(a, b, w, false, $exact)),
                    (true, false) => |a, b, w| fitting(a, b, w, true, $exact),
                    (false, true) => |a, b, w| fitting(a, b, w, false, $exact),
                    (false, false) => return self,
                })
            };
        }
        let kernel = match op {
            Op::IAdd => checked!(|a, b, _| a.checked_add(b)),
            Op::ISub => checked!(|a, b, _| a.checked_sub(b)),
            Op::IMul => checked!(|a, b, _| a.checked_mul(b)),
            Op::SNegate => checked!(|a, _, _| a.checked_neg()),
            Op::ShiftLeftLogical => checked!(|a, b, w| (0..w.into()).contains(&b).then(|| a << b)),
            _ => return self,
        };
        Self { kernel, ..self }
    }
}

fn fitting(a: u64, b: u64, width: u8, is_signed: bool, exact: fn(i128, i128, u8) -> Option<i128>) -> Option<u64> {
    let (least, greatest) = limits(width, is_signed);
    let result = exact(extended(a, width, is_signed), extended(b, width, is_signed), width)?;
    (least..=greatest).contains(&result).then_some(result as u64)
}

fn convert(op: &Operation, word: Word, round: fn(f64) -> f64) -> Word {
    let (x, width) = (op.real(word), op.result.scalar.bits);
    let rounded =
        x.stepped(|value| if value.is_finite() { round(value / ulp(value, width)) * ulp(value, width) } else { value });
    rounded.converted(width).word()
}
