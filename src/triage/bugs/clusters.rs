//! Decides which reduced failures are the same bug.
//!
//! Each starts alone, with a precise trigger. Several join if one trigger covers them all and takes in few further
//! passes. So one fault in two contexts stays two bugs when the same operation passes everywhere else.

use std::collections::BTreeMap;

use super::population::{Population, Set};
use super::rules::{Evidence, Exemplar, Rule, WORD};
use crate::spirv::sites::{INITIALIZER, Trigger, is_notable};

/// The rewards of [`Counts::score`](super::rules::Counts::score), for an exemplar's own trigger and for a common one.
const PRECISE: f64 = 2.5;
const WIDE: f64 = 4.5;
const ALL: f64 = 12.0;
/// Below this, the trigger is not in the sites. It may be a value, such as the number of iterations.
const MIN_PRECISION: f64 = 0.06;
/// In nats: how much worse a common trigger may be for each bug that it saves, and for each failure of all but the
/// largest of them. The last is for cases that reduced to the very same thing.
const FOR_A_BUG: f64 = 4.0;
const FOR_A_FAILURE: f64 = 0.3;
const FOR_A_LIKE_FAILURE: f64 = 2.5;
/// In nats for each failure: how much better the clusters may fit with a rate of their own each.
const UNEVENNESS: f64 = 0.5;
/// A trigger must keep this share of a cluster's failures to take it over.
const MIN_KEPT: f64 = 0.8;
/// With fewer failures or a lower precision, many triggers fit by chance.
const FEW_FAILURES: usize = 10;
const WEAK_PRECISION: f64 = 0.5;
/// A likeness.
const SAME_THING: f64 = 0.72;
/// Each new exemplar is searched together with this many earlier ones.
const PARTNERS: usize = 24;

#[derive(Clone)]
pub struct Cluster {
    /// Indices of exemplars.
    pub exemplars: Vec<usize>,
    pub rule: Rule,
    /// The rule matches fewer samples than have its trigger.
    pub is_local: bool,
}

/// An exemplar by itself.
struct Single {
    /// The samples of its case.
    case: Set,
    /// Of its best trigger, were it the only bug.
    score: f64,
    /// The failures that its trigger was to explain.
    failures: Set,
    cluster: Cluster,
}

pub struct Clusters<'a> {
    population: &'a Population,
    pub evidence: Evidence,
    pub exemplars: Vec<Exemplar>,
    singles: Vec<Single>,
    candidates: BTreeMap<Trigger, Rule>,
    pub all: Vec<Cluster>,
}

impl<'a> Clusters<'a> {
    pub fn new(population: &'a Population, evidence: Evidence) -> Self {
        let (exemplars, singles, candidates, all) = Default::default();
        Self { population, evidence, exemplars, singles, candidates, all }
    }

    /// Whether the sample has the precise trigger of one of the cluster's exemplars.
    pub fn is_near(&self, cluster: &Cluster, sample: usize) -> bool {
        cluster.exemplars.iter().any(|&at| self.singles[at].cluster.rule.matches.contains(sample))
    }

    fn against_passes(&self, failures: Set) -> Evidence {
        Evidence { failures, passes: self.evidence.passes.clone() }
    }

    /// With its score.
    fn alone(&mut self, exemplar: usize, case: &Set, failures: &Set) -> (f64, Cluster) {
        let (evidence, exemplars) = (self.against_passes(failures.clone()), [&self.exemplars[exemplar]]);
        let precise = evidence.search(self.population, &exemplars, PRECISE).into_iter().next();
        let mut rule = precise.unwrap_or_else(|| Rule { trigger: Trigger::default(), matches: case.clone() });
        let counts = evidence.counts(&rule.matches);
        let is_local = rule.trigger.0.is_empty() || counts.precision() < MIN_PRECISION;
        let wide = evidence.search(self.population, &exemplars, WIDE);
        self.consider(wide.into_iter().chain((!is_local).then(|| rule.clone())));
        if is_local {
            rule.matches.intersect_with(case);
        }
        (counts.score(PRECISE, rule.length()), Cluster { exemplars: vec![exemplar], rule, is_local })
    }

    fn consider(&mut self, rules: impl Iterator<Item = Rule>) {
        self.candidates.extend(rules.map(|rule| (rule.trigger.clone(), rule)));
    }

    /// A rare bug's best trigger would be whatever it shares with a common one. So the clearest go first, and each
    /// later one is fitted to the failures that those leave.
    fn refit_singles(&mut self) {
        let mut order = Vec::from_iter(0..self.singles.len());
        order.sort_by(|&one, &other| self.singles[other].score.total_cmp(&self.singles[one].score));
        for (nth, &at) in order.iter().enumerate() {
            let (exemplar, mut failures) = (&self.exemplars[at], self.evidence.failures.clone());
            let earlier = order[..nth].iter().map(|&earlier| &self.singles[earlier].cluster.rule);
            earlier.filter(|rule| !exemplar.obeys(rule)).for_each(|rule| failures.difference_with(&rule.matches));
            failures.insert(exemplar.sample);
            if failures != self.singles[at].failures {
                self.singles[at].cluster = self.alone(at, &self.singles[at].case.clone(), &failures).1;
                self.singles[at].failures = failures;
            }
        }
    }

    /// `case` holds the samples of the exemplar's case. All clusters are made again, so earlier ones may split.
    pub fn add(&mut self, exemplar: Exemplar, case: Set) {
        let (new, failures) = (self.exemplars.len(), self.evidence.failures.clone());
        self.exemplars.push(exemplar);
        let (score, cluster) = self.alone(new, &case, &failures);
        self.singles.push(Single { case, score, failures, cluster });
        self.refit_singles();
        for partner in (0..new).rev().take(PARTNERS) {
            let evidence = self.against_passes(&self.singles[new].failures | &self.singles[partner].failures);
            let common = evidence.search(self.population, &[&self.exemplars[new], &self.exemplars[partner]], WIDE);
            self.consider(common.into_iter());
        }

        self.all = self.singles.iter().map(|single| single.cluster.clone()).collect();
        while let Some((rule, joining)) = self.best_join() {
            let mut exemplars: Vec<_> = joining.iter().rev().flat_map(|&at| self.all.remove(at).exemplars).collect();
            exemplars.sort_unstable();
            self.all.push(Cluster { exemplars, rule, is_local: false });
        }
        while let Some((kept, gone)) = self.weak_twins() {
            let Cluster { exemplars, rule, .. } = self.all.remove(gone);
            let kept = &mut self.all[kept];
            kept.exemplars.extend(exemplars);
            kept.rule.matches.union_with(&rule.matches);
            (kept.rule.trigger, kept.is_local) = (Trigger::default(), true);
        }
    }

    /// Whether the run says little about its cause.
    fn is_weak(&self, cluster: &Cluster) -> bool {
        let counts = self.evidence.counts(&cluster.rule.matches);
        cluster.is_local || counts.failures < FEW_FAILURES || counts.precision() < WEAK_PRECISION
    }

    /// The positions, in order, of two weak clusters that reduced to the same thing.
    fn weak_twins(&self) -> Option<(usize, usize)> {
        let weak: Vec<_> = (0..self.all.len()).filter(|&at| self.is_weak(&self.all[at])).collect();
        let pairs =
            weak.iter().enumerate().flat_map(|(nth, &one)| weak[nth + 1..].iter().map(move |&other| (one, other)));
        let scored = pairs.map(|(one, other)| {
            let all = Vec::from_iter(self.likenesses(&self.all[one], &self.all[other]));
            (all.iter().sum::<f64>() / all.len() as f64, (one, other))
        });
        scored.filter(|(likeness, _)| *likeness >= SAME_THING).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, pair)| pair)
    }

    /// A rule, and the positions of the clusters that it replaces. One alone is widened.
    fn best_join(&self) -> Option<(Rule, Vec<usize>)> {
        let failures: Vec<_> = self.all.iter().map(|it| &it.rule.matches & &self.evidence.failures).collect();
        let mut best = None::<(f64, &Rule, Vec<usize>)>;
        for rule in self.candidates.values() {
            let fits = |&at: &usize| {
                self.all[at].exemplars.iter().all(|&exemplar| self.exemplars[exemplar].obeys(rule))
                    && rule.matches.intersection_count(&failures[at]) as f64
                        >= MIN_KEPT * failures[at].count_ones(..) as f64
            };
            let joining: Vec<_> = (0..self.all.len()).filter(fits).collect();
            let margin = if joining.is_empty() { 0.0 } else { self.margin(rule, &joining) };
            // The least margin keeps two equal rules from replacing each other for ever.
            if margin > best.as_ref().map_or(0.5, |(best, ..)| *best) {
                best = Some((margin, rule, joining));
            }
        }
        best.map(|(_, rule, joining)| (rule.clone(), joining))
    }

    /// By how many nats `rule` is better than the clusters at `joining` are together.
    fn margin(&self, rule: &Rule, joining: &[usize]) -> f64 {
        let (mut theirs, mut others) = (self.population.set_of([]), self.population.set_of([]));
        for (at, cluster) in self.all.iter().enumerate() {
            if joining.contains(&at) { &mut theirs } else { &mut others }.union_with(&cluster.rule.matches);
        }
        // A wider trigger gains nothing from a failure that another bug explains.
        others.intersect_with(&self.evidence.failures);
        others.difference_with(&theirs);
        let counts = |set: &Set| {
            let mut own = set.clone();
            own.difference_with(&others);
            self.evidence.counts(&own)
        };
        let clusters: Vec<_> = joining.iter().map(|&at| &self.all[at]).collect();
        let largest =
            clusters.iter().max_by_key(|it| counts(&it.rule.matches).failures).expect("`joining` is not empty");
        let (mut tolerance, mut covered) = (0.0, largest.rule.matches.clone());
        for cluster in clusters.iter().filter(|cluster| !std::ptr::eq(*cluster, largest)) {
            let before = counts(&covered).failures;
            covered.union_with(&cluster.rule.matches);
            let for_a_failure =
                FOR_A_FAILURE + FOR_A_LIKE_FAILURE * self.likenesses(cluster, largest).fold(0.0, f64::max).powi(3);
            tolerance +=
                FOR_A_BUG + WORD * cluster.rule.length() + for_a_failure * (counts(&covered).failures - before) as f64;
        }
        // One bug shows more often in some shaders than in others, so the rates may differ, but not by any amount.
        let mut by_precision = clusters.clone();
        by_precision
            .sort_by(|a, b| counts(&b.rule.matches).precision().total_cmp(&counts(&a.rule.matches).precision()));
        let (mut apart, mut taken) = (0.0, self.population.set_of([]));
        for cluster in by_precision {
            let mut own = cluster.rule.matches.clone();
            own.difference_with(&taken);
            apart += counts(&own).score(WIDE - UNEVENNESS, 0.0);
            taken.union_with(&own);
        }
        let (new, old) = (counts(&rule.matches), counts(&theirs));
        if new.precision() < MIN_PRECISION {
            return 0.0;
        }
        let words = old.score(WIDE, 0.0) - old.score(WIDE, largest.rule.length());
        new.score(WIDE, rule.length()) - (old.score(WIDE, 0.0).max(apart) - words) + tolerance
    }

    /// Of each pair of their exemplars.
    fn likenesses(&self, one: &Cluster, other: &Cluster) -> impl Iterator<Item = f64> {
        let pairs = one.exemplars.iter().flat_map(|&one| other.exemplars.iter().map(move |&other| (one, other)));
        pairs.map(|(one, other)| self.exemplars[one].likeness(&self.exemplars[other]))
    }

    /// The samples that also have every context that the trigger has in nearly all of `members`.
    pub fn typical_of(&self, cluster: &Cluster, members: &Set) -> Set {
        const NEARLY_ALL: f64 = 0.95;
        let mut typical = cluster.rule.matches.clone();
        for pattern in &cluster.rule.trigger.0 {
            for narrower in self.exemplars[cluster.exemplars[0]].narrower(pattern) {
                let matches = self.population.matching(&narrower);
                if matches.intersection_count(members) as f64 >= NEARLY_ALL * members.count_ones(..).max(1) as f64 {
                    typical.intersect_with(&matches);
                }
            }
        }
        typical
    }

    /// The trigger that best describes all these `members`, if any does. It does not depend on the order of the joins.
    pub fn final_rule(&self, cluster: &Cluster, members: Set) -> Option<Rule> {
        let exemplars: Vec<_> = cluster.exemplars.iter().map(|&at| &self.exemplars[at]).collect();
        let evidence = self.against_passes(members);
        let whole = |is_allowed| {
            let rules = evidence.search_among(self.population, &exemplars, ALL, is_allowed);
            rules.into_iter().find(|rule| evidence.failures.is_subset(&rule.matches))
        };
        // On weak evidence, some arithmetic would fit best by chance.
        let is_telling = |name: &str| is_notable(name) || ["OpLoad", "OpStore", INITIALIZER].contains(&name);
        let telling = || whole(is_telling).filter(|rule| rule.trigger.0.iter().any(|it| is_notable(&it.operation)));
        let own = || (!cluster.is_local).then(|| cluster.rule.clone());
        self.is_weak(cluster)
            .then(|| telling().or_else(|| whole(is_notable)))
            .flatten()
            .or_else(|| whole(|_| true))
            .or_else(own)
    }
}
