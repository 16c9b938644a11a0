//! Turns SPIR-V types into layouts: as decorated, and by the std430 rules where they are not.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, Op, Word};

use super::{Reflection, Target, literal};
use crate::plan::{Layout, Member, Scalar, ScalarKind};
use crate::spirv::id_operand;

const MAX_TYPE_DEPTH: usize = 255;

/// Bounds a walk over types: forty structs that each hold the last one twice unfold to 2^40 members.
#[derive(Default)]
pub struct TypeBudget {
    parts: usize,
}

impl TypeBudget {
    pub const PARTS: usize = 1 << 18;

    pub fn spend(&mut self, depth: usize) -> Result<(), String> {
        self.parts += 1;
        if self.parts > Self::PARTS || depth > MAX_TYPE_DEPTH {
            return Err(format!("types of more than {} parts or {MAX_TYPE_DEPTH} levels", Self::PARTS));
        }
        Ok(())
    }
}

pub(super) struct Aligned {
    pub layout: Layout,
    pub alignment: usize,
}

impl Aligned {
    fn vector(scalar: Scalar, len: usize, stride: usize) -> Self {
        Self { layout: Layout::vector(scalar, len, stride), alignment: scalar.bytes() * len.next_power_of_two() }
    }

    /// The first offset from `end` on where this type may start.
    pub fn place_after(&self, end: usize) -> usize {
        end.checked_next_multiple_of(self.alignment).unwrap_or(usize::MAX)
    }

    fn padded_size(&self) -> usize {
        self.place_after(self.layout.size())
    }
}

impl Reflection<'_> {
    pub fn variable_layout(&self, variable: Word) -> Result<Layout, String> {
        Ok(self.layout(self.pointee(variable)?)?.layout)
    }

    pub(super) fn layout(&self, type_id: Word) -> Result<Aligned, String> {
        self.nested_layout(type_id, (type_id, None), 0)
    }

    /// `member` is the nearest struct member around the type, which holds a matrix's decorations.
    fn nested_layout(&self, type_id: Word, member: Target, depth: usize) -> Result<Aligned, String> {
        self.budget.borrow_mut().spend(depth)?;
        let definition = self.definition(type_id)?;
        let inner = id_operand(definition, 0).unwrap_or(0);
        Ok(match definition.class.opcode {
            Op::TypeVector => {
                let (scalar, len) = self.components(type_id)?;
                Aligned::vector(scalar, len as usize, scalar.bytes())
            }
            Op::TypeMatrix => {
                let (scalar, rows) = self.components(inner)?;
                let packed = Aligned::vector(scalar, rows as usize, scalar.bytes());
                let given = self.decorated_with(member, Decoration::MatrixStride);
                let stride = given.map_or(packed.alignment, |stride| stride as usize);
                let (column, stride) = match self.has(member, Decoration::RowMajor) {
                    true => (Aligned::vector(scalar, rows as usize, stride), scalar.bytes()),
                    false => (packed, stride),
                };
                let columns = literal(&definition.operands, 1).map(|columns| columns as usize);
                Aligned { layout: Layout::array(column.layout, columns, stride), ..column }
            }
            op @ (Op::TypeArray | Op::TypeRuntimeArray) => {
                let element = self.nested_layout(inner, member, depth + 1)?;
                let given = self.decorated_with((type_id, None), Decoration::ArrayStride);
                let stride = given.map_or_else(|| element.padded_size(), |stride| stride as usize);
                let len = (op == Op::TypeArray).then(|| self.array_len(definition)).transpose()?;
                Aligned { layout: Layout::array(element.layout, len.map(|len| len as usize), stride), ..element }
            }
            Op::TypeStruct => {
                let (mut members, mut end, mut alignment) = (Vec::new(), 0, 1);
                for (index, member_type) in (0..).zip(definition.operands.iter().filter_map(Operand::id_ref_any)) {
                    let target = (type_id, Some(index));
                    let member = self.nested_layout(member_type, target, depth + 1)?;
                    let given = self.decorated_with(target, Decoration::Offset);
                    let offset = given.map_or_else(|| member.place_after(end), |offset| offset as usize);
                    let is_struct = matches!(member.layout, Layout::Struct(_));
                    end = offset.saturating_add(if is_struct { member.padded_size() } else { member.layout.size() });
                    alignment = member.alignment.max(alignment);
                    let name = self.names.get(&target).map_or_else(|| index.to_string(), |&name| name.into());
                    members.push(Member { name, offset, layout: member.layout });
                }
                Aligned { layout: Layout::Struct(members), alignment }
            }
            _ => {
                let scalar = self.scalar(type_id)?;
                Aligned { layout: Layout::scalar(scalar), alignment: scalar.bytes() }
            }
        })
    }

    pub(super) fn array_len(&self, array: &Instruction) -> Result<u32, String> {
        let len = id_operand(array, 1).and_then(|id| self.constant(id)).ok_or("an array length that does not fold")?;
        len.try_into().map_err(|_| format!("an array of {len} elements"))
    }

    /// The length of an array type, and 1 for any other.
    pub(super) fn elements(&self, type_id: Word) -> u64 {
        let array = self.definition(type_id).ok().filter(|definition| definition.class.opcode == Op::TypeArray);
        array.and_then(|array| self.array_len(array).ok()).map_or(1, u64::from)
    }

    /// The scalar type and the length of a vector type. A scalar type has length 1.
    pub(super) fn components(&self, type_id: Word) -> Result<(Scalar, u32), String> {
        let definition = self.definition(type_id)?;
        match (definition.class.opcode, &definition.operands[..]) {
            (Op::TypeVector, &[Operand::IdRef(scalar), Operand::LiteralBit32(len)]) => Ok((self.scalar(scalar)?, len)),
            _ => Ok((self.scalar(type_id)?, 1)),
        }
    }

    pub(super) fn scalar(&self, type_id: Word) -> Result<Scalar, String> {
        let definition = self.definition(type_id)?;
        match (definition.class.opcode, &definition.operands[..]) {
            (Op::TypeBool, _) => Ok(Scalar::BOOL),
            (Op::TypeInt, &[Operand::LiteralBit32(bits @ (8 | 16 | 32 | 64)), Operand::LiteralBit32(signed)]) => {
                Ok(Scalar::new(if signed == 0 { ScalarKind::Uint } else { ScalarKind::Sint }, bits as u8))
            }
            (Op::TypeFloat, &[Operand::LiteralBit32(bits @ (16 | 32 | 64))]) => {
                Ok(Scalar::new(ScalarKind::Float, bits as u8))
            }
            _ => Err(format!("data of type Op{}", definition.class.opname)),
        }
    }
}
