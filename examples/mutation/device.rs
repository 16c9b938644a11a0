//! Runs plans in a worker, so that a mutant that crashes or hangs costs only its own result.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use vkassay::oracle::DeviceTraits;
use vkassay::plan::{Plan, Readback};
use vkassay::vulkan::{self, DeviceInfo};
use vkassay::worker::{DeviceOptions, Launcher, Role, Start, Worker};

#[derive(Serialize, Deserialize)]
pub enum Answer {
    Ran(Readback),
    /// The device lacks what the plan needs.
    Skipped,
    /// An error, a crash or a hang.
    Broke,
}

#[derive(Serialize, Deserialize)]
pub struct ExecutePlans;

impl Role for ExecutePlans {
    const NAME: &str = "plans";
    type Ready = DeviceInfo;
    type Request = Plan;
    type Event = ();
    type Reply = Answer;

    fn serve(self, start: Start<Self>) -> Result<()> {
        DeviceOptions::default().open(|engine, device| {
            let mut engine = engine.context("the reference is no device for mutants")?;
            start.answer_each(device, |plan, _| match engine.execute(&plan, &mut drop) {
                Ok(readback) => Answer::Ran(readback),
                Err(vulkan::Error::Lacks(_)) => Answer::Skipped,
                Err(_) => Answer::Broke,
            })
        })
    }
}

pub struct Device {
    pub name: String,
    pub traits: DeviceTraits,
    launcher: Launcher,
    timeout: Duration,
    worker: Worker<ExecutePlans>,
}

impl Device {
    pub fn open(driver: Option<&Path>, timeout: Duration) -> Result<Self> {
        ensure!(!timeout.is_zero(), "--timeout must be at least 1");
        // Mutants are compiled once, and would only fill the cache.
        let launcher = Launcher::new([("MESA_SHADER_CACHE_DISABLE".into(), "true".into())].into(), driver)?;
        let (worker, device) = launcher.start(&ExecutePlans)?;
        let (name, traits) = (format!("{}, {}", device.name, device.driver()), (&device.support).into());
        Ok(Self { name, traits, launcher, timeout, worker })
    }

    pub fn execute(&mut self, plan: &Plan) -> Result<Answer> {
        let deadline = Instant::now() + self.timeout;
        let answer = self.worker.ask(plan, deadline, |()| Ok(deadline))?.unwrap_or(Answer::Broke);
        if matches!(answer, Answer::Broke) {
            self.worker = self.launcher.start(&ExecutePlans)?.0;
        }
        Ok(answer)
    }
}
