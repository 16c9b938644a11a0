//! Decides, before any device sees a job that no person has argued for, whether a failure of it would prove anything.

use serde::{Deserialize, Serialize};

use super::cells::Knowledge;
use super::expectation::fill_from;
use super::subject::Subject;
use super::survey::{Survey, spoils_all};
use super::worlds::{self, Purpose};
use crate::plan::{Check, Job, Plan, Rule, Source, Step, Work};
use crate::reference::{self, Execution, FindingKind, World};

/// A case's own rules may rest on the order of invocations, which only many worlds can test.
const SEEDS_FOR_RULES: u64 = 3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Proof {
    /// Those that asked for the reference's values and got some, all finite.
    pub checks: Vec<Check>,
    /// The kinds of the findings, none of which reaches a checked value.
    pub blemishes: Vec<FindingKind>,
    /// The reference's, in the costliest of the worlds that `most_work` limits.
    pub work: u64,
    pub largest_workgroup: u32,
}

/// The error says why no device should run it. The values hold in every order of the invocations, and
/// also where a fragment is shaded twice.
pub fn prove(mut job: Job, most_work: u64) -> Result<Proof, String> {
    let plain = World { most_work, ..World::nth(0, &job.plan) };
    let first = safely(&job.plan, &plain)?;
    let (mut blemishes, mut work) = (Vec::new(), first.work);
    for finding in &first.findings {
        if matches!(finding.kind, FindingKind::Race | FindingKind::Undefined) && !blemishes.contains(&finding.kind) {
            blemishes.push(finding.kind);
        }
    }
    if job.checks.iter().any(|check| !matches!(check.rule, Rule::Reference { .. })) {
        hold_own_rules(&job)?;
        job.checks.clear();
    } else {
        let plan = &job.plan;
        let wary = worlds::for_proof(plan).map(|world| World { doubts_order: true, most_work, ..world });
        let mut executions = Vec::new();
        for world in wary {
            let is_known = executions.is_empty() && !worlds::has_atomics(plan);
            executions.push(if is_known { first.clone() } else { safely(plan, &world)? });
        }
        work = executions.iter().map(|execution| execution.work).fold(work, u64::max);
        fill_from(plan, &mut job.checks, executions.into_iter().map(Ok), &mut drop)
            .map_err(|_| "the reference has no values")?;
        free_what_reshading_changes(&mut job, &plain)?;
        job.checks.retain_mut(keeps_a_finite_value);
    }
    let sizes = job.plan.pipelines.iter().filter_map(|pipeline| match pipeline.work {
        Work::Compute { workgroup_size, .. } => Some(workgroup_size.iter().product()),
        Work::Graphics(_) => None,
    });
    Ok(Proof { largest_workgroup: sizes.max().unwrap_or(1), checks: job.checks, blemishes, work })
}

/// Refuses what could hang a device, stray from its memory, or give any result at all.
fn safely(plan: &Plan, world: &World) -> Result<Execution, String> {
    let execution = reference::run(plan, world).map_err(|what| what.to_string())?;
    match execution.findings.iter().find(|it| spoils_all(it) || it.kind == FindingKind::OutOfBounds) {
        Some(hazard) => Err(hazard.message.clone()),
        None if !execution.finished => Err("a shader stops short".into()),
        None if execution.may_reorder => Err(worlds::reordering().to_string()),
        None => Ok(execution),
    }
}

fn hold_own_rules(job: &Job) -> Result<(), String> {
    let mut job = job.clone();
    super::fill_expectations(&mut job).map_err(|_| "the reference has no values")?;
    for seed in 1..=SEEDS_FOR_RULES {
        let survey = Survey::take(&job, Purpose::Blame, seed).map_err(|what| what.to_string())?;
        if !survey.is_clean() || survey.harmless.iter().any(|finding| finding.kind == FindingKind::OutOfBounds) {
            return Err("the expectation does not hold in every world".into());
        }
    }
    Ok(())
}

/// Vulkan may shade a fragment more than once, which the attachments do not show.
fn free_what_reshading_changes(job: &mut Job, world: &World) -> Result<(), String> {
    let is_attachment = |source| {
        job.plan.pipelines.iter().any(|pipeline| match (&pipeline.work, source) {
            (Work::Graphics(graphics), Source::Image(image)) => graphics.attachments().any(|it| it == image),
            (_, source) => source == Source::SamplesPassed,
        })
    };
    let are_attachments: Vec<_> = job.plan.snapshots().map(is_attachment).collect();
    let is_draw = |step: &Step| matches!(step, Step::Draw { .. });
    let is_exposed = |check: &Check| {
        !are_attachments[check.snapshot] && check.copies.as_ref().is_none_or(|copies| copies.owner != "sample")
    };
    if !job.plan.steps.iter().any(is_draw) || !job.checks.iter().any(is_exposed) {
        return Ok(());
    }
    let steps =
        job.plan.steps.iter().flat_map(|step| std::iter::repeat_n(step.clone(), 1 + usize::from(is_draw(step))));
    let world = World { most_work: world.most_work.saturating_mul(2), ..*world };
    let twice = safely(&Plan { steps: steps.collect(), ..job.plan.clone() }, &world)?;
    for check in job.checks.iter_mut().filter(|check| is_exposed(check)) {
        let known = Knowledge::new(&twice, check);
        let Ok(subject) = Subject::new(check, &twice.readback) else { continue };
        let values: Vec<_> =
            subject.cells().map(|cell| known.doubt(cell).is_none().then(|| known.value(cell))).collect();
        if let Rule::Reference { wanted, .. } = &mut check.rule {
            wanted.iter_mut().zip(values).for_each(|(want, again)| *want = want.filter(|_| *want == again));
        }
    }
    Ok(())
}

/// Vulkan need not keep infinities and NaNs.
fn keeps_a_finite_value(check: &mut Check) -> bool {
    let Rule::Reference { wanted, .. } = &mut check.rule else { return false };
    wanted.iter_mut().for_each(|want| *want = want.filter(|value| value.as_f64().is_finite()));
    wanted.iter().any(Option::is_some)
}
