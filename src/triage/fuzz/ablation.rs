//! Finds out which known bug a program has, by running it again without one trigger after another.

use std::time::Instant;

use anyhow::Result;

use crate::case::Variant;
use crate::generate::{Program, Recipe};
use crate::results::{Fingerprint, Outcome, Record, Signature, Status};
use crate::run::{Schedule, SharedTarget, Tester};
use crate::spirv::sites::SitePattern;

/// How often a program must pass if the original failed only sometimes.
const RUNS_AFTER_A_FLAKE: u32 = 8;
const MORE_TIME: f64 = 4.0;

/// A bug that may be the cause.
#[derive(Clone)]
pub struct Suspect {
    pub signature: Signature,
    pub trigger: SitePattern,
}

pub struct Ablation {
    /// Each lacks the trigger of its suspect, and those of all the earlier ones.
    steps: Vec<(Signature, Variant)>,
    runs: u32,
}

pub enum Finding {
    /// Without this bug's trigger, it passes.
    Explained(Signature),
    /// This form of it has no suspect's trigger, and still fails.
    Remains(Box<(Variant, Record)>),
    /// It has no suspect's trigger, or the experiment said nothing.
    Nothing,
}

impl Ablation {
    pub fn new(variant: &Variant, record: &Record, suspects: &[Suspect]) -> Result<Self> {
        let (mut recipe, mut steps): (Recipe, _) = (variant.id.parse()?, Vec::new());
        let mut program = Program::new(&recipe);
        // A baseline's signature may have further patterns, some of which only the real SPIR-V shows.
        let could_match = |it: &&Suspect| {
            record.signature.as_ref() == Some(&it.signature) || it.signature.trigger.is_in(program.sites())
        };
        // Unless a hang is what it looks for, a slow pass must not be taken for one.
        let timeout =
            variant.case.timeout.map(|seconds| if record.outcome.is_hang() { seconds } else { MORE_TIME * seconds });
        for Suspect { signature, trigger } in Vec::from_iter(suspects.iter().filter(could_match)) {
            if trigger.is_in(program.sites()) {
                recipe = recipe.also_without([trigger.clone()]);
                program = Program::new(&recipe);
                steps.push((signature.clone(), Variant::generated(&recipe, timeout)));
            }
        }
        Ok(Self { steps, runs: if record.outcome.status == Status::Flake { RUNS_AFTER_A_FLAKE } else { 1 } })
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

    fn run<'s>(&'s self, tester: &mut Tester<'_, 's>, schedule: &Schedule) -> Result<Finding> {
        let mut last = None;
        for (signature, variant) in &self.steps {
            let timeout = variant.timeout_or(schedule.timeout);
            let mut outcomes = (0..self.runs).map(|_| tester.attempt(variant, timeout, false));
            match outcomes.find(|outcome| !outcome.as_ref().is_ok_and(|it| it.status.is_success())).transpose()? {
                None => return Ok(Finding::Explained(signature.clone())),
                // It no longer fails in the first way, as far as a known crash or a freedom lets that be seen.
                Some(outcome) if outcome.status == Status::Skip || is_known_crash(variant, &outcome, schedule) => {
                    return Ok(Finding::Explained(signature.clone()));
                }
                Some(outcome) => last = Some((variant, outcome)).filter(|(_, outcome)| outcome.status.is_failure()),
            }
        }
        let Some((variant, mut outcome)) = last else { return Ok(Finding::Nothing) };
        tester.blame(variant, &mut outcome, variant.timeout_or(schedule.timeout));
        outcome.sites.clear();
        let record =
            Record { id: variant.id.clone(), status: outcome.status, unexpected: true, outcome, ..Record::default() };
        Ok(Finding::Remains(Box::new((variant.clone(), record))))
    }
}

fn is_known_crash(variant: &Variant, outcome: &Outcome, schedule: &Schedule) -> bool {
    Fingerprint::of(outcome).is_some_and(|it| it.is_specific())
        && !schedule.baseline.judge(&variant.id, outcome).unexpected
}
