//! The operands: every pair of edge values, then seeded ones of several kinds.

use fastrand::Rng;
use vkassay::plan::{Number, Scalar, ScalarKind};

const EDGES: usize = 20;
pub const ROWS: usize = 832;

/// Each is a scalar type, or a `u32` of small values: `n` counts bits, and `e` is a signed exponent.
pub fn scalar(name: &str) -> Scalar {
    match name.split_at(1) {
        ("f", bits) => Scalar::new(ScalarKind::Float, bits.parse().unwrap()),
        ("u", bits) => Scalar::new(ScalarKind::Uint, bits.parse().unwrap()),
        ("b", _) => Scalar::BOOL,
        _ => Scalar::U32,
    }
}

/// The bits of one component of an operand.
pub fn value(rng: &mut Rng, name: &str, row: usize, operand: usize, component: usize) -> u64 {
    let scalar = scalar(name);
    let edge = (row < EDGES * EDGES).then(|| match operand {
        0 => (row + component) % EDGES,
        1 => row / EDGES,
        _ => rng.usize(..EDGES),
    });
    let all = u64::MAX >> (64 - scalar.bits);
    match (name.split_at(1), edge) {
        (("b", _), _) => rng.bool().into(),
        (("n", width), _) => rng.u64(..=width.parse::<u64>().unwrap() + 1) >> rng.u32(..2),
        (("e", _), _) => (rng.i32(-160..160) >> rng.u32(..6)) as u32 as u64,
        (("u", _), Some(edge)) => {
            let (top, width) = (all / 2 + 1, u64::from(scalar.bits));
            let middle = 1 << (width / 2);
            let small = [0, 1, 2, 3, 7, width - 1, width, width + 1, middle - 1, middle, 0x100_0001 & all];
            [&small[..], &[all / 3, top / 2, top - 2, top - 1, top, top + 1, all - 6, all - 1, all]].concat()[edge]
        }
        (("u", _), None) => (rng.u64(..) & all) >> (rng.u8(..scalar.bits) * rng.u8(..2)),
        (_, Some(edge)) => {
            let code = |value: f64| scalar.encode(Number::Float(value));
            let infinity = code(f64::INFINITY);
            let min_normal = 1 << infinity.trailing_zeros();
            let plain = [0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 1.5, -2.5, 3.0, 255.0, 2147483648.0, -2147483648.0];
            let odd = [
                1,
                min_normal,
                code(0.5) - 1,
                code(1.0) + 1,
                infinity - 1,
                infinity,
                all ^ all >> 1 | infinity,
                all >> 1,
            ];
            [&plain.map(code)[..], &odd].concat()[edge]
        }
        (_, None) => match row % 6 {
            0 => rng.u64(..) & all,
            1 => scalar.encode(Number::Float(rng.i32(-6..7).into())),
            2 => scalar.encode(Number::Float(rng.f64())),
            3 => scalar.encode(Number::Float(rng.f64() * 2.0 - 1.0)),
            4 => scalar.encode(Number::Float(rng.f64() * 6.0 - 3.0)),
            _ => scalar.encode(Number::Float(rng.f64() * 100.0)),
        },
    }
}
