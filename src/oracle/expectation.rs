//! Fills each `NAME = "reference"` with the values that the reference computes.

use std::borrow::Borrow;
use std::collections::HashSet;

use super::freedoms::Freedoms;
use super::knowledge::Knowledge;
use super::survey::spoils_all;
use super::worlds::{Purpose, executions, reordering};
use crate::judge::{Cell, Values, Verdict, judge};
use crate::plan::{Check, Job, Number, Place, Plan, Rule, ScalarKind, Source};
use crate::reference::{self, Execution, Finding, Unmodelled, World};

/// Why a job has no expected values.
#[derive(Debug)]
pub enum NoValue {
    Unmodelled(Unmodelled),
    /// `why` ends where the finding, if there is one, would follow.
    Unreliable {
        place: Place,
        why: String,
        finding: Option<Box<Finding>>,
    },
}

/// One scalar, over the worlds so far.
#[derive(Clone, Copy)]
enum Estimate {
    Value(Number, f64),
    Varies,
    /// A finding reaches it, or its error has no bound.
    Tainted,
}

struct Pending<'j> {
    check: &'j mut Check,
    estimates: Vec<Estimate>,
    finding: Option<Finding>,
}

/// Returns a note for each check that leaves some of its values unchecked. The worlds take no seed, so
/// that a case expects the same in every run.
pub fn fill_expectations(job: &mut Job) -> Result<Vec<String>, NoValue> {
    if !job.checks.iter().any(Check::is_from_reference) {
        return Ok(Vec::new());
    }
    fill_each(job, &mut drop)?.into_iter().filter_map(Result::transpose).collect()
}

/// For a job that is built to have one right answer. One world finds any race or undefined value in it, and before a
/// device's other answer counts, [`recheck`](super::recheck) tries all the rest.
///
/// The values are those of `source`, which is the job's plan or one with the same meaning.
pub fn fill_from_one_world(job: &mut Job, source: Option<&Plan>) -> Result<Vec<String>, NoValue> {
    let plan = source.unwrap_or(&job.plan);
    let execution = reference::run(plan, &World::nth(0, plan)).map(|execution| (execution, true));
    fill_from(plan, &mut job.checks, [execution].into_iter(), &mut drop)?
        .into_iter()
        .filter_map(Result::transpose)
        .collect()
}

/// Why the job's own plan does not give the values that it has been filled with.
pub fn miss_in_one_world(job: &Job) -> Option<String> {
    let execution = reference::run(&job.plan, &World::nth(0, &job.plan)).ok()?;
    let taint = execution.taints.iter().flatten().next().map(|&(_, finding)| &execution.findings[finding]);
    match (execution.findings.iter().find(|finding| spoils_all(finding)).or(taint), judge(job, &execution.readback)) {
        (Some(finding), _) => Some(finding.message.clone()),
        (None, Verdict::Fail(mismatches)) => {
            mismatches.first().map(|it| format!("{} is {}, not {}", it.path, it.got, it.want))
        }
        (None, Verdict::Pass) => None,
    }
}

/// The note or refusal of each check; one that is refused stays unfilled. `keep` gets each world's execution.
pub(super) fn fill_each(
    job: &mut Job,
    keep: &mut dyn FnMut(Execution),
) -> Result<Vec<Result<Option<String>, NoValue>>, NoValue> {
    let Job { plan, checks, .. } = job;
    fill_from(plan, checks, executions(plan, Purpose::Expectation, 0).map(|ran| Ok((ran?.1, true))), keep)
}

/// Of the values that a filled job asks the reference for: how many are left free, and how many there are.
pub fn unchecked(job: &Job) -> (usize, usize) {
    let lists = job.checks.iter().filter_map(|check| match &check.rule {
        Rule::Reference { wanted, .. } => Some(wanted),
        _ => None,
    });
    lists.flatten().fold((0, 0), |(free, all), want| (free + usize::from(want.is_none()), all + 1))
}

/// Fills the job again with only what Vulkan promises, and drops each check of which that leaves nothing.
pub(super) fn fill_strictly(job: &mut Job, freedoms: &Freedoms) -> Result<(), Unmodelled> {
    let usual: Vec<_> =
        executions(&job.plan, Purpose::Expectation, 0).map(|ran| Ok(ran?.1)).collect::<Result<_, _>>()?;
    fill_promised(job, usual.iter().map(|it| (it, true)).chain(freedoms.executions()))
}

/// Each execution comes with whether others like it might differ in other elements of an array.
pub(super) fn fill_promised<'e>(
    job: &mut Job,
    executions: impl Iterator<Item = (&'e Execution, bool)>,
) -> Result<(), Unmodelled> {
    for check in job.checks.iter_mut().filter(|check| check.is_from_reference()) {
        check.rule = Rule::Reference { wanted: Vec::new(), errors: Vec::new() };
    }
    let mut keeps_infinities = false;
    let filled = fill_from(&job.plan, &mut job.checks, executions.map(Ok), &mut |it: &Execution| {
        keeps_infinities = it.keeps_non_finite
    });
    if let Err(NoValue::Unmodelled(what)) = filled {
        return Err(what);
    }
    job.checks.retain_mut(|check| {
        let Rule::Reference { wanted, .. } = &mut check.rule else { return true };
        wanted.iter_mut().for_each(|want| *want = want.filter(|value| keeps_infinities || value.as_f64().is_finite()));
        wanted.iter().any(Option::is_some)
    });
    Ok(())
}

fn fill_from<E: Borrow<Execution>>(
    plan: &Plan,
    checks: &mut [Check],
    executions: impl Iterator<Item = Result<(E, bool), Unmodelled>>,
    keep: &mut dyn FnMut(E),
) -> Result<Vec<Result<Option<String>, NoValue>>, NoValue> {
    let asking = checks.iter_mut().filter(|check| check.is_from_reference());
    let mut pending: Vec<_> = asking.map(|check| Pending { check, estimates: Vec::new(), finding: None }).collect();
    for ran in executions {
        let (kept, is_sample) = ran.map_err(NoValue::Unmodelled)?;
        let execution: &Execution = kept.borrow();
        if execution.may_reorder {
            return Err(NoValue::Unmodelled(reordering()));
        }
        let spoiler = execution.findings.iter().find(|finding| spoils_all(finding));
        if spoiler.is_some() || !execution.finished {
            let refusal = pending.first().map(|first| first.refusal("it is unreliable", spoiler));
            keep(kept);
            return refusal.map_or(Ok(Vec::new()), Err);
        }
        pending.iter_mut().try_for_each(|pending| pending.absorb(execution, is_sample))?;
        keep(kept);
    }
    let sources: Vec<_> = plan.snapshots().collect();
    let notes = pending.into_iter().map(|pending| {
        let is_texel = matches!(sources.get(pending.check.snapshot), Some(Source::Image(_) | Source::Plane(_)));
        pending.settle(is_texel)
    });
    Ok(notes.collect())
}

impl Pending<'_> {
    fn refusal(&self, why: &str, finding: Option<&Finding>) -> NoValue {
        let why = format!("the reference has no value for `{}`: {why}", self.check.view.path());
        NoValue::Unreliable { place: self.check.place.clone(), why, finding: finding.cloned().map(Box::new) }
    }

    fn absorb(&mut self, execution: &Execution, is_sample: bool) -> Result<(), NoValue> {
        let values = Values::new(self.check, &execution.readback).map_err(|_| self.refusal("it is absent", None))?;
        let known = Knowledge::new(execution, self.check);
        for (index, cell) in values.cells().enumerate() {
            if self.finding.is_none() {
                self.finding = known.taint(cell).and_then(|finding| execution.findings.get(finding)).cloned();
            }
            match self.estimates.get_mut(index) {
                Some(Estimate::Varies) => {}
                Some(earlier) => {
                    *earlier = match earlier.and(Estimate::of(&known, cell)) {
                        Estimate::Varies if !is_sample => Estimate::Tainted,
                        both => both,
                    }
                }
                None => self.estimates.push(Estimate::of(&known, cell)),
            }
        }
        Ok(())
    }

    /// Where one element of an array depends on the schedule, the others may have agreed by chance.
    fn spread_variation(&mut self) -> bool {
        if !self.estimates.iter().any(|estimate| matches!(estimate, Estimate::Varies)) {
            return false;
        }
        let element = &self.check.view.element;
        let without_indices = |member| element.leaf_path(member).split(['[', ']']).step_by(2).collect::<String>();
        let names: Vec<_> = (0..element.leaf_count()).map(without_indices).collect();
        let named = self.estimates.iter().zip(names.iter().cycle());
        let varying: HashSet<_> =
            named.filter(|(estimate, _)| matches!(estimate, Estimate::Varies)).map(|(_, name)| name).collect();
        for (estimate, name) in self.estimates.iter_mut().zip(names.iter().cycle()) {
            if varying.contains(name) {
                *estimate = Estimate::Varies;
            }
        }
        true
    }

    fn settle(mut self, is_texel: bool) -> Result<Option<String>, NoValue> {
        let (why, finding) = match (self.spread_variation(), self.finding.take()) {
            (_, Some(finding)) => ("it is unreliable", Some(finding)),
            (true, None) => ("it differs between legal devices", None),
            (false, None) => ("Vulkan does not bound its error", None),
        };
        let leaves = self.check.view.element.leaves();
        let bounded = self.estimates.iter().zip(leaves.iter().cycle()).map(|(estimate, leaf)| {
            let &Estimate::Value(value, error) = estimate else { return (None, 0.0) };
            // A store to a narrow format may round either way.
            let scalar = leaf.scalar;
            let step = match scalar.normalised_one() {
                Some(one) => (1.0 + 1e-6) / one,
                None if is_texel && scalar.kind == ScalarKind::Float && scalar.bits < 32 => {
                    (scalar.decode(scalar.encode(value) + 1).as_f64() - value.as_f64()).abs()
                }
                None => 0.0,
            };
            (Some(value), error + if step.is_finite() { step } else { 0.0 })
        });
        let (wanted, errors): (Vec<_>, _) = bounded.unzip();
        let (free, all) = (wanted.iter().filter(|want| want.is_none()).count(), wanted.len());
        if free == all {
            return Err(self.refusal(if all == 0 { "it is empty" } else { why }, finding.as_ref()));
        }
        self.check.rule = Rule::Reference { wanted, errors };
        let cause = finding.map_or(why.to_owned(), |finding| finding.message);
        let path = self.check.view.path();
        Ok((free > 0).then(|| format!("{free} of the {all} values of `{path}` are not checked: {cause}")))
    }
}

impl Estimate {
    fn of(known: &Knowledge, cell: Cell) -> Self {
        match known.error(cell) {
            error if error.is_finite() && known.taint(cell).is_none() => Self::Value(known.value(cell), error),
            _ => Self::Tainted,
        }
    }

    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Value(value, error), Self::Value(next, next_error)) => {
                let distance = (value.as_f64() - next.as_f64()).abs();
                if value == next || (value.as_f64().is_nan() && next.as_f64().is_nan()) {
                    Self::Value(value, error.max(next_error))
                } else if distance <= error + next_error && distance > 0.0 {
                    Self::Value(value, error.max(distance + next_error))
                } else {
                    Self::Varies
                }
            }
            (Self::Varies, _) | (_, Self::Varies) => Self::Varies,
            (Self::Tainted, _) | (_, Self::Tainted) => Self::Tainted,
        }
    }
}
