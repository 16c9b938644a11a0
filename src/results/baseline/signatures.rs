//! The lines of a baseline that name a bug's signature instead of ids.

use super::{Baseline, Entry, Expect, Findings, Judgement};
use crate::case::CaseSource;
use crate::generate::Recipe;
use crate::results::{Outcome, Record, Signature, Status};

impl Baseline {
    /// For a failure that the other lines do not expect. A `Pass` line, or one that names other checks, has the last word.
    pub(super) fn excuse_by_signature(&self, id: &str, outcome: &Outcome) -> Option<Judgement> {
        let objects =
            |entry: &Entry| entry.expect == Expect::Pass || !entry.fields.checks.exceeded_by(outcome).is_empty();
        if self.entry(id).is_some_and(objects) {
            return None;
        }
        let (signature, entry) = self.signatures.iter().rfind(|(signature, entry)| {
            (outcome.status != Status::Flake || entry.expect == Expect::Flake) && signature.matches(id, outcome)
        })?;
        let status = if outcome.status == Status::Flake { Status::Flake } else { Status::Xfail };
        Some(Judgement {
            status,
            unexpected: false,
            known: Some(self.reason(entry)),
            signature: Some(signature.clone()),
        })
    }

    pub fn signatures(&self) -> impl Iterator<Item = &Signature> {
        self.signatures.iter().map(|(signature, _)| signature)
    }

    /// As if its shader had the trigger of `cause`, and no other site.
    pub fn judge_again(&self, record: &mut Record, cause: Option<&Signature>) {
        record.outcome.sites = cause.iter().flat_map(|it| &it.trigger.0).map(|pattern| pattern.site()).collect();
        let Judgement { status, unexpected, known, signature } = self.judge(&record.id, &record.outcome);
        (record.status, record.unexpected, record.known, record.signature) = (status, unexpected, known, signature);
        record.outcome.sites.clear();
    }

    /// Most variants that have a bug's trigger may pass, so only the lack of any failure can hint at a fix.
    pub fn idle_signatures(&self, findings: &Findings) -> Vec<String> {
        let idle = self.signatures.iter().filter(|(signature, _)| !findings.signatures.contains(signature));
        let is_for_fuzzing = |signature: &Signature| signature.cases() == [Recipe::CASE.into()].into();
        let is_fuzzing = self.scope.source == CaseSource::Generated;
        // Nobody can remove a built-in line.
        let idle =
            idle.filter(|(signature, entry)| !self.is_built_in(entry) && is_for_fuzzing(signature) == is_fuzzing);
        idle.map(|(signature, entry)| format!("{}: {signature}", self.place(entry))).collect()
    }
}
