//! Types, and where their parts lie in registers and in memory.

use std::rc::Rc;

use rspirv::dr::{self, Operand};
use rspirv::spirv::{Decoration, Dim, Op, Scope, StorageClass};

use super::{Decoded, Decoder, Id, id, literal};
use crate::plan::{Scalar, ScalarKind};
use crate::reference::Unmodelled;
use crate::reference::alu::Shape;
use crate::reference::code::pointer::WORKGROUP_SCALAR;
use crate::reference::limits::MAX_WORDS;

#[derive(Clone)]
pub enum Type {
    Void,
    Scalar(Scalar),
    Vector(Id, usize),
    Matrix(Id, usize),
    /// A cooperative matrix, whose scalars no index can name.
    CoopMatrix(Shape),
    /// A runtime array has no length.
    Array(Id, Option<usize>),
    /// Each member, and how many words lie before it.
    Struct(Rc<[(Id, usize)]>),
    Pointer(StorageClass, Id),
    Image {
        dim: Dim,
        arrayed: bool,
    },
    Sampler,
    SampledImage(Id),
    Unknown(&'static str),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct MatrixLayout {
    pub stride: usize,
    pub row_major: bool,
}

/// How the variables of a storage class are kept.
#[derive(Clone, Copy, PartialEq)]
pub enum Space {
    Registers,
    Workgroup,
    Explicit,
}

/// One step into a composite.
pub struct Part {
    pub ty: Id,
    /// Of a struct's member.
    pub offset: usize,
    /// Of anything else, with its length if it has one.
    pub stride: usize,
    pub len: Option<usize>,
    pub matrices: Option<MatrixLayout>,
}

impl Decoder<'_> {
    pub(super) fn declare_type(&mut self, instruction: &dr::Instruction) -> Decoded {
        let number = |index: usize| instruction.operands.get(index).and_then(literal).unwrap_or(0) as usize;
        let words = |id: Id| self.types.get(&id).map_or(0, |&(_, words)| words);
        let scalar = |kind| Type::Scalar(Scalar::new(kind, number(0) as u8));
        let mut len = 1;
        let ty = match (instruction.class.opcode, &instruction.operands[..]) {
            (Op::TypeVoid, _) => Type::Void,
            (Op::TypeBool, _) => Type::Scalar(Scalar::BOOL),
            (Op::TypeInt, _) => scalar(if number(1) == 0 { ScalarKind::Uint } else { ScalarKind::Sint }),
            (Op::TypeFloat, [_]) => scalar(ScalarKind::Float),
            (Op::TypeVector, _) => Type::Vector(id(instruction, 0)?, number(1)),
            (Op::TypeMatrix, _) => Type::Matrix(id(instruction, 0)?, number(1)),
            (Op::TypeCooperativeMatrixKHR, _) => {
                let side = |index| self.constant(instruction, index).map(|len| u8::try_from(len).ok());
                match (self.constant(instruction, 1)? == Scope::Subgroup as u64, side(2)?, side(3)?) {
                    (true, Some(rows), Some(columns)) => {
                        len = usize::from(rows) * usize::from(columns);
                        Type::CoopMatrix(Shape { scalar: self.scalar(id(instruction, 0)?)?, rows, columns })
                    }
                    _ => Type::Unknown(instruction.class.opname),
                }
            }
            (Op::TypeArray, _) => Type::Array(id(instruction, 0)?, Some(self.constant(instruction, 1)? as usize)),
            (Op::TypeRuntimeArray, _) => Type::Array(id(instruction, 0)?, None),
            (Op::TypeStruct, members) => {
                len = 0;
                let place = |member: Id| {
                    let before = len;
                    len = words(member).saturating_add(before);
                    (member, before)
                };
                Type::Struct(members.iter().filter_map(Operand::id_ref_any).map(place).collect())
            }
            (Op::TypePointer, &[Operand::StorageClass(class), Operand::IdRef(to)]) => Type::Pointer(class, to),
            (Op::TypeImage, &[_, Operand::Dim(dim), ..]) => Type::Image { dim, arrayed: number(3) == 1 },
            (Op::TypeSampler, _) => Type::Sampler,
            (Op::TypeSampledImage, _) => Type::SampledImage(id(instruction, 0)?),
            _ => Type::Unknown(instruction.class.opname),
        };
        match ty {
            Type::Void | Type::Array(_, None) => len = 0,
            Type::Vector(part, count) | Type::Matrix(part, count) | Type::Array(part, Some(count)) => {
                len = words(part).saturating_mul(count);
            }
            Type::SampledImage(_) => len = 2,
            Type::Scalar(scalar) => self.shader.has_narrow_scalars |= scalar.bits < 32,
            _ => {}
        }
        self.types.insert(instruction.result_id.unwrap_or_default(), (ty, len));
        Ok(())
    }

    fn entry(&self, id: Id) -> Decoded<&(Type, usize)> {
        match self.types.get(&id) {
            Some((Type::Unknown(name), _)) => Err(Unmodelled(format!("this Op{name}"))),
            Some(entry) => Ok(entry),
            None => Err(Unmodelled(format!("the type %{id}"))),
        }
    }

    pub(super) fn ty(&self, id: Id) -> Decoded<&Type> {
        Ok(&self.entry(id)?.0)
    }

    pub(super) fn words(&self, id: Id) -> Decoded<usize> {
        let words = Some(self.entry(id)?.1).filter(|&words| words <= MAX_WORDS);
        words.ok_or_else(|| Unmodelled(format!("a value of more than {MAX_WORDS} scalars")))
    }

    /// A struct has the shape of its first member.
    pub(super) fn shape(&self, id: Id) -> Option<Shape> {
        match *self.ty(id).ok()? {
            Type::Scalar(scalar) => Some(Shape { scalar, rows: 1, columns: 1 }),
            Type::Vector(part, rows) => Some(Shape { rows: rows as u8, ..self.shape(part)? }),
            Type::Matrix(part, columns) => Some(Shape { columns: columns as u8, ..self.shape(part)? }),
            Type::CoopMatrix(shape) => Some(shape),
            Type::Struct(ref members) => self.shape(members.first()?.0),
            _ => None,
        }
    }

    pub(super) fn scalar(&self, id: Id) -> Decoded<Scalar> {
        self.shape(id).map(|shape| shape.scalar).ok_or_else(|| Unmodelled(format!("arithmetic on the type %{id}")))
    }

    pub(super) fn pointee(&self, pointer: Id) -> Decoded<(Space, Id)> {
        use StorageClass::*;
        match *self.ty(pointer)? {
            Type::Pointer(Function | Private | Input | Output | UniformConstant, to) => Ok((Space::Registers, to)),
            Type::Pointer(Workgroup, to) if self.has_workgroup_blocks => Ok((Space::Explicit, to)),
            Type::Pointer(Workgroup, to) => Ok((Space::Workgroup, to)),
            Type::Pointer(Uniform | StorageBuffer | PushConstant | Image, to) => Ok((Space::Explicit, to)),
            Type::Pointer(class, _) => Err(Unmodelled(format!("the storage class {class:?}"))),
            _ => Err(Unmodelled(format!("the pointer type %{pointer}"))),
        }
    }

    pub(super) fn is_block(&self, ty: Id) -> bool {
        [Decoration::Block, Decoration::BufferBlock].iter().any(|&it| self.decoration(ty, None, it).is_some())
    }

    /// `member` matters for a struct only.
    pub(super) fn part(&self, ty: Id, member: usize, space: Space, matrices: Option<MatrixLayout>) -> Decoded<Part> {
        let unit = if space == Space::Workgroup { WORKGROUP_SCALAR } else { 1 };
        let no_layout = || Unmodelled(format!("the type %{ty} where its layout is not known"));
        let (element, len) = match *self.ty(ty)? {
            Type::Struct(ref members) => {
                let &(part, words) = members.get(member).ok_or_else(no_layout)?;
                let mut part = Part { ty: part, offset: words.saturating_mul(unit), stride: 0, len: None, matrices };
                if space == Space::Explicit {
                    let number = |decoration| self.decoration_number(ty, Some(member as u32), decoration);
                    let row_major = self.decoration(ty, Some(member as u32), Decoration::RowMajor).is_some();
                    part.offset = number(Decoration::Offset).ok_or_else(no_layout)?;
                    part.matrices = number(Decoration::MatrixStride).map(|stride| MatrixLayout { stride, row_major });
                }
                return Ok(part);
            }
            Type::Vector(element, len) | Type::Matrix(element, len) => (element, Some(len)),
            Type::Array(element, len) => (element, len),
            _ => return Err(no_layout()),
        };
        let stride = match (self.ty(ty)?, matrices) {
            _ if space != Space::Explicit => self.words(element)? * unit,
            (Type::Array(..), _) => self.decoration_number(ty, None, Decoration::ArrayStride).ok_or_else(no_layout)?,
            (Type::Matrix(..), None) => return Err(no_layout()),
            (Type::Matrix(..), Some(MatrixLayout { stride, row_major: false }))
            | (Type::Vector(..), Some(MatrixLayout { stride, row_major: true })) => stride,
            _ => self.scalar(element)?.bytes(),
        };
        Ok(Part { ty: element, offset: 0, stride, len, matrices })
    }

    /// The offset and size of each scalar of a value in memory.
    pub(super) fn layout(
        &mut self,
        ty: Id,
        space: Space,
        matrices: Option<MatrixLayout>,
    ) -> Decoded<Rc<[(usize, usize)]>> {
        let key = (ty, space == Space::Explicit, matrices);
        if let Some(known) = self.layouts.get(&key) {
            return Ok(known.clone());
        }
        let mut scalars = Vec::with_capacity(self.words(ty)?);
        let mut pending = vec![(ty, 0, matrices)];
        while let Some((ty, offset, matrices)) = pending.pop() {
            let count = match *self.ty(ty)? {
                Type::Scalar(scalar) => {
                    scalars.push((offset, scalar.bytes()));
                    continue;
                }
                _ if self.words(ty)? == 0 => continue,
                Type::Struct(ref members) => members.len(),
                Type::Vector(_, len) | Type::Matrix(_, len) | Type::Array(_, Some(len)) => len,
                _ => return Err(Unmodelled("a pointer or handle in shared memory".into())),
            };
            for index in (0..count).rev() {
                let part = self.part(ty, index, space, matrices)?;
                pending.push((part.ty, offset + part.offset + index * part.stride, part.matrices));
            }
        }
        Ok(self.layouts.entry(key).or_insert(scalars.into()).clone())
    }
}
