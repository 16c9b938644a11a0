//! Turns failures that no known bug explains into new bugs, each with a reduced case and a trigger.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::ablation::{Ablation, Finding, Suspect};
use super::ledger::{Cause, Failure, Ledger};
use super::trigger::Evidence;
use crate::generate::{Program, Recipe};
use crate::oracle::Blame;
use crate::results::{Bug, Confidence, Fingerprint, Manifest, Record, Signature};
use crate::run::{Schedule, SharedTarget};
use crate::spirv::sites::{SitePattern, Sites, Trigger};
use crate::triage::bugs::{self, Exemplar, Experiments, Publisher, Sample};
use crate::triage::reduce::{Progress, Reducer};

const MAX_TIME_OF_ONE: Duration = Duration::from_secs(300);
/// How many of the best triggers are tried on a program.
const TRIED_TRIGGERS: usize = 6;
/// Of the failures that a trigger is fitted to.
const MAX_FAILURES: usize = 300;
/// Two reduced cases that are this alike are one bug, if one trigger fits both at most so many nats worse.
const MIN_LIKENESS: f64 = 0.3;
const FOR_ONE_BUG_LESS: f64 = 4.0;

pub struct Investigator<'a> {
    shared: &'a SharedTarget,
    manifest: &'a Manifest,
    folder: &'a Path,
    pub ledger: Ledger,
    experiments: Experiments,
    time_of_one: Duration,
    say: &'a dyn Fn(&str),
}

fn sites_of(sample: Sample) -> Result<Sites> {
    Ok(Program::new(&sample.record.id.parse()?).sites().clone())
}

impl<'a> Investigator<'a> {
    /// `time` is that of the whole job.
    pub fn new(
        shared: &'a SharedTarget,
        manifest: &'a Manifest,
        folder: &'a Path,
        ledger: Ledger,
        time: Duration,
        say: &'a dyn Fn(&str),
    ) -> Self {
        let (experiments, time_of_one) =
            (Experiments::open(folder, manifest), bugs::time_of_one(time).min(MAX_TIME_OF_ONE));
        Self { shared, manifest, folder, ledger, experiments, time_of_one, say }
    }

    /// Tries the known triggers on each failure that has no bug yet.
    pub fn revisit(&mut self, schedule: &Schedule, deadline: Option<Instant>) -> Result<()> {
        let open = Vec::from_iter((0..self.ledger.failures.len()).filter(|&at| self.ledger.failures[at].is_open()));
        let mut suspects = BTreeMap::new();
        let mut ablation = |&at: &usize| {
            let failure = &self.ledger.failures[at];
            let suspects = suspects.entry(failure.fingerprint()).or_insert_with_key(|it| self.ledger.suspects(it));
            Ablation::new(failure.evidence().variant, failure.evidence().record, suspects)
        };
        let ablations = open.iter().map(&mut ablation).collect::<Result<Vec<_>>>()?;
        for (at, finding) in open.into_iter().zip(Ablation::run_all(&ablations, self.shared, schedule, deadline)?) {
            adopt(&mut self.ledger.failures[at], finding);
            self.ledger.settle(at);
        }
        Ok(())
    }

    /// The failures that are worth reducing, by their fingerprint.
    fn candidates(&self) -> BTreeMap<Fingerprint, Vec<usize>> {
        let mut pools = BTreeMap::<_, Vec<_>>::new();
        for (at, failure) in self.ledger.failures.iter().enumerate().filter(|(_, failure)| !failure.notes.is_tried) {
            let lacks_a_case = |(signature, confidence): &(Signature, Confidence)| {
                let Cause { trigger, exemplar } = &self.ledger.causes[signature];
                // A known crash only needs its trigger, so that the search can avoid it.
                *confidence == Confidence::Sure
                    && exemplar.is_none()
                    && (failure.record.unexpected || trigger.is_none())
            };
            if failure.is_open() || failure.notes.cause.as_ref().is_some_and(lacks_a_case) {
                pools.entry(failure.fingerprint()).or_default().push(at);
            }
        }
        pools
    }

    pub fn has_work(&self) -> bool {
        !self.candidates().is_empty()
    }

    /// Reduces one failure: the smallest program with the fingerprint that has had the fewest reductions.
    pub fn investigate(&mut self, schedule: &Schedule, deadline: Option<Instant>) -> Result<()> {
        let tried = |fingerprint: &Fingerprint| {
            self.ledger.failures.iter().filter(|it| it.notes.is_tried && it.fingerprint() == *fingerprint).count()
        };
        let pools = self.candidates().into_iter();
        let Some((fingerprint, pool)) = pools.min_by_key(|(it, pool)| (tried(it), Reverse(pool.len()))) else {
            return Ok(());
        };
        let rank = |&at: &usize| {
            let Record { id, outcome, .. } = self.ledger.failures[at].evidence().record;
            (outcome.blame != Some(Blame::Driver), id.parse().map_or(0, |recipe| Program::new(&recipe).statements()))
        };
        let Some(at) = pool.iter().copied().min_by_key(rank) else { return Ok(()) };

        let (sample, started) = (self.ledger.failures[at].evidence(), Instant::now());
        let is_new = self.ledger.failures[at].record.unexpected;
        if is_new && self.experiments.reduced(sample).is_none() {
            let deadline = deadline.into_iter().chain([started + self.time_of_one]).min();
            let reducer = Reducer { deadline, ..bugs::reducer(self.shared, schedule) };
            let line =
                self.experiments.make(sample, &reducer, &Progress::under(&format!("reducing {}", sample.record.id)))?;
            anyhow::ensure!(!self.shared.target.launcher.is_stopped(), "interrupted");
            (self.say)(&format!("{line}, in {:.0} s", started.elapsed().as_secs_f64()));
        }
        let left = self.left_of(sample)?;
        if left.is_some() || fingerprint.is_specific() {
            let evidence = self.evidence(pool)?;
            let trigger = self.choose_trigger(at, left.as_ref(), &evidence, schedule)?;
            let exemplar = left.is_some().then(|| self.ledger.failures[at].record.id.clone());
            self.add_cause(at, Cause { trigger, exemplar }, left.as_ref())?;
        }
        self.ledger.failures[at].notes.is_tried = true;
        self.revisit(schedule, deadline)?;
        self.ledger.spent.reducing += started.elapsed();
        self.ledger.save()
    }

    /// The sites of its reduced case.
    fn left_of(&self, sample: Sample) -> Result<Option<Sites>> {
        let launcher = self.shared.target.launcher.with_own_stop();
        Ok(self.experiments.reduced(sample).map(|reduced| bugs::sites_of(reduced, &launcher)).transpose()?.flatten())
    }

    fn evidence(&self, failures: impl IntoIterator<Item = usize>) -> Result<Evidence> {
        let failures = failures.into_iter().take(MAX_FAILURES).map(|at| sites_of(self.ledger.failures[at].evidence()));
        let passes = self.ledger.passes.iter().map(|recipe| Program::new(recipe).sites().clone()).collect();
        Ok(Evidence { failures: failures.collect::<Result<_>>()?, passes })
    }

    /// The best that the program passes without. If there is none, it may have a second bug.
    fn choose_trigger(
        &self,
        at: usize,
        left: Option<&Sites>,
        evidence: &Evidence,
        schedule: &Schedule,
    ) -> Result<Option<SitePattern>> {
        let (sample, fingerprint) = (self.ledger.failures[at].evidence(), self.ledger.failures[at].fingerprint());
        let own = sites_of(sample)?;
        let mut ranked = evidence.rank(&[&own].into_iter().chain(left).collect::<Vec<_>>());
        // Triggers that leave out the same statements would be the same experiment.
        let (recipe, mut seen): (Recipe, _) = (sample.record.id.parse()?, BTreeSet::new());
        ranked.retain(|it| {
            seen.len() < TRIED_TRIGGERS && seen.insert(Program::new(&recipe.also_without([it.clone()])).statements())
        });
        let ablation = |trigger: &SitePattern| {
            let suspect = Suspect { signature: signature(&fingerprint, trigger), trigger: trigger.clone() };
            Ablation::new(sample.variant, sample.record, &[suspect])
        };
        for triggers in ranked.chunks(schedule.jobs) {
            let ablations = triggers.iter().map(ablation).collect::<Result<Vec<_>>>()?;
            let findings = Ablation::run_all(&ablations, self.shared, schedule, None)?;
            if let Some(cure) = findings.iter().position(|finding| matches!(finding, Finding::Explained(_))) {
                return Ok(Some(triggers[cure].clone()));
            }
        }
        Ok(ranked.into_iter().next().filter(|_| left.is_some()))
    }

    fn add_cause(&mut self, at: usize, mut cause: Cause, left: Option<&Sites>) -> Result<()> {
        let (failure, fingerprint) = (&self.ledger.failures[at], self.ledger.failures[at].fingerprint());
        let mut own = match (&failure.notes.cause, &cause.trigger) {
            (Some((specific, _)), _) => specific.clone(),
            (None, Some(trigger)) => signature(&fingerprint, trigger),
            (None, None) => Signature::new(&fingerprint, Trigger::default(), &[failure.record.id.clone()].into()),
        };
        if let (None, Some(trigger), Some(left)) = (&failure.notes.cause, &cause.trigger, left)
            && let Some((earlier, wider)) = self.same_bug(at, trigger, left)?
        {
            own = signature(&fingerprint, &wider);
            let members = self.ledger.failures.iter_mut().filter_map(|failure| failure.notes.cause.as_mut());
            members.filter(|(signature, _)| *signature == earlier).for_each(|(signature, _)| *signature = own.clone());
            cause = Cause { trigger: Some(wider), ..self.ledger.causes.shift_remove(&earlier).unwrap_or(cause) };
        }
        let trigger = cause.trigger.as_ref().map(|it| format!(", from {it}")).filter(|_| fingerprint.is_specific());
        (self.say)(&format!("{own}{}", trigger.unwrap_or_default()));
        self.ledger.failures[at].notes.cause = Some((own.clone(), Confidence::Sure));
        self.ledger.causes.insert(own, cause);
        Ok(())
    }

    /// An earlier bug whose trigger was too narrow, and the trigger that covers both.
    fn same_bug(&self, at: usize, trigger: &SitePattern, left: &Sites) -> Result<Option<(Signature, SitePattern)>> {
        let (failures, new) = (&self.ledger.failures, &self.ledger.failures[at]);
        let is_open_alike =
            |&other: &usize| failures[other].is_open() && failures[other].fingerprint() == new.fingerprint();
        for Suspect { signature, trigger: earlier } in self.ledger.suspects(&new.fingerprint()) {
            let exemplar = self.ledger.causes[&signature].exemplar.as_ref();
            let Some(old) = failures.iter().find(|failure| Some(&failure.record.id) == exemplar) else { continue };
            let Some(old_left) = self.left_of(old.evidence())? else { continue };
            if Exemplar::new(0, left).likeness(&Exemplar::new(0, &old_left)) < MIN_LIKENESS {
                continue;
            }
            let evidence =
                self.evidence(self.ledger.members(&signature).chain((0..failures.len()).filter(is_open_alike)))?;
            let examples = [left, &old_left, &sites_of(new.evidence())?, &sites_of(old.evidence())?];
            let is_wider = |it: &SitePattern| it.covers(trigger) && it.covers(&earlier);
            let wider = evidence.rank(&examples).into_iter().find(is_wider);
            let apart = evidence.score(&[trigger, &earlier]);
            if let Some(wider) = wider.filter(|wider| evidence.score(&[wider]) + FOR_ONE_BUG_LESS >= apart) {
                return Ok(Some((signature, wider)));
            }
        }
        Ok(None)
    }

    /// Writes `bugs.json` and the bugs' folders.
    pub fn publish(&self, schedule: &Schedule) -> Result<Vec<Bug>> {
        let (samples, groups) = self.ledger.groups();
        let mut left = HashMap::new();
        for sample in groups.iter().flat_map(|group| &group.exemplars).map(|&at| samples[at]) {
            left.extend(self.left_of(sample)?.map(|sites| (sample.record.id.as_str(), sites)));
        }
        let publisher = Publisher {
            manifest: self.manifest,
            records: &[],
            samples: &samples,
            experiments: &self.experiments,
            left: &left,
            launcher: &self.shared.target.launcher.with_own_stop(),
            reducer: &bugs::reducer(self.shared, schedule),
            say: self.say,
        };
        publisher.publish(groups, self.folder)
    }
}

/// It holds only for generated programs. One site is too little to excuse a failure that no experiment has checked.
fn signature(fingerprint: &Fingerprint, trigger: &SitePattern) -> Signature {
    Signature::new(fingerprint, Trigger(vec![trigger.clone()]), &[Recipe::CASE.into()].into())
}

pub fn adopt(failure: &mut Failure, finding: Finding) {
    match finding {
        Finding::Explained(signature) => failure.notes.cause = Some((signature, Confidence::Likely)),
        Finding::Remains(witness) => failure.set_witness(*witness),
        Finding::Nothing => {}
    }
}
