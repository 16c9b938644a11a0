//! Reads results that the first release of format 1 stored. It recorded some facts only as text, and this is the one
//! place that turns that text into fields. The texts are that release's, and must not follow today's messages.
//!
//! Every stored record passes through here, since a resumed folder can have old records and new ones.

use super::{Manifest, Record, SkipCause, Status};
use crate::case::{CaseSource, Variant};
use crate::judge::MismatchKind;

pub(super) fn record(mut record: Record) -> Record {
    let outcome = &mut record.outcome;
    for mismatch in outcome.mismatches.iter_mut().filter(|mismatch| mismatch.place.is_none()) {
        if mismatch.path.starts_with("guard byte at offset") {
            mismatch.kind = MismatchKind::StrayWrite;
        } else if mismatch.path == "validation layers" {
            mismatch.kind = MismatchKind::Validation;
        }
    }
    if outcome.status == Status::Skip && outcome.message.starts_with("the validation layers are too old for") {
        outcome.skip_cause = Some(SkipCause::OldLayers);
    }
    outcome.used_fallback |= outcome.notes.iter().any(|note| note.contains(", so the shaders asked for the stronger "));
    record
}

/// Only the command that reruns a record tells a sweep from a run.
pub(super) fn source(first: Option<&Record>, seed: u64) -> CaseSource {
    let words = first.and_then(|record| shlex::split(&record.rerun)).unwrap_or_default();
    if words.get(1).is_some_and(|word| word == "sweep") {
        CaseSource::BareShader { seed, compile_only: false }
    } else {
        CaseSource::CaseFile
    }
}

/// That release named a built-in baseline even where it decided nothing. That must not keep `now` from resuming it.
pub(super) fn drop_unused_baseline(earlier: &mut Manifest, now: &Manifest, variants: &[Variant]) {
    let is_unused =
        !variants.iter().any(|variant| variant.case.is_built_in() || variant.case.source == CaseSource::Generated)
            && now.source != Some(CaseSource::Generated);
    if is_unused && earlier.expectations.extract_if(.., |name| name.starts_with("built-in ")).count() > 0 {
        earlier.baseline_digest.clone_from(&now.baseline_digest);
    }
}
