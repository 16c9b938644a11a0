//! Takes a plan through its phases on one physical device, keeping logical devices between plans.

use ash::vk;

use super::device::{Device, Options};
use super::offer::switch;
use super::physical::{DeviceInfo, Physical};
use super::resources::Usage;
use super::{Error, Executable, Instance, Session, fit, needs};
use crate::plan::{Feature, Needs, Plan, Readback};

/// Drivers allow only so many logical devices, and every worker has its own.
const MAX_DEVICES: usize = 4;

/// What the driver is about to be asked for. It is announced first, since the driver may never answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Resources,
    Pipelines,
    Execution,
    Cleanup,
}

pub struct Engine<'i> {
    instance: &'i Instance,
    physical: Physical,
    queue_family: u32,
    can_draw: bool,
    devices: Vec<Device<'i>>,
}

impl<'i> Engine<'i> {
    /// `index` is a [`DeviceInfo::index`].
    pub fn new(instance: &'i Instance, index: usize) -> Result<Self, Error> {
        let raw = *instance
            .physical_devices()?
            .get(index)
            .ok_or_else(|| Error::Unavailable(format!("device {index} is gone")))?;
        let physical = instance.describe(index, raw)?;
        let unusable = |why| Error::Unavailable(format!("{} {why}", physical.info.name));
        if physical.offer.minor_version < 1 {
            return Err(unusable("has Vulkan 1.0, and vkassay needs 1.1"));
        }
        // SAFETY: the device came from this instance.
        let families = unsafe { instance.raw.get_physical_device_queue_family_properties(raw) };
        let with = |flags| families.iter().position(|family| family.queue_flags.contains(flags));
        let universal = with(vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE);
        let family = universal.or(with(vk::QueueFlags::COMPUTE)).ok_or_else(|| unusable("has no compute queue"))?;

        let mut engine = Self {
            instance,
            physical,
            queue_family: family as u32,
            can_draw: universal.is_some(),
            devices: Vec::new(),
        };
        engine.open_device(&Plan::default(), &Needs::default())?;
        Ok(engine)
    }

    pub fn info(&self) -> &DeviceInfo {
        &self.physical.info
    }

    /// Returns the index of a logical device that suits the plan.
    fn open_device(&mut self, plan: &Plan, needs: &Needs) -> Result<usize, Error> {
        let options = Options {
            robust_buffer_access: needs::is_robust(plan),
            // Without its device-scope feature, enabling the model forbids Device scope in every shader.
            memory_model: self.physical.info.support.has(Feature::vulkanMemoryModelDeviceScope.name())
                || plan.needs.has(Feature::vulkanMemoryModel),
            switches: needs.features.iter().filter_map(|name| switch(name)).collect(),
        };
        if let Some(index) = self.devices.iter().position(|device| device.options == options) {
            return Ok(index);
        }
        if self.devices.len() == MAX_DEVICES {
            // The first is the one that most plans use.
            self.devices.remove(1);
        }
        self.devices.push(Device::new(self.instance, &self.physical, self.queue_family, options)?);
        Ok(self.devices.len() - 1)
    }

    pub fn execute(&mut self, plan: &Plan, announce: &mut dyn FnMut(Phase)) -> Result<Readback, Error> {
        let readback = self.open(plan, announce).and_then(|mut session| {
            announce(Phase::Execution);
            let readback = session.submit(plan)?;
            announce(Phase::Cleanup);
            Ok(readback)
        });
        let late_errors = self.take_validation_errors();
        let mut readback = readback?;
        readback.validation_errors.extend(late_errors);
        Ok(readback)
    }

    /// Makes the plan's objects. Once the session is dropped, [take](Self::take_validation_errors) its last errors.
    pub fn open(&mut self, plan: &Plan, announce: &mut dyn FnMut(Phase)) -> Result<Session<'_>, Error> {
        plan.validate().map_err(Error::Invalid)?;
        let (mut needs, usage) = (needs::of(plan, &self.physical), Usage::of(plan));
        // The loader may reload every driver to list its extensions, so it is asked last.
        needs
            .features
            .retain(|name| self.physical.offered.has(name) || !name.starts_with("VK_") || !self.instance.offers(name));
        let lacks = fit::lacks(self.instance, &self.physical, self.can_draw, plan, &needs, &usage);
        if !lacks.is_empty() {
            let mut extensions = lacks.iter().map(|lack| switch(lack).unwrap_or(lack));
            let hidden = extensions.find(|name| self.physical.past_layers.contains(*name)).map(String::from);
            return Err(hidden.map_or(Error::Lacks(lacks), Error::OldLayers));
        }
        announce(Phase::Resources);
        let device = self.open_device(plan, &needs)?;
        Session::new(self.instance, &self.physical, &self.devices[device], plan, &usage, announce)
    }

    pub fn has_executables(&self) -> bool {
        self.physical.offered.has(Feature::pipelineExecutableInfo.name())
    }

    /// For each pipeline, the driver's programs. They come from pipelines of their own, which never run.
    pub fn executables(&mut self, plan: &Plan, announce: &mut dyn FnMut(Phase)) -> Result<Vec<Vec<Executable>>, Error> {
        let mut plan = plan.clone();
        plan.needs.feature(Feature::pipelineExecutableInfo);
        self.open(&plan, announce)?.executables()
    }

    /// Those since the last readback.
    pub fn take_validation_errors(&self) -> Vec<String> {
        self.instance.take_validation_errors()
    }
}
