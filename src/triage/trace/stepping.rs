//! The worker's side of a trace.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::stretches::{self, Numbered};
use super::table::Tables;
use super::{TraceOptions, code};
use crate::case::{Omit, Prepared, Preparer, Variant};
use crate::oracle::{Forecast, forecast};
use crate::plan::{Job, Plan};
use crate::results::{Outcome, Phase, Status};
use crate::vulkan::{self, DeviceInfo, EXECUTABLES_EXTENSION, Engine};
use crate::worker::attempt::{Evaluation, compile, execute, stopped_by};
use crate::worker::{Events, Role, Start};

#[derive(Serialize, Deserialize)]
pub enum Progress {
    Entering(Phase),
    /// The step to which a fault from now on belongs.
    Reaching(Option<String>),
    Text(String),
}

impl Role for TraceOptions {
    const NAME: &str = "trace";
    type Ready = DeviceInfo;
    type Request = Variant;
    type Event = Progress;
    type Reply = Box<Outcome>;

    fn serve(self, start: Start<Self>) -> Result<()> {
        let preparer = &mut Preparer::default();
        self.device.open(|mut engine, device| {
            let compile_only =
                self.device.compile_only || engine.as_mut().map(Engine::executes).transpose()? == Some(false);
            start.answer_each(device, |variant, events| {
                let mut trace = Trace { events, options: &self, compile_only, phase: Phase::Prepare };
                trace.enter(Phase::Prepare);
                let mut evaluation = Evaluation::new(preparer, &variant);
                match evaluation.prepare_omitting(Omit::Checks.when(compile_only)) {
                    Ok((prepared, precheck)) => Box::new(precheck.outcome(|| match &mut engine {
                        Some(engine) => trace.on_device(engine, &mut evaluation, &prepared),
                        None => trace.on_reference(&mut evaluation, &prepared.job),
                    })),
                    Err(outcome) => outcome,
                }
            })
        })
    }
}

struct Trace<'t> {
    events: &'t Events<'t, TraceOptions>,
    options: &'t TraceOptions,
    /// As asked, or because the device executes nothing.
    compile_only: bool,
    phase: Phase,
}

impl Trace<'_> {
    fn say(&self, text: String) {
        self.events.send(Progress::Text(text));
    }

    fn reach(&self, at: Option<&str>) {
        self.events.send(Progress::Reaching(at.map(str::to_owned)));
    }

    fn enter(&mut self, phase: Phase) {
        self.phase = phase;
        self.events.send(Progress::Entering(phase));
    }

    fn on_reference(&mut self, evaluation: &mut Evaluation, job: &Job) -> Outcome {
        let mut tables = Tables::new(self.options.values);
        for (numbered, forecasts) in self.forecast_steps(&job.plan) {
            self.say(numbered.heading());
            forecasts.iter().for_each(|forecast| self.say(tables.describe(&numbered.name, forecast, None)));
        }
        evaluation.on_reference(job, self.options.sampling.seed)
    }

    fn on_device(&mut self, engine: &mut Engine, evaluation: &mut Evaluation, prepared: &Prepared) -> Outcome {
        let outcome = self.examine(engine, evaluation, &prepared.job);
        match prepared.fallback.as_ref().filter(|_| outcome.status == Status::Skip) {
            Some((job, note)) => {
                self.say(format!("note: {note}\n"));
                self.examine(engine, evaluation, job)
            }
            None => outcome,
        }
    }

    fn examine(&mut self, engine: &mut Engine, evaluation: &mut Evaluation, job: &Job) -> Outcome {
        if let Err(error) = self.code(engine, &job.plan).and_then(|()| self.steps(engine, job)) {
            return stopped_by(error, self.phase);
        }
        let announce = &|phase| self.events.send(Progress::Entering(phase));
        if self.compile_only {
            return compile(engine, job, announce);
        }
        self.reach(Some("with all steps in one submission"));
        let outcome = execute(engine, evaluation, job, &self.options.sampling, announce);
        if outcome.phase.is_none() {
            self.reach(None);
        }
        outcome
    }

    fn code(&mut self, engine: &mut Engine, plan: &Plan) -> Result<(), vulkan::Error> {
        self.enter(Phase::Resources);
        if !engine.has_executables() {
            self.say(format!("\n--- driver's code\nnone: the driver lacks {EXECUTABLES_EXTENSION}\n"));
            return Ok(());
        }
        self.reach(Some("asking for the driver's code"));
        let pipelines = engine.executables(plan, &mut |phase| self.enter(phase.into()));
        if !matches!(pipelines, Err(vulkan::Error::Call { .. })) {
            self.reach(None);
        }
        match pipelines {
            Ok(pipelines) => {
                pipelines.iter().enumerate().for_each(|(index, it)| self.say(code::describe(index, it)));
            }
            // The steps do not need it.
            Err(error @ vulkan::Error::Call { .. }) if !error.is_fatal() => {
                self.say(format!("\n--- driver's code\nnone: {error}\n"));
                self.reach(None);
            }
            Err(error) => return Err(error),
        }
        self.say_errors(&engine.take_validation_errors());
        Ok(())
    }

    fn say_errors(&self, errors: &[String]) {
        errors.iter().take(self.options.values).for_each(|error| self.say(format!("validation layers: {error}\n")));
    }

    fn forecast_steps(&mut self, plan: &Plan) -> Vec<(Numbered, Vec<Forecast>)> {
        self.enter(Phase::Reference);
        let cut =
            plan.validate().map_err(|flaw| flaw.to_string()).and_then(|()| stretches::cut(plan, &self.options.steps));
        let (numbered, stretches): (Vec<_>, Vec<_>) = match cut {
            Ok(cut) => cut.into_iter().unzip(),
            Err(why) => {
                self.say(format!("\n--- steps\nnone shown: {why}\n"));
                return Vec::new();
            }
        };
        let forecasts = forecast(plan, &stretches);
        let whole = numbered
            .into_iter()
            .zip(stretches)
            .map(|(numbered, it)| Numbered { steps: it.with_snapshots().collect(), ..numbered });
        whole.zip(forecasts).collect()
    }

    fn steps(&mut self, engine: &mut Engine, job: &Job) -> Result<(), vulkan::Error> {
        if self.compile_only {
            let why = if self.options.device.compile_only { "--compile-only" } else { "the device executes nothing" };
            self.say(format!("\n--- steps\nnone shown: {why}\n"));
            return Ok(());
        }
        let (plan, mut tables) = (&job.plan, Tables::new(self.options.values));
        let mut stepper = engine.open(plan, &mut |phase| self.enter(phase.into()))?.stepper(plan);
        let (forecasts_by_step, mut strays) = (self.forecast_steps(plan), Vec::new());
        let is_empty = forecasts_by_step.is_empty();
        for (numbered, forecasts) in forecasts_by_step {
            self.say(numbered.heading());
            self.reach(Some(&numbered.name));
            self.enter(Phase::Execution);
            let readback = stepper.advance(numbered.steps)?;
            self.enter(Phase::Judge);
            for (forecast, bytes) in forecasts.iter().zip(&readback.snapshots) {
                self.say(tables.describe(&numbered.name, forecast, Some(bytes)));
            }
            for stray in readback.stray_writes.iter().filter(|stray| !strays.contains(*stray)) {
                self.say(tables.stray(&numbered.name, &plan.buffers[stray.buffer].name, stray));
            }
            strays = readback.stray_writes;
            self.say_errors(&readback.validation_errors);
        }
        self.reach(None);
        if !is_empty {
            self.say(tables.conclusion(&job.assumes));
        }
        self.enter(Phase::Cleanup);
        Ok(())
    }
}
