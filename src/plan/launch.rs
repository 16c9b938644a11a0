//! The numbers with which a litmus shader pairs invocations with threads, and instances with locations.
//!
//! Every count that is permuted is a power of two, so any odd factor is co-prime with it.

use fastrand::Rng;

use super::{Litmus, Shape, Stress};

/// `struct Parameters` in `case/toml/litmus/shaders/common.wgsl`, which describes the fields.
#[derive(Clone, Debug)]
pub struct Launch {
    pub instances: u32,
    pub all_groups: u32,
    stress: Stress,
    slots: u32,
    stride: u32,
    group_factor: u32,
    step: u32,
    step_factor: u32,
    lane_factors: [u32; 4],
    slot_factors: [u32; 4],
}

impl Launch {
    pub const WORDS: usize = 24;

    /// `span` is the words that the plan has for each location.
    pub fn new(shape: Shape, stress: &Stress, lockstep: bool, span: u32) -> Self {
        let invocations = stress.workgroups * stress.workgroup_size;
        let (slots, room) = match shape.in_workgroup_memory {
            true => (stress.workgroup_size, Litmus::WORKGROUP_WORDS / shape.locations.next_power_of_two()),
            false => (invocations, span),
        };
        let all_groups = stress.workgroups + stress.stress_workgroups;
        let mut rng = Rng::with_seed(stress.shuffle.into());
        let mut odd = || rng.u32(..) | 1;
        let from = odd() / 2 % all_groups;
        Self {
            instances: (invocations / if lockstep { shape.team } else { 1 }).min(stress.instances),
            all_groups,
            stress: *stress,
            slots,
            stride: stress.stride.min(room / slots),
            group_factor: (from..).find(|&factor| are_coprime(factor, all_groups)).unwrap_or(1),
            step: odd(),
            step_factor: odd(),
            lane_factors: [1, odd(), odd(), odd()],
            slot_factors: [1, odd(), odd(), odd()],
        }
    }

    pub fn words(&self) -> [u32; Self::WORDS] {
        let Stress { workgroups, workgroup_size, stress_iterations, stress_pattern, stress_lines, .. } = self.stress;
        let words = [
            self.lane_factors,
            self.slot_factors,
            [self.instances, workgroups, self.all_groups, workgroup_size],
            [self.slots, self.stride, self.group_factor, self.step],
            [self.step_factor, self.stress.block.ilog2(), self.stress.pre_stress, stress_iterations],
            [stress_pattern, stress_lines, 0, 0],
        ];
        bytemuck::cast(words)
    }
}

fn are_coprime(one: u32, other: u32) -> bool {
    if other == 0 { one == 1 } else { are_coprime(other, one % other) }
}
