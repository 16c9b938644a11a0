//! Creates a pipeline's layout, which needs no resource.

use ash::vk;

use super::Error;
use super::device::Device;
use super::objects::Owned;
use crate::plan::{Binding, Descriptor, Pipeline, Work};

pub(super) struct Layout<'d> {
    pub pipeline: Owned<'d, vk::PipelineLayout>,
    /// One for each set number up to the highest.
    pub sets: Vec<Owned<'d, vk::DescriptorSetLayout>>,
    pub stages: vk::ShaderStageFlags,
}

pub(super) fn descriptor_type(binding: &Binding) -> vk::DescriptorType {
    let is_dynamic = binding.elements().any(|(descriptor, window)| descriptor.is_dynamic(window));
    match binding.descriptors[0] {
        Descriptor::StorageBuffer(_) if is_dynamic => vk::DescriptorType::STORAGE_BUFFER_DYNAMIC,
        Descriptor::UniformBuffer(_) if is_dynamic => vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC,
        Descriptor::StorageBuffer(_) => vk::DescriptorType::STORAGE_BUFFER,
        Descriptor::UniformBuffer(_) => vk::DescriptorType::UNIFORM_BUFFER,
        Descriptor::StorageTexelBuffer(..) => vk::DescriptorType::STORAGE_TEXEL_BUFFER,
        Descriptor::UniformTexelBuffer(..) => vk::DescriptorType::UNIFORM_TEXEL_BUFFER,
        Descriptor::StorageImage(_) => vk::DescriptorType::STORAGE_IMAGE,
        Descriptor::SampledImage(_) => vk::DescriptorType::SAMPLED_IMAGE,
        Descriptor::Sampler(_) => vk::DescriptorType::SAMPLER,
        Descriptor::CombinedImageSampler { .. } => vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
    }
}

impl<'d> Layout<'d> {
    pub fn new(device: &'d Device, pipeline: &Pipeline, name: &str) -> Result<Self, Error> {
        let stages = match pipeline.work {
            Work::Compute { .. } => vk::ShaderStageFlags::COMPUTE,
            Work::Graphics(_) => vk::ShaderStageFlags::VERTEX | vk::ShaderStageFlags::FRAGMENT,
        };
        let set_count = pipeline.bindings.iter().map(|binding| binding.set + 1).max().unwrap_or(0);
        let mut sets = Vec::new();
        for set in 0..set_count {
            let bindings = pipeline.bindings.iter().filter(|binding| binding.set == set).map(|binding| {
                vk::DescriptorSetLayoutBinding::default()
                    .binding(binding.binding)
                    .descriptor_type(descriptor_type(binding))
                    .descriptor_count(binding.descriptors.len() as u32)
                    .stage_flags(stages)
            });
            let bindings: Vec<_> = bindings.collect();
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            // SAFETY: a plan's bindings are distinct, and `fit` checked their counts.
            let created = unsafe { device.raw.create_descriptor_set_layout(&info, None) };
            let layout = device.own("vkCreateDescriptorSetLayout", created)?;
            device.name(layout.raw, format_args!("set {set} of {name}"));
            sets.push(layout);
        }

        let raw_sets: Vec<_> = sets.iter().map(|layout| layout.raw).collect();
        let push_range = vk::PushConstantRange {
            stage_flags: stages,
            offset: 0,
            size: pipeline.push_constants.len().next_multiple_of(4) as u32,
        };
        let push_ranges: &[_] = if push_range.size == 0 { &[] } else { &[push_range] };
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&raw_sets).push_constant_ranges(push_ranges);
        // SAFETY: the set layouts are alive, and `fit` checked their number and the push range.
        let layout = device.own("vkCreatePipelineLayout", unsafe { device.raw.create_pipeline_layout(&info, None) })?;
        device.name(layout.raw, name);
        Ok(Self { pipeline: layout, sets, stages })
    }
}
