//! The device under test, and the way to get a worker on it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Result, bail, ensure};

use super::process::Process;
use super::protocol::{Reply, Role};
use super::{DeviceChoice, Launcher, Spent};
use crate::plan::SamplingOptions;
use crate::vulkan::DeviceInfo;

/// The time of a bench's workers. It outlives the bench.
#[derive(Clone, Default)]
pub struct Account(Arc<Mutex<Spent>>);

impl Account {
    pub fn spent(&self) -> MutexGuard<'_, Spent> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Bench {
    pub device: DeviceInfo,
    pub account: Account,
    pub(super) launcher: Launcher,
    choice: Option<DeviceChoice>,
    validate: bool,
    /// Its seed also picks the reference's worlds.
    pub(super) sampling: SamplingOptions,
    /// The worker that found the device, until a lane takes it.
    pub(super) first_worker: Option<Process>,
}

impl Bench {
    pub fn open(
        launcher: Launcher,
        choice: Option<DeviceChoice>,
        validate: bool,
        sampling: SamplingOptions,
    ) -> Result<Self> {
        let (worker, device) = open_device(&launcher, &role(choice.as_ref(), validate, sampling.seed, false))?;
        Ok(Self {
            device,
            account: Account::default(),
            launcher,
            choice,
            validate,
            sampling,
            first_worker: Some(worker),
        })
    }

    /// With `probe`, the device must also finish an empty submission: a dead one may still open.
    pub(super) fn new_worker(&self, probe: bool) -> Result<Process> {
        let role = role(self.choice.as_ref(), self.validate, self.sampling.seed, probe);
        let (worker, device) = open_device(&self.launcher, &role)?;
        // When a GPU drops off the bus, the same choice can lead to another device.
        ensure!(device == self.device, "the device changed during the run, from {} to {device}", self.device);
        Ok(worker)
    }
}

fn role(choice: Option<&DeviceChoice>, validate: bool, seed: u64, probe: bool) -> Role {
    match choice {
        Some(choice) if choice.is_reference() => Role::Interpret { seed },
        _ => Role::Run { device: choice.cloned(), validate, probe },
    }
}

pub(super) fn open_device(launcher: &Launcher, role: &Role) -> Result<(Process, DeviceInfo)> {
    match launcher.load_driver(role)? {
        (worker, Reply::Opened(device)) => Ok((worker, *device)),
        _ => bail!("a worker answered out of turn"),
    }
}
