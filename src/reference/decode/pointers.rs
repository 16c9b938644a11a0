//! Decodes access chains, loads and stores. A pointer that is known now costs nothing later.

use rspirv::dr::{self, Operand};
use rspirv::spirv::{Decoration, MemoryAccess, Op};

use super::types::{Space, Type};
use super::{Decoded, Decoder, Value, literal};
use crate::reference::Unmodelled;
use crate::reference::code::{Index, Instruction, Pure, Relation, Span, Transfer, pointer};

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
                self.chain(instruction, Value { span, is_constant: false, ..base }, 2)?;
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
                self.load(self.operand(instruction, 0)?, to, &instruction.operands)?;
            }
            Op::Store => {
                let from = self.movable(self.operand(instruction, 1)?)?;
                self.store(self.operand(instruction, 0)?, from, &instruction.operands)?;
            }
            Op::CopyMemory => {
                let source = self.operand(instruction, 1)?;
                let between = self.allocate(self.words(self.pointee(source.ty)?.1)?)?;
                self.load(source, between, &instruction.operands)?;
                self.store(self.operand(instruction, 0)?, between, &instruction.operands)?;
            }
            Op::ArrayLength => {
                let block = self.operand(instruction, 0)?;
                let member = literal(&instruction.operands[1]).unwrap_or(0) as usize;
                let array = self.part(self.pointee(block.ty)?.1, member, Space::Explicit, None)?;
                let stride = self.part(array.ty, 0, Space::Explicit, None)?.stride.max(1);
                let to = self.define(instruction)?.at;
                self.emit(Instruction::ArrayLength { pointer: block.span.at, offset: array.offset, stride, to });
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
        let mut last_stride = None;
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
                    let part = self.part(ty, 0, space, matrices)?;
                    let unknown =
                        if space == Space::Registers { base.descriptors.unwrap_or(0) } else { i32::MAX as usize };
                    (ty, stride, len) = (part.ty, part.stride as u64, part.len.unwrap_or(unknown) as u64);
                }
            }
            last_stride = Some(stride);
            match known.filter(|&known| known < len) {
                Some(known) => offset = offset.saturating_add(known.saturating_mul(stride)),
                None => indices.push(Index { register: index.span.at, stride, len }),
            }
        }
        let fixed = self.known(base).filter(|_| indices.is_empty());
        if let Some(address) = fixed.filter(|&at| offset < pointer::NEXT_SLOT - pointer::offset(at) as u64) {
            let value = self.define_constant(instruction, address + offset)?;
            (value.matrices, value.stride) = (matrices, last_stride);
        } else {
            let to = self.allocate(1)?;
            let value = self.name(instruction, to)?;
            (value.matrices, value.stride) = (matrices, last_stride);
            self.emit(Instruction::Chain { base: base.span.at, offset, indices: indices.into(), to: to.at });
        }
        Ok(())
    }

    /// `None` for a variable in registers.
    pub(super) fn transfer(&mut self, pointer: Value, value: Span, operands: &[Operand]) -> Decoded<Option<Transfer>> {
        let (space, ty) = self.pointee(pointer.ty)?;
        if space == Space::Registers {
            return Ok(None);
        }
        let shares =
            |it: &Operand| matches!(it, Operand::MemoryAccess(it) if it.contains(MemoryAccess::NON_PRIVATE_POINTER));
        let private = self.shader.has_vulkan_memory_model && !operands.iter().any(shares);
        let scalars = self.layout(ty, space, pointer.matrices)?;
        Ok(Some(Transfer { pointer: pointer.span.at, scalars, value: value.at, private }))
    }

    fn fixed_register(&self, pointer: Value) -> Option<usize> {
        self.known(pointer).filter(|&at| at < pointer::NEXT_SLOT).map(pointer::offset)
    }

    fn load(&mut self, pointer: Value, to: Span, operands: &[Operand]) -> Decoded {
        let load = match (self.transfer(pointer, to, operands)?, self.fixed_register(pointer)) {
            (Some(transfer), _) => Instruction::Load(transfer),
            (None, Some(at)) => Instruction::Pure(Pure::Copy { from: Span { at, ..to }, to: to.at }),
            (None, None) => Instruction::LoadOwn { pointer: pointer.span.at, to },
        };
        self.emit(load);
        Ok(())
    }

    pub(super) fn store(&mut self, pointer: Value, from: Span, operands: &[Operand]) -> Decoded {
        let store = match (self.transfer(pointer, from, operands)?, self.fixed_register(pointer)) {
            (Some(transfer), _) => Instruction::Store(transfer),
            (None, Some(to)) => Instruction::Pure(Pure::Copy { from, to }),
            (None, None) => Instruction::StoreOwn { pointer: pointer.span.at, from },
        };
        self.emit(store);
        Ok(())
    }
}
