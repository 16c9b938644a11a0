//! The worker's side of a closer look.

use anyhow::Result;

use super::stretches::{self, Numbered};
use super::table::Tables;
use super::{Focus, code};
use crate::case::{Prepared, Preparer, Variant};
use crate::judge::{Forecast, forecast};
use crate::plan::{Job, Plan};
use crate::run::consult::Consultation;
use crate::run::protocol::Reply;
use crate::run::worker::{Link, execute, stopped_by};
use crate::run::{Outcome, Phase, Status, device};
use crate::vulkan::{self, EXECUTABLES_EXTENSION, Engine, Instance};

pub(in crate::run) fn serve(link: &mut Link, focus: &Focus) -> Result<()> {
    let is_reference = focus.device.as_ref().is_some_and(|choice| choice.is_reference());
    let instance = (!is_reference).then(|| Instance::new(focus.validate)).transpose()?;
    let mut engine = match &instance {
        Some(instance) => {
            let index = device::choose(focus.device.as_ref(), &instance.devices()?).map_err(anyhow::Error::msg)?;
            Some(Engine::new(instance, index)?)
        }
        None => None,
    };
    let device = engine.as_ref().map_or_else(device::reference_device, |engine| engine.info().clone());
    link.send(&Reply::Opened(Box::new(device)))?;

    let preparer = &mut Preparer::default();
    while let Some(variant) = link.receive::<Variant>()? {
        link.announce(Phase::Prepare);
        let mut consultation = Consultation::new(preparer, &variant);
        let mut visit = Visit { link, focus, phase: Phase::Prepare };
        let outcome = match consultation.prepare() {
            Ok((prepared, foresight)) => Box::new(foresight.outcome(|| match &mut engine {
                Some(engine) => visit.on_device(engine, &mut consultation, &prepared),
                None => visit.on_reference(&mut consultation, &prepared.job),
            })),
            Err(outcome) => outcome,
        };
        link.send(&Reply::Done(outcome))?;
    }
    Ok(())
}

struct Visit<'v> {
    link: &'v Link,
    focus: &'v Focus,
    phase: Phase,
}

impl Visit<'_> {
    /// If the supervisor has gone, sending the outcome fails too, and that ends the worker.
    fn say(&self, text: String) {
        let _ = self.link.send(&Reply::Listing(text));
    }

    fn reach(&self, at: Option<&str>) {
        let _ = self.link.send(&Reply::Reaching(at.map(str::to_owned)));
    }

    fn enter(&mut self, phase: Phase) {
        self.phase = phase;
        self.link.announce(phase);
    }

    fn on_reference(&mut self, consultation: &mut Consultation, job: &Job) -> Outcome {
        let mut tables = Tables::new(self.focus.values);
        for (numbered, forecasts) in self.foresee(&job.plan) {
            self.say(numbered.heading());
            forecasts.iter().for_each(|forecast| self.say(tables.describe(&numbered.name, forecast, None)));
        }
        consultation.verdict(job, self.focus.sampling.seed)
    }

    fn on_device(&mut self, engine: &mut Engine, consultation: &mut Consultation, prepared: &Prepared) -> Outcome {
        let outcome = self.examine(engine, consultation, &prepared.job);
        match prepared.fallback.as_ref().filter(|_| outcome.status == Status::Skip) {
            Some((job, note)) => {
                self.say(format!("note: {note}\n"));
                self.examine(engine, consultation, job)
            }
            None => outcome,
        }
    }

    fn examine(&mut self, engine: &mut Engine, consultation: &mut Consultation, job: &Job) -> Outcome {
        if let Err(error) = self.code(engine, &job.plan).and_then(|()| self.steps(engine, job)) {
            return stopped_by(error, self.phase);
        }
        self.reach(Some("with all steps in one submission"));
        let outcome = execute(self.link, engine, consultation, job, &self.focus.sampling);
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
        errors.iter().take(self.focus.values).for_each(|error| self.say(format!("validation layers: {error}\n")));
    }

    fn foresee(&mut self, plan: &Plan) -> Vec<(Numbered, Vec<Forecast>)> {
        self.enter(Phase::Reference);
        let cut =
            plan.validate().map_err(|flaw| flaw.to_string()).and_then(|()| stretches::cut(plan, &self.focus.steps));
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
        let (plan, mut tables) = (&job.plan, Tables::new(self.focus.values));
        let mut stepper = engine.open(plan, &mut |phase| self.enter(phase.into()))?.stepper(plan);
        let (foreseen, mut strays) = (self.foresee(plan), Vec::new());
        let is_empty = foreseen.is_empty();
        for (numbered, forecasts) in foreseen {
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
