//! Turns failures that no known bug explains into new bugs, each with a reduced case and a trigger.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::ablation::Ablation;
use super::failure::Failure;
use super::fitting::{Fitting, signature};
use super::ledger::{Cause, Ledger};
use crate::generate::Program;
use crate::oracle::Blame;
use crate::results::{Bug, Confidence, Fingerprint, Manifest, Record, Signature};
use crate::run::{Schedule, SharedTarget};
use crate::spirv::sites::Trigger;
use crate::triage::bugs::{self, Experiments, Publisher};
use crate::triage::reduce::{Progress, Reducer};

const MAX_TIME_OF_ONE: Duration = Duration::from_secs(300);
/// For one fingerprint, of reductions that give no trigger. Each doubling of its failures earns one more.
const MIN_TRIES: usize = 4;

pub struct Investigator<'a> {
    shared: &'a SharedTarget,
    manifest: &'a Manifest,
    folder: &'a Path,
    pub ledger: Ledger,
    experiments: Experiments,
    time_of_one: Duration,
    say: &'a dyn Fn(&str),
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

    fn fitting<'f>(&'f self, schedule: &'f Schedule) -> Fitting<'f> {
        Fitting { shared: self.shared, schedule, ledger: &self.ledger, experiments: &self.experiments }
    }

    /// Tries the known triggers on each failure that has no bug yet.
    pub fn revisit(&mut self, schedule: &Schedule, deadline: Option<Instant>) -> Result<()> {
        let open = Vec::from_iter((0..self.ledger.failures.len()).filter(|&at| self.ledger.failures[at].is_open()));
        let suspects = self.ledger.suspects();
        let ablation = |&at: &usize| Ablation::new(self.ledger.failures[at].evidence(), suspects.clone());
        let findings = Ablation::run_all(&Vec::from_iter(open.iter().map(ablation)), self.shared, schedule, deadline)?;
        for (at, finding) in open.into_iter().zip(findings) {
            self.ledger.failures[at].adopt(finding);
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
                pools.entry(failure.fingerprint().clone()).or_default().push(at);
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
            fruitless.iter().filter(|&&it| it == own).count() < MIN_TRIES + pool.len().ilog2() as usize
        });
        pools
    }

    pub fn has_work(&self) -> bool {
        !self.candidates().is_empty()
    }

    /// Reduces one failure: the smallest program with the fingerprint that has had the fewest reductions.
    pub fn investigate(&mut self, schedule: &Schedule, deadline: Option<Instant>) -> Result<()> {
        let tried = |fingerprint: &Fingerprint| {
            self.ledger.failures.iter().filter(|it| it.notes.is_tried && it.fingerprint() == fingerprint).count()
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

        let (failure, started) = (&self.ledger.failures[at], Instant::now());
        if failure.record.unexpected && self.experiments.reduced(failure.evidence()).is_none() {
            // If the reduction takes the machine down, `--resume` must not start it again.
            self.mark_as_tried(at, true)?;
            let reduced = self.reduce(at, schedule, deadline);
            self.mark_as_tried(at, false)?;
            (self.say)(&format!("{}, in {:.0} s", reduced?, started.elapsed().as_secs_f64()));
        }
        let left = self.fitting(schedule).left_of(self.ledger.failures[at].evidence())?;
        if left.is_some() || fingerprint.is_specific() {
            let trigger = self.fitting(schedule).choose(at, pool, left.as_ref())?;
            let exemplar = left.is_some().then(|| self.ledger.failures[at].record.id.clone());
            self.add_cause(at, Cause { trigger, exemplar }, schedule)?;
        }
        self.mark_as_tried(at, true)?;
        self.revisit(schedule, deadline)?;
        self.ledger.spent.reducing += started.elapsed();
        self.ledger.save()
    }

    fn mark_as_tried(&mut self, at: usize, is_tried: bool) -> Result<()> {
        self.ledger.failures[at].notes.is_tried = is_tried;
        self.ledger.save()
    }

    /// Returns a line about its result.
    fn reduce(&mut self, at: usize, schedule: &Schedule, deadline: Option<Instant>) -> Result<String> {
        let sample = self.ledger.failures[at].evidence();
        let deadline = deadline.into_iter().chain([Instant::now() + self.time_of_one]).min();
        let reducer = Reducer { deadline, ..bugs::reducer(self.shared, schedule) };
        let line =
            self.experiments.make(sample, &reducer, &Progress::under(&format!("reducing {}", sample.record.id)))?;
        anyhow::ensure!(!self.shared.target.launcher.is_stopped(), "interrupted");
        Ok(line)
    }

    pub fn refit_triggers(&mut self, schedule: &Schedule) -> Result<()> {
        for (signature, trigger) in self.fitting(schedule).better_triggers()? {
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

    fn add_cause(&mut self, at: usize, cause: Cause, schedule: &Schedule) -> Result<()> {
        let (failure, fingerprint) = (&self.ledger.failures[at], self.ledger.failures[at].fingerprint().clone());
        let mut own = match (&failure.notes.cause, &cause.trigger) {
            (Some((specific, _)), _) => specific.clone(),
            (None, Some(trigger)) => signature(&fingerprint, trigger),
            (None, None) => Signature::new(&fingerprint, Trigger::default(), &[failure.record.id.clone()].into()),
        };
        self.ledger.failures[at].notes.cause = Some((own.clone(), Confidence::Sure));
        self.ledger.causes.insert(own.clone(), cause);
        let mut news = if self.ledger.failures[at].record.unexpected { "a new bug" } else { "a known bug" };
        while let Some((other, wider)) = self.fitting(schedule).same_bug(&own, &fingerprint)? {
            let joined = signature(&fingerprint, &wider);
            self.ledger.join([&other, &own], &joined, wider);
            (own, news) = (joined, "an earlier bug, whose signature is now");
        }
        (self.say)(&format!("{news}: {own}"));
        Ok(())
    }

    /// Writes `bugs.json` and the bugs' folders.
    pub fn publish(&self, schedule: &Schedule) -> Result<Vec<Bug>> {
        let (samples, groups) = self.ledger.groups();
        let mut left = HashMap::new();
        for sample in groups.iter().flat_map(|group| &group.exemplars).map(|&at| samples[at]) {
            left.extend(self.fitting(schedule).left_of(sample)?.map(|sites| (sample.record.id.as_str(), sites)));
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
