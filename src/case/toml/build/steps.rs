//! Reads the `[[step]]` tables, and compiles the shaders of each.

use super::target;
use super::values::Values;
use crate::case::toml::syntax::{Node, Value};
use crate::case::toml::template::{Scope, Source};
use crate::case::{Problem, limits};
use crate::plan::{Layout, Number, Stage};
use crate::shader::{self, Compiled, Entry, Lowering, Request, Shader};

pub(super) const COMMON_KEYS: &[&str] = &["constants", "repeat"];
/// The key that names each kind of step, and the other keys that it takes.
pub(super) const KINDS: [(Kind, &str, &[&str]); 3] = [
    (Kind::Dispatch, "dispatch", &["groups", "subgroup_size", "full_subgroups"]),
    (Kind::Call, "call", &[]),
    (Kind::Draw, "draw", &["inputs", "z", "vertex", "vertices"]),
];

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Dispatch,
    Call,
    Draw,
}

pub(super) struct CompiledStep {
    /// The compute or fragment shader.
    pub main: Compiled,
    pub work: StepWork,
    pub repeat: u32,
    pub node: Node,
}

pub(super) enum StepWork {
    Dispatch { groups: [u32; 3], subgroup_size: Option<u32>, full_subgroups: bool },
    Draw { vertex: Box<Compiled>, vertices: u32 },
}

impl CompiledStep {
    pub fn shaders(&self) -> impl Iterator<Item = &Compiled> {
        let vertex = match &self.work {
            StepWork::Draw { vertex, .. } => Some(&**vertex),
            StepWork::Dispatch { .. } => None,
        };
        [&self.main].into_iter().chain(vertex)
    }
}

pub(super) struct Parsed<'a> {
    pub source: Source<'a>,
    pub shader: Shader,
}

impl<'a> Parsed<'a> {
    pub fn new(source: Source<'a>, options: shader::ParseOptions) -> Result<Self, Problem> {
        Ok(Self { shader: source.parse(options)?, source })
    }

    fn entry(&self, name: &Node, stage: Stage) -> Result<Entry, Problem> {
        let (given, entries) = (name.string()?, self.shader.entry_points());
        if entries.iter().any(|entry| entry.0 == given && entry.1 == stage) {
            return Ok(Entry::Named(given.into(), stage));
        }
        Err(match entries.iter().find(|entry| entry.0 == given) {
            Some((_, other)) => name.error(format!("`{given}` is a {other} entry point, and this needs a {stage} one")),
            None => name.unknown(
                &format!("{stage} entry point"),
                given,
                entries.iter().filter(|entry| entry.1 == stage).map(|entry| entry.0.as_str()),
            ),
        })
    }
}

pub(super) struct StepCompiler<'a> {
    pub scope: &'a Scope<'a>,
    pub main: &'a Parsed<'a>,
    /// Where vertex entry points are found; `main` unless the case has a `vertex_shader`.
    pub vertex: &'a Parsed<'a>,
    pub lowering: &'a Lowering,
    /// The names that `[expect]` uses. The last compute step copies out those that are its own variables.
    pub expected_names: &'a [String],
}

impl StepCompiler<'_> {
    /// `steps` is the case's list, if it has one; `root` is where to report its absence.
    pub fn compile_all(&self, steps: Option<&Node>, root: &Node) -> Result<Vec<CompiledStep>, Problem> {
        let implied;
        let listed = match steps {
            Some(steps) => {
                steps.as_list().ok_or_else(|| steps.error("steps are a list of tables: write `[[step]]`"))?
            }
            None => {
                implied = [self.only_entry_point(root)?];
                &implied
            }
        };
        let (mut kept, mut total) = (Vec::new(), 0);
        for step in listed {
            let (kind, name) = kind_of(step)?;
            let repeat = step.get("repeat").map_or(Ok(1), |repeat| self.scope.integer(repeat, 0..=limits::STEPS))?;
            total += repeat;
            if total > limits::STEPS {
                return Err(step.error(format!("the case is past the limit of {} steps", limits::STEPS)));
            }
            if repeat > 0 {
                kept.push((kind, name, step, repeat));
            }
        }
        if kept.is_empty() {
            return Err(steps.unwrap_or(root).error("no step runs"));
        }
        let last_compute = kept.iter().rposition(|(kind, ..)| matches!(kind, Kind::Dispatch | Kind::Call));
        let compile = |(index, (kind, name, step, repeat)): (usize, (Kind, &Node, &Node, u32))| {
            let watch = if Some(index) == last_compute { self.expected_names } else { &[] };
            let (main, work) = match kind {
                Kind::Dispatch => self.dispatch(step, self.main.entry(name, Stage::Compute)?, repeat, watch)?,
                Kind::Call => self.dispatch(step, Entry::Call(name.string()?.into()), repeat, watch)?,
                Kind::Draw => self.draw(step, name)?,
            };
            Ok(CompiledStep { main, work, repeat, node: step.clone() })
        };
        kept.into_iter().enumerate().map(compile).collect()
    }

    fn only_entry_point(&self, root: &Node) -> Result<Node, Problem> {
        let at = root.get("shader").or(root.get("source")).unwrap_or(root);
        let string = |text: &str| at.with(Value::String(text.into()));
        match &self.main.shader.entry_points()[..] {
            [(name, Stage::Compute)] => Ok(at.with(Value::Table(vec![(string("dispatch"), string(name))]))),
            [(name, Stage::Fragment)] => Ok(at.with(Value::Table(vec![(string("draw"), string(name))]))),
            [] | [_] => Err(at.error(
                "the shader has no compute or fragment entry point; add one, or a `[[step]]` that calls a function",
            )),
            several => {
                let names: Vec<_> = several.iter().map(|entry| entry.0.as_str()).collect();
                Err(at.error(format!(
                    "the shader has the entry points `{}`; say in a `[[step]]` which to run",
                    names.join("`, `")
                )))
            }
        }
    }

    fn compile(
        &self,
        parsed: &Parsed,
        step: &Node,
        entry: Entry,
        watch: &[String],
        groups: [u32; 3],
    ) -> Result<Compiled, Problem> {
        let mut constants = Vec::new();
        for (name, key, value) in step.get("constants").map(Node::entries).transpose()?.into_iter().flatten() {
            let known = [self.main, self.vertex].map(|parsed| parsed.shader.constant_names()).concat();
            if !known.iter().any(|known| known == name) {
                return Err(key.unknown("constant", name, known.iter().map(String::as_str)));
            }
            if parsed.shader.constant_names().iter().any(|known| known == name) {
                let value = self.scope.evaluate(value)?;
                constants.push((
                    name.to_owned(),
                    value.boolean().map(|boolean| Number::Int(boolean.into())).or_else(|_| value.number())?,
                ));
            }
        }
        let request = Request { entry, constants: &constants, lowering: self.lowering, watch, groups };
        parsed.shader.compile(&request).map_err(|error| parsed.source.problem(error, Some(step)))
    }

    fn dispatch(
        &self,
        step: &Node,
        entry: Entry,
        repeat: u32,
        watch: &[String],
    ) -> Result<(Compiled, StepWork), Problem> {
        let groups = step.get("groups").map_or(Ok([1; 3]), |groups| self.scope.counts(groups))?;
        let refuse_past_limit = |workgroup_size: [u32; 3]| {
            let invocations = groups
                .iter()
                .chain(&workgroup_size)
                .fold(u64::from(repeat), |total, &count| total.saturating_mul(count.into()));
            if invocations > limits::INVOCATIONS {
                return Err(step
                    .get("groups")
                    .unwrap_or(step)
                    .error(format!("this dispatch is past the limit of {} invocations", limits::INVOCATIONS)));
            }
            Ok(())
        };
        refuse_past_limit([1; 3])?;
        let compiled = self.compile(self.main, step, entry, watch, groups)?;
        refuse_past_limit(compiled.workgroup_size)?;

        let full_subgroups =
            step.get("full_subgroups").map_or(Ok(false), |full| self.scope.evaluate(full)?.boolean())?;
        let mut subgroup_size = None;
        if let Some(node) = step.get("subgroup_size") {
            let size = *subgroup_size.insert(self.scope.integer(node, 1..=128_u32)?);
            if !size.is_power_of_two() {
                return Err(node.error("a subgroup size must be a power of two"));
            }
            if full_subgroups && compiled.workgroup_size[0] % size != 0 {
                return Err(node.error(format!(
                    "full subgroups of {size} cannot fill a workgroup {} wide",
                    compiled.workgroup_size[0]
                )));
            }
        }
        Ok((compiled, StepWork::Dispatch { groups, subgroup_size, full_subgroups }))
    }

    fn draw(&self, step: &Node, entry: &Node) -> Result<(Compiled, StepWork), Problem> {
        let fragment = self.compile(self.main, step, self.main.entry(entry, Stage::Fragment)?, &[], [1; 3])?;
        let own_vertex = step.get("vertex");
        let misplaced: &[_] = if own_vertex.is_some() { &["inputs", "z"] } else { &["vertices"] };
        if let Some(node) = misplaced.iter().find_map(|key| step.get(key)) {
            return Err(node.error(
                "`vertices` needs a `vertex` entry point; `inputs` and `z` are only for the generated triangle",
            ));
        }
        let vertices = step.get("vertices").map_or(Ok(3), |count| self.scope.integer(count, 3..=limits::VERTICES))?;
        let vertex = match own_vertex {
            Some(name) => self.own_vertex(step, name, &fragment)?,
            None => self.covering_triangle(step, &fragment)?,
        };
        Ok((fragment, StepWork::Draw { vertex: Box::new(vertex), vertices }))
    }

    fn own_vertex(&self, step: &Node, name: &Node, fragment: &Compiled) -> Result<Compiled, Problem> {
        let vertex = self.compile(self.vertex, step, self.vertex.entry(name, Stage::Vertex)?, &[], [1; 3])?;
        if !vertex.inputs.is_empty() {
            return Err(name
                .error("vkassay has no vertex attributes; read a buffer by the vertex index")
                .unsupported());
        }
        for input in &fragment.inputs {
            let feeds = |output: &shader::Varying| {
                (output.location, output.component, output.scalar) == (input.location, input.component, input.scalar)
                    && output.components >= input.components
            };
            if !vertex.outputs.iter().any(feeds) {
                return Err(name.error(format!(
                    "this has no output that matches the fragment shader's input at location {}",
                    input.location
                )));
            }
        }
        Ok(vertex)
    }

    fn covering_triangle(&self, step: &Node, fragment: &Compiled) -> Result<Compiled, Problem> {
        let names: Vec<_> = fragment.inputs.iter().map(|input| format!("location{}", input.location)).collect();
        let given = step.get("inputs");
        if let Some(given) = given {
            given.allow_keys(&names.iter().map(String::as_str).collect::<Vec<_>>())?;
        }
        let mut inputs = Vec::new();
        for (input, name) in fragment.inputs.iter().zip(&names) {
            let layout = match input.components {
                1 => Layout::scalar(input.scalar),
                components => Layout::vector(input.scalar, components as usize, input.scalar.bytes()),
            };
            let absent = step.with(Value::None);
            let values = Values::literals(self.scope)
                .one(&layout, given.and_then(|given| given.get(name)).unwrap_or(&absent))?;
            inputs.push((*input, values.into_iter().map(|value| value.unwrap_or(Number::Int(0))).collect()));
        }
        let z = step.get("z").map_or(Ok(0.0), |z| target::unit_depth(z, self.scope))?;
        shader::covering_triangle(&inputs, z).map_err(|error| self.main.source.problem(error, Some(step)))
    }
}

/// With the value of the key that names the kind.
fn kind_of(step: &Node) -> Result<(Kind, &Node), Problem> {
    let keys_of = |&(_, key, more): &(Kind, &'static str, &[&'static str])| [&[key], COMMON_KEYS, more].concat();
    step.allow_keys(&KINDS.iter().flat_map(keys_of).collect::<Vec<_>>())?;
    let found = KINDS.iter().find_map(|kind| Some((kind, step.get(kind.1)?)));
    let (kind, name) = found.ok_or_else(|| step.error("a step needs one of `dispatch`, `call` and `draw`"))?;
    match step.entries()?.find(|(other, ..)| !keys_of(kind).contains(other)) {
        Some((other, key, _)) => Err(key.error(format!("`{other}` cannot be used with `{}`", kind.1))),
        None => Ok((kind.0, name)),
    }
}
