//! Interleaves teams, and holds the teams of a workgroup at its barriers.

use std::ops::Range;

use rspirv::spirv::BuiltIn;

use super::code::Shader;
use super::execute::{Lanes, Pause, Team};
use super::limits::MAX_RESIDENT_WORDS;
use super::machine::{Machine, Ran, Stop};
use super::memory::Region;
use super::order::Semantics;
use super::{FindingKind, Quirk, Unmodelled};

/// A team that has run this long keeps running, so an endless one is found before all have run as long.
const STEPS_WITH_SWITCHES: u64 = 1 << 14;
/// Enough groups run side by side to hold about this many teams, and never fewer than three.
const RESIDENT_TEAMS: usize = 32;

const MAX_DELAYED_GROUPS: usize = 256;

/// A workgroup, or one team of a draw.
struct Group {
    index: usize,
    teams: Vec<Team>,
    running: usize,
    at_barrier: Vec<usize>,
    semantics: Semantics,
}

pub struct Launch<'a> {
    pub shader: &'a Shader,
    pub groups: usize,
    pub invocations_each: usize,
}

/// What a subgroup built-in holds in this lane.
pub fn subgroup_built_in(built_in: BuiltIn, component: usize, lane: usize, size: usize) -> Result<u64, Unmodelled> {
    let (below, through, all) = (Lanes::first(lane), Lanes::first(lane + 1), Lanes::first(size));
    let mask = match built_in {
        BuiltIn::SubgroupSize => return Ok(size as u64),
        BuiltIn::SubgroupLocalInvocationId => return Ok(lane as u64),
        BuiltIn::DeviceIndex | BuiltIn::ViewIndex => return Ok(0),
        BuiltIn::SubgroupEqMask => through - below,
        BuiltIn::SubgroupGeMask => all - below,
        BuiltIn::SubgroupGtMask => all - through,
        BuiltIn::SubgroupLeMask => through,
        BuiltIn::SubgroupLtMask => below,
        other => return Err(Unmodelled(format!("the built-in {other:?}"))),
    };
    Ok(u64::from((mask.0 >> (32 * (component % 4))) as u32))
}

impl Launch<'_> {
    /// `start` makes the teams of a group, and `finish` gets them back.
    pub fn run(
        &self,
        machine: &mut Machine,
        mut start: impl FnMut(&mut Machine, usize) -> Ran<Vec<Team>>,
        mut finish: impl FnMut(usize, Vec<Team>),
    ) -> Ran {
        let words = self.invocations_each.saturating_mul(self.shader.registers.len());
        if words > MAX_RESIDENT_WORDS {
            return Err(
                Unmodelled(format!("a group of invocations with more than {MAX_RESIDENT_WORDS} scalars")).into()
            );
        }
        let setup = 8 * self.invocations_each + words / 16 + self.shader.workgroup_memory.len();
        machine.spend((setup as u64).saturating_mul(self.groups as u64))?;
        let backwards = machine.world.runs_backwards();
        // Work is taken from the end of a list.
        let stacked = |len: usize| (0..len).map(move |at| if backwards { at } else { len - 1 - at });
        let mut unstarted: Vec<u32> = stacked(self.groups).map(|group| group as u32).collect();
        let shuffles = machine.world.shuffles();
        if shuffles {
            machine.rng.shuffle(&mut unstarted);
        }
        let seats = if shuffles {
            (RESIDENT_TEAMS / self.invocations_each).max(3).min(MAX_RESIDENT_WORDS / words)
        } else if machine.delay.is_some() {
            // Each delayed team keeps its group's seat, and the others need one to get past.
            (MAX_RESIDENT_WORDS / (words + self.shader.workgroup_memory.len()))
                .clamp(2, MAX_DELAYED_GROUPS)
                .min(self.groups)
        } else {
            1
        };
        let first_region = machine.push_constant_region() + 1;
        machine.regions.resize_with(first_region + seats, Region::default);
        let (mut resident, mut ready): (Vec<Option<Group>>, _) = ((0..seats).map(|_| None).collect(), Vec::new());
        let (mut free, mut delayed): (Vec<_>, _) = ((0..seats).collect(), Vec::new());
        loop {
            while !unstarted.is_empty()
                && (shuffles || ready.is_empty())
                && let Some(seat) = free.pop()
            {
                let index = unstarted.pop().unwrap_or(0) as usize;
                let mut teams = start(machine, index)?;
                teams.iter_mut().for_each(|team| team.workgroup_region = first_region + seat);
                let old = std::mem::replace(
                    &mut machine.regions[first_region + seat],
                    Region::workgroup(&self.shader.workgroup_memory, self.shader.workgroup_cell),
                );
                machine.order.records -= old.histories.records();
                ready.extend(stacked(teams.len()).map(|team| (seat, team)));
                let (running, semantics) = (teams.len(), Semantics::default());
                resident[seat] = Some(Group { index, teams, running, at_barrier: Vec::new(), semantics });
            }
            if ready.is_empty() {
                ready.extend(delayed.pop());
            }
            let Some(last) = ready.len().checked_sub(1) else { return Ok(()) };
            let turn = if shuffles { machine.rng.usize(..=last) } else { last };
            let (seat, index) = ready[turn];
            let Some(group) = &mut resident[seat] else { unreachable!("only resident teams are ready") };
            let team = &mut group.teams[index];
            // Mostly one access, and now and then a long run, so that some teams get far ahead.
            let switches = shuffles && last > 0 && team.flow.steps < STEPS_WITH_SWITCHES;
            let accesses = if switches { 1 << machine.rng.u32(..).trailing_zeros() } else { u64::MAX };
            match team.run(machine, self.shader, accesses)? {
                Pause::Yielded => continue,
                Pause::Delayed => {
                    delayed.push(ready.swap_remove(turn));
                    continue;
                }
                Pause::Finished => machine.latency = machine.latency.max(team.latency()),
                Pause::AtBarrier(semantics) => {
                    group.at_barrier.push(index);
                    group.semantics = semantics;
                }
            }
            ready.swap_remove(turn);
            group.running -= 1;
            if group.running == 0 && !group.at_barrier.is_empty() {
                self.pass_barrier(machine, group)?;
                ready.extend(stacked(group.teams.len()).map(|team| (seat, team)));
            } else if let Some(group) = resident[seat].take_if(|group| group.running == 0) {
                finish(group.index, group.teams);
                free.push(seat);
            }
        }
    }

    /// Whether nothing promises that the teams have reconverged. After the barrier they have.
    fn may_be_parted(teams: &mut [Team]) -> bool {
        let mut paths = teams
            .iter()
            .flat_map(|team| team.tangles.iter().flat_map(|it| team.lanes.map(|lane| it.path(lane).promised)));
        let are_parted = paths.next().is_some_and(|first| paths.any(|path| path != first));
        teams.iter_mut().flat_map(|team| &mut team.tangles).for_each(|tangles| tangles.pass_barrier());
        are_parted
    }

    fn pass_barrier(&self, machine: &mut Machine, group: &mut Group) -> Ran {
        let first = &group.teams[group.at_barrier[0]];
        let (instance, site) =
            (first.barrier_instance(self.shader), |team: &Team| self.shader.code[team.flow.next - 1].1);
        let mut waiting = group.at_barrier.iter().map(|&team| &group.teams[team]);
        let elsewhere = waiting.find(|team| team.barrier_instance(self.shader) != instance);
        if instance.is_none() || elsewhere.is_some() || group.at_barrier.len() < group.teams.len() {
            let mut sites: Vec<_> = [first].into_iter().chain(elsewhere).map(site).collect();
            let message = match elsewhere {
                Some(_) => {
                    "the invocations of a workgroup wait at different barriers, or in different iterations or calls"
                }
                None => "only some invocations of a workgroup reach this barrier",
            };
            sites.dedup();
            let taint = machine.log.taint(FindingKind::DivergentBarrier, &sites, || message.into());
            machine.log.steer(taint, None);
            return Err(Stop::Unfinished);
        }
        let barrier = site(first);
        let are_parted = self.shader.reconvergence.is_some() && Self::may_be_parted(&mut group.teams);
        if are_parted {
            machine.first_parted_barrier.get_or_insert(barrier);
        }
        if !(are_parted && machine.world.quirk == Some(Quirk::StaysParted)) {
            let start = group.teams[0].first_invocation;
            let members: Range<u32> = start..start + self.invocations_each as u32;
            machine.order.workgroup_barrier(members, group.semantics, self.shader.has_fences);
        }
        machine.changes += 1;
        group.at_barrier.clear();
        group.running = group.teams.len();
        machine.spend(8 * self.invocations_each as u64)
    }
}
