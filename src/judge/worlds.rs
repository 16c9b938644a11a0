//! Picks the worlds in which the reference runs a plan.

use rspirv::spirv::{Capability, Op};

use crate::plan::Plan;
use crate::reference::World;
use crate::spirv::raw_instructions;

/// No purpose takes more, so the worlds of two seeds never overlap.
const MOST: usize = 12;

#[derive(Clone, Copy)]
pub(super) enum Purpose {
    /// Runs for every variant, so it must be cheap.
    Verdict,
    Blame,
    /// A value that the worlds agree on by chance would fail a correct driver.
    Expectation,
}

pub(super) fn worlds(plan: &Plan, purpose: Purpose, seed: u64) -> impl Iterator<Item = World> {
    let count = match (purpose, can_vary(plan)) {
        (Purpose::Verdict, false) => 1,
        (Purpose::Blame | Purpose::Expectation, false) => 2,
        (Purpose::Verdict, true) => 3,
        (Purpose::Blame, true) => 6,
        (Purpose::Expectation, true) => MOST,
    };
    let first = (seed % (usize::MAX / MOST) as u64) as usize * MOST;
    (first..first + count).map(|n| World::nth(n, plan))
}

/// Without any of these, only a race makes the world matter, and any one world finds that.
fn can_vary(plan: &Plan) -> bool {
    let varies = |(opcode, operands): (u32, &[u32])| {
        let subgroups = [Capability::GroupNonUniform as u32..=Capability::GroupNonUniformQuad as u32]
            .into_iter()
            .chain([Capability::SubgroupBallotKHR, Capability::SubgroupVoteKHR].map(|one| one as u32..=one as u32));
        (Op::AtomicLoad as u32..=Op::AtomicXor as u32).contains(&opcode)
            || [Op::AtomicFAddEXT, Op::AtomicFMinEXT, Op::AtomicFMaxEXT].iter().any(|&op| op as u32 == opcode)
            || (opcode == Op::Capability as u32 && subgroups.into_iter().any(|range| range.contains(&operands[0])))
    };
    let mut programs = plan.pipelines.iter().flat_map(|pipeline| pipeline.programs());
    plan.counts_samples()
        || plan.robust_buffer_access
        || programs.any(|(_, program)| raw_instructions(&program.words).any(varies))
}

pub(super) fn describe(world: &World) -> String {
    let spurious = if world.spurious_failures { ", spurious compare-exchange failures" } else { "" };
    format!("schedule {}, subgroups of {}{spurious}", world.seed, world.subgroup_size)
}
