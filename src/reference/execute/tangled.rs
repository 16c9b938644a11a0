//! In a strict world, taints the instructions that depend on an unspecified set of invocations running them together.

use rspirv::spirv::{ExecutionMode, Op};

use super::{Lanes, Runner, Team};
use crate::reference::code::{Group, Register, Shader};
use crate::reference::machine::Machine;
use crate::reference::order::Semantics;
use crate::reference::quirks::{DIVERGENCE, LAYOUT, PARTED};
use crate::reference::tangles::{Among, Tangles};
use crate::reference::{FindingKind, Quirk, Taint};

impl Team {
    pub(super) fn derivative_group(&self, shader: &Shader, lane: usize) -> Among {
        match self.among.1.filter(|_| !shader.modes.contains(&ExecutionMode::QuadDerivativesKHR)) {
            Some(primitive) => Among::Primitive(primitive),
            None => Among::Quad(self.first_invocation + (lane & !3) as u32),
        }
    }
}

impl Runner<'_, '_> {
    pub(super) fn trace(&mut self, update: impl FnOnce(&mut Tangles)) {
        if let Some(tangles) = &mut self.team.tangles {
            update(tangles);
        }
    }

    pub(super) fn merge(&mut self, label: u32) {
        let (active, among, step) = (self.team.flow.active, self.team.among.0, self.machine.races.step);
        let counted = self.shader.has_subgroup_operations.then_some((&mut self.machine.census, step, among));
        if let Some(tangles) = &mut self.team.tangles {
            tangles.merge(active, label, counted);
        }
    }

    pub(super) fn tangled(&mut self, group: &Group) {
        use Op::*;
        let is_of_quads = matches!(
            group.op,
            GroupNonUniformQuadBroadcast
                | GroupNonUniformQuadSwap
                | GroupNonUniformQuadAllKHR
                | GroupNonUniformQuadAnyKHR
        );
        let only_reads_a_ballot =
            (GroupNonUniformInverseBallot as u32..=GroupNonUniformBallotFindMSB as u32).contains(&(group.op as u32));
        let mut taint = match only_reads_a_ballot {
            true => Taint::NONE,
            false => self.unsettled(is_of_quads),
        };
        self.apart(taint, is_of_quads, |runner| runner.group(group, is_of_quads));
        match self.machine.world.quirk {
            Some(Quirk::Layout(_)) => {
                taint = self.machine.log.freedom(FindingKind::SubgroupLayout, self.site, LAYOUT).as_hint()
            }
            Some(Quirk::Diverges) if taint.is_some() => taint = taint.as_hint(),
            _ if self.machine.world.is_strict && self.team.maybe_helpers != Lanes::NONE && !only_reads_a_ballot => {
                let message = "OpKill may leave a helper invocation, which may take part in this";
                taint = taint.or(self.machine.log.freedom(FindingKind::HelperValue, self.site, message));
            }
            _ => {}
        }
        for (lane, register) in self
            .team
            .flow
            .active
            .filter(|_| taint != Taint::NONE)
            .flat_map(|lane| group.to.range().map(move |it| (lane, it)))
        {
            self.team.set(lane, register, self.team.get(lane, register).tainted(taint));
        }
    }

    pub(super) fn subgroup_barrier(&mut self, semantics: Semantics) {
        let (taint, first) = (self.unsettled(false), self.team.first_invocation);
        if self.machine.world.quirk.is_none() {
            self.machine.log.steer(taint, None);
        }
        self.apart(taint, false, |runner| {
            runner.machine.order.barrier(runner.team.flow.active.map(|lane| first + lane as u32), semantics);
        });
    }

    /// The taint for not knowing which invocations run the current subgroup operation.
    fn unsettled(&mut self, is_of_quads: bool) -> Taint {
        let (active, all, site) = (self.team.flow.active, self.team.lanes, self.site);
        let Some(tangles) = &mut self.team.tangles else { return Taint::NONE };
        let mut scopes: Vec<_> =
            active.map(|lane| if is_of_quads { Lanes(0b1111 << (lane & !3)) } else { all }).collect();
        scopes.dedup();
        let sites = &mut self.machine.census.foreseen.unsettled;
        if scopes.into_iter().filter(|&scope| !tangles.is_settled(active, scope, site)).count() > 0 {
            sites.insert(site);
        }
        if !sites.contains(&site) || active == all && { active }.all(|lane| tangles.tangle(lane) == all) {
            return Taint::NONE;
        }
        self.machine.first_unsettled.get_or_insert(site);
        self.machine.log.freedom(FindingKind::Reconvergence, site, DIVERGENCE)
    }

    /// Runs an operation once, or, in a world that diverges where it may, once for each tangle. If there is only one,
    /// others might have joined it, and running each lane alone shows whether that matters.
    fn apart(&mut self, unsettled: Taint, is_of_quads: bool, mut operation: impl FnMut(&mut Self)) {
        let active = self.team.flow.active;
        let diverges = unsettled.is_some() && self.machine.world.quirk == Some(Quirk::Diverges);
        let mut rest = active;
        while let Some(lane) = { rest }.next() {
            self.team.flow.active =
                match self.team.tangles.as_ref().filter(|_| diverges).map(|it| it.tangle(lane) & active) {
                    Some(tangle) if tangle == active && !is_of_quads => Lanes::only(lane),
                    Some(tangle) => tangle,
                    None => active,
                };
            operation(self);
            rest = rest - self.team.flow.active;
        }
        self.team.flow.active = active;
    }

    /// Counts the active lanes at a derivative, and returns the taint if some of their derivative group stay away.
    pub(super) fn non_uniform_derivative(&mut self) -> Taint {
        let Some(tangles) = &self.team.tangles else { return Taint::NONE };
        // One instruction may take several derivatives, and each is an instance of its own.
        let instruction = self.team.flow.next as u32;
        for lane in self.team.flow.active {
            self.machine.census.derive(
                self.team.derivative_group(self.shader, lane),
                tangles.path(lane),
                instruction,
                self.site,
            );
        }
        let Machine { census, log, .. } = &mut *self.machine;
        if !census.foreseen.non_uniform.contains(&self.site) {
            let is_unsettled = census.foreseen.unsettled.contains(&self.site);
            return if is_unsettled { log.freedom(FindingKind::Reconvergence, self.site, PARTED) } else { Taint::NONE };
        }
        let message = "a derivative is undefined in control flow that is not uniform across the primitive, even where \
            its quad is whole";
        log.freedom(FindingKind::Derivative, self.site, message)
    }

    pub(super) fn use_descriptor(&mut self, lane: usize, slot: usize, is_non_uniform: bool) {
        if self.team.tangles.is_some() && !is_non_uniform {
            let message = "the descriptor index differs between invocations, and the access lacks NonUniform";
            self.require_one_descriptor(lane, slot, (FindingKind::NonUniform, message));
        }
    }

    /// The rule names accesses to memory, yet devices apply it to a length, for which glslang decorates no pointer.
    pub(super) fn measure_descriptor(&mut self, lane: usize, slot: usize) {
        let message = "the descriptor index differs between invocations, and OpArrayLength may need NonUniform";
        self.require_one_descriptor(lane, slot, (FindingKind::Unmodelled, message));
    }

    fn require_one_descriptor(&mut self, lane: usize, slot: usize, breach: (FindingKind, &str)) {
        if let Some(declaration) = self.shader.declarations.get(slot).filter(|it| it.is_array) {
            self.require_uniform(lane, declaration.variable.into(), slot, breach);
        }
    }

    pub(super) fn index_push_constants(&mut self, index: Register) {
        for lane in self.team.flow.active {
            let message = "an index into an array of push constants differs between invocations";
            self.require_uniform(
                lane,
                index as u32,
                self.team.get(lane, index).bits as usize,
                (FindingKind::NonUniform, message),
            );
        }
    }

    /// An operand of the current instruction must be the same in the invocation group, or in the subgroup.
    fn require_uniform(&mut self, lane: usize, operand: u32, value: usize, (kind, message): (FindingKind, &str)) {
        let Some(tangles) = &self.team.tangles else { return };
        // A shader that cannot tell its subgroup has no way to be uniform in that alone.
        let among = match self.shader.subgroup_site {
            Some(_) => Among::Subgroup(self.machine.order.subgroup_of(self.invocation(lane))),
            None => self.team.among.0,
        };
        if !self.machine.census.is_uniform(among, tangles.path(lane), (self.site, operand), value) {
            let taint = self.machine.log.freedom(kind, self.site, message);
            self.machine.log.steer(taint, None);
        }
    }
}
