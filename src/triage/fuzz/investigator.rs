//! Turns failures that no known bug explains into new bugs, each with a reduced case and a trigger.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::ablation::{Ablation, Finding, Suspect};
use super::ledger::{Cause, Failure, Ledger};
use super::trigger::{Evidence, prior};
use crate::generate::{Program, Recipe};
use crate::oracle::Blame;
use crate::results::{Bug, Confidence, Fingerprint, Manifest, Record, Signature};
use crate::run::{Schedule, SharedTarget};
use crate::spirv::sites::{SitePattern, Sites, Trigger};
use crate::triage::bugs::{self, Experiments, Publisher, Sample};
use crate::triage::reduce::{Progress, Reducer};

const MAX_TIME_OF_ONE: Duration = Duration::from_secs(300);
/// For one fingerprint, of reductions that give no trigger. Each doubling of its failures earns one more.
const MIN_TRIES: usize = 4;
/// How many of the best triggers are tried on a program.
const TRIED_TRIGGERS: usize = 6;
/// Of the failures that a trigger is fitted to.
const MAX_FAILURES: usize = 300;
/// One trigger may replace two if it fits this many nats worse, and this many more for each failure.
const FOR_ONE_BUG_LESS: f64 = 5.0;
const FOR_A_FAILURE: f64 = 0.4;
/// A reduced case has one of these only if its bug needs it. An atomic or a loop may be there just to show a value.
const SEPARATE_FAMILIES: [&str; 4] = ["discard", "barrier", "derivative", "subgroup"];
/// So many of each bug's programs must pass without it.
const TRIED_MEMBERS: usize = 4;
/// A crash gets another trigger if over a quarter of so many of its latest programs lack their own.
const LATEST_MEMBERS: usize = 12;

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
        // Experiments that keep leading nowhere must not take the time of the rest.
        let has_no_trigger = |(signature, _): &(Signature, Confidence)| self.ledger.causes[signature].trigger.is_none();
        let fruitless = self
            .ledger
            .failures
            .iter()
            .filter(|it| it.notes.is_tried && it.notes.cause.as_ref().is_none_or(has_no_trigger));
        let fruitless: Vec<_> = fruitless.map(Failure::fingerprint).collect();
        pools.retain(|own, pool| {
            fruitless.iter().filter(|it| *it == own).count() < MIN_TRIES + pool.len().ilog2() as usize
        });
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
            self.add_cause(at, Cause { trigger, exemplar }, schedule)?;
        }
        self.ledger.failures[at].notes.is_tried = true;
        self.revisit(schedule, deadline)?;
        self.ledger.spent.reducing += started.elapsed();
        self.ledger.save()
    }

    /// A crash is known by its stack, so a program that has it without its trigger shows that the trigger is wrong.
    pub fn refit_triggers(&mut self) -> Result<()> {
        let failures = &self.ledger.failures;
        let mut refitted = Vec::new();
        for (signature, Cause { trigger, .. }) in &self.ledger.causes {
            let members = Vec::from_iter(self.ledger.members(signature));
            let is_crash = members.first().is_some_and(|&at| failures[at].fingerprint().is_specific());
            let Some(trigger) = trigger.as_ref().filter(|_| is_crash) else { continue };
            let latest = members.iter().rev().take(LATEST_MEMBERS).map(|&at| sites_of(failures[at].evidence()));
            let latest = latest.collect::<Result<Vec<_>>>()?;
            if 4 * latest.iter().filter(|sites| !trigger.is_in(sites)).count() > LATEST_MEMBERS {
                let best = self.evidence(members)?.rank(&Vec::from_iter(&latest)).into_iter().next();
                refitted.extend(best.map(|best| (signature.clone(), best)));
            }
        }
        for (signature, trigger) in refitted {
            self.ledger.causes[&signature].trigger = Some(trigger);
        }
        Ok(())
    }

    /// Reduces again each bug's case that the time cut short, if there is now much more of it.
    pub fn finish_reductions(&mut self, schedule: &Schedule, deadline: Instant) -> Result<()> {
        let is_exemplar =
            |it: &&Failure| self.ledger.causes.values().any(|cause| cause.exemplar.as_ref() == Some(&it.record.id));
        for sample in self.ledger.failures.iter().filter(is_exemplar).map(Failure::evidence) {
            let time = self.time_of_one.min(deadline.saturating_duration_since(Instant::now()));
            if self.experiments.is_worth_making(sample, time) && !self.shared.target.launcher.is_stopped() {
                let reducer = Reducer { deadline: Some(Instant::now() + time), ..bugs::reducer(self.shared, schedule) };
                (self.say)(&self.experiments.make(sample, &reducer, &Progress::under(&sample.record.id))?);
            }
        }
        Ok(())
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
        let sample = self.ledger.failures[at].evidence();
        let own = sites_of(sample)?;
        let mut ranked = evidence.rank(&[&own].into_iter().chain(left).collect::<Vec<_>>());
        // Triggers that leave out the same statements would be the same experiment.
        let (recipe, mut seen): (Recipe, _) = (sample.record.id.parse()?, BTreeSet::new());
        ranked.retain(|it| {
            seen.len() < TRIED_TRIGGERS && seen.insert(Program::new(&recipe.also_without([it.clone()])).statements())
        });
        for trigger in &ranked {
            if self.cures(trigger, &[at], schedule)? {
                return Ok(Some(trigger.clone()));
            }
        }
        Ok(ranked.into_iter().next().filter(|_| left.is_some()))
    }

    /// Whether each of these failures has the trigger, and passes without it.
    fn cures(&self, trigger: &SitePattern, failures: &[usize], schedule: &Schedule) -> Result<bool> {
        let ablation = |&at: &usize| {
            let (failure, trigger) = (&self.ledger.failures[at], trigger.clone());
            let suspect = Suspect { signature: signature(&failure.fingerprint(), &trigger), trigger };
            Ablation::new(failure.evidence().variant, failure.evidence().record, &[suspect])
        };
        let ablations = failures.iter().map(ablation).collect::<Result<Vec<_>>>()?;
        let findings = Ablation::run_all(&ablations, self.shared, schedule, None)?;
        Ok(findings.iter().all(|finding| matches!(finding, Finding::Explained(_))))
    }

    fn add_cause(&mut self, at: usize, cause: Cause, schedule: &Schedule) -> Result<()> {
        let (failure, fingerprint) = (&self.ledger.failures[at], self.ledger.failures[at].fingerprint());
        let mut own = match (&failure.notes.cause, &cause.trigger) {
            (Some((specific, _)), _) => specific.clone(),
            (None, Some(trigger)) => signature(&fingerprint, trigger),
            (None, None) => Signature::new(&fingerprint, Trigger::default(), &[failure.record.id.clone()].into()),
        };
        self.ledger.failures[at].notes.cause = Some((own.clone(), Confidence::Sure));
        self.ledger.causes.insert(own.clone(), cause);
        let mut news = if self.ledger.failures[at].record.unexpected { "a new bug" } else { "a known bug" };
        while let Some((other, wider)) = self.same_bug(&own, &fingerprint, schedule)? {
            let joined = signature(&fingerprint, &wider);
            self.ledger.join([&other, &own], &joined, wider);
            (own, news) = (joined, "an earlier bug, whose signature is now");
        }
        (self.say)(&format!("{news}: {own}"));
        Ok(())
    }

    /// The first trigger that is found for a bug is often too narrow. This returns another bug, with a trigger that
    /// fits both about as well as their own two do, and that their programs pass without.
    fn same_bug(
        &self,
        own: &Signature,
        fingerprint: &Fingerprint,
        schedule: &Schedule,
    ) -> Result<Option<(Signature, SitePattern)>> {
        let Some((own_trigger, own_left)) = self.reduced_form(own)?.filter(|_| !fingerprint.is_specific()) else {
            return Ok(None);
        };
        let failures = &self.ledger.failures;
        let open =
            (0..failures.len()).filter(|&at| failures[at].is_open() && failures[at].fingerprint() == *fingerprint);
        for Suspect { signature: other, .. } in
            self.ledger.suspects(fingerprint).into_iter().filter(|it| it.signature != *own)
        {
            let Some((trigger, left)) = self.reduced_form(&other)? else { continue };
            let needs = |left: &Sites| SEPARATE_FAMILIES.map(|family| left.iter().any(|site| site.is(family)));
            if needs(&left) != needs(&own_left) {
                continue;
            }
            let members = || self.ledger.members(own).chain(self.ledger.members(&other));
            let tried =
                Vec::from_iter([own, &other].into_iter().flat_map(|it| self.ledger.members(it).take(TRIED_MEMBERS)));
            let programs = tried.iter().map(|&at| sites_of(failures[at].evidence())).collect::<Result<Vec<_>>>()?;
            let evidence = self.evidence(members().chain(open.clone()))?;
            let Some(wider) =
                evidence.rank(&Vec::from_iter([&own_left, &left].into_iter().chain(&programs))).into_iter().next()
            else {
                continue;
            };
            let tolerance = FOR_ONE_BUG_LESS + FOR_A_FAILURE * members().count() as f64 + prior(&wider).min(0.0);
            if evidence.score(&[&wider]) + tolerance >= evidence.score(&[&own_trigger, &trigger])
                && self.cures(&wider, &tried, schedule)?
            {
                return Ok(Some((other, wider)));
            }
        }
        Ok(None)
    }

    /// A bug's trigger, and the sites of its reduced case, if it has both.
    fn reduced_form(&self, signature: &Signature) -> Result<Option<(SitePattern, Sites)>> {
        let Cause { trigger, exemplar } = &self.ledger.causes[signature];
        let failure = self.ledger.failures.iter().find(|failure| Some(&failure.record.id) == exemplar.as_ref());
        Ok(trigger.clone().zip(failure.map(|failure| self.left_of(failure.evidence())).transpose()?.flatten()))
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
