//! Runs a job on the reference in several worlds, and sorts what comes of it.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::knowledge::Knowledge;
use super::worlds::{Purpose, executions};
use crate::judge::{Mismatch, Values, judge};
use crate::plan::{Check, Job};
use crate::reference::{Execution, Finding, FindingKind, Unmodelled, World};

pub(super) struct Survey {
    /// The findings that can reach a checked result. The first world that has one is the last to run.
    pub faults: Vec<Finding>,
    /// The other findings.
    pub harmless: Vec<Finding>,
    /// Each world that ran, with what it missed.
    pub worlds: Vec<(World, Vec<Mismatch>)>,
    /// That of the first world.
    pub execution: Execution,
    pub first_took: Duration,
    /// Whether any world says so.
    pub may_reorder: bool,
}

impl Survey {
    pub fn take(job: &Job, purpose: Purpose, seed: u64) -> Result<Self, Unmodelled> {
        let (mut faults, mut harmless, mut tried) = (Vec::new(), Vec::<Finding>::new(), Vec::new());
        let (started, mut first) = (Instant::now(), None);
        let mut may_reorder = false;
        for ran in executions(&job.plan, purpose, seed) {
            let (world, execution) = ran?;
            may_reorder |= execution.may_reorder;
            let reaching = reaching(job, &execution)?;
            for (index, finding) in execution.findings.iter().enumerate() {
                if finding.kind == FindingKind::Unmodelled {
                    if reaching.contains(&index) {
                        return Err(Unmodelled(finding.message.clone()));
                    }
                } else if reaching.contains(&index) {
                    faults.push(finding.clone());
                } else if !harmless.iter().any(|seen| is_same(seen, finding)) {
                    harmless.push(finding.clone());
                }
            }
            let missed =
                if execution.finished { judge(job, &execution.readback).into_mismatches() } else { Vec::new() };
            if !execution.finished && faults.is_empty() {
                return Err(Unmodelled("a shader that stops short for no known reason".into()));
            }
            tried.push((world, missed));
            first.get_or_insert((execution, started.elapsed()));
            if !faults.is_empty() {
                break;
            }
        }
        harmless.retain(|finding| !faults.iter().any(|fault| is_same(fault, finding)));
        let (execution, first_took) = first.unwrap_or_default();
        Ok(Self { faults, harmless, worlds: tried, execution, first_took, may_reorder })
    }

    pub fn misses(&self) -> impl Iterator<Item = &(World, Vec<Mismatch>)> {
        self.worlds.iter().filter(|(_, missed)| !missed.is_empty())
    }

    pub fn is_clean(&self) -> bool {
        self.faults.is_empty() && self.misses().next().is_none()
    }
}

/// The message and the order of a race's accesses depend on the schedule.
fn is_same(one: &Finding, other: &Finding) -> bool {
    one.kind == other.kind && one.sites.iter().all(|site| other.sites.contains(site))
}

/// Whether it taints every result.
pub(super) fn spoils_all(finding: &Finding) -> bool {
    finding.steers || matches!(finding.kind, FindingKind::Endless | FindingKind::DivergentBarrier)
}

/// Gives up where all that is unknown is whether two buffers, which the same rounding decides, come out alike.
fn reaching(job: &Job, execution: &Execution) -> Result<BTreeSet<usize>, Unmodelled> {
    let findings = execution.findings.iter().enumerate();
    let mut reaching: BTreeSet<_> = findings.filter(|(_, finding)| spoils_all(finding)).map(|(at, _)| at).collect();
    let mut has_twins = false;
    for check in &job.checks {
        let ours = taints(check, execution);
        let theirs = check.counterpart().map(|other| taints(&other, execution)).unwrap_or_default();
        let is_inexact = |&finding: &usize| execution.findings[finding].kind == FindingKind::Inexact;
        if !ours.is_empty() && ours == theirs && ours.iter().all(is_inexact) {
            has_twins = true;
        } else {
            reaching.extend(ours.union(&theirs));
        }
    }
    if has_twins && reaching.is_empty() { Err(Unmodelled::twins()) } else { Ok(reaching) }
}

/// The findings that taint a value of this check.
pub(super) fn taints(check: &Check, execution: &Execution) -> BTreeSet<usize> {
    let known = Knowledge::new(execution, check);
    let values = known.has_taints().then(|| Values::new(check, &execution.readback).ok()).flatten();
    values.iter().flat_map(Values::checked_cells).filter_map(|cell| known.taint(cell)).collect()
}
