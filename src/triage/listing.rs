//! Writes out a prepared variant for `show`. The worker does it, so that no buffer crosses the socket.

use std::fmt::{self, Write};

use serde::{Deserialize, Serialize};

use crate::case::{Omit, Prepared, Preparer, Variant};
use crate::plan::{
    Address, Check, Descriptor, Draw, DrawState, Pipeline, Plan, Plane, Program, Rule, Sampler, Source, Step, Store,
    SubgroupSize, Wanted, Window, Work,
};
use crate::shader::disassemble;
use crate::worker::{Answer, Query};

/// Longer lists of values, bytes or steps end in an ellipsis.
const SHOWN_VALUES: usize = 16;
const SHOWN_STEPS: usize = 200;

/// For a variant's sources, SPIR-V and plan as text.
#[derive(Serialize, Deserialize)]
pub struct ListingQuery {
    pub compile_only: bool,
}

impl Query for ListingQuery {
    const NAME: &str = "listing";
    type Reply = String;

    fn answer(self, preparer: &mut Preparer, variant: &Variant) -> Answer<String> {
        Ok(Listing(&preparer.prepare_omitting(variant, Omit::Checks.when(self.compile_only))?).to_string())
    }
}

struct Listing<'p>(&'p Prepared);

impl fmt::Display for Listing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Prepared { job, about, spec, bug, sources, .. } = self.0;
        for line in [Some(about), spec.as_ref(), bug.as_ref()].into_iter().flatten() {
            writeln!(f, "{}", line.trim_end())?;
        }
        for (file, text) in sources {
            writeln!(f, "\n--- source: {file}\n{}", text.trim_end())?;
        }
        let mut shown: Vec<&[u32]> = Vec::new();
        for (stage, program) in job.plan.pipelines.iter().flat_map(Pipeline::programs) {
            if !shown.contains(&&program.words[..]) {
                shown.push(&program.words);
                writeln!(f, "\n--- SPIR-V: {stage} {}\n{}", program.entry, disassemble(&program.words).trim_end())?;
            }
        }
        writeln!(f, "\n--- plan")?;
        resources(f, &job.plan)?;
        for (index, each) in job.plan.pipelines.iter().enumerate() {
            pipeline(f, &job.plan, index, each)?;
        }
        steps(f, &job.plan)?;
        writeln!(f, "\n--- checks")?;
        job.checks.iter().try_for_each(|each| check(f, each))?;
        job.litmus.iter().try_for_each(|it| writeln!(f, "{}: never {}: {}", it.place, it.claim, it.because))?;
        job.assumes.iter().try_for_each(|assumption| writeln!(f, "assumes {assumption}"))
    }
}

fn resources(f: &mut impl Write, plan: &Plan) -> fmt::Result {
    for feature in &plan.needs.features {
        writeln!(f, "needs {feature}")?;
    }
    for features in &plan.needs.alternatives {
        writeln!(f, "needs {}", features.join(" or "))?;
    }
    for (limit, least) in &plan.needs.limits {
        writeln!(f, "needs {limit} >= {least}")?;
    }
    if plan.robust_buffer_access {
        writeln!(f, "needs robustBufferAccess")?;
    }
    for buffer in &plan.buffers {
        writeln!(f, "buffer {}: {} bytes, {}", buffer.name, buffer.bytes.len(), hex(&buffer.bytes))?;
    }
    for image in &plan.images {
        let (size, levels) = (extent(&image.size), image.level_count());
        let shape = format!("{:?} {size}, levels {levels}, samples {}", image.dimension, image.samples);
        writeln!(f, "image {}: {}, {shape}", image.name, image.format)?;
    }
    for (index, sampler) in plan.samplers.iter().enumerate() {
        let compare = sampler.compare.map(|compare| format!(", compare {compare:?}")).unwrap_or_default();
        let (filter, address) = (sampler.mag_filter, sampler.address[0]);
        if *sampler == Sampler::new(filter, address, sampler.compare) && address != Address::ClampToBorder {
            writeln!(f, "sampler {index}: {filter:?}, {address:?}{compare}")?;
        } else {
            writeln!(f, "sampler {index}: {sampler:?}")?;
        }
    }
    Ok(())
}

fn pipeline(f: &mut impl Write, plan: &Plan, index: usize, pipeline: &Pipeline) -> fmt::Result {
    writeln!(f, "pipeline {index}:")?;
    for (stage, Program { entry, constants, subgroups, .. }) in pipeline.programs() {
        writeln!(f, "  {stage} {entry}")?;
        for constant in constants {
            writeln!(f, "    constant {}: {}", constant.id, hex(&constant.bytes))?;
        }
        match subgroups.size {
            SubgroupSize::Default => {}
            SubgroupSize::Exactly(size) => writeln!(f, "  subgroup size {size}")?,
            size => writeln!(f, "  subgroup size {size:?}")?,
        }
        if subgroups.full {
            writeln!(f, "  full subgroups")?;
        }
    }
    if let Work::Graphics(graphics) = &pipeline.work {
        writeln!(f, "  target {}, samples {}", extent(&graphics.size), graphics.samples)?;
        for (location, color) in graphics.colors.iter().enumerate() {
            let Some(color) = color else { continue };
            let resolve = color.resolve.map(|image| format!(", resolved to {}", plan.images[image].name));
            writeln!(
                f,
                "  color {location}: {}{}",
                level(plan, color.image, color.level),
                resolve.unwrap_or_default()
            )?;
        }
        if let Some(depth) = graphics.depth {
            writeln!(f, "  depth: {}, {:?}, write {}", plan.images[depth.image].name, depth.compare, depth.write)?;
        }
        if graphics.state != DrawState::default() {
            writeln!(f, "  {:?}", graphics.state)?;
        }
    }
    for binding in &pipeline.bindings {
        let element = |(each, window)| match window == Window::default() {
            true => descriptor(plan, each),
            false => format!("{} in {window:?}", descriptor(plan, each)),
        };
        writeln!(f, "  binding {}:{}: {}", binding.set, binding.binding, some(binding.elements().map(element), ", "))?;
    }
    if !pipeline.push_constants.is_empty() {
        writeln!(f, "  push constants: {}", hex(&pipeline.push_constants))?;
    }
    Ok(())
}

fn descriptor(plan: &Plan, descriptor: Descriptor) -> String {
    let buffer = |index: usize| &plan.buffers[index].name;
    let image = |index: usize| &plan.images[index].name;
    match descriptor {
        Descriptor::StorageBuffer(at) => format!("storage buffer {}", buffer(at)),
        Descriptor::UniformBuffer(at) => format!("uniform buffer {}", buffer(at)),
        Descriptor::StorageTexelBuffer(at, format) => format!("storage texel buffer {} as {format}", buffer(at)),
        Descriptor::UniformTexelBuffer(at, format) => format!("uniform texel buffer {} as {format}", buffer(at)),
        Descriptor::StorageImage(at) => format!("storage image {}", image(at)),
        Descriptor::SampledImage(at) => format!("sampled image {}", image(at)),
        Descriptor::Sampler(at) => format!("sampler {at}"),
        Descriptor::CombinedImageSampler { image: at, sampler } => {
            format!("image {} with sampler {sampler}", image(at))
        }
    }
}

pub(super) fn level(plan: &Plan, image: usize, level: u32) -> String {
    let name = &plan.images[image].name;
    if level == 0 { name.clone() } else { format!("{name} level {level}") }
}

pub(super) fn step(plan: &Plan, planned: &Step) -> String {
    let plane = |it: Plane| format!("{} ({:?})", level(plan, it.image, it.level), it.aspect);
    let store = |store| match store {
        Store::Buffer { buffer, offset } => format!("{} at {offset}", plan.buffers[buffer].name),
        Store::Plane(it) => plane(it),
    };
    match *planned {
        Step::Dispatch { pipeline, groups } => format!("dispatch pipeline {pipeline}, groups {}", extent(&groups)),
        Step::Draw { pipeline, draw } if draw == Draw::vertices(draw.count) => {
            format!("draw pipeline {pipeline}, {} vertices", draw.count)
        }
        Step::Draw { pipeline, draw } => format!("draw pipeline {pipeline}, {draw:?}"),
        Step::Clear { image, level: at, value } => format!("clear {} to {}", level(plan, image, at), some(value, ", ")),
        Step::Copy { from, to } => format!("copy {} to {}", store(from), store(to)),
        Step::Write { buffer, offset, ref bytes } => {
            format!("write {}: {}", store(Store::Buffer { buffer, offset }), hex(bytes))
        }
        Step::Push { pipeline, offset, ref bytes } => {
            format!("push to pipeline {pipeline} at {offset}: {}", hex(bytes))
        }
        Step::Snapshot(Source::Buffer(buffer)) => format!("snapshot {}", plan.buffers[buffer].name),
        Step::Snapshot(Source::Image(image)) => format!("snapshot {}", plan.images[image].name),
        Step::Snapshot(Source::Plane(it)) => format!("snapshot {}", plane(it)),
        Step::Snapshot(Source::SamplesPassed) => "snapshot the samples passed".into(),
        Step::Repeat { times, ref steps } => {
            format!("{times} times: {}", some(steps.iter().map(|each| step(plan, each)), "; "))
        }
    }
}

fn steps(f: &mut impl Write, plan: &Plan) -> fmt::Result {
    let mut runs = plan.steps.chunk_by(PartialEq::eq);
    for run in runs.by_ref().take(SHOWN_STEPS) {
        write!(f, "{}", step(plan, &run[0]))?;
        if run.len() > 1 { writeln!(f, ", {} times", run.len()) } else { writeln!(f) }?;
    }
    match runs.map(<[Step]>::len).sum::<usize>() {
        0 => Ok(()),
        rest => writeln!(f, "and {rest} more steps"),
    }
}

fn check(f: &mut impl Write, check: &Check) -> fmt::Result {
    let values = |wanted: &Wanted| {
        let words = wanted.iter().map(|value| value.map_or_else(|| "any".to_owned(), |number| number.to_string()));
        if wanted.len() == 1 { some(words, "") } else { format!("[{}]", some(words, ", ")) }
    };
    let rule = match &check.rule {
        Rule::Equal(wanted) => format!("equals {}", values(wanted)),
        Rule::OneOf(choices) => format!("is {}", some(choices.iter().map(values), " or ")),
        Rule::AtLeast(wanted) => format!("is at least {}", values(wanted)),
        Rule::AtMost(wanted) => format!("is at most {}", values(wanted)),
        Rule::Probe(probe) => {
            let margins: Vec<_> = probe.margins.iter().flatten().collect();
            let within = if margins.is_empty() { "" } else { ", within " };
            format!("is {}{}{within}{}", probe.relation.words(), values(&probe.wanted), some(margins, ", "))
        }
        Rule::Like(comparison) => format!("has {comparison}"),
        Rule::Sum(wanted) => format!("sums to {}", values(wanted)),
        Rule::Reference { .. } => "equals what the reference computes".to_owned(),
        Rule::Permutation(wanted) => format!("is a permutation of {}", values(wanted)),
    };
    write!(
        f,
        "{}: {} ({} x {}) {rule}",
        check.place,
        check.view.path(),
        check.view.element_count(),
        check.view.element
    )?;
    check.tolerance.ulp.iter().try_for_each(|ulp| write!(f, ", within {ulp} ulp"))?;
    check.tolerance.abs.iter().try_for_each(|abs| write!(f, ", within {abs}"))?;
    check.copies.iter().try_for_each(|copies| write!(f, ", in each {} of {:?}", copies.owner, copies.indices))?;
    writeln!(f)
}

fn some(items: impl IntoIterator<Item: ToString>, separator: &str) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<_> = items.by_ref().take(SHOWN_VALUES).map(|item| item.to_string()).collect();
    shown.extend(items.next().map(|_| "...".to_owned()));
    shown.join(separator)
}

fn extent(sides: &[u32]) -> String {
    some(sides, "x")
}

/// As little-endian 32-bit words.
fn hex(bytes: &[u8]) -> String {
    some(bytes.chunks(4).map(|word| word.iter().rev().map(|byte| format!("{byte:02x}")).collect::<String>()), " ")
}
