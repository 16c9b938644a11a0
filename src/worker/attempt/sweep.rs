//! Takes a case with `[sweep]` through the reference before any device sees it, and settles its outcome afterwards.

use super::Evaluation;
use crate::case::{Prepared, Relaxed, Translation};
use crate::oracle::{
    self, Agreement, Blame, Difference, Opinion, Screening, compare_translations, screen, screen_translation,
};
use crate::plan::{Job, Plan};
use crate::reference::{Finding, FindingKind};
use crate::results::{Outcome, Status, Swept, Unchecked, difference};
use crate::worker::Answer;

/// The case's own SPIR-V, beside those of other compilers.
const OURS: &str = "naga's translation";

/// What the reference says of a variant before a device does.
pub struct SweepPrecheck {
    swept: Swept,
    /// Of buffers, images and attachments.
    scalars: usize,
    /// Why a device's pass would be inconclusive.
    incomparable: Option<Outcome>,
    /// The failure, if translations differ.
    dispute: Option<Outcome>,
    notes: Vec<String>,
    /// Whether it could hang a device, or stray from its memory.
    pub is_hazardous: bool,
    /// Other inputs would not tell more.
    is_final: bool,
}

/// Tries each set of generated inputs until one will do, and leaves the best chosen. `first` has the first set.
/// Translations that agree get every set, since one invocation sees few of a set's values.
pub(super) fn precheck(evaluation: &mut Evaluation, first: Prepared) -> Answer<(Prepared, SweepPrecheck)> {
    let Evaluation { variant, .. } = *evaluation;
    let (mut best, mut chosen) = (examine(evaluation, first)?, 0);
    for choice in 1.. {
        let is_settled = best.1.dispute.is_some() || best.1.is_final && best.1.swept.translations.is_empty();
        if is_settled || !evaluation.preparer.choose_inputs(variant, choice) {
            break;
        }
        let prepared = evaluation.preparer.prepare(variant).map_err(Into::into);
        if let Ok(next) = prepared.and_then(|prepared| examine(evaluation, prepared))
            && (next.1.dispute.is_some() || !best.1.is_final)
            && next.1.worth() > best.1.worth()
        {
            (best, chosen) = (next, choice);
        }
    }
    evaluation.preparer.choose_inputs(variant, chosen);
    Ok(best)
}

fn examine(evaluation: &mut Evaluation, mut prepared: Prepared) -> Answer<(Prepared, SweepPrecheck)> {
    let ours = screen(prepared.job.clone()).map_err(|what| Outcome::skip(what.to_string()))?;
    let Screening { written, watched, unchecked, scalars, .. } = ours;
    let mut precheck = SweepPrecheck {
        swept: Swept { written, watched, unchecked, ..Swept::default() },
        scalars,
        incomparable: None,
        dispute: None,
        notes: ours.notes.clone(),
        is_hazardous: ours.hazard.is_some(),
        is_final: match &ours.hazard {
            Some(hazard) => hazard.kind == FindingKind::DivergentBarrier,
            None => unchecked <= written && written + watched > 0,
        },
    };
    if ours.hazard.is_some() || written == 0 && unchecked > 0 {
        precheck.incomparable = Some(incomparable(evaluation, &ours));
    }
    for (index, Translation { name, plan }) in prepared.translations.take().into_iter().flatten().enumerate() {
        let agreement = match plan {
            Ok(plan) => arbitrate(evaluation, &prepared.job, &ours, plan, index),
            Err(why) => {
                precheck.leave_out(name, &why);
                continue;
            }
        };
        match agreement {
            Agreement::Unknown(why) => {
                precheck.is_final &= precheck.is_hazardous;
                precheck.leave_out(name, &why);
                continue;
            }
            Agreement::Differ(how) if precheck.dispute.is_none() => {
                precheck.dispute = Some(dispute(evaluation, &ours.job, &name, how));
            }
            _ => {}
        }
        precheck.swept.translations.push(name);
    }
    Ok((Prepared { job: ours.job, ..prepared }, precheck))
}

/// A difference counts only if it outlives the two checks that may explain it.
fn arbitrate(evaluation: &mut Evaluation, job: &Job, ours: &Screening, theirs: Plan, index: usize) -> Agreement {
    let first = match screen_translation(job, theirs) {
        Ok(theirs) => compare_translations(ours, &theirs),
        Err(what) => return Agreement::Unknown(what.to_string()),
    };
    if !matches!(first, Agreement::Differ(_)) {
        return first;
    }
    let mut again = |relaxed| {
        let Prepared { job, translations, .. } = evaluation.preparer.relaxed(evaluation.variant, relaxed)?;
        let theirs = screen_translation(&job, translations?.into_iter().nth(index)?.plan.ok()?).ok()?;
        let ours = screen(job).ok()?;
        Some((compare_translations(&ours, &theirs), ours.has_access_out_of_bounds()))
    };
    // The compilers' loops need not iterate equally often.
    match again(Relaxed::Loops) {
        Some((Agreement::Differ(_), _)) => {}
        Some((Agreement::Agree, _)) => return Agreement::Agree,
        _ => return Agreement::Unknown("they differ under `loop_limit`, and cannot be compared without it".into()),
    }
    // WGSL lets an access out of bounds go anywhere in its variable, or nowhere.
    match again(Relaxed::LoopsAndIndices) {
        Some((differ @ Agreement::Differ(_), true)) => differ,
        Some((_, false)) => first,
        _ => Agreement::Unknown("an index is out of bounds, which each compiler may treat in its own way".into()),
    }
}

fn incomparable(evaluation: &mut Evaluation, ours: &Screening) -> Outcome {
    let finding = ours.hazard.as_ref().or(ours.taint.as_ref());
    let why = match finding.map(|finding| finding.kind) {
        Some(FindingKind::Race) => "it has a race",
        Some(FindingKind::DivergentBarrier) => "a barrier is divergent",
        Some(FindingKind::Undefined) => "it uses an undefined value",
        Some(FindingKind::OutOfBounds) => "an access is out of bounds",
        Some(FindingKind::Endless) => "it does not end",
        Some(FindingKind::Inexact) => "its result depends on rounding",
        Some(FindingKind::TooLong) => "it runs for too long",
        Some(FindingKind::Unmodelled) => "the reference cannot bound its results",
        _ => "its results vary between legal devices",
    };
    let kept = if ours.hazard.is_some() { ", so no device ran it" } else { "" };
    let findings = oracle::remarks(&ours.job, finding.cloned().as_slice(), evaluation);
    Outcome { findings, ..Outcome::skip(format!("not comparable: {why}{kept}")) }
}

fn dispute(evaluation: &mut Evaluation, job: &Job, theirs: &str, how: Difference) -> Outcome {
    let undefined = |side: &str, finding: &Finding, words: &str| {
        let instruction = finding.sites.first().map_or("", |site| &site.text);
        let fault = match finding.kind {
            FindingKind::Undefined => "undefined behaviour",
            FindingKind::Race => "a race",
            _ => "a divergent barrier",
        };
        let reason = format!("{side} has {fault} at `{instruction}`, and the other translation has none");
        (Outcome::new(Status::Fail, None, format!("{side}: {words}")), reason)
    };
    let (mut outcome, opinion) = match how {
        Difference::Values(mismatches) => {
            let lines: Vec<_> = mismatches.iter().map(difference).collect();
            let message = format!("{OURS} differs from {theirs}\n{}", lines.join("\n"));
            let reason = format!(
                "on the reference, {OURS} and {theirs} compute different values; the second gives the expected ones"
            );
            (Outcome { message, ..Outcome::mismatched(mismatches) }, Opinion::new(Blame::Compiler, reason))
        }
        Difference::Undefined { is_ours: true, finding } => {
            let findings = oracle::remarks(job, std::slice::from_ref(&finding), evaluation);
            let (mut outcome, reason) = undefined(OURS, &finding, &findings[0].message);
            outcome.place = findings[0].places.first().cloned();
            (outcome, Opinion { findings, ..Opinion::new(Blame::Compiler, reason) })
        }
        Difference::Undefined { is_ours: false, finding } => {
            let (outcome, reason) = undefined(theirs, &finding, &finding.message);
            (outcome, Opinion::new(Blame::Compiler, reason))
        }
    };
    outcome.adopt(opinion);
    outcome
}

impl SweepPrecheck {
    fn leave_out(&mut self, translation: String, why: &str) {
        self.notes.push(format!("not compared with {translation}: {why}"));
        self.swept.unpaired.push(translation);
    }

    /// What to record if the worker does not outlive the driver.
    pub fn if_broken(&self) -> Swept {
        Swept { ran: true, broke: true, ..self.swept.clone() }
    }

    fn worth(&self) -> impl Ord {
        let is_comparable = self.incomparable.is_none();
        let Swept { written, translations, .. } = &self.swept;
        (self.dispute.is_some(), !self.is_hazardous, is_comparable, translations.len(), self.is_final, *written)
    }

    /// `device` is `None` for a hazardous variant. A device's failure outranks a compiler's.
    pub fn settle(self, device: Option<Outcome>) -> Outcome {
        let Self { mut swept, incomparable, dispute, mut notes, scalars, .. } = self;
        // A freedom of the driver explains what the device gave.
        let is_excused = device.as_ref().is_some_and(|it| it.status == Status::Skip && !it.findings.is_empty());
        if is_excused {
            swept.unchecked += std::mem::take(&mut swept.written) + std::mem::take(&mut swept.watched);
        }
        swept.ran = is_excused || device.as_ref().is_some_and(|device| device.status != Status::Skip);
        swept.broke = device.as_ref().is_some_and(|device| matches!(device.status, Status::Crash | Status::Timeout));
        let driver_ms = device.as_ref().map_or(0.0, |device| device.driver_ms);
        let mut outcome = match (device, dispute) {
            (Some(device), dispute) if !device.status.is_expected() => {
                notes.extend(dispute.map(|dispute| dispute.blame_reason));
                device
            }
            (_, Some(dispute)) => dispute,
            (Some(device), None) if device.status == Status::Skip => device,
            (device, None) => incomparable.or(device).unwrap_or_default(),
        };
        if outcome.status == Status::Pass {
            outcome.message = swept.reach().words().into();
        }
        outcome.notes.extend(notes);
        let unchecked = (swept.unchecked > 0 && outcome.status != Status::Skip)
            .then_some(Unchecked { values: swept.unchecked, of: scalars });
        Outcome { sweep: Some(swept), unchecked, driver_ms, ..outcome }
    }
}
