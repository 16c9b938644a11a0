//! Faults of subgroup and quad operations.

use rspirv::spirv::GroupOperation::{self, *};
use rspirv::spirv::Op::{self, *};

use super::Rewrite;
use super::context::Context::{self, Callee, Loop, PartialSubgroup};
use super::context::STAGES;
use super::mutation::*;

const ARITHMETIC: &[Op] = &[
    GroupNonUniformIAdd,
    GroupNonUniformFAdd,
    GroupNonUniformIMul,
    GroupNonUniformFMul,
    GroupNonUniformSMin,
    GroupNonUniformUMin,
    GroupNonUniformFMin,
    GroupNonUniformSMax,
    GroupNonUniformUMax,
    GroupNonUniformFMax,
    GroupNonUniformBitwiseAnd,
    GroupNonUniformBitwiseOr,
    GroupNonUniformBitwiseXor,
];
const SHUFFLES: &[Op] =
    &[GroupNonUniformShuffle, GroupNonUniformShuffleXor, GroupNonUniformShuffleUp, GroupNonUniformShuffleDown];
const SOME_PLACES: &[&[Context]] = &[&[Loop, Callee, PartialSubgroup], STAGES];

macro_rules! swap {
    ($name:literal: $($from:ident => $to:ident),*) => {
        Rewrite::new($name, &[$($from),*], |m| m.swap_op(&[$(($from, $to)),*]))
    };
}

pub const REWRITES: &[Rewrite] = &[
    Rewrite::new("subgroup_reduce_scans", ARITHMETIC, |m| regroup(m, Reduce, InclusiveScan)).across(SOME_PLACES),
    Rewrite::new("subgroup_exclusive_includes", ARITHMETIC, |m| regroup(m, ExclusiveScan, InclusiveScan)),
    Rewrite::new("subgroup_inclusive_excludes", ARITHMETIC, |m| regroup(m, InclusiveScan, ExclusiveScan)),
    Rewrite::new("subgroup_min_max_unsigned", &[GroupNonUniformSMin, GroupNonUniformSMax], as_unsigned)
        .needs(&[Context::Integer]),
    swap!("subgroup_min_max_signed": GroupNonUniformUMin => GroupNonUniformSMin, GroupNonUniformUMax => GroupNonUniformSMax),
    swap!("subgroup_xor_ors": GroupNonUniformBitwiseXor => GroupNonUniformBitwiseOr),
    swap!("subgroup_all_is_any": GroupNonUniformAll => GroupNonUniformAny),
    swap!("subgroup_any_is_all": GroupNonUniformAny => GroupNonUniformAll),
    swap!("subgroup_shuffle_reversed": GroupNonUniformShuffleUp => GroupNonUniformShuffleDown, GroupNonUniformShuffleDown => GroupNonUniformShuffleUp),
    Rewrite::new("subgroup_shuffle_stays", SHUFFLES, own_value),
    Rewrite::new("subgroup_broadcast_stays", &[GroupNonUniformBroadcast, GroupNonUniformBroadcastFirst], own_value),
    Rewrite::new("quad_operation_stays", &[GroupNonUniformQuadBroadcast, GroupNonUniformQuadSwap], own_value)
        .across(&[&[Context::Demote], STAGES]),
    Rewrite::new("subgroup_elects_all", &[GroupNonUniformElect], |m| m.map_result(|code, _, _| code.bool(true))),
    Rewrite::new("subgroup_ballot_ignores_predicate", &[GroupNonUniformBallot], |m| {
        m.map_operand(1, |code, _, _| code.bool(true));
    }),
];

fn regroup(m: &mut Mutation, from: GroupOperation, to: GroupOperation) {
    m.only(|_, site| site.operands[1] == from.into()).replace(|code, mut site| {
        site.operands[1] = to.into();
        code.push(site);
    });
}

fn own_value(m: &mut Mutation) {
    m.replace(|code, site| define(code, &site, operand(&site, 1)));
}

/// The unsigned operations take only an unsigned type.
fn as_unsigned(m: &mut Mutation) {
    m.replace(|code, site| {
        let width = code.global(result_type(&site)).map_or(32u32.into(), |ty| ty.operands[0].clone());
        let unsigned = code.find_or_declare(TypeInt, None, vec![width, 0u32.into()]);
        let op = if site.class.opcode == GroupNonUniformSMin { GroupNonUniformUMin } else { GroupNonUniformUMax };
        let mut operands = site.operands.clone();
        operands[2] = rspirv::dr::Operand::IdRef(code.compute(Bitcast, unsigned, &[operand(&site, 2)]));
        let result = code.compute_with(op, unsigned, operands);
        let signed = code.compute(Bitcast, result_type(&site), &[result]);
        define(code, &site, signed);
    });
}
