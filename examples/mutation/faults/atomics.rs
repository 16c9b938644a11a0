//! Faults of atomic loads, stores and read-modify-writes.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::Op::{self, *};
use rspirv::spirv::{Capability, Scope, Word};
use vkassay::spirv::code::Code;
use vkassay::spirv::edit::Editor;
use vkassay::spirv::id_operand;

use super::Rewrite;
use super::context::Context::{self, *};
use super::context::{INTEGERS, PLACES, SPACES, STAGES};
use super::mutation::*;
use super::survey::{constant, value_type};

/// The read-modify-writes that take one value.
pub const UPDATES: &[Op] = &[
    AtomicIAdd,
    AtomicISub,
    AtomicAnd,
    AtomicOr,
    AtomicXor,
    AtomicExchange,
    AtomicSMin,
    AtomicUMin,
    AtomicSMax,
    AtomicUMax,
    AtomicFAddEXT,
    AtomicFMinEXT,
    AtomicFMaxEXT,
];
const VALUE: usize = 3;

const EVERYWHERE: &[&[Context]] = &[PLACES, STAGES, SPACES, INTEGERS, &[Unused]];
const WITH_FLOATS: &[&[Context]] =
    &[PLACES, STAGES, SPACES, INTEGERS, &[Unused, Float, NestedLoop, Discards, VulkanModel]];
const RESULTS: &[&[Context]] = &[PLACES, STAGES, SPACES, INTEGERS, &[Float]];
const PLAIN: &[&[Context]] = &[PLACES, STAGES, &[Storage, Workgroup], INTEGERS];

macro_rules! swap {
    ($name:literal: $($from:ident => $to:ident),*) => {
        Rewrite::new($name, &[$($from),*], |m| m.swap_op(&[$(($from, $to)),*])).needs(&[Integer]).across(EVERYWHERE)
    };
}

pub const REWRITES: &[Rewrite] = &[
    swap!("atomic_add_subtracts": AtomicIAdd => AtomicISub),
    swap!("atomic_add_ors": AtomicIAdd => AtomicOr),
    swap!("atomic_sub_adds": AtomicISub => AtomicIAdd),
    swap!("atomic_and_exchanges": AtomicAnd => AtomicExchange),
    swap!("atomic_or_xors": AtomicOr => AtomicXor),
    swap!("atomic_xor_ors": AtomicXor => AtomicOr),
    swap!("atomic_exchange_ors": AtomicExchange => AtomicOr),
    swap!("atomic_min_exchanges": AtomicSMin => AtomicExchange, AtomicUMin => AtomicExchange),
    swap!("atomic_max_exchanges": AtomicSMax => AtomicExchange, AtomicUMax => AtomicExchange),
    swap!("atomic_min_unsigned": AtomicSMin => AtomicUMin).across(&[PLACES, STAGES, SPACES, &[Wide, Unused]]),
    swap!("atomic_max_unsigned": AtomicSMax => AtomicUMax).across(&[PLACES, STAGES, SPACES, &[Wide, Unused]]),
    swap!("atomic_min_signed": AtomicUMin => AtomicSMin).across(&[PLACES, STAGES, SPACES, &[Wide, Unused]]),
    swap!("atomic_max_signed": AtomicUMax => AtomicSMax).across(&[PLACES, STAGES, SPACES, &[Wide, Unused]]),
    Rewrite::new("atomic_float_min_max_swapped", &[AtomicFMinEXT, AtomicFMaxEXT], |m| {
        m.swap_op(&[(AtomicFMinEXT, AtomicFMaxEXT), (AtomicFMaxEXT, AtomicFMinEXT)]);
    }),
    Rewrite::new("atomic_returns_new", UPDATES, |m| m.map_result(updated)).needs(&[Used]).across(RESULTS),
    Rewrite::new("atomic_returns_zero", UPDATES, |m| m.map_result(|code, site, _| code.null(result_type(site))))
        .needs(&[Used])
        .across(RESULTS),
    Rewrite::new("atomic_result_truncated", UPDATES, |m| {
        m.map_result(|code, site, old| low_half(code, old, result_type(site)));
    })
    .needs(&[Used, Integer])
    .across(&[STAGES, SPACES, INTEGERS]),
    Rewrite::new("atomic_operand_truncated", UPDATES, |m| m.map_operand(VALUE, low_half))
        .needs(&[Integer])
        .across(EVERYWHERE),
    Rewrite::new("atomic_split", UPDATES, |m| m.replace(split)).across(WITH_FLOATS),
    Rewrite::new("atomic_doubled", UPDATES, |m| {
        m.map_result(|code, site, first| {
            rerun(code, site);
            first
        });
    })
    .across(WITH_FLOATS),
    Rewrite::new("atomic_dropped", UPDATES, |m| m.replace(only_load)).across(WITH_FLOATS),
    Rewrite::new("atomic_once_a_subgroup", &[AtomicIAdd], once_a_subgroup)
        .across(&[PLACES, SPACES, &[Unused]])
        .needs(&[Compute]),
    Rewrite::new("atomic_wrong_neighbour", UPDATES, wrong_neighbour).across(PLAIN),
    Rewrite::new("atomic_store_adds", &[AtomicStore], |m| store_as(m, AtomicIAdd)).needs(&[Integer]).across(PLAIN),
    Rewrite::new("atomic_store_takes_max", &[AtomicStore], |m| store_as(m, AtomicUMax)).needs(&[Integer]).across(PLAIN),
    Rewrite::new("atomic_store_dropped", &[AtomicStore], |m| m.remove()).across(PLAIN),
    Rewrite::new("atomic_load_zero", &[AtomicLoad], |m| m.replace(omit)).needs(&[Used]).across(PLAIN),
    Rewrite::new("atomic_load_stale", &[AtomicLoad], |m| m.map_result(first_result))
        .needs(&[Used])
        .across(&[&[Loop, Continuing, Callee, Storage, Workgroup], STAGES]),
    Rewrite::new("atomic_loads_reordered", &[AtomicLoad], |m| m.sink(|_, it| it.class.opcode == AtomicLoad)),
    Rewrite::new("atomic_load_passes_write", &[AtomicLoad], |m| {
        m.sink(|_, it| UPDATES.contains(&it.class.opcode) || it.class.opcode == AtomicStore);
    }),
];

/// A relaxed load from the place of an atomic.
pub fn load(code: &mut Code, site: &Instruction) -> Word {
    let (ty, relaxed) = (value_type(code, site).unwrap_or_default(), code.u32(0));
    code.compute(AtomicLoad, ty, &[operand(site, 0), operand(site, 1), relaxed])
}

pub fn store(code: &mut Code, site: &Instruction, value: Word) {
    let relaxed = code.u32(0);
    code.run(AtomicStore, &[operand(site, 0), operand(site, 1), relaxed, value]);
}

pub fn only_load(code: &mut Code, site: Instruction) {
    let old = load(code, &site);
    define(code, &site, old);
}

/// What an update leaves in memory.
fn updated(code: &mut Code, site: &Instruction, old: Word) -> Word {
    let (ty, value, boolean) = (result_type(site), operand(site, VALUE), code.bool_type());
    let (op, compares) = match site.class.opcode {
        AtomicIAdd => (IAdd, false),
        AtomicISub => (ISub, false),
        AtomicAnd => (BitwiseAnd, false),
        AtomicOr => (BitwiseOr, false),
        AtomicXor => (BitwiseXor, false),
        AtomicFAddEXT => (FAdd, false),
        AtomicSMin => (SLessThan, true),
        AtomicUMin => (ULessThan, true),
        AtomicFMinEXT => (FOrdLessThan, true),
        AtomicSMax => (SGreaterThan, true),
        AtomicUMax => (UGreaterThan, true),
        AtomicFMaxEXT => (FOrdGreaterThan, true),
        _ => return value,
    };
    let result = code.compute(op, if compares { boolean } else { ty }, &[old, value]);
    if compares { select(code, ty, result, old, value) } else { result }
}

fn split(code: &mut Code, site: Instruction) {
    let old = load(code, &site);
    let new = updated(code, &site, old);
    store(code, &site, new);
    define(code, &site, old);
}

fn store_as(m: &mut Mutation, op: Op) {
    m.replace(|code, site| {
        let ty = value_type(code, &site).unwrap_or_default();
        code.compute_with(op, ty, site.operands);
    });
}

/// What the site gave the first time that this invocation ran it.
pub fn first_result(code: &mut Code, site: &Instruction, fresh: Word) -> Word {
    let ty = result_type(site);
    let (cache, again) = (private(code, ty), been_here(code));
    code.when(again, false, |code| code.run(Store, &[cache, fresh]));
    code.compute(Load, ty, &[cache])
}

fn once_a_subgroup(m: &mut Mutation) {
    m.only(|editor, _| editor.version() >= (1, 3)).replace(|code, site| {
        code.set_capability(Capability::GroupNonUniform, true);
        let (boolean, subgroup) = (code.bool_type(), code.u32(Scope::Subgroup as u32));
        let elected = code.compute(GroupNonUniformElect, boolean, &[subgroup]);
        run_if(code, elected, true, site);
    });
}

/// An odd element stands for the even one below it, and a member for the one before it.
fn wrong_neighbour(m: &mut Mutation) {
    m.edit(|editor, function, (block, at)| {
        let (chain_block, chain_at) = position(function, operand(&function.blocks[block].instructions[at], 0))?;
        let mut chain = function.blocks[chain_block].instructions[chain_at].clone();
        let last = chain.operands.len().checked_sub(1).filter(|&last| last > 0 && chain.class.opcode == AccessChain)?;
        let (container, index) = (innermost_container(editor, &chain)?.clone(), operand(&chain, last));
        let member = if container.class.opcode == TypeStruct {
            let before = constant(editor, index)?.checked_sub(1)?;
            Some((container.operands[before as usize] == container.operands[before as usize + 1]).then_some(before)?)
        } else {
            (constant(editor, index).is_none_or(|index| index % 2 == 1)).then_some(None)?
        };
        let index_type = editor.type_of(index)?;
        let pointer = insert(editor, function, (block, at), |code| {
            let neighbour = member.map(|member| code.u32(member)).unwrap_or_else(|| {
                let one = code.u32(1);
                let pair = code.compute(ShiftRightLogical, index_type, &[index, one]);
                code.compute(ShiftLeftLogical, index_type, &[pair, one])
            });
            chain.operands[last] = Operand::IdRef(neighbour);
            rerun(code, &chain)
        });
        let (block, made) = position(function, pointer)?;
        function.blocks[block].instructions[made + 1].operands[0] = Operand::IdRef(pointer);
        Some(())
    });
}

/// The type that an access chain's last index selects from.
fn innermost_container<'e>(editor: &'e Editor, chain: &Instruction) -> Option<&'e Instruction> {
    let base = editor.global(editor.pointee(operand(chain, 0))?.1)?;
    (1..chain.operands.len() - 1).try_fold(base, |ty, at| {
        let child = if ty.class.opcode == TypeStruct { constant(editor, operand(chain, at))? } else { 0 };
        editor.global(id_operand(ty, child as usize)?)
    })
}
