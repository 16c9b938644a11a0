//! Products and geometry of float vectors and matrices.

use std::cmp::Ordering;

use super::Code::{Core, Glsl as Ext};
use super::Kernel::Whole;
use super::elementary::{inverse_sqrt, sqrt};
use super::real::{format, power_of_two, ulp};
use super::{Code, Glsl, Kernel, Op, Operation, Real, Taint, Word, first_taint};

pub(super) fn kernel(code: Code) -> Option<Kernel> {
    Some(Whole(match code {
        Core(Op::Dot) => |op, x, out| out[0] = dot(op, x[0], x[1]).inherited().word(),
        Core(Op::VectorTimesMatrix) => |op, x, out| product(op, x, out, 1),
        Core(Op::MatrixTimesVector | Op::MatrixTimesMatrix | Op::OuterProduct) => {
            |op, x, out| product(op, x, out, op.operands[0].rows.into())
        }
        Core(Op::Transpose) => |op, x, out| {
            let rows = usize::from(op.result.rows);
            let columns = out.len() / rows;
            for (i, word) in out.iter_mut().enumerate() {
                *word = x[0][i % rows * columns + i / rows];
            }
        },
        Ext(Glsl::Length) => |op, x, out| out[0] = sqrt(dot(op, x[0], x[0])).word(),
        Ext(Glsl::Distance) => |op, x, out| {
            let gaps = x[0].iter().zip(x[1]).map(|(&a, &b)| op.real(a) - op.real(b));
            let are_twins = x[0] == x[1] && x[0].iter().any(|word| word.error != 0.0);
            let taint = if are_twins { Taint::TWINS } else { Taint::NONE };
            out[0] = sqrt(sum(op, gaps.map(|gap| gap * gap))).tainting(taint).word();
        },
        Ext(Glsl::Cross) => |op, x, out| {
            let term = |i: usize, j: usize| op.real(x[0][i % 3]) * op.real(x[1][j % 3]);
            fill(out, |i| term(i + 1, i + 2) - term(i + 2, i + 1));
        },
        Ext(Glsl::Normalize) => |op, x, out| {
            let scale = inverse_sqrt(dot(op, x[0], x[0]));
            fill(out, |i| op.real(x[0][i]) * scale);
        },
        Ext(Glsl::FaceForward) => |op, x, out| {
            let facing = dot(op, x[2], x[1]);
            let away = facing.satisfies(facing.like(0.0), Ordering::is_lt);
            fill(out, |i| choose(away, op.real(x[0][i]), -op.real(x[0][i])));
        },
        Ext(Glsl::Reflect) => |op, x, out| {
            let along = dot(op, x[1], x[0]);
            fill(out, |i| op.real(x[0][i]) - along.like(2.0) * along * op.real(x[1][i]));
        },
        Ext(Glsl::Refract) => refract,
        // Vulkan promises no precision for these two.
        Ext(Glsl::Determinant) => |op, x, out| out[0] = unpromised(op, x[0], minor(op, x[0], 0, 0)).word(),
        Ext(Glsl::MatrixInverse) => |op, x, out| {
            let (size, determinant) = (usize::from(op.result.rows), minor(op, x[0], 0, 0));
            fill(out, |i| {
                let (column, row) = (i / size, i % size);
                let cofactor = minor(op, x[0], 1 << column, 1 << row) * alternating(row + column);
                unpromised(op, x[0], cofactor / determinant).undefined_if(determinant == 0.0)
            });
        },
        _ => return None,
    }))
}

/// Each component from the formula that its precision is inherited from.
fn fill(out: &mut [Word], formula: impl Fn(usize) -> Real) {
    for (i, word) in out.iter_mut().enumerate() {
        *word = formula(i).inherited().word();
    }
}

/// `condition` is from `Real::satisfies`.
fn choose(condition: Real, yes: Real, no: Real) -> Real {
    let (chosen, other) = if condition.value != 0.0 { (yes, no) } else { (no, yes) };
    if condition.error == 0.0 { chosen } else { chosen.or(other) }.tainting(condition.taint)
}

/// In any order. No partial sum exceeds the sum of the magnitudes, so all are exact if every term is a
/// multiple of that sum's last place, and none is flushed if that is a normal number.
fn sum(op: &Operation, terms: impl Iterator<Item = Real> + Clone) -> Real {
    let in_order = terms.clone().reduce(|sum, term| sum + term).unwrap_or(Real::constant(0.0, op.width()));
    let magnitude: f64 = terms.clone().map(Real::magnitude).sum();
    let step = ulp(magnitude, op.width()).max(power_of_two(format(op.width()).1));
    let exact = terms.clone().all(|term| term.error == 0.0 && term.value % step == 0.0);
    let roundings = if exact { 0.0 } else { terms.count() as f64 - 1.0 };
    let may_overflow = !in_order.like(magnitude).is_bounded();
    let any_order = in_order.approximate(in_order.value, in_order.error, roundings * step);
    Real { expression: in_order.expression, ..any_order }.unbounded_if(may_overflow)
}

fn dot(op: &Operation, a: &[Word], b: &[Word]) -> Real {
    sum(op, a.iter().zip(b).map(|(&a, &b)| op.real(a) * op.real(b)))
}

/// The matrix product, where the left operand has `rows` rows.
fn product(op: &Operation, x: &[&[Word]], out: &mut [Word], rows: usize) {
    let inner = x[0].len() / rows;
    fill(out, |i| {
        sum(op, (0..inner).map(|k| op.real(x[0][k * rows + i % rows]) * op.real(x[1][i / rows * inner + k])))
    });
}

fn refract(op: &Operation, x: &[&[Word]], out: &mut [Word]) {
    // The ratio has a type of its own, which `OpFConvert` would bring to the vectors'.
    let eta = Real::read(x[2][0], op.operands[2].scalar.bits).converted(op.width());
    let (along, zero, one) = (dot(op, x[1], x[0]), eta.like(0.0), eta.like(1.0));
    let k = one - eta * eta * (one - along * along);
    let reflected = k.satisfies(zero, Ordering::is_lt);
    let root = Real { taint: k.taint, ..sqrt(k) };
    fill(out, |i| choose(reflected, zero, eta * op.real(x[0][i]) - (eta * along + root) * op.real(x[1][i])));
}

fn alternating(position: usize) -> f64 {
    if position.is_multiple_of(2) { 1.0 } else { -1.0 }
}

/// The determinant of a square matrix without the rows and columns whose bits are set.
fn minor(op: &Operation, matrix: &[Word], rows: u8, columns: u8) -> f64 {
    let size = usize::from(op.operands[0].rows);
    let left = |gone: u8| (0..size).filter(move |i| gone >> i & 1 == 0);
    let Some(column) = left(columns).next() else { return 1.0 };
    let terms = left(rows).enumerate().map(|(position, row)| {
        let rest = minor(op, matrix, rows | 1 << row, columns | 1 << column);
        alternating(position) * op.real(matrix[column * size + row]).value * rest
    });
    terms.sum()
}

fn unpromised(op: &Operation, matrix: &[Word], value: f64) -> Real {
    Real::constant(value, op.width()).tainting(first_taint(matrix)).unbounded_if(true)
}
