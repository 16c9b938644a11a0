//! The `RelaxedPrecision` decoration, which lets a device do a 32-bit operation in 16 bits.

use super::{Operation, Real, Shape, Taint, Word, inexact_if};
use crate::plan::{Scalar, ScalarKind};

/// A value that a device may hold in 16 bits.
fn relaxed(word: Word, scalar: Scalar) -> Word {
    match (scalar.kind, scalar.bits) {
        (ScalarKind::Float, 32) => either(word, Real::read(word, 32).converted(16)),
        (ScalarKind::Uint | ScalarKind::Sint, 32) => {
            word.tainted(inexact_if(Scalar::new(scalar.kind, 16).hold(scalar.decode(word.bits)).is_none()))
        }
        _ => word,
    }
}

fn either(single: Word, half: Real) -> Word {
    Word { error: Real::read(single, 32).or(half.converted(32)).word().error, ..single }
}

fn halved(scalar: Scalar) -> Scalar {
    if scalar == Scalar::F32 { Scalar::new(ScalarKind::Float, 16) } else { scalar }
}

impl Operation {
    /// Like `apply`, with results that allow for either precision.
    pub fn apply_relaxed(&self, operands: &[&[Word]], result: &mut [Word]) {
        self.apply(operands, result);
        let scalar = self.result.scalar;
        if !self.has_half_form || self.operands[0].scalar != Scalar::F32 {
            let first_member = usize::from(self.result.rows) * usize::from(self.result.columns);
            return result.iter_mut().take(first_member).for_each(|word| *word = relaxed(*word, scalar));
        }
        let shape = |shape: Shape| Shape { scalar: halved(shape.scalar), ..shape };
        let half = Self { result: shape(self.result), operands: self.operands.map(shape), ..*self };
        let narrow = |(words, shape): (&&[Word], Shape)| match shape.scalar {
            Scalar::F32 => words.iter().map(|&word| Real::read(word, 32).converted(16).word()).collect(),
            _ => words.to_vec(),
        };
        let narrowed: Vec<Vec<Word>> = operands.iter().zip(self.operands).map(narrow).collect();
        let mut halves = result.to_vec();
        half.apply(&narrowed.iter().map(Vec::as_slice).collect::<Vec<_>>(), &mut halves);
        for (word, half) in result.iter_mut().zip(halves) {
            let open = half.taint.is_some() || (scalar != Scalar::F32 && half.bits != word.bits);
            let merged = if scalar == Scalar::F32 { either(*word, Real::read(half, 16)) } else { *word };
            *word = merged.tainted(if half.taint == Taint::TWINS { half.taint } else { inexact_if(open) });
        }
    }
}
