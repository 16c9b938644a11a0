//! Control flow: where each lane of a team is, how they diverge and reconverge, and whether a loop ends.

use rspirv::spirv::BuiltIn;

use super::{Lanes, Runner, Team};
use crate::reference::code::{Meaning, Register, Shader};
use crate::reference::limits::INVOCATION_BUDGET;
use crate::reference::machine::{Ran, Stop};
use crate::reference::{FindingKind, Word};

/// The turns at which a team's state is noted are the powers of two from this on, and it is
/// compared for the next few.
const FIRST_NOTED_TURN: u64 = 256;
const COMPARED_TURNS: u64 = 64;

#[derive(Clone, PartialEq)]
struct Call {
    resume: usize,
    returned: Lanes,
    /// How many of the waiting paths belong to callers.
    floor: usize,
}

#[derive(Default)]
pub struct Flow {
    pub next: usize,
    pub active: Lanes,
    pub active_count: u64,
    /// Instructions run so far.
    pub steps: u64,
    /// Where other lanes will go on. Within a function, the lowest instruction is last.
    waiting: Vec<(usize, Lanes)>,
    calls: Vec<Call>,
    turns: u64,
    steps_at_last_turn: u64,
    spent: Vec<u64>,
    noted: Option<Box<State>>,
    moved: Vec<Word>,
}

/// All that decides what a team does next.
struct State {
    next: usize,
    active: Lanes,
    helpers: Lanes,
    changes: u64,
    waiting: Vec<(usize, Lanes)>,
    calls: Vec<Call>,
    registers: Vec<Word>,
}

impl Flow {
    pub fn new(active: Lanes) -> Self {
        Self { active, active_count: active.size(), ..Self::default() }
    }

    fn floor(&self) -> usize {
        self.calls.last().map_or(0, |call| call.floor)
    }

    fn wait(&mut self, at: usize, lanes: Lanes) {
        let floor = self.floor();
        let position = floor + self.waiting[floor..].partition_point(|&(other, _)| other > at);
        match self.waiting.get_mut(position) {
            Some((other, already)) if *other == at => *already |= lanes,
            _ => self.waiting.insert(position, (at, lanes)),
        }
    }

    /// Goes on with the lanes that are furthest behind.
    fn resume(&mut self) {
        self.active = Lanes::NONE;
        while self.active == Lanes::NONE {
            let path = if self.waiting.len() > self.floor() { self.waiting.pop() } else { None };
            let Some(path) = path.or_else(|| self.calls.pop().map(|call| (call.resume, call.returned))) else { break };
            (self.next, self.active) = path;
        }
        self.active_count = self.active.size();
    }

    pub fn leave_function(&mut self) {
        if let Some(call) = self.calls.last_mut() {
            call.returned |= self.active;
        }
        self.resume();
    }
}

impl Team {
    /// Tells one execution of the barrier just reached from another: by the calls that led to it, and
    /// the turn of each loop around it. `None` if some lanes are elsewhere.
    pub fn barrier_instance(&self, shader: &Shader) -> Option<Vec<u64>> {
        let mut instance = Vec::new();
        for after in self.flow.calls.iter().map(|call| call.resume).chain([self.flow.next]) {
            let loops = shader.loops.iter().filter(|(range, _)| range.contains(&(after - 1)));
            instance.extend(loops.map(|&(_, counter)| self.get(0, counter).bits).chain([after as u64]));
        }
        (self.flow.active == self.lanes).then_some(instance)
    }

    /// Phis read all their values before they write any.
    fn follow(&mut self, shader: &Shader, edge: usize, lanes: Lanes) -> usize {
        let edge = &shader.edges[edge];
        if !edge.moves.is_empty() {
            for lane in lanes {
                let (registers, moved) = (&mut self.registers[lane * self.stride..], &mut self.flow.moved);
                edge.moves.iter().for_each(|(from, _)| moved.extend_from_slice(&registers[from.range()]));
                self.flow.steps += moved.len() as u64 / 16;
                for &(from, to) in edge.moves.iter().rev() {
                    registers[to..to + from.len].copy_from_slice(&moved[moved.len() - from.len..]);
                    moved.truncate(moved.len() - from.len);
                }
            }
        }
        edge.target
    }
}

impl Runner<'_, '_> {
    pub(super) fn jump(&mut self, edge: usize) {
        let target = self.team.follow(self.shader, edge, self.team.flow.active);
        let flow = &mut self.team.flow;
        if flow.waiting.len() == flow.floor() || flow.waiting.last().is_some_and(|&(lowest, _)| target < lowest) {
            flow.next = target;
        } else {
            flow.wait(target, flow.active);
            flow.resume();
        }
    }

    pub(super) fn branch(
        &mut self,
        selector: Register,
        cases: &[(u64, usize)],
        default: usize,
        steers: bool,
        is_switch: bool,
    ) {
        let edge_for = |bits| cases.binary_search_by_key(&bits, |case| case.0).map_or(default, |case| cases[case].1);
        let mut rest = self.team.flow.active;
        while let Some(first) = { rest }.next() {
            let (bits, mut alike) = (self.team.get(first, selector).bits, Lanes::NONE);
            for lane in rest {
                let word = self.team.get(lane, selector);
                // Even a selection that changes only registers may load.
                if steers || self.team.helpers.has(lane) {
                    self.steer(lane, word.taint);
                }
                if word.bits == bits {
                    alike |= Lanes::only(lane);
                }
            }
            let edges = &self.shader.edges;
            self.trace(|tangles| tangles.branch(alike, edges[edge_for(bits)].target, is_switch));
            if alike == self.team.flow.active {
                return self.jump(edge_for(bits));
            }
            let target = self.team.follow(self.shader, edge_for(bits), alike);
            self.team.flow.wait(target, alike);
            rest = rest - alike;
        }
        self.team.flow.resume();
    }

    pub(super) fn call(&mut self, edge: usize) -> Ran {
        let (active, site) = (self.team.flow.active, self.site);
        self.trace(|tangles| tangles.call(active, site));
        let flow = &mut self.team.flow;
        flow.calls.push(Call { resume: flow.next, returned: Lanes::NONE, floor: flow.waiting.len() });
        flow.next = self.shader.edges[edge].target;
        self.machine.spend(0)
    }

    pub(super) fn demote(&mut self) {
        let active = self.team.flow.active;
        self.team.helpers |= active;
        // A volatile read of the built-in sees the change.
        for port in self.shader.inputs.iter().filter(|it| it.meaning == Meaning::BuiltIn(BuiltIn::HelperInvocation, 0))
        {
            active.for_each(|lane| self.team.set(lane, port.register, Word::exact(1)));
        }
    }

    pub(super) fn kill(&mut self) {
        self.team.killed |= self.team.flow.active;
        self.team.flow.resume();
    }

    pub(super) fn unreachable(&mut self) {
        let taint = self.undefined("an invocation reached OpUnreachable").taint;
        self.team.flow.active.for_each(|lane| self.steer(lane, taint));
        self.kill();
    }

    pub(super) fn assume(&mut self, condition: Register) {
        for lane in self.team.flow.active {
            let word = self.team.get(lane, condition);
            let word = if word.bits == 0 { self.undefined("what the shader assumes is false") } else { word };
            self.steer(lane, word.taint);
        }
    }

    pub(super) fn turn(&mut self, counter: Option<Register>) -> Ran {
        let flow = &mut self.team.flow;
        let steps = flow.steps - std::mem::replace(&mut flow.steps_at_last_turn, flow.steps);
        flow.turns += 1;
        if flow.spent.is_empty() {
            flow.spent = vec![0; self.team.lanes.size() as usize];
        }
        for lane in flow.active {
            if let Some(counter) = counter {
                self.team.registers(lane)[counter].bits += 1;
            }
            self.team.flow.spent[lane] += steps;
            if self.team.flow.spent[lane] > INVOCATION_BUDGET {
                return self.endless(format!("this loop has not ended after {INVOCATION_BUDGET} instructions"));
            }
        }
        if self.team.flow.turns >= FIRST_NOTED_TURN && self.repeats_itself() {
            return self.endless("this loop never ends: an iteration leaves the same state as an earlier one".into());
        }
        self.machine.spend(0)
    }

    /// Proves most endless loops long before the budget would. Nothing promises that another
    /// invocation gets to run, so waiting for one is endless too.
    fn repeats_itself(&mut self) -> bool {
        let Team { flow, helpers, registers, .. } = &mut *self.team;
        let Flow { next, active, ref waiting, ref calls, turns, .. } = *flow;
        let (helpers, changes) = (*helpers, self.machine.changes);
        if turns.is_power_of_two() {
            let (waiting, calls, registers) = (waiting.clone(), calls.clone(), registers.clone());
            flow.noted = Some(Box::new(State { next, active, helpers, changes, waiting, calls, registers }));
            return false;
        }
        if turns - (1 << turns.ilog2()) > COMPARED_TURNS {
            flow.noted = None;
        }
        flow.noted.as_ref().is_some_and(|noted| {
            (noted.next, noted.active, noted.helpers, noted.changes) == (next, active, helpers, changes)
                && (&noted.waiting, &noted.calls, &noted.registers) == (waiting, calls, &*registers)
        })
    }

    fn endless(&mut self, mut message: String) -> Ran {
        if self.team.flow.active - self.team.helpers == Lanes::NONE {
            message += ", in a helper invocation";
        }
        let taint = self.machine.log.taint(FindingKind::Endless, &[self.site], || message);
        self.machine.log.steer(taint, None);
        Err(Stop::Unfinished)
    }
}
