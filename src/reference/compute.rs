//! Runs a dispatch: numbers its invocations, and gives them their built-ins.

use rspirv::spirv::BuiltIn;

use super::code::{Meaning, Shader};
use super::execute::Team;
use super::machine::{Machine, Ran};
use super::order::Order;
use super::schedule::{Launch, subgroup_built_in};
use super::tangles::Among;
use super::{Layout, Quirk, Word};

pub struct Dispatch {
    pub pipeline: usize,
    pub groups: [u32; 3],
    pub workgroup_size: [u32; 3],
    pub subgroup_size: u32,
    pub has_full_subgroups: bool,
}

/// Where an invocation runs.
#[derive(Clone, Copy)]
struct Seat {
    group: usize,
    local_index: usize,
    subgroup: usize,
    lane: usize,
    subgroups: usize,
}

fn volume(size: [u32; 3]) -> usize {
    size.iter().fold(1, |volume, &len| volume.saturating_mul(len as usize))
}

fn coordinate(index: usize, size: [u32; 3], axis: usize) -> usize {
    size[..axis].iter().fold(index, |index, &len| index / len as usize) % size[axis] as usize
}

impl Dispatch {
    pub fn run(&self, machine: &mut Machine, shaders: &[Shader]) -> Ran {
        let (shader, size) = (&shaders[0], volume(self.workgroup_size).max(1));
        let (local_indices, occupied) = self.layout(machine, shader, size);
        let width = if shader.has_subgroup_operations { occupied } else { 1 };
        let order = Order::new(size as u32, self.subgroup_size).with_occupied_lanes(occupied as u32);
        machine.begin_step(self.pipeline, shaders, order);
        let start = |machine: &mut Machine, group: usize| {
            let team = |first: usize| {
                let mut team = Team::new(shader, (group * size + first) as u32, width.min(size - first));
                team.enrol(&mut machine.census, shader, Among::Workgroup(group as u32), None);
                for lane in team.lanes {
                    let at = first + lane;
                    let (local_index, subgroups) =
                        (local_indices.get(at).copied().unwrap_or(at), size.div_ceil(occupied));
                    let seat = Seat { group, local_index, subgroup: at / occupied, lane: at % occupied, subgroups };
                    for port in &shader.inputs {
                        let Meaning::BuiltIn(built_in, component) = port.meaning else { continue };
                        let value = self.built_in(built_in, component, seat)?;
                        team.set(lane, port.register, Word::exact(value));
                    }
                }
                Ok(team)
            };
            (0..size).step_by(width).map(team).collect()
        };
        Launch { shader, groups: volume(self.groups), invocations_each: size }.run(machine, start, |_, _| {})
    }

    /// The local index of each invocation in the order of subgroups and lanes, unless that is the usual one; and
    /// how many lanes of a subgroup are used.
    fn layout(&self, machine: &mut Machine, shader: &Shader, size: usize) -> (Vec<usize>, usize) {
        let (mut local_indices, lanes) = (Vec::new(), self.subgroup_size as usize);
        let is_full = self.has_full_subgroups
            || shader.fills_subgroups && self.workgroup_size[0].is_multiple_of(self.subgroup_size);
        match machine.world.quirk {
            Some(Quirk::Layout(Layout::Reversed)) => local_indices.extend((0..size).rev()),
            Some(Quirk::Layout(Layout::Shuffled)) => {
                local_indices.extend(0..size);
                machine.rng.shuffle(&mut local_indices);
            }
            // A quad stays whole.
            Some(Quirk::Layout(Layout::HalfFull)) if !is_full && lanes >= 8 => return (local_indices, lanes / 2),
            _ => {}
        }
        (local_indices, lanes)
    }

    fn built_in(&self, built_in: BuiltIn, axis: usize, seat: Seat) -> Ran<u64> {
        let Seat { group, local_index: local, .. } = seat;
        let (size, subgroup_size) = (self.workgroup_size, self.subgroup_size as usize);
        let value = match built_in {
            BuiltIn::NumWorkgroups => self.groups[axis] as usize,
            BuiltIn::WorkgroupSize => size[axis] as usize,
            BuiltIn::WorkgroupId => coordinate(group, self.groups, axis),
            BuiltIn::LocalInvocationId => coordinate(local, size, axis),
            BuiltIn::LocalInvocationIndex => local,
            BuiltIn::GlobalInvocationId => {
                coordinate(group, self.groups, axis) * size[axis] as usize + coordinate(local, size, axis)
            }
            BuiltIn::NumSubgroups => seat.subgroups,
            BuiltIn::SubgroupId => seat.subgroup,
            other => return Ok(subgroup_built_in(other, axis, seat.lane, subgroup_size)?),
        };
        Ok(value as u64)
    }
}
