//! Float arithmetic, comparison and rounding.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use super::Code::{Core, Glsl as Ext};
use super::Kernel::{Component, Float, Whole};
use super::real::{exponent, format, power_of_two};
use super::{Code, Glsl, Kernel, Op, Operation, Real, Taint, Word, inexact_if, signed};

pub(super) fn kernel(code: Code) -> Option<Kernel> {
    Some(match code {
        Core(Op::FAdd) => Float(|a, b, _| a + b),
        Core(Op::FSub) => Float(|a, b, _| a - b),
        Core(Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar) => Float(|a, b, _| a * b),
        Core(Op::FDiv) => Float(|a, b, _| a / b),
        Core(Op::FNegate) => Float(|a, _, _| -a),
        Core(Op::FRem) => Float(|a, b, _| remainder(a, b, f64::trunc)),
        Core(Op::FMod) => Float(|a, b, _| remainder(a, b, f64::floor)),
        Core(Op::FOrdEqual) => Component(|op, x| compare(op, x, false, Ordering::is_eq)),
        Core(Op::FOrdNotEqual) => Component(|op, x| compare(op, x, false, Ordering::is_ne)),
        Core(Op::FOrdLessThan) => Component(|op, x| compare(op, x, false, Ordering::is_lt)),
        Core(Op::FOrdLessThanEqual) => Component(|op, x| compare(op, x, false, Ordering::is_le)),
        Core(Op::FOrdGreaterThan) => Component(|op, x| compare(op, x, false, Ordering::is_gt)),
        Core(Op::FOrdGreaterThanEqual) => Component(|op, x| compare(op, x, false, Ordering::is_ge)),
        Core(Op::FUnordEqual) => Component(|op, x| compare(op, x, true, Ordering::is_eq)),
        Core(Op::FUnordNotEqual) => Component(|op, x| compare(op, x, true, Ordering::is_ne)),
        Core(Op::FUnordLessThan) => Component(|op, x| compare(op, x, true, Ordering::is_lt)),
        Core(Op::FUnordLessThanEqual) => Component(|op, x| compare(op, x, true, Ordering::is_le)),
        Core(Op::FUnordGreaterThan) => Component(|op, x| compare(op, x, true, Ordering::is_gt)),
        Core(Op::FUnordGreaterThanEqual) => Component(|op, x| compare(op, x, true, Ordering::is_ge)),
        Core(Op::IsNan) => Component(|op, [x, ..]| classify(op, x, f64::is_nan)),
        Core(Op::IsInf) => Component(|op, [x, ..]| classify(op, x, f64::is_infinite)),
        Ext(Glsl::Round) => Float(|x, _, _| x.round()),
        Ext(Glsl::RoundEven) => Float(|x, _, _| x.stepped(f64::round_ties_even)),
        Ext(Glsl::Trunc) => Float(|x, _, _| x.stepped(f64::trunc)),
        Ext(Glsl::Floor) => Float(|x, _, _| x.stepped(f64::floor)),
        Ext(Glsl::Ceil) => Float(|x, _, _| x.stepped(f64::ceil)),
        Ext(Glsl::Fract) => Float(|x, _, _| x - x.stepped(f64::floor)),
        Ext(Glsl::FAbs) => Float(|x, _, _| x.abs()),
        Ext(Glsl::FSign) => Float(|x, _, _| x.stepped(|x| if x == 0.0 { 0.0 } else { x.signum() })),
        Ext(Glsl::FMin | Glsl::NMin) => Float(|a, b, _| a.min(b)),
        Ext(Glsl::FMax | Glsl::NMax) => Float(|a, b, _| a.max(b)),
        Ext(Glsl::FClamp | Glsl::NClamp) => Float(|x, low, high| {
            x.max(low).min(high).unbounded_if(low.high() > high.low()).undefined_if(low.value > high.value)
        }),
        Ext(Glsl::Fma) => Float(|a, b, c| (a * b + c).inherited()),
        // The second formula follows from the first by distributivity, and devices use both.
        Ext(Glsl::FMix) => Float(|x, y, a| (x * (a.like(1.0) - a) + y * a).or(x + a * (y - x)).inherited()),
        Ext(Glsl::Step) => Float(|edge, x, _| x.satisfies(edge, Ordering::is_ge)),
        Ext(Glsl::SmoothStep) => Float(|low, high, x| {
            let t = ((x - low) / (high - low)).clamp(0.0, 1.0);
            (t * t * (t.like(3.0) - t.like(2.0) * t)).inherited().undefined_if(low.value >= high.value)
        }),
        Ext(Glsl::Ldexp) => Component(|op, [x, power, ..]| {
            ldexp(op.real(x).tainting(power.taint), signed(power.bits, op.operands[1].scalar.bits)).word()
        }),
        Ext(Glsl::ModfStruct) => Whole(|op, x, out| split(op, x[0], out, modf)),
        Ext(Glsl::FrexpStruct) => Whole(|op, x, out| split(op, x[0], out, frexp)),
        _ => return None,
    })
}

impl Real {
    /// 1 if `test` holds of the order of the two, else 0; with an error of 1 if it could go either way.
    pub fn satisfies(self, other: Self, test: impl Fn(Ordering) -> bool) -> Self {
        let holds = self.value.partial_cmp(&other.value).is_some_and(&test);
        let own = self.compared_with(other);
        let possible = [
            (Less, own.low() < other.high()),
            (Equal, own.low() <= other.high() && other.low() <= own.high()),
            (Greater, own.high() > other.low()),
        ];
        let open = possible.iter().any(|&(order, possible)| possible && test(order) != holds);
        Self { value: holds.into(), error: open.into(), ..self.tainting(other.taint) }
    }
}

fn compare(op: &Operation, [a, b, ..]: [Word; 4], if_unordered: bool, test: fn(Ordering) -> bool) -> Word {
    let (a, b) = (op.real(a), op.real(b));
    let answer = a.satisfies(b, test);
    let holds = if a.value.is_nan() || b.value.is_nan() { if_unordered } else { answer.value != 0.0 };
    let are_twins = a.value == b.value && a.error == b.error && answer.error != 0.0;
    op.integer(
        Some(holds.into()),
        answer.taint.or(if are_twins { Taint::TWINS } else { inexact_if(answer.error != 0.0) }),
    )
}

fn classify(op: &Operation, word: Word, test: fn(f64) -> bool) -> Word {
    let x = op.real(word);
    op.integer(Some(test(x.value).into()), x.taint.or(inexact_if(!x.is_bounded())))
}

fn remainder(x: Real, y: Real, whole: fn(f64) -> f64) -> Real {
    let quotient = x / y;
    (x - y * quotient.stepped(whole)).inherited().undefined_if(y.value == 0.0)
}

fn ldexp(x: Real, power: i64) -> Real {
    let least = i64::from(format(x.width).1);
    // In two steps, since the factor alone may be more than an `f64` holds.
    let half = (power.clamp(-2100, 2046) / 2) as i32;
    let scale = |value: f64| value * power_of_two(half) * power_of_two(power.clamp(-2100, 2046) as i32 - half);
    let result = x.rounded(scale(x.value), scale(x.error));
    let result = if power < least { result.or(x.like(0.0)) } else { result };
    result.undefined_if(power > 2 - least || (x.value.is_finite() && result.value.is_infinite()))
}

fn split(op: &Operation, words: &[Word], out: &mut [Word], parts: fn(Real) -> [Word; 2]) {
    for (i, &word) in words.iter().enumerate() {
        [out[i], out[words.len() + i]] = parts(op.real(word));
    }
}

fn modf(x: Real) -> [Word; 2] {
    let whole = x.stepped(f64::trunc);
    [(x - whole).word(), whole.word()]
}

fn frexp(x: Real) -> [Word; 2] {
    let power = |value: f64| if value == 0.0 { 0 } else { exponent(value) + 1 };
    let open = x.error >= x.value.abs() && x.error != 0.0 || power(x.low()) != power(x.high());
    let x = x.undefined_if(!x.value.is_finite());
    let scale = power_of_two(-power(x.value));
    let significand = x.rounded(x.value * scale, x.error * scale).unbounded_if(open);
    [significand.word(), Word::exact((power(x.value) as u32).into()).tainted(x.taint.or(inexact_if(open)))]
}
