//! Looks for a variant that kills a fault, with as few runs as it can.

use std::collections::HashMap;

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};
use vkassay::case::{Preparer, Variant};
use vkassay::judge::{Verdict, judge};
use vkassay::plan::{Job, Pipeline, Plan, Program};
use vkassay::shader::{Language, Shader};
use vkassay::worker::attempt::Evaluation;

use crate::device::{Answer, Device};
use crate::faults::{Census, Fault};

/// A fault that is marked unobservable still gets this many tries, in case the mark is wrong.
const TOKEN_TRIES: usize = 5;
/// Each mutant that breaks may cost a whole timeout.
const MAX_BROKEN: usize = 4;

pub enum Fate {
    /// This variant passes as it is, and gives wrong values with the fault.
    Killed(String),
    Survived,
    /// Every variant with a site needs something that the device lacks.
    Unsupported,
    /// A bug of the harness: the variant, and what spirv-val says of its mutant.
    Invalid(String, String),
}

pub struct Pursuit {
    pub fault: Fault,
    pub fate: Fate,
    /// Mutants that ran, those that crashed or hung among them.
    pub tries: usize,
    pub broken: usize,
}

impl Pursuit {
    pub fn is_acceptable(&self) -> bool {
        match self.fate {
            Fate::Killed(_) | Fate::Unsupported => true,
            Fate::Survived => self.fault.unobservable().is_some(),
            Fate::Invalid(..) => false,
        }
    }
}

struct Original {
    job: Job,
    censuses: Vec<Census>,
    /// Unmutated. It is asked only once a mutant has failed.
    passes: Option<bool>,
    is_skipped: bool,
}

pub struct Hunt {
    variants: Vec<Variant>,
    /// One for each case file, since a preparer keeps only its last.
    preparers: HashMap<String, Preparer>,
    /// By position in `variants`; `None` if it cannot be prepared.
    originals: HashMap<usize, Option<Original>>,
    /// The variants that have killed a fault of the rewrite in hand, which often kill the next.
    killers: (&'static str, IndexSet<usize>),
    /// How many of those faults each case file has killed.
    scores: HashMap<String, usize>,
    device: Device,
    max_tries: usize,
}

impl Hunt {
    pub fn new(mut variants: Vec<Variant>, device: Device, max_tries: usize) -> Self {
        // Neighbours in a matrix are alike, and tend to miss the same faults.
        fastrand::Rng::with_seed(1).shuffle(&mut variants);
        let (preparers, originals, scores) = Default::default();
        Self { variants, preparers, originals, killers: Default::default(), scores, device, max_tries }
    }

    pub fn pursue(&mut self, fault: Fault) -> Result<Pursuit> {
        if self.killers.0 != fault.rewrite.name {
            self.killers = (fault.rewrite.name, IndexSet::new());
            self.scores.clear();
        }
        let cap = if fault.unobservable().is_some() { TOKEN_TRIES.min(self.max_tries) } else { self.max_tries };
        let mut pursuit = Pursuit { fault, fate: Fate::Survived, tries: 0, broken: 0 };
        let mut skipped = false;
        let mut queues = self.queues();
        while !queues.is_empty() {
            let mut spent = Vec::new();
            for (file, queue) in queues.iter_mut().enumerate() {
                if pursuit.tries >= cap || pursuit.broken >= MAX_BROKEN {
                    return Ok(pursuit);
                }
                let Some((at, mutant)) = std::iter::from_fn(|| queue.pop()).find_map(|at| {
                    let original = self.original(at).filter(|original| original.passes != Some(false))?;
                    let has_site = original.censuses.iter().any(|census| pursuit.fault.may_apply(census));
                    skipped |= has_site && original.is_skipped;
                    (has_site && !original.is_skipped)
                        .then(|| Some((at, mutate(&original.job.plan, &pursuit.fault)?)))?
                }) else {
                    spent.push(file);
                    continue;
                };
                skipped |= !self.attempt(at, mutant, &mut pursuit)?;
                if !matches!(pursuit.fate, Fate::Survived) {
                    return Ok(pursuit);
                }
            }
            spent.into_iter().rev().for_each(|file| drop(queues.remove(file)));
        }
        if skipped && pursuit.tries == 0 {
            pursuit.fate = Fate::Unsupported;
        }
        Ok(pursuit)
    }

    /// A stack of variants for each case file, with the likeliest killers first.
    fn queues(&self) -> Vec<Vec<usize>> {
        let mut files: IndexMap<&str, Vec<usize>> = IndexMap::new();
        for (at, variant) in self.variants.iter().enumerate() {
            files.entry(&variant.case.id).or_default().push(at);
        }
        files.sort_by_cached_key(|&file, _| std::cmp::Reverse(self.scores.get(file).copied().unwrap_or(0)));
        files.values_mut().for_each(|queue| queue.sort_by_key(|at| self.killers.1.contains(at)));
        files.into_values().collect()
    }

    fn original(&mut self, at: usize) -> Option<&Original> {
        let variant = &self.variants[at];
        let original = self.originals.entry(at).or_insert_with(|| {
            let prepared =
                Evaluation::new(self.preparers.entry(variant.case.id.clone()).or_default(), variant).prepare();
            let mut job = prepared.inspect_err(|_| eprintln!("note: {} cannot be prepared", variant.id)).ok()?.0.job;
            let censuses = programs(&mut job.plan).map(|program| Census::of(&program.words)).collect();
            Some(Original { job, censuses, passes: None, is_skipped: false })
        });
        original.as_ref()
    }

    /// Returns false if the device cannot run the variant.
    fn attempt(&mut self, at: usize, mutant: Result<Plan, String>, pursuit: &mut Pursuit) -> Result<bool> {
        let variant = &self.variants[at];
        let Some(Some(original)) = self.originals.get_mut(&at) else { return Ok(false) };
        let plan = match mutant {
            Ok(plan) => plan,
            Err(complaint) => {
                pursuit.fate = Fate::Invalid(variant.id.clone(), complaint);
                return Ok(true);
            }
        };
        let (preparer, traits) = (self.preparers.entry(variant.case.id.clone()).or_default(), self.device.traits);
        // As in a run, a difference that a driver's freedom explains is no failure.
        let mut passes = |answer: &Answer| {
            let Answer::Ran(got) = answer else { return false };
            let Verdict::Fail(mismatches) = judge(&original.job, got) else { return true };
            !Evaluation::new(preparer, variant).differed(&original.job, got, mismatches, traits).status.is_failure()
        };
        let answer = self.device.execute(&plan)?;
        if matches!(answer, Answer::Skipped) {
            original.is_skipped = true;
            return Ok(false);
        }
        if !passes(&answer) {
            if original.passes.is_none() {
                original.passes = Some(passes(&self.device.execute(&original.job.plan)?));
            }
            if original.passes == Some(false) {
                return Ok(true);
            } else if matches!(answer, Answer::Broke) {
                pursuit.broken += 1;
            } else {
                pursuit.fate = Fate::Killed(variant.id.clone());
                self.killers.1.insert(at);
                *self.scores.entry(variant.case.id.clone()).or_default() += 1;
            }
        }
        pursuit.tries += 1;
        Ok(true)
    }
}

fn programs(plan: &mut Plan) -> impl Iterator<Item = &mut Program> {
    plan.pipelines.iter_mut().flat_map(Pipeline::programs_mut)
}

/// `None` if the fault changes nothing; `Err` if spirv-val rejects what it makes.
fn mutate(plan: &Plan, fault: &Fault) -> Option<Result<Plan, String>> {
    let (mut mutant, mut changed) = (plan.clone(), false);
    for program in programs(&mut mutant) {
        let Some(words) = fault.apply(&program.words) else { continue };
        if let Err(error) = Shader::parse(Language::Binary, bytemuck::cast_slice(&words)) {
            return Some(Err(error.to_string()));
        }
        (program.words, changed) = (words, true);
    }
    changed.then_some(Ok(mutant))
}
