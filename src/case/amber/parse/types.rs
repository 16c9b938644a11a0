//! Data types, formats and `STRUCT`.

use super::Parser;
use crate::case::amber::element::{Element, Type};
use crate::case::{Problem, limits};
use crate::plan::{Scalar, ScalarKind};

fn scalar(name: &str) -> Option<Scalar> {
    let (kind, bits) = match name {
        "float16" => (ScalarKind::Float, "16"),
        "float" => (ScalarKind::Float, "32"),
        "double" => (ScalarKind::Float, "64"),
        _ => match name.strip_prefix("uint") {
            Some(bits) => (ScalarKind::Uint, bits),
            None => (ScalarKind::Sint, name.strip_prefix("int")?),
        },
    };
    Some(Scalar::new(kind, bits.parse().ok().filter(|bits| matches!(bits, 8 | 16 | 32 | 64))?))
}

/// Such as `uint8`, `vec3<float>[]` or `mat2x4<double>`.
pub(super) fn numbers(name: &str) -> Option<Type> {
    let (name, is_array) = name.strip_suffix("[]").map_or((name, false), |element| (element, true));
    let Some((shape, inner)) = name.strip_suffix('>').and_then(|name| name.split_once('<')) else {
        return Some(Type::Numbers { scalar: scalar(name)?, columns: 1, rows: 1, is_array });
    };
    let (columns, rows) = match *shape.as_bytes() {
        [b'v', b'e', b'c', rows @ b'2'..=b'4'] => (b'1', rows),
        [b'm', b'a', b't', columns @ b'2'..=b'4', b'x', rows @ b'2'..=b'4'] => (columns, rows),
        _ => return None,
    };
    let [columns, rows] = [columns, rows].map(|digit| usize::from(digit - b'0'));
    Some(Type::Numbers { scalar: scalar(inner)?, columns, rows, is_array })
}

impl Parser<'_> {
    fn data_type(&mut self, name: &str) -> Result<Type, Problem> {
        let found = self.structs.get(name).cloned().or_else(|| numbers(name)).or_else(|| Type::of_format(name));
        let found = found.ok_or_else(|| self.tokens.unknown("type or format", []))?;
        self.reserve(found.size() * size_of::<Type>())?;
        Ok(found)
    }

    /// A type, and its layout if one follows.
    pub(super) fn element(&mut self) -> Result<Element, Problem> {
        let name = self.tokens.word("a type or format")?;
        let declared = self.data_type(name)?;
        let std140 = !self.tokens.take("STD430") && self.tokens.take("STD140");
        let element = Element::new(declared, std140).map_err(|why| self.tokens.error(format!("in `{name}`, {why}")))?;
        self.reserve(size_of_val(&element.fields[..]))?;
        Ok(element)
    }

    pub(super) fn structure(&mut self) -> Result<(), Problem> {
        let name = self.tokens.word("a name for the struct")?;
        if self.structs.contains_key(name) {
            return Err(self.tokens.error(format!("there is already a struct `{name}`")));
        }
        let stride = self.tokens.take("STRIDE").then(|| self.tokens.int::<u32>("the stride")).transpose()?;
        self.tokens.end_of_line()?;
        let (mut members, mut names, mut size) = (Vec::new(), std::collections::HashSet::new(), 1);
        while let Some(type_name) = self.entry()? {
            let (member, mut offset) = (self.data_type(type_name)?, None);
            size += member.size();
            if size > limits::STRUCT_MEMBERS {
                return Err(self
                    .tokens
                    .error(format!("`{name}` is past the limit of {} members", limits::STRUCT_MEMBERS)));
            }
            if !names.insert(self.tokens.word("a name for the member")?) {
                return Err(self.tokens.error("the struct already has a member of this name"));
            }
            while let Some(option) = self.option()? {
                match (option, &member) {
                    ("OFFSET", _) => offset = Some(self.tokens.int::<u32>("the offset")? as usize),
                    ("ARRAY_STRIDE", Type::Numbers { is_array: true, .. })
                    | ("MATRIX_STRIDE", Type::Numbers { columns: 2.., .. }) => {
                        self.script.note(self.tokens.last(), format!("as in Amber, {option} has no effect"));
                        self.tokens.int::<u32>("the stride")?;
                    }
                    _ => return Err(self.tokens.expected("`OFFSET`, or the stride of an array or a matrix")),
                }
            }
            members.push((member, offset));
        }
        self.structs.insert(name, Type::Struct { members, stride: stride.map(|stride| stride as usize) });
        Ok(())
    }
}
