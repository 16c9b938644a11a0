//! Runs a team: the invocations that move in step. That is a subgroup where the shader can tell,
//! and otherwise a quad or a single invocation, so that schedules have the most freedom.

mod access;
mod atomics;
mod flow;
mod images;
mod lanes;
mod pointers;
mod quads;
mod subgroups;
mod tiles;

pub use flow::Flow;
pub use lanes::Lanes;

use super::code::{Instruction, Register, Shader, Span};
use super::draw::Fragment;
use super::log::SiteId;
use super::machine::{Machine, Ran};
use super::order::{Scope, Semantics};
use super::{Doubt, Word};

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
    pub flow: Flow,
    registers: Vec<Word>,
    stride: usize,
}

pub enum Pause {
    Finished,
    AtBarrier(Semantics),
    /// It has made as many shared accesses as it was allowed.
    Yielded,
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
            flow: Flow::new(lanes),
            registers: shader.registers.repeat(width),
            stride: shader.registers.len(),
        }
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
                Instruction::Branch { selector, ref cases, default, steers } => {
                    self.branch(selector, cases, default, steers)
                }
                Instruction::Turn { counter } => self.turn(counter)?,
                Instruction::Call(edge) => self.call(edge)?,
                Instruction::Return => self.team.flow.leave_function(),
                Instruction::Kill => self.kill(),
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
                Instruction::ArrayLength { pointer, offset, stride, to } => self.length(pointer, offset, stride, to),
                Instruction::Load(ref transfer) => self.load(transfer),
                Instruction::Store(ref transfer) => self.store(transfer),
                Instruction::Tile(ref tile) => self.tile(tile),
                Instruction::Atomic(ref atomic) => self.atomic(atomic),
                Instruction::Image(ref access) => self.image(access)?,
                Instruction::Fence(semantics) => {
                    active.for_each(|lane| self.machine.order.fence(self.invocation(lane), semantics));
                }
                Instruction::Barrier { among: Scope::Workgroup, semantics } => return Ok(Pause::AtBarrier(semantics)),
                Instruction::Barrier { semantics, .. } => {
                    let first = self.team.first_invocation;
                    self.machine.order.barrier(active.map(|lane| first + lane as u32), semantics);
                }
                Instruction::Group(ref group) => self.group(group),
                Instruction::Derivative { along_y, fine, scalar, from, to } => {
                    self.derivative(along_y, fine, scalar, from, to);
                }
                Instruction::Interpolate { pointer, at, to } => self.interpolate(pointer, at, to),
            }
            if let Instruction::Load(_) | Instruction::Store(_) | Instruction::Atomic(_) | Instruction::Image(_) =
                instruction
            {
                accesses -= 1;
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

    /// A doubt that decides a branch or an address. A helper changes nothing, so there it does no harm.
    #[inline]
    fn steer(&mut self, lane: usize, doubt: Doubt) {
        if doubt.is_some() && !self.team.helpers.has(lane) {
            self.machine.log.steer(doubt, Some(self.site));
        }
    }

    fn undefined(&mut self, message: &str) -> Word {
        Word::exact(0).doubted(self.machine.log.undefined(self.site, message))
    }

    /// Sets a register to what the ALU or the sampler made.
    fn set_fresh(&mut self, lane: usize, register: Register, word: Word) {
        self.team.set(lane, register, Word { doubt: self.machine.log.settle(word.doubt, self.site), ..word });
    }
}
