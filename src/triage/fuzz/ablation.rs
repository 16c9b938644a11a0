//! Finds out which known bug a program has, by running it again without one trigger after another.

use std::sync::OnceLock;
use std::time::Instant;

use anyhow::Result;

use crate::case::Variant;
use crate::generate::{Program, Recipe};
use crate::results::{Fingerprint, Outcome, Record, Signature, Status};
use crate::run::{Schedule, SharedTarget, Tester};
use crate::spirv::sites::{SitePattern, is_notable};
use crate::triage::bugs::Sample;

/// How often a form must pass, if the program itself has always failed and if it has not.
const PASSES: usize = 2;
const PASSES_AFTER_A_FLAKE: usize = 12;
const MORE_TIME: f64 = 4.0;

/// A bug that may be the cause.
#[derive(Clone)]
pub struct Suspect {
    pub signature: Signature,
    pub trigger: SitePattern,
}

impl Suspect {
    /// The bug needs each of these. An ordinary operation is also in lines that no program can do without.
    fn needs(&self) -> impl Iterator<Item = &SitePattern> {
        let others = self.signature.trigger.0.iter().filter(|it| **it != self.trigger && is_notable(&it.operation));
        [&self.trigger].into_iter().chain(others)
    }
}

pub struct Ablation<'a> {
    sample: Sample<'a>,
    suspects: Vec<Suspect>,
    /// A place for each form of the program that may be run. A tester borrows them for as long as it lives.
    forms: Vec<OnceLock<Variant>>,
}

/// A form of the program that still fails.
pub type Witness = Box<(Variant, Record)>;

pub enum Finding {
    /// It loses its failure without any one pattern of this bug's trigger. What it then fails with is one of `others`.
    Explained { signature: Signature, others: Vec<Signature>, is_flaky: bool },
    /// This form of it has a bug that the baseline lacks: `cause`, or one of no suspect. `others` are its other bugs.
    Remains { witness: Witness, cause: Option<Signature>, others: Vec<Signature> },
    /// It has no suspect's trigger, or the experiment said nothing.
    Nothing,
}

/// A suspect that the program has lost a symptom without.
struct Culprit<'s> {
    signature: &'s Signature,
    symptom: Fingerprint,
    /// The last form that had the symptom, unless that is the program itself.
    form: Option<(&'s Variant, Outcome)>,
}

fn signatures(culprits: &[Culprit]) -> Vec<Signature> {
    culprits.iter().map(|it| it.signature.clone()).collect()
}

impl<'a> Ablation<'a> {
    pub fn new(sample: Sample<'a>, suspects: Vec<Suspect>) -> Self {
        let forms = suspects.iter().flat_map(Suspect::needs).map(|_| OnceLock::new()).collect();
        Self { sample, suspects, forms }
    }

    /// Those that are left at the `deadline` find nothing.
    pub fn run_all(
        all: &[Self],
        shared: &SharedTarget,
        schedule: &Schedule,
        deadline: Option<Instant>,
    ) -> Result<Vec<Finding>> {
        shared.map(schedule.jobs, all, |tester, ablation| match deadline.is_some_and(|it| Instant::now() >= it) {
            true => Ok(Finding::Nothing),
            false => ablation.run(tester, schedule),
        })
    }

    /// A form that still fails is free of its suspect, so the next suspect is tried on that form. One bug can hide
    /// another, so the next is one that fits the way in which that form fails.
    fn run<'s>(&'s self, tester: &mut Tester<'_, 's>, schedule: &Schedule) -> Result<Finding> {
        let Sample { variant, record } = self.sample;
        let mut recipe: Recipe = variant.id.parse()?;
        let whole = Program::new(&recipe);
        // Unless a hang is what it looks for, a slow pass must not be taken for one.
        let timeout =
            variant.case.timeout.map(|seconds| if record.outcome.is_hang() { seconds } else { MORE_TIME * seconds });
        let Some(symptom) = Fingerprint::of(&record.outcome) else { return Ok(Finding::Nothing) };
        let mut trial = Trial { tester, schedule, sample: self.sample, symptom, is_flaky: None };
        let (mut untried, mut places) = (Vec::from_iter(&self.suspects), self.forms.iter());
        let (mut last, mut culprits) = (None, Vec::new());
        'suspects: while let Some(at) = untried.iter().position(|it| it.signature.fits(&trial.symptom)) {
            let suspect @ Suspect { signature, trigger } = untried.remove(at);
            // A baseline's signature may have patterns that only the real SPIR-V shows.
            let could_match = record.signature.as_ref() == Some(signature) || signature.trigger.is_in(whole.sites());
            if !could_match || !trigger.is_in(whole.sites()) {
                continue;
            }
            let (needs, left) = (suspect.needs().filter(|it| it.is_in(whole.sites())), Program::new(&recipe));
            let needs = Vec::from_iter(needs);
            if !needs.iter().all(|it| it.is_in(left.sites())) {
                continue;
            }
            let mut uncovered = None;
            for (pattern, place) in needs.into_iter().zip(&mut places) {
                let without = recipe.also_without([pattern.clone()]);
                let form = place.get_or_init(|| Variant::generated(&without, timeout));
                let Some(outcome) = trial.objection(form)? else { continue };
                if let Some(other) = Fingerprint::of(&outcome).filter(|it| *it != trial.symptom) {
                    // Whatever the remaining patterns show, this failure must not be lost.
                    if !self.suspects.iter().any(|it| it.signature.fits(&other)) {
                        let others = signatures(&culprits).into_iter().chain([signature.clone()]).collect();
                        return Ok(Finding::Remains { witness: trial.witness((form, outcome)), cause: None, others });
                    }
                    uncovered.get_or_insert((other, without, (form, outcome)));
                } else {
                    (recipe, last) = (without, outcome.status.is_failure().then_some((form, outcome)));
                    continue 'suspects;
                }
            }
            culprits.push(Culprit { signature, symptom: trial.symptom.clone(), form: last.take() });
            let Some((other, without, form)) = uncovered else { return trial.conclude(culprits) };
            // A symptom that comes back was never explained.
            culprits.truncate(culprits.iter().position(|it| it.symptom == other).unwrap_or(usize::MAX));
            (trial.symptom, recipe, last) = (other, without, Some(form));
        }
        let Some(form) = last else { return Ok(Finding::Nothing) };
        Ok(Finding::Remains { witness: trial.witness(form), cause: None, others: signatures(&culprits) })
    }
}

/// Runs the forms of one failure.
struct Trial<'t, 'r, 's> {
    tester: &'t mut Tester<'r, 's>,
    schedule: &'t Schedule,
    sample: Sample<'s>,
    /// Of the last form that failed.
    symptom: Fingerprint,
    /// `None` until it matters.
    is_flaky: Option<bool>,
}

impl<'s> Trial<'_, '_, 's> {
    fn attempt(&mut self, variant: &'s Variant) -> Result<Outcome> {
        self.tester.attempt(variant, variant.timeout_or(self.schedule.timeout), false)
    }

    fn witness(&mut self, (variant, mut outcome): (&'s Variant, Outcome)) -> Witness {
        self.tester.blame(variant, &mut outcome, variant.timeout_or(self.schedule.timeout));
        outcome.sites.clear();
        let record =
            Record { id: variant.id.clone(), status: outcome.status, unexpected: true, outcome, ..Record::default() };
        Box::new((variant.clone(), record))
    }

    /// There is at least one, and each hides the next. A bug that the baseline lacks matters most.
    fn conclude(&mut self, mut culprits: Vec<Culprit<'s>>) -> Result<Finding> {
        let is_new = |it: &Culprit| self.schedule.baseline.signatures().all(|known| known != it.signature);
        let at = culprits.iter().position(is_new).unwrap_or(0);
        let Culprit { signature, form, .. } = culprits.remove(at);
        let (signature, others) = (signature.clone(), signatures(&culprits));
        Ok(match form.filter(|_| at > 0) {
            Some(form) => Finding::Remains { witness: self.witness(form), cause: Some(signature), others },
            None if at > 0 => Finding::Nothing,
            None => Finding::Explained { signature, others, is_flaky: self.is_flaky()? },
        })
    }

    /// A pass says little about a program that sometimes passes as it is. A hang costs too much to repeat.
    fn is_flaky(&mut self) -> Result<bool> {
        let Sample { variant, record: Record { outcome, .. } } = self.sample;
        let is_flaky = match self.is_flaky {
            Some(is_flaky) => is_flaky,
            None => outcome.status == Status::Flake || !outcome.is_hang() && self.attempt(variant)?.status.is_success(),
        };
        Ok(*self.is_flaky.insert(is_flaky))
    }

    /// `None` if the form has lost the failure.
    fn objection(&mut self, form: &'s Variant) -> Result<Option<Outcome>> {
        let mut passes = 0;
        while passes == 0 || passes < if self.is_flaky()? { PASSES_AFTER_A_FLAKE } else { PASSES } {
            let outcome = self.attempt(form)?;
            // Its findings are the freedoms that explain every difference.
            let is_within_freedoms = outcome.status == Status::Skip && !outcome.findings.is_empty();
            // The program did not have this crash, so it now gets past its own failure.
            let is_known_crash = Fingerprint::of(&outcome).is_some_and(|it| it.is_specific() && it != self.symptom)
                && !self.schedule.baseline.judge(&form.id, &outcome).unexpected;
            if !(outcome.status.is_success() || is_within_freedoms || is_known_crash) {
                return Ok(Some(outcome));
            }
            passes += 1;
        }
        Ok(None)
    }
}
