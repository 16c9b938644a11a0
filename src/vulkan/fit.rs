//! Finds what a device lacks for a plan, so that no invalid call is ever made.

use ash::vk;

use super::physical::Physical;
use super::resources::{Usage, format, image_info};
use super::{Instance, state};
use crate::plan::{
    Descriptor, Format, Graphics, Image, Needs, Pipeline, Plan, Program, ScalarKind, SubgroupSize, Work,
};

pub(super) fn lacks(
    instance: &Instance,
    physical: &Physical,
    can_draw: bool,
    plan: &Plan,
    needs: &Needs,
    usage: &Usage,
) -> Vec<String> {
    let fit = Fit { instance, physical, plan };
    let explained = |lack: String| match needs.features.contains(&lack) && !crate::plan::Feature::is_known(&lack) {
        true => format!("{lack} (or has it, but vkassay cannot enable it)"),
        false => lack,
    };
    let mut lacks: Vec<_> = physical.offered.lacks(needs).into_iter().map(explained).collect();
    lacks.extend(plan.images.iter().zip(&usage.images).filter_map(|(image, &usage)| fit.image(image, usage)));
    for pipeline in &plan.pipelines {
        fit.descriptor_formats(pipeline, &mut lacks);
        fit.alignments(pipeline, &mut lacks);
        match &pipeline.work {
            Work::Compute { program, workgroup_size } => lacks.extend(fit.full_subgroups(program, workgroup_size[0])),
            Work::Graphics(_) if !can_draw => lacks.push("a graphics queue".into()),
            Work::Graphics(graphics) => fit.graphics(graphics, &mut lacks),
        }
    }
    let mut seen = std::collections::HashSet::new();
    lacks.retain(|lack| seen.insert(lack.clone()));
    lacks
}

struct Fit<'a> {
    instance: &'a Instance,
    physical: &'a Physical,
    plan: &'a Plan,
}

impl Fit<'_> {
    fn full_subgroups(&self, program: &Program, width: u32) -> Option<String> {
        let size =
            if program.subgroups.size == SubgroupSize::Varying { SubgroupSize::Max } else { program.subgroups.size };
        let size = self.physical.required_size(size).map_or(self.physical.offered.limit("subgroupSize"), u64::from);
        (program.subgroups.full && !u64::from(width).is_multiple_of(size))
            .then(|| format!("a subgroup size that divides {width}"))
    }

    fn graphics(&self, graphics: &Graphics, lacks: &mut Vec<String>) {
        use vk::FormatFeatureFlags as Feature;
        let limits = &self.physical.limits;
        let bare = graphics.depth.is_none() && graphics.colors.iter().all(Option::is_none);
        let samples = vk::SampleCountFlags::from_raw(graphics.samples);
        if bare && !limits.framebuffer_no_attachments_sample_counts.contains(samples) {
            lacks.push(format!("{} samples without attachments", graphics.samples));
        }
        if let Some(viewport) = graphics.state.viewport {
            let [least, greatest] = limits.viewport_bounds_range;
            let fits = |axis: usize| {
                let (from, len) = (viewport.origin[axis], viewport.size[axis]);
                len.abs() <= limits.max_viewport_dimensions[axis] as f32
                    && [from, from + len].iter().all(|it| (least..=greatest).contains(it))
            };
            if !(fits(0) && fits(1)) {
                lacks.push(format!("a viewport of {:?} at {:?}", viewport.size, viewport.origin));
            }
        }
        if let Some(alignment) = self.physical.stride_alignment {
            let strides = graphics.state.attributes.iter().map(|attribute| attribute.stride);
            for stride in strides.filter(|&stride| stride < alignment || !stride.is_multiple_of(alignment)) {
                lacks.push(format!("a minVertexInputBindingStrideAlignment that allows {stride} (it has {alignment})"));
            }
        }
        for format in graphics.state.attributes.iter().map(|attribute| attribute.format) {
            if !self.format_features(format).buffer_features.contains(Feature::VERTEX_BUFFER) {
                lacks.push(format!("{format} vertex data"));
            }
        }
        for (color, attachment) in graphics.colors.iter().zip(state::attachments(self.plan, graphics)) {
            let Some(color) = color.filter(|_| attachment.blend_enable == vk::TRUE) else { continue };
            let format = self.plan.images[color.image].format;
            if !self.format_features(format).optimal_tiling_features.contains(Feature::COLOR_ATTACHMENT_BLEND) {
                lacks.push(format!("blending for {format}"));
            }
        }
    }

    fn alignments(&self, pipeline: &Pipeline, lacks: &mut Vec<String>) {
        let limits = &self.physical.limits;
        for (descriptor, window) in pipeline.bindings.iter().flat_map(|binding| binding.elements()) {
            let (kind, alignment) = match descriptor {
                Descriptor::StorageBuffer(_) => ("Storage", limits.min_storage_buffer_offset_alignment),
                Descriptor::UniformBuffer(_) => ("Uniform", limits.min_uniform_buffer_offset_alignment),
                _ if descriptor.buffer().is_some() => ("Texel", limits.min_texel_buffer_offset_alignment),
                _ => continue,
            };
            let offsets = [window.offset as u64, window.dynamic_offset.unwrap_or(0).into()];
            for offset in offsets.into_iter().filter(|offset| !offset.is_multiple_of(alignment)) {
                lacks.push(format!("a min{kind}BufferOffsetAlignment that divides {offset} (it has {alignment})"));
            }
        }
    }

    fn image(&self, image: &Image, usage: vk::ImageUsageFlags) -> Option<String> {
        let info = image_info(image, usage);
        // SAFETY: the device came from this instance, and the usage is not empty.
        let supported = unsafe {
            self.instance.raw.get_physical_device_image_format_properties(
                self.physical.raw,
                info.format,
                info.image_type,
                info.tiling,
                info.usage,
                info.flags,
            )
        };
        let uses = usage & !(vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST);
        let Ok(most) = supported else {
            let uses = if uses.is_empty() { usage } else { uses };
            return Some(format!("{} images for {uses:?} use", image.format));
        };
        if !most.sample_counts.contains(info.samples) {
            return Some(format!("{} images of {} samples", image.format, image.samples));
        }
        let fits = info.extent.width <= most.max_extent.width
            && info.extent.height <= most.max_extent.height
            && info.extent.depth <= most.max_extent.depth
            && info.array_layers <= most.max_array_layers
            && info.mip_levels <= most.max_mip_levels;
        (!fits).then(|| format!("{} images of size {:?} with {} levels", image.format, image.size, info.mip_levels))
    }

    fn format_features(&self, planned: Format) -> vk::FormatProperties {
        // SAFETY: the device came from this instance, and every `Format` is a core one.
        unsafe { self.instance.raw.get_physical_device_format_properties(self.physical.raw, format(planned)) }
    }

    fn descriptor_formats(&self, pipeline: &Pipeline, lacks: &mut Vec<String>) {
        use vk::FormatFeatureFlags as Feature;
        let descriptors = || pipeline.bindings.iter().flat_map(|binding| binding.descriptors.iter().copied());
        let is_linear = |sampler: usize| self.plan.samplers[sampler].is_linear();
        // Which separate sampler meets which image is up to the shader, so any may meet any.
        let has_linear_sampler =
            descriptors().any(|descriptor| matches!(descriptor, Descriptor::Sampler(sampler) if is_linear(sampler)));
        for descriptor in descriptors() {
            let (format, feature) = match descriptor {
                Descriptor::StorageTexelBuffer(_, format) => (format, Feature::STORAGE_TEXEL_BUFFER),
                Descriptor::UniformTexelBuffer(_, format) => (format, Feature::UNIFORM_TEXEL_BUFFER),
                Descriptor::CombinedImageSampler { image, sampler } if is_linear(sampler) => {
                    (self.plan.images[image].format, Feature::SAMPLED_IMAGE_FILTER_LINEAR)
                }
                Descriptor::SampledImage(image)
                    if has_linear_sampler && self.plan.images[image].format.shader_kind() == ScalarKind::Float =>
                {
                    (self.plan.images[image].format, Feature::SAMPLED_IMAGE_FILTER_LINEAR)
                }
                _ => continue,
            };
            let features = self.format_features(format);
            if !(features.buffer_features | features.optimal_tiling_features).contains(feature) {
                lacks.push(format!("{feature:?} for {format}"));
            }
        }
    }
}
