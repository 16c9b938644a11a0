//! Builds the tree of a program.
//!
//! An assignment adds to what a variable holds, or swaps it with another. A value that is overwritten or goes out of
//! scope is added to `trace`. So all that is computed reaches an output.

mod atomics;
mod calls;
mod control;
mod expressions;
mod memory;
mod neighbours;
mod operators;
mod scope;
mod variables;

use foldhash::HashSet;

use super::dice::Dice;
use super::kind::{Cell, Construct, Kind};
use super::region::{Region, Space};
use super::swarm::Swarm;
use super::tree::{Function, Operation, Part, Statement};
use crate::spirv::sites::Contexts;
use calls::Callee;
use operators::Operator;
use scope::{Scope, Target};
pub use scope::{Storage, Variable};
pub use variables::fold;

/// How much likelier a kind is in a nest where the program does not have it yet.
const NOVELTY: u32 = 3;

pub struct Built {
    pub main: Vec<Statement>,
    pub callees: Vec<Function>,
    /// Those that the entry point ends with.
    pub variables: Vec<Variable>,
}

/// The rest of the way to the cell that the program aims at.
#[derive(Clone, Copy)]
struct Aim<'a> {
    kind: Kind,
    nest: &'a [Construct],
    is_uniform: bool,
}

struct Builder<'a> {
    dice: Dice,
    swarm: &'a Swarm,
    operators: Vec<&'static Operator>,
    callees: Vec<Callee>,
    regions: Vec<Region>,
    /// Of the statement that is being built.
    operations: Vec<Operation>,
    seen: HashSet<Cell>,
    names: u32,
}

/// `exit` are the lines that end the entry point.
pub fn build(mut dice: Dice, swarm: &Swarm, aim: Option<&Cell>, exit: Vec<String>) -> Built {
    let operators = operators::draw(&mut dice, swarm);
    let is_uniform = dice.chance(50);
    let aim = aim.map(|Cell { kind, nest }| {
        // A function that uniform control flow calls is uniform, and then so must its jumps be.
        let is_uniform = is_uniform || kind.needs_uniform_flow() || *kind == Kind::Return;
        Aim { kind: *kind, nest, is_uniform }
    });
    let (callees, regions, operations, seen) = Default::default();
    let mut builder = Builder { dice, swarm, operators, callees, regions, operations, seen, names: 0 };
    let mut scope = Scope {
        variables: Vec::new(),
        nest: Vec::new(),
        is_uniform: !swarm.returns_early,
        reads_only_uniform: false,
        repeats: 1,
        on_break: None,
        on_continue: None,
        on_return: swarm.returns_early.then_some(Target { is_uniform: false, outer_variables: 0 }),
        exit: exit.into(),
    };
    let mut main = vec![builder.declare_main_variables(&mut scope)];
    main.extend(builder.statements(&scope, swarm.statements, aim));
    let callees = builder.callees.into_iter().map(|callee| callee.function).collect();
    Built { main, callees, variables: scope.variables }
}

impl Builder<'_> {
    fn name(&mut self, start: &str) -> String {
        self.names += 1;
        format!("{start}{}", self.names)
    }

    fn note(&mut self, operation: &'static str, contexts: Contexts) {
        self.operations.push((operation, contexts));
    }

    /// `size` counts the statements inside others too.
    fn statements(&mut self, scope: &Scope, mut size: u32, aim: Option<Aim>) -> Vec<Statement> {
        let mut block = Vec::new();
        let aimed = aim.map(|aim| {
            let kind = aim.nest.first().map_or(aim.kind, |&construct| Kind::Construct(construct));
            let share = self.dice.between(size.div_ceil(3).max(1), size.max(1));
            size = size.saturating_sub(share);
            let rest = aim.nest.split_first().map(|(_, nest)| Aim { nest, ..aim });
            let kind = if matches!(kind, Kind::Construct(_)) || self.allows(scope, kind) { kind } else { Kind::Update };
            self.statement(scope, kind, share, rest)
        });
        while size > 0 {
            let kind = self.next_kind(scope, size);
            let share = if let Kind::Construct(_) = kind { self.share_of(size) } else { 1 };
            block.push(self.statement(scope, kind, share, None));
            size -= share;
        }
        if let Some(aimed) = aimed {
            block.insert(self.dice.between(0, block.len() as u32) as usize, aimed);
        }
        block
    }

    fn share_of(&mut self, size: u32) -> u32 {
        match self.dice.chance(self.swarm.nesting_percent) {
            true => self.dice.between((size / 2).max(2), size),
            false => self.dice.between(2, size.min(8)),
        }
    }

    fn next_kind(&mut self, scope: &Scope, size: u32) -> Kind {
        let has_room = size >= 2 && (scope.nest.len() as u32) < self.swarm.max_depth;
        let mut cell = Cell::new(Kind::Update, &scope.nest);
        let mut choices = Vec::new();
        for &(kind, weight) in &self.swarm.kinds {
            if self.allows(scope, kind) && (has_room || !matches!(kind, Kind::Construct(_))) {
                cell.kind = kind;
                choices.push((kind, if self.seen.contains(&cell) { weight } else { weight * NOVELTY }));
            }
        }
        self.dice.weighted(&choices)
    }

    fn allows(&self, scope: &Scope, kind: Kind) -> bool {
        match kind {
            _ if kind.needs_uniform_flow() && !scope.is_uniform => false,
            Kind::Break | Kind::Continue | Kind::Return => scope.target(kind).is_some(),
            Kind::Construct(Construct::Loop | Construct::Continuing) => scope.repeats * 2 <= self.swarm.max_repeats,
            Kind::Access | Kind::Atomic(_) | Kind::Vote => !self.swarm.spaces.is_empty(),
            _ => true,
        }
    }

    /// `aim` is for the inside of a construct.
    fn statement(&mut self, scope: &Scope, kind: Kind, size: u32, aim: Option<Aim>) -> Statement {
        self.seen.insert(Cell::new(kind, &scope.nest));
        self.recording(kind, |builder| match kind {
            Kind::Update => builder.update(scope),
            Kind::Swap => builder.swap(scope),
            Kind::Construct(construct) => builder.construct(scope, construct, size.max(2) - 1, aim),
            Kind::Break | Kind::Continue | Kind::Return => builder.conditional_jump(scope, kind),
            Kind::Access => builder.access(scope),
            Kind::Atomic(operation) => builder.atomic(scope, operation),
            Kind::Ticket => builder.ticket(scope),
            Kind::Barrier => builder.barrier(scope),
            Kind::Gather => builder.gather(scope),
            Kind::UniformLoad => builder.uniform_load(scope),
            Kind::Subgroup => builder.subgroup(scope),
            Kind::Vote => builder.vote(scope),
            Kind::Derivative => builder.derivative(scope),
            Kind::Quad => builder.quad(scope),
            Kind::Discard => builder.discard(scope),
        })
    }

    fn recording(&mut self, kind: Kind, parts: impl FnOnce(&mut Self) -> Vec<Part>) -> Statement {
        let outer = std::mem::take(&mut self.operations);
        let parts = parts(self);
        Statement { kind: Some(kind), operations: std::mem::replace(&mut self.operations, outer), parts }
    }

    /// One of the swarm's that is not an image, of which it always has one.
    fn array_space(&mut self) -> Space {
        let spaces: Vec<_> = self.swarm.spaces.iter().copied().filter(|&space| space != Space::Image).collect();
        self.dice.pick(&spaces)
    }
}
