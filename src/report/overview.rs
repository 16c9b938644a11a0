//! What every report says of a run, worked out once.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::groups::{Group, by_status};
use super::{litmus, sweep, unchecked};
use crate::case::CaseSource;
use crate::plan::Evidence;
use crate::results::{Brief, Bug, Manifest, Record, Results, Status, Unchecked, date};

/// The name under which JUnit and CSV list what is wrong with the run as a whole.
pub(super) const WHOLE_RUN: &str = "(run)";
pub(super) const DORMANT: &str = "known failures that did not occur";
pub(super) const COMPILED: &str = "compiled, and not executed";

pub(super) struct Overview<'r> {
    pub manifest: &'r Manifest,
    /// By id. The members of a group index this.
    pub records: Vec<&'r Record>,
    pub counts: BTreeMap<Status, usize>,
    /// Why the run is red even if no result is unexpected.
    pub problems: Vec<String>,
    /// Their failures are in no other list.
    pub bugs: Vec<(&'r Bug, Vec<usize>)>,
    pub unexpected: Vec<Group>,
    /// Failures and flakes that the baseline allows, by its reason.
    pub known: Vec<(&'r str, Vec<usize>)>,
    pub skips: Vec<(&'r str, Vec<usize>)>,
    /// Variants that the baseline expects to fail, and whose pass is no news.
    pub dormant: Vec<usize>,
    /// The other litmus variants that passed with a twin that never fired.
    pub weak_passes: Vec<usize>,
    /// The other passes that left some values unchecked.
    pub partial_passes: Vec<usize>,
    /// The other passes.
    pub passes: Vec<usize>,
    /// What a compile-only run has in place of passes.
    pub compiled: Vec<usize>,
}

impl<'r> Overview<'r> {
    pub fn new(Results { manifest, records }: &'r Results, bugs: &'r [Bug]) -> Self {
        // After a refusal, the records are those of the run before.
        let mut records: Vec<_> = records.iter().filter(|_| manifest.refusal.is_none()).collect();
        records.sort_by_key(|record| &record.id);

        let failure = |id| {
            records.binary_search_by_key(&id, |it| &it.id).ok().filter(|&at| records[at].outcome.status.is_failure())
        };
        let mut bugs: Vec<(_, Vec<_>)> =
            bugs.iter().map(|bug| (bug, bug.ids.iter().filter_map(failure).collect())).collect();
        bugs.retain(|(_, members)| !members.is_empty());
        let in_bugs: HashSet<_> = bugs.iter().flat_map(|(_, members)| members).copied().collect();

        let mut counts = BTreeMap::new();
        let [mut dormant, mut weak_passes, mut partial_passes, mut passes, mut compiled] = [const { Vec::new() }; 5];
        let [mut known, mut skips] = [BTreeMap::<&str, Vec<usize>>::new(), BTreeMap::new()];
        for (index, record) in records.iter().enumerate() {
            *counts.entry(record.status).or_default() += 1;
            match record.status {
                _ if record.unexpected || in_bugs.contains(&index) => {}
                _ if record.is_dormant() => dormant.push(index),
                Status::Compiled => compiled.push(index),
                Status::Pass if litmus::is_weak_pass(record) => weak_passes.push(index),
                Status::Pass if Unchecked::in_record(record).is_some() => partial_passes.push(index),
                Status::Pass => passes.push(index),
                Status::Skip => skips.entry(&record.outcome.message).or_default().push(index),
                _ => known.entry(record.known.as_deref().unwrap_or("no reason given")).or_default().push(index),
            }
        }
        if manifest.source == Some(CaseSource::Generated) && manifest.refusal.is_none() {
            // The records may be abridged.
            counts.clone_from(&manifest.counts);
        }

        let problems = problems(manifest, &records);
        let mut briefs: Vec<_> = records.iter().map(|record| Brief::of(record)).collect();
        in_bugs.iter().for_each(|&index| briefs[index].unexpected = false);
        let unexpected = by_status(&briefs);
        let [known, skips] = [known, skips].map(|by_reason| {
            let mut reasons: Vec<_> = by_reason.into_iter().collect();
            reasons.sort_by_key(|(_, members)| Reverse(members.len()));
            reasons
        });
        Self {
            manifest,
            records,
            counts,
            problems,
            bugs,
            unexpected,
            known,
            skips,
            dormant,
            weak_passes,
            partial_passes,
            passes,
            compiled,
        }
    }

    pub fn is_green(&self) -> bool {
        self.problems.is_empty() && self.records.iter().all(|record| !record.unexpected)
    }

    pub fn headline(&self) -> String {
        let new_bugs = self.bugs.iter().filter(|(bug, _)| !bug.known).count();
        match (new_bugs, self.unexpected.len()) {
            (1, _) => format!("1 bug, {}", self.verdict()),
            (2.., _) => format!("{new_bugs} bugs, {}", self.verdict()),
            (0, groups @ 2..) => format!("{} in {groups} groups", self.verdict()),
            (0, _) => self.verdict(),
        }
    }

    fn verdict(&self) -> String {
        match self.records.iter().filter(|record| record.unexpected).count() {
            _ if self.manifest.refusal.is_some() => "The run was refused".to_owned(),
            0 if self.is_green() && self.manifest.compile_only => {
                "Compiled as expected; nothing was executed".to_owned()
            }
            0 if self.is_green() => "As expected".to_owned(),
            0 => "The run has a problem".to_owned(),
            1 => "1 unexpected result".to_owned(),
            count => format!("{count} unexpected results"),
        }
    }

    pub fn litmus(&self) -> impl Iterator<Item = (&'r Record, &'r Evidence)> {
        self.records.iter().filter_map(|record| Some((*record, record.outcome.litmus.as_deref()?)))
    }

    pub fn unchecked(&self) -> impl Iterator<Item = (&'r Record, Unchecked)> {
        self.records.iter().filter_map(|&record| Some((record, Unchecked::in_record(record)?)))
    }

    pub fn unchecked_total(&self) -> Option<String> {
        unchecked::total(self.unchecked().map(|(_, part)| part))
    }

    /// What the run was on, and how it was asked for.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        if self.manifest.refusal.is_some() {
            return Vec::new();
        }
        let Manifest { device, driver, vulkan, profile, seed, shard, validate, .. } = self.manifest;
        let named = [("device", device), ("driver", driver), ("Vulkan", vulkan), ("profile", profile)];
        let mut facts: Vec<_> = named.into_iter().map(|(name, value)| (name, value.clone())).collect();
        facts.extend(self.manifest.gpu.clone().map(|gpu| ("GPU generation", gpu)));
        facts.extend(self.manifest.compile_only_note().map(|note| ("compile only", note)));
        facts.extend(self.manifest.compiler_versions().map(|versions| ("compilers", versions)));
        facts.push(("started", date(self.manifest.started)));
        facts.extend(self.manifest.finished.map(|time| ("finished", date(time))));
        let baselines = &self.manifest.baselines;
        facts.extend((!baselines.is_empty()).then(|| ("baseline", baselines.join(", "))));
        facts.extend(shard.map(|shard| ("shard", shard.to_string())));
        facts.extend((*seed != 0).then(|| ("seed", seed.to_string())));
        facts.extend(validate.then(|| ("validation", "on".to_owned())));
        facts.extend(self.unchecked_total().map(|total| ("unchecked", total)));
        let swept = sweep::totals(self.records.iter().filter_map(|record| record.outcome.sweep.as_ref()));
        facts.extend(swept.into_iter().map(|(count, words)| ("swept", format!("{count} {words}"))));
        if let Some(totals) = litmus::totals(self.litmus().map(|(record, evidence)| (record.status, evidence))) {
            facts.push(("litmus", totals));
            facts.extend(self.manifest.sampling_facts());
        }
        facts
    }
}

fn problems(manifest: &Manifest, records: &[&Record]) -> Vec<String> {
    if let Some(reason) = &manifest.refusal {
        let reason = reason.lines().next().unwrap_or_default();
        return vec![
            format!("the run was refused, so nothing was tested: {reason}"),
            manifest.earlier_results(Path::new(".")),
        ];
    }
    let mut problems = Vec::new();
    if !manifest.complete && manifest.source == Some(CaseSource::Generated) {
        problems.push(format!("the run ended early, after {} programs", manifest.counts.values().sum::<usize>()));
    } else if !manifest.complete {
        let (finished, selected) = (records.len(), manifest.selected);
        problems.push(format!("the run ended early: {finished} of {selected} variants have a result"));
    } else if records.iter().all(|record| record.status == Status::Skip) {
        problems.push("every variant was skipped, so nothing was tested".to_owned());
    }
    problems.extend(manifest.problems.iter().cloned());
    problems
}
