//! Numbers, and their encoding as the scalars of shaders and image formats.

use std::cmp::Ordering;
use std::fmt;

use half::f16;
use serde::{Deserialize, Serialize};

/// Wide enough for any scalar, and for a sum of them that does not wrap.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Number {
    Int(i128),
    Float(f64),
}

impl Number {
    pub fn as_f64(self) -> f64 {
        match self {
            Self::Int(int) => int as f64,
            Self::Float(float) => float,
        }
    }

    /// The integer that this number equals, if any.
    pub fn as_int(self) -> Option<i128> {
        match self {
            Self::Int(int) => Some(int),
            Self::Float(float) if float.fract() == 0.0 && float.abs() < 1e30 => Some(float as i128),
            Self::Float(_) => None,
        }
    }

    /// `None` where either is a NaN.
    pub fn compare(self, other: Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => Some(a.cmp(&b)),
            _ => self.as_f64().partial_cmp(&other.as_f64()),
        }
    }
}

impl std::ops::Add for Number {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => Self::Int(a.saturating_add(b)),
            _ => Self::Float(self.as_f64() + other.as_f64()),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Int(int) => write!(f, "{int}"),
            // An f32 prints with the digits that tell it from other f32s: 0.1, not 0.10000000149.
            Self::Float(float) if f64::from(float as f32) == float => write!(f, "{:?}", float as f32),
            Self::Float(float) => write!(f, "{float:?}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ScalarKind {
    Bool,
    Uint,
    Sint,
    /// IEEE 754 for 16, 32 and 64 bits; Vulkan's unsigned floats for 10 and 11.
    Float,
    Unorm,
    Snorm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Scalar {
    pub kind: ScalarKind,
    pub bits: u8,
}

impl Scalar {
    pub const BOOL: Self = Self::new(ScalarKind::Bool, 32);
    pub const U32: Self = Self::new(ScalarKind::Uint, 32);
    pub const U64: Self = Self::new(ScalarKind::Uint, 64);
    pub const F32: Self = Self::new(ScalarKind::Float, 32);

    pub const fn new(kind: ScalarKind, bits: u8) -> Self {
        Self { kind, bits }
    }

    pub fn is_integer(self) -> bool {
        matches!(self.kind, ScalarKind::Bool | ScalarKind::Uint | ScalarKind::Sint)
    }

    pub fn bytes(self) -> usize {
        usize::from(self.bits).div_ceil(8)
    }

    fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    /// The code that stands for 1.0 in a normalised format.
    pub fn normalised_one(self) -> Option<f64> {
        match self.kind {
            ScalarKind::Unorm => Some(self.mask() as f64),
            ScalarKind::Snorm => Some((self.mask() >> 1) as f64),
            _ => None,
        }
    }

    /// `number` as this type holds it, or `None` if it is out of range. Floats round to nearest.
    /// Normalised values stay exact, since Vulkan lets them round either way.
    pub fn hold(self, number: Number) -> Option<Number> {
        let integer_in =
            |low: i128, high: i128| number.as_int().filter(|int| (low..=high).contains(int)).map(Number::Int);
        let float = number.as_f64();
        let mask = i128::from(self.mask());
        match self.kind {
            ScalarKind::Bool => integer_in(0, 1),
            ScalarKind::Uint => integer_in(0, mask),
            ScalarKind::Sint => integer_in(-(mask >> 1) - 1, mask >> 1),
            ScalarKind::Unorm => (0.0..=1.0).contains(&float).then_some(Number::Float(float)),
            ScalarKind::Snorm => (-1.0..=1.0).contains(&float).then_some(Number::Float(float)),
            ScalarKind::Float if self.bits < 16 && float < 0.0 => None,
            ScalarKind::Float => {
                let rounded = self.decode(self.encode(number));
                (rounded.as_f64().is_finite() == float.is_finite()).then_some(rounded)
            }
        }
    }

    pub fn encode(self, number: Number) -> u64 {
        let float = number.as_f64();
        let code = match (self.kind, self.normalised_one()) {
            (_, Some(one)) => (float * one).round() as i64 as u64,
            (ScalarKind::Float, _) => match self.bits {
                64 => float.to_bits(),
                32 => u64::from((float as f32).to_bits()),
                16 => u64::from(f16::from_f64(float).to_bits()),
                // The short floats are an f16 without its sign and low mantissa bits.
                bits => u64::from(f16::from_f64(float).to_bits() >> (15 - bits)),
            },
            _ => number.as_int().unwrap_or_default() as u64,
        };
        code & self.mask()
    }

    pub fn decode(self, code: u64) -> Number {
        let code = code & self.mask();
        let unused = 64 - self.bits;
        let signed = ((code << unused) as i64) >> unused;
        match self.kind {
            ScalarKind::Bool => Number::Int(i128::from(code != 0)),
            ScalarKind::Uint => Number::Int(code.into()),
            ScalarKind::Sint => Number::Int(signed.into()),
            ScalarKind::Unorm => Number::Float(code as f64 / self.mask() as f64),
            ScalarKind::Snorm => Number::Float((signed as f64 / (self.mask() >> 1) as f64).max(-1.0)),
            ScalarKind::Float => Number::Float(match self.bits {
                64 => f64::from_bits(code),
                32 => f32::from_bits(code as u32).into(),
                16 => f16::from_bits(code as u16).into(),
                bits => f16::from_bits((code as u16) << (15 - bits)).into(),
            }),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = match self.kind {
            ScalarKind::Bool => return f.write_str("bool"),
            ScalarKind::Uint => "u",
            ScalarKind::Sint => "i",
            ScalarKind::Float => "f",
            ScalarKind::Unorm => "unorm",
            ScalarKind::Snorm => "snorm",
        };
        write!(f, "{prefix}{}", self.bits)
    }
}

/// The light that a channel in sRGB's encoding, from 0 to 1, stands for.
pub fn srgb_to_linear(encoded: f64) -> f64 {
    if encoded <= 0.04045 { encoded / 12.92 } else { ((encoded + 0.055) / 1.055).powf(2.4) }
}

/// Where one scalar lies in little-endian bytes. Only packed image formats have a `shift`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Leaf {
    pub offset: usize,
    pub shift: u8,
    pub scalar: Scalar,
}

impl Leaf {
    pub const fn new(offset: usize, scalar: Scalar) -> Self {
        Self { offset, shift: 0, scalar }
    }

    pub fn end(self) -> usize {
        self.offset + usize::from(self.shift + self.scalar.bits).div_ceil(8)
    }

    /// The same bits as an unsigned integer.
    pub fn as_bits(self) -> Self {
        Self { scalar: Scalar::new(ScalarKind::Uint, self.scalar.bits), ..self }
    }

    /// A normalised channel as its integer code, and any other scalar as it is.
    pub fn as_code(self) -> Self {
        match self.scalar.kind {
            ScalarKind::Float | ScalarKind::Sint => self,
            ScalarKind::Snorm => Self { scalar: Scalar::new(ScalarKind::Sint, self.scalar.bits), ..self },
            _ => self.as_bits(),
        }
    }

    fn word(self, bytes: &[u8]) -> u64 {
        let mut word = [0; 8];
        word[..self.end() - self.offset].copy_from_slice(&bytes[self.offset..self.end()]);
        u64::from_le_bytes(word)
    }

    pub fn read(self, bytes: &[u8]) -> Number {
        self.scalar.decode(self.word(bytes) >> self.shift)
    }

    pub fn write(self, bytes: &mut [u8], number: Number) {
        let kept = self.word(bytes) & !(self.scalar.mask() << self.shift);
        let word = kept | self.scalar.encode(number) << self.shift;
        bytes[self.offset..self.end()].copy_from_slice(&word.to_le_bytes()[..self.end() - self.offset]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_type_refuses_the_first_value_past_its_range() {
        let i32 = Scalar::new(ScalarKind::Sint, 32);
        assert_eq!(i32.hold(Number::Int(-(1 << 31))), Some(Number::Int(-(1 << 31))));
        assert_eq!(i32.hold(Number::Int(1 << 31)), None);
        assert_eq!(Scalar::U32.hold(Number::Int(-1)), None);
        assert_eq!(Scalar::U32.hold(Number::Float(1.5)), None);
        assert_eq!(Scalar::U64.hold(Number::Int(1 << 64)), None);
        assert_eq!(Scalar::F32.hold(Number::Float(1e39)), None);
        assert_eq!(Scalar::new(ScalarKind::Float, 16).hold(Number::Float(70000.0)), None);
    }

    #[test]
    fn a_packed_write_leaves_the_bits_beside_it() {
        let leaf = Leaf { offset: 1, shift: 2, scalar: Scalar::new(ScalarKind::Uint, 10) };
        let mut bytes = [0xff; 4];
        leaf.write(&mut bytes, Number::Int(1));
        assert_eq!(u32::from_le_bytes(bytes), 0xfff0_07ff);
        assert_eq!(leaf.read(&bytes), Number::Int(1));
    }

    #[test]
    fn both_lowest_snorm_codes_mean_minus_one() {
        let snorm = Scalar::new(ScalarKind::Snorm, 8);
        assert_eq!([snorm.decode(0x80), snorm.decode(0x81)], [Number::Float(-1.0); 2]);
    }
}
