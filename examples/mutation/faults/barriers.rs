//! Faults of barriers, and of the zeroing of workgroup memory.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, Op, Scope, StorageClass};
use vkassay::spirv::cfg::{label, successors};
use vkassay::spirv::edit::{Editor, statement};

use super::Rewrite;
use super::context::Context::{self, *};
use super::context::{PLACES, SPACES};
use super::effects::{WRITES, touches_shared};
use super::mutation::*;

const SITES: &[Op] = &[Op::ControlBarrier];
const SIZES: &[Context] = &[PartialSubgroup, LargeGroup, DeepGroup];
const EVERYWHERE: &[&[Context]] = &[PLACES, SPACES, SIZES, &[NestedLoop, AfterBranchAtomic, VulkanModel]];
const ALWAYS_COHERENT: &[(&[Context], &str)] = &[(&[], "a workgroup runs on one thread, and CPU caches are coherent")];

pub const REWRITES: &[Rewrite] = &[
    Rewrite::new("barrier_dropped", SITES, |m| m.remove()).across(EVERYWHERE),
    Rewrite::new("barrier_does_not_wait", SITES, |m| {
        // An OpMemoryBarrier must order something.
        m.only(|editor, site| super::survey::constant(editor, operand(site, 2)).is_some_and(|bits| bits != 0));
        m.replace(|code, site| code.push(statement(Op::MemoryBarrier, site.operands[1..].into())));
    })
    .across(&[SPACES]),
    Rewrite::new("barrier_only_first_of_function", SITES, |m| {
        m.edit(|_, function, (block, at)| {
            let above = function.blocks[..block].iter().flat_map(|it| &it.instructions);
            let follows = above.chain(&function.blocks[block].instructions[..at]).any(is_barrier);
            follows.then(|| drop(function.blocks[block].instructions.remove(at)))
        });
    })
    .across(&[PLACES, SPACES]),
    Rewrite::new("barrier_only_first_time", SITES, |m| by_visit(m, false))
        .across(&[&[Loop, Continuing, Callee], SPACES]),
    Rewrite::new("barrier_skipped_first_time", SITES, |m| by_visit(m, true)).across(&[&[Loop, Continuing, Callee]]),
    Rewrite::new("barrier_passed_by_read", SITES, |m| {
        m.sink(|editor, it| touches_shared(editor, it) && !WRITES.contains(&it.class.opcode));
    })
    .across(&[PLACES, SPACES]),
    Rewrite::new("barrier_passed_by_write", WRITES, |m| m.sink(|_, it| is_barrier(it)))
        .needs(&[Shared])
        .across(&[PLACES, SPACES]),
    Rewrite::new("barrier_orders_no_memory", SITES, |m| m.map_operand(2, |code, _, _| code.u32(0)))
        .hidden(ALWAYS_COHERENT),
    Rewrite::new("memory_barrier_dropped", &[Op::MemoryBarrier], |m| m.remove()).hidden(ALWAYS_COHERENT),
    Rewrite::new("atomic_scope_narrowed", super::atomics::UPDATES, |m| {
        m.map_operand(1, |code, _, _| code.u32(Scope::Workgroup as u32));
    })
    .needs(&[Compute, Storage])
    .hidden(&[(&[], "a CPU atomic has only one scope")]),
    Rewrite::new("coherent_ignored", SITES, |m| {
        let notes = &mut m.editor.module.annotations;
        m.changed = notes.extract_if(.., |note| note.operands.contains(&Decoration::Coherent.into())).count() > 0;
    })
    .hidden(ALWAYS_COHERENT),
    Rewrite::new("zeroing_lost", &[Op::Store], |m| m.remove())
        .needs(&[Workgroup, Zeroing])
        .across(&[SIZES, &[Integer]]),
    Rewrite::new("zeroing_only_first_variable", &[Op::Store], |m| {
        m.edit(|_, function, (block, at)| {
            let instructions = &mut function.blocks[block].instructions;
            instructions[..at].iter().any(|it| it.class.opcode == Op::Store).then(|| drop(instructions.remove(at)))
        });
    })
    .needs(&[Workgroup, Zeroing]),
    Rewrite::new("zeroing_barrier_lost", &[Op::Store], zero_late).needs(&[Workgroup, Zeroing]).across(&[SIZES]),
    Rewrite::new("native_zeroing_lost", &[Op::Return], |m| {
        let globals = m.editor.module.types_global_values.iter_mut().filter(|it| it.class.opcode == Op::Variable);
        for variable in globals.filter(|it| it.operands.len() == 2 && it.operands[0] == StorageClass::Workgroup.into())
        {
            m.changed |= variable.operands.pop().is_some();
        }
    })
    .needs(&[Compute])
    .across(&[SIZES]),
];

fn is_barrier(instruction: &Instruction) -> bool {
    instruction.class.opcode == Op::ControlBarrier
}

fn by_visit(m: &mut Mutation, runs_again: bool) {
    m.replace(|code, site| {
        let again = been_here(code);
        run_if(code, again, runs_again, site);
    });
}

/// Without its barrier, zeroing may land after other invocations' work. A CPU driver runs invocation
/// 0 first and would hide that, so here every invocation zeroes.
fn zero_late(m: &mut Mutation) {
    m.edit(|editor: &mut Editor, function, (block, _)| {
        let (zeroing, &[after]) = (label(&function.blocks[block]), &successors(&function.blocks[block])[..]) else {
            return None;
        };
        let guard = function.blocks.iter().position(|it| {
            it.instructions.last().is_some_and(|last| {
                last.class.opcode == Op::BranchConditional && [operand(last, 1), operand(last, 2)] == [zeroing, after]
            })
        })?;
        let merge = function.blocks.iter_mut().find(|it| label(it) == after)?;
        is_barrier(&merge.instructions[0]).then(|| merge.instructions.remove(0))?;
        function.blocks[guard].instructions.last_mut()?.operands[0] = Operand::IdRef(editor.bool(true));
        Some(())
    });
}
