//! Converts between the bytes of a texel and the four components that a shader sees.

use super::{Doubt, Real, Word, real};
use crate::plan::{Format, Number, Scalar, ScalarKind};
use crate::reference::alu::ulp;

/// Of each component, in a shader.
fn shader_scalar(format: Format, channel: Scalar) -> Scalar {
    Scalar::new(format.shader_kind(), channel.bits.max(32))
}

/// A missing component is 0, or for alpha 1.
pub fn decode(format: Format, bytes: &[u8]) -> [Word; 4] {
    let channels = format.channels();
    let scalar = shader_scalar(format, channels[0].scalar);
    std::array::from_fn(|i| {
        let Some(channel) = channels.get(i) else { return Word::exact(scalar.encode(Number::Int((i == 3).into()))) };
        let number = channel.read(bytes);
        let value = number.as_f64();
        let error = match channel.scalar.kind {
            // The precision of a division, but for the ends and zero.
            ScalarKind::Unorm | ScalarKind::Snorm if value.fract() != 0.0 => 3.0 * ulp(value, 32),
            ScalarKind::Float if channel.scalar.bits < 32 => Real::constant(value, 16).error,
            _ => 0.0,
        };
        Word { bits: scalar.encode(number), doubt: Doubt::NONE, error: error as f32 }
    })
}

/// Returns the texel as it will be read back, with the doubts and errors that the conversion leaves.
pub fn encode(format: Format, texel: [Word; 4], bytes: &mut [u8]) -> [Word; 4] {
    let mut slack = [(Doubt::NONE, 0.0); 4];
    for ((channel, word), slack) in format.channels().into_iter().zip(texel).zip(&mut slack) {
        let number = shader_scalar(format, channel.scalar).decode(word.bits);
        let (number, doubt, error) = if channel.scalar.is_integer() {
            let fits = channel.scalar.hold(number).is_some();
            (number, if fits { word.doubt } else { word.doubt.or(Doubt::UNDEFINED_RESULT) }, 0.0)
        } else if channel.scalar.bits == 32 {
            (number, word.doubt, word.error)
        } else {
            let stored = narrowed(real(word), channel.scalar);
            (Number::Float(stored.value), word.doubt, stored.word().error)
        };
        channel.write(bytes, number);
        *slack = (doubt, error);
    }
    let stored = decode(format, bytes);
    std::array::from_fn(|i| Word { bits: stored[i].bits, doubt: slack[i].0, error: stored[i].error + slack[i].1 })
}

/// A device may take the code on either side of the value.
fn narrowed(x: Real, scalar: Scalar) -> Real {
    if let Some(one) = scalar.normalised_one() {
        let x = x.clamp(if scalar.kind == ScalarKind::Snorm { -1.0 } else { 0.0 }, 1.0);
        return x.between((x.value * one).round() / one, (x.low() * one).floor() / one, (x.high() * one).ceil() / one);
    }
    if scalar.bits == 16 {
        return x.converted(16);
    }
    let x = x.clamp(0.0, f64::INFINITY);
    let value = scalar.decode(scalar.encode(Number::Float(x.value))).as_f64();
    let exact = x.converted(16).error == 0.0 && value == x.value;
    let step = ulp(x.magnitude(), 16) * f64::from(1 << (15 - scalar.bits));
    Real { value, error: if exact { 0.0 } else { x.converted(16).error + 2.0 * step }, ..x }
}
