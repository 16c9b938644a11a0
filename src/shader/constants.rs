//! Matches the values of a request to a shader's overrides or specialization constants.

use super::{Error, ErrorKind};
use crate::plan::{Number, Scalar};

#[derive(Clone, Debug)]
pub(super) struct Declared {
    pub name: Option<String>,
    pub id: Option<u32>,
    pub scalar: Scalar,
}

impl Declared {
    pub fn names(&self) -> impl Iterator<Item = String> + use<> {
        self.name.clone().into_iter().chain(self.id.map(|id| id.to_string()))
    }
}

pub(super) struct Given<'a> {
    /// As the request spells it.
    pub key: &'a str,
    pub declared: &'a Declared,
    /// In the range of the constant's type.
    pub value: Number,
}

pub(super) fn resolve<'a>(declared: &'a [Declared], values: &'a [(String, Number)]) -> Result<Vec<Given<'a>>, Error> {
    let mut given = Vec::<Given<'_>>::new();
    for (key, number) in values {
        let wrong = |message| Error::new(ErrorKind::Constant(key.clone()), message);
        let declared = declared.iter().find(|declared| declared.names().any(|name| name == *key));
        let declared = declared.ok_or_else(|| wrong(format!("the shader has no constant `{key}`")))?;
        if let Some(earlier) = given.iter().find(|earlier| earlier.declared.names().last() == declared.names().last()) {
            return Err(wrong(format!("`{key}` and `{}` are the same constant", earlier.key)));
        }
        let value = declared.scalar.hold(*number);
        let value =
            value.ok_or_else(|| wrong(format!("`{key}` is {}, which cannot hold {number}", declared.scalar)))?;
        given.push(Given { key, declared, value });
    }
    Ok(given)
}

/// Whose fault it is when a valid shader stops being valid once its constants have values.
pub(super) fn blame(given: &[Given<'_>]) -> ErrorKind {
    match given {
        [] => ErrorKind::Invalid,
        [only] => ErrorKind::Constant(only.key.into()),
        _ => ErrorKind::Request,
    }
}

/// The words of a SPIR-V literal: a narrow signed integer is sign-extended to 32 bits.
pub(super) fn literal(scalar: Scalar, value: Number) -> rspirv::dr::Operand {
    let bits = if scalar.is_integer() { value.as_int().unwrap_or_default() as u64 } else { scalar.encode(value) };
    if scalar.bits == 64 { bits.into() } else { (bits as u32).into() }
}
