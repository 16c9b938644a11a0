//! Changes a job into one that AmberScript can express, and lists each change.

use rspirv::spirv::{ExecutionMode, Op};
use serde::{Deserialize, Serialize};

use super::checks::describe;
use super::{Export, Refusal};
use crate::plan::{
    Axis, AxisKind, Check, Compare, Descriptor, Job, Launch, Layout, Litmus, Number, Place, Plan, Rule, Scalar, Side,
    Source, Step, Stress, View, Window, Work,
};
use crate::spirv::raw_instructions;
use crate::worker::litmus;

/// The largest alignment that a device may ask of a descriptor's offset.
const GUARD_BYTES: usize = 256;
const GUARD_BYTE: u8 = 0xa5;
/// Of a litmus test that has failed. Amber copies every buffer to the device and back in each.
const LITMUS_ROUNDS: u32 = 200;

/// What a script includes only for a failure that needs it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Emphasis {
    /// A write outside a buffer was seen.
    pub guards: bool,
    /// Under which a litmus test failed.
    pub stress: Option<Stress>,
}

pub(super) fn to_amber(job: &Job, emphasis: &Emphasis, export: &mut Export) -> Result<Job, Refusal> {
    let mut job = match &job.litmus {
        Some(litmus) => litmus_rounds(job, litmus, emphasis.stress, export)?,
        None => job.clone(),
    };
    clear_beforehand(&mut job.plan);
    drop_unreadable(&mut job, export);
    drop_multisampled_depth(&mut job.plan, export)?;
    if emphasis.guards {
        add_guards(&mut job);
    } else if !job.plan.buffers.is_empty() && !job.plan.robust_buffer_access {
        export.differences.push("its buffers have no guard bytes, so a write outside one is not detected".into());
    }
    Ok(job)
}

fn litmus_rounds(job: &Job, litmus: &Litmus, stress: Option<Stress>, export: &mut Export) -> Result<Job, Refusal> {
    let mut job = Job { litmus: None, ..job.clone() };
    let mut effort = "one small round".to_owned();
    if let Some(stress) = stress {
        let (litmus, invocations) =
            (litmus::resized(litmus, stress.workgroup_size)?, stress.workgroups * stress.workgroup_size);
        let span = (invocations * stress.stride).min(litmus::SPAN);
        let launch = Launch::new(litmus.shape, &stress, litmus.lockstep.is_some(), span);
        job.plan = litmus.plan(stress.workgroup_size, invocations, span);
        Litmus::aim(&mut job.plan, &launch, litmus.modes().iter().map(|&lockstep| (Side::Test, lockstep)));
        let snapshot = job.plan.steps.pop();
        let steps = std::mem::take(&mut job.plan.steps);
        job.plan.steps = [Step::Repeat { times: LITMUS_ROUNDS, steps }].into_iter().chain(snapshot).collect();
        let rounds = u64::from(LITMUS_ROUNDS) * litmus.modes().len() as u64;
        job.checks = vec![litmus.all_counted(u64::from(launch.instances) * rounds)];
        effort = format!("{rounds} rounds under the stress that failed");
    }
    export.differences.push(format!(
        "it runs {effort}, where vkassay runs for a set time and varies the stress: a rare outcome may not occur"
    ));
    let all = job.checks[0].clone();
    let bins = litmus.forbidden.iter().cycle().take(all.view.element_count());
    let rule = Rule::Equal(bins.map(|&is_forbidden| is_forbidden.then_some(Number::Int(0))).collect());
    job.checks.insert(0, Check { rule, ..all });
    Ok(job)
}

/// Amber's own clear takes only 256 values from 0 to 1, so an attachment starts with its contents instead.
fn clear_beforehand(plan: &mut Plan) {
    let clears = plan.steps.iter().take_while(|step| matches!(step, Step::Clear { level: 0, .. })).count();
    for step in plan.steps.drain(..clears) {
        let Step::Clear { image, value, .. } = step else { continue };
        let image = &mut plan.images[image];
        let mut texel = vec![0; image.format.texel_bytes()];
        image.format.leaves().iter().zip(value).for_each(|(leaf, value)| leaf.write(&mut texel, value));
        image.levels = vec![texel.repeat(image.level_bytes(0) / texel.len())];
    }
}

/// Amber has no queries, and each of its pipelines has its own samples, which no other can read.
fn drop_unreadable(Job { plan, checks, .. }: &mut Job, export: &mut Export) {
    let drawn: Vec<_> = (plan.pipelines.iter())
        .filter_map(|pipeline| if let Work::Graphics(graphics) = &pipeline.work { Some(graphics) } else { None })
        .filter(|graphics| graphics.samples > 1)
        .flat_map(|graphics| graphics.attachments())
        .collect();
    let mut copies = Vec::new();
    for (index, pipeline) in plan.pipelines.iter().enumerate() {
        let descriptors: Vec<_> = pipeline.bindings.iter().flat_map(|it| it.descriptors.iter().copied()).collect();
        if let [Descriptor::SampledImage(image), Descriptor::StorageBuffer(buffer)] = descriptors[..]
            && drawn.contains(&image)
        {
            plan.steps.retain(|step| step.pipeline() != Some(index) || step.draw().is_some());
            copies.push(Source::Buffer(buffer));
        }
    }
    let sources: Vec<_> = plan.snapshots().collect();
    checks.retain(|check| {
        let why = match sources[check.snapshot] {
            Source::SamplesPassed => "Amber has no occlusion query",
            source if copies.contains(&source) => "Amber cannot read the samples of an attachment",
            _ => return true,
        };
        export.unchecked.push((check.place.clone(), format!("{}, since {why}", describe(check))));
        false
    });
    export.unchecked.dedup();
}

/// Amber's depth attachment has one sample. Without early tests, a shader writes its buffers whatever the depth.
fn drop_multisampled_depth(plan: &mut Plan, export: &mut Export) -> Result<(), Refusal> {
    for pipeline in &mut plan.pipelines {
        let Work::Graphics(graphics) = &mut pipeline.work else { continue };
        let Some(depth) = graphics.depth.take_if(|_| graphics.samples > 1) else { continue };
        let tests_early = raw_instructions(&graphics.fragment.words).any(|(opcode, operands)| {
            opcode == Op::ExecutionMode as u32 && operands.get(1) == Some(&(ExecutionMode::EarlyFragmentTests as u32))
        });
        if tests_early && depth.compare != Compare::Always {
            return Err("its early depth test needs a multisampled depth attachment, which Amber lacks".into());
        }
        export.differences.push("it has no depth attachment, since Amber's cannot be multisampled".into());
    }
    export.differences.dedup();
    Ok(())
}

fn add_guards(Job { plan, checks, .. }: &mut Job) {
    let mut guarded = Vec::new();
    for binding in plan.pipelines.iter_mut().flat_map(|pipeline| &mut pipeline.bindings) {
        if let Some(Descriptor::StorageBuffer(_) | Descriptor::UniformBuffer(_)) = binding.descriptors.first() {
            for buffer in binding.descriptors.iter().filter_map(|descriptor| descriptor.buffer()) {
                let len = Some(plan.buffers[buffer].bytes.len());
                binding.windows.push(Window { offset: GUARD_BYTES, len, ..Window::default() });
                guarded.push(buffer);
            }
        }
    }
    guarded.sort_unstable();
    guarded.dedup();
    let sources: Vec<_> = plan.snapshots().collect();
    for check in checks.iter_mut() {
        if matches!(sources[check.snapshot], Source::Buffer(buffer) if guarded.contains(&buffer)) {
            check.view.offset += GUARD_BYTES;
        }
    }
    for index in guarded {
        let snapshot = plan.snapshot(Source::Buffer(index));
        let buffer = &mut plan.buffers[index];
        buffer.bytes.splice(..0, [GUARD_BYTE; GUARD_BYTES]);
        let end = buffer.bytes.len().next_multiple_of(4);
        buffer.bytes.resize(end + GUARD_BYTES, GUARD_BYTE);
        for (side, offset) in [("before", 0), ("after", end)] {
            let axes = vec![Axis { kind: AxisKind::Index, first: 0, len: GUARD_BYTES / 4, stride: 4 }];
            let words = View::whole(format!("the guard {side} {}", buffer.name), Layout::scalar(Scalar::U32));
            let rule = Rule::Equal(vec![Some(Number::Int(u32::from_le_bytes([GUARD_BYTE; 4]).into()))]);
            checks.push(Check::exact(Place::start_of(""), snapshot, View { offset, axes, ..words }, rule));
        }
    }
}
