//! Creates a pipeline's layout and the descriptor sets that point it at the plan's resources.

use ash::vk;

use super::device::Device;
use super::objects::Owned;
use super::resources::{GUARD_BYTES, Resources, aspect_flag, format, whole_range};
use super::{Called, Error};
use crate::plan::{Binding, Descriptor, Pipeline, Plan, Window, Work};

pub(super) struct Descriptors<'d> {
    pub layout: Owned<'d, vk::PipelineLayout>,
    /// One for each set number up to the highest. They belong to `_pool`.
    pub sets: Vec<vk::DescriptorSet>,
    /// By set, binding and element.
    pub dynamic_offsets: Vec<u32>,
    pub stages: vk::ShaderStageFlags,
    pool: Option<Owned<'d, vk::DescriptorPool>>,
    set_layouts: Vec<Owned<'d, vk::DescriptorSetLayout>>,
    texel_views: Vec<Owned<'d, vk::BufferView>>,
    image_views: Vec<Owned<'d, vk::ImageView>>,
}

fn descriptor_type(binding: &Binding) -> vk::DescriptorType {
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
                let (ty, descriptor_count) = (descriptor_type(binding), binding.descriptors.len() as u32);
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
        let push_range = vk::PushConstantRange {
            stage_flags: stages,
            offset: 0,
            size: pipeline.push_constants.len().next_multiple_of(4) as u32,
        };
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

        let mut descriptors = Self {
            layout,
            sets,
            dynamic_offsets: Vec::new(),
            stages,
            pool,
            set_layouts,
            texel_views: Vec::new(),
            image_views: Vec::new(),
        };
        let mut bindings: Vec<_> = pipeline.bindings.iter().collect();
        bindings.sort_by_key(|binding| (binding.set, binding.binding));
        for binding in bindings {
            let write = vk::WriteDescriptorSet::default()
                .dst_set(descriptors.sets[binding.set as usize])
                .dst_binding(binding.binding)
                .descriptor_type(descriptor_type(binding));
            for (index, element) in (0..).zip(binding.elements()) {
                descriptors.write(device, plan, resources, write.dst_array_element(index), element)?;
            }
        }
        Ok(descriptors)
    }

    pub fn name(&self, device: &Device, pipeline: &str) {
        device.name(self.layout.raw, pipeline);
        self.pool.iter().for_each(|pool| device.name(pool.raw, pipeline));
        for (index, (&set, layout)) in self.sets.iter().zip(&self.set_layouts).enumerate() {
            let name = format!("set {index} of {pipeline}");
            device.name(set, &name);
            device.name(layout.raw, &name);
        }
    }

    fn write(
        &mut self,
        device: &'d Device,
        plan: &Plan,
        resources: &Resources,
        write: vk::WriteDescriptorSet<'_>,
        (descriptor, window): (Descriptor, Window),
    ) -> Result<(), Error> {
        // SAFETY: the set is not in use, the write matches its layout, and the resources were made
        // with this usage and outlive the set's use.
        let update = |write: vk::WriteDescriptorSet<'_>| unsafe { device.raw.update_descriptor_sets(&[write], &[]) };
        if let Some(index) = descriptor.buffer() {
            let (buffer, bytes) = (resources.buffers[index].buffer.raw, window.bytes(plan.buffers[index].bytes.len()));
            let dynamic_offset = window.dynamic_offset.filter(|_| descriptor.is_dynamic(window));
            self.dynamic_offsets.extend(dynamic_offset);
            let offset = (GUARD_BYTES + bytes.start) as u64 - u64::from(dynamic_offset.unwrap_or(0));
            let Some(texel) = descriptor.texel_format() else {
                update(write.buffer_info(&[vk::DescriptorBufferInfo { buffer, offset, range: bytes.len() as u64 }]));
                return Ok(());
            };
            let whole_texels = (bytes.len() - bytes.len() % texel.texel_bytes()) as u64;
            let info = vk::BufferViewCreateInfo::default()
                .buffer(buffer)
                .format(format(texel))
                .offset(offset)
                .range(whole_texels);
            // SAFETY: `fit` checked the format, the length and the alignment.
            let view = device.own("vkCreateBufferView", unsafe { device.raw.create_buffer_view(&info, None) })?;
            device.name(view.raw, &plan.buffers[index].name);
            update(write.texel_buffer_view(&[view.raw]));
            self.texel_views.push(view);
            return Ok(());
        }
        let mut info = vk::DescriptorImageInfo::default().image_layout(vk::ImageLayout::GENERAL);
        let mut is_unnormalized = false;
        if let Descriptor::Sampler(sampler) | Descriptor::CombinedImageSampler { sampler, .. } = descriptor {
            info.sampler = resources.samplers[sampler].raw;
            is_unnormalized = plan.samplers[sampler].unnormalized;
        }
        if let Some(image) = descriptor.image() {
            let planned = &plan.images[image];
            // A shader sees one aspect, the first. Unnormalized coordinates allow one level.
            let range = whole_range(planned)
                .aspect_mask(aspect_flag(planned.format.aspects()[0]))
                .base_mip_level(window.base_level)
                .level_count(if is_unnormalized { 1 } else { planned.level_count() - window.base_level });
            let view = resources.images[image].view(device, planned, range)?;
            info.image_view = view.raw;
            self.image_views.push(view);
        }
        update(write.image_info(&[info]));
        Ok(())
    }
}
