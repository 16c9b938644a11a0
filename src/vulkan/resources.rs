//! Creates the buffers, images and samplers of a plan, in device-local memory.

use ash::vk;
use gpu_allocator::MemoryLocation;

use super::device::Device;
use super::objects::{BoundBuffer, Memory, Owned};
use super::{Called, Error};
use crate::plan::{Address, Aspect, Compare, Descriptor, Dimension, Filter, Format, Image, Plan, Sampler, Work};

/// The bytes on each side of a buffer. Vulkan caps every descriptor offset alignment at 256.
pub(super) const GUARD_BYTES: usize = 256;

pub(super) struct Resources<'d> {
    pub buffers: Vec<BoundBuffer<'d>>,
    pub images: Vec<BoundImage<'d>>,
    pub samplers: Vec<Owned<'d, vk::Sampler>>,
}

/// Fields drop in order: image, memory. Outside a render pass the layout is always `GENERAL`.
pub(super) struct BoundImage<'d> {
    pub image: Owned<'d, vk::Image>,
    _memory: Memory<'d>,
}

/// How the pipelines of a plan use each resource.
pub(super) struct Usage {
    pub buffers: Vec<vk::BufferUsageFlags>,
    pub images: Vec<vk::ImageUsageFlags>,
}

impl Usage {
    pub fn of(plan: &Plan) -> Self {
        use vk::{BufferUsageFlags as Buffer, ImageUsageFlags as Image};
        let mut buffers = vec![Buffer::empty(); plan.buffers.len()];
        let mut images = vec![Image::empty(); plan.images.len()];
        for pipeline in &plan.pipelines {
            for descriptor in pipeline.bindings.iter().flat_map(|binding| &binding.descriptors) {
                match *descriptor {
                    Descriptor::StorageBuffer(buffer) => buffers[buffer] |= Buffer::STORAGE_BUFFER,
                    Descriptor::UniformBuffer(buffer) => buffers[buffer] |= Buffer::UNIFORM_BUFFER,
                    Descriptor::StorageTexelBuffer(buffer, _) => buffers[buffer] |= Buffer::STORAGE_TEXEL_BUFFER,
                    Descriptor::UniformTexelBuffer(buffer, _) => buffers[buffer] |= Buffer::UNIFORM_TEXEL_BUFFER,
                    Descriptor::StorageImage(image) => images[image] |= Image::STORAGE,
                    Descriptor::SampledImage(image) | Descriptor::CombinedImageSampler { image, .. } => {
                        images[image] |= Image::SAMPLED
                    }
                    Descriptor::Sampler(_) => {}
                }
            }
            if let Work::Graphics(graphics) = &pipeline.work {
                for color in graphics.colors.iter().flatten() {
                    images[color.image] |= Image::COLOR_ATTACHMENT;
                    if let Some(resolve) = color.resolve {
                        images[resolve] |= Image::COLOR_ATTACHMENT;
                    }
                }
                for attribute in &graphics.state.attributes {
                    buffers[attribute.buffer] |= Buffer::VERTEX_BUFFER;
                }
                if let Some(depth) = graphics.depth {
                    images[depth.image] |= Image::DEPTH_STENCIL_ATTACHMENT;
                }
            }
        }
        for indices in plan.distinct_steps().filter_map(|step| step.draw()?.indices) {
            buffers[indices.buffer] |= Buffer::INDEX_BUFFER;
        }
        for usage in &mut images {
            *usage |= Image::TRANSFER_SRC | Image::TRANSFER_DST;
        }
        Self { buffers, images }
    }
}

impl<'d> Resources<'d> {
    pub fn new(device: &'d Device, plan: &Plan, usage: &Usage) -> Result<Self, Error> {
        let buffers = plan.buffers.iter().zip(&usage.buffers).map(|(buffer, &usage)| {
            let size = (buffer.bytes.len() + 2 * GUARD_BYTES) as u64;
            BoundBuffer::new(device, &buffer.name, size, usage, MemoryLocation::GpuOnly)
        });
        let images = plan.images.iter().zip(&usage.images).map(|(image, &usage)| create_image(device, image, usage));
        Ok(Self {
            buffers: buffers.collect::<Result<_, _>>()?,
            images: images.collect::<Result<_, _>>()?,
            samplers: plan
                .samplers
                .iter()
                .enumerate()
                .map(|(index, sampler)| create_sampler(device, index, sampler))
                .collect::<Result<_, _>>()?,
        })
    }
}

pub(super) fn format(format: Format) -> vk::Format {
    vk::Format::from_raw(format.vulkan())
}

pub(super) fn compare_op(compare: Compare) -> vk::CompareOp {
    vk::CompareOp::from_raw(compare as i32)
}

/// The extent of a mip level, and its number of layers.
pub(super) fn extent(image: &Image, level: u32) -> (vk::Extent3D, u32) {
    let [width, height, third] = image.level_size(level);
    let (depth, layers) = if image.dimension == Dimension::D3 { (third, 1) } else { (1, third) };
    (vk::Extent3D { width, height, depth }, layers)
}

pub(super) fn aspect_flag(aspect: Aspect) -> vk::ImageAspectFlags {
    match aspect {
        Aspect::Color => vk::ImageAspectFlags::COLOR,
        Aspect::Depth => vk::ImageAspectFlags::DEPTH,
        Aspect::Stencil => vk::ImageAspectFlags::STENCIL,
    }
}

pub(super) fn whole_range(image: &Image) -> vk::ImageSubresourceRange {
    vk::ImageSubresourceRange::default()
        .aspect_mask(
            image.format.aspects().iter().fold(vk::ImageAspectFlags::empty(), |mask, &it| mask | aspect_flag(it)),
        )
        .level_count(image.level_count())
        .layer_count(extent(image, 0).1)
}

pub(super) fn image_info(image: &Image, usage: vk::ImageUsageFlags) -> vk::ImageCreateInfo<'static> {
    let (image_type, flags) = match image.dimension {
        Dimension::D1 | Dimension::D1Array => (vk::ImageType::TYPE_1D, vk::ImageCreateFlags::empty()),
        Dimension::D2 | Dimension::D2Array => (vk::ImageType::TYPE_2D, vk::ImageCreateFlags::empty()),
        Dimension::Cube | Dimension::CubeArray => (vk::ImageType::TYPE_2D, vk::ImageCreateFlags::CUBE_COMPATIBLE),
        Dimension::D3 => (vk::ImageType::TYPE_3D, vk::ImageCreateFlags::empty()),
    };
    let (extent, layers) = extent(image, 0);
    vk::ImageCreateInfo::default()
        .flags(flags)
        .image_type(image_type)
        .format(format(image.format))
        .extent(extent)
        .mip_levels(image.level_count())
        .array_layers(layers)
        .samples(vk::SampleCountFlags::from_raw(image.samples))
        .tiling(vk::ImageTiling::OPTIMAL)
        .usage(usage)
}

fn create_image<'d>(device: &'d Device, planned: &Image, usage: vk::ImageUsageFlags) -> Result<BoundImage<'d>, Error> {
    // SAFETY: `fit` found that the device supports this very create info, and the memory meets the
    // image's own requirements.
    unsafe {
        let image = device.own("vkCreateImage", device.raw.create_image(&image_info(planned, usage), None))?;
        let memory =
            Memory::new(device, device.raw.get_image_memory_requirements(image.raw), MemoryLocation::GpuOnly, false)?;
        device
            .raw
            .bind_image_memory(image.raw, memory.allocation.memory(), memory.allocation.offset())
            .called("vkBindImageMemory")?;
        device.name(image.raw, &planned.name);
        Ok(BoundImage { image, _memory: memory })
    }
}

impl BoundImage<'_> {
    /// `range` is a part of [`whole_range`]. The view must be dropped before the image.
    pub fn view<'d>(
        &self,
        device: &'d Device,
        planned: &Image,
        range: vk::ImageSubresourceRange,
    ) -> Result<Owned<'d, vk::ImageView>, Error> {
        let view_type = match planned.dimension {
            Dimension::D1 => vk::ImageViewType::TYPE_1D,
            Dimension::D1Array => vk::ImageViewType::TYPE_1D_ARRAY,
            Dimension::D2 => vk::ImageViewType::TYPE_2D,
            Dimension::D2Array => vk::ImageViewType::TYPE_2D_ARRAY,
            Dimension::D3 => vk::ImageViewType::TYPE_3D,
            Dimension::Cube => vk::ImageViewType::CUBE,
            Dimension::CubeArray => vk::ImageViewType::CUBE_ARRAY,
        };
        let info = vk::ImageViewCreateInfo::default()
            .image(self.image.raw)
            .view_type(view_type)
            .format(format(planned.format))
            .subresource_range(range);
        // SAFETY: the image has its memory and a use that needs a view, and a valid plan names only its levels.
        let view = device.own("vkCreateImageView", unsafe { device.raw.create_image_view(&info, None) })?;
        device.name(view.raw, &planned.name);
        Ok(view)
    }
}

fn create_sampler<'d>(device: &'d Device, index: usize, sampler: &Sampler) -> Result<Owned<'d, vk::Sampler>, Error> {
    let filter = |filter: Filter| vk::Filter::from_raw(filter as i32);
    let [u, v, w] = sampler.address.map(|address| match address {
        Address::Clamp => vk::SamplerAddressMode::CLAMP_TO_EDGE,
        Address::Repeat => vk::SamplerAddressMode::REPEAT,
        Address::Mirror => vk::SamplerAddressMode::MIRRORED_REPEAT,
        Address::ClampToBorder => vk::SamplerAddressMode::CLAMP_TO_BORDER,
        Address::MirrorClamp => vk::SamplerAddressMode::MIRROR_CLAMP_TO_EDGE,
    });
    let info = vk::SamplerCreateInfo::default()
        .mag_filter(filter(sampler.mag_filter))
        .min_filter(filter(sampler.min_filter))
        .mipmap_mode(vk::SamplerMipmapMode::from_raw(sampler.mip_filter as i32))
        .address_mode_u(u)
        .address_mode_v(v)
        .address_mode_w(w)
        .border_color(vk::BorderColor::from_raw(sampler.border as i32))
        .compare_enable(sampler.compare.is_some())
        .compare_op(compare_op(sampler.compare.unwrap_or(Compare::Never)))
        .min_lod(sampler.lods[0])
        .max_lod(sampler.lods[1])
        .unnormalized_coordinates(sampler.unnormalized);
    // SAFETY: the sampler is valid, and the device was made with what it needs.
    let sampler = device.own("vkCreateSampler", unsafe { device.raw.create_sampler(&info, None) })?;
    device.name(sampler.raw, format_args!("sampler {index}"));
    Ok(sampler)
}
