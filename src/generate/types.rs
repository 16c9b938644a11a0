//! The types of a program's values, and how each converts to and from a `u32` word.

use std::fmt;

use crate::spirv::sites::{Context, Contexts};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scalar {
    U32,
    I32,
    U64,
    I64,
    /// It only ever holds a small whole number, so no operation rounds it.
    F32,
    /// The same.
    F16,
    Bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Type {
    Scalar(Scalar),
    Vector(Scalar, u32),
    Array(Scalar, u32),
    /// A struct with the members of [`RECORD`].
    Record,
}

pub const WORD: Type = Type::Scalar(Scalar::U32);
pub const RECORD: [(&str, Type); 3] =
    [("a", WORD), ("b", Type::Vector(Scalar::I32, 2)), ("c", Type::Array(Scalar::U32, 2))];
pub const COMPONENTS: [&str; 4] = ["x", "y", "z", "w"];

impl Scalar {
    pub fn is_integer(self) -> bool {
        !self.is_float() && self != Self::Bool
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F16)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::I32 | Self::I64)
    }

    pub fn is_wide(self) -> bool {
        matches!(self, Self::U64 | Self::I64)
    }

    /// Of an integer.
    pub fn literal(self, value: i64) -> String {
        match self {
            Self::I32 => format!("{}i", value as i32),
            Self::U64 => format!("{}lu", value as u64),
            Self::I64 => format!("{value}li"),
            _ => format!("{}u", value as u32),
        }
    }

    /// `value` may be evaluated twice.
    pub fn to_word(self, value: &str) -> String {
        match self {
            Self::U32 => value.into(),
            Self::U64 | Self::I64 => format!("u32({value} ^ ({value} >> 32u))"),
            Self::I32 | Self::F32 | Self::F16 | Self::Bool => format!("u32({value})"),
        }
    }

    pub fn of_word(self, word: &str) -> String {
        match self {
            Self::U32 => word.into(),
            Self::I32 => format!("i32({word})"),
            // The factor fills the upper half.
            Self::U64 => format!("(u64({word}) * 4294967311lu)"),
            Self::I64 => format!("(i64({word}) * 4294967311li)"),
            Self::F32 | Self::F16 => format!("{self}(({word} & 15u) + 1u)"),
            Self::Bool => format!("({word} % 3u == 0u)"),
        }
    }
}

impl Type {
    /// Its scalar, if WGSL's operators take it.
    pub fn component(self) -> Option<Scalar> {
        match self {
            Self::Scalar(scalar) | Self::Vector(scalar, _) => Some(scalar),
            Self::Array(..) | Self::Record => None,
        }
    }

    pub fn integer(self) -> Option<Scalar> {
        self.component().filter(|scalar| scalar.is_integer())
    }

    /// With any padding.
    pub fn max_bytes(self) -> u32 {
        match self {
            Self::Scalar(_) => 8,
            Self::Vector(scalar, _) => 16 << u32::from(scalar.is_wide()),
            Self::Array(..) | Self::Record => self.parts().iter().map(|(_, ty)| ty.max_bytes()).sum(),
        }
    }

    /// The same shape with another scalar.
    pub fn with(self, scalar: Scalar) -> Self {
        if let Self::Vector(_, len) = self { Self::Vector(scalar, len) } else { Self::Scalar(scalar) }
    }

    /// What follows the name of a value to reach each of its direct parts. A scalar has none.
    pub fn parts(self) -> Vec<(String, Self)> {
        match self {
            Self::Scalar(_) => Vec::new(),
            Self::Vector(scalar, len) => {
                COMPONENTS[..len as usize].iter().map(|name| (format!(".{name}"), Self::Scalar(scalar))).collect()
            }
            Self::Array(scalar, len) => (0..len).map(|at| (format!("[{at}]"), Self::Scalar(scalar))).collect(),
            Self::Record => RECORD.iter().map(|(name, ty)| (format!(".{name}"), *ty)).collect(),
        }
    }

    /// One word for each scalar of `value`.
    pub fn words(self, value: &str) -> Vec<String> {
        match self {
            Self::Scalar(scalar) => vec![scalar.to_word(value)],
            _ => self.parts().into_iter().flat_map(|(path, ty)| ty.words(&format!("{value}{path}"))).collect(),
        }
    }

    /// Each scalar is made from the next `word`.
    pub fn of_words(self, word: &mut dyn FnMut() -> String) -> String {
        match self {
            Self::Scalar(scalar) => scalar.of_word(&word()),
            _ => format!("{self}({})", Vec::from_iter(self.parts().iter().map(|(_, ty)| ty.of_words(word))).join(", ")),
        }
    }

    pub fn contexts(self) -> Contexts {
        let shape = Contexts::default().with_each([
            (Context::Vector, matches!(self, Self::Vector(..))),
            (Context::Aggregate, matches!(self, Self::Array(..) | Self::Record)),
        ]);
        let Some(scalar) = self.component() else { return shape };
        shape.with_each([
            (Context::Signed, scalar.is_signed()),
            (Context::Unsigned, scalar.is_integer() && !scalar.is_signed()),
            (Context::Float, scalar.is_float()),
            (Context::Wide, scalar.is_wide()),
        ])
    }
}

/// A word that changes if any one of `words` does, or if two change places.
pub fn checksum(words: impl IntoIterator<Item = String>) -> String {
    let weighted = |(word, factor): (String, u32)| if factor == 1 { word } else { format!("{word} * {factor}u") };
    Vec::from_iter(words.into_iter().zip((1..).step_by(2)).map(weighted)).join(" + ")
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["u32", "i32", "u64", "i64", "f32", "f16", "bool"][*self as usize])
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(scalar) => write!(f, "{scalar}"),
            Self::Vector(scalar, len) => write!(f, "vec{len}<{scalar}>"),
            Self::Array(scalar, len) => write!(f, "array<{scalar}, {len}>"),
            Self::Record => f.write_str("Record"),
        }
    }
}
