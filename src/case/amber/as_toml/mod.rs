//! Says a script's job again as a TOML case, where that format can: one shader, on buffers or on a whole target.

mod buffers;
mod target;

use std::fmt::Write;

use super::script::{Code, Script};
use super::{Case, lower};
use crate::case::{Problem, ProblemKind, Standalone};
use crate::plan::{Feature, Job, Number, Place, Program, Source, Stage, Step, SubgroupSize, Work};
use crate::shader::{self, Compiled, Entry, Language, Request, Shader};

const SHADER_FILE: &str = "shader.spvasm";

/// What the script has that a TOML case cannot, in words that follow "it has".
type Said<T> = Result<T, &'static str>;

impl Case {
    pub fn standalone(&self) -> Result<Standalone, Problem> {
        let script = self.parse()?;
        let job = lower::lower(&script, &self.file)?.job;
        convert(&script, &job, self.timeout()).map_err(|what| {
            let message = format!("the script has {what}, which a TOML case cannot say");
            Problem { kind: ProblemKind::Unsupported, ..Problem::new(Place::start_of(&self.file.name), message) }
        })
    }
}

fn convert(script: &Script, job: &Job, timeout: Option<f64>) -> Said<Standalone> {
    let plan = &job.plan;
    let [pipeline] = &plan.pipelines[..] else { return Err("more than one pipeline, or none") };
    let (stage, program) = *pipeline.programs().last().ok_or("no shader")?;
    let (compiled, constants) = reflect(program, stage).ok_or("a shader that needs the script's settings")?;

    let mut case = format!("shader = \"{SHADER_FILE}\"\n");
    case.extend(timeout.map(|seconds| format!("timeout = {seconds:?}\n")));
    case.extend(plan.robust_buffer_access.then_some("robust = true\n"));
    let known = Feature::listed();
    let asked = plan.needs.features.difference(&compiled.needs.features).filter(|name| known.contains(*name));
    let asked: Vec<_> = asked.map(|name| quoted(name)).collect();
    case.extend((!asked.is_empty()).then(|| format!("requires = [{}]\n", asked.join(", "))));

    let mut buffers = buffers::Buffers::new(plan, &compiled)?;
    case += &buffers.init()?;
    let mut target = None;
    if let Work::Graphics(graphics) = &pipeline.work {
        let is_passthrough = |it: &super::script::Attached| matches!(script.shaders[it.shader].code, Code::Passthrough);
        if !script.pipelines.iter().filter_map(|pipeline| pipeline.shader(Stage::Vertex)).all(is_passthrough) {
            return Err("a vertex shader of its own");
        }
        case += &target.insert(target::Target::new(plan, graphics, &compiled)?).table();
    }
    case += &steps(job, program, &constants)?;

    let (sources, mut pixels): (Vec<_>, _) = (plan.snapshots().collect(), String::new());
    for check in &job.checks {
        match (sources[check.snapshot], &mut target) {
            (Source::Image(_), Some(target)) => pixels += &target.expect(check)?,
            _ => buffers.expect(check, &sources)?,
        }
    }
    let expect = buffers.expectations()? + &pixels;
    // Only a sweep may expect nothing.
    case += &if expect.is_empty() { "\n[sweep]\n".into() } else { format!("\n[expect]\n{expect}") };
    Ok(Standalone { case, files: vec![(SHADER_FILE.into(), shader::disassemble(&program.words).into_bytes())] })
}

fn reflect(program: &Program, stage: Stage) -> Option<(Compiled, Vec<(String, Number)>)> {
    let shader = Shader::parse(Language::Binary, bytemuck::cast_slice(&program.words)).ok()?;
    let bits = program.constants.iter().map(|it| Some((it.id, u32::from_le_bytes(it.bytes[..].try_into().ok()?))));
    let constants = shader.constants_of_bits(&bits.collect::<Option<_>>()?).ok()?;
    let (entry, lowering) = (Entry::Named(program.entry.clone(), stage), &Default::default());
    let compiled = shader.compile(&Request { entry, constants: &constants, lowering, probes: &[], groups: [1; 3] });
    Some((compiled.ok()?, constants))
}

fn steps(job: &Job, program: &Program, constants: &[(String, Number)]) -> Said<String> {
    let mut settings = String::new();
    if !constants.is_empty() {
        let each: Vec<_> = constants.iter().map(|(name, it)| format!("{} = {}", quoted(name), literal(*it))).collect();
        let _ = writeln!(settings, "constants = {{ {} }}", each.join(", "));
    }
    match program.subgroups.size {
        SubgroupSize::Default => {}
        SubgroupSize::Exactly(size) => settings += &format!("subgroup_size = {size}\n"),
        SubgroupSize::Varying | SubgroupSize::Min | SubgroupSize::Max => {
            return Err("a subgroup size that is no number");
        }
    }
    settings.extend(program.subgroups.full.then_some("full_subgroups = true\n"));

    let (mut runs, mut is_checked) = (Vec::<(String, usize)>::new(), false);
    for step in job.plan.unrolled() {
        let entry = quoted(&program.entry);
        let run = match step {
            Step::Snapshot(_) => {
                is_checked = true;
                continue;
            }
            _ if is_checked => return Err("a command after an expectation"),
            Step::Dispatch { groups, .. } if !groups.contains(&0) => {
                format!("dispatch = {entry}\ngroups = {groups:?}\n")
            }
            Step::Draw { .. } => format!("draw = {entry}\n"),
            Step::Clear { .. } if runs.is_empty() => continue,
            Step::Write { .. } if target::is_whole_rectangle(&job.plan, step) => continue,
            _ => return Err("a copy, a write, a late clear, an empty dispatch or a draw of part of the target"),
        };
        match runs.last_mut().filter(|(last, _)| *last == run) {
            Some((_, times)) => *times += 1,
            None => runs.push((run, 1)),
        }
    }
    if runs.iter().map(|(_, times)| times).sum::<usize>() > crate::case::limits::STEPS as usize {
        return Err("too many commands");
    }
    let repeat = |times| if times > 1 { format!("repeat = {times}\n") } else { String::new() };
    Ok(runs.iter().map(|(run, times)| format!("\n[[step]]\n{run}{settings}{}", repeat(*times))).collect())
}

fn quoted(text: &str) -> String {
    toml_edit::Value::from(text).to_string()
}

fn literal(number: Number) -> String {
    match number {
        Number::Float(float) if float.is_nan() => "nan".into(),
        Number::Float(float) => format!("{float:?}"),
        Number::Int(int) => int.to_string(),
    }
}

/// The expression that leaves a value free.
const FREE: &str = "\"none\"";
