//! Combines a fragment's colour with an attachment's, by blending or by a logic operation.

use std::array;

use crate::plan::{Blend, BlendFactor, BlendOp, Format, LogicOp, Number, ScalarKind};
use crate::reference::alu::Real;
use crate::reference::{Taint, Word, texture};

/// No operation is an advanced one.
pub fn blended(blend: &Blend, format: Format, [source, second]: [[Word; 4]; 2], old: [Word; 4]) -> [Word; 4] {
    // A device may blend in the attachment's own precision.
    let narrowed = |texel: [Word; 4]| -> [Real; 4] {
        let stored = texture::linearised(format, texture::encode(format, texel, &mut [0; 32][..format.texel_bytes()]));
        array::from_fn(|i| {
            let (value, channel) = (Real::read(texel[i], 32), format.leaves().get(i));
            let value = match format.leaves()[0].scalar.kind {
                ScalarKind::Unorm => value.clamp(0.0, 1.0),
                ScalarKind::Snorm => value.clamp(-1.0, 1.0),
                _ => value,
            };
            if channel.is_some() { value.or(Real::read(stored[i], 32)) } else { value }
        })
    };
    let [source, second, constant] = [source, second, blend.constants.map(|it| Word::float(it, 0.0))].map(narrowed);
    let (old, one) = (old.map(|word| Real::read(word, 32)), Real::constant(1.0, 32));
    array::from_fn(|i| {
        let term = |value: Real, factor| {
            use BlendFactor::*;
            let factor = match factor {
                Zero => return one.like(0.0),
                One => return value,
                SrcAlphaSaturate if i == 3 => return value,
                SrcAlphaSaturate => source[3].min(one - old[3]),
                SrcColor => source[i],
                OneMinusSrcColor => one - source[i],
                DstColor => old[i],
                OneMinusDstColor => one - old[i],
                SrcAlpha => source[3],
                OneMinusSrcAlpha => one - source[3],
                DstAlpha => old[3],
                OneMinusDstAlpha => one - old[3],
                ConstantColor => constant[i],
                OneMinusConstantColor => one - constant[i],
                ConstantAlpha => constant[3],
                OneMinusConstantAlpha => one - constant[3],
                Src1Color => second[i],
                OneMinusSrc1Color => one - second[i],
                Src1Alpha => second[3],
                OneMinusSrc1Alpha => one - second[3],
            };
            value * if format.leaves()[0].scalar.kind == ScalarKind::Snorm { factor.clamp(-1.0, 1.0) } else { factor }
        };
        let equation = if i == 3 { blend.alpha } else { blend.color };
        let (new, kept) = (term(source[i], equation.source), term(old[i], equation.destination));
        let result = match equation.op {
            BlendOp::Subtract => new - kept,
            BlendOp::ReverseSubtract => kept - new,
            BlendOp::Min => source[i].min(old[i]),
            BlendOp::Max => source[i].max(old[i]),
            _ => new + kept,
        };
        result.word()
    })
}

/// For a format of integers or normalised values.
pub fn combined(op: LogicOp, format: Format, source: [Word; 4], old: [Word; 4]) -> [Word; 4] {
    let (mut bytes, mut old_bytes, size) = ([0; 32], [0; 32], format.texel_bytes());
    let stored =
        [texture::encode(format, source, &mut bytes[..size]), texture::encode(format, old, &mut old_bytes[..size])];
    for leaf in format.leaves().iter().map(|leaf| leaf.as_bits()) {
        let [new, old] = [&bytes, &old_bytes].map(|bytes| leaf.read(bytes).as_int().unwrap_or(0));
        // `VkLogicOp` is its own truth table.
        let rows = [new & old, new & !old, !new & old, !new & !old];
        let bits = (0..4).filter(|row| op as u8 >> row & 1 == 1).fold(0, |bits, row| bits | rows[row]);
        leaf.write(&mut bytes, Number::Int(bits));
    }
    let mut result = texture::decode(format, &bytes[..size]);
    for (i, (word, leaf)) in result.iter_mut().zip(format.leaves()).enumerate() {
        let half_step = leaf.scalar.normalised_one().map_or(f64::INFINITY, |one| 0.5 / one);
        for side in stored {
            word.taint = word.taint.or(side[i].taint).or(if f64::from(side[i].error) > half_step {
                Taint::INEXACT
            } else {
                Taint::NONE
            });
        }
    }
    result
}
