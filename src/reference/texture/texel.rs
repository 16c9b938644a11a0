//! Converts between the bytes of a texel and the four components that a shader sees.

use super::{Real, Taint, Word, real};
use crate::plan::{Format, Number, Scalar, ScalarKind, srgb_to_linear};
use crate::reference::alu::ulp;

/// A value this share of a step from a code gets that code on any device that rounds at all well.
const SURELY_NEAREST: f64 = 1.0 / 16.0;

/// Of each component, in a shader.
pub fn shader_scalar(format: Format) -> Scalar {
    Scalar::new(format.shader_kind(), format.leaves()[0].scalar.bits.max(32))
}

/// Between a shader's 16-bit input or output and the 32 bits that formats convert.
pub fn resized(word: Word, from: Scalar, bits: u8) -> Word {
    match from.kind {
        _ if from.bits == bits => word,
        ScalarKind::Float => Real::read(word, from.bits).converted(bits).word(),
        _ => Word { bits: Scalar { bits, ..from }.encode(from.decode(word.bits)), ..word },
    }
}

pub fn decode(format: Format, bytes: &[u8]) -> [Word; 4] {
    linearised(format, codes(format, bytes))
}

/// Undoes sRGB's encoding, which a device may get wrong by half a code.
pub fn linearised(format: Format, texel: [Word; 4]) -> [Word; 4] {
    through_srgb(format, texel, |x| loosened(x, 0.5).stepped(srgb_to_linear))
}

fn through_srgb(format: Format, mut texel: [Word; 4], convert: impl Fn(Real) -> Real) -> [Word; 4] {
    if format.is_srgb() {
        for word in texel.iter_mut().take(format.leaves().len().min(3)) {
            *word = convert(real(*word).clamp(0.0, 1.0)).word();
        }
    }
    texel
}

/// By some 8-bit steps, except for the two ends.
fn loosened(x: Real, steps: f64) -> Real {
    if x.value.fract() == 0.0 { x } else { Real { error: x.error + steps / 255.0, ..x } }
}

/// The channels as they are stored, so still in sRGB. A missing component is 0, or for alpha 1.
pub fn codes(format: Format, bytes: &[u8]) -> [Word; 4] {
    let (channels, scalar) = (format.leaves(), shader_scalar(format));
    std::array::from_fn(|i| {
        let Some(channel) = channels.get(i) else { return Word::exact(scalar.encode(Number::Int((i == 3).into()))) };
        let number = channel.read(bytes);
        let value = number.as_f64();
        let error = match channel.scalar.kind {
            // The precision of a division, except for the ends and zero.
            ScalarKind::Unorm | ScalarKind::Snorm if value.fract() != 0.0 => 3.0 * ulp(value, 32),
            ScalarKind::Float if channel.scalar.bits < 32 => Real::constant(value, 16).error,
            _ => 0.0,
        };
        Word::new(scalar.encode(number), Taint::NONE, error as f32)
    })
}

/// Returns the texel as [`codes`] will read it back, with the taints and errors that the conversion leaves.
pub fn encode(format: Format, texel: [Word; 4], bytes: &mut [u8]) -> [Word; 4] {
    let mut slack = [(Taint::NONE, 0.0); 4];
    let encoded = |x: f64| {
        if x <= 0.0031308 {
            x * 12.92
        } else if x < 1.0 {
            1.055 * x.powf(1.0 / 2.4) - 0.055
        } else {
            1.0
        }
    };
    let (texel, scalar) = (through_srgb(format, texel, |x| loosened(x.stepped(encoded), 0.1)), shader_scalar(format));
    for ((channel, word), slack) in format.leaves().iter().zip(texel).zip(&mut slack) {
        let number = scalar.decode(word.bits);
        let (number, taint, error) = if channel.scalar.is_integer() {
            let fits = channel.scalar.hold(number).is_some();
            (number, if fits { word.taint } else { word.taint.or(Taint::UNDEFINED_RESULT) }, 0.0)
        } else if channel.scalar.bits >= 32 {
            (number, word.taint, word.error)
        } else {
            let stored = narrowed(real(word), channel.scalar);
            (Number::Float(stored.value), word.taint, stored.word().error)
        };
        channel.write(bytes, number);
        *slack = (taint, error);
    }
    let stored = codes(format, bytes);
    std::array::from_fn(|i| Word::new(stored[i].bits, slack[i].0, stored[i].error + slack[i].1))
}

/// A device may take the code on either side of the value.
fn narrowed(x: Real, scalar: Scalar) -> Real {
    if let Some(one) = scalar.normalised_one() {
        let x = x.clamp(if scalar.kind == ScalarKind::Snorm { -1.0 } else { 0.0 }, 1.0);
        return x.between(
            (x.value * one).round() / one,
            (x.low() * one + SURELY_NEAREST).floor() / one,
            (x.high() * one - SURELY_NEAREST).ceil() / one,
        );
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
