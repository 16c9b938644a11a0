//! The section `[test]`: its commands in order, and those of them that run something.

use std::collections::BTreeMap;

use super::super::script::{Action, ClearValues, Command, Geometry, Pipeline, Script, Tolerance};
use super::super::tokens::{Kind, Span, Tokens};
use super::buffers::Slot;
use super::has_line;
use super::state::{self, State};
use crate::case::{Problem, limits};
use crate::plan::Stage;

/// Bindings and attributes, summed over the commands that run something.
const USES: usize = 1 << 18;

const COMMANDS: [&str; 13] = [
    "draw",
    "compute",
    "clear",
    "ssbo",
    "uniform",
    "probe",
    "relative",
    "tolerance",
    "vertex",
    "fragment",
    "geometry",
    "tessellation",
    "patch",
];

/// What the commands so far have set.
pub struct Test<'t> {
    pub tokens: Tokens<'t>,
    pub script: Script,
    /// Without its bindings and fixed-function state.
    pub pipeline: Pipeline,
    pub slots: BTreeMap<(u32, u32), Slot>,
    /// The number of commands when the buffer of push constants was made.
    pub pushed_at: usize,
    pub tolerances: Vec<Tolerance>,
    state: State,
    clear_values: ClearValues,
    uses: usize,
}

pub fn parse(tokens: Tokens, script: Script, pipeline: Pipeline) -> Result<Script, Problem> {
    let (slots, pushed_at, tolerances, state, clear_values, uses) = Default::default();
    let mut test = Test { tokens, script, pipeline, slots, pushed_at, tolerances, state, clear_values, uses };
    while has_line(&mut test.tokens) {
        let name = test.tokens.word("a command")?;
        let start = test.tokens.last();
        if let Some(action) = test.command(name, &start)? {
            test.script.commands.push(Command { span: test.tokens.since(&start), action });
        }
        test.tokens.end_of_line()?;
    }
    test.settle_sizes()?;
    Ok(test.script)
}

impl Test<'_> {
    /// `None` for a command that only sets something.
    fn command(&mut self, name: &str, start: &Span) -> Result<Option<Action>, Problem> {
        let tokens = &mut self.tokens;
        match name {
            "ssbo" => return self.ssbo(),
            "uniform" => return self.uniform(),
            "probe" => return self.probe(false).map(Some),
            "relative" => {
                tokens.keyword("probe")?;
                return self.probe(true).map(Some);
            }
            "tolerance" => self.tolerance()?,
            "draw" => {
                let is_rectangle = tokens.choice("kind of draw", &[("rect", true), ("arrays", false)])?;
                let geometry = if is_rectangle { rectangle(tokens) } else { arrays(tokens) }?;
                return Ok(Some(Action::Draw { pipeline: self.freeze(Stage::Vertex, start)?, geometry }));
            }
            "compute" if tokens.peek() != Kind::Word("entrypoint") => {
                let groups = [tokens.int("a count")?, tokens.int("a count")?, tokens.int("a count")?];
                return Ok(Some(Action::Dispatch { pipeline: self.freeze(Stage::Compute, start)?, groups }));
            }
            "clear" if tokens.at_line_end() => {
                let values = self.clear_values;
                return Ok(Some(Action::Clear { pipeline: self.freeze(Stage::Vertex, start)?, values }));
            }
            "clear" => match tokens.word("`color`, `depth` or `stencil`")? {
                "color" => self.clear_values.color = floats(tokens, "a channel")?,
                "depth" => self.clear_values.depth = tokens.finite("a depth")?,
                "stencil" => self.clear_values.stencil = tokens.int("a stencil value")?,
                _ => return Err(tokens.unknown("clear value", ["color", "depth", "stencil"])),
            },
            "compute" => self.entry_point(Stage::Compute)?,
            "vertex" => self.entry_point(Stage::Vertex)?,
            "fragment" => self.entry_point(Stage::Fragment)?,
            "geometry" => return Err(tokens.unsupported("geometry shaders")),
            "tessellation" | "patch" => return Err(tokens.unsupported("tessellation")),
            _ => self.state.set(name, tokens, &COMMANDS)?,
        }
        Ok(None)
    }

    fn entry_point(&mut self, stage: Stage) -> Result<(), Problem> {
        let attached = self.pipeline.shaders.iter_mut().find(|attached| attached.stage == stage);
        let attached = attached.ok_or_else(|| self.tokens.error(format!("the script has no {stage} shader")))?;
        self.tokens.keyword("entrypoint")?;
        let name = self.tokens.word("the entry point's name")?;
        // Each pipeline copies it.
        if name.len() > 1024 {
            return Err(self.tokens.error("the entry point's name is longer than 1024 bytes"));
        }
        (attached.entry, attached.span) = (name.into(), self.tokens.last());
        Ok(())
    }

    /// Makes the pipeline of a command whose first stage is `first`.
    fn freeze(&mut self, first: Stage, start: &Span) -> Result<usize, Problem> {
        let span = self.tokens.since(start);
        let at_command = Tokens::at(self.tokens.file, span.clone());
        if !self.pipeline.shaders.iter().any(|attached| attached.stage == first) {
            return Err(at_command.error(format!("the script has no {first} shader")));
        }
        self.uses += self.slots.len() + self.pipeline.vertex_data.len();
        if self.script.pipelines.len() >= limits::STEPS as usize || self.uses > USES {
            let message = format!("past the limit of {} commands that run, or {USES} bindings in them", limits::STEPS);
            return Err(at_command.error(message));
        }
        let mut pipeline = match first {
            Stage::Compute => Pipeline { push_constants: self.pipeline.push_constants, ..Pipeline::new(span) },
            _ => self.state.applied_to(Pipeline { span, ..self.pipeline.clone() }),
        };
        let belongs = |stage| (stage == Stage::Compute) == (first == Stage::Compute);
        pipeline.shaders = self.pipeline.shaders.iter().filter(|attached| belongs(attached.stage)).cloned().collect();
        pipeline.bindings = self.slots.iter().map(|(&at, slot)| (at, slot.binding())).collect();
        self.script.pipelines.push(pipeline);
        Ok(self.script.pipelines.len() - 1)
    }
}

fn floats(tokens: &mut Tokens, what: &str) -> Result<[f32; 4], Problem> {
    Ok([tokens.finite(what)?, tokens.finite(what)?, tokens.finite(what)?, tokens.finite(what)?])
}

fn rectangle(tokens: &mut Tokens) -> Result<Geometry, Problem> {
    let in_pixels = tokens.take("ortho");
    if tokens.take("patch") {
        return Err(tokens.unsupported("tessellation"));
    }
    Ok(Geometry::Rectangle { bounds: floats(tokens, "a coordinate")?, in_pixels, cells: None })
}

fn arrays(tokens: &mut Tokens) -> Result<Geometry, Problem> {
    let (mut indexed, mut instanced) = (false, false);
    loop {
        match () {
            () if tokens.take("indexed") => indexed = true,
            () if tokens.take("instanced") => instanced = true,
            () => break,
        }
    }
    let topology = state::topology(tokens, "")?;
    let (first, count) = (tokens.int("the first vertex")?, tokens.int("a count of vertices")?);
    let instances = if instanced && !tokens.at_line_end() { tokens.int("a count of instances")? } else { 1 };
    Ok(Geometry::Vertices { topology, indexed, first, count, first_instance: 0, instances })
}
