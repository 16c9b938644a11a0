//! Asks the reference about one variant: for expected values before it runs, and about the readback afterwards.

use std::time::Instant;

use super::sweep::{self, SweepPrecheck};
use crate::case::{CaseSource, Instruction, Omit, Prepared, Preparer, Variant};
use crate::judge::Mismatch;
use crate::oracle::{self, Blame, DeviceTraits, JobOrigin, NoValue, Recheck};
use crate::plan::{Job, Place, Readback};
use crate::reference::Site;
use crate::results::{Outcome, Status, Unchecked, milliseconds};
use crate::worker::Answer;

pub struct Evaluation<'a> {
    pub preparer: &'a mut Preparer,
    pub variant: &'a Variant,
    /// Known once the variant is prepared.
    is_swept: bool,
}

/// What the reference found before the device runs.
pub enum Precheck {
    /// On the values that it has none for.
    Notes(Vec<String>, Option<Unchecked>),
    Sweep(Box<SweepPrecheck>),
}

impl Precheck {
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
            Self::Sweep(precheck) => {
                let outcome = (!precheck.is_hazardous).then(device);
                precheck.settle(outcome)
            }
        }
    }
}

impl<'a> Evaluation<'a> {
    pub fn new(preparer: &'a mut Preparer, variant: &'a Variant) -> Self {
        Self { preparer, variant, is_swept: false }
    }

    /// Makes a bare shader keep the inputs that an attempt would use. If it cannot run, its case will say why.
    pub fn choose_inputs(&mut self) {
        if self.preparer.choose_inputs(self.variant, 1) {
            let _ = self.prepare();
        }
    }

    /// A job without its checks is only compiled, so the reference does not see it.
    pub fn prepare_omitting(&mut self, omit: Omit) -> Answer<(Prepared, Precheck)> {
        match omit {
            Omit::Nothing => self.prepare(),
            _ => Ok((self.preparer.prepare_omitting(self.variant, omit)?, Precheck::Notes(Vec::new(), None))),
        }
    }

    /// The variant with all its expected values.
    pub fn prepare(&mut self) -> Answer<(Prepared, Precheck)> {
        self.preparer.choose_inputs(self.variant, 0);
        let mut prepared = self.preparer.prepare(self.variant)?;
        self.is_swept = prepared.translations.is_some();
        if self.is_swept {
            let (prepared, precheck) = sweep::precheck(self, prepared)?;
            return Ok((prepared, Precheck::Sweep(Box::new(precheck))));
        }
        let (is_generated, unoptimized) =
            (self.variant.case.source == CaseSource::Generated, Preparer::unoptimized(self.variant));
        let filled = match is_generated {
            true => oracle::fill_from_one_world(&mut prepared.job, unoptimized.as_ref()),
            false => oracle::fill_expectations(&mut prepared.job),
        };
        match filled {
            Ok(notes) if is_generated && !notes.is_empty() => Err(self.error(Blame::Case, &notes.join("\n"))),
            Ok(notes) => {
                if let Some(difference) = unoptimized.and_then(|_| oracle::miss_in_one_world(&prepared.job)) {
                    return Err(self.error(Blame::Compiler, &format!("spirv-opt changes the result: {difference}")));
                }
                let (values, of) = oracle::unchecked(&prepared.job);
                Ok((prepared, Precheck::Notes(notes, (values > 0).then_some(Unchecked { values, of }))))
            }
            Err(NoValue::Unmodelled(what)) => Err(Outcome::skip(what.to_string()).into()),
            Err(NoValue::Unreliable { place, why, finding }) => {
                let (job, finding) = (&prepared.job, finding.map(|finding| *finding));
                let findings = oracle::remarks(job, finding.as_slice(), self);
                let (blame, only_here) =
                    finding.map_or((Blame::Case, String::new()), |it| oracle::blame_finding(job, &it, 0, self));
                let message = findings.iter().fold(why, |why, finding| format!("{why}: {finding}")) + &only_here;
                Err(Outcome { findings, ..Outcome::error(blame, place, &message) }.into())
            }
        }
    }

    fn error(&self, blame: Blame, message: &str) -> Box<Outcome> {
        Outcome::error(blame, Place::start_of(&self.variant.id), message).into()
    }

    pub fn on_reference(&mut self, job: &Job, seed: u64) -> Outcome {
        let started = Instant::now();
        let run = match oracle::try_on_reference(job, seed, self) {
            Ok(run) => run,
            Err(unmodelled) => return Outcome::skip(unmodelled.to_string()),
        };
        let outcome = match run.failure {
            None => self.passed(job, &run.readback),
            Some(opinion) => {
                let mut outcome = Outcome::mismatched(run.mismatches);
                if let Some(first) = opinion.findings.first() {
                    let lines = [outcome.message].into_iter().chain(opinion.findings.iter().map(ToString::to_string));
                    outcome.message = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
                    outcome.place = first.places.first().cloned();
                }
                outcome.adopt(opinion);
                outcome
            }
        };
        Outcome { notes: run.notes, driver_ms: milliseconds(started.elapsed()), ..outcome }
    }

    /// For a readback that meets the checks. A sweep has its own report of how much was compared.
    pub fn passed(&self, job: &Job, readback: &Readback) -> Outcome {
        if self.is_swept || oracle::covers_a_write(job, readback) {
            return Outcome::new(Status::Pass, None, "");
        }
        let place =
            job.checks.first().map_or_else(|| Place::start_of(&self.variant.case.file()), |it| it.place.clone());
        Outcome::error(Blame::Case, place, "no value that the shader writes is compared, so a pass would prove nothing")
    }

    /// Of a readback that does not.
    pub fn differed(
        &mut self,
        job: &Job,
        readback: &Readback,
        mismatches: Vec<Mismatch>,
        device: DeviceTraits,
    ) -> Outcome {
        match oracle::recheck(job, readback, mismatches, device, self) {
            Recheck::Wrong(mismatches) => Outcome::mismatched(mismatches),
            Recheck::NotComparable(finding) => {
                let message = format!("not comparable: the device differs from the reference, but {finding}");
                Outcome { findings: vec![finding], ..Outcome::skip(message) }
            }
        }
    }
}

impl JobOrigin for Evaluation<'_> {
    fn alternatives(&mut self, job: &Job) -> Vec<(String, Job)> {
        self.preparer.alternatives(self.variant, &job.plan)
    }

    fn places(&mut self, job: &Job, sites: &[&Site]) -> Vec<Option<Place>> {
        let instruction =
            |site: &&Site| Instruction { pipeline: site.pipeline, stage: site.stage, ordinal: site.instruction };
        self.preparer.places(self.variant, &job.plan, &sites.iter().map(instruction).collect::<Vec<_>>())
    }
}
