//! Traces a variant on a device, for `show`: the driver's own code, and the resources after each step.
//!
//! The worker sends its text a piece at a time and names each step before it submits it, so whatever
//! came before a crash is still shown.

mod code;
mod stepping;
mod stretches;
mod table;
mod views;

use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::case::Variant;
use crate::plan::SamplingOptions;
use crate::results::{Outcome, Status};
use crate::vulkan::DeviceInfo;
use crate::worker::{Clock, DeviceOptions, Launcher, Worker};
use stepping::Progress;

#[derive(Serialize, Deserialize)]
pub struct TraceOptions {
    pub device: DeviceOptions,
    pub sampling: SamplingOptions,
    /// Counted from 1. Earlier steps run together, and later ones do not run.
    pub steps: RangeInclusive<usize>,
    /// The most rows of one table.
    pub values: usize,
}

pub struct Tracer {
    pub device: DeviceInfo,
    launcher: Launcher,
    options: TraceOptions,
    worker: Option<Worker<TraceOptions>>,
}

impl Tracer {
    pub fn open(launcher: Launcher, options: TraceOptions) -> Result<Self> {
        let (worker, device) = launcher.start(&options)?;
        Ok(Self { device, launcher, options, worker: Some(worker) })
    }

    /// Gives `show` the text as it comes. The outcome is that of an ordinary attempt, unless a fault came first.
    pub fn trace(
        &mut self,
        variant: &Variant,
        timeout: Duration,
        mut show: impl FnMut(&str) -> Result<()>,
    ) -> Result<Outcome> {
        let mut worker = match self.worker.take() {
            Some(worker) => worker,
            None => self.launcher.start(&self.options)?.0,
        };
        let (mut clock, mut at) = (Clock::start(timeout), None);
        let answer = worker.ask(variant, clock.deadline(), |progress| {
            match progress {
                Progress::Entering(phase) => clock.enter(phase),
                Progress::Reaching(step) => at = step,
                Progress::Text(text) => show(&text)?,
            }
            Ok(clock.deadline())
        })?;
        let mut outcome = answer.map_or_else(|error| clock.attribute(&error, variant), |outcome| *outcome);
        if let Some(at) = at {
            outcome.message = format!("{at}: {}", outcome.message);
        }
        let output = worker.child.take_output();
        if !outcome.status.is_expected() {
            outcome.output = output;
        }
        self.worker = (worker.child.is_alive() && outcome.status != Status::Crash).then_some(worker);
        Ok(outcome)
    }

    pub fn close(self) {
        self.worker.into_iter().for_each(|worker| worker.child.dismiss());
    }
}
