//! The device under test, and the way to get a worker on it.

use anyhow::{Result, bail, ensure};

use super::process::Process;
use super::protocol::{Reply, Role};
use super::{DeviceChoice, Launcher};
use crate::vulkan::DeviceInfo;

pub struct Bench {
    pub device: DeviceInfo,
    pub(super) launcher: Launcher,
    choice: Option<DeviceChoice>,
    validate: bool,
    /// The worker that found the device, until a lane takes it.
    pub(super) first_worker: Option<Process>,
}

impl Bench {
    pub fn open(launcher: Launcher, choice: Option<DeviceChoice>, validate: bool) -> Result<Self> {
        let (worker, device) = open_device(&launcher, &Role::Run { device: choice.clone(), validate, probe: false })?;
        Ok(Self { device, launcher, choice, validate, first_worker: Some(worker) })
    }

    /// With `probe`, the device must also finish an empty submission: a dead one may still open.
    pub(super) fn new_worker(&self, probe: bool) -> Result<Process> {
        let role = Role::Run { device: self.choice.clone(), validate: self.validate, probe };
        let (worker, device) = open_device(&self.launcher, &role)?;
        // When a GPU drops off the bus, the same choice can lead to another device.
        ensure!(device == self.device, "the device changed during the run, from {} to {device}", self.device);
        Ok(worker)
    }
}

fn open_device(launcher: &Launcher, role: &Role) -> Result<(Process, DeviceInfo)> {
    match launcher.load_driver(role)? {
        (worker, Reply::Opened(device)) => Ok((worker, *device)),
        _ => bail!("a worker answered out of turn"),
    }
}
