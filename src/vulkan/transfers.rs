//! Records the commands that fill resources and read them back. `commands` says why they are sound.

use ash::vk;

use super::commands::Recorder;
use super::resources::{GUARD_BYTES, aspect_flag, extent, whole_range};
use super::staging::Region;
use crate::plan::{Aspect, Number, Plane, Scalar, ScalarKind, Store};

const LAYOUT: vk::ImageLayout = vk::ImageLayout::GENERAL;

impl Recorder<'_> {
    fn host(&self) -> vk::Buffer {
        self.staging.host.buffer.raw
    }

    pub(super) fn buffer(&self, buffer: usize) -> vk::Buffer {
        self.resources.buffers[buffer].buffer.raw
    }

    fn image(&self, image: usize) -> vk::Image {
        self.resources.images[image].image.raw
    }

    fn copy_bytes(&self, from: (vk::Buffer, u64), to: (vk::Buffer, u64), size: u64) {
        if size > 0 {
            let copy = vk::BufferCopy { src_offset: from.1, dst_offset: to.1, size };
            // SAFETY: see the module; each caller stays within two distinct buffers.
            unsafe { self.device.cmd_copy_buffer(self.commands, from.0, to.0, &[copy]) }
        }
    }

    fn plane_copy(&self, plane: Plane, region: Region) -> [vk::BufferImageCopy; 1] {
        let (extent, layer_count) = extent(&self.plan.images[plane.image], plane.level);
        let layers = vk::ImageSubresourceLayers::default()
            .aspect_mask(aspect_flag(plane.aspect))
            .mip_level(plane.level)
            .layer_count(layer_count);
        [vk::BufferImageCopy::default().buffer_offset(region.offset).image_subresource(layers).image_extent(extent)]
    }

    /// Copies a region of the staging buffer to a resource.
    pub(super) fn put(&self, from: Region, to: Store) {
        match to {
            Store::Buffer { buffer, offset } => self.copy_bytes(
                (self.host(), from.offset),
                (self.buffer(buffer), (GUARD_BYTES + offset) as u64),
                from.size,
            ),
            Store::Plane(plane) => {
                let (image, copy) = (self.image(plane.image), self.plane_copy(plane, from));
                // SAFETY: see the module; the region is aligned, and has the size of the plane.
                unsafe { self.device.cmd_copy_buffer_to_image(self.commands, self.host(), image, LAYOUT, &copy) }
            }
        }
    }

    /// Fills a region of the staging buffer from a resource.
    pub(super) fn get(&self, from: Store, to: Region) {
        match from {
            Store::Buffer { buffer, offset } => self.copy_bytes(
                (self.buffer(buffer), GUARD_BYTES.saturating_add(offset) as u64),
                (self.host(), to.offset),
                to.size,
            ),
            Store::Plane(plane) => {
                let (image, copy) = (self.image(plane.image), self.plane_copy(plane, to));
                // SAFETY: see the module; the region is aligned, and has the size of the plane.
                unsafe { self.device.cmd_copy_image_to_buffer(self.commands, image, LAYOUT, self.host(), &copy) }
            }
        }
    }

    /// Goes by way of the staging buffer, so that neither alignment, overlap nor formats matter.
    pub(super) fn copy(&self, from: Store, to: Store) {
        let region = Region { size: self.plan.copied_bytes(from, to) as u64, ..self.staging.scratch };
        if region.size > 0 {
            self.get(from, region);
            self.barrier(&[]);
            self.put(region, to);
        }
    }

    /// With its guards.
    pub(super) fn upload_buffer(&self, buffer: usize) {
        let region = self.staging.buffers[buffer];
        self.copy_bytes((self.host(), region.offset), (self.buffer(buffer), 0), region.size);
    }

    pub(super) fn upload(&self) {
        let to_general = self.plan.images.iter().enumerate().map(|(index, planned)| {
            vk::ImageMemoryBarrier::default()
                .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)
                .new_layout(LAYOUT)
                .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                .image(self.image(index))
                .subresource_range(whole_range(planned))
        });
        // This also orders the plan after the last one, whose memory it may have been given.
        self.barrier(&to_general.collect::<Vec<_>>());
        (0..self.plan.buffers.len()).for_each(|buffer| self.upload_buffer(buffer));
        for &(plane, region) in &self.staging.planes {
            // Depths and stencil values may share words, which a driver then reads and rewrites.
            if plane.aspect == Aspect::Stencil {
                self.barrier(&[]);
            }
            self.put(region, Store::Plane(plane));
        }
    }

    pub(super) fn clear(&self, image: usize, level: u32, value: [Number; 4]) {
        let planned = &self.plan.images[image];
        let ranges = [whole_range(planned).base_mip_level(level).level_count(1)];
        let scalar = Scalar::new(planned.format.shader_kind(), 32);
        let color = match scalar.kind {
            ScalarKind::Float => vk::ClearColorValue { float32: value.map(|number| number.as_f64() as f32) },
            _ => vk::ClearColorValue { uint32: value.map(|number| scalar.encode(number) as u32) },
        };
        let depth = if planned.format.is_depth() { value[0].as_f64() as f32 } else { 0.0 };
        let depth = vk::ClearDepthStencilValue { depth, stencil: Scalar::U32.encode(value[1]) as u32 };
        // SAFETY: see the module; each kind of image gets its own kind of clear.
        unsafe {
            if planned.format.aspects() == [Aspect::Color] {
                self.device.cmd_clear_color_image(self.commands, self.image(image), LAYOUT, &color, &ranges);
            } else {
                self.device.cmd_clear_depth_stencil_image(self.commands, self.image(image), LAYOUT, &depth, &ranges);
            }
        }
    }

    pub(super) fn download_counts(&self, to: Region, draws: u32) {
        if let Some((pool, _)) = self.queries.filter(|_| draws > 0) {
            let (flags, host) = (vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT, self.host());
            // SAFETY: see the module; each copied query has ended, and the region has room for them.
            unsafe { self.device.cmd_copy_query_pool_results(self.commands, pool, 0, draws, host, to.offset, 8, flags) }
        }
    }

    pub(super) fn download_guards(&self) {
        let size = GUARD_BYTES as u64;
        for (buffer, (planned, region)) in self.plan.buffers.iter().zip(&self.staging.guards).enumerate() {
            let after = size + planned.bytes.len() as u64;
            let copies = [
                vk::BufferCopy { src_offset: 0, dst_offset: region.offset, size },
                vk::BufferCopy { src_offset: after, dst_offset: region.offset + size, size },
            ];
            // SAFETY: see the module; the region holds two guards.
            unsafe { self.device.cmd_copy_buffer(self.commands, self.buffer(buffer), self.host(), &copies) }
        }
    }
}
