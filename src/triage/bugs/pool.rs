//! The failures that have one fingerprint: which of them to reduce next, and which bug each belongs to.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::Sample;
use super::clusters::{Cluster, Clusters};
use super::population::{Population, Set};
use super::rules::{Evidence, Exemplar, is_bland};
use crate::oracle::Blame;
use crate::results::{Confidence, Fingerprint, case_of};
use crate::spirv::sites::{Sites, Trigger};

/// After so many failed reductions, the rest of a case is not tried.
const MAX_FAILED_IN_A_CASE: usize = 2;
/// How many cases of a bug are reduced at least, and at most just to check it.
const MIN_CHECKS: usize = 2;
const MAX_CHECKS: usize = 6;
/// A trigger with which fewer variants fail is checked in every case.
const SURE_PRECISION: f64 = 0.5;
/// How many reductions may go to failures that have the triggers of several bugs.
const MAX_TIE_BREAKS: usize = 8;
/// Where fewer of the variants with a trigger fail, a baseline would also excuse the next bug in all the others.
const MIN_SIGNATURE_PRECISION: f64 = 0.25;
/// A trigger that rules out fewer passes may be true of any shader.
const MIN_EXCLUDED: usize = 20;
/// The weight of a trigger's overall precision beside that in one case, in variants.
const PRIOR: f64 = 2.0;

/// Failures that seem to have one cause.
pub struct Group {
    pub fingerprint: Fingerprint,
    /// Its rarest pattern is first. Empty if none is known.
    pub trigger: Trigger,
    /// Those of the members, if the trigger would not be enough to tell them.
    pub cases: BTreeSet<String>,
    /// By sample.
    pub members: BTreeMap<usize, Confidence>,
    /// The samples that were reduced.
    pub exemplars: Vec<usize>,
}

#[derive(Clone, Copy)]
pub struct Wish {
    pub sample: usize,
    /// The lowest goes first.
    pub urgency: (Purpose, Reverse<usize>),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    /// No failure with this fingerprint is reduced yet.
    First,
    Unexplained,
    Check,
    TieBreak,
}

pub struct Pool<'a> {
    fingerprint: Fingerprint,
    samples: &'a [Sample<'a>],
    population: &'a Population,
    /// The failures that are known not to be the driver's.
    innocent: Vec<usize>,
    clusters: Clusters<'a>,
    /// The samples that could not be reduced.
    failed: Vec<usize>,
    tie_breaks: usize,
    wish: Option<Wish>,
}

impl<'a> Pool<'a> {
    pub(super) fn new(
        fingerprint: Fingerprint,
        members: Vec<usize>,
        samples: &'a [Sample],
        population: &'a Population,
    ) -> Self {
        let is_innocent = |&at: &usize| samples[at].record.outcome.is_no_driver_bug();
        let (innocent, failures): (Vec<_>, Vec<_>) = members.into_iter().partition(is_innocent);
        let passes = (0..samples.len()).filter(|&at| samples[at].record.outcome.status.is_success());
        let evidence = Evidence { failures: population.set_of(failures), passes: population.set_of(passes) };
        let clusters = Clusters::new(population, evidence);
        let mut pool = Self {
            fingerprint,
            samples,
            population,
            innocent,
            clusters,
            failed: Vec::new(),
            tie_breaks: 0,
            wish: None,
        };
        pool.wish = pool.choose();
        pool
    }

    pub fn wish(&self) -> Option<Wish> {
        self.wish
    }

    /// `left` is what the wished sample reduced to, if it did.
    pub fn learn(&mut self, sample: usize, left: Option<&Sites>) {
        self.tie_breaks += usize::from(self.wish.is_some_and(|wish| wish.urgency.0 == Purpose::TieBreak));
        match left {
            Some(sites) => self.clusters.add(Exemplar::new(sample, sites), self.case_set(self.case(sample))),
            None => self.failed.push(sample),
        }
        self.wish = self.choose();
    }

    fn case(&self, sample: usize) -> &'a str {
        case_of(&self.samples[sample].record.id)
    }

    fn case_set(&self, case: &str) -> Set {
        self.population.set_of((0..self.samples.len()).filter(|&at| self.case(at) == case))
    }

    fn failures(&self) -> impl Iterator<Item = usize> {
        self.clusters.evidence.failures.ones()
    }

    /// The positions of the clusters whose trigger it has.
    fn fits(&self, sample: usize) -> Vec<usize> {
        (0..self.clusters.all.len()).filter(|&at| self.clusters.all[at].rule.matches.contains(sample)).collect()
    }

    fn exemplars_of(&self, cluster: &Cluster) -> impl Iterator<Item = usize> {
        cluster.exemplars.iter().map(|&at| self.clusters.exemplars[at].sample)
    }

    fn choose(&self) -> Option<Wish> {
        let Clusters { all, exemplars, .. } = &self.clusters;
        if exemplars.is_empty() {
            return self.pick(Purpose::First, self.failures());
        } else if self.fingerprint.is_specific() {
            return None;
        }
        let unexplained = self.pick(Purpose::Unexplained, self.failures().filter(|&at| self.fits(at).is_empty()));
        let checks = || (0..all.len()).filter_map(|at| self.check(at)).min_by_key(|wish| wish.urgency);
        let tie_break = || {
            let is_open = |&at: &usize| self.fits(at).len() > 1 && self.twin(at).is_none();
            self.pick(Purpose::TieBreak, self.failures().filter(is_open)).filter(|_| self.tie_breaks < MAX_TIE_BREAKS)
        };
        unexplained.or_else(checks).or_else(tie_break)
    }

    /// A member from another case, preferably one that only the cluster's wider trigger takes in.
    fn check(&self, position: usize) -> Option<Wish> {
        let cluster = &self.clusters.all[position];
        let cases: BTreeSet<_> = self.exemplars_of(cluster).map(|sample| self.case(sample)).collect();
        let members = || self.failures().filter(|&at| self.fits(at) == [position]);
        let is_doubtful = self.clusters.evidence.counts(&cluster.rule.matches).precision() < SURE_PRECISION;
        let far = self.pick(Purpose::Check, members().filter(|&at| !self.clusters.is_near(cluster, at)));
        let elsewhere = || self.pick(Purpose::Check, members().filter(|&at| !cases.contains(self.case(at))));
        let wish = far.or_else(|| elsewhere().filter(|_| cases.len() < MIN_CHECKS || is_doubtful));
        wish.filter(|_| cluster.exemplars.len() < MAX_CHECKS)
    }

    /// The simplest of `candidates` in the case that has most of them. Its urgency counts them all.
    fn pick(&self, purpose: Purpose, candidates: impl Iterator<Item = usize>) -> Option<Wish> {
        let mut by_case = BTreeMap::<_, Vec<_>>::new();
        let is_new =
            |at: &usize| !self.failed.contains(at) && self.clusters.exemplars.iter().all(|it| it.sample != *at);
        for sample in candidates.filter(|at| is_new(at) && !self.samples[*at].variant.case.is_litmus) {
            by_case.entry(self.case(sample)).or_default().push(sample);
        }
        by_case
            .retain(|&case, _| self.failed.iter().filter(|&&at| self.case(at) == case).count() < MAX_FAILED_IN_A_CASE);
        let is_doubted = |at: usize| self.samples[at].record.outcome.blame == Some(Blame::Unknown);
        let members = by_case.values().max_by_key(|it| (!it.iter().all(|&at| is_doubted(at)), it.len()))?;
        let sample = members.iter().copied().min_by_key(|&at| (is_doubted(at), self.population.sizes[at]))?;
        Some(Wish { sample, urgency: (purpose, Reverse(by_case.values().map(Vec::len).sum())) })
    }

    /// The cluster of a reduced failure that is in the same case, and has the same triggers.
    fn twin(&self, sample: usize) -> Option<usize> {
        let is_twin = |other| self.case(other) == self.case(sample) && self.fits(other) == self.fits(sample);
        self.clusters.all.iter().position(|cluster| self.exemplars_of(cluster).any(is_twin))
    }

    /// For each case: how each cluster's trigger fares there, among the samples that have no other.
    fn local_precisions(&self) -> impl Fn(usize, usize) -> f64 {
        let Clusters { all, evidence, .. } = &self.clusters;
        let mut counts = BTreeMap::<_, (f64, f64)>::new();
        for sample in evidence.failures.union(&evidence.passes) {
            let (fits, is_failure) = (self.fits(sample), evidence.failures.contains(sample));
            // A pass speaks against every trigger that it has.
            for &position in fits.iter().filter(|_| fits.len() == 1 || !is_failure) {
                let (failures, samples) = counts.entry((self.case(sample), position)).or_default();
                (*failures, *samples) = (*failures + f64::from(is_failure), *samples + 1.0);
            }
        }
        let overall: Vec<_> = all.iter().map(|cluster| evidence.counts(&cluster.rule.matches).precision()).collect();
        move |sample, position| {
            let (failures, samples) = counts.get(&(self.case(sample), position)).copied().unwrap_or_default();
            (failures + PRIOR * overall[position]) / (samples + PRIOR)
        }
    }

    /// Each failure is in exactly one.
    pub fn groups(&self) -> Vec<Group> {
        let (all, precision) = (&self.clusters.all, self.local_precisions());
        let (mut members, mut alone) = (vec![BTreeMap::new(); all.len().max(1)], self.innocent.clone());
        let only_of = |position| self.population.set_of(self.failures().filter(|&at| self.fits(at) == [position]));
        let typical = Vec::from_iter(all.iter().enumerate().map(|(at, it)| self.clusters.typical_of(it, &only_of(at))));
        for sample in self.failures() {
            let own = all.iter().position(|cluster| self.exemplars_of(cluster).any(|it| it == sample));
            let fits = self.fits(sample);
            let odds = |position: usize| precision(sample, position) + f64::from(typical[position].contains(sample));
            let likeliest = fits.iter().copied().max_by(|&a, &b| odds(a).total_cmp(&odds(b)));
            let (position, confidence) = match (own, self.twin(sample).filter(|_| !fits.is_empty()), likeliest) {
                _ if self.fingerprint.is_specific() => (0, Confidence::Sure),
                (Some(own), ..) => (own, Confidence::Sure),
                (None, Some(twin), _) => (twin, Confidence::Likely),
                (None, None, Some(only)) if fits.len() == 1 => (only, Confidence::Likely),
                (None, None, Some(likeliest)) => (likeliest, Confidence::Possible),
                (None, None, None) => {
                    alone.push(sample);
                    continue;
                }
            };
            let has_excuse = own.is_none() && self.samples[sample].record.outcome.may_be_no_driver_bug()
                || !self.fingerprint.is_specific() && self.failed.contains(&sample);
            members[position].insert(sample, if has_excuse { Confidence::Possible } else { confidence });
        }
        let groups = members.into_iter().enumerate().filter(|(_, members)| !members.is_empty());
        groups.map(|(position, members)| self.group(all.get(position), members)).chain(self.by_case(alone)).collect()
    }

    fn group(&self, cluster: Option<&Cluster>, members: BTreeMap<usize, Confidence>) -> Group {
        let (fingerprint, (trigger, cases, exemplars)) = (self.fingerprint.clone(), Default::default());
        let mut group = Group { fingerprint, trigger, cases, members, exemplars };
        let Some(cluster) = cluster else { return group };
        group.exemplars.extend(self.exemplars_of(cluster));
        let (members, mut precision) = (group.members.keys().copied(), 0.0);
        if let Some(rule) = self.clusters.final_rule(cluster, self.population.set_of(members.clone())) {
            let passes = self.clusters.evidence.counts(&rule.matches).passes;
            let is_tested = self.clusters.evidence.passes.count_ones(..) >= passes + MIN_EXCLUDED;
            precision = if is_tested { members.len() as f64 / (members.len() + passes) as f64 } else { 0.0 };
            group.trigger = if is_tested || !is_bland(&rule.trigger) { rule.trigger } else { Trigger::default() };
            group.trigger.0.sort_by_cached_key(|pattern| self.population.matching(pattern).count_ones(..));
        }
        if precision < MIN_SIGNATURE_PRECISION && !self.fingerprint.is_specific() {
            group.cases.extend(members.map(|sample| self.case(sample).to_owned()));
        }
        group
    }

    /// Nothing joins these to a failure of another case.
    fn by_case(&self, samples: Vec<usize>) -> impl Iterator<Item = Group> {
        let mut by_case = BTreeMap::<_, Vec<_>>::new();
        samples.into_iter().for_each(|at| {
            by_case.entry((self.case(at), self.innocent.binary_search(&at).is_ok())).or_default().push(at)
        });
        by_case.into_iter().map(|((case, _), members)| {
            let confidence = if members.len() == 1 { Confidence::Sure } else { Confidence::Possible };
            let members = members.into_iter().map(|sample| (sample, confidence)).collect();
            Group { cases: [case.into()].into(), ..self.group(None, members) }
        })
    }
}
