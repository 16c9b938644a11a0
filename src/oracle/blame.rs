//! Says whose fault a failure is, by running the same SPIR-V on the reference.
//!
//! `Driver` is the one accusation that costs someone else time, so any other explanation comes first.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::freedoms::{DeviceTraits, Excuse, Freedoms, checks_of};
use super::inexact::{is_within_bounds, misses_at_the_bounds};
use super::opinion::{notes, remarks};
use super::survey::Survey;
use super::worlds::{self, Purpose};
use super::{Blame, JobOrigin, Opinion, Remark, fill_expectations};
use crate::judge::{Mismatch, MismatchKind, judge};
use crate::plan::{Check, Job, Readback};
use crate::reference::{Execution, Finding, FindingKind, Unmodelled};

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

/// The verdict of the reference as a device.
pub struct ReferenceRun {
    pub mismatches: Vec<Mismatch>,
    /// `None` for a pass.
    pub failure: Option<Opinion>,
    pub notes: Vec<String>,
    /// In the first world.
    pub readback: Readback,
}

/// One job, with what the reference has made of it in the usual worlds.
struct Inquiry<'a> {
    job: &'a Job,
    survey: &'a Survey,
    seed: u64,
    device: DeviceTraits,
    origin: &'a mut dyn JobOrigin,
}

pub fn blame(job: &Job, symptom: &Symptom, seed: u64, device: DeviceTraits, origin: &mut dyn JobOrigin) -> Opinion {
    let unknown = |unmodelled: Unmodelled| Opinion::new(Blame::Unknown, unmodelled.to_string());
    let survey = match Survey::take(job, Purpose::Blame, seed) {
        Ok(survey) => survey,
        Err(unmodelled) => return unknown(unmodelled),
    };
    let mut inquiry = Inquiry { job, survey: &survey, seed, device, origin };
    let mut opinion = match symptom {
        _ if !survey.faults.is_empty() => inquiry.of_findings(&survey.faults),
        Symptom::Wrong(mismatches) => inquiry.of_wrong_values(mismatches).unwrap_or_else(unknown),
        Symptom::Broke => inquiry.of_no_result(Freedoms::excuse_for_crash).unwrap_or_else(unknown),
        Symptom::Hung { after } if survey.first_took > *after => {
            Opinion::new(Blame::Unknown, "the shader ends, but the reference also needs longer than the timeout")
        }
        Symptom::Hung { .. } => inquiry.of_no_result(Freedoms::excuse_for_hang).unwrap_or_else(unknown),
    };
    // An assumption bears on the expected values alone, not on whether a driver may crash or write out of bounds.
    if let Symptom::Wrong(mismatches) = symptom
        && !job.assumes.is_empty()
        && !mismatches.iter().any(|it| it.kind == MismatchKind::StrayWrite)
    {
        let assumes = job.assumes.join(" and ");
        opinion.reason = format!("the case assumes {assumes}, which Vulkan does not promise; {}", opinion.reason);
        opinion.blame = Blame::Unknown;
    }
    Opinion { notes: notes(job, &survey.harmless, origin), ..opinion }
}

/// For a failure in a run that executes nothing. What a shader would do when it runs is no excuse there.
pub fn blame_compilation(symptom: &Symptom) -> Opinion {
    match symptom {
        // With no values, only the layers can have objected.
        Symptom::Wrong(_) => invalid_usage(),
        Symptom::Broke | Symptom::Hung { .. } => Opinion::new(
            Blame::Driver,
            "the SPIR-V is valid and the device has all that it needs, so the driver must compile it",
        ),
    }
}

fn invalid_usage() -> Opinion {
    let reason = "the validation layers report an error, so the driver was not used as Vulkan requires";
    Opinion::new(Blame::Unknown, reason)
}

pub fn try_on_reference(job: &Job, seed: u64, origin: &mut dyn JobOrigin) -> Result<ReferenceRun, Unmodelled> {
    let survey = Survey::take(job, Purpose::Verdict, seed)?;
    let mut inquiry = Inquiry { job, survey: &survey, seed, device: DeviceTraits::default(), origin };
    let mut mismatches = survey.misses().next().map_or_else(Vec::new, |(_, missed)| missed.clone());
    let mut relied_on = Vec::new();
    let failure = if !survey.faults.is_empty() {
        // Tainted values are no evidence.
        mismatches.clear();
        Some(inquiry.of_findings(&survey.faults))
    } else if !mismatches.is_empty() {
        Some(inquiry.of_misses(&mismatches))
    } else {
        mismatches = misses_at_the_bounds(job, &survey.execution);
        let has_stated_checks = job.litmus.is_none() && !job.checks.iter().all(Check::is_from_reference);
        let excuses = match mismatches.is_empty() && has_stated_checks {
            true => Freedoms::find(job, inquiry.device)?.against(job),
            false => Vec::new(),
        };
        let (sure, possible): (Vec<_>, Vec<_>) = excuses.into_iter().partition(|excuse| excuse.blame == Blame::Case);
        relied_on.extend(possible.into_iter().map(|excuse| excuse.finding));
        mismatches.first().map(too_tight).or_else(|| sure.into_iter().next().map(|excuse| inquiry.of_excuse(excuse)))
    };
    let mut notes = notes(job, &survey.harmless, origin);
    notes.extend(
        remarks(job, &relied_on, origin).iter().map(|it| format!("a failure would not be blamed on the driver: {it}")),
    );
    Ok(ReferenceRun { mismatches, failure, notes, readback: survey.execution.readback })
}

/// `Compiler` if a translation of the same source is right and has no such finding, or else `Case`.
/// The text follows the finding in a message, and names that translation.
pub fn blame_finding(job: &Job, finding: &Finding, seed: u64, origin: &mut dyn JobOrigin) -> (Blame, String) {
    use FindingKind::*;
    // WGSL leaves floats, subgroups and atomics as open as SPIR-V does, so those findings are about the source.
    let is_defined_by_source = matches!(
        finding.kind,
        Race | DivergentBarrier | Undefined | Endless | Visibility | Aliasing | NonUniform | Derivative
    );
    let lacks_it = |survey: &Survey| {
        let Execution { taints, findings, .. } = &survey.execution;
        // A compiler may hide one effect of a race in the source, but it will still have the race.
        let has_race = finding.kind == Race && survey.harmless.iter().any(|it| it.kind == Race);
        !has_race && taints.iter().flatten().all(|&(_, at)| findings[at].kind != finding.kind)
    };
    match is_defined_by_source.then(|| best_alternative(job, seed, origin, lacks_it)).flatten() {
        Some((name, None)) => (Blame::Compiler, format!("; with {name} the source has no such fault")),
        _ => (Blame::Case, String::new()),
    }
}

/// One that meets the expectation on a usual device, with the freedom that it needs for that, if each needs one.
fn best_alternative(
    job: &Job,
    seed: u64,
    origin: &mut dyn JobOrigin,
    also: impl Fn(&Survey) -> bool,
) -> Option<(String, Option<Finding>)> {
    let mut best = None;
    for (name, mut other) in origin.alternatives(job) {
        let survey = fill_expectations(&mut other).ok().and_then(|_| Survey::take(&other, Purpose::Blame, seed).ok());
        let is_right = survey.is_some_and(|survey| survey.is_clean() && also(&survey));
        let Some(Ok(freedoms)) = is_right.then(|| Freedoms::find(&other, DeviceTraits::default())) else { continue };
        match freedoms.against(&other).into_iter().find(|excuse| excuse.blame == Blame::Case) {
            Some(excuse) => best = best.or(Some((name, Some(excuse.finding)))),
            None => return Some((name, None)),
        }
    }
    best
}

impl Inquiry<'_> {
    fn remarks(&mut self, findings: &[Finding]) -> Vec<Remark> {
        remarks(self.job, findings, self.origin)
    }

    /// `findings` is not empty.
    fn of_findings(&mut self, findings: &[Finding]) -> Opinion {
        let (blame, only_here) = blame_finding(self.job, &findings[0], self.seed, self.origin);
        let findings = self.remarks(findings);
        let reason = format!("{}{only_here}", findings[0]);
        Opinion { findings, ..Opinion::new(blame, reason) }
    }

    fn of_excuse(&mut self, Excuse { blame, finding }: Excuse) -> Opinion {
        let opinion = self.of_findings(&[finding]);
        if blame == Blame::Case { opinion } else { Opinion { blame, ..opinion } }
    }

    fn of_no_result(&mut self, excuse: fn(&Freedoms) -> Option<Excuse>) -> Result<Opinion, Unmodelled> {
        if let Some(opinion) = self.out_of_bounds() {
            return Ok(opinion);
        }
        Ok(match self.freedoms()?.as_ref().and_then(excuse) {
            Some(excuse) => self.of_excuse(excuse),
            None => {
                Opinion::new(Blame::Driver, "the SPIR-V is valid, and runs to its end on the reference with no fault")
            }
        })
    }

    /// A litmus test brings its own argument for what no device may do.
    fn freedoms(&self) -> Result<Option<Freedoms>, Unmodelled> {
        self.job.litmus.is_none().then(|| Freedoms::find(self.job, self.device)).transpose()
    }

    /// Such an access may end in a fault or a stray write, even though no result depends on it.
    fn out_of_bounds(&self) -> Option<Opinion> {
        let finding = self.survey.harmless.iter().find(|finding| finding.is_out_of_bounds())?;
        Some(Opinion::new(Blame::Case, finding.message.clone()))
    }

    fn of_wrong_values(&mut self, device: &[Mismatch]) -> Result<Opinion, Unmodelled> {
        let Self { job, survey, .. } = *self;
        if device.iter().any(|it| it.kind == MismatchKind::Validation) {
            return Ok(invalid_usage());
        }
        if survey.misses().next().is_some() {
            return Ok(self.of_misses(device));
        }
        let has_stray = device.iter().any(|it| it.kind == MismatchKind::StrayWrite);
        if let Some(opinion) = self.out_of_bounds().filter(|_| has_stray) {
            return Ok(opinion);
        }
        let is_rounding = |mismatch: &Mismatch| is_within_bounds(job, &survey.execution, mismatch);
        if let Some(first) = device.first().filter(|_| device.iter().all(is_rounding)) {
            return Ok(too_tight(first));
        }
        if let Some(freedoms) = self.freedoms()? {
            // One wrong value that nothing explains is the driver's. A reference value has been through that test.
            let excuse = |mismatch| match checks_of(job, mismatch).all(Check::is_from_reference) {
                true => None,
                false => freedoms.excuse(job, mismatch),
            };
            let excuses: Option<Vec<_>> = device.iter().filter(|it| !is_rounding(it)).map(excuse).collect();
            if let Some(excuse) = excuses.into_iter().flatten().max_by_key(|it| it.blame != Blame::Case) {
                return Ok(self.of_excuse(excuse));
            }
        }
        // The reference only interleaves. That no weaker execution has the outcome is the case's argument.
        let may_reorder = job.litmus.as_ref().map_or(survey.may_reorder, |litmus| litmus.is_unordered);
        Ok(if may_reorder && !has_stray {
            let message = worlds::reordering().to_string();
            let finding = Finding::new(FindingKind::WeakMemory, message);
            self.of_excuse(Excuse { blame: Blame::Unknown, finding })
        } else if job.litmus.is_some() {
            Opinion::new(
                Blame::Driver,
                "no interleaving gives this, the reference finds no race, and the case says why Vulkan forbids it",
            )
        } else {
            let worlds = survey.worlds.len();
            Opinion::new(
                Blame::Driver,
                format!("the same SPIR-V meets the expectation on the reference, on all {worlds} simulated devices"),
            )
        })
    }

    /// The reference missed the expectation in at least one world.
    fn of_misses(&mut self, device: &[Mismatch]) -> Opinion {
        let Self { job, survey, seed, .. } = *self;
        let misses: Vec<_> = survey.misses().collect();
        let (world, missed) = misses[0];
        let result =
            format!("{} = {}", missed[0].path, missed[0].got.as_str().map_or(missed[0].got.to_string(), Into::into));
        let is_alike = |ours: &Mismatch, theirs: &Mismatch| {
            ours.path == theirs.path
                && ((&ours.got, ours.count) == (&theirs.got, theirs.count)
                    || is_within_bounds(job, &survey.execution, theirs))
        };
        let are_alike = |ours: &[Mismatch], theirs: &[Mismatch]| {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(ours, theirs)| is_alike(ours, theirs))
        };
        let freedoms = self.freedoms().ok().flatten();
        let delayed = freedoms.iter().flat_map(Freedoms::delayed).map(|it| judge(job, &it.readback).into_mismatches());
        let outcomes: Vec<_> = survey.worlds.iter().map(|(_, missed)| missed.clone()).chain(delayed).collect();
        if !outcomes.iter().all(|ours| are_alike(ours, missed)) {
            let mut reason = match outcomes.iter().any(Vec::is_empty) {
                true => format!(
                    "the expectation is met on only some legal devices: with {}, {result}",
                    worlds::describe(world)
                ),
                false => format!("the result differs between legal devices, and none meets the expectation: {result}"),
            };
            let order = freedoms.and_then(|it| checks_of(job, &missed[0]).find_map(|check| it.atomic_order(check)));
            let findings = self.remarks(order.as_slice());
            findings.iter().for_each(|finding| reason += &format!("; {finding}"));
            return Opinion { findings, ..Opinion::new(Blame::Case, reason) };
        }
        if !are_alike(missed, device) {
            let reason = format!("the reference also fails the expectation, but with a different result: {result}");
            return Opinion::new(Blame::Unknown, reason);
        }
        let computed = format!("the SPIR-V itself computes this value ({result})");
        match best_alternative(job, seed, self.origin, |_| true) {
            Some((name, Some(freedom))) => Opinion::new(
                Blame::Case,
                format!("{computed}; with {name} a typical device meets the expectation, but {}", freedom.message),
            ),
            Some((name, None)) => {
                Opinion::new(Blame::Compiler, format!("{computed}; with {name} the source meets the expectation"))
            }
            None => Opinion::new(Blame::Case, computed),
        }
    }
}

fn too_tight(mismatch: &Mismatch) -> Opinion {
    let Mismatch { path, got, .. } = mismatch;
    Opinion::new(
        Blame::Case,
        format!("the expectation is tighter than Vulkan's floating-point precision: {path} may be {got}"),
    )
}
