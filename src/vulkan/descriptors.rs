//! Creates a pipeline's layout and the descriptor sets that point it at the plan's resources.

use ash::vk;

use super::device::Device;
use super::objects::Owned;
use super::resources::{GUARD_BYTES, Resources, format};
use super::{Called, Error};
use crate::plan::{Descriptor, Pipeline, Plan, Work};

pub(super) struct Descriptors<'d> {
    pub layout: Owned<'d, vk::PipelineLayout>,
    /// One for each set number up to the highest. They belong to `_pool`.
    pub sets: Vec<vk::DescriptorSet>,
    pub stages: vk::ShaderStageFlags,
    _pool: Option<Owned<'d, vk::DescriptorPool>>,
    _set_layouts: Vec<Owned<'d, vk::DescriptorSetLayout>>,
    texel_views: Vec<Owned<'d, vk::BufferView>>,
}

fn descriptor_type(descriptor: Descriptor) -> vk::DescriptorType {
    match descriptor {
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

impl<'d> Descriptors<'d> {
    pub fn new(device: &'d Device, plan: &Plan, pipeline: &Pipeline, resources: &Resources) -> Result<Self, Error> {
        let stages = match pipeline.work {
            Work::Compute { .. } => vk::ShaderStageFlags::COMPUTE,
            Work::Graphics(_) => vk::ShaderStageFlags::VERTEX | vk::ShaderStageFlags::FRAGMENT,
        };
        let set_count = pipeline.bindings.iter().map(|binding| binding.set + 1).max().unwrap_or(0);
        let mut set_layouts = Vec::new();
        let mut pool_sizes = Vec::new();
        for set in 0..set_count {
            let mut bindings = Vec::new();
            for binding in pipeline.bindings.iter().filter(|binding| binding.set == set) {
                let (ty, descriptor_count) =
                    (descriptor_type(binding.descriptors[0]), binding.descriptors.len() as u32);
                pool_sizes.push(vk::DescriptorPoolSize { ty, descriptor_count });
                bindings.push(
                    vk::DescriptorSetLayoutBinding::default()
                        .binding(binding.binding)
                        .descriptor_type(ty)
                        .descriptor_count(descriptor_count)
                        .stage_flags(stages),
                );
            }
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            // SAFETY: a plan's bindings are distinct, and `fit` checked their counts.
            set_layouts.push(
                device.own("vkCreateDescriptorSetLayout", unsafe {
                    device.raw.create_descriptor_set_layout(&info, None)
                })?,
            );
        }

        let raw_layouts: Vec<_> = set_layouts.iter().map(|layout| layout.raw).collect();
        let push_range =
            vk::PushConstantRange { stage_flags: stages, offset: 0, size: pipeline.push_constants.len() as u32 };
        let push_ranges: &[_] = if push_range.size == 0 { &[] } else { &[push_range] };
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&raw_layouts).push_constant_ranges(push_ranges);
        // SAFETY: the set layouts are alive, and `fit` checked their number and the push range.
        let layout = device.own("vkCreatePipelineLayout", unsafe { device.raw.create_pipeline_layout(&info, None) })?;

        let (mut pool, mut sets) = (None, Vec::new());
        if set_count > 0 {
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(set_count).pool_sizes(&pool_sizes);
            // SAFETY: the pool is sized for exactly the sets that are taken from it.
            unsafe {
                let pool =
                    pool.insert(device.own("vkCreateDescriptorPool", device.raw.create_descriptor_pool(&info, None))?);
                let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool.raw).set_layouts(&raw_layouts);
                sets = device.raw.allocate_descriptor_sets(&info).called("vkAllocateDescriptorSets")?;
            }
        }

        let mut descriptors =
            Self { layout, sets, stages, _pool: pool, _set_layouts: set_layouts, texel_views: Vec::new() };
        for binding in &pipeline.bindings {
            for (element, &descriptor) in binding.descriptors.iter().enumerate() {
                let write = vk::WriteDescriptorSet::default()
                    .dst_set(descriptors.sets[binding.set as usize])
                    .dst_binding(binding.binding)
                    .dst_array_element(element as u32)
                    .descriptor_type(descriptor_type(descriptor));
                descriptors.write(device, plan, resources, write, descriptor)?;
            }
        }
        Ok(descriptors)
    }

    fn write(
        &mut self,
        device: &'d Device,
        plan: &Plan,
        resources: &Resources,
        write: vk::WriteDescriptorSet<'_>,
        descriptor: Descriptor,
    ) -> Result<(), Error> {
        let between_guards = |buffer: usize| vk::DescriptorBufferInfo {
            buffer: resources.buffers[buffer].buffer.raw,
            offset: GUARD_BYTES as u64,
            range: plan.buffers[buffer].bytes.len() as u64,
        };
        let image_info = |image: Option<usize>, sampler: Option<usize>| vk::DescriptorImageInfo {
            sampler: sampler.map_or_else(vk::Sampler::null, |sampler| resources.samplers[sampler].raw),
            image_view: image.map_or_else(vk::ImageView::null, |image| resources.images[image].view.raw),
            image_layout: vk::ImageLayout::GENERAL,
        };
        // SAFETY: the set is not in use, the write matches its layout, and the resources were made
        // with this usage and outlive the set's use.
        let update = |write: vk::WriteDescriptorSet<'_>| unsafe { device.raw.update_descriptor_sets(&[write], &[]) };
        match descriptor {
            Descriptor::StorageBuffer(buffer) | Descriptor::UniformBuffer(buffer) => {
                update(write.buffer_info(&[between_guards(buffer)]))
            }
            Descriptor::StorageImage(image) | Descriptor::SampledImage(image) => {
                update(write.image_info(&[image_info(Some(image), None)]))
            }
            Descriptor::Sampler(sampler) => update(write.image_info(&[image_info(None, Some(sampler))])),
            Descriptor::CombinedImageSampler { image, sampler } => {
                update(write.image_info(&[image_info(Some(image), Some(sampler))]))
            }
            Descriptor::StorageTexelBuffer(buffer, texel) | Descriptor::UniformTexelBuffer(buffer, texel) => {
                let vk::DescriptorBufferInfo { buffer, offset, range } = between_guards(buffer);
                let info = vk::BufferViewCreateInfo::default()
                    .buffer(buffer)
                    .format(format(texel))
                    .offset(offset)
                    .range(range);
                // SAFETY: `fit` checked the format and the length, and the offset suits any alignment.
                let view = device.own("vkCreateBufferView", unsafe { device.raw.create_buffer_view(&info, None) })?;
                update(write.texel_buffer_view(&[view.raw]));
                self.texel_views.push(view);
            }
        }
        Ok(())
    }
}
