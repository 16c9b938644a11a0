//! Runs a dispatch: numbers its invocations, and gives them their built-ins.

use rspirv::spirv::BuiltIn;

use super::Word;
use super::code::{Meaning, Shader};
use super::execute::Team;
use super::machine::{Machine, Ran};
use super::order::Order;
use super::schedule::{Launch, subgroup_built_in};

pub struct Dispatch {
    pub pipeline: usize,
    pub groups: [u32; 3],
    pub workgroup_size: [u32; 3],
    pub subgroup_size: u32,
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
        let width = if shader.has_subgroup_operations { self.subgroup_size as usize } else { 1 };
        machine.begin_step(self.pipeline, shaders, Order::new(size as u32, self.subgroup_size));
        let start = |_: &mut Machine, group: usize| {
            let team = |first: usize| {
                let mut team = Team::new(shader, (group * size + first) as u32, width.min(size - first));
                for lane in team.lanes {
                    for port in &shader.inputs {
                        let Meaning::BuiltIn(built_in, component) = port.meaning else { continue };
                        let value = self.built_in(built_in, component, group, first + lane)?;
                        team.set(lane, port.register, Word::exact(value));
                    }
                }
                Ok(team)
            };
            (0..size).step_by(width).map(team).collect()
        };
        Launch { shader, groups: volume(self.groups), invocations_each: size }.run(machine, start, |_, _| {})
    }

    fn built_in(&self, built_in: BuiltIn, axis: usize, group: usize, local: usize) -> Ran<u64> {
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
            BuiltIn::NumSubgroups => volume(size).div_ceil(subgroup_size),
            BuiltIn::SubgroupId => local / subgroup_size,
            other => return Ok(subgroup_built_in(other, axis, local % subgroup_size, subgroup_size)?),
        };
        Ok(value as u64)
    }
}
