//! The role of a worker that makes attempts at variants, on a Vulkan device or on the reference.

mod evaluation;
mod execute;
mod meter;
mod sweep;

use std::cell::RefCell;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::description::Description;
use super::{DeviceOptions, Events, Role, Start};
use crate::case::{Omit, Preparer, Variant};
use crate::plan::{Job, SamplingOptions};
use crate::results::{Outcome, Phase, Status, Swept, Timings};
use crate::vulkan::DeviceInfo;
pub use evaluation::Evaluation;
use evaluation::Precheck;
pub use execute::{compile, execute, stopped_by};
use meter::{Meter, Moment};

#[derive(Serialize, Deserialize)]
pub struct Attempts {
    pub device: DeviceOptions,
    /// Picks the reference's worlds, if it is the device.
    pub seed: u64,
    /// The device must first finish a small copy, since one that is dead or executes nothing may still open.
    pub check_alive: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Progress {
    Entering(Phase),
    /// Before a variant reaches the device, so that a crash has it too.
    SpirvDigest(String),
    /// Likewise.
    Swept(Swept),
}

impl Role for Attempts {
    const NAME: &str = "attempts";
    type Ready = DeviceInfo;
    /// With the ids to [prepare ahead](Preparer::prepare_ahead), which are of the same case.
    type Request = (Variant, SamplingOptions, Vec<String>);
    type Event = Progress;
    /// With the time since the last reply.
    type Reply = (Box<Outcome>, Timings);

    fn serve(self, start: Start<Self>) -> Result<()> {
        let (opening, meter, preparer) =
            (Moment::now(), RefCell::new(Meter::default()), &mut Preparer::trusting_built_in());
        self.device.open(|mut engine, device| {
            if let Some(engine) = &mut engine {
                if self.check_alive && !self.device.compile_only {
                    ensure!(
                        engine.executes()?,
                        "the device executes nothing (a small copy wrote no memory): {device}\n\
                         to test only its compiler, add --compile-only"
                    );
                }
                meter.borrow_mut().timings.opening = Moment::now().since(opening);
            }
            start.answer_each(device, |(variant, sampling, upcoming), events| {
                let announce = &|phase| {
                    meter.borrow_mut().enter(phase);
                    events.send(Progress::Entering(phase));
                };
                announce(Phase::Prepare);
                let compile_only = self.device.compile_only;
                preparer.prepare_ahead(&variant.case, upcoming, Omit::ChecksAndInputs.when(compile_only));
                let evaluation = Evaluation::new(preparer, &variant);
                let mut outcome = attempt(evaluation, compile_only, events, |evaluation, job| match &mut engine {
                    Some(engine) if compile_only => compile(engine, job, announce),
                    Some(engine) => execute(engine, evaluation, job, &sampling, announce),
                    None => {
                        announce(Phase::Reference);
                        evaluation.on_reference(job, self.seed)
                    }
                });
                // The supervisor adds the time that it has measured.
                outcome.ms = 1000.0 * preparer.take_time_saved();
                (outcome, meter.borrow_mut().take())
            })
        })
    }
}

fn attempt(
    mut evaluation: Evaluation,
    compile_only: bool,
    events: &Events<Attempts>,
    mut device: impl FnMut(&mut Evaluation, &Job) -> Outcome,
) -> Box<Outcome> {
    let (prepared, precheck) = match evaluation.prepare_omitting(Omit::ChecksAndInputs.when(compile_only)) {
        Ok(prepared) => prepared,
        Err(outcome) => return outcome,
    };
    events.send(Progress::SpirvDigest(prepared.job.plan.spirv_digest()));
    if let Precheck::Sweep(sweep) = &precheck {
        events.send(Progress::Swept(sweep.if_broken()));
    }
    let mut outcome = precheck.outcome(|| device(&mut evaluation, &prepared.job));
    if let Some((job, note)) = prepared.fallback.as_ref().filter(|_| outcome.status == Status::Skip) {
        events.send(Progress::SpirvDigest(job.plan.spirv_digest()));
        let second = device(&mut evaluation, job);
        if second.status != Status::Skip {
            outcome = Outcome { used_fallback: true, ..second };
            outcome.notes.push(note.clone());
        }
    }
    outcome.notes.extend(prepared.notes.iter().cloned());
    Box::new(match outcome.status.is_expected() {
        true => outcome,
        false => Description::new(prepared, evaluation.preparer.source_lines(evaluation.variant)).added_to(outcome),
    })
}
