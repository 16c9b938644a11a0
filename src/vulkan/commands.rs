//! Records a plan into one command buffer: uploads, then each step behind a full barrier.
//!
//! Every `unsafe` block here relies on the same facts: the command buffer is recording, and the
//! objects were made for this plan on this device and outlive the submission.

use ash::vk;

use super::pipelines::BoundPipeline;
use super::resources::{GUARD_BYTES, Resources, extent, whole_range};
use super::staging::{Region, Staging};
use crate::plan::{Number, Plan, Scalar, ScalarKind, Source, Step};

pub(super) struct Recorder<'a> {
    pub device: &'a ash::Device,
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

impl Recorder<'_> {
    pub fn record(&self) {
        match self.fresh {
            None => self.upload(),
            Some(buffers) => {
                self.barrier(&[]);
                buffers.iter().for_each(|&buffer| self.upload_buffer(buffer));
            }
        }
        let mut snapshots = self.staging.snapshots.iter();
        let mut draws = 0;
        for step in &self.plan.steps {
            self.barrier(&[]);
            match *step {
                Step::Dispatch { pipeline, groups: [x, y, z] } => {
                    self.bind(pipeline, vk::PipelineBindPoint::COMPUTE);
                    // SAFETY: see the module; `fit` checked the counts.
                    unsafe { self.device.cmd_dispatch(self.commands, x, y, z) }
                }
                Step::Draw { pipeline, draw } => {
                    self.draw(pipeline, draw.count, draws);
                    draws += 1;
                }
                Step::Clear { image, value, .. } => self.clear(image, value),
                _ if !matches!(step, Step::Snapshot(_)) => {}
                Step::Snapshot(source) => {
                    self.snapshot(source, *snapshots.next().expect("a region for each snapshot"), draws)
                }
                _ => {}
            }
        }
        self.barrier(&[]);
        self.download_guards();
        let to_host = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::TRANSFER_WRITE)
            .dst_access_mask(vk::AccessFlags::HOST_READ);
        let (from, to) = (vk::PipelineStageFlags::TRANSFER, vk::PipelineStageFlags::HOST);
        // SAFETY: see the module.
        unsafe {
            self.device.cmd_pipeline_barrier(
                self.commands,
                from,
                to,
                vk::DependencyFlags::empty(),
                &[to_host],
                &[],
                &[],
            )
        }
    }

    fn barrier(&self, images: &[vk::ImageMemoryBarrier<'_>]) {
        let memory = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE);
        let all = vk::PipelineStageFlags::ALL_COMMANDS;
        // SAFETY: see the module; no render pass is open.
        unsafe {
            self.device.cmd_pipeline_barrier(
                self.commands,
                all,
                all,
                vk::DependencyFlags::empty(),
                &[memory],
                &[],
                images,
            )
        }
    }

    fn host(&self) -> vk::Buffer {
        self.staging.host.buffer.raw
    }

    fn image_copy(&self, image: usize, level: u32, region: Region) -> vk::BufferImageCopy {
        let image = &self.plan.images[image];
        let (extent, layer_count) = extent(image, level);
        let layers = vk::ImageSubresourceLayers {
            aspect_mask: whole_range(image).aspect_mask,
            mip_level: level,
            base_array_layer: 0,
            layer_count,
        };
        vk::BufferImageCopy::default().buffer_offset(region.offset).image_subresource(layers).image_extent(extent)
    }

    fn upload_buffer(&self, buffer: usize) {
        let (region, to) = (self.staging.buffers[buffer], self.resources.buffers[buffer].buffer.raw);
        let copy = vk::BufferCopy { src_offset: region.offset, dst_offset: 0, size: region.size };
        // SAFETY: see the module; the region has the size of the buffer with its guards.
        unsafe { self.device.cmd_copy_buffer(self.commands, self.host(), to, &[copy]) }
    }

    fn upload(&self) {
        let to_general = self.plan.images.iter().zip(&self.resources.images).map(|(planned, bound)| {
            vk::ImageMemoryBarrier::default()
                .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)
                .new_layout(vk::ImageLayout::GENERAL)
                .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                .image(bound.image.raw)
                .subresource_range(whole_range(planned))
        });
        // This also orders the plan after the last one, whose memory it may have been given.
        self.barrier(&to_general.collect::<Vec<_>>());
        (0..self.plan.buffers.len()).for_each(|buffer| self.upload_buffer(buffer));
        // SAFETY: see the module; each staging region has the size of what it is copied to.
        unsafe {
            for (image, levels) in self.staging.images.iter().enumerate() {
                for (level, &region) in (0..).zip(levels) {
                    let (to, copy) = (self.resources.images[image].image.raw, self.image_copy(image, level, region));
                    self.device.cmd_copy_buffer_to_image(
                        self.commands,
                        self.host(),
                        to,
                        vk::ImageLayout::GENERAL,
                        &[copy],
                    );
                }
            }
            if let Some((pool, count)) = self.queries {
                self.device.cmd_reset_query_pool(self.commands, pool, 0, count);
            }
        }
    }

    fn bind(&self, pipeline: usize, point: vk::PipelineBindPoint) {
        let BoundPipeline { pipeline: bound, descriptors, .. } = &self.pipelines[pipeline];
        let push_constants = &self.plan.pipelines[pipeline].push_constants;
        // SAFETY: see the module; the sets and the push range are those of this pipeline's layout.
        unsafe {
            self.device.cmd_bind_pipeline(self.commands, point, bound.raw);
            if !descriptors.sets.is_empty() {
                self.device.cmd_bind_descriptor_sets(
                    self.commands,
                    point,
                    descriptors.layout.raw,
                    0,
                    &descriptors.sets,
                    &[],
                );
            }
            if !push_constants.is_empty() {
                self.device.cmd_push_constants(
                    self.commands,
                    descriptors.layout.raw,
                    descriptors.stages,
                    0,
                    push_constants,
                );
            }
        }
    }

    fn draw(&self, pipeline: usize, vertices: u32, query: u32) {
        let target = self.pipelines[pipeline].render_pass.as_ref().expect("a draw uses a graphics pipeline");
        let begin = vk::RenderPassBeginInfo::default()
            .render_pass(target.pass.raw)
            .framebuffer(target.framebuffer.raw)
            .render_area(target.area);
        // SAFETY: see the module; the query was reset, and begins and ends within the subpass.
        unsafe {
            self.device.cmd_begin_render_pass(self.commands, &begin, vk::SubpassContents::INLINE);
            self.bind(pipeline, vk::PipelineBindPoint::GRAPHICS);
            if let Some((pool, _)) = self.queries {
                self.device.cmd_begin_query(self.commands, pool, query, vk::QueryControlFlags::PRECISE);
            }
            self.device.cmd_draw(self.commands, vertices, 1, 0, 0);
            if let Some((pool, _)) = self.queries {
                self.device.cmd_end_query(self.commands, pool, query);
            }
            self.device.cmd_end_render_pass(self.commands);
        }
    }

    fn clear(&self, image: usize, value: [Number; 4]) {
        let planned = &self.plan.images[image];
        let (raw, layout, ranges) =
            (self.resources.images[image].image.raw, vk::ImageLayout::GENERAL, [whole_range(planned)]);
        let scalar = Scalar::new(planned.format.shader_kind(), 32);
        let color = match scalar.kind {
            ScalarKind::Float => vk::ClearColorValue { float32: value.map(|number| number.as_f64() as f32) },
            _ => vk::ClearColorValue { uint32: value.map(|number| scalar.encode(number) as u32) },
        };
        // SAFETY: see the module; each kind of image gets its own kind of clear.
        unsafe {
            if planned.format.is_depth() {
                let depth = vk::ClearDepthStencilValue { depth: value[0].as_f64() as f32, stencil: 0 };
                self.device.cmd_clear_depth_stencil_image(self.commands, raw, layout, &depth, &ranges);
            } else {
                self.device.cmd_clear_color_image(self.commands, raw, layout, &color, &ranges);
            }
        }
    }

    fn snapshot(&self, source: Source, region: Region, draws: u32) {
        // SAFETY: see the module; the region has the size of the source, and each copied query has ended.
        unsafe {
            match source {
                Source::Buffer(buffer) => {
                    let copy =
                        vk::BufferCopy { src_offset: GUARD_BYTES as u64, dst_offset: region.offset, size: region.size };
                    self.device.cmd_copy_buffer(
                        self.commands,
                        self.resources.buffers[buffer].buffer.raw,
                        self.host(),
                        &[copy],
                    );
                }
                Source::Image(image) => {
                    let (from, copy) = (self.resources.images[image].image.raw, self.image_copy(image, 0, region));
                    self.device.cmd_copy_image_to_buffer(
                        self.commands,
                        from,
                        vk::ImageLayout::GENERAL,
                        self.host(),
                        &[copy],
                    );
                }
                Source::Plane(_) => {}
                Source::SamplesPassed => {
                    if let Some((pool, _)) = self.queries.filter(|_| draws > 0) {
                        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
                        self.device.cmd_copy_query_pool_results(
                            self.commands,
                            pool,
                            0,
                            draws,
                            self.host(),
                            region.offset,
                            8,
                            flags,
                        );
                    }
                }
            }
        }
    }

    fn download_guards(&self) {
        let size = GUARD_BYTES as u64;
        for ((planned, bound), region) in
            self.plan.buffers.iter().zip(&self.resources.buffers).zip(&self.staging.guards)
        {
            let copies = [
                vk::BufferCopy { src_offset: 0, dst_offset: region.offset, size },
                vk::BufferCopy {
                    src_offset: size + planned.bytes.len() as u64,
                    dst_offset: region.offset + size,
                    size,
                },
            ];
            // SAFETY: see the module; the region holds two guards.
            unsafe { self.device.cmd_copy_buffer(self.commands, bound.buffer.raw, self.host(), &copies) }
        }
    }
}
