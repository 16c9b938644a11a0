//! Faults of plain memory accesses and calls: lost, repeated or out of order.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Op, StorageClass};
use vkassay::spirv::edit::Editor;

use super::Rewrite;
use super::atomics::{UPDATES, first_result};
use super::context::Context::{self, *};
use super::context::{PLACES, STAGES};
use super::mutation::*;
use super::survey::is_atomic;

pub const WRITES: &[Op] = &[
    Op::Store,
    Op::ImageWrite,
    Op::AtomicStore,
    Op::AtomicCompareExchange,
    Op::AtomicIIncrement,
    Op::AtomicIDecrement,
    Op::AtomicIAdd,
    Op::AtomicISub,
    Op::AtomicAnd,
    Op::AtomicOr,
    Op::AtomicXor,
    Op::AtomicExchange,
    Op::AtomicSMin,
    Op::AtomicUMin,
    Op::AtomicSMax,
    Op::AtomicUMax,
    Op::AtomicFAddEXT,
    Op::AtomicFMinEXT,
    Op::AtomicFMaxEXT,
];
pub const ATOMIC_WRITES: &[Op] = WRITES.split_at(2).1;
const CALLS: &[Op] = &[Op::FunctionCall];
const EVERYWHERE: &[&[Context]] = &[PLACES, STAGES];

pub const REWRITES: &[Rewrite] = &[
    Rewrite::new("store_dropped", &[Op::Store], |m| m.remove()).needs(&[Shared]).across(&[
        PLACES,
        STAGES,
        &[Storage, Workgroup],
    ]),
    Rewrite::new("load_hoisted_from_loop", &[Op::Load], |m| {
        // A load through an access chain may read another place each time.
        m.only(|editor, site| editor.global(operand(site, 0)).is_some()).map_result(first_result);
    })
    .needs(&[Loop, Integer])
    .across(&[&[Workgroup, Private, Continuing]]),
    Rewrite::new("image_store_dropped", &[Op::ImageWrite], |m| m.remove()).across(EVERYWHERE),
    Rewrite::new("image_store_transposed", &[Op::ImageWrite], transpose).across(&[STAGES]),
    Rewrite::new("image_load_zero", &[Op::ImageRead], |m| m.replace(omit)).across(&[PLACES]),
    Rewrite::new("call_dropped", CALLS, |m| m.replace(omit)).needs(&[Unused]).across(EVERYWHERE),
    Rewrite::new("call_doubled", CALLS, |m| {
        m.replace(|code, site| {
            let again = site.clone();
            code.push(site);
            rerun(code, &again);
        });
    })
    .across(EVERYWHERE),
    Rewrite::new("calls_reordered", CALLS, |m| m.sink(|_, it| is_call(it))).across(EVERYWHERE),
    Rewrite::new("load_sinks_below_call", &[Op::Load], |m| m.sink(|_, it| is_call(it))).across(&[
        PLACES,
        STAGES,
        &[Storage, Workgroup, Private, Local],
    ]),
    Rewrite::new("load_rises_above_call", CALLS, |m| m.sink(|_, it| it.class.opcode == Op::Load)).across(EVERYWHERE),
    Rewrite::new("atomics_reordered", UPDATES, |m| m.sink(|_, it| is_atomic(it))).across(&[
        PLACES,
        STAGES,
        &[Storage, Workgroup],
    ]),
];

fn is_call(instruction: &Instruction) -> bool {
    instruction.class.opcode == Op::FunctionCall
}

/// Whether an instruction reads or writes memory that other invocations can see.
pub fn touches_shared(editor: &Editor, instruction: &Instruction) -> bool {
    use StorageClass::{StorageBuffer, Uniform};
    match instruction.class.opcode {
        Op::Load | Op::Store => {
            matches!(
                editor.pointee(operand(instruction, 0)),
                Some((StorageBuffer | Uniform | StorageClass::Workgroup, _))
            )
        }
        op => matches!(op, Op::ImageRead | Op::ImageWrite) || is_atomic(instruction),
    }
}

fn transpose(m: &mut Mutation) {
    m.only(|editor, site| {
        let ty = editor.type_of(operand(site, 1)).and_then(|ty| editor.global(ty));
        ty.is_some_and(|ty| ty.class.opcode == Op::TypeVector && ty.operands[1] == 2u32.into())
    });
    m.map_operand(1, |code, at, ty| {
        code.compute_with(Op::VectorShuffle, ty, vec![Operand::IdRef(at), Operand::IdRef(at), 1u32.into(), 0u32.into()])
    });
}
