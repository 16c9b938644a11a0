//! Decodes what invocations do together: atomics, barriers, subgroup operations and derivatives.

use rspirv::dr::{self, Operand};
use rspirv::spirv::{self, GlslStd450Op, GroupOperation, MemorySemantics, Op};

use super::types::Space;
use super::{Decoded, Decoder, Id, id, unmodelled};
use crate::reference::Unmodelled;
use crate::reference::alu::Operation;
use crate::reference::code::{Atomic, Group, Instruction, Pure, Span};
use crate::reference::order::{Scope, Semantics};

/// The operations of the older subgroup extensions are these without a scope.
fn modern_form(op: Op) -> Option<Op> {
    Some(match op {
        Op::SubgroupBallotKHR => Op::GroupNonUniformBallot,
        Op::SubgroupFirstInvocationKHR => Op::GroupNonUniformBroadcastFirst,
        Op::SubgroupReadInvocationKHR => Op::GroupNonUniformBroadcast,
        Op::SubgroupAllKHR => Op::GroupNonUniformAll,
        Op::SubgroupAnyKHR => Op::GroupNonUniformAny,
        Op::SubgroupAllEqualKHR => Op::GroupNonUniformAllEqual,
        _ => return None,
    })
}

impl Decoder<'_> {
    /// Returns whether the instruction is one of these.
    pub(super) fn joint_instruction(&mut self, instruction: &dr::Instruction) -> Decoded<bool> {
        use Op::*;
        let op = instruction.class.opcode;
        let decoded = match op {
            ControlBarrier => self.barrier(instruction)?,
            MemoryBarrier => {
                self.shader.has_fences = true;
                Instruction::Fence(self.semantics(instruction, 0, 1)?)
            }
            DPdx | DPdy | DPdxFine | DPdyFine | DPdxCoarse | DPdyCoarse => {
                let to = self.define(instruction)?;
                self.derivative(instruction, matches!(op, DPdy | DPdyFine | DPdyCoarse), to)?
            }
            Fwidth | FwidthFine | FwidthCoarse => Instruction::Pure(self.width(instruction)?),
            AtomicLoad
            | AtomicStore
            | AtomicExchange
            | AtomicCompareExchange
            | AtomicIIncrement
            | AtomicIDecrement
            | AtomicIAdd
            | AtomicISub
            | AtomicSMin
            | AtomicUMin
            | AtomicSMax
            | AtomicUMax
            | AtomicAnd
            | AtomicOr
            | AtomicXor
            | AtomicFAddEXT
            | AtomicFMinEXT
            | AtomicFMaxEXT => self.atomic(instruction)?,
            _ if (GroupNonUniformElect as u32..=GroupNonUniformQuadSwap as u32).contains(&(op as u32)) => {
                self.group(instruction)?
            }
            GroupNonUniformRotateKHR | GroupNonUniformQuadAllKHR | GroupNonUniformQuadAnyKHR => {
                self.group(instruction)?
            }
            _ if modern_form(op).is_some() => self.group(instruction)?,
            _ => return Ok(false),
        };
        self.emit(decoded);
        Ok(true)
    }

    pub(super) fn scope(&self, constant: Id) -> Decoded<Scope> {
        match self.known(self.value(constant)?).and_then(|number| spirv::Scope::from_u32(number as u32)) {
            Some(spirv::Scope::Invocation) => Ok(Scope::Invocation),
            Some(spirv::Scope::Subgroup) => Ok(Scope::Subgroup),
            Some(spirv::Scope::Workgroup) => Ok(Scope::Workgroup),
            Some(spirv::Scope::Device | spirv::Scope::QueueFamily) => Ok(Scope::Device),
            _ => Err(Unmodelled(format!("the scope %{constant}"))),
        }
    }

    fn semantics(&self, instruction: &dr::Instruction, scope: usize, semantics: usize) -> Decoded<Semantics> {
        use MemorySemantics as Bits;
        let bits = Bits::from_bits_retain(self.constant(instruction, semantics)? as u32);
        let classes = |direction: Bits| {
            let orders = bits.intersects(direction | Bits::ACQUIRE_RELEASE | Bits::SEQUENTIALLY_CONSISTENT);
            [Bits::UNIFORM_MEMORY, Bits::WORKGROUP_MEMORY, Bits::IMAGE_MEMORY].map(|it| orders && bits.contains(it))
        };
        Ok(Semantics {
            scope: self.scope(id(instruction, scope)?)?,
            acquires: classes(Bits::ACQUIRE),
            releases: classes(Bits::RELEASE),
            makes_available: bits.contains(Bits::MAKE_AVAILABLE),
            makes_visible: bits.contains(Bits::MAKE_VISIBLE),
        })
    }

    fn note_subgroup_operation(&mut self) {
        // An operation says more than a built-in, which compilers often load far from its use.
        if !std::mem::replace(&mut self.shader.has_subgroup_operations, true) {
            self.shader.subgroup_site = Some(self.site);
        }
    }

    fn barrier(&mut self, instruction: &dr::Instruction) -> Decoded<Instruction> {
        let (among, mut semantics) = (self.scope(id(instruction, 0)?)?, self.semantics(instruction, 1, 2)?);
        if among == Scope::Subgroup {
            self.note_subgroup_operation();
        }
        self.shader.has_fences |=
            among != Scope::Workgroup || semantics.scope < Scope::Workgroup || semantics.acquires != semantics.releases;
        // GLSL's own model needs no fence after `memoryBarrierBuffer(); barrier();`.
        if !self.shader.has_vulkan_memory_model && semantics.scope >= among {
            semantics.acquires = [true; 3];
        }
        Ok(Instruction::Barrier { among, semantics })
    }

    fn atomic(&mut self, instruction: &dr::Instruction) -> Decoded<Instruction> {
        let (pointer, semantics) = (self.operand(instruction, 0)?, self.semantics(instruction, 1, 2)?);
        let (space, ty) = self.pointee(pointer.ty)?;
        if space == Space::Registers || self.words(ty)? != 1 {
            return Err(unmodelled(instruction));
        }
        let (mut comparator, mut unequal) = (self.zero, semantics);
        let (op, value) = match instruction.class.opcode {
            Op::AtomicLoad => (Op::AtomicLoad, self.zero),
            Op::AtomicIIncrement => (Op::AtomicIAdd, self.one),
            Op::AtomicIDecrement => (Op::AtomicISub, self.one),
            Op::AtomicCompareExchange => {
                (comparator, unequal) = (self.register(instruction, 5)?, self.semantics(instruction, 1, 3)?);
                (Op::AtomicCompareExchange, self.register(instruction, 4)?)
            }
            op => (op, self.register(instruction, 3)?),
        };
        self.shader.has_fences |= semantics.orders_anything();
        let spurious = instruction.result_id.and_then(|result| self.weak.get(&result).copied());
        let is_used = instruction.result_id.is_some_and(|result| self.used.contains(&result));
        let to = if is_used { Some(self.define(instruction)?.at) } else { None };
        let (scalar, rules) = (self.scalar(ty)?, self.float_rules(instruction));
        if op != Op::AtomicLoad {
            self.note_write(pointer.ty, self.reach(pointer, scalar.bytes()));
        }
        let (pointer, is_non_uniform) = (pointer.span.at, self.sharing(id(instruction, 0)?, true, &[])?.is_non_uniform);
        let atomic =
            Atomic { op, scalar, pointer, value, comparator, semantics, unequal, spurious, to, rules, is_non_uniform };
        Ok(Instruction::Atomic(Box::new(atomic)))
    }

    fn group(&mut self, instruction: &dr::Instruction) -> Decoded<Instruction> {
        let written = instruction.class.opcode;
        let op = modern_form(written).unwrap_or(written);
        let has_scope = op == written && !matches!(op, Op::GroupNonUniformQuadAllKHR | Op::GroupNonUniformQuadAnyKHR);
        self.note_subgroup_operation();
        let (operation, first) = match instruction.operands.get(1) {
            Some(&Operand::GroupOperation(operation)) => (operation, 2),
            _ => (GroupOperation::Reduce, usize::from(has_scope)),
        };
        if operation as u32 > GroupOperation::ClusteredReduce as u32 {
            return Err(unmodelled(instruction));
        }
        let value = self.operand(instruction, if op == Op::GroupNonUniformElect { 0 } else { first })?;
        let optional =
            |index| (instruction.operands.len() > index).then(|| self.register(instruction, index)).transpose();
        let (argument, cluster) = (optional(first + 1)?, optional(first + 2)?);
        let (scalar, to) = (self.scalar(value.ty)?, self.define(instruction)?);
        let group = Group {
            op,
            operation,
            scalar,
            value: value.span,
            argument,
            cluster,
            rules: self.float_rules(instruction),
            to,
        };
        Ok(Instruction::Group(Box::new(group)))
    }

    fn derivative(&self, instruction: &dr::Instruction, along_y: bool, to: Span) -> Decoded<Instruction> {
        let fine = matches!(instruction.class.opcode, Op::DPdxFine | Op::DPdyFine | Op::FwidthFine);
        let value = self.operand(instruction, 0)?;
        Ok(Instruction::Derivative {
            along_y,
            fine,
            rules: self.float_rules(instruction),
            scalar: self.scalar(value.ty)?,
            from: value.span.at,
            to,
        })
    }

    /// Emits both derivatives and their magnitudes, and returns their sum.
    fn width(&mut self, instruction: &dr::Instruction) -> Decoded<Pure> {
        let value = self.operand(instruction, 0)?;
        let shape = self.shape(value.ty).ok_or_else(|| unmodelled(instruction))?;
        let alu = |op, operands, spans: &[Span], to| {
            let made_up = dr::Instruction::new(op, None, None, operands);
            let operation = Operation::decode(&made_up, op == Op::ExtInst, shape, &vec![shape; spans.len()]);
            let pure = operation.map(|operation| Pure::Alu { operation, operands: spans.into(), to, relaxed: false });
            pure.ok_or_else(|| unmodelled(instruction))
        };
        let mut magnitudes = Vec::new();
        for along_y in [false, true] {
            let (slope, magnitude) = (self.allocate(value.span.len)?, self.allocate(value.span.len)?);
            self.emit(self.derivative(instruction, along_y, slope)?);
            let abs = vec![Operand::IdRef(0), Operand::LiteralExtInstInteger(GlslStd450Op::FAbs as u32)];
            self.emit_pure(alu(Op::ExtInst, abs, &[slope], magnitude)?);
            magnitudes.push(magnitude);
        }
        alu(Op::FAdd, Vec::new(), &magnitudes, self.define(instruction)?)
    }
}
