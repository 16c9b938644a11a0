//! What a worker asks of the reference: expected values, a verdict, or the blame for a device's failure.

use std::time::Instant;

use super::record::milliseconds;
use super::sweep::{self, Preview};
use super::{Blame, Outcome, Status};
use crate::case::{Instruction, Prepared, Preparer, Variant};
use crate::judge::{self, NoValue, Opinion, Origin, Symptom};
use crate::plan::{Job, Place};
use crate::reference::Site;

pub(super) struct Consultation<'a> {
    pub preparer: &'a mut Preparer,
    pub variant: &'a Variant,
}

/// What the reference adds to a device's outcome.
pub(super) enum Foresight {
    /// On the values that it has none for.
    Notes(Vec<String>),
    Sweep(Box<Preview>),
}

impl Foresight {
    /// Calls `device` only if the variant is safe to run.
    pub fn outcome(self, device: impl FnOnce() -> Outcome) -> Outcome {
        match self {
            Self::Notes(notes) => {
                let mut outcome = device();
                outcome.notes.extend(notes);
                outcome
            }
            Self::Sweep(preview) => {
                let outcome = (!preview.is_hazardous).then(device);
                preview.settle(outcome)
            }
        }
    }
}

impl Consultation<'_> {
    /// The variant with all its expected values.
    pub fn prepare(&mut self) -> Result<(Prepared, Foresight), Box<Outcome>> {
        self.preparer.choose_inputs(self.variant, 0);
        let mut prepared = self.preparer.prepare(self.variant).map_err(Outcome::from)?;
        if prepared.translations.is_some() {
            let (prepared, preview) = sweep::preview(self, prepared)?;
            return Ok((prepared, Foresight::Sweep(Box::new(preview))));
        }
        match judge::fill_expectations(&mut prepared.job) {
            Ok(notes) => Ok((prepared, Foresight::Notes(notes))),
            Err(NoValue::Unmodelled(what)) => Err(Outcome::new(Status::Skip, None, what.to_string()).into()),
            Err(NoValue::Unreliable { place, why, finding }) => {
                let findings = judge::remarks(&prepared.job, finding.map(|finding| *finding).as_slice(), self);
                let message = findings.iter().fold(why, |why, finding| format!("{why}: {finding}"));
                Err(Outcome { findings, ..Outcome::error(Blame::Case, place, &message) }.into())
            }
        }
    }

    pub fn verdict(&mut self, job: &Job, seed: u64) -> Outcome {
        let started = Instant::now();
        let trial = match judge::try_on_reference(job, seed, self) {
            Ok(trial) => trial,
            Err(unmodelled) => return Outcome::new(Status::Skip, None, unmodelled.to_string()),
        };
        let mut outcome = Outcome::new(Status::Pass, None, "");
        if let Some(opinion) = trial.failure {
            outcome = Outcome::mismatched(trial.mismatches);
            if let Some(first) = opinion.findings.first() {
                outcome.message = opinion.findings.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n");
                outcome.place = first.places.first().cloned();
            }
            outcome.adopt(opinion);
        }
        Outcome { notes: trial.notes, driver_ms: milliseconds(started.elapsed()), ..outcome }
    }

    pub fn opinion(&mut self, symptom: &Symptom, seed: u64) -> Opinion {
        match self.prepare() {
            Ok((prepared, _)) => judge::blame(&prepared.job, symptom, seed, self),
            Err(_) => Opinion::new(Blame::Unknown, "the case could not be prepared again"),
        }
    }
}

impl Origin for Consultation<'_> {
    fn alternatives(&mut self, job: &Job) -> Vec<(String, Job)> {
        self.preparer.alternatives(self.variant, &job.plan)
    }

    fn places(&mut self, job: &Job, sites: &[&Site]) -> Vec<Option<Place>> {
        let instruction =
            |site: &&Site| Instruction { pipeline: site.pipeline, stage: site.stage, ordinal: site.instruction };
        self.preparer.places(self.variant, &job.plan, &sites.iter().map(instruction).collect::<Vec<_>>())
    }
}
