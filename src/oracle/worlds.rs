//! Picks the worlds for a plan, and runs it on the reference in each.

use rspirv::spirv::{Capability, Op};

use crate::plan::Plan;
use crate::reference::{self, Execution, Unmodelled, World};
use crate::spirv::raw_instructions;

/// No purpose takes more, so the worlds of two seeds never overlap.
const MAX_WORLDS: usize = 96;

#[derive(Clone, Copy)]
pub(super) enum Purpose {
    /// Runs for every variant, so it must be cheap.
    Verdict,
    Blame,
    /// A value that the worlds agree on by chance would fail a correct driver.
    Expectation,
}

/// Runs the plan in one world after another. A small plan gets more of them, for its rare schedules.
pub(super) fn executions(
    plan: &Plan,
    purpose: Purpose,
    seed: u64,
) -> impl Iterator<Item = Result<(World, Execution), Unmodelled>> {
    let (least, most, budget) = match (purpose, can_vary(plan)) {
        (Purpose::Verdict, false) => (1, 1, 0),
        (Purpose::Blame | Purpose::Expectation, false) => (2, 2, 0),
        (Purpose::Verdict, true) => (3, 12, 1 << 13),
        (Purpose::Blame, true) => (6, MAX_WORLDS, 1 << 18),
        (Purpose::Expectation, true) => (12, MAX_WORLDS, 1 << 18),
    };
    let first = (seed % (usize::MAX / MAX_WORLDS) as u64) as usize * MAX_WORLDS;
    let (setup, mut spent) = (setup_work(plan), 0);
    (0..most).map_while(move |n| {
        (n < least || spent < budget).then(|| {
            let world = World::nth(first + n, plan);
            let execution = reference::run(plan, &world)?;
            spent += setup + execution.work;
            Ok((world, execution))
        })
    })
}

/// What decoding the shaders and copying the resources cost each world, in instructions.
pub(super) fn setup_work(plan: &Plan) -> u64 {
    let programs = plan.pipelines.iter().flat_map(|pipeline| pipeline.programs());
    let words: usize = programs.map(|(_, program)| program.words.len()).sum();
    let buffers = plan.buffers.iter().map(|buffer| buffer.bytes.len());
    let bytes: usize = buffers.chain(plan.images.iter().map(|image| image.level_bytes(0))).sum();
    (words + bytes / 16) as u64
}

/// For worlds that taint whatever the order of atomics decides, so that only the other choices need sampling.
pub(super) fn for_proof(plan: &Plan) -> impl Iterator<Item = World> {
    let may_fail_spuriously = has_instruction(plan, |opcode, _| opcode == Op::AtomicCompareExchange as u32);
    (0..if may_fail_spuriously || varies_in_any_order(plan) { 12 } else { 1 }).map(|n| World::nth(n, plan))
}

/// Without any of these, only a race makes the world matter, and any one world finds that.
fn can_vary(plan: &Plan) -> bool {
    has_atomics(plan) || varies_in_any_order(plan)
}

pub(super) fn has_atomics(plan: &Plan) -> bool {
    has_instruction(plan, |opcode, _| {
        (Op::AtomicLoad as u32..=Op::AtomicXor as u32).contains(&opcode)
            || [Op::AtomicFAddEXT, Op::AtomicFMinEXT, Op::AtomicFMaxEXT].iter().any(|&op| op as u32 == opcode)
    })
}

pub(super) fn has_memory_scopes(plan: &Plan) -> bool {
    let model = [Capability::VulkanMemoryModel as u32];
    has_instruction(plan, |opcode, operands| opcode == Op::Capability as u32 && operands == model)
}

fn varies_in_any_order(plan: &Plan) -> bool {
    let is_of_subgroups = |opcode, operands: &[u32]| {
        let mut subgroups = [Capability::GroupNonUniform as u32..=Capability::GroupNonUniformQuad as u32]
            .into_iter()
            .chain([Capability::SubgroupBallotKHR, Capability::SubgroupVoteKHR].map(|one| one as u32..=one as u32));
        opcode == Op::Capability as u32 && subgroups.any(|range| range.contains(&operands[0]))
    };
    plan.counts_samples() || plan.robust_buffer_access || has_instruction(plan, is_of_subgroups)
}

fn has_instruction(plan: &Plan, test: impl Fn(u32, &[u32]) -> bool) -> bool {
    let mut programs = plan.pipelines.iter().flat_map(|pipeline| pipeline.programs());
    programs.any(|(_, program)| raw_instructions(&program.words).any(|(opcode, operands)| test(opcode, operands)))
}

pub(super) fn describe(world: &World) -> String {
    let spurious = if world.spurious_failures { ", spurious compare-exchange failures" } else { "" };
    format!("schedule {}, subgroups of {}{spurious}", world.seed, world.subgroup_size)
}

/// Why the worlds are not all the legal ones, where an execution `may_reorder`.
pub(super) fn reordering() -> Unmodelled {
    Unmodelled("how a device may reorder relaxed atomic loads and stores of different locations".into())
}
