//! Runs a team: the invocations that move in step. That is a subgroup where the shader can tell,
//! and otherwise a quad or a single invocation, so that schedules have the most freedom.

mod access;
mod atomics;
mod coop_matrix;
mod flow;
mod images;
mod lanes;
mod pointers;
mod quads;
mod subgroups;
mod tangled;

pub use flow::Flow;
pub use lanes::Lanes;
use quads::Slope;

use super::code::{Instruction, Register, Shader, Span};
use super::draw::Fragment;
use super::log::SiteId;
use super::machine::{Machine, Ran};
use super::order::{Scope, Semantics};
use super::tangles::{Among, Census, Reconvergence, Tangles};
use super::{Taint, Word};

/// On a GPU, an access to shared memory takes about as long as this many instructions.
const ACCESS_LATENCY: u64 = 100;

pub struct Team {
    /// The id of lane 0.
    pub first_invocation: u32,
    pub lanes: Lanes,
    pub helpers: Lanes,
    /// The lanes that ran a kill or a terminate.
    pub killed: Lanes,
    /// For each lane of a fragment shader.
    pub fragments: Vec<Fragment>,
    pub workgroup_region: usize,
    /// The lanes that ran an `OpKill`, which may be helpers now.
    maybe_helpers: Lanes,
    pub flow: Flow,
    /// In a strict world, if it matters which lanes run together.
    pub tangles: Option<Box<Tangles>>,
    /// Its invocation group, and its primitive if it shades fragments.
    among: (Among, Option<usize>),
    accesses: u64,
    /// It has been delayed at its next instruction, and may now run it.
    has_waited: bool,
    registers: Vec<Word>,
    stride: usize,
}

pub enum Pause {
    Finished,
    AtBarrier(Semantics),
    /// It has made as many shared accesses as it was allowed.
    Yielded,
    /// Its next instruction is an atomic that the world delays.
    Delayed,
}

impl Team {
    pub fn new(shader: &Shader, first_invocation: u32, width: usize) -> Self {
        let lanes = Lanes::first(width);
        Self {
            first_invocation,
            lanes,
            helpers: Lanes::NONE,
            killed: Lanes::NONE,
            fragments: Vec::new(),
            workgroup_region: 0,
            maybe_helpers: Lanes::NONE,
            flow: Flow::new(lanes),
            tangles: shader.reconvergence.map(|rule| Box::new(Tangles::new(lanes, rule))),
            among: (Among::Workgroup(0), None),
            accesses: 0,
            has_waited: false,
            registers: shader.registers.repeat(width),
            stride: shader.registers.len(),
        }
    }

    /// Counts it as a part of its invocation group, and of the sets within that in which it must be uniform.
    pub fn enrol(&mut self, census: &mut Census, shader: &Shader, group: Among, primitive: Option<usize>) {
        let Some(rule) = shader.reconvergence else { return };
        self.among =
            (if rule == Reconvergence::Subgroup { Among::Subgroup(self.first_invocation) } else { group }, primitive);
        census.enrol(self.among.0, self.lanes.size());
        if primitive.is_some() {
            self.lanes.for_each(|lane| census.enrol(self.derivative_group(shader, lane), 1));
        }
    }

    /// How long one of its invocations takes, in instructions, if each waits for the one before.
    pub fn latency(&self) -> u64 {
        self.flow.steps + ACCESS_LATENCY * self.accesses
    }

    #[inline]
    pub fn registers(&mut self, lane: usize) -> &mut [Word] {
        &mut self.registers[lane * self.stride..][..self.stride]
    }

    #[inline]
    pub fn get(&self, lane: usize, register: Register) -> Word {
        self.registers[lane * self.stride + register]
    }

    #[inline]
    pub fn set(&mut self, lane: usize, register: Register, word: Word) {
        self.registers[lane * self.stride + register] = word;
    }

    fn words(&self, lane: usize, span: Span) -> &[Word] {
        &self.registers[lane * self.stride..][span.range()]
    }

    /// Runs until it has made `accesses` shared accesses, or cannot go on.
    pub fn run(&mut self, machine: &mut Machine, shader: &Shader, accesses: u64) -> Ran<Pause> {
        Runner { machine, shader, team: self, site: 0 }.run(accesses)
    }
}

/// A team at one instruction.
struct Runner<'r, 'p> {
    machine: &'r mut Machine<'p>,
    shader: &'r Shader,
    team: &'r mut Team,
    site: SiteId,
}

impl Runner<'_, '_> {
    fn run(&mut self, mut accesses: u64) -> Ran<Pause> {
        while accesses > 0 {
            let active = self.team.flow.active;
            if active == Lanes::NONE {
                return Ok(Pause::Finished);
            }
            let (instruction, site) = &self.shader.code[self.team.flow.next];
            self.site = *site;
            if self.machine.delay.is_some() && self.is_delayed() {
                return Ok(Pause::Delayed);
            }
            self.team.flow.next += 1;
            self.charge(1);
            match *instruction {
                Instruction::Pure(ref pure) => {
                    for lane in active {
                        pure.apply(self.team.registers(lane), &mut self.machine.log, *site);
                    }
                    self.charge(pure.cost());
                }
                Instruction::Jump(edge) => self.jump(edge),
                Instruction::Branch { selector, ref cases, default, steers, is_switch } => {
                    self.branch(selector, cases, default, steers, is_switch)
                }
                Instruction::Enter(label) => self.trace(|tangles| tangles.enter(active, label)),
                Instruction::Continue(label) => self.trace(|tangles| tangles.continue_loop(active, label)),
                Instruction::Merge(label) => self.merge(label),
                Instruction::Turn { counter } => self.turn(counter)?,
                Instruction::Call(edge) => self.call(edge)?,
                Instruction::Return => {
                    self.trace(|tangles| tangles.leave_function(active));
                    self.team.flow.leave_function();
                }
                Instruction::Kill { may_demote } => {
                    self.team.maybe_helpers |= if may_demote { active } else { Lanes::NONE };
                    self.kill();
                }
                Instruction::Unreachable => self.unreachable(),
                Instruction::Assume(condition) => self.assume(condition),
                Instruction::Demote => self.demote(),
                Instruction::IsHelper(to) => {
                    active.for_each(|lane| self.team.set(lane, to, Word::exact(self.team.helpers.has(lane).into())));
                }
                Instruction::Chain { base, offset, ref indices, to } => self.chain(base, offset, indices, to),
                Instruction::Step { base, steps, stride, to } => self.step(base, steps, stride, to),
                Instruction::Relate { relation, pointers, to } => self.relate(relation, pointers, to),
                Instruction::LoadOwn { pointer, to } => self.load_own(pointer, to),
                Instruction::StoreOwn { pointer, from } => self.store_own(pointer, from),
                Instruction::ArrayLength { pointer, offset, stride, to, is_non_uniform } => {
                    self.length(pointer, (offset, stride), to, is_non_uniform)
                }
                Instruction::UniformIndex(index) => self.index_push_constants(index),
                Instruction::Load(ref transfer) => self.load(transfer),
                Instruction::Store(ref transfer) => self.store(transfer),
                Instruction::CoopMatrix(ref matrix) => self.transfer_coop_matrix(matrix),
                Instruction::Atomic(ref atomic) => self.atomic(atomic),
                Instruction::Image(ref access) => self.image(access)?,
                Instruction::Fence(semantics) => {
                    active.for_each(|lane| self.machine.order.fence(self.invocation(lane), semantics));
                }
                Instruction::Barrier { among: Scope::Workgroup, semantics } => return Ok(Pause::AtBarrier(semantics)),
                Instruction::Barrier { semantics, .. } => self.subgroup_barrier(semantics),
                Instruction::Group(ref group) => self.tangled(group),
                Instruction::Derivative { along_y, fine, rules, scalar, from, to } => {
                    self.derivative(Slope { along_y, fine, rules, scalar }, from, to);
                }
                Instruction::Interpolate { pointer, at, to } => self.interpolate(pointer, at, to),
            }
            if let Instruction::Load(_) | Instruction::Store(_) | Instruction::Atomic(_) | Instruction::Image(_) =
                instruction
            {
                accesses -= 1;
                self.team.accesses += 1;
                self.machine.spend(0)?;
            }
        }
        Ok(Pause::Yielded)
    }

    /// Counts instructions against the active invocations' budgets and the plan's.
    #[inline]
    fn charge(&mut self, instructions: u64) {
        self.team.flow.steps += instructions;
        self.machine.work += instructions * self.team.flow.active_count;
    }

    fn invocation(&self, lane: usize) -> u32 {
        self.team.first_invocation + lane as u32
    }

    /// The active lanes, in the order in which they reach memory.
    fn in_any_order(&mut self) -> impl Iterator<Item = usize> + use<> {
        let shuffles = self.machine.world.shuffles() && self.team.flow.active_count > 1;
        self.team.flow.active.permuted(if shuffles { self.machine.rng.usize(..) } else { 0 })
    }

    /// Waits once each time that it comes to the instruction.
    fn is_delayed(&mut self) -> bool {
        let (step, mut active) = (self.machine.races.step, self.team.flow.active);
        let delay = self.machine.delay.filter(|delay| delay.site == self.site && !self.team.has_waited);
        self.team.has_waited =
            delay.is_some_and(|delay| active.any(|lane| delay.invocations.contains(&(step, self.invocation(lane)))));
        self.team.has_waited
    }

    /// A taint that decides a branch or an address. A helper changes no result, but a device still has to run it.
    #[inline]
    fn steer(&mut self, lane: usize, taint: Taint) {
        match taint.is_some() {
            false => {}
            true if self.team.helpers.has(lane) => self.endanger(taint),
            true => self.machine.log.steer(taint, Some(self.site)),
        }
    }

    /// Notes a taint that decides what a helper does. Rounding alone leads only to paths that the reference has seen.
    fn endanger(&mut self, taint: Taint) {
        if !self.machine.log.is_inexact(taint) {
            self.machine.helper_hazard = self.machine.helper_hazard.or(taint);
        }
    }

    fn undefined(&mut self, message: &str) -> Word {
        Word::exact(0).tainted(self.machine.log.undefined(self.site, message))
    }

    /// Sets a register to what the ALU or the sampler made.
    fn set_fresh(&mut self, lane: usize, register: Register, word: Word) {
        self.team.set(lane, register, Word { taint: self.machine.log.settle(word.taint, self.site), ..word });
    }
}
