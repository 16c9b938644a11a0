//! Asks a worker for what the supervisor may not find out itself, without running anything.

use std::time::Duration;

use anyhow::{Result, bail};

use super::clock::Clock;
use super::process::Process;
use super::protocol::{Question, Reply, Role};
use super::{Launcher, Outcome};
use crate::case::{Standalone, Variant};
use crate::triage::repro::{Kit, Order};
use crate::vulkan::DeviceInfo;

pub fn devices(launcher: &Launcher) -> Result<Vec<DeviceInfo>> {
    match launcher.load_driver(&Role::ListDevices)? {
        (_, Reply::Devices(devices)) => Ok(devices),
        _ => bail!("a worker answered out of turn"),
    }
}

type Files = Vec<(String, Vec<u8>)>;
type Answer<T> = Result<T, Box<Outcome>>;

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
    pub fn listing(&mut self, variant: &Variant, timeout: Duration) -> Result<Answer<String>> {
        Ok(match self.ask(variant, Question::Listing, timeout)? {
            Ok(Reply::Listing(text)) => Ok(text),
            Ok(_) => bail!("a worker answered out of turn"),
            Err(outcome) => Err(outcome),
        })
    }

    /// The name and bytes of each file that makes a swept variant a case.
    pub fn case_files(&mut self, variant: &Variant, timeout: Duration) -> Result<Answer<Files>> {
        Ok(match self.ask(variant, Question::CaseFiles, timeout)? {
            Ok(Reply::CaseFiles(files)) => Ok(files),
            Ok(_) => bail!("a worker answered out of turn"),
            Err(outcome) => Err(outcome),
        })
    }

    /// The variant as a case of its own, or else why it cannot be one.
    pub fn standalone(&mut self, variant: &Variant, timeout: Duration) -> Result<Answer<Standalone>> {
        Ok(match self.ask(variant, Question::Standalone, timeout)? {
            Ok(Reply::Standalone(standalone)) => Ok(standalone),
            Ok(_) => bail!("a worker answered out of turn"),
            Err(outcome) => Err(outcome),
        })
    }

    /// The files of the variant's repro folder.
    pub fn kit(&mut self, variant: &Variant, order: Order, timeout: Duration) -> Result<Answer<Kit>> {
        Ok(match self.ask(variant, Question::Kit(Box::new(order)), timeout)? {
            Ok(Reply::Kit(kit)) => Ok(*kit),
            Ok(_) => bail!("a worker answered out of turn"),
            Err(outcome) => Err(outcome),
        })
    }

    fn ask(&mut self, variant: &Variant, question: Question, timeout: Duration) -> Result<Answer<Reply>> {
        let mut worker = self.worker.take().map_or_else(|| self.launcher.spawn(&Role::Show), Ok)?;
        let clock = Clock::start(timeout);
        worker.send(&(variant, question));
        let answer = match worker.receive(clock.deadline()) {
            Ok(Reply::Done(outcome)) => Err(outcome),
            Ok(Reply::Unavailable(reason)) => bail!(reason),
            Ok(reply) => Ok(reply),
            Err(silence) => {
                let outcome = Outcome { output: worker.take_output(), ..clock.lay_to_phase(&silence, variant) };
                return Ok(Err(Box::new(outcome)));
            }
        };
        self.worker = Some(worker);
        Ok(answer)
    }
}
