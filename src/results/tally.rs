//! Counts the results of a run.

use std::collections::BTreeMap;

use super::baseline::Findings;
use super::{Brief, Manifest, Record, Status, Swept, Unchecked};
use crate::plan::Evidence;

#[derive(Default)]
pub struct Tally {
    pub selected: usize,
    pub counts: BTreeMap<Status, usize>,
    pub skips_by_reason: BTreeMap<String, usize>,
    pub findings: Findings,
    /// Reasons for exit status 1 that belong to no single variant.
    pub problems: Vec<String>,
    pub unexpected: Vec<(Status, String)>,
    /// What failures share shows against the rest.
    pub results: Vec<Brief>,
    pub litmus: Vec<(String, Status, Evidence)>,
    pub swept: Vec<Swept>,
    pub unchecked: Vec<(String, Unchecked)>,
}

impl Tally {
    pub fn new(manifest: &Manifest) -> Self {
        Self { selected: manifest.selected, problems: manifest.problems.clone(), ..Self::default() }
    }

    pub fn add(&mut self, record: &Record) {
        *self.counts.entry(record.status).or_default() += 1;
        if record.status == Status::Skip {
            *self.skips_by_reason.entry(record.outcome.message.clone()).or_default() += 1;
        }
        self.results.push(Brief::of(record));
        self.litmus.extend(record.outcome.litmus.clone().map(|evidence| (record.id.clone(), record.status, *evidence)));
        self.swept.extend(record.outcome.sweep.clone());
        self.unchecked.extend(Unchecked::in_record(record).map(|part| (record.id.clone(), part)));
        self.findings.add(record);
        if record.unexpected {
            self.unexpected.push((record.status, record.id.clone()));
        }
    }

    pub fn finished(&self) -> usize {
        self.counts.values().sum()
    }

    pub fn is_complete(&self) -> bool {
        self.finished() == self.selected
    }

    pub fn is_as_expected(&self) -> bool {
        self.unexpected.is_empty() && self.problems.is_empty()
    }

    pub fn all_skipped(&self) -> bool {
        self.counts.get(&Status::Skip) == Some(&self.selected)
    }
}

impl Unchecked {
    /// The part that counts in a run's total. A skip checked nothing, and is counted as a skip.
    pub fn in_record(record: &Record) -> Option<Self> {
        record.outcome.unchecked.filter(|part| part.values > 0 && record.status != Status::Skip)
    }
}
