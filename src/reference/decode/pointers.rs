//! Decodes access chains, loads and stores. A pointer that is known now costs nothing later.

use rspirv::dr::{self, Operand};
use rspirv::spirv::{Decoration, MemoryAccess, Op, StorageClass};

use super::types::{Space, Type};
use super::{Decoded, Decoder, Id, Value, id, literal};
use crate::reference::Unmodelled;
use crate::reference::code::{Index, Instruction, Pure, Reach, Relation, Sharing, Span, Transfer, pointer};
use crate::reference::order::Scope;

impl Decoder<'_> {
    /// Returns whether the instruction is one of these.
    pub(super) fn memory_instruction(&mut self, instruction: &dr::Instruction) -> Decoded<bool> {
        match instruction.class.opcode {
            Op::AccessChain | Op::InBoundsAccessChain => self.chain(instruction, self.operand(instruction, 0)?, 1)?,
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
                let (base, steps) = (self.operand(instruction, 0)?, self.operand(instruction, 1)?);
                let (stride, span) = (self.element_stride(base)?, self.allocate(1)?);
                let steps = (steps.span.at, self.scalar(steps.ty)?);
                self.emit(Instruction::Step { base: base.span.at, steps, stride, to: span.at });
                self.chain(
                    instruction,
                    Value { span, is_constant: false, reach: Reach { bytes: None, ..base.reach }, ..base },
                    2,
                )?;
            }
            op @ (Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff) => {
                let (one, other) = (self.operand(instruction, 0)?, self.operand(instruction, 1)?);
                let relation = match op {
                    Op::PtrEqual => Relation::Equal,
                    Op::PtrNotEqual => Relation::NotEqual,
                    _ => Relation::Distance {
                        stride: one.stride.or(other.stride).map_or_else(|| self.element_stride(one), Ok)?.max(1),
                        scalar: self.scalar(instruction.result_type.unwrap_or(0))?,
                    },
                };
                let to = self.define(instruction)?.at;
                self.emit(Instruction::Relate { relation, pointers: [one.span.at, other.span.at], to });
            }
            Op::Load => {
                let to = self.define(instruction)?;
                self.load(id(instruction, 0)?, to, &instruction.operands)?;
                // An image is loaded from its variable, and keeps its descriptors.
                let pointer = self.operand(instruction, 0)?;
                if self.pointee(pointer.ty)?.0 == Space::Registers {
                    self.name(instruction, to)?.reach = pointer.reach;
                }
            }
            Op::Store => {
                let from = self.movable(self.operand(instruction, 1)?)?;
                self.store(id(instruction, 0)?, from, &instruction.operands)?;
            }
            Op::CopyMemory => {
                let source = self.operand(instruction, 1)?;
                let between = self.allocate(self.words(self.pointee(source.ty)?.1)?)?;
                self.load(id(instruction, 1)?, between, &instruction.operands)?;
                self.store(id(instruction, 0)?, between, &instruction.operands)?;
            }
            Op::ArrayLength => {
                let block = self.operand(instruction, 0)?;
                let member = literal(&instruction.operands[1]).unwrap_or(0) as usize;
                let array = self.part(self.pointee(block.ty)?.1, member, Space::Explicit, None)?;
                let stride = self.part(array.ty, 0, Space::Explicit, None)?.stride.max(1);
                let to = self.define(instruction)?.at;
                let (pointer, Sharing { is_non_uniform, .. }) =
                    (block.span.at, self.sharing(id(instruction, 0)?, false, &[])?);
                self.emit(Instruction::ArrayLength { pointer, offset: array.offset, stride, to, is_non_uniform });
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// A pointer's matrix layout is known only where the pointer is made, so it cannot travel.
    pub(super) fn movable(&self, value: Value) -> Decoded<Span> {
        match value.matrices {
            Some(layout) if layout.row_major => Err(Unmodelled("a variable pointer into a row-major matrix".into())),
            _ => Ok(value.span),
        }
    }

    /// How far apart the elements are of an array that the pointer points into.
    fn element_stride(&self, element: Value) -> Decoded<u64> {
        let stride = match self.pointee(element.ty)? {
            (Space::Workgroup, ty) => Some(self.words(ty)? * pointer::WORKGROUP_SCALAR),
            (Space::Explicit, ty) if !self.is_block(ty) => {
                self.decoration_number(element.ty, None, Decoration::ArrayStride)
            }
            _ => None,
        };
        stride.map(|it| it as u64).ok_or_else(|| Unmodelled("arithmetic on a pointer without a stride".into()))
    }

    /// `first` is the operand with the first index.
    fn chain(&mut self, instruction: &dr::Instruction, base: Value, first: usize) -> Decoded {
        let (space, mut ty) = self.pointee(base.ty)?;
        let (mut offset, mut indices, mut matrices) = (0u64, Vec::new(), base.matrices);
        let (mut last_stride, mut reach) = (None, base.reach);
        // Until an index is not known, each step narrows the bytes that the pointer may lead to.
        let mut start = self.known(base).map(pointer::offset);
        for position in first..instruction.operands.len() {
            let index = self.operand(instruction, position)?;
            let known = self.known(index);
            let (stride, len);
            last_stride = None;
            match *self.ty(ty)? {
                Type::Array(block, count) if space == Space::Explicit && self.is_block(block) => {
                    let count = count.or(base.descriptors).unwrap_or(0);
                    (ty, stride, len) = (block, pointer::NEXT_SLOT, count as u64);
                    indices.push(Index { register: index.span.at, stride, len });
                    continue;
                }
                Type::Struct(_) => {
                    let part = self.part(ty, known.unwrap_or(0) as usize, space, matrices)?;
                    (ty, matrices, offset) = (part.ty, part.matrices, offset.saturating_add(part.offset as u64));
                    continue;
                }
                _ => {
                    if known.is_none() && self.is_array_of_push_constants(base, ty) {
                        self.mark(Some(Instruction::UniformIndex(index.span.at)));
                    }
                    let part = self.part(ty, 0, space, matrices)?;
                    let unknown =
                        if space == Space::Registers { base.descriptors.unwrap_or(0) } else { i32::MAX as usize };
                    (ty, stride, len) = (part.ty, part.stride as u64, part.len.unwrap_or(unknown) as u64);
                }
            }
            last_stride = Some(stride);
            match known.filter(|&known| known < len) {
                Some(known) => offset = offset.saturating_add(known.saturating_mul(stride)),
                None => {
                    if let Some(start) = start.take().map(|start| start.saturating_add(offset as usize)) {
                        reach.bytes = Some((start, start.saturating_add(len.saturating_mul(stride) as usize)));
                    }
                    indices.push(Index { register: index.span.at, stride, len });
                }
            }
        }
        let fixed = self.known(base).filter(|_| indices.is_empty());
        if let Some(address) = fixed.filter(|&at| offset < pointer::NEXT_SLOT - pointer::offset(at) as u64) {
            let value = self.define_constant(instruction, address + offset)?;
            (value.matrices, value.stride, value.reach) = (matrices, last_stride, reach);
        } else {
            let to = self.allocate(1)?;
            let value = self.name(instruction, to)?;
            (value.matrices, value.stride, value.reach) = (matrices, last_stride, reach);
            self.emit(Instruction::Chain { base: base.span.at, offset, indices: indices.into(), to: to.at });
        }
        Ok(())
    }

    fn is_array_of_push_constants(&self, pointer: Value, pointee: Id) -> bool {
        matches!(
            (self.ty(pointer.ty), self.ty(pointee)),
            (Ok(Type::Pointer(StorageClass::PushConstant, _)), Ok(Type::Array(..)))
        )
    }

    /// `None` for a variable in registers.
    pub(super) fn transfer(&mut self, pointer_id: Id, value: Span, operands: &[Operand]) -> Decoded<Option<Transfer>> {
        let pointer = self.value(pointer_id)?;
        let (space, ty) = self.pointee(pointer.ty)?;
        if space == Space::Registers {
            return Ok(None);
        }
        let shares =
            |it: &Operand| matches!(it, Operand::MemoryAccess(it) if it.contains(MemoryAccess::NON_PRIVATE_POINTER));
        let sharing = self.sharing(pointer_id, operands.iter().any(shares), operands)?;
        let scalars = self.layout(ty, space, pointer.matrices)?;
        Ok(Some(Transfer { pointer: pointer.span.at, scalars, value: value.at, sharing }))
    }

    /// `resource` is the pointer or image. The only scope among the operands of a load, a store or an image access
    /// is the one in which it is made available or visible.
    pub(super) fn sharing(&self, resource: Id, is_non_private: bool, operands: &[Operand]) -> Decoded<Sharing> {
        let scope = operands.iter().find(|it| matches!(it, Operand::IdScope(_))).and_then(Operand::id_ref_any);
        Ok(Sharing {
            private: self.shader.has_vulkan_memory_model && !is_non_private,
            coherence: scope.map_or(Ok(Scope::Invocation), |scope| self.scope(scope))?,
            is_non_uniform: self.decoration(resource, None, Decoration::NonUniform).is_some(),
        })
    }

    /// `ty` is that of the pointer or image that the current instruction writes through.
    pub(super) fn note_write(&mut self, ty: Id, reach: Reach) {
        if !matches!(self.ty(ty), Ok(Type::Pointer(StorageClass::Workgroup, _))) {
            self.shader.writes.push((self.site, reach));
        }
    }

    /// Of an access of `len` bytes.
    pub(super) fn reach(&self, pointer: Value, len: usize) -> Reach {
        let exact = self.known(pointer).map(pointer::offset).map(|start| (start, start + len));
        Reach { bytes: exact.or(pointer.reach.bytes), ..pointer.reach }
    }

    fn fixed_register(&self, pointer: Value) -> Option<usize> {
        self.known(pointer).filter(|&at| at < pointer::NEXT_SLOT).map(pointer::offset)
    }

    fn load(&mut self, pointer_id: Id, to: Span, operands: &[Operand]) -> Decoded {
        let pointer = self.value(pointer_id)?;
        let load = match (self.transfer(pointer_id, to, operands)?, self.fixed_register(pointer)) {
            (Some(transfer), _) => Instruction::Load(transfer),
            (None, Some(at)) => Instruction::Pure(Pure::Copy { from: Span { at, ..to }, to: to.at }),
            (None, None) => Instruction::LoadOwn { pointer: pointer.span.at, to },
        };
        self.emit(load);
        Ok(())
    }

    pub(super) fn store(&mut self, pointer_id: Id, from: Span, operands: &[Operand]) -> Decoded {
        let pointer = self.value(pointer_id)?;
        let store = match (self.transfer(pointer_id, from, operands)?, self.fixed_register(pointer)) {
            (Some(transfer), _) => {
                let len = transfer.scalars.iter().map(|(at, size)| at + size).max().unwrap_or(0);
                self.note_write(pointer.ty, self.reach(pointer, len));
                Instruction::Store(transfer)
            }
            (None, Some(to)) => Instruction::Pure(Pure::Copy { from, to }),
            (None, None) => Instruction::StoreOwn { pointer: pointer.span.at, from },
        };
        self.emit(store);
        Ok(())
    }
}
