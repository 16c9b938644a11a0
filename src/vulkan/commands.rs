//! Records a plan into one command buffer: uploads, then each step behind a full barrier.
//!
//! Every `unsafe` block here and in `transfers` relies on the same facts: the command buffer is recording,
//! the plan is valid, and the objects were made for it on this device and outlive the submission.

use ash::vk;

use super::device::Device;
use super::pipelines::BoundPipeline;
use super::resources::{GUARD_BYTES, Resources};
use super::staging::Staging;
use crate::plan::{Draw, Plan, Plane, Source, Step, Store, Work};

/// Later steps have no label, so that a plan of a million small steps is no slower for them.
const LABELLED_STEPS: usize = 1000;

pub(super) struct Recorder<'a> {
    pub device: &'a ash::Device,
    pub labels: &'a Device<'a>,
    /// How many steps of work earlier submissions of this plan have run.
    pub steps_before: usize,
    pub commands: vk::CommandBuffer,
    pub plan: &'a Plan,
    pub resources: &'a Resources<'a>,
    pub pipelines: &'a [BoundPipeline<'a>],
    pub staging: &'a Staging<'a>,
    /// One occlusion query for each draw, where the plan counts samples.
    pub queries: Option<(vk::QueryPool, u32)>,
    /// After a plan's first submission, the only buffers to upload.
    pub fresh: Option<&'a [usize]>,
}

/// What the steps so far have changed or used up.
#[derive(Default)]
struct Progress {
    /// Of each pipeline, in whole words.
    push_constants: Vec<Vec<u8>>,
    draws: u32,
    /// The steps of work.
    steps: usize,
    /// The next of the staging buffer's regions of each kind.
    snapshot: usize,
    write: usize,
}

impl Recorder<'_> {
    pub fn record(&self) {
        self.labels.labelled(self.commands, "upload", || match self.fresh {
            None => self.upload(),
            Some(buffers) => {
                self.barrier(&[]);
                buffers.iter().for_each(|&buffer| self.upload_buffer(buffer));
            }
        });
        if let Some((pool, count)) = self.queries {
            // SAFETY: see the module; the pool has that many queries.
            unsafe { self.device.cmd_reset_query_pool(self.commands, pool, 0, count) }
        }
        let mut progress = Progress { steps: self.steps_before, ..Progress::default() };
        for pipeline in &self.plan.pipelines {
            let mut bytes = pipeline.push_constants.clone();
            bytes.resize(bytes.len().next_multiple_of(4), 0);
            progress.push_constants.push(bytes);
        }
        self.plan.steps.iter().for_each(|step| self.step(step, &mut progress));
        self.barrier(&[]);
        self.labels.labelled(self.commands, "read the guard bytes", || self.download_guards());
        let to_host = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::TRANSFER_WRITE)
            .dst_access_mask(vk::AccessFlags::HOST_READ);
        self.order(vk::PipelineStageFlags::TRANSFER, vk::PipelineStageFlags::HOST, to_host, &[]);
    }

    fn step(&self, step: &Step, progress: &mut Progress) {
        progress.steps += usize::from(step.is_work());
        let number = progress.steps;
        let (verb, object) = match *step {
            _ if number > self.steps_before + LABELLED_STEPS => return self.unlabelled(step, progress),
            Step::Push { .. } | Step::Repeat { .. } => return self.unlabelled(step, progress),
            Step::Dispatch { pipeline, .. } => ("dispatch", self.pipelines[pipeline].compiled.name.as_str()),
            Step::Draw { pipeline, .. } => ("draw", self.pipelines[pipeline].compiled.name.as_str()),
            Step::Clear { image, .. } => ("clear", self.name_of(Source::Image(image))),
            Step::Copy { to: Store::Plane(plane), .. } => ("copy to", self.name_of(Source::Plane(plane))),
            Step::Copy { to: Store::Buffer { buffer, .. }, .. } => ("copy to", self.name_of(Source::Buffer(buffer))),
            Step::Write { buffer, .. } => ("write", self.name_of(Source::Buffer(buffer))),
            Step::Snapshot(source) => ("snapshot", self.name_of(source)),
        };
        let label = if step.is_work() { format!("step {number}: {verb} {object}") } else { format!("{verb} {object}") };
        self.labels.labelled(self.commands, label, || self.unlabelled(step, progress));
    }

    fn name_of(&self, source: Source) -> &str {
        match source {
            Source::Buffer(buffer) => &self.plan.buffers[buffer].name,
            Source::Image(image) | Source::Plane(Plane { image, .. }) => &self.plan.images[image].name,
            Source::SamplesPassed => "samples passed",
        }
    }

    fn unlabelled(&self, step: &Step, progress: &mut Progress) {
        if step.is_work() || step.snapshot().is_some() {
            self.barrier(&[]);
        }
        match *step {
            Step::Dispatch { pipeline, groups: [x, y, z] } => {
                self.bind(pipeline, vk::PipelineBindPoint::COMPUTE, progress);
                // SAFETY: see the module; `fit` checked the counts.
                unsafe { self.device.cmd_dispatch(self.commands, x, y, z) }
            }
            Step::Draw { pipeline, draw } => {
                self.draw(pipeline, draw, progress);
                progress.draws += 1;
            }
            Step::Clear { image, level, value } => self.clear(image, level, value),
            Step::Copy { from, to } => self.copy(from, to),
            Step::Write { buffer, offset, .. } => {
                self.put(self.staging.writes[progress.write], Store::Buffer { buffer, offset });
                progress.write += 1;
            }
            Step::Push { pipeline, offset, ref bytes } => {
                progress.push_constants[pipeline][offset..][..bytes.len()].copy_from_slice(bytes);
            }
            Step::Snapshot(source) => {
                let regions = &self.staging.snapshots[progress.snapshot];
                progress.snapshot += 1;
                if source == Source::SamplesPassed {
                    self.download_counts(regions[0], progress.draws);
                }
                self.plan.stores(source).into_iter().zip(regions).for_each(|(store, &region)| self.get(store, region));
            }
            Step::Repeat { times, ref steps } => {
                let first_write = progress.write;
                for _ in (0..times).take_while(|_| !steps.is_empty()) {
                    progress.write = first_write;
                    steps.iter().for_each(|step| self.step(step, progress));
                }
            }
        }
    }

    pub(super) fn barrier(&self, images: &[vk::ImageMemoryBarrier<'_>]) {
        let memory = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE);
        self.order(vk::PipelineStageFlags::ALL_COMMANDS, vk::PipelineStageFlags::ALL_COMMANDS, memory, images);
    }

    fn order(
        &self,
        from: vk::PipelineStageFlags,
        to: vk::PipelineStageFlags,
        memory: vk::MemoryBarrier<'_>,
        images: &[vk::ImageMemoryBarrier<'_>],
    ) {
        let flags = vk::DependencyFlags::empty();
        // SAFETY: see the module; no render pass is open.
        unsafe { self.device.cmd_pipeline_barrier(self.commands, from, to, flags, &[memory], &[], images) }
    }

    fn bind(&self, pipeline: usize, point: vk::PipelineBindPoint, progress: &Progress) {
        let BoundPipeline { compiled, descriptors, .. } = &self.pipelines[pipeline];
        let (layout, push_constants) = (compiled.layout.pipeline.raw, &progress.push_constants[pipeline]);
        let (sets, offsets) = (&descriptors.sets, &descriptors.dynamic_offsets);
        // SAFETY: see the module; the sets and the push range are those of this pipeline's layout.
        unsafe {
            self.device.cmd_bind_pipeline(self.commands, point, compiled.pipeline.raw);
            if !sets.is_empty() {
                self.device.cmd_bind_descriptor_sets(self.commands, point, layout, 0, sets, offsets);
            }
            if !push_constants.is_empty() {
                self.device.cmd_push_constants(self.commands, layout, compiled.layout.stages, 0, push_constants);
            }
        }
    }

    fn draw(&self, pipeline: usize, draw: Draw, progress: &Progress) {
        let BoundPipeline { compiled, framebuffer, .. } = &self.pipelines[pipeline];
        let (Work::Graphics(graphics), Some(target), Some(framebuffer)) =
            (&self.plan.pipelines[pipeline].work, &compiled.render_pass, framebuffer)
        else {
            unreachable!("a valid draw has a graphics pipeline")
        };
        let begin = vk::RenderPassBeginInfo::default()
            .render_pass(target.pass.raw)
            .framebuffer(framebuffer.framebuffer.raw)
            .render_area(target.area);
        let (commands, past_guard) = (self.commands, GUARD_BYTES as u64);
        let Draw { first, count, first_instance, instances, indices } = draw;
        // SAFETY: see the module; the query was reset, and begins and ends within the subpass. Vertices
        // that could not be shown to lie in their buffers are fetched under robust buffer access.
        unsafe {
            self.device.cmd_begin_render_pass(commands, &begin, vk::SubpassContents::INLINE);
            self.bind(pipeline, vk::PipelineBindPoint::GRAPHICS, progress);
            for (binding, attribute) in (0..).zip(&graphics.state.attributes) {
                self.device.cmd_bind_vertex_buffers(commands, binding, &[self.buffer(attribute.buffer)], &[past_guard]);
            }
            if let Some((pool, _)) = self.queries {
                self.device.cmd_begin_query(commands, pool, progress.draws, vk::QueryControlFlags::PRECISE);
            }
            if let Some(indices) = indices {
                let index_type = match indices.bytes {
                    1 => vk::IndexType::UINT8_EXT,
                    2 => vk::IndexType::UINT16,
                    _ => vk::IndexType::UINT32,
                };
                self.device.cmd_bind_index_buffer(commands, self.buffer(indices.buffer), past_guard, index_type);
                self.device.cmd_draw_indexed(
                    commands,
                    count,
                    instances,
                    if count == 0 { 0 } else { first },
                    0,
                    first_instance,
                );
            } else {
                self.device.cmd_draw(commands, count, instances, first, first_instance);
            }
            if let Some((pool, _)) = self.queries {
                self.device.cmd_end_query(commands, pool, progress.draws);
            }
            self.device.cmd_end_render_pass(commands);
        }
    }
}
