//! The device under test, and the way to get a worker on it.

use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Result, ensure};

use crate::oracle::Blame;
use crate::plan::SamplingOptions;
use crate::results::{Outcome, Phase, Status, Timings};
use crate::vulkan::DeviceInfo;
use crate::worker::attempt::Attempts;
use crate::worker::{DeviceOptions, Launcher, Worker};

pub struct Target {
    pub device: DeviceInfo,
    pub launcher: Launcher,
    options: DeviceOptions,
    /// Its seed also picks the reference's worlds.
    pub(super) sampling: SamplingOptions,
    /// The worker that found the device, until a slot takes it.
    pub(super) first_worker: Option<Worker<Attempts>>,
    timings: Mutex<Timings>,
}

impl Target {
    pub(super) fn open(launcher: Launcher, options: DeviceOptions, sampling: SamplingOptions) -> Result<Self> {
        let (worker, device) =
            launcher.start(&Attempts { device: options.clone(), seed: sampling.seed, check_alive: true })?;
        Ok(Self { device, launcher, options, sampling, first_worker: Some(worker), timings: Mutex::default() })
    }

    pub(super) fn new_worker(&self, check_alive: bool) -> Result<Worker<Attempts>> {
        let role = Attempts { device: self.options.clone(), seed: self.sampling.seed, check_alive };
        let (worker, device) = self.launcher.start(&role)?;
        // When a GPU drops off the bus, the same choice can lead to another device.
        ensure!(device == self.device, "the device changed during the run, from {} to {device}", self.device);
        Ok(worker)
    }

    pub fn is_compile_only(&self) -> bool {
        self.options.compile_only
    }

    pub(super) fn fail_on_output(&self) -> &[String] {
        &self.options.fail_on_output
    }

    /// The failure that a successful attempt's output shows.
    pub(super) fn failure_in(&self, output: &str) -> Option<Outcome> {
        let phrase = self.options.fail_on_output.iter().find(|&phrase| output.contains(phrase))?;
        let phase = Some(if self.is_compile_only() { Phase::Pipelines } else { Phase::Execution });
        Some(Outcome {
            phase,
            ..Outcome::new(Status::Fail, Some(Blame::Unknown), format!("the driver printed `{phrase}`"))
        })
    }

    /// Whether a variant can hang a real GPU, and so harm other work or the machine.
    pub fn executes_on_hardware(&self) -> bool {
        self.device.kind.is_hardware() && !self.is_compile_only()
    }

    /// Of all its workers so far.
    pub fn timings(&self) -> MutexGuard<'_, Timings> {
        self.timings.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
