//! Decides, before any device sees a job that no person has argued for, whether a failure of it would prove anything.

use serde::{Deserialize, Serialize};

use super::expectation::fill_promised;
use super::freedoms::{DeviceTraits, Freedoms};
use super::screening::hazard;
use super::survey::{Survey, spoils_all};
use super::worlds::{self, Purpose};
use super::written::covers_a_write;
use crate::plan::{Check, Job, Plan, Work};
use crate::reference::{self, Execution, Finding, FindingKind, World};

/// A case's own rules may rest on the order of invocations, which only many worlds can test.
const SEEDS_FOR_RULES: u64 = 3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Proof {
    /// Those that asked for the reference's values and got some, all finite.
    pub checks: Vec<Check>,
    /// The kinds of the findings, none of which reaches a checked value.
    pub blemishes: Vec<FindingKind>,
    /// The reference's, in the costliest of the worlds that `max_work` limits.
    pub work: u64,
    pub largest_workgroup: u32,
}

impl Proof {
    /// A driver must compile every valid plan, so there is nothing more to prove.
    pub fn for_compiling(plan: &Plan) -> Self {
        let sizes = plan.pipelines.iter().filter_map(|pipeline| match pipeline.work {
            Work::Compute { workgroup_size, .. } => Some(workgroup_size.into_iter().fold(1, u32::saturating_mul)),
            Work::Graphics(_) => None,
        });
        Self { checks: Vec::new(), blemishes: Vec::new(), work: 0, largest_workgroup: sizes.max().unwrap_or(1) }
    }
}

/// The error says why no device should run it. The values hold whatever a device does with its freedoms.
pub fn prove(mut job: Job, max_work: u64, device: DeviceTraits) -> Result<Proof, String> {
    let plain = World { max_work, ..World::nth(0, &job.plan) };
    let first = safely(&job.plan, &plain)?;
    let (mut blemishes, mut work) = (Vec::new(), first.work);
    for finding in &first.findings {
        if matches!(finding.kind, FindingKind::Race | FindingKind::Undefined) && !blemishes.contains(&finding.kind) {
            blemishes.push(finding.kind);
        }
    }
    if !job.checks.iter().all(Check::is_from_reference) {
        check_own_rules(&job)?;
        if !covers_a_write(&job, &first.readback) {
            return Err("no value that the shader writes is compared".into());
        }
        job.checks.clear();
    } else {
        let plan = &job.plan;
        let wary = worlds::for_proof(plan).map(|world| World { taints_order: true, max_work, ..world });
        let mut executions = Vec::new();
        for world in wary {
            let is_known = executions.is_empty() && !worlds::has_atomics(plan);
            executions.push(if is_known { first.clone() } else { safely(plan, &world)? });
        }
        work = executions.iter().map(|execution| execution.work).fold(work, u64::max);
        // A strict world has a few instructions more, which mark its control flow.
        let freedoms =
            Freedoms::find_within(&job, device, max_work.saturating_mul(2)).map_err(|what| what.to_string())?;
        freedoms.executions().try_for_each(|(execution, _)| ends_in_bounds(execution))?;
        fill_promised(&mut job, executions.iter().map(|it| (it, true)).chain(freedoms.executions()))
            .map_err(|what| what.to_string())?;
        // On a correct device, such checks would make the case an error.
        if !covers_a_write(&job, &first.readback) {
            job.checks.clear();
        }
    }
    Ok(Proof { checks: job.checks, blemishes, work, ..Proof::for_compiling(&job.plan) })
}

pub fn goes_out_of_bounds(plan: &Plan, max_work: u64) -> bool {
    let execution = reference::run(plan, &World { max_work, ..World::nth(0, plan) });
    execution.is_ok_and(|execution| execution.findings.iter().any(Finding::is_out_of_bounds))
}

/// Refuses what could hang a device, stray from its memory, or give any result at all.
fn safely(plan: &Plan, world: &World) -> Result<Execution, String> {
    let execution = reference::run(plan, world).map_err(|what| what.to_string())?;
    match execution.findings.iter().find(|it| spoils_all(it)) {
        Some(spoiler) => Err(spoiler.message.clone()),
        None if execution.may_reorder => Err(worlds::reordering().to_string()),
        None => ends_in_bounds(&execution).map(|()| execution),
    }
}

fn ends_in_bounds(execution: &Execution) -> Result<(), String> {
    match hazard(execution) {
        Some(hazard) => Err(hazard.message),
        None if !execution.finished => Err("a shader does not run to its end".into()),
        None => Ok(()),
    }
}

fn check_own_rules(job: &Job) -> Result<(), String> {
    let mut job = job.clone();
    super::fill_expectations(&mut job).map_err(|_| "the reference has no values")?;
    for seed in 1..=SEEDS_FOR_RULES {
        let survey = Survey::take(&job, Purpose::Blame, seed).map_err(|what| what.to_string())?;
        if !survey.is_clean() || survey.harmless.iter().any(Finding::is_out_of_bounds) {
            return Err("the expectation is not met on every legal device".into());
        }
    }
    Ok(())
}
