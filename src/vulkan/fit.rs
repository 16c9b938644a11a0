//! Finds what a device lacks for a plan, so that no invalid call is ever made.

use ash::vk;

use super::Instance;
use super::physical::Physical;
use super::resources::{Usage, format, image_info};
use crate::plan::{Descriptor, Format, Image, Needs, Pipeline, Plan, ScalarKind, Step, Work};

pub(super) fn lacks(
    instance: &Instance,
    physical: &Physical,
    can_draw: bool,
    plan: &Plan,
    usage: &Usage,
) -> Vec<String> {
    let fit = Fit { instance, physical, plan };
    let mut lacks = physical.info.support.lacks(&needs(plan));
    lacks.extend(plan.images.iter().zip(&usage.images).filter_map(|(image, &usage)| fit.image(image, usage)));
    for pipeline in &plan.pipelines {
        fit.descriptor_formats(pipeline, &mut lacks);
        if let Work::Compute { workgroup_size: [width, ..], ref program } = pipeline.work
            && program.subgroups.full
            && program.subgroups.size.exact().is_none()
            && !u64::from(width).is_multiple_of(physical.info.support.limit("subgroupSize"))
        {
            lacks.push(format!("a subgroup size that divides {width}"));
        }
        if let Work::Graphics(graphics) = &pipeline.work {
            let bare = graphics.depth.is_none() && graphics.colors.iter().all(Option::is_none);
            let samples = vk::SampleCountFlags::from_raw(graphics.samples);
            if bare && !physical.limits.framebuffer_no_attachments_sample_counts.contains(samples) {
                lacks.push(format!("{} samples without attachments", graphics.samples));
            }
            if !can_draw {
                lacks.push("a graphics queue".into());
            }
        }
    }
    lacks.extend(plan.beyond_basics().map(String::from));
    let is_basic = |step: &Step| {
        matches!(
            step,
            Step::Dispatch { .. }
                | Step::Draw { .. }
                | Step::Clear { level: 0, .. }
                | Step::Snapshot(
                    crate::plan::Source::Buffer(_) | crate::plan::Source::Image(_) | crate::plan::Source::SamplesPassed
                )
        )
    };
    lacks.extend((!plan.steps.iter().all(is_basic)).then(|| "this kind of step".into()));
    lacks.dedup();
    lacks
}

/// The shaders' needs, with those that follow from the plan's resources and steps.
fn needs(plan: &Plan) -> Needs {
    let mut needs = plan.needs.clone();
    if plan.robust_buffer_access {
        needs.feature("robustBufferAccess");
    }
    if plan.counts_samples() {
        needs.feature("occlusionQueryPrecise");
    }
    for step in &plan.steps {
        if let Step::Dispatch { groups, .. } = step {
            for (axis, &count) in groups.iter().enumerate() {
                needs.limit(format!("maxComputeWorkGroupCount[{axis}]"), count);
            }
        }
    }
    for pipeline in &plan.pipelines {
        needs.limit("maxPushConstantsSize", pipeline.push_constants.len());
        descriptor_needs(plan, pipeline, &mut needs);
        match &pipeline.work {
            Work::Compute { workgroup_size, program } => {
                if let Some(size) = &program.subgroups.size.exact() {
                    needs.feature("subgroupSizeControl");
                    needs.feature(format!("subgroup size {size}"));
                    needs.limit(
                        "maxComputeWorkgroupSubgroups",
                        workgroup_size.iter().map(|&len| u64::from(len)).product::<u64>().div_ceil((*size).into()),
                    );
                }
                if program.subgroups.full {
                    needs.feature("computeFullSubgroups");
                }
            }
            Work::Graphics(graphics) => {
                needs.limit("maxFramebufferWidth", graphics.size[0]);
                needs.limit("maxFramebufferHeight", graphics.size[1]);
                needs.limit("maxColorAttachments", graphics.colors.len());
                if !super::pipelines::write_masks(plan, graphics).windows(2).all(|pair| pair[0] == pair[1]) {
                    needs.feature("independentBlend");
                }
            }
        }
    }
    needs
}

fn descriptor_needs(plan: &Plan, pipeline: &Pipeline, needs: &mut Needs) {
    let mut counts = std::collections::BTreeMap::<&str, u64>::new();
    for binding in &pipeline.bindings {
        needs.limit("maxBoundDescriptorSets", u64::from(binding.set) + 1);
        for descriptor in &binding.descriptors {
            let classes: &[&str] = match *descriptor {
                Descriptor::StorageBuffer(buffer) => {
                    needs.limit("maxStorageBufferRange", plan.buffers[buffer].bytes.len());
                    &["StorageBuffers"]
                }
                Descriptor::UniformBuffer(buffer) => {
                    needs.limit("maxUniformBufferRange", plan.buffers[buffer].bytes.len());
                    &["UniformBuffers"]
                }
                Descriptor::StorageTexelBuffer(..) | Descriptor::StorageImage(_) => &["StorageImages"],
                Descriptor::UniformTexelBuffer(..) | Descriptor::SampledImage(_) => &["SampledImages"],
                Descriptor::Sampler(_) => &["Samplers"],
                Descriptor::CombinedImageSampler { .. } => &["SampledImages", "Samplers"],
            };
            if let Descriptor::StorageTexelBuffer(buffer, format) | Descriptor::UniformTexelBuffer(buffer, format) =
                *descriptor
            {
                needs.limit("maxTexelBufferElements", plan.buffers[buffer].bytes.len() / format.texel_bytes());
            }
            for class in classes {
                *counts.entry(class).or_default() += 1;
            }
        }
    }
    needs.limit("maxPerStageResources", counts.values().sum::<u64>() - counts.get("Samplers").unwrap_or(&0));
    for (class, count) in counts {
        needs.limit(format!("maxPerStageDescriptor{class}"), count);
    }
}

struct Fit<'a> {
    instance: &'a Instance,
    physical: &'a Physical,
    plan: &'a Plan,
}

impl Fit<'_> {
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
