//! Splits input and output variables into scalars, each with its built-in or location.

use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Decoration};

use super::types::{Space, Type};
use super::{Decoded, Decoder, Id};
use crate::reference::Unmodelled;
use crate::reference::code::{Interpolation, Meaning, Port, Register};

/// What the decorations met so far say about the next scalar.
#[derive(Clone, Copy, Default)]
struct Cursor {
    built_in: Option<(BuiltIn, usize)>,
    location: usize,
    component: usize,
    is_second_source: bool,
    interpolation: Interpolation,
}

impl Decoder<'_> {
    pub(super) fn declare_ports(&mut self, variable: Id, ty: Id, at: Register, is_input: bool) -> Decoded {
        let (mut ports, mut cursor) = (Vec::new(), Cursor::default());
        self.read_port_decorations(variable, None, &mut cursor);
        self.split(ty, at, &mut cursor, &mut ports)?;
        let is_of_subgroups = |port: &Port| {
            use BuiltIn::*;
            matches!(
                port.meaning,
                Meaning::BuiltIn(
                    SubgroupId
                        | NumSubgroups
                        | SubgroupLocalInvocationId
                        | SubgroupEqMask
                        | SubgroupGeMask
                        | SubgroupGtMask
                        | SubgroupLeMask
                        | SubgroupLtMask,
                    _
                )
            )
        };
        if ports.iter().any(is_of_subgroups) {
            self.subgroup_inputs.insert(variable);
        }
        if is_input { &mut self.shader.inputs } else { &mut self.shader.outputs }.extend(ports);
        Ok(())
    }

    fn read_port_decorations(&self, target: Id, member: Option<u32>, cursor: &mut Cursor) {
        let has = |decoration| self.decoration(target, member, decoration).is_some();
        if let Some(&[Operand::BuiltIn(built_in)]) = self.decoration(target, member, Decoration::BuiltIn) {
            cursor.built_in = Some((built_in, 0));
        }
        cursor.location = self.decoration_number(target, member, Decoration::Location).unwrap_or(cursor.location);
        cursor.component = self.decoration_number(target, member, Decoration::Component).unwrap_or(0);
        cursor.is_second_source |= self.decoration_number(target, member, Decoration::Index) == Some(1);
        cursor.interpolation.flat |= has(Decoration::Flat);
        cursor.interpolation.linear |= has(Decoration::NoPerspective);
        cursor.interpolation.centroid |= has(Decoration::Centroid);
        cursor.interpolation.sample |= has(Decoration::Sample);
    }

    fn split(&self, ty: Id, at: Register, cursor: &mut Cursor, ports: &mut Vec<Port>) -> Decoded {
        match *self.ty(ty)? {
            Type::Scalar(_) | Type::Vector(..) => {
                let scalar = self.scalar(ty)?;
                let mut place = cursor.location * 4 + cursor.component;
                for register in at..at + self.words(ty)? {
                    let meaning = match &mut cursor.built_in {
                        Some((built_in, index)) => Meaning::BuiltIn(*built_in, std::mem::replace(index, *index + 1)),
                        None if cursor.is_second_source => Meaning::SecondSource(place),
                        None => Meaning::Location(place),
                    };
                    ports.push(Port { register, scalar, meaning, interpolation: cursor.interpolation });
                    place += scalar.bytes().div_ceil(4);
                }
                cursor.location = place.div_ceil(4);
            }
            Type::Matrix(_, len) | Type::Array(_, Some(len)) => {
                let part = self.part(ty, 0, Space::Registers, None)?;
                (0..len).try_for_each(|index| self.split(part.ty, at + index * part.stride, cursor, ports))?;
            }
            Type::Struct(ref members) => {
                for (index, &(member, before)) in members.iter().enumerate() {
                    let mut inner = *cursor;
                    self.read_port_decorations(ty, Some(index as u32), &mut inner);
                    self.split(member, at + before, &mut inner, ports)?;
                    cursor.location = inner.location;
                }
            }
            _ => return Err(Unmodelled(format!("an input or output of the type %{ty}"))),
        }
        Ok(())
    }
}
