//! Asks a worker for what the supervisor may not find out itself, without running anything.

use std::time::Duration;

use anyhow::{Result, bail};

use super::clock::Clock;
use super::process::Process;
use super::protocol::{Reply, Role};
use super::{Launcher, Outcome};
use crate::case::Variant;
use crate::vulkan::DeviceInfo;

pub fn devices(launcher: &Launcher) -> Result<Vec<DeviceInfo>> {
    match launcher.load_driver(&Role::ListDevices)? {
        (_, Reply::Devices(devices)) => Ok(devices),
        _ => bail!("a worker answered out of turn"),
    }
}

/// Prepares variants in a worker that has no device.
pub struct Inspector {
    launcher: Launcher,
    worker: Option<Process>,
}

impl Inspector {
    pub fn new(launcher: Launcher) -> Self {
        Self { launcher, worker: None }
    }

    /// The variant's sources, SPIR-V and plan as text, or else why it has none.
    pub fn listing(&mut self, variant: &Variant, timeout: Duration) -> Result<Result<String, Box<Outcome>>> {
        let mut worker = self.worker.take().map_or_else(|| self.launcher.spawn(&Role::Show), Ok)?;
        let clock = Clock::start(timeout);
        worker.send(variant);
        let listing = match worker.receive(clock.deadline()) {
            Ok(Reply::Listing(text)) => Ok(text),
            Ok(Reply::Done(outcome)) => Err(outcome),
            Ok(Reply::Unavailable(reason)) => bail!(reason),
            Ok(Reply::Devices(_) | Reply::Opened(_) | Reply::Entering(_) | Reply::Opinion(_)) => {
                bail!("a worker answered out of turn")
            }
            Err(silence) => {
                let outcome = Outcome { output: worker.take_output(), ..clock.lay_to_phase(&silence, variant) };
                return Ok(Err(Box::new(outcome)));
            }
        };
        self.worker = Some(worker);
        Ok(listing)
    }
}
