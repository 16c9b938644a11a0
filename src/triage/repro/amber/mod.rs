//! Writes a job as AmberScript for Google's Amber. What the script lacks or changes is listed beside it.

mod checker;
mod checks;
mod features;
mod fit;
mod keys;
mod pipelines;
mod resources;

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;

use serde::{Deserialize, Serialize};

use crate::plan::{Feature, Job, Place, Plan, Source, Stage, Step};
use crate::report::inert_line;
pub use fit::Emphasis;
pub use pipelines::vulkan_minor;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Export {
    pub text: String,
    /// The Vulkan 1.x that the shaders' SPIR-V needs.
    pub vulkan_minor: u32,
    /// Each rule that the script does not check, in words, with the line that asks for it.
    pub unchecked: Vec<(Place, String)>,
    /// Each rule that a generated shader checks.
    pub by_shader: Vec<String>,
    /// How else the script differs from the job.
    pub differences: Vec<String>,
}

/// Why no script can stand for the job.
type Refusal = String;

#[derive(Default)]
struct Script {
    export: Export,
    features: BTreeSet<String>,
    shaders: String,
    resources: String,
    pipelines: String,
    commands: String,
    /// The name of each module that has been declared.
    modules: HashMap<(Stage, Vec<u32>), String>,
    /// How many generated shaders there are.
    tools: usize,
}

/// For the job of a TOML case, whose draws, samplers and descriptors are all of the plain kind.
pub fn export(job: &Job, emphasis: &Emphasis) -> Result<Export, Refusal> {
    let mut script = Script::default();
    script.export.vulkan_minor = 1;
    let job = fit::to_amber(job, emphasis, &mut script.export)?;
    let plan = &job.plan;
    script.features.clone_from(&plan.needs.features);
    script.features.extend(plan.robust_buffer_access.then(|| Feature::robustBufferAccess.to_string()));
    script.declare_resources(plan)?;
    let mut snapshots = 0;
    let mut declared = BTreeSet::new();
    for step in plan.distinct_steps() {
        if let Some(pipeline) = step.pipeline()
            && declared.insert(pipeline)
        {
            script.declare_pipeline(plan, pipeline)?;
        }
    }
    for run in plan.steps.chunk_by(|one, next| one == next && one.snapshot().is_none()) {
        if let Step::Snapshot(source) = run[0] {
            for check in job.checks.iter().filter(|check| check.snapshot == snapshots) {
                script.check(plan, source, check);
            }
            snapshots += 1;
        } else {
            let (body, times) = run[0].body();
            let lines = body.iter().map(command).collect::<Result<String, _>>()?;
            match times * run.len() {
                1 => script.commands += &lines,
                times => script.commands += &format!("REPEAT {times}\n{lines}END\n"),
            }
        }
    }
    Ok(script.finish())
}

fn command(step: &Step) -> Result<String, Refusal> {
    match *step {
        Step::Dispatch { pipeline, groups: [x, y, z] } => Ok(format!("RUN pipeline{pipeline} {x} {y} {z}\n")),
        Step::Draw { pipeline, draw } => {
            Ok(format!("RUN pipeline{pipeline} DRAW_ARRAY AS TRIANGLE_LIST START_IDX 0 COUNT {}\n", draw.count))
        }
        _ => Err("it has a step that is neither a dispatch nor a draw".into()),
    }
}

impl Script {
    fn finish(mut self) -> Export {
        let requirements = features::requirements(&self.features, &mut self.export.differences);
        let mut text = format!("#!amber\n# amber -d -v 1.{} case.amber\n", self.export.vulkan_minor);
        for (_, rule) in &self.export.unchecked {
            let _ = writeln!(text, "# NOT CHECKED: {}", inert_line(rule));
        }
        for part in [requirements, self.shaders, self.resources, self.pipelines, self.commands] {
            text.extend((!part.is_empty()).then(|| format!("\n{}\n", part.trim_end())));
        }
        Export { text, ..self.export }
    }
}

/// Unique, and one word whatever the case calls it.
fn name_of(plan: &Plan, source: Source) -> String {
    let (kind, index, name) = match source {
        Source::Buffer(buffer) => ("buffer", buffer, plan.buffers[buffer].name.as_str()),
        Source::Image(image) => ("image", image, plan.images[image].name.as_str()),
        Source::Plane(plane) => return name_of(plan, Source::Image(plane.image)),
        Source::SamplesPassed => ("count", 0, "samples_passed"),
    };
    format!("{kind}{index}_{}", name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_"))
}

/// `values`, indented, a few on each line.
fn rows(values: impl IntoIterator<Item = impl ToString>) -> String {
    let values: Vec<_> = values.into_iter().map(|value| value.to_string()).collect();
    values.chunks(16).map(|row| format!("  {}\n", row.join(" "))).collect()
}
