//! Turns a script into a job. What Vulkan's valid usage forbids is refused here, with its place.

mod attachments;
mod bindings;
mod copies;
mod draws;
mod programs;
mod requirements;

use std::collections::HashMap;

use super::expect::{self, Seen};
use super::script::{Action, Command, Expectation, Geometry, Script};
use super::tokens::Span;
use crate::case::files::Text;
use crate::case::{Problem, limits};
use crate::plan::{Check, Culprit, Job, Pipeline, Plan, Stage, Step, Work};
use copies::Copies;
pub(super) use programs::{Programs, excerpt};

pub(super) struct Lowered {
    pub job: Job,
    pub notes: Vec<(Span, String)>,
    /// For each pipeline of the plan, the script's.
    pub origins: Vec<usize>,
    /// The buffer through which each rectangle is drawn.
    pub corners: Option<usize>,
}

/// A pipeline of the plan, with what must be done around each use of it.
#[derive(Clone)]
struct Planned {
    index: usize,
    uses: Vec<copies::Use>,
    push_constants: Vec<u8>,
}

struct Lowering<'s> {
    script: &'s Script,
    file: &'s Text,
    programs: Programs<'s>,
    plan: Plan,
    checks: Vec<Check>,
    notes: Vec<(Span, String)>,
    /// Of the current command.
    span: Span,
    /// Of each step of the plan.
    step_spans: Vec<Span>,
    image_spans: Vec<Span>,
    copies: Vec<Copies>,
    origins: Vec<usize>,
    /// What each pipeline of the plan has been given last.
    pushed: Vec<Vec<u8>>,
    /// By the script's pipeline, and for a draw its topology and whether it brings its own vertices.
    planned: HashMap<(usize, Option<(u8, bool)>), Planned>,
    draws: draws::Shared,
    snapshots: usize,
    bytes: usize,
}

pub(super) fn lower(script: &Script, file: &Text) -> Result<Lowered, Problem> {
    let mut lowering = Lowering {
        script,
        file,
        programs: Programs::new(script, file, false),
        plan: Plan { samplers: script.samplers.iter().map(|&(sampler, _)| sampler).collect(), ..Plan::default() },
        checks: Vec::new(),
        notes: script.notes.clone(),
        span: 0..0,
        step_spans: Vec::new(),
        image_spans: Vec::new(),
        copies: script.buffers.iter().map(|_| Copies::default()).collect(),
        origins: Vec::new(),
        pushed: Vec::new(),
        planned: HashMap::new(),
        draws: draws::Shared::default(),
        snapshots: 0,
        bytes: 0,
    };
    lowering.require();
    let mut commands = 0_usize;
    for command in &script.commands {
        commands += match &command.action {
            Action::Repeat { count, commands } => *count as usize * commands.len(),
            _ => 1,
        };
        if commands > limits::SCRIPT_COMMANDS {
            let message = format!("this is past the limit of {} commands, with repeats", limits::SCRIPT_COMMANDS);
            return Err(lowering.error_at(&command.span, message));
        }
    }
    script.commands.iter().try_for_each(|command| lowering.command(command))?;
    // Amber refuses a file whose shader does not compile, even if nothing runs it.
    for attached in script.pipelines.iter().flat_map(|pipeline| &pipeline.shaders) {
        lowering.programs.check(attached)?;
    }
    lowering.validate()?;
    if !script.commands.iter().any(is_work) {
        let message = "the script gives the driver no work: it has no dispatch, draw or clear that does anything";
        return Err(lowering.error_at(&script.commands.first().map_or(0..0, |first| first.span.clone()), message));
    }
    let Lowering { plan, checks, notes, origins, draws, .. } = lowering;
    Ok(Lowered { job: Job { plan, checks, assumes: Vec::new(), litmus: None }, notes, origins, corners: draws.corners })
}

/// As opposed to moving data about, which Amber does on the host.
fn is_work(command: &Command) -> bool {
    match &command.action {
        Action::Dispatch { groups, .. } => !groups.contains(&0),
        Action::Draw { geometry: Geometry::Vertices { count, instances, .. }, .. } => *count > 0 && *instances > 0,
        Action::Draw { geometry: Geometry::Rectangle { .. }, .. } | Action::Clear { .. } => true,
        Action::Repeat { count, commands } => *count > 0 && commands.iter().any(is_work),
        Action::Copy { .. } | Action::Write { .. } | Action::Expect(_) => false,
    }
}

impl Lowering<'_> {
    fn error_at(&self, span: &Span, message: impl Into<String>) -> Problem {
        Problem::new(self.file.place(span.clone()), message)
    }

    fn error(&self, message: impl Into<String>) -> Problem {
        self.error_at(&self.span, message)
    }

    fn unsupported(&self, what: &str) -> Problem {
        self.error(format!("vkassay does not support {what}")).unsupported()
    }

    fn reserve(&mut self, bytes: usize) -> Result<(), Problem> {
        super::reserve(&mut self.bytes, bytes).map_err(|message| self.error(message))
    }

    fn validate(&self) -> Result<(), Problem> {
        self.plan.validate().map_err(|flaw| {
            let span = match flaw.culprit {
                Culprit::Image(image) => &self.image_spans[image],
                Culprit::Sampler(sampler) => &self.script.samplers[sampler].1,
                Culprit::Pipeline(pipeline) => &self.script.pipelines[self.origins[pipeline]].span,
                Culprit::Step(step) => &self.step_spans[step],
            };
            self.error_at(span, flaw.message)
        })
    }

    fn command(&mut self, command: &Command) -> Result<(), Problem> {
        self.span = command.span.clone();
        match &command.action {
            Action::Dispatch { pipeline, groups } => self.dispatch(*pipeline, *groups),
            Action::Draw { pipeline, geometry } => self.draw(*pipeline, *geometry),
            Action::Clear { pipeline, values } => self.clear(*pipeline, *values),
            Action::Copy { from, to } => self.copy(*from, *to),
            Action::Write { buffer, offset, bytes } => self.write(*buffer, *offset, bytes),
            Action::Expect(expectation) => self.expect(expectation),
            Action::Repeat { count, commands } => self.repeat(*count, commands),
        }?;
        self.step_spans.resize(self.plan.steps.len(), command.span.clone());
        Ok(())
    }

    /// Once an iteration starts with each buffer where the one before started, all later ones have the same steps.
    /// An iteration with an expectation is written out, since each needs its own snapshot.
    fn repeat(&mut self, count: u32, commands: &[Command]) -> Result<(), Problem> {
        let expects = commands.iter().any(|command| matches!(command.action, Action::Expect(_)));
        let mut last_round = 0..0;
        for round in 0..count {
            let start = self.plan.steps.len();
            commands.iter().try_for_each(|command| self.command(command))?;
            if !expects && round > 1 && self.plan.steps[last_round] == self.plan.steps[start..] {
                let steps = self.plan.steps.split_off(start);
                self.plan.steps.extend((!steps.is_empty()).then_some(Step::Repeat { times: count - round, steps }));
                break;
            }
            last_round = start..self.plan.steps.len();
        }
        Ok(())
    }

    fn expect(&mut self, expectation: &Expectation) -> Result<(), Problem> {
        if let Expectation::Values { values, .. } = expectation {
            self.reserve(size_of_val(&values[..]))?;
        }
        let mut seen = Vec::new();
        for &buffer in expectation.buffers() {
            seen.push(Seen { buffer: &self.script.buffers[buffer], snapshot: self.snapshot(buffer)? });
        }
        self.checks.extend(expect::checks(expectation, &seen, self.file.place(self.span.clone()))?);
        Ok(())
    }

    fn dispatch(&mut self, pipeline: usize, groups: [u32; 3]) -> Result<(), Problem> {
        let planned = match self.planned.get(&(pipeline, None)) {
            Some(planned) => planned.clone(),
            None => {
                let mut compiled = self.compiled(pipeline, Stage::Compute)?;
                // Vulkan forbids the request, and Khronos's files make it to get a subgroup that is not full.
                if compiled.program.subgroups.full && compiled.workgroup_size[0] % 2 == 1 {
                    compiled.program.subgroups.full = false;
                    self.notes.push((self.span.clone(), "a workgroup of odd width cannot have full subgroups".into()));
                }
                let work = Work::Compute { program: compiled.program.clone(), workgroup_size: compiled.workgroup_size };
                self.add_pipeline((pipeline, None), work, &[&compiled], Vec::new())?
            }
        };
        if let Work::Compute { workgroup_size, .. } = self.plan.pipelines[planned.index].work {
            let invocations =
                groups.iter().chain(&workgroup_size).fold(1_u64, |all, &len| all.saturating_mul(len.into()));
            if invocations > limits::INVOCATIONS {
                return Err(self.error(format!("this is past the limit of {} invocations", limits::INVOCATIONS)));
            }
        }
        self.run(pipeline, &planned, Step::Dispatch { pipeline: planned.index, groups })
    }

    /// Pipelines that differ only in their push constants are one, so that the driver compiles it once.
    fn add_pipeline(
        &mut self,
        key: (usize, Option<(u8, bool)>),
        work: Work,
        shaders: &[&crate::shader::Compiled],
        mut uses: Vec<copies::Use>,
    ) -> Result<Planned, Problem> {
        let bindings = self.bindings(key.0, shaders, &mut uses)?;
        let push_constants = self.push_constants(key.0, shaders)?;
        self.refuse_two_writers(&uses)?;
        self.reserve(size_of_val(&uses[..]) + push_constants.len())?;
        let is_same = |other: &Pipeline| {
            other.push_constants.len() == push_constants.len() && other.bindings == bindings && other.work == work
        };
        let index = self.plan.pipelines.iter().position(is_same).unwrap_or(self.plan.pipelines.len());
        if index == limits::PIPELINES {
            return Err(self.error(format!("this is past the limit of {} pipelines", limits::PIPELINES)));
        }
        if index == self.plan.pipelines.len() {
            for shader in shaders {
                self.reserve(size_of_val(&shader.program.words[..]))?;
                self.plan.needs.extend(&shader.needs);
            }
            self.plan.pipelines.push(Pipeline { work, bindings, push_constants: push_constants.clone() });
            self.pushed.push(push_constants.clone());
            self.origins.push(key.0);
        }
        let planned = Planned { index, uses, push_constants };
        self.planned.insert(key, planned.clone());
        Ok(planned)
    }

    fn run(&mut self, pipeline: usize, planned: &Planned, step: Step) -> Result<(), Problem> {
        if self.script.pipelines[pipeline].push_constants.is_some_and(|buffer| self.copies[buffer].has_changed) {
            return Err(self.unsupported("push constants from a buffer that an earlier command may have changed"));
        }
        self.reserve(size_of_val(&planned.uses[..]))?;
        if self.pushed[planned.index] != planned.push_constants {
            self.reserve(planned.push_constants.len())?;
            self.pushed[planned.index].clone_from(&planned.push_constants);
            self.plan.steps.push(Step::Push {
                pipeline: planned.index,
                offset: 0,
                bytes: planned.push_constants.clone(),
            });
        }
        planned.uses.iter().try_for_each(|used| self.refresh(used.buffer, used.role))?;
        self.plan.steps.push(step);
        planned.uses.iter().filter(|used| used.writes).for_each(|used| self.wrote(used.buffer, used.role));
        Ok(())
    }
}
