//! Tests which results are tainted, and that an error bound holds for all operands within their own bounds.

use fastrand::Rng;

use super::Code::{Core, Glsl as Ext};
use super::*;

const OTHER: Taint = Taint(70);
const TAINTED: Word = Word::new(1, OTHER, 0.0);

fn run(code: Code, from: Scalar, to: Scalar, operands: &[&[Word]]) -> Word {
    let shape = |scalar, rows: usize| Shape { scalar, rows: rows as u8, columns: 1 };
    let shapes: Vec<_> = operands.iter().map(|words| shape(from, words.len())).collect();
    let mut result = [Word::default()];
    Operation::new(code, shape(to, 1), &shapes).unwrap().apply(operands, &mut result);
    result[0]
}

fn scalars(code: Code, from: Scalar, to: Scalar, operands: &[Word]) -> Word {
    run(code, from, to, &operands.chunks(1).collect::<Vec<_>>())
}

fn floats(code: Code, operands: &[Word]) -> Word {
    scalars(code, Scalar::F32, Scalar::F32, operands)
}

fn exact(value: f32) -> Word {
    Word::float(value, 0.0)
}

#[test]
fn what_the_specifications_leave_undefined_is_marked_and_its_neighbour_is_not() {
    let integers: [(Code, &[i32], &[i32]); 8] = [
        (Core(Op::UDiv), &[1, 0], &[1, 1]),
        (Core(Op::SDiv), &[i32::MIN, -1], &[i32::MIN + 1, -1]),
        (Core(Op::SRem), &[-1, 2], &[0, 2]),
        (Core(Op::SMod), &[1, -2], &[1, 2]),
        (Core(Op::ShiftLeftLogical), &[1, 32], &[1, 31]),
        (Core(Op::BitFieldUExtract), &[1, 1, 32], &[1, 0, 32]),
        (Core(Op::BitFieldInsert), &[1, 1, 33, 0], &[1, 1, 32, 0]),
        (Ext(Glsl::SClamp), &[0, 1, -1], &[0, 1, 1]),
    ];
    for (code, undefined, defined) in integers {
        let taints = [undefined, defined].map(|values| {
            let words: Vec<_> = values.iter().map(|&value| Word::exact((value as u32).into())).collect();
            scalars(code, Scalar::U32, Scalar::U32, &words).taint
        });
        assert_eq!(taints, [Taint::UNDEFINED_RESULT, Taint::NONE], "{code:?}");
    }
    let reals = [
        (Core(Op::ConvertFToU), -1.0, -0.5),
        (Core(Op::ConvertFToS), 2147483648.0, -2147483648.0),
        (Ext(Glsl::Sqrt), -1.0, 0.0),
        (Ext(Glsl::Log), 0.0, 0.5),
        (Ext(Glsl::Asin), 1.5, 1.0),
        (Ext(Glsl::Acosh), 0.5, 1.0),
        (Ext(Glsl::Atanh), 1.0, 0.5),
    ];
    for (code, undefined, defined) in reals {
        let taints = [undefined, defined].map(|value| floats(code, &[exact(value)]).taint);
        assert_eq!(taints, [Taint::UNDEFINED_RESULT, Taint::NONE], "{code:?}");
    }
}

#[test]
fn a_taint_spreads_unless_a_sure_operand_decides_the_result() {
    let taint = |op, operands: &[Word]| scalars(Core(op), Scalar::U32, Scalar::U32, operands).taint;
    let [zero, one] = [0, 1].map(Word::exact);
    for (op, deciding, other) in [(Op::BitwiseAnd, zero, one), (Op::LogicalAnd, zero, one), (Op::LogicalOr, one, zero)]
    {
        assert_eq!([taint(op, &[TAINTED, deciding]), taint(op, &[TAINTED, other])], [Taint::NONE, OTHER]);
    }
    assert_eq!(taint(Op::BitwiseAnd, &[zero.tainted(OTHER), one]), OTHER);
    assert_eq!(taint(Op::Select, &[one, zero, TAINTED]), Taint::NONE);
    assert_eq!(taint(Op::Select, &[zero, zero, TAINTED]), OTHER);
    assert_eq!(taint(Op::Select, &[TAINTED, zero, one]), OTHER);
    assert_eq!(taint(Op::UDiv, &[TAINTED, zero]), OTHER);
}

#[test]
fn small_whole_numbers_stay_exact_but_not_through_a_division() {
    assert_eq!(floats(Ext(Glsl::Fma), &[3.0, 4.0, -5.0].map(exact)), exact(7.0));
    assert_eq!(run(Core(Op::Dot), Scalar::F32, Scalar::F32, &[&[1.0, 2.0, 3.0].map(exact)[..]; 2]), exact(14.0));
    assert_eq!(floats(Core(Op::FAdd), &[16777216.0, 1.0].map(exact)).error, 2.0);
    assert!(floats(Core(Op::FAdd), &[1e30, 1e-30].map(exact)).error > 0.0);
    assert_eq!(floats(Core(Op::FDiv), &[3.0, 2.0].map(exact)).error, 2.5 * f32::EPSILON);
}

#[test]
fn a_dot_product_allows_any_order_of_its_sum() {
    let sum = run(Core(Op::Dot), Scalar::F32, Scalar::F32, &[&[1e10, -1e10, 1.0].map(exact), &[exact(1.0); 3]]);
    assert!(sum.as_f32() == 1.0 && sum.error >= 1.0);
}

#[test]
fn denormals_may_be_flushed_and_infinities_assumed_away() {
    assert!(floats(Core(Op::FMul), &[1e-40, 1e30].map(exact)).error >= 0.99e-10);
    assert_eq!(floats(Core(Op::FMul), &[1e30, 1e30].map(exact)).error, f32::INFINITY);
    assert_eq!(floats(Core(Op::IsNan), &[exact(f32::NAN)]).taint, Taint::INEXACT);
    let start = identity(Op::GroupNonUniformFMin, Scalar::F32);
    assert_eq!(combine(Op::GroupNonUniformFMin, Scalar::F32, FloatRules::USUAL, start, exact(2.0)), exact(2.0));
}

#[test]
fn a_discrete_result_is_tainted_only_where_the_error_could_change_it() {
    for (op, threshold) in [(Op::FOrdLessThan, 2.0), (Op::FOrdEqual, 2.0), (Op::ConvertFToS, 2.0)] {
        let taint =
            |error| scalars(Core(op), Scalar::F32, Scalar::U32, &[Word::float(1.9, error), exact(threshold)]).taint;
        assert_eq!([taint(0.05), taint(0.2)], [Taint::NONE, Taint::INEXACT], "{op:?}");
    }
}

#[test]
fn a_bound_covers_the_result_of_any_operands_within_theirs() {
    let core = [Op::FAdd, Op::FSub, Op::FMul, Op::FDiv, Op::FRem, Op::FMod, Op::QuantizeToF16].map(Core);
    let extended = (1..=81).filter_map(Glsl::from_u32).map(Ext);
    let on_floats = |&code: &Code| matches!(float::kernel(code).or(elementary::kernel(code)), Some(Kernel::Float(_)));
    let mut rng = Rng::with_seed(1);
    for code in core.into_iter().chain(extended.filter(on_floats)) {
        let mut bounded = 0;
        for _ in 0..2000 {
            let operands = [(); 3].map(|()| Word::float(rng.f32() * 6.0 - 3.0, 1e-5 + rng.f32().powi(8) * 0.5));
            let moved = operands.map(|word| exact(word.as_f32() + word.error * rng.i8(-1..=1) as f32 * 0.9));
            let (result, other) = (floats(code, &operands), floats(code, &moved));
            if !result.taint.is_some() && result.error.is_finite() {
                bounded += 1;
                let within = (result.as_f32() - other.as_f32()).abs() <= result.error * 1.001;
                assert!(within && !other.taint.is_some(), "{code:?} {operands:?} {moved:?}: {result:?} {other:?}");
            }
        }
        assert!(bounded > 200, "{code:?}: {bounded}");
    }
}

#[test]
fn relaxed_precision_allows_what_16_bits_would_give() {
    let add = |op, scalar, a, b| {
        let (shape, mut result) = (Shape { scalar, rows: 1, columns: 1 }, [Word::default()]);
        Operation::new(Core(op), shape, &[shape]).unwrap().apply_relaxed(&[&[a], &[b]], &mut result);
        result[0]
    };
    assert_eq!(add(Op::FAdd, Scalar::F32, exact(2.0), exact(1.0)), exact(3.0));
    let sum = add(Op::FAdd, Scalar::F32, exact(4097.0), exact(-4096.0));
    assert!(sum.as_f32() == 1.0 && sum.error >= 3.0);
    let taint = |a| add(Op::IAdd, Scalar::U32, Word::exact(a), Word::exact(1)).taint;
    assert_eq!([taint(0xfffe), taint(0xffff)], [Taint::NONE, Taint::INEXACT]);
}
