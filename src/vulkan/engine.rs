//! Takes a plan through its phases on one physical device, keeping logical devices between plans.

use ash::vk;

use super::device::{Device, Options};
use super::offer::switch;
use super::physical::{DeviceInfo, Physical};
use super::pipelines::CompiledPipeline;
use super::resources::Usage;
use super::staging::UNWRITTEN;
use super::{Error, Executable, Instance, Session, executables, fit, needs, resident};
use crate::plan::{Feature, Needs, Plan, Readback, Source};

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
        let (device, usage) = self.device_for(plan, announce)?;
        Session::new(self.instance, &self.physical, &self.devices[device], plan, &usage, announce)
    }

    /// Creates the plan's pipelines, and no resource. Returns the validation layers' errors.
    pub fn compile(&mut self, plan: &Plan, announce: &mut dyn FnMut(Phase)) -> Result<Vec<String>, Error> {
        let compiled = self.pipelines(plan, announce).map(|_pipelines| announce(Phase::Cleanup));
        let errors = self.take_validation_errors();
        compiled.map(|()| errors)
    }

    fn pipelines(
        &mut self,
        plan: &Plan,
        announce: &mut dyn FnMut(Phase),
    ) -> Result<(&Device<'i>, Vec<CompiledPipeline<'_>>), Error> {
        let (device, _) = self.device_for(plan, announce)?;
        let device = &self.devices[device];
        resident::ensure(&self.physical, device)?;
        announce(Phase::Pipelines);
        Ok((device, CompiledPipeline::all(&self.physical, device, plan)?))
    }

    /// Whether a small copy on the device writes anything. A driver over a no-op kernel shim writes nothing, and
    /// reports success. A wrong copy still counts, since that is a bug for the cases to show.
    pub fn executes(&mut self) -> Result<bool, Error> {
        let mut plan = Plan::default();
        let buffer = plan.add_buffer("liveness", vec![!UNWRITTEN; 16]);
        plan.snapshot(Source::Buffer(buffer));
        let readback = self.execute(&plan, &mut drop)?;
        // They may be about the making of the device, and the first variant must report those.
        self.instance.restore_validation_errors(readback.validation_errors);
        Ok(readback.snapshots.iter().flatten().any(|&byte| byte != UNWRITTEN))
    }

    /// Checks the plan against the physical device. Returns the index of a logical device that suits it.
    fn device_for(&mut self, plan: &Plan, announce: &mut dyn FnMut(Phase)) -> Result<(usize, Usage), Error> {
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
        Ok((self.open_device(plan, &needs)?, usage))
    }

    pub fn has_executables(&self) -> bool {
        self.physical.offered.has(Feature::pipelineExecutableInfo.name())
    }

    /// For each pipeline, the driver's programs. They come from pipelines of their own, which never run.
    pub fn executables(&mut self, plan: &Plan, announce: &mut dyn FnMut(Phase)) -> Result<Vec<Vec<Executable>>, Error> {
        let mut plan = plan.clone();
        plan.needs.feature(Feature::pipelineExecutableInfo);
        let (instance, (device, pipelines)) = (self.instance, self.pipelines(&plan, announce)?);
        pipelines.iter().map(|it| executables::of(instance, device, it.pipeline.raw)).collect()
    }

    /// Those since the last readback.
    pub fn take_validation_errors(&self) -> Vec<String> {
        self.instance.take_validation_errors()
    }
}
