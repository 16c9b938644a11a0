//! The failures of a fuzzing run, and the bug that each belongs to. What experiments have found is saved, so that
//! `--resume` and `triage` go on from it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::ablation::Suspect;
use super::failure::{Failure, Notes};
use crate::generate::Recipe;
use crate::results::folder::replace;
use crate::results::{Confidence, Manifest, Record, Signature};
use crate::spirv::sites::{SitePattern, Trigger};
use crate::triage::bugs::{Group, REPORTS, Sample};

const FILE: &str = ".vkassay-fuzz.json";
/// More would only make choosing a trigger slower.
const MAX_PASSES: usize = 600;
/// A bug is frequent with this many failures, if it also fails one in so many programs.
const FREQUENT_FAILURES: usize = 3;
const FREQUENT_ONE_IN: usize = 200;
/// Of one fingerprint. A frequent bug that has no trigger would otherwise make every step slower all night.
const MAX_OPEN: usize = 1000;

#[derive(Default, Serialize, Deserialize)]
pub struct Cause {
    /// `None` if no site that a program can be made without describes it.
    pub trigger: Option<SitePattern>,
    /// The id of the failure that was reduced.
    pub exemplar: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Saved<Notes, Causes> {
    /// Tells the run.
    stamp: String,
    time: Option<Duration>,
    spent: Spent,
    causes: Causes,
    /// By id.
    notes: BTreeMap<String, Notes>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Spent {
    pub searching: Duration,
    pub reducing: Duration,
}

pub struct Ledger {
    folder: PathBuf,
    stamp: String,
    /// The `--time` that the run was last given.
    pub time: Option<Duration>,
    pub spent: Spent,
    pub causes: IndexMap<Signature, Cause>,
    pub failures: Vec<Failure>,
    /// The first programs that passed.
    pub passes: Vec<Recipe>,
    /// Those of an earlier process, until their failures are recalled.
    saved_notes: BTreeMap<String, Notes>,
}

impl Ledger {
    /// It only saves time, so a file that does not fit is ignored.
    pub fn open(results: &Path, Manifest { started, digest, shard, .. }: &Manifest) -> Self {
        let (folder, stamp) = (results.join(REPORTS), format!("{started} {digest} {shard:?}"));
        let saved = fs::read(folder.join(FILE)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let Saved { time, spent, causes, notes, .. } =
            saved.filter(|it: &Saved<_, _>| it.stamp == stamp).unwrap_or_default();
        Self { folder, stamp, time, spent, causes, failures: Vec::new(), passes: Vec::new(), saved_notes: notes }
    }

    /// For a new run, whose stamp may by chance be that of the last.
    pub fn forget(&mut self) {
        (self.time, self.spent, self.causes, self.saved_notes) = Default::default();
    }

    pub fn save(&self) -> Result<()> {
        let noted = self.failures.iter().filter(|failure| !failure.notes.is_empty());
        let notes = noted.map(|failure| (failure.record.id.clone(), &failure.notes)).collect();
        let saved =
            Saved { stamp: self.stamp.clone(), time: self.time, spent: self.spent, causes: &self.causes, notes };
        fs::create_dir_all(&self.folder).with_context(|| format!("cannot create {}", self.folder.display()))?;
        replace(&self.folder, FILE, &serde_json::to_string(&saved)?)
    }

    /// Takes in a result that the run has stored.
    pub fn recall(&mut self, record: &Record) -> Result<()> {
        if record.outcome.status.is_failure() {
            let notes = self.saved_notes.remove(&record.id).unwrap_or_default();
            Failure::recalled(record.clone(), notes)?.into_iter().for_each(|failure| self.add(failure));
        } else if record.outcome.status.is_success() {
            self.note_pass(&record.id.parse()?);
        }
        Ok(())
    }

    pub fn note_pass(&mut self, recipe: &Recipe) {
        if self.passes.len() < MAX_PASSES {
            self.passes.push(recipe.clone());
        }
    }

    pub fn add(&mut self, mut failure: Failure) {
        (failure.record.outcome.source, failure.record.outcome.source_lines) = Default::default();
        if failure.notes.cause.is_none() {
            failure.notes.cause = failure.record.signature.clone().map(|signature| (signature, Confidence::Likely));
        }
        self.failures.push(failure);
        let at = self.failures.len() - 1;
        self.settle(at);
        let (earlier, own) = self.failures.split_at_mut(at);
        let mut alike = earlier.iter().filter(|it| it.is_open() && it.fingerprint() == own[0].fingerprint());
        if own[0].is_open() && !own[0].notes.is_tried && alike.nth(MAX_OPEN - 1).is_some() {
            own[0].set_aside();
        }
    }

    /// Makes sure that its bug is listed. A specific fingerprint is a bug by itself.
    pub fn settle(&mut self, at: usize) {
        let failure = &mut self.failures[at];
        let fingerprint = failure.fingerprint();
        if fingerprint.is_specific() && Signature::can_name(&failure.evidence().record.outcome) {
            let signature = Signature::new(fingerprint, Trigger::default(), &BTreeSet::new());
            failure.notes.cause = Some((signature, Confidence::Sure));
        }
        if let Some((signature, _)) = &failure.notes.cause {
            let known = || Cause { trigger: signature.trigger.most_telling().cloned(), exemplar: None };
            self.causes.entry(signature.clone()).or_insert_with(known);
        }
    }

    /// The first keeps its reduced case.
    pub fn join(&mut self, old: [&Signature; 2], new: &Signature, trigger: SitePattern) {
        let members = self.failures.iter_mut().filter_map(|failure| failure.notes.cause.as_mut());
        members.filter(|(signature, _)| old.contains(&signature)).for_each(|(signature, _)| *signature = new.clone());
        let [exemplar, _] = old.map(|old| self.causes.shift_remove(old).and_then(|cause| cause.exemplar));
        self.causes.insert(new.clone(), Cause { trigger: Some(trigger), exemplar });
    }

    pub fn members(&self, signature: &Signature) -> impl Iterator<Item = usize> {
        (0..self.failures.len()).filter(move |&at| self.failures[at].has_cause(signature))
    }

    /// The bugs with a trigger, the most frequent first.
    pub fn suspects(&self) -> Vec<Suspect> {
        let suspect = |(signature, cause): (&Signature, &Cause)| {
            Some(Suspect { signature: signature.clone(), trigger: cause.trigger.clone()? })
        };
        let mut suspects: Vec<_> = self.causes.iter().filter_map(suspect).collect();
        suspects.sort_by_cached_key(|suspect| Reverse(self.members(&suspect.signature).count()));
        suspects
    }

    /// A trigger comes back when its bug has become rare, so no construct stays untested for good.
    pub fn frequent_triggers(&self, programs: usize) -> Vec<SitePattern> {
        let is_frequent = |signature| {
            let failures = self.members(signature).count();
            failures >= FREQUENT_FAILURES && failures * FREQUENT_ONE_IN >= programs
        };
        self.causes.iter().filter(|(it, _)| is_frequent(it)).filter_map(|(_, cause)| cause.trigger.clone()).collect()
    }

    /// The samples are the failures, and then the evidence of each.
    pub fn groups(&self) -> (Vec<Sample<'_>>, Vec<Group>) {
        let originals = self.failures.iter().map(|Failure { variant, record, .. }| Sample { variant, record });
        let samples: Vec<_> = originals.chain(self.failures.iter().map(Failure::evidence)).collect();
        let mut groups = IndexMap::new();
        for (at, failure) in self.failures.iter().enumerate() {
            let (fingerprint, cause) = (failure.fingerprint().clone(), failure.notes.cause.as_ref());
            let blame = failure
                .evidence()
                .record
                .outcome
                .blame
                .filter(|_| failure.evidence().record.outcome.is_no_driver_bug());
            // Nothing but its symptom joins a failure without a cause to the others.
            let key =
                cause.map(|(signature, _)| signature).ok_or((fingerprint.clone(), failure.record.unexpected, blame));
            let (trigger, cases, members, exemplars) = Default::default();
            let group = groups.entry(key).or_insert(Group { fingerprint, trigger, cases, members, exemplars });
            group.members.insert(at, cause.map_or(Confidence::Possible, |(_, confidence)| *confidence));
            match cause {
                None => drop(group.cases.insert(failure.record.id.clone())),
                Some((signature, _)) => {
                    let Cause { trigger, exemplar } = &self.causes[signature];
                    let is_exemplar = exemplar.as_ref() == Some(&failure.record.id);
                    group.exemplars.extend(is_exemplar.then_some(self.failures.len() + at));
                    if group.fingerprint.is_specific() {
                        group.trigger = Trigger(trigger.iter().cloned().collect());
                    } else {
                        (group.trigger, group.cases) = (signature.trigger.clone(), signature.cases());
                    }
                }
            }
        }
        (samples, groups.into_values().collect())
    }
}
