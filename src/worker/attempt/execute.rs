//! Runs a job on a Vulkan device, and turns what comes back into an outcome.

use std::time::Instant;

use super::Evaluation;
use crate::judge::{Verdict, judge, validation_mismatch};
use crate::oracle::Blame;
use crate::plan::{Job, Plan, SamplingOptions};
use crate::results::{FaultKind, Outcome, Phase, SkipCause, Status, milliseconds};
use crate::vulkan::{self, Engine};
use crate::worker::litmus;

/// `announce` is called before each phase.
pub fn execute(
    engine: &mut Engine,
    evaluation: &mut Evaluation,
    job: &Job,
    sampling: &SamplingOptions,
    announce: &dyn Fn(Phase),
) -> Outcome {
    // The engine queries the driver's formats before it announces anything.
    let mut phase = Phase::Resources;
    announce(phase);
    let mut enter = |next| {
        phase = next;
        announce(phase);
    };
    let started = Instant::now();
    let mut wrong = None;
    let (judged, time) = match &job.litmus {
        Some(test) => (litmus::run(engine, test, sampling, &mut enter), started.elapsed()),
        None => {
            let readback = engine.execute(&job.plan, &mut |next| enter(next.into()));
            let time = started.elapsed();
            let judged = readback.map(|readback| {
                announce(Phase::Judge);
                match judge(job, &readback) {
                    Verdict::Pass => evaluation.passed(job, &readback),
                    Verdict::Fail(mismatches) => {
                        wrong = Some(readback);
                        Outcome::mismatched(mismatches)
                    }
                }
            });
            (judged, time)
        }
    };
    let outcome = match judged {
        Ok(outcome) if outcome.status == Status::Fail => match (loss_since(engine, &job.plan, announce), wrong) {
            (Some(loss), _) => refused(&loss, Phase::Execution),
            (None, None) => outcome,
            (None, Some(readback)) => {
                announce(Phase::Judge);
                evaluation.differed(job, &readback, outcome.mismatches, (&engine.info().support).into())
            }
        },
        Ok(outcome) => outcome,
        Err(error) => stopped_by(error, phase),
    };
    Outcome { driver_ms: milliseconds(time), ..outcome }
}

/// Creates the job's pipelines, and runs nothing.
pub fn compile(engine: &mut Engine, job: &Job, announce: &dyn Fn(Phase)) -> Outcome {
    let (mut phase, started) = (Phase::Resources, Instant::now());
    announce(phase);
    let compiled = engine.compile(&job.plan, &mut |next| {
        if phase != next.into() {
            phase = next.into();
            announce(phase);
        }
    });
    let outcome = match compiled.map(|errors| validation_mismatch(&errors)) {
        Ok(None) => Outcome::new(Status::Compiled, None, ""),
        Ok(Some(mismatch)) => Outcome::mismatched(vec![mismatch]),
        Err(error) => stopped_by(error, phase),
    };
    Outcome { driver_ms: milliseconds(started.elapsed()), ..outcome }
}

pub fn stopped_by(error: vulkan::Error, phase: Phase) -> Outcome {
    match error {
        vulkan::Error::Lacks(_) => Outcome::skip(error.to_string()),
        vulkan::Error::OldLayers(_) => {
            Outcome { skip_cause: Some(SkipCause::OldLayers), ..Outcome::skip(error.to_string()) }
        }
        vulkan::Error::Invalid(flaw) => Outcome::new(Status::Error, None, flaw.to_string()),
        _ => refused(&error, phase),
    }
}

/// A wait may succeed on a lost device, whose memory is then undefined. Such a readback is no wrong answer.
fn loss_since(engine: &mut Engine, plan: &Plan, announce: &dyn Fn(Phase)) -> Option<vulkan::Error> {
    announce(Phase::Cleanup);
    let empty = Plan { needs: plan.needs.clone(), robust_buffer_access: plan.robust_buffer_access, ..Plan::default() };
    engine.execute(&empty, &mut drop).err().filter(vulkan::Error::is_lost_device)
}

fn refused(error: &vulkan::Error, phase: Phase) -> Outcome {
    let fault =
        error.is_fatal().then(|| if error.is_lost_device() { FaultKind::LostDevice } else { FaultKind::Memory });
    let status = if fault.is_some() { Status::Crash } else { Status::Fail };
    Outcome { phase: Some(phase), fault, ..Outcome::new(status, Some(Blame::Unknown), error.to_string()) }
}
