//! Says whose fault a failure is, by running the same SPIR-V on the reference.
//!
//! `Driver` is the one accusation that costs someone else time, so every doubt is settled against it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::inexact::{is_within_bounds, misses_at_the_bounds};
use super::opinion::{notes, remarks};
use super::survey::Survey;
use super::worlds::{self, Purpose};
use super::{Blame, Mismatch, Opinion, Origin, VALIDATION_PATH, fill_expectations};
use crate::plan::Job;
use crate::reference::{FindingKind, Unmodelled};

/// How a device failed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Symptom {
    /// Never empty.
    Wrong(Vec<Mismatch>),
    /// The driver died, lost the device or refused a call.
    Broke,
    Hung {
        after: Duration,
    },
}

/// Who is at fault, and why.
type Ruling = (Blame, String);

pub fn blame(job: &Job, symptom: &Symptom, seed: u64, origin: &mut dyn Origin) -> Opinion {
    let survey = match Survey::take(job, Purpose::Blame, seed) {
        Ok(survey) => survey,
        Err(unmodelled) => return Opinion::new(Blame::Unknown, unmodelled.to_string()),
    };
    let findings = remarks(job, &survey.faults, origin);
    let (blame, reason) = match (findings.first(), symptom) {
        (Some(first), _) => (Blame::Case, first.to_string()),
        (None, Symptom::Wrong(mismatches)) => of_wrong_values(job, &survey, mismatches, seed, origin),
        (None, Symptom::Broke) => of_well_behaved(&survey),
        (None, Symptom::Hung { after }) if survey.first_took > *after => {
            (Blame::Unknown, "the shader ends, but the reference too needs longer than the timeout".into())
        }
        (None, Symptom::Hung { .. }) => of_well_behaved(&survey),
    };
    // An assumption bears on the expected values alone, not on whether a driver may die or write astray.
    let (blame, reason) = match symptom {
        Symptom::Wrong(mismatches) if !job.assumes.is_empty() && !mismatches.iter().any(is_stray) => {
            let assumes = job.assumes.join(" and ");
            (Blame::Unknown, format!("the case assumes {assumes}, which Vulkan does not promise; {reason}"))
        }
        _ => (blame, reason),
    };
    Opinion { blame, reason, findings, notes: notes(job, &survey.harmless, origin) }
}

/// The verdict of the reference as a device.
pub struct Trial {
    pub mismatches: Vec<Mismatch>,
    /// `None` for a pass.
    pub failure: Option<Opinion>,
    pub notes: Vec<String>,
}

pub fn try_on_reference(job: &Job, seed: u64, origin: &mut dyn Origin) -> Result<Trial, Unmodelled> {
    let survey = Survey::take(job, Purpose::Verdict, seed)?;
    let findings = remarks(job, &survey.faults, origin);
    let mut mismatches = survey.misses().next().map_or_else(Vec::new, |(_, missed)| missed.clone());
    let failure = if let Some(first) = findings.first() {
        // Values that are in doubt are no evidence.
        mismatches.clear();
        Some((Blame::Case, first.to_string()))
    } else if mismatches.is_empty() {
        mismatches = misses_at_the_bounds(job, &survey.execution);
        mismatches.first().map(too_tight)
    } else {
        Some(of_misses(job, &survey, &mismatches, seed, origin))
    };
    let failure = failure.map(|(blame, reason)| Opinion { findings, ..Opinion::new(blame, reason) });
    Ok(Trial { mismatches, failure, notes: notes(job, &survey.harmless, origin) })
}

fn of_well_behaved(survey: &Survey) -> Ruling {
    out_of_bounds(survey).unwrap_or_else(|| {
        (Blame::Driver, "the SPIR-V is valid, and runs to its end on the reference with no fault".into())
    })
}

/// Such an access may end in a fault or a stray write, even though no result depends on it.
fn out_of_bounds(survey: &Survey) -> Option<Ruling> {
    let finding = survey.harmless.iter().find(|finding| finding.kind == FindingKind::OutOfBounds)?;
    Some((Blame::Case, finding.message.clone()))
}

fn of_wrong_values(job: &Job, survey: &Survey, device: &[Mismatch], seed: u64, origin: &mut dyn Origin) -> Ruling {
    if device.iter().any(|mismatch| mismatch.path == VALIDATION_PATH) {
        return (Blame::Unknown, "the validation layers object, so the driver was not used as Vulkan requires".into());
    }
    if survey.misses().next().is_some() {
        return of_misses(job, survey, device, seed, origin);
    }
    if let Some(finding) = out_of_bounds(survey).filter(|_| device.iter().any(is_stray)) {
        return finding;
    }
    // The reference only interleaves. That no weaker execution has the outcome is the case's argument.
    let may_reorder = job.litmus.as_ref().map_or(survey.may_reorder, |litmus| litmus.is_unordered);
    match device.first() {
        Some(first) if device.iter().all(|mismatch| is_within_bounds(job, &survey.execution, mismatch)) => {
            too_tight(first)
        }
        _ if may_reorder && !device.iter().any(is_stray) => (Blame::Unknown, worlds::reordering().to_string()),
        _ if job.litmus.is_some() => (
            Blame::Driver,
            "no interleaving gives this, the reference finds no race, and the case says why no weaker execution may"
                .into(),
        ),
        _ => {
            let worlds = survey.worlds.len();
            (Blame::Driver, format!("the same SPIR-V meets the expectation on the reference, in all {worlds} worlds"))
        }
    }
}

/// Whether it is a changed guard byte, which no line of the case asks about.
fn is_stray(mismatch: &Mismatch) -> bool {
    mismatch.place.is_none() && mismatch.path != VALIDATION_PATH
}

fn too_tight(mismatch: &Mismatch) -> Ruling {
    let Mismatch { path, got, .. } = mismatch;
    (Blame::Case, format!("the expectation is tighter than Vulkan's floating-point precision: {path} may be {got}"))
}

/// The reference missed the expectation in at least one world.
fn of_misses(job: &Job, survey: &Survey, device: &[Mismatch], seed: u64, origin: &mut dyn Origin) -> Ruling {
    let misses: Vec<_> = survey.misses().collect();
    let (world, missed) = misses[0];
    let result =
        format!("{} = {}", missed[0].path, missed[0].got.as_str().map_or(missed[0].got.to_string(), Into::into));
    if misses.len() < survey.worlds.len() {
        let world = worlds::describe(world);
        return (Blame::Case, format!("the expectation holds in only some legal worlds: with {world}, {result}"));
    }
    let is_alike = |ours: &Mismatch, theirs: &Mismatch| {
        ours.path == theirs.path
            && ((&ours.got, ours.count) == (&theirs.got, theirs.count)
                || is_within_bounds(job, &survey.execution, theirs))
    };
    let are_alike = |ours: &[Mismatch], theirs: &[Mismatch]| {
        ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(ours, theirs)| is_alike(ours, theirs))
    };
    if !misses.iter().all(|(_, ours)| are_alike(ours, missed)) {
        return (
            Blame::Case,
            format!("the result differs between legal worlds, and none meets the expectation: {result}"),
        );
    }
    if !are_alike(missed, device) {
        return (
            Blame::Unknown,
            format!("the reference misses the expectation too, but not as the device does: {result}"),
        );
    }
    let computed = format!("the SPIR-V itself computes this value ({result})");
    let meets = |other: &mut Job| {
        fill_expectations(other).is_ok() && Survey::take(other, Purpose::Blame, seed).is_ok_and(|it| it.is_clean())
    };
    match origin.alternatives(job).into_iter().find_map(|(name, mut other)| meets(&mut other).then_some(name)) {
        Some(name) => (Blame::Compiler, format!("{computed}; with {name} the source meets the expectation")),
        None => (Blame::Case, computed),
    }
}
