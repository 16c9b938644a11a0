//! Gives atomics the ordering that WGSL cannot express, where calls of empty functions mark it.
//!
//! ```text
//! release(); atomicStore(p, v)  →  OpAtomicStore p Scope Release|MakeAvailable|Class v
//! acquire(); atomicLoad(p)      →  OpAtomicLoad p Scope Acquire|MakeVisible|Class
//! plain(); atomicLoad(p)        →  OpLoad p NonPrivatePointer
//! fence_release()               →  OpMemoryBarrier Scope Release|MakeAvailable|Class
//! ```
//! The module must have the Vulkan memory model. Its control barriers also make writes available
//! and visible, without which they would not order plain accesses.

use foldhash::HashMap;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{MemoryAccess, MemorySemantics, Op, Scope, Word};

use crate::spirv::callee;
use crate::spirv::edit::{Editor, statement};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Acquire,
    Release,
    AcquireRelease,
    /// Not atomic, but ordered by what orders its storage class.
    Plain,
}

/// What is ordered, and among which invocations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    StorageAcross,
    StorageWithin,
    Workgroup,
}

impl Order {
    pub const ALL: [Self; 4] = [Self::Acquire, Self::Release, Self::AcquireRelease, Self::Plain];

    /// The name of the function that marks an access.
    pub fn word(self) -> &'static str {
        match self {
            Self::Acquire => "acquire",
            Self::Release => "release",
            Self::AcquireRelease => "acq_rel",
            Self::Plain => "plain",
        }
    }

    /// The name of the function that stands for a fence.
    pub fn fence(self) -> String {
        format!("fence_{}", self.word())
    }

    fn semantics(self) -> MemorySemantics {
        use MemorySemantics as Bit;
        match self {
            Self::Acquire => Bit::ACQUIRE | Bit::MAKE_VISIBLE,
            Self::Release => Bit::RELEASE | Bit::MAKE_AVAILABLE,
            Self::AcquireRelease => Bit::ACQUIRE_RELEASE | Bit::MAKE_AVAILABLE | Bit::MAKE_VISIBLE,
            Self::Plain => Bit::empty(),
        }
    }
}

impl Reach {
    /// The narrowest scope that holds the threads, and only the storage class under test.
    fn operands(self, order: Order, editor: &mut Editor) -> [Operand; 2] {
        let (scope, class) = match self {
            Self::StorageAcross => (Scope::QueueFamily, MemorySemantics::UNIFORM_MEMORY),
            Self::StorageWithin => (Scope::Workgroup, MemorySemantics::UNIFORM_MEMORY),
            Self::Workgroup => (Scope::Workgroup, MemorySemantics::WORKGROUP_MEMORY),
        };
        let semantics = (order.semantics() | class).bits();
        [Operand::IdScope(editor.u32(scope as u32)), Operand::IdMemorySemantics(editor.u32(semantics))]
    }
}

pub fn apply_marks(module: &mut dr::Module, reach: Reach) -> Result<(), String> {
    let mut editor = Editor::new(module);
    let mut marks = HashMap::<Word, (Order, bool)>::default();
    for order in Order::ALL {
        for (word, is_fence) in [(order.word().into(), false), (order.fence(), true)] {
            marks.extend(editor.named(|name| name == word).into_iter().map(|id| (id, (order, is_fence))));
        }
    }
    editor.module.functions.retain(|function| function.def_id().is_none_or(|id| !marks.contains_key(&id)));
    editor.edit_functions(|editor, function| {
        let mut pending = None;
        for block in &mut function.blocks {
            for mut instruction in std::mem::take(&mut block.instructions) {
                match (callee(&instruction).and_then(|id| marks.get(&id)), instruction.class.opcode) {
                    (Some(&(order, false)), _) => {
                        pending = Some(order);
                        continue;
                    }
                    (Some(&(order, true)), _) => {
                        instruction = statement(Op::MemoryBarrier, reach.operands(order, editor).into());
                    }
                    (None, Op::ControlBarrier) => widen_barrier(editor, &mut instruction)?,
                    (None, Op::AtomicLoad | Op::AtomicStore | Op::AtomicExchange | Op::AtomicIAdd) => {
                        match pending.take() {
                            Some(Order::Plain) => instruction = plain(instruction)?,
                            Some(order) => instruction.operands[1..3].clone_from_slice(&reach.operands(order, editor)),
                            None => {}
                        }
                    }
                    (None, _) => {}
                }
                block.instructions.push(instruction);
            }
        }
        pending.map_or(Ok(()), |order| Err(format!("no atomic follows `{}()`", order.word())))
    })?;
    editor.drop_dangling_notes();
    Ok(())
}

fn plain(atomic: Instruction) -> Result<Instruction, String> {
    let op = match atomic.class.opcode {
        Op::AtomicLoad => Op::Load,
        Op::AtomicStore => Op::Store,
        _ => return Err("only a load or a store can be plain".into()),
    };
    let mut operands = atomic.operands;
    operands.drain(1..3);
    operands.push(MemoryAccess::NON_PRIVATE_POINTER.into());
    Ok(Instruction::new(op, atomic.result_type, atomic.result_id, operands))
}

fn widen_barrier(editor: &mut Editor, barrier: &mut Instruction) -> Result<(), String> {
    let constant = barrier.operands[2].id_ref_any().and_then(|id| editor.global(id)?.operands.first());
    let Some(&Operand::LiteralBit32(bits)) = constant else { return Err("a barrier's semantics are unknown".into()) };
    barrier.operands[2] = Operand::IdMemorySemantics(editor.u32(bits | Order::AcquireRelease.semantics().bits()));
    Ok(())
}
