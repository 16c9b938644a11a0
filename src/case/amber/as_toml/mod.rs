//! Converts a script's job to a TOML case, if it has one shader, which works on buffers or on a whole target.

mod buffers;
mod target;

use super::Case;
use super::lower::{self, Lowered};
use super::script::{Code, Script};
use crate::case::toml::{Keys, Tree, without_empty_tables};
use crate::case::{Problem, Standalone};
use crate::plan::{Feature, Job, Number, Place, Program, Source, Stage, Step, SubgroupSize, Work};
use crate::shader::{self, Compiled, Entry, Language, Request, Shader};

const SHADER_FILE: &str = "shader.spvasm";

/// The error names what a TOML case cannot express, in words that follow "the script has".
type Converted<T> = Result<T, &'static str>;

impl Case {
    pub fn standalone(&self) -> Result<Standalone, Problem> {
        let script = self.parse()?;
        let lowered = lower::lower(&script, &self.file)?;
        convert(&script, &lowered, self.timeout()).map_err(|what| {
            let message = format!("the script has {what}, which a TOML case cannot express");
            Problem::new(Place::start_of(&self.file.name), message).unsupported()
        })
    }
}

fn convert(script: &Script, lowered: &Lowered, timeout: Option<f64>) -> Converted<Standalone> {
    let Lowered { job: Job { plan, checks, .. }, corners, .. } = lowered;
    let [pipeline] = &plan.pipelines[..] else { return Err("more than one pipeline, or none") };
    let (stage, program) = *pipeline.programs().last().ok_or("no shader")?;
    let (compiled, constants) = reflect(program, stage).ok_or("a shader that needs the script's settings")?;

    let mut case = vec![("shader", SHADER_FILE.into())];
    case.extend(timeout.map(|seconds| ("timeout", seconds.into())));
    case.extend(plan.robust_buffer_access.then_some(("robust", Tree::Bool(true))));
    let asked = plan.needs.features.difference(&compiled.needs.features).map(String::as_str);
    let asked: Vec<_> = asked.filter(|name| Feature::listed().contains(*name)).collect();
    case.extend((!asked.is_empty()).then(|| ("requires", Tree::list(asked))));

    let mut buffers = buffers::Buffers::new(plan, &compiled)?;
    case.extend(without_empty_tables(vec![("init", buffers.init()?)]));
    let mut target = None;
    if let Work::Graphics(graphics) = &pipeline.work {
        let is_passthrough = |it: &super::script::Attached| matches!(script.shaders[it.shader].code, Code::Passthrough);
        if !script.pipelines.iter().filter_map(|pipeline| pipeline.shader(Stage::Vertex)).all(is_passthrough) {
            return Err("a vertex shader of its own");
        }
        case.push(("target", target.insert(target::Target::new(plan, *corners, graphics, &compiled)?).table()));
    }
    case.extend(steps(lowered, program, &constants)?.map(|steps| ("step", steps)));

    let sources: Vec<_> = plan.snapshots().collect();
    for check in checks {
        match (sources[check.snapshot], &mut target) {
            (Source::Image(_), Some(target)) => target.expect(check)?,
            _ => buffers.expect(check, &sources)?,
        }
    }
    let mut expect = buffers.expectations()?;
    expect.extend(target.into_iter().flat_map(|target| target.regions));
    // Only a sweep may expect nothing.
    case.push((if expect.is_empty() { "sweep" } else { "expect" }, Tree::table(expect)));
    let case = Tree::table(case).print();
    Ok(Standalone { case, files: vec![(SHADER_FILE.into(), shader::disassemble(&program.words).into_bytes())] })
}

fn reflect(program: &Program, stage: Stage) -> Option<(Compiled, Vec<(String, Number)>)> {
    let shader = Shader::parse(Language::Binary, bytemuck::cast_slice(&program.words)).ok()?;
    let bits = program.constants.iter().map(|it| Some((it.id, u32::from_le_bytes(it.bytes[..].try_into().ok()?))));
    let constants = shader.constants_of_bits(&bits.collect::<Option<_>>()?).ok()?;
    let (entry, lowering) = (Entry::Named(program.entry.clone(), stage), &Default::default());
    let compiled = shader.compile(&Request { entry, constants: &constants, lowering, watch: &[], groups: [1; 3] });
    Some((compiled.ok()?, constants))
}

fn steps(lowered: &Lowered, program: &Program, constants: &[(String, Number)]) -> Converted<Option<Tree>> {
    let mut settings = without_empty_tables(vec![("constants", Tree::table(constants.iter().cloned()))]);
    match program.subgroups.size {
        SubgroupSize::Default => {}
        SubgroupSize::Exactly(size) => settings.push(("subgroup_size", size.into())),
        SubgroupSize::Varying | SubgroupSize::Min | SubgroupSize::Max => {
            return Err("a subgroup size that is not a number");
        }
    }
    settings.extend(program.subgroups.full.then_some(("full_subgroups", Tree::Bool(true))));

    let (mut runs, mut is_checked) = (Vec::<(Keys, u32)>::new(), false);
    for step in lowered.job.plan.unrolled() {
        let entry = program.entry.as_str().into();
        let run = match step {
            Step::Snapshot(_) => {
                is_checked = true;
                continue;
            }
            _ if is_checked => return Err("a command after an expectation"),
            Step::Dispatch { groups, .. } if !groups.contains(&0) => {
                vec![("dispatch", entry), ("groups", Tree::list(*groups))]
            }
            Step::Draw { .. } => vec![("draw", entry)],
            Step::Clear { .. } if runs.is_empty() => continue,
            Step::Write { .. } if target::is_whole_rectangle(lowered.corners, step) => continue,
            _ => return Err("a copy, a write, a late clear, an empty dispatch or a draw of part of the target"),
        };
        match runs.last_mut().filter(|(last, _)| *last == run) {
            Some((_, times)) => *times += 1,
            None => runs.push((run, 1)),
        }
    }
    if runs.iter().map(|(_, times)| times).sum::<u32>() > crate::case::limits::STEPS {
        return Err("too many commands");
    }
    let step = |(run, times): (Keys, u32)| {
        Tree::table(run.into_iter().chain(settings.clone()).chain((times > 1).then(|| ("repeat", times.into()))))
    };
    Ok((!runs.is_empty()).then(|| Tree::list(runs.into_iter().map(step))))
}
