//! Finds the contexts of each instruction.

use std::collections::HashSet;

use rspirv::dr::{Function, Instruction, Operand};
use rspirv::spirv::{Decoration, ExecutionMode, ExecutionModel, MemorySemantics, Op, StorageClass, Word};
use vkassay::spirv::cfg::{Cfg, continue_constructs, declared_targets, label};
use vkassay::spirv::edit::Editor;
use vkassay::spirv::id_operand;

use super::context::Context::*;
use super::context::Facts;

const LATE: usize = 500;
const DEEP: usize = 4;

/// One for each instruction of each block, in the module's order.
pub fn facts(editor: &Editor) -> Vec<Facts> {
    let module = &editor.module;
    let entries: HashSet<_> = module.entry_points.iter().filter_map(|entry| id_operand(entry, 1)).collect();
    let operands = module.functions.iter().flat_map(Function::all_inst_iter).flat_map(|it| &it.operands);
    let used: HashSet<_> = operands.filter_map(Operand::id_ref_any).collect();
    let of_module = of_module(editor);
    let mut all = Vec::new();
    for function in &module.functions {
        let is_callee = function.def_id().is_some_and(|id| !entries.contains(&id));
        let (mut after_branch_atomic, mut above, start) = (false, Facts::default(), all.len());
        for (block, place) in function.blocks.iter().zip(of_blocks(function, of_module.with([(Callee, is_callee)]))) {
            for instruction in &block.instructions {
                let is_used = instruction.result_id.is_some_and(|id| used.contains(&id));
                let facts = place.with([(Used, is_used), (Unused, !is_used), (AfterBranchAtomic, after_branch_atomic)]);
                let facts = facts.and(above).with([(Late, all.len() - start >= LATE)]);
                above = above.with([
                    (AfterBarrier, instruction.class.opcode == Op::ControlBarrier),
                    (AfterSubgroup, instruction.class.opname.starts_with("GroupNonUniform")),
                    (AfterAtomic, is_atomic(instruction)),
                    (AfterCall, instruction.class.opcode == Op::FunctionCall),
                ]);
                all.push(with_value(editor, instruction, with_memory(editor, instruction, facts)));
                after_branch_atomic |= is_atomic(instruction) && place.has(Branch);
                after_branch_atomic &= instruction.class.opcode != Op::ControlBarrier;
            }
        }
    }
    all
}

pub fn is_atomic(instruction: &Instruction) -> bool {
    instruction.class.opname.starts_with("Atomic")
}

/// The value of a 32-bit `OpConstant`.
pub fn constant(editor: &Editor, id: Word) -> Option<u32> {
    match editor.global(id).filter(|it| it.class.opcode == Op::Constant)?.operands[..] {
        [Operand::LiteralBit32(value)] => Some(value),
        _ => None,
    }
}

/// The type of what an instruction stores, or else of its result.
pub fn value_type(editor: &Editor, instruction: &Instruction) -> Option<Word> {
    match instruction.class.opcode {
        Op::Store | Op::AtomicStore => Some(editor.pointee(id_operand(instruction, 0)?)?.1),
        Op::ImageWrite => editor.type_of(id_operand(instruction, 2)?),
        _ => instruction.result_type,
    }
}

fn of_module(editor: &Editor) -> Facts {
    let module = &editor.module;
    let uses = |op| module.all_inst_iter().any(|it| it.class.opcode == op);
    let runs = |model: ExecutionModel| module.entry_points.iter().any(|it| it.operands[0] == model.into());
    let mode = |mode: ExecutionMode| module.execution_modes.iter().find(|it| it.operands[1] == mode.into());
    let size: Vec<_> = mode(ExecutionMode::LocalSize)
        .iter()
        .flat_map(|it| &it.operands[2..])
        .map(Operand::unwrap_literal_bit32)
        .collect();
    let invocations: u32 = size.iter().product();
    let is_output = |&id: &Word| matches!(editor.pointee(id), Some((StorageClass::Output, _)));
    let [demote, kill, terminate] = [Op::DemoteToHelperInvocation, Op::Kill, Op::TerminateInvocation].map(uses);
    Facts::default().with([
        (Compute, runs(ExecutionModel::GLCompute)),
        (Fragment, runs(ExecutionModel::Fragment)),
        (PartialSubgroup, invocations > 8 && !invocations.is_multiple_of(8)),
        (LargeGroup, invocations >= 256),
        (DeepGroup, size.iter().filter(|&&side| side > 1).count() > 1),
        (VulkanModel, editor.has_vulkan_memory_model()),
        (Discards, demote || kill || terminate),
        (Demote, demote),
        (Kill, kill),
        (Terminate, terminate),
        (NoColour, !editor.decorated(&[Decoration::Location.into()]).iter().any(is_output)),
        (EarlyTests, mode(ExecutionMode::EarlyFragmentTests).is_some()),
    ])
}

fn of_blocks(function: &Function, base: Facts) -> Vec<Facts> {
    let (cfg, continuing) = (Cfg::structural(function), continue_constructs(function));
    let headers = function.blocks.iter().enumerate().filter_map(|(header, block)| {
        let targets = declared_targets(block);
        let is_switch = block.instructions.last()?.class.opcode == Op::Switch;
        let kind = [(targets.len() == 2, Loop), (is_switch, Switch), (true, Branch)].into_iter().find(|it| it.0)?.1;
        Some((header, cfg.position(*targets.first()?), kind))
    });
    let headers: Vec<_> = headers.collect();
    let places = function.blocks.iter().enumerate().map(|(at, block)| {
        let around = headers
            .iter()
            .filter(|&&(header, merge, _)| header != at && cfg.dominates(header, at) && !cfg.dominates(merge, at));
        let loops = around.clone().filter(|header| header.2 == Loop).count();
        let continues = continuing.contains(&label(block));
        base.with(around.clone().map(|header| (header.2, true))).with([
            (Deep, around.count() >= DEEP),
            (NestedLoop, loops > 1),
            (Continuing, continues),
            (OutsideContinuing, !continues),
        ])
    });
    places.collect()
}

fn with_memory(editor: &Editor, instruction: &Instruction, facts: Facts) -> Facts {
    let op = instruction.class.opcode;
    if matches!(op, Op::ControlBarrier | Op::MemoryBarrier) {
        let bits = instruction.operands.last().and_then(|it| constant(editor, it.id_ref_any()?)).unwrap_or(0);
        let orders = |memory: MemorySemantics| bits & memory.bits() != 0;
        return facts.with([
            (Storage, orders(MemorySemantics::UNIFORM_MEMORY)),
            (Workgroup, orders(MemorySemantics::WORKGROUP_MEMORY)),
            (Image, orders(MemorySemantics::IMAGE_MEMORY)),
        ]);
    }
    let space = match op {
        Op::ImageWrite | Op::ImageRead => Image,
        _ if is_atomic(instruction) || matches!(op, Op::Load | Op::Store) => {
            match id_operand(instruction, 0).and_then(|pointer| editor.pointee(pointer)).map(|it| it.0) {
                Some(StorageClass::StorageBuffer | StorageClass::Uniform) => Storage,
                Some(StorageClass::Workgroup) => Workgroup,
                Some(StorageClass::Image) => Image,
                Some(StorageClass::Private) => Private,
                Some(StorageClass::Function) => Local,
                Some(StorageClass::Output) => Output,
                _ => return facts,
            }
        }
        _ => return facts,
    };
    let stored = id_operand(instruction, 1).filter(|_| op == Op::Store).and_then(|value| editor.global(value));
    facts.with([
        (space, true),
        (Shared, matches!(space, Storage | Workgroup | Image)),
        (Zeroing, stored.is_some_and(|value| value.class.opcode == Op::ConstantNull)),
    ])
}

fn with_value(editor: &Editor, instruction: &Instruction, facts: Facts) -> Facts {
    let Some(ty) = value_type(editor, instruction).and_then(|ty| editor.global(ty)) else { return facts };
    let literal = |at: usize, value: u32| ty.operands.get(at) == Some(&value.into());
    let (op, is_integer) = (ty.class.opcode, ty.class.opcode == Op::TypeInt);
    facts.with([
        (Integer, is_integer),
        (Signed, is_integer && literal(1, 1)),
        (Unsigned, is_integer && literal(1, 0)),
        (Wide, is_integer && literal(0, 64)),
        (Float, op == Op::TypeFloat),
        (Vector, op == Op::TypeVector),
    ])
}
