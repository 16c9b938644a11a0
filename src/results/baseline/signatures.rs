//! The lines of a baseline that name a bug's signature instead of ids.

use super::{Baseline, Entry, Expect, Findings, Judgement};
use crate::results::{Outcome, Status, case_of};

impl Baseline {
    /// For a failure that the other lines do not expect. A `Pass` line, or one that names other checks, has the last word.
    pub(super) fn excuse_by_signature(&self, id: &str, outcome: &Outcome) -> Option<Judgement> {
        let objects =
            |entry: &Entry| entry.expect == Expect::Pass || !entry.fields.checks.exceeded_by(outcome).is_empty();
        if self.entry(id).is_some_and(objects) {
            return None;
        }
        let (signature, entry) = self.signatures.iter().rfind(|(signature, entry)| {
            (outcome.status != Status::Flake || entry.expect == Expect::Flake)
                && signature.matches(case_of(id), outcome)
        })?;
        let status = if outcome.status == Status::Flake { Status::Flake } else { Status::Xfail };
        Some(Judgement {
            status,
            unexpected: false,
            known: Some(self.reason(entry)),
            signature: Some(signature.clone()),
        })
    }

    /// Most variants that have a bug's trigger may pass, so only the lack of any failure can hint at a fix.
    pub fn idle_signatures(&self, findings: &Findings) -> Vec<String> {
        let idle = self.signatures.iter().filter(|(signature, _)| !findings.signatures.contains(signature));
        idle.map(|(signature, entry)| format!("{}: {signature}", self.place(entry))).collect()
    }
}
