//! Builds branches, switches, loops and the jumps out of them.

use super::expressions::number;
use super::scope::{Scope, Storage, Variable};
use super::{Aim, Builder, fold};
use crate::generate::kind::{Construct, Kind};
use crate::generate::shell::NUMBERS;
use crate::generate::tree::{Part, Statement};
use crate::generate::types::WORD;
use crate::spirv::sites::{BREAK, BREAK_IF, CONTINUE, Context, Contexts};

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    For,
    While,
    /// `loop`, with its test at the start.
    TestFirst,
    /// The test is in `continuing`.
    BreakIf,
    /// The test ends the body, so a `continue` would skip it.
    TestLast,
}

impl Builder<'_> {
    /// `size` is that of its inside.
    pub(super) fn construct(&mut self, scope: &Scope, construct: Construct, size: u32, aim: Option<Aim>) -> Vec<Part> {
        let is_uniform = self.dice.chance(self.swarm.uniform_percent);
        let is_uniform = scope.is_uniform && aim.map_or(is_uniform, |aim| aim.is_uniform);
        match construct {
            Construct::If => self.branch(scope, is_uniform, size, aim),
            Construct::Switch => self.switch(scope, is_uniform, size, aim),
            Construct::Loop | Construct::Continuing => self.any_loop(scope, construct, is_uniform, size, aim),
            Construct::Call => self.call(scope, size, aim),
        }
    }

    fn block(&mut self, mut scope: Scope, size: u32, aim: Option<Aim>) -> Part {
        let (construct, outer) = (scope.nest[scope.nest.len() - 1], scope.variables.len());
        let mut block = Vec::new();
        if size > 1 && self.dice.chance(20) {
            let ty = self.dice.pick(&self.swarm.types);
            block.push(Statement::fixed([self.declare(&mut scope, ty, Storage::Local)]));
        }
        if size > 1 && self.dice.chance(self.swarm.let_percent) {
            block.push(Statement::fixed([self.declare_let(&mut scope)]));
        }
        block.extend(self.statements(&scope, size, aim));
        let jump = self.dice.pick(&[Kind::Break, Kind::Continue, Kind::Return]);
        // Whatever follows a jump that is always taken would never run.
        let is_conditional = matches!(construct, Construct::If | Construct::Switch) && !scope.is_uniform;
        let percent = if is_conditional { 30 } else { 6 * u32::from(!scope.is_uniform || jump != Kind::Return) };
        if self.swarm.has(jump) && scope.target(jump).is_some() && self.dice.chance(percent) {
            block.push(self.recording(jump, |builder| builder.jump(&scope, jump, Contexts::default())));
        } else {
            block.push(Statement::fixed(fold(&scope.variables[outer..])));
        }
        Part::Block(construct, block)
    }

    /// Splits `size` into a main part, and one for code that may never run.
    fn split(&mut self, size: u32, is_uniform: bool) -> (u32, u32) {
        let rest = self.dice.between(0, if is_uniform { (size / 4).min(3) } else { size / 2 });
        (size - rest, rest)
    }

    fn branch(&mut self, scope: &Scope, is_uniform: bool, size: u32, aim: Option<Aim>) -> Vec<Part> {
        let inner = || scope.inside(Construct::If, is_uniform);
        let (main, rest) = self.split(size, is_uniform);
        let condition =
            if is_uniform && aim.is_some() { self.truth() } else { self.condition(scope, is_uniform, true) };
        let (main, other) = (self.block(inner(), main, aim), (rest > 0).then(|| self.block(inner(), rest, None)));
        match other {
            None => vec![format!("if {condition} {{").into(), main, "}".into()],
            Some(other) if self.dice.chance(40) => {
                vec![format!("if !({condition}) {{").into(), other, "} else {".into(), main, "}".into()]
            }
            Some(other) => vec![format!("if {condition} {{").into(), main, "} else {".into(), other, "}".into()],
        }
    }

    fn switch(&mut self, scope: &Scope, is_uniform: bool, size: u32, aim: Option<Aim>) -> Vec<Part> {
        self.note("OpSwitch", Contexts::default());
        let arms = self.dice.weighted(&[(1, 5), (2, 45), (3, 35), (5, 15)]);
        let [main, default, doubled] = [(); 3].map(|()| self.dice.below(arms));
        // The value `arms` goes to the default, unless an arm has two.
        let selector = match is_uniform {
            true if aim.is_some() || self.dice.chance(60) => number(main),
            true => format!("{} % {}u", self.uniform_word(scope), arms + 1),
            false => format!("{} % {}u", self.word(scope), arms + 1),
        };
        let selector = if self.dice.chance(25) { format!("i32({selector})") } else { selector };
        let (main_size, mut rest) = self.split(size, is_uniform);
        let mut parts = vec![format!("switch {selector} {{").into()];
        for arm in 0..arms {
            let label = match (arm == default, arm == doubled && self.dice.chance(50)) {
                (true, true) => format!("case {arm}, default"),
                (true, false) => "default".into(),
                (false, true) => format!("case {arm}, {arms}"),
                (false, false) => format!("case {arm}"),
            };
            let share = if arm == main { main_size } else { self.dice.between(0, rest) };
            rest -= if arm == main { 0 } else { share };
            // An arm without a statement does not show that it ran, so few are empty.
            let share = share.max(self.dice.chance(85).into());
            let block = self.block(scope.inside(Construct::Switch, is_uniform), share, aim.filter(|_| arm == main));
            parts.extend([format!("{label}: {{").into(), block, "}".into()]);
        }
        parts.push("}".into());
        parts
    }

    /// `main` is the part that gets most of the statements.
    fn any_loop(&mut self, scope: &Scope, main: Construct, is_uniform: bool, size: u32, aim: Option<Aim>) -> Vec<Part> {
        let shape = match main {
            Construct::Continuing => self.dice.pick(&[Shape::TestFirst, Shape::BreakIf]),
            _ => {
                let last = u32::from(aim.is_none());
                let shapes = [(Shape::For, 4), (Shape::While, 2), (Shape::TestFirst, 1), (Shape::BreakIf, 2)];
                self.dice.weighted(&[&shapes[..], &[(Shape::TestLast, last)]].concat())
            }
        };
        self.note("OpLoopMerge", Contexts::default());
        let turns = self.dice.weighted(&[(2, 40), (3, 35), (4, 15), (NUMBERS - 1, 7), (35, 3)]);
        let turns = turns.min(self.swarm.max_repeats / scope.repeats).max(2);
        // The bound is read in each turn, and is never above `turns`.
        let bound = match self.dice.below(if is_uniform { 4 } else { 11 }) {
            0 | 10 => format!("{turns}u"),
            1 | 2 if turns < NUMBERS => number(turns),
            1..=3 => format!("{} % {turns}u + 1u", self.uniform_word(scope)),
            4 | 5 => format!("{} % {}u", self.word(scope), turns + 1),
            _ => format!("{} % {turns}u + 1u", self.word(scope)),
        };
        // Every loop has an exit, so as a trigger only an unusual one counts: at the end, or after a divergent load.
        let has_dynamic_index = bound.contains("u]");
        if shape == Shape::TestLast || shape != Shape::BreakIf && has_dynamic_index {
            self.note(BREAK, Contexts::from_iter([Context::OwnLoop, Context::OwnBranch]));
        }
        let counter = self.name("turn");
        let mut outer = Scope { repeats: scope.repeats * turns, ..scope.clone() };
        outer.variables.push(Variable {
            name: counter.as_str().into(),
            ty: WORD,
            storage: Storage::ReadOnly,
            is_uniform,
        });
        let mut inside = outer.inside(Construct::Loop, is_uniform);
        inside.on_continue.take_if(|_| shape == Shape::TestLast);
        let (body, continuing) = if main == Construct::Continuing {
            let body_size = self.dice.between(0, size / 2);
            let continuing = self.block(outer.inside(main, is_uniform), size - body_size, aim);
            (self.block(inside, body_size, None), Some(continuing))
        } else {
            (self.block(inside, size, aim), None)
        };

        let (start, step) = (format!("var {counter} = 0u;"), format!("{counter}++;"));
        let (done, leave) = (format!("{counter} >= {bound}"), format!("if {counter} >= {bound} {{ break; }}"));
        let mut parts: Vec<Part> = match shape {
            Shape::For => vec![format!("for ({start} {counter} < {bound}; {counter}++) {{").into(), body],
            Shape::While => {
                vec![start.into(), format!("while {counter} < {bound} {{").into(), step.clone().into(), body]
            }
            Shape::TestFirst => vec![start.into(), "loop {".into(), leave.into(), body],
            Shape::BreakIf => vec![start.into(), "loop {".into(), body],
            Shape::TestLast => vec![start.into(), "loop {".into(), body, step.clone().into(), leave.into()],
        };
        if matches!(shape, Shape::TestFirst | Shape::BreakIf) {
            parts.extend(["continuing {".into()].into_iter().chain(continuing).chain([step.into()]));
            if shape == Shape::BreakIf {
                self.note(BREAK_IF, Contexts::from_iter([Context::OwnLoop, Context::OwnContinuing]));
                parts.push(format!("break if {done};").into());
            }
            parts.push("}".into());
        }
        parts.push("}".into());
        parts
    }

    pub(super) fn conditional_jump(&mut self, scope: &Scope, kind: Kind) -> Vec<Part> {
        let is_uniform = scope.target(kind).is_some_and(|target| target.is_uniform) || self.dice.chance(10);
        let mut parts = vec![format!("if {} {{", self.condition(scope, is_uniform, false)).into()];
        parts.extend(self.jump(scope, kind, Contexts::default().with(Context::OwnBranch)));
        parts.push("}".into());
        parts
    }

    fn jump(&mut self, scope: &Scope, kind: Kind, contexts: Contexts) -> Vec<Part> {
        let left = &scope.variables[scope.target(kind).map_or(0, |target| target.outer_variables)..];
        let (operation, lines) = match kind {
            Kind::Break => (BREAK, vec!["break;".into()]),
            Kind::Continue => (CONTINUE, vec!["continue;".into()]),
            _ if scope.exit.last().is_some_and(|line| line == "return;") => ("OpReturn", scope.exit.to_vec()),
            _ => ("OpReturnValue", scope.exit.to_vec()),
        };
        // A site is a `break` only if it leaves a loop.
        let left_construct = scope.nest.iter().rfind(|it| matches!(it, Construct::Loop | Construct::Switch));
        if kind != Kind::Break || left_construct == Some(&Construct::Loop) {
            self.note(operation, contexts);
        }
        fold(left).into_iter().chain(lines).map(Part::Line).collect()
    }
}
