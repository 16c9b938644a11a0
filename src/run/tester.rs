//! Tries one made-up case after another: on the reference, in a worker with no driver, and on the device.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};

use super::arbiter::Arbiter;
use super::lane::{Halt, Lane};
use super::process::{Process, Silence};
use super::protocol::{Question, Reply, Role};
use super::sharing::{Access, Sharing};
use super::trial::Trial;
use super::{Bench, Outcome, Record, Schedule};
use crate::case::Variant;
use crate::judge::Proof;

/// For one answer of the reference, whose work has a limit of its own.
const PATIENCE: Duration = Duration::from_secs(120);

/// The error of whatever the stop flag cut short.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
struct Interrupted;

/// A device that several testers share.
pub struct Rig {
    pub bench: Bench,
    sharing: Sharing,
}

impl Rig {
    pub fn new(mut bench: Bench) -> Self {
        bench.first_worker = None;
        Self { bench, sharing: Sharing::new() }
    }

    /// What `run` would record of the variant, in a new worker.
    pub fn record(&self, schedule: &Schedule, variant: &Variant) -> Result<Record> {
        let mut lane = Lane::new(0, &self.bench, &self.sharing, None, None);
        let held = Trial::new(&mut lane, schedule, variant, Access::Alone).hold();
        let mut record = held.map_err(|halt| self.error(halt))?;
        Arbiter::new(&self.bench).lay_blame(variant, &mut record, schedule.timeout_of(variant));
        self.go_on().map(|()| record)
    }

    /// It must stay on the thread that made it, which its workers die with.
    pub fn tester<'s>(&self) -> Tester<'_, 's> {
        let lane = Lane::new(0, &self.bench, &self.sharing, None, None);
        Tester { rig: self, lane, arbiter: Arbiter::new(&self.bench), prover: None }
    }

    fn go_on(&self) -> Result<()> {
        if self.bench.launcher.stop.load(Ordering::Relaxed) { Err(Interrupted.into()) } else { Ok(()) }
    }

    fn error(&self, halt: Halt) -> anyhow::Error {
        match halt {
            Halt::Stopped => Interrupted.into(),
            Halt::DeviceDead => {
                anyhow!("the device stays dead: {}", self.sharing.death.get().map_or("", String::as_str))
            }
            Halt::Broken(error) => error,
        }
    }
}

pub struct Tester<'r, 's> {
    rig: &'r Rig,
    lane: Lane<'r, 's>,
    arbiter: Arbiter<'r>,
    prover: Option<Process>,
}

impl<'s> Tester<'_, 's> {
    /// The outcome says why there is no proof. It has a place if the case is wrong.
    pub fn prove(&mut self, variant: &Variant, max_work: u64) -> Result<Result<Proof, Box<Outcome>>> {
        match self.ask(variant, Question::Proof { max_work, device: (&self.rig.bench.device.support).into() })? {
            Reply::Proof(proof) => Ok(Ok(proof)),
            Reply::Done(outcome) => Ok(Err(outcome)),
            _ => bail!("a worker answered out of turn"),
        }
    }

    /// A GLSL or binary shader as assembly. `variant` is a case beside it.
    pub fn assembly(&mut self, variant: &Variant, file: &str) -> Result<String> {
        match self.ask(variant, Question::Assembly { file: file.into() })? {
            Reply::Listing(text) => Ok(text),
            Reply::Done(outcome) => bail!(outcome.message),
            _ => bail!("a worker answered out of turn"),
        }
    }

    fn ask(&mut self, variant: &Variant, question: Question) -> Result<Reply> {
        let mut worker = self.prover.take().map_or_else(|| self.rig.bench.launcher.spawn(&Role::Show), Ok)?;
        worker.send(&(variant, question));
        match worker.receive(Instant::now() + PATIENCE) {
            Ok(reply) => {
                self.prover = Some(worker);
                Ok(reply)
            }
            Err(Silence::Stopped) => Err(Interrupted.into()),
            Err(silence) => Ok(Reply::Done(Outcome { message: silence.to_string(), ..Outcome::default() }.into())),
        }
    }

    pub fn attempt(&mut self, variant: &'s Variant, timeout: Duration, is_alone: bool) -> Result<Outcome> {
        let access = if is_alone { Access::Alone } else { Access::Shared };
        Ok(self.lane.attempt(variant, timeout, access).map_err(|halt| self.rig.error(halt))?.outcome)
    }

    /// The same failure, with its blame.
    pub fn blamed(&mut self, variant: &Variant, outcome: Outcome, timeout: Duration) -> Result<Outcome> {
        let mut record = Record { unexpected: true, outcome, ..Record::default() };
        self.arbiter.lay_blame(variant, &mut record, timeout);
        self.rig.go_on().map(|()| record.outcome)
    }
}
