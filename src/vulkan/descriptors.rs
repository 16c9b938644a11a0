//! Creates the descriptor sets that point a pipeline at the plan's resources.

use ash::vk;

use super::device::Device;
use super::layout::descriptor_type;
use super::objects::Owned;
use super::pipelines::CompiledPipeline;
use super::resources::{GUARD_BYTES, Resources, aspect_flag, format, whole_range};
use super::{Called, Error};
use crate::plan::{Descriptor, Pipeline, Plan, Window};

pub(super) struct Descriptors<'d> {
    /// One for each set of the layout. They belong to `_pool`.
    pub sets: Vec<vk::DescriptorSet>,
    /// By set, binding and element.
    pub dynamic_offsets: Vec<u32>,
    _pool: Option<Owned<'d, vk::DescriptorPool>>,
    texel_views: Vec<Owned<'d, vk::BufferView>>,
    image_views: Vec<Owned<'d, vk::ImageView>>,
}

impl<'d> Descriptors<'d> {
    pub fn new(
        device: &'d Device,
        plan: &Plan,
        pipeline: &Pipeline,
        CompiledPipeline { layout, name, .. }: &CompiledPipeline,
        resources: &Resources,
    ) -> Result<Self, Error> {
        let (mut pool, mut sets) = (None, Vec::new());
        if !layout.sets.is_empty() {
            let layouts: Vec<_> = layout.sets.iter().map(|layout| layout.raw).collect();
            let sizes = pipeline.bindings.iter().map(|binding| vk::DescriptorPoolSize {
                ty: descriptor_type(binding),
                descriptor_count: binding.descriptors.len() as u32,
            });
            let sizes: Vec<_> = sizes.collect();
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(layouts.len() as u32).pool_sizes(&sizes);
            // SAFETY: the pool is sized for exactly the sets that are taken from it.
            unsafe {
                let pool =
                    pool.insert(device.own("vkCreateDescriptorPool", device.raw.create_descriptor_pool(&info, None))?);
                device.name(pool.raw, name);
                let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool.raw).set_layouts(&layouts);
                sets = device.raw.allocate_descriptor_sets(&info).called("vkAllocateDescriptorSets")?;
            }
            sets.iter().enumerate().for_each(|(index, &set)| device.name(set, format_args!("set {index} of {name}")));
        }

        let mut descriptors =
            Self { sets, dynamic_offsets: Vec::new(), _pool: pool, texel_views: Vec::new(), image_views: Vec::new() };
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
