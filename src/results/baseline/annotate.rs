//! Works out the fields that an update gives each line.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;

use super::fields::{Checks, Fields};
use super::scope::first_segment;
use super::{Baseline, Entry, Expect, Findings, Index};

impl Baseline {
    /// The entries whose fields must change, with the new ones. A broken case hides its variants, so then a
    /// glob keeps its checks.
    pub(super) fn annotations(&self, findings: &Findings, cases_are_sound: bool) -> Result<BTreeMap<usize, Fields>> {
        let (decided, index) = (self.decided(), Index::new(&self.entries, &self.scope.variants));
        let is_exact = |entry: &usize| decided[entry] == [self.entries[*entry].text.as_str()];
        let failing = decided.keys().copied().filter(|&entry| self.entries[entry].expect.takes_checks());
        let (mut whole, globs): (Vec<_>, Vec<_>) = failing.partition(is_exact);
        whole.extend(self.seen_whole(&index, globs.into_iter().filter(|_| cases_are_sound))?);

        let mut changed = BTreeMap::new();
        for position in whole {
            let entry = &self.entries[position];
            if let Some(checks) = recorded_checks(entry, &decided[&position], findings) {
                changed.insert(position, Fields { checks, ..entry.fields.clone() });
            }
        }
        for position in self.mistakable_for_the_suites(&index)? {
            changed.entry(position).or_insert_with(|| self.entries[position].fields.clone()).on_disk = true;
        }
        changed
            .retain(|&entry, fields| *fields != self.entries[entry].fields && !self.is_built_in(&self.entries[entry]));
        Ok(changed)
    }

    /// The entries that decide a user's own case, and that an update on the built-in suite would take for its own.
    fn mistakable_for_the_suites(&self, index: &Index) -> Result<BTreeSet<usize>> {
        let on_disk = self.scope.variants.iter().filter(|variant| !variant.case.is_built_in());
        let on_disk: Vec<_> = on_disk.filter_map(|variant| self.deciding.get_key_value(&variant.id)).collect();
        if on_disk.is_empty() {
            return Ok(BTreeSet::new());
        }
        let ids: HashSet<_> = self.scope.suite()?.iter().map(|variant| variant.id.as_str()).collect();
        let folders: HashSet<_> = ids.iter().map(|id| first_segment(id)).collect();
        let reaching: HashSet<_> = ids.iter().flat_map(|id| index.matches(id)).collect();
        // A copy of the suite on disk has the same ids, and the same lines serve both.
        let own = on_disk.into_iter().filter(|(id, _)| !ids.contains(id.as_str())).map(|(_, &entry)| entry);
        Ok(own
            .filter(|entry| reaching.contains(entry) || folders.contains(first_segment(&self.entries[*entry].text)))
            .collect())
    }
}

/// `ids` are all that the entry decides. `None` leaves its checks as they are.
fn recorded_checks(entry: &Entry, ids: &[&str], findings: &Findings) -> Option<Checks> {
    let failed = ids.iter().map(|&id| findings.failed_checks.get(id));
    let names: BTreeSet<_> = match (entry.expect, &entry.fields.checks) {
        (_, Checks::Any) => return None,
        // One run shows only some of what a flake can do, so its checks only grow.
        (Expect::Flake, Checks::Only(earlier)) => failed.flatten().flatten().chain(earlier).cloned().collect(),
        (Expect::Flake, Checks::Unrecorded) => return None,
        _ => failed.collect::<Option<Vec<_>>>()?.into_iter().flatten().cloned().collect(),
    };
    Some(Checks::Only(names))
}
