//! A logical device, with what every plan on it shares: a queue, an allocator and a command buffer.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::mem::ManuallyDrop;

use ash::ext::debug_utils;
use ash::vk;
use gpu_allocator::vulkan::{Allocator, AllocatorCreateDesc};
use gpu_allocator::{AllocationSizes, AllocatorDebugSettings};

use super::features::Chain;
use super::offer::switch;
use super::physical::Physical;
use super::resident::Resident;
use super::{Called, Error, Instance, names};

/// Most plans are tiny, and many workers share one GPU's memory.
const MEMORY_BLOCK_BYTES: u64 = 8 << 20;

/// The features that change how other shaders behave, and so are not simply left on.
#[derive(PartialEq, Eq)]
pub(super) struct Options {
    pub robust_buffer_access: bool,
    pub memory_model: bool,
    /// The [`switch`] of each feature and extension that is on by request.
    pub switches: BTreeSet<&'static str>,
}

pub(super) struct Device<'i> {
    pub raw: ash::Device,
    pub options: Options,
    /// Holds device memory, so it is dropped before `raw` is destroyed.
    pub allocator: ManuallyDrop<RefCell<Allocator>>,
    pub debug_utils: Option<debug_utils::Device>,
    pub resident: Cell<Resident>,
    queue: vk::Queue,
    pool: vk::CommandPool,
    commands: vk::CommandBuffer,
    /// Signalled by each submission; `submit` waits for it, and resets it before the next.
    fence: vk::Fence,
    _instance: &'i Instance,
}

impl<'i> Device<'i> {
    pub fn new(instance: &'i Instance, physical: &Physical, family: u32, options: Options) -> Result<Self, Error> {
        let mut features = physical.features;
        features.core.robust_buffer_access = options.robust_buffer_access.into();
        if !options.memory_model {
            features.memory_model = Default::default();
        }
        let is_wanted = |name: &str| switch(name).is_none_or(|switch| options.switches.contains(switch));
        features.fields().filter(|(name, _)| !is_wanted(name)).for_each(|(_, value)| *value = vk::FALSE);
        let offer = physical.offer.keeping(is_wanted);
        let extensions: Vec<_> = offer.extensions_to_enable().map(|name| name.as_ptr()).collect();
        let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
        let (_, raw) = features.chained(&offer, Chain::Enable, |chain| {
            let info = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_extension_names(&extensions)
                .push_next(chain);
            // SAFETY: the family, extensions and features are all ones that this device reported.
            unsafe { instance.raw.create_device(physical.raw, &info, None) }
        });
        let raw = raw.called("vkCreateDevice")?;

        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: instance.raw.clone(),
            device: raw.clone(),
            physical_device: physical.raw,
            debug_settings: AllocatorDebugSettings::default(),
            buffer_device_address: false,
            allocation_sizes: AllocationSizes::new(MEMORY_BLOCK_BYTES, MEMORY_BLOCK_BYTES),
        })?;
        let mut device = Self {
            // SAFETY: one queue of this family was asked for.
            queue: unsafe { raw.get_device_queue(family, 0) },
            debug_utils: names::load(instance, &raw),
            raw,
            options,
            allocator: ManuallyDrop::new(RefCell::new(allocator)),
            resident: Cell::default(),
            pool: vk::CommandPool::null(),
            commands: vk::CommandBuffer::null(),
            fence: vk::Fence::null(),
            _instance: instance,
        };
        // SAFETY: the create infos are complete, and `Drop` destroys whichever objects were made.
        unsafe {
            let pool = vk::CommandPoolCreateInfo::default().queue_family_index(family);
            device.pool = device.raw.create_command_pool(&pool, None).called("vkCreateCommandPool")?;
            let commands = vk::CommandBufferAllocateInfo::default().command_pool(device.pool).command_buffer_count(1);
            device.commands = device.raw.allocate_command_buffers(&commands).called("vkAllocateCommandBuffers")?[0];
            device.fence = device.raw.create_fence(&vk::FenceCreateInfo::default(), None).called("vkCreateFence")?;
        }
        device.name(device.pool, "commands");
        device.name(device.fence, "submission done");
        Ok(device)
    }

    /// Records commands, runs them and waits until they are done.
    pub fn submit(&self, record: impl FnOnce(vk::CommandBuffer)) -> Result<(), Error> {
        let begin = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the last submission has finished, so the pool and the fence are idle. `Device` is
        // not `Sync`, so nothing else uses them or the queue.
        unsafe {
            self.raw.reset_command_pool(self.pool, vk::CommandPoolResetFlags::empty()).called("vkResetCommandPool")?;
            self.raw.reset_fences(&[self.fence]).called("vkResetFences")?;
            self.raw.begin_command_buffer(self.commands, &begin).called("vkBeginCommandBuffer")?;
            self.mark(self.commands, names::BEGIN_CAPTURE);
            record(self.commands);
            self.mark(self.commands, names::END_CAPTURE);
            self.raw.end_command_buffer(self.commands).called("vkEndCommandBuffer")?;
            let commands = [self.commands];
            let submit = vk::SubmitInfo::default().command_buffers(&commands);
            self.raw.queue_submit(self.queue, &[submit], self.fence).called("vkQueueSubmit")?;
            self.raw.wait_for_fences(&[self.fence], true, u64::MAX).called("vkWaitForFences")
        }
    }
}

impl Drop for Device<'_> {
    fn drop(&mut self) {
        // SAFETY: nothing is pending, and every other object borrowed this device and is gone.
        // Destroying a null handle does nothing. `allocator` is not used again.
        unsafe {
            self.raw.destroy_pipeline(self.resident.get().pipeline, None);
            self.raw.destroy_pipeline_layout(self.resident.get().layout, None);
            self.raw.destroy_fence(self.fence, None);
            self.raw.destroy_command_pool(self.pool, None);
            ManuallyDrop::drop(&mut self.allocator);
            self.raw.destroy_device(None);
        }
    }
}
