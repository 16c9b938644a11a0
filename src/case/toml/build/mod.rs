//! Puts one variant's job together: steps first, then the resources that they use, then the checks.

mod buffers;
mod expect;
mod idle_keys;
mod images;
mod path;
mod recompile;
mod resources;
mod rules;
mod samples;
#[cfg(test)]
mod schema_tests;
mod steps;
mod sweep;
mod target;
mod values;

use super::litmus;
use crate::case::toml::syntax::{Node, Value};
use crate::case::toml::template::{Case, Expressions, SWEEP, Scope, Source};
use crate::case::{Omit, Prepared, Problem, limits};
use crate::plan::{
    Binding, Descriptor, Draw, Feature, Job, Pipeline, Plan, Program, Stage, Step, SubgroupSize, Subgroups, Work,
};
use crate::shader::{Lowering, ParseOptions};
use expect::{Expectations, Watched};
use idle_keys::Keys;
use recompile::Recompile;
use resources::{Draft, Resources};
use steps::{CompiledStep, Parsed, StepCompiler, StepWork};
use sweep::Translator;
use target::Target;

const ASSUMPTIONS: &[(&str, ())] = &[("single_shading", ())];

impl Case {
    /// `choices` are the segments of a variant's id.
    pub fn prepare(&self, choices: &[(&str, &str)], omit: Omit, is_known_valid: bool) -> Result<Prepared, Problem> {
        let expressions = Expressions::new(&self.environment);
        let (scope, lowering) = self.choose(&expressions, choices)?;
        prepare(self, &scope, &Lowering { is_known_valid, ..lowering }, Recompile { omit, ..Recompile::default() })
    }
}

fn prepare(case: &Case, scope: &Scope, lowering: &Lowering, recompile: Recompile) -> Result<Prepared, Problem> {
    let root = &case.root;
    let rendered = |key| root.get(key).map(|node| scope.render(node)).transpose();
    let string = |key| rendered(key)?.map(|node| node.string().map(String::from)).transpose();

    let prepared = match rendered("litmus")? {
        Some(table) => litmus::prepare(&table, lowering)?,
        None => {
            let mut keys = Keys::default();
            let prepared = shader_job(case, scope, lowering, recompile, &mut keys)?;
            case.refuse_idle_keys(&keys)?;
            prepared
        }
    };
    Ok(Prepared { about: string("about")?.unwrap_or_default(), spec: string("spec")?, bug: string("bug")?, ..prepared })
}

/// Which keys of `[expect]` check something, even in a variant that is refused because too few do.
pub(super) fn keys(case: &Case, scope: &Scope, lowering: &Lowering) -> Result<Keys, Problem> {
    let mut keys = Keys::default();
    match shader_job(case, scope, lowering, Recompile::default(), &mut keys) {
        Err(problem) if !keys.are_complete() => Err(problem),
        _ => Ok(keys),
    }
}

fn shader_job(
    case: &Case,
    scope: &Scope,
    lowering: &Lowering,
    recompile: Recompile,
    keys: &mut Keys,
) -> Result<Prepared, Problem> {
    let root = &case.root;
    let rendered = |key| root.get(key).map(|node| scope.render(node)).transpose();
    let source = match recompile.translation {
        Some(file) => Source::file(case, scope, &root.with(Value::String(file.into())))?,
        None => Source::main(case, scope)?,
    };
    let options = ParseOptions {
        with_lines: recompile.with_lines,
        is_known_valid: lowering.is_known_valid,
        ..ParseOptions::default()
    };
    let parse = |source| Parsed::new(source, options);
    let main = parse(source)?;
    let vertex = root.get("vertex_shader").map(|name| parse(Source::file(case, scope, name)?)).transpose()?;
    if case.is_swept() && main.shader.entry_points().iter().all(|(_, stage)| *stage == Stage::Vertex) {
        return Err(
            Problem::new(main.source.place(0..0), "the shader has no compute or fragment entry point").unsupported()
        );
    }
    // A sweep also runs shaders that write nothing, since a driver can still fail to compile them.
    let may_expect_nothing = case.is_swept() || recompile.omit != Omit::Nothing;
    let nothing = may_expect_nothing.then(|| root.with(Value::Table(Vec::new())));
    let expect = rendered("expect")?
        .or(nothing)
        .ok_or_else(|| root.error("the case expects nothing: it needs an `[expect]` table"))?;
    let expected_names: Vec<_> = expect
        .entries()?
        .filter_map(|(key, ..)| key.split(['.', '[']).next())
        .map(|name| name.trim().to_owned())
        .collect();
    let compiler = StepCompiler {
        scope,
        main: &main,
        vertex: vertex.as_ref().unwrap_or(&main),
        lowering,
        expected_names: &expected_names,
    };
    let steps = compiler.compile_all(rendered("step")?.as_ref(), root)?;

    let robust_buffer_access = rendered("robust")?.map_or(Ok(false), |robust| scope.evaluate(&robust)?.boolean())?;
    let mut draft = Draft::new(Plan { robust_buffer_access, ..Plan::default() }, recompile.omit);
    for feature in rendered("requires")?.as_ref().map(Node::list).transpose()?.into_iter().flatten() {
        // A template can make a requirement empty for the rows that do not have it.
        let name = feature.string()?;
        if !name.is_empty() {
            let known = Feature::listed();
            if !known.contains(name) {
                return Err(feature.unknown("feature", name, known.iter().map(String::as_str)));
            }
            draft.plan.needs.named(name.into());
        }
    }
    let mut assumes = Vec::new();
    for assumption in rendered("assumes")?.as_ref().map(Node::list).transpose()?.into_iter().flatten() {
        if !assumption.string()?.is_empty() {
            assumption.choice("assumption", ASSUMPTIONS)?;
            assumes.push(assumption.string()?.to_owned());
        }
    }

    let target = target(rendered("target")?, root, &steps, scope, &mut draft)?;
    let init = rendered("init")?;
    let variables = steps.iter().flat_map(CompiledStep::shaders).flat_map(|shader| &shader.variables).collect();
    let mut resources = Resources::new(scope, variables, init.as_ref(), &steps[0].node, &mut draft)?;
    let mut watched = None;
    for step in &steps {
        let mut pipeline = pipeline(step, target.as_ref(), &mut resources, &mut draft)?;
        if let Some(watch) = &step.main.watch {
            draft.reserve(watch.bytes, "the copy of the private and workgroup variables", &step.node)?;
            // Not zero, which is what an untouched variable is most often expected to hold.
            let buffer = draft.plan.add_buffer("probes", vec![0xcd; watch.bytes]);
            pipeline.bindings.push(Binding::new(watch.slot.0, watch.slot.1, vec![Descriptor::StorageBuffer(buffer)]));
            watched = Some(Watched { buffer, watch });
        }
        add_step(step, pipeline, &mut draft.plan);
    }

    let local_names = steps.iter().flat_map(|step| step.main.local_names.iter().cloned()).collect();
    let checks = match may_expect_nothing && expect.is_empty_table() {
        true => Vec::new(),
        false => {
            let (resources, target, draft, found) = (&mut resources, target.as_ref(), &mut draft, Default::default());
            Expectations { scope, resources, target, watched, local_names, draft, found }.read(&expect, keys)?
        }
    };
    let translations = rendered(SWEEP)?.map(|table| {
        let entry_points = main.shader.entry_points();
        Translator { case, scope, lowering, entry_points, steps: &steps, plan: &draft.plan }.read(&table)
    });
    let translations = translations.transpose()?;
    let sources = [Some(&main), vertex.as_ref()]
        .into_iter()
        .flatten()
        .filter_map(|parsed| Some((parsed.source.name(), parsed.source.text()?.to_owned())));
    Ok(Prepared {
        translations,
        ..Prepared::new(Job { plan: draft.plan, checks, assumes, litmus: None }, sources.collect())
    })
}

fn target(
    table: Option<Node>,
    root: &Node,
    steps: &[CompiledStep],
    scope: &Scope,
    draft: &mut Draft,
) -> Result<Option<Target>, Problem> {
    let draws: Vec<_> = steps.iter().filter(|step| matches!(step.work, StepWork::Draw { .. })).collect();
    let Some(first) = draws.first() else {
        let lists_a_draw = root
            .get("step")
            .and_then(Node::as_list)
            .is_some_and(|steps| steps.iter().any(|step| step.get("draw").is_some()));
        return table
            .filter(|_| !lists_a_draw)
            .map_or(Ok(None), |table| Err(table.error("the case has a `[target]`, and no step draws")));
    };
    let outputs: Vec<_> = draws.iter().flat_map(|step| &step.main.outputs).collect();
    Target::new(&table.unwrap_or_else(|| first.node.with(Value::Table(Vec::new()))), &outputs, scope, draft).map(Some)
}

fn pipeline(
    step: &CompiledStep,
    target: Option<&Target>,
    resources: &mut Resources,
    draft: &mut Draft,
) -> Result<Pipeline, Problem> {
    let (mut bindings, mut push_constants) = (Vec::<Binding>::new(), Vec::new());
    for variable in step.shaders().flat_map(|shader| &shader.variables).filter(|variable| variable.used) {
        let Some(slot) = variable.slot else {
            // The stages share one range, in which each block has its own members.
            let bytes = resources.push_constants(variable, draft)?;
            push_constants.resize(push_constants.len().max(bytes.len()), 0);
            for (shared, byte) in push_constants.iter_mut().zip(bytes) {
                *shared |= byte;
            }
            continue;
        };
        if slot.1 > limits::BINDING {
            return Err(step.node.error(format!(
                "the binding number {} is past the limit of {}",
                slot.1,
                limits::BINDING
            )));
        }
        let binding = resources.binding(variable, slot, draft)?;
        match bindings.iter().find(|other| (other.set, other.binding) == slot) {
            None => bindings.push(binding),
            Some(other) if other.descriptors == binding.descriptors => {}
            Some(_) => {
                return Err(step
                    .node
                    .error(format!("this step uses different kinds of resource at {}:{}", slot.0, slot.1)));
            }
        }
    }
    let program = step.main.program.clone();
    let work = match step.work {
        StepWork::Dispatch { subgroup_size, full_subgroups, .. } => {
            let size = subgroup_size.map_or(SubgroupSize::Default, SubgroupSize::Exactly);
            let program =
                Program { subgroups: Subgroups { size, full: full_subgroups || program.subgroups.full }, ..program };
            Work::Compute { program, workgroup_size: step.main.workgroup_size }
        }
        StepWork::Draw { ref vertex, .. } => Work::Graphics(target.expect("a case that draws has a target").graphics(
            vertex.program.clone(),
            program,
            &step.main.outputs,
        )),
    };
    Ok(Pipeline { work, bindings, push_constants })
}

fn add_step(step: &CompiledStep, pipeline: Pipeline, plan: &mut Plan) {
    for shader in step.shaders() {
        plan.needs.extend(&shader.needs);
    }
    // Steps that run the same thing share a pipeline, so that the driver compiles it once.
    let pipeline = plan.pipelines.iter().position(|other| *other == pipeline).unwrap_or_else(|| {
        plan.pipelines.push(pipeline);
        plan.pipelines.len() - 1
    });
    let planned = match step.work {
        StepWork::Dispatch { groups, .. } => Step::Dispatch { pipeline, groups },
        StepWork::Draw { vertices, .. } => Step::Draw { pipeline, draw: Draw::vertices(vertices) },
    };
    plan.steps.extend(std::iter::repeat_n(planned, step.repeat as usize));
}
