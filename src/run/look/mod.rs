//! A closer look at a variant on a device, for `show`: the driver's own code, and the resources after each step.
//!
//! The worker sends its text a piece at a time and names each step before it submits it, so whatever
//! came before a crash is still shown.

mod code;
mod stretches;
mod table;
mod views;
pub(super) mod visit;

use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::bench::open_device;
use super::clock::Clock;
use super::process::Process;
use super::protocol::{Reply, Role};
use super::{DeviceChoice, Launcher, Outcome, Status};
use crate::case::Variant;
use crate::plan::SamplingOptions;
use crate::vulkan::DeviceInfo;

#[derive(Clone, Serialize, Deserialize)]
pub struct Focus {
    pub device: Option<DeviceChoice>,
    pub validate: bool,
    pub sampling: SamplingOptions,
    /// Counted from 1. Earlier steps run together, and later ones do not run.
    pub steps: RangeInclusive<usize>,
    /// The most rows of one table.
    pub values: usize,
}

pub struct Lens {
    launcher: Launcher,
    role: Role,
    worker: Option<Process>,
}

impl Lens {
    pub fn open(launcher: Launcher, focus: Focus) -> Result<(Self, DeviceInfo)> {
        let role = Role::Look(focus);
        let (worker, device) = open_device(&launcher, &role)?;
        Ok((Self { launcher, role, worker: Some(worker) }, device))
    }

    /// Gives `show` the text as it comes. The outcome is that of an ordinary attempt, unless trouble came first.
    pub fn look(
        &mut self,
        variant: &Variant,
        timeout: Duration,
        mut show: impl FnMut(&str) -> Result<()>,
    ) -> Result<Outcome> {
        let mut worker = match self.worker.take() {
            Some(worker) => worker,
            None => open_device(&self.launcher, &self.role)?.0,
        };
        let (mut clock, mut at) = (Clock::start(timeout), None);
        worker.send(variant);
        let (mut outcome, is_alive) = loop {
            match worker.receive(clock.deadline()) {
                Ok(Reply::Entering(phase)) => clock.enter(phase),
                Ok(Reply::Reaching(step)) => at = step,
                Ok(Reply::Listing(text)) => show(&text)?,
                Ok(Reply::Done(outcome)) => break (*outcome, true),
                Ok(Reply::Unavailable(reason)) => bail!(reason),
                Ok(_) => bail!("a worker answered out of turn"),
                Err(silence) => break (clock.lay_to_phase(&silence, variant), false),
            }
        };
        if let Some(at) = at {
            outcome.message = format!("{at}: {}", outcome.message);
        }
        let output = worker.take_output();
        if !outcome.status.is_expected() {
            outcome.output = output;
        }
        self.worker = (is_alive && outcome.status != Status::Crash).then_some(worker);
        Ok(outcome)
    }

    pub fn close(self) {
        self.worker.into_iter().for_each(Process::dismiss);
    }
}
