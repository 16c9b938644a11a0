//! Gets an outcome for one variant after another, replacing the worker whenever it is lost.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::process::{Process, Silence};
use super::protocol::{Reply, Role};
use super::record::milliseconds;
use super::{Blame, DeviceChoice, Launcher, Outcome, Phase, Status};
use crate::case::Variant;
use crate::plan::Place;
use crate::vulkan::DeviceInfo;

/// A timeout is meant for the driver. However short it is, vkassay's own phases get this long.
const LEAST_OWN_TIME: Duration = Duration::from_secs(20);
/// The exit code of a Rust program that panicked: a bug in vkassay, whatever the phase.
const PANIC_EXIT_CODE: i32 = 101;

/// The device under test, and the way to get a worker on it.
pub struct Bench {
    pub device: DeviceInfo,
    pub(super) launcher: Launcher,
    role: Role,
    /// The worker that found the device, until a lane takes it.
    pub(super) first_worker: Option<Process>,
}

impl Bench {
    pub fn open(launcher: Launcher, device: Option<DeviceChoice>, validate: bool) -> Result<Self> {
        let role = Role::Run { device, validate };
        let (worker, device) = open_device(&launcher, &role)?;
        Ok(Self { device, launcher, role, first_worker: Some(worker) })
    }

    fn new_worker(&self) -> Result<Process> {
        let (worker, device) = open_device(&self.launcher, &self.role).context("cannot open the device again")?;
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

pub(super) struct Lane<'b> {
    pub bench: &'b Bench,
    pub worker: Option<Process>,
}

impl Lane<'_> {
    /// `None` if the run was stopped first. `Err` if no worker can be had, which is no fault of the variant's.
    pub fn attempt(&mut self, variant: &Variant, timeout: Duration) -> Result<Option<Outcome>> {
        loop {
            let is_fresh = self.worker.is_none();
            let mut worker = self.worker.take().map_or_else(|| self.bench.new_worker(), Ok)?;
            let mut clock = Clock::start(timeout);
            worker.send(variant);
            let (mut outcome, reusable) = match (follow(&mut worker, &mut clock)?, clock.phase) {
                (Ok(outcome), _) => {
                    let reusable = outcome.status != Status::Crash;
                    (outcome, reusable)
                }
                (Err(Silence::Stopped), _) => return Ok(None),
                // It was lost while idle, before it touched this variant.
                (Err(_), None) if !is_fresh => continue,
                (Err(silence), _) => (clock.lay_to_phase(&silence, variant), false),
            };
            outcome.ms = milliseconds(clock.started.elapsed());
            let output = worker.take_output();
            if !outcome.status.is_expected() {
                outcome.output = output;
            }
            self.worker = reusable.then_some(worker);
            return Ok(Some(outcome));
        }
    }
}

fn follow(worker: &mut Process, clock: &mut Clock) -> Result<Result<Outcome, Silence>> {
    loop {
        match worker.receive(clock.since + clock.allowance()) {
            Ok(Reply::Entering(phase)) => clock.enter(phase),
            Ok(Reply::Done(outcome)) => return Ok(Ok(*outcome)),
            Ok(Reply::Unavailable(reason)) => bail!(reason),
            Ok(Reply::Devices(_) | Reply::Opened(_) | Reply::Listing(_)) => bail!("a worker answered out of turn"),
            Err(silence) => return Ok(Err(silence)),
        }
    }
}

/// Times one attempt. The driver's phases share one allowance; preparing and judging each have their own.
pub(super) struct Clock {
    timeout: Duration,
    started: Instant,
    phase: Option<Phase>,
    /// When the current allowance began.
    pub since: Instant,
}

impl Clock {
    pub fn start(timeout: Duration) -> Self {
        let started = Instant::now();
        Self { timeout, started, phase: None, since: started }
    }

    fn is_in_driver(&self) -> bool {
        self.phase.is_some_and(Phase::is_in_driver)
    }

    fn enter(&mut self, phase: Phase) {
        if phase.is_in_driver() != self.is_in_driver() {
            self.since = Instant::now();
        }
        self.phase = Some(phase);
    }

    pub fn allowance(&self) -> Duration {
        if self.is_in_driver() { self.timeout } else { self.timeout.max(LEAST_OWN_TIME) }
    }

    /// The outcome of a variant whose worker fell silent.
    pub fn lay_to_phase(&self, silence: &Silence, variant: &Variant) -> Outcome {
        let phase = self.phase.unwrap_or(Phase::Prepare);
        let is_late = matches!(silence, Silence::Late);
        let panicked = matches!(silence, Silence::Died(Some(status)) if status.code() == Some(PANIC_EXIT_CODE));
        let what = match (is_late, panicked) {
            (true, _) => format!("no answer after {} s", self.allowance().as_secs_f64()),
            (_, true) => "vkassay panicked".to_owned(),
            _ => silence.to_string(),
        };
        let message = format!("{what} while {}", phase.activity());
        let outcome = if panicked || !phase.is_in_driver() {
            Outcome::error(Blame::Unknown, Place::start_of(&variant.case.file()), &message)
        } else if is_late {
            // The shader may be endless, or merely slow.
            Outcome::new(Status::Timeout, Some(Blame::Unknown), message)
        } else {
            Outcome::new(Status::Crash, Some(Blame::Driver), message)
        };
        let driver_ms = if phase.is_in_driver() { milliseconds(self.since.elapsed()) } else { 0.0 };
        Outcome { phase: Some(phase), driver_ms, ..outcome }
    }
}
