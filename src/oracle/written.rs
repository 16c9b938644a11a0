//! Tells a pass that checked a shader from one that any device would get without running it.

use super::knowledge::Knowledge;
use crate::judge::Values;
use crate::plan::{Check, Draw, Job, Plan, Readback, Source, Step};
use crate::reference::{self, World};

/// The reference looks for a moment only, since the device has passed and this decides no verdict on it.
const MAX_WORK: u64 = 1 << 26;

/// Whether the checks that `readback` meets cover a value that a shader writes. True where that is not known.
pub fn covers_a_write(job: &Job, readback: &Readback) -> bool {
    let plan = &job.plan;
    let runs_shaders = plan.distinct_steps().any(|step| step.pipeline().is_some());
    // A script may test a clear or a copy alone.
    if job.litmus.is_some() || !runs_shaders && !job.checks.is_empty() {
        return true;
    }
    let counterparts: Vec<_> = job.checks.iter().filter_map(Check::counterpart).collect();
    let all_values = || job.checks.iter().chain(&counterparts).filter_map(|check| Values::new(check, readback).ok());
    let has_changed = |values: &Values, before: &[u8]| {
        let after = &readback.snapshots[values.check.snapshot];
        values.checked_cells().any(|cell| {
            let bytes = cell.leaf.offset..cell.leaf.end();
            before.get(bytes.clone()) != after.get(bytes)
        })
    };
    // Nearly every pass is settled here, at its first value.
    let sources: Vec<_> = plan.snapshots().collect();
    let initial = |values: &Values| initial_bytes(plan, *sources.get(values.check.snapshot)?);
    if all_values().any(|values| initial(&values).is_some_and(|before| has_changed(&values, before))) {
        return true;
    }
    let run = |plan: &Plan| reference::run(plan, &World { max_work: MAX_WORK, ..World::nth(0, plan) });
    let Ok(before) = run(&without_shaders(plan)) else { return true };
    if all_values().any(|values| has_changed(&values, &before.readback.snapshots[values.check.snapshot])) {
        return true;
    }
    // A shader may write the value that was there.
    let whole = run(plan).ok().filter(|execution| execution.finished);
    let Some(execution) = whole.or_else(|| run(&without_invocations(plan)).ok()) else { return true };
    all_values().any(|values| {
        let known = Knowledge::new(&execution, values.check);
        values.checked_cells().any(|cell| known.is_written(cell))
    })
}

/// Of a buffer that only shaders can change.
fn initial_bytes(plan: &Plan, source: Source) -> Option<&[u8]> {
    let Source::Buffer(index) = source else { return None };
    let fills = |step: &Step| step.destination() == Some(source);
    (!plan.distinct_steps().any(fills)).then(|| &plan.buffers[index].bytes[..])
}

/// No store is made, so each counts for all that it could reach.
fn without_invocations(plan: &Plan) -> Plan {
    let emptied = |step: &Step| match *step {
        Step::Dispatch { pipeline, .. } => Step::Dispatch { pipeline, groups: [0; 3] },
        Step::Draw { pipeline, .. } => Step::Draw { pipeline, draw: Draw::vertices(0) },
        Step::Clear { .. } | Step::Copy { .. } | Step::Write { .. } => step.clone(),
        Step::Push { .. } | Step::Snapshot(_) | Step::Repeat { .. } => step.clone(),
    };
    Plan { steps: plan.unrolled().map(emptied).collect(), ..plan.clone() }
}

/// Its snapshots show what the results start from.
pub(super) fn without_shaders(plan: &Plan) -> Plan {
    let steps = plan.unrolled().filter(|step| step.pipeline().is_none());
    Plan { pipelines: Vec::new(), steps: steps.cloned().collect(), ..plan.clone() }
}
