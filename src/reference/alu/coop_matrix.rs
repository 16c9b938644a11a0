//! The multiply-add of cooperative matrices, which are stored row by row.

use super::{FloatRules, Kernel, Operation, Real, Shape, Word, first_taint, ulp};

impl Operation {
    pub fn multiply_coop_matrices(result: Shape, operands: [Shape; 3]) -> Self {
        Self {
            kernel: Kernel::Whole(multiply_add),
            result,
            operands,
            has_half_form: false,
            seeks_difference: false,
            computes_floats: false,
            rules: FloatRules::USUAL,
        }
    }
}

fn multiply_add(op: &Operation, words: &[&[Word]], out: &mut [Word]) {
    let (columns, depth) = (usize::from(op.result.columns), usize::from(op.operands[0].columns));
    let [a, b, c] = op.operands.map(|shape| shape.scalar);
    for (at, word) in out.iter_mut().enumerate() {
        let pairs = (0..depth).map(|k| (words[0][at / columns * depth + k], words[1][k * columns + at % columns]));
        let taint = pairs.clone().fold(words[2][at].taint, |taint, (x, y)| taint.or(first_taint([&x, &y])));
        *word = if op.result.scalar.is_integer() {
            let whole = |scalar: crate::plan::Scalar, word: Word| scalar.decode(word.bits).as_int().unwrap_or(0) as u64;
            let products = pairs.map(|(x, y)| whole(a, x).wrapping_mul(whole(b, y)));
            op.integer(Some(products.fold(whole(c, words[2][at]), u64::wrapping_add)), taint)
        } else {
            let wide = |word, width| Real::read(word, width).converted(64);
            let terms = pairs.map(|(x, y)| wide(x, a.bits) * wide(y, b.bits)).chain([wide(words[2][at], c.bits)]);
            let sum = |part: fn(Real) -> f64| terms.clone().map(part).sum::<f64>();
            // The order and precision are the device's own. This allows any order in the narrowest type.
            let narrowest = a.bits.min(b.bits).min(op.result.scalar.bits);
            let allowance = 2.0 * depth as f64 * ulp(sum(Real::magnitude), narrowest);
            let result = Real::constant(0.0, op.result.scalar.bits).tainting(taint);
            result.approximate(sum(|it| it.value), sum(|it| it.error), allowance).word()
        };
    }
}
