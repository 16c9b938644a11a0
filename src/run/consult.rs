//! What a worker asks of the reference: expected values, a verdict, or the blame for a device's failure.

use std::time::Instant;

use super::record::milliseconds;
use super::sweep::{self, Preview};
use super::{Blame, Outcome, Status, Unchecked};
use crate::case::{Instruction, Prepared, Preparer, Variant};
use crate::judge::{self, DeviceTraits, Mismatch, NoValue, Opinion, Origin, Recheck, Symptom};
use crate::plan::{Job, Place, Readback};
use crate::reference::Site;

pub(super) struct Consultation<'a> {
    pub preparer: &'a mut Preparer,
    pub variant: &'a Variant,
    /// Known once the variant is prepared.
    is_swept: bool,
}

/// What the reference adds to a device's outcome.
pub(super) enum Foresight {
    /// On the values that it has none for.
    Notes(Vec<String>, Option<Unchecked>),
    Sweep(Box<Preview>),
}

impl Foresight {
    /// Calls `device` only if the variant is safe to run.
    pub fn outcome(self, device: impl FnOnce() -> Outcome) -> Outcome {
        match self {
            Self::Notes(notes, unchecked) => {
                let mut outcome = device();
                if outcome.status == Status::Error {
                    notes.iter().for_each(|note| outcome.message += &format!("\n{note}"));
                }
                outcome.notes.splice(0..0, notes);
                Outcome { unchecked: unchecked.filter(|_| outcome.status != Status::Skip), ..outcome }
            }
            Self::Sweep(preview) => {
                let outcome = (!preview.is_hazardous).then(device);
                preview.settle(outcome)
            }
        }
    }
}

impl<'a> Consultation<'a> {
    pub fn new(preparer: &'a mut Preparer, variant: &'a Variant) -> Self {
        Self { preparer, variant, is_swept: false }
    }

    /// The variant with all its expected values.
    pub fn prepare(&mut self) -> Result<(Prepared, Foresight), Box<Outcome>> {
        self.preparer.choose_inputs(self.variant, 0);
        let mut prepared = self.preparer.prepare(self.variant).map_err(Outcome::from)?;
        self.is_swept = prepared.translations.is_some();
        if self.is_swept {
            let (prepared, preview) = sweep::preview(self, prepared)?;
            return Ok((prepared, Foresight::Sweep(Box::new(preview))));
        }
        match judge::fill_expectations(&mut prepared.job) {
            Ok(notes) => {
                let (values, of) = judge::unchecked(&prepared.job);
                Ok((prepared, Foresight::Notes(notes, (values > 0).then_some(Unchecked { values, of }))))
            }
            Err(NoValue::Unmodelled(what)) => Err(Outcome::new(Status::Skip, None, what.to_string()).into()),
            Err(NoValue::Unreliable { place, why, finding }) => {
                let (job, finding) = (&prepared.job, finding.map(|finding| *finding));
                let findings = judge::remarks(job, finding.as_slice(), self);
                let (blame, only_here) =
                    finding.map_or((Blame::Case, String::new()), |it| judge::blame_finding(job, &it, 0, self));
                let message = findings.iter().fold(why, |why, finding| format!("{why}: {finding}")) + &only_here;
                Err(Outcome { findings, ..Outcome::error(blame, place, &message) }.into())
            }
        }
    }

    pub fn verdict(&mut self, job: &Job, seed: u64) -> Outcome {
        let started = Instant::now();
        let trial = match judge::try_on_reference(job, seed, self) {
            Ok(trial) => trial,
            Err(unmodelled) => return Outcome::new(Status::Skip, None, unmodelled.to_string()),
        };
        let outcome = match trial.failure {
            None => self.passed(job, &trial.readback),
            Some(opinion) => {
                let mut outcome = Outcome::mismatched(trial.mismatches);
                if let Some(first) = opinion.findings.first() {
                    let lines = [outcome.message].into_iter().chain(opinion.findings.iter().map(ToString::to_string));
                    outcome.message = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
                    outcome.place = first.places.first().cloned();
                }
                outcome.adopt(opinion);
                outcome
            }
        };
        Outcome { notes: trial.notes, driver_ms: milliseconds(started.elapsed()), ..outcome }
    }

    /// Of a readback that meets the checks. A sweep says by itself how much that is worth.
    pub fn passed(&self, job: &Job, readback: &Readback) -> Outcome {
        if self.is_swept || judge::covers_a_write(job, readback) {
            return Outcome::new(Status::Pass, None, "");
        }
        let place =
            job.checks.first().map_or_else(|| Place::start_of(&self.variant.case.file()), |it| it.place.clone());
        Outcome::error(Blame::Case, place, "no value that the shader writes is compared, so a pass would show nothing")
    }

    /// Of a readback that does not.
    pub fn differed(
        &mut self,
        job: &Job,
        readback: &Readback,
        mismatches: Vec<Mismatch>,
        device: DeviceTraits,
    ) -> Outcome {
        match judge::recheck(job, readback, mismatches, device, self) {
            Recheck::Wrong(mismatches) => Outcome::mismatched(mismatches),
            Recheck::NotComparable(finding) => {
                let message = format!("not comparable: the device differs from the reference, but {finding}");
                Outcome { findings: vec![finding], ..Outcome::new(Status::Skip, None, message) }
            }
        }
    }

    pub fn opinion(&mut self, symptom: &Symptom, seed: u64, device: DeviceTraits) -> Opinion {
        match self.prepare() {
            Ok((prepared, _)) => judge::blame(&prepared.job, symptom, seed, device, self),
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
