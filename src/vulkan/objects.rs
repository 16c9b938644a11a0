//! Owners for Vulkan objects. Each borrows its device, so none outlives it.

use ash::vk;
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme};

use super::device::Device;
use super::{Called, Error};

pub(super) trait Destroy: Copy {
    /// # Safety
    /// The handle came from `device`, is not in use, and is not used again.
    unsafe fn destroy(self, device: &ash::Device);
}

macro_rules! destroyed_by {
    ($($handle:ident $destroy:ident),* $(,)?) => {$(
        impl Destroy for vk::$handle {
            unsafe fn destroy(self, device: &ash::Device) {
                // SAFETY: the caller's promise is all that Vulkan asks.
                unsafe { device.$destroy(self, None) }
            }
        }
    )*};
}

destroyed_by! {
    Buffer destroy_buffer,
    BufferView destroy_buffer_view,
    DescriptorPool destroy_descriptor_pool,
    DescriptorSetLayout destroy_descriptor_set_layout,
    Framebuffer destroy_framebuffer,
    Image destroy_image,
    ImageView destroy_image_view,
    Pipeline destroy_pipeline,
    PipelineLayout destroy_pipeline_layout,
    QueryPool destroy_query_pool,
    RenderPass destroy_render_pass,
    Sampler destroy_sampler,
    ShaderModule destroy_shader_module,
}

pub(super) struct Owned<'d, T: Destroy> {
    device: &'d ash::Device,
    pub raw: T,
}

impl Device<'_> {
    /// Takes sole ownership of what `call` just created on this device.
    pub fn own<T: Destroy>(&self, call: &'static str, created: Result<T, vk::Result>) -> Result<Owned<'_, T>, Error> {
        Ok(Owned { device: &self.raw, raw: created.called(call)? })
    }
}

impl<T: Destroy> Owned<'_, T> {
    /// The caller must destroy it.
    pub fn release(self) -> T {
        std::mem::ManuallyDrop::new(self).raw
    }
}

impl<T: Destroy> Drop for Owned<'_, T> {
    fn drop(&mut self) {
        // SAFETY: `raw` came from this device, has no other owner, and `submit` leaves nothing pending.
        unsafe { self.raw.destroy(self.device) }
    }
}

pub(super) struct Memory<'d> {
    device: &'d Device<'d>,
    pub allocation: Allocation,
}

impl<'d> Memory<'d> {
    pub fn new(
        device: &'d Device,
        requirements: vk::MemoryRequirements,
        location: MemoryLocation,
        linear: bool,
    ) -> Result<Self, Error> {
        let allocation = device.allocator.borrow_mut().allocate(&AllocationCreateDesc {
            name: "",
            requirements,
            location,
            linear,
            allocation_scheme: AllocationScheme::GpuAllocatorManaged,
        })?;
        Ok(Self { device, allocation })
    }
}

impl Drop for Memory<'_> {
    fn drop(&mut self) {
        // Freeing fails only for another allocator's allocation.
        let _ = self.device.allocator.borrow_mut().free(std::mem::take(&mut self.allocation));
    }
}

/// A buffer with its memory, which it is dropped before.
pub(super) struct BoundBuffer<'d> {
    pub buffer: Owned<'d, vk::Buffer>,
    pub memory: Memory<'d>,
}

impl<'d> BoundBuffer<'d> {
    pub fn new(
        device: &'d Device,
        name: &str,
        size: u64,
        usage: vk::BufferUsageFlags,
        location: MemoryLocation,
    ) -> Result<Self, Error> {
        let usage = usage | vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
        let info = vk::BufferCreateInfo::default().size(size.max(1)).usage(usage);
        // SAFETY: size and usage are not zero, and the memory meets the buffer's own requirements.
        unsafe {
            let buffer = device.own("vkCreateBuffer", device.raw.create_buffer(&info, None))?;
            let memory = Memory::new(device, device.raw.get_buffer_memory_requirements(buffer.raw), location, true)?;
            device
                .raw
                .bind_buffer_memory(buffer.raw, memory.allocation.memory(), memory.allocation.offset())
                .called("vkBindBufferMemory")?;
            device.name(buffer.raw, name);
            Ok(Self { buffer, memory })
        }
    }
}
