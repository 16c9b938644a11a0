//! Searches for a trigger that tells failures from passes.
//!
//! Statistics alone would pick whatever the failing cases happen to share. So a trigger may only name what a reduced
//! case still has: the reducer has shown by experiment that the failure needs nothing else.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::population::{Population, Set};
use crate::spirv::sites::{Context, Contexts, DERIVED, FAMILIES, SitePattern, Sites, Trigger, is_notable};

const BEAM: usize = 6;
const MAX_STEPS: usize = 6;
const MAX_PATTERNS: usize = 3;
/// What a word of a trigger must gain, in nats. Variants of one case are alike, so many of them prove little more
/// than a few, and the price grows with their number.
pub const WORD: f64 = 2.0;
const WORD_FOR_EACH_FAILURE: f64 = 0.04;
/// In words. An operation that is not notable is usually there to show the wrong value.
const ORDINARY_OPERATION: f64 = 2.0;
const BLAND: f64 = 3.0;
/// A construct alone costs more than the operation in it that is left, so that a tie goes to the narrower trigger.
const CONSTRUCT: f64 = 2.2;
const FAMILY: f64 = 0.1;

/// A failure that has been reduced.
pub struct Exemplar {
    pub sample: usize,
    /// What is left: for each operation and family, the contexts of its sites.
    left: BTreeMap<String, Vec<Contexts>>,
    /// The notable operations that are left, alone and with each construct around them.
    essence: BTreeSet<(String, Option<&'static str>)>,
}

impl Exemplar {
    pub fn new(sample: usize, sites: &Sites) -> Self {
        use Context::{Loop, Switch};
        let (mut left, mut essence) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
        for site in sites {
            let families = FAMILIES.iter().filter(|family| family.has(&site.operation)).map(|family| family.name);
            let names: Vec<_> = [site.operation.as_str()].into_iter().chain(families).collect();
            names.iter().for_each(|&name| left.entry(name.to_owned()).or_default().push(site.contexts));
            if site.is_notable() {
                // A jump is in its construct anyway.
                let is_jump = DERIVED.iter().any(|(name, _)| *name == site.operation);
                let around = [Loop, Switch].into_iter().filter(|&it| site.contexts.has(it) && !is_jump);
                essence.extend(around.map(|it| Some(it.name())).chain([None]).map(|it| (site.operation.clone(), it)));
            }
        }
        Self { sample, left, essence }
    }

    /// From 0 to 1: how nearly the two reduced to the same thing.
    pub fn likeness(&self, other: &Self) -> f64 {
        let common = self.essence.intersection(&other.essence).count();
        (common + 1) as f64 / (self.essence.union(&other.essence).count() + 1) as f64
    }

    fn contexts_of(&self, pattern: &SitePattern) -> impl Iterator<Item = Contexts> {
        let sites = self.left.get(&pattern.operation).into_iter().flatten().copied();
        sites.filter(|contexts| contexts.has_all(pattern.contexts))
    }

    /// With one more context that is left.
    pub fn narrower(&self, pattern: &SitePattern) -> impl Iterator<Item = SitePattern> {
        let present = self.contexts_of(pattern).fold(Contexts::default(), |all, more| all | more);
        let more = present.iter().filter(|&context| !pattern.contexts.has(context));
        more.map(|context| SitePattern { contexts: pattern.contexts.with(context), ..pattern.clone() })
    }

    /// Whether both the original and the reduced case have the rule's trigger.
    pub fn obeys(&self, rule: &Rule) -> bool {
        rule.matches.contains(self.sample) && rule.trigger.0.iter().all(|it| self.contexts_of(it).next().is_some())
    }
}

#[derive(Clone)]
pub struct Rule {
    pub trigger: Trigger,
    /// The samples that have it.
    pub matches: Set,
}

impl Rule {
    /// In words.
    pub fn length(&self) -> f64 {
        length(&self.trigger)
    }
}

fn length(trigger: &Trigger) -> f64 {
    let of_pattern = |SitePattern { operation, contexts }: &SitePattern| {
        let word = match operation.as_str() {
            "OpLoopMerge" | "loop_exit" | "OpSwitch" | "OpFunctionCall" => CONSTRUCT,
            operation if is_notable(operation) => 1.0,
            _ => ORDINARY_OPERATION,
        };
        // Of two families that explain as much, the earlier is the smaller.
        let family = FAMILIES.iter().position(|family| family.name == operation);
        word + family.map_or(0.0, |at| FAMILY * (1.0 + at as f64 / 1000.0)) + contexts.essential().count() as f64
    };
    trigger.0.iter().map(of_pattern).sum::<f64>() + if is_bland(trigger) { BLAND } else { 0.0 }
}

/// Whether it names nothing that the reducer could have taken out of most shaders.
pub fn is_bland(Trigger(patterns): &Trigger) -> bool {
    let has_construct =
        |it: &SitePattern| [Context::Loop, Context::Switch, Context::Callee].iter().any(|&c| it.contexts.has(c));
    !patterns.iter().any(|pattern| is_notable(&pattern.operation) || has_construct(pattern))
}

/// The results that a trigger is to explain.
pub struct Evidence {
    pub failures: Set,
    pub passes: Set,
}

#[derive(Clone, Copy)]
pub struct Counts {
    pub failures: usize,
    pub passes: usize,
}

impl Counts {
    pub fn precision(self) -> f64 {
        self.failures as f64 / (self.failures + self.passes).max(1) as f64
    }

    /// In nats: `reward` for each failure that is explained, less the surprise at which of the matches fail, and less
    /// the price of the words. A higher reward favours a wider trigger.
    pub fn score(self, reward: f64, words: f64) -> f64 {
        let (failures, passes, precision) = (self.failures as f64, self.passes as f64, self.precision());
        let surprise = |count: f64, chance: f64| if count > 0.0 { -count * chance.ln() } else { 0.0 };
        let fit = failures * reward - surprise(failures, precision) - surprise(passes, 1.0 - precision);
        fit - words * (WORD + WORD_FOR_EACH_FAILURE * failures)
    }
}

impl Evidence {
    pub fn counts(&self, matches: &Set) -> Counts {
        Counts {
            failures: matches.intersection_count(&self.failures),
            passes: matches.intersection_count(&self.passes),
        }
    }

    /// The best rules that all the `exemplars` obey, the best first. This is a beam search.
    pub fn search(&self, population: &Population, exemplars: &[&Exemplar], reward: f64) -> Vec<Rule> {
        self.search_among(population, exemplars, reward, |_| true)
    }

    pub fn search_among(
        &self,
        population: &Population,
        exemplars: &[&Exemplar],
        reward: f64,
        is_allowed: fn(&str) -> bool,
    ) -> Vec<Rule> {
        let search = Search { population, exemplars };
        let bare = exemplars[0]
            .left
            .keys()
            .filter(|it| is_allowed(it))
            .map(|it| SitePattern { operation: it.clone(), contexts: Contexts::default() });
        let mut starts: Vec<_> = bare.filter(|pattern| search.is_obeyed(pattern)).collect();
        // Some operations say nothing until they have a context.
        starts.extend(Vec::from_iter(starts.iter().flat_map(|pattern| search.narrower(pattern))));

        let (mut beam, mut best, mut seen) = (vec![Trigger::default()], Vec::new(), HashSet::new());
        for _ in 0..MAX_STEPS {
            let triggers = beam.iter().flat_map(|trigger| search.next(trigger, &starts));
            let scored = triggers.map(|trigger| {
                let rule = Rule { matches: search.matching(&trigger), trigger };
                (self.counts(&rule.matches).score(reward, rule.length()), rule)
            });
            let mut scored: Vec<_> = scored.collect();
            scored.sort_by(|one, other| other.0.total_cmp(&one.0));
            // Another way to say the same would only crowd the beam.
            let new: Vec<_> =
                scored.into_iter().filter(|(_, rule)| seen.insert(rule.matches.clone())).take(BEAM).collect();
            beam = new.iter().map(|(_, rule)| rule.trigger.clone()).collect();
            best.extend(new);
        }
        best.sort_by(|one, other| other.0.total_cmp(&one.0));
        best.into_iter().take(BEAM).map(|(_, rule)| rule).collect()
    }
}

struct Search<'a> {
    population: &'a Population,
    exemplars: &'a [&'a Exemplar],
}

impl Search<'_> {
    fn is_obeyed(&self, pattern: &SitePattern) -> bool {
        self.exemplars.iter().all(|exemplar| exemplar.contexts_of(pattern).next().is_some()) && {
            let matches = self.population.matching(pattern);
            self.exemplars.iter().all(|exemplar| matches.contains(exemplar.sample))
        }
    }

    fn narrower(&self, pattern: &SitePattern) -> Vec<SitePattern> {
        self.exemplars[0].narrower(pattern).filter(|pattern| self.is_obeyed(pattern)).collect()
    }

    fn next(&self, Trigger(patterns): &Trigger, starts: &[SitePattern]) -> Vec<Trigger> {
        let narrowed = patterns.iter().enumerate().flat_map(|(at, pattern)| {
            self.narrower(pattern).into_iter().map(move |new| [&patterns[..at], &[new], &patterns[at + 1..]].concat())
        });
        let more = starts.iter().filter(|_| patterns.len() < MAX_PATTERNS);
        let extended = more.map(|start| [patterns, std::slice::from_ref(start)].concat());
        let sorted = |mut patterns: Vec<SitePattern>| {
            patterns.sort();
            Trigger(patterns)
        };
        narrowed.chain(extended).map(sorted).collect()
    }

    fn matching(&self, trigger: &Trigger) -> Set {
        let mut sets = trigger.0.iter().map(|pattern| self.population.matching(pattern));
        let mut all = sets.next().map(|first| (*first).clone()).unwrap_or_default();
        sets.for_each(|set| all.intersect_with(&set));
        all
    }
}
