//! Runs a job with made-up inputs on the reference, to learn whether a device may have it and what can be compared.

use super::cells::Knowledge;
use super::expectation::{NoValue, fill_each};
use super::subject::Subject;
use super::survey::spoils_all;
use crate::plan::{Check, Job, Plan, Rule, Step};
use crate::reference::{self, Execution, Finding, FindingKind, Unmodelled, World};

pub struct Screening {
    /// With the checks that the reference has values for.
    pub job: Job,
    /// Why no device may run it: it could hang there, or stray from its memory.
    pub hazard: Option<Finding>,
    /// Whether the hazard leaves no value to trust.
    pub(super) is_spoilt: bool,
    /// The checked scalars of buffers, images and attachments that the shader changes.
    pub written: usize,
    /// The checked scalars of private and workgroup variables.
    pub probed: usize,
    /// The scalars of buffers, images and attachments that have no one right value.
    pub unchecked: usize,
    /// What reaches the first of those, unless they only differ between worlds or have no error bound.
    pub doubt: Option<Finding>,
    pub notes: Vec<String>,
    /// The checks of buffers, images and attachments, as the case asked for them.
    pub(super) results: Vec<Check>,
    /// In the first world.
    pub(super) execution: Execution,
}

pub(super) fn is_probe(check: &Check) -> bool {
    check.copies.as_ref().is_some_and(|copies| copies.owner != "sample")
}

pub fn screen(mut job: Job) -> Result<Screening, Unmodelled> {
    let results = job.checks.iter().filter(|check| !is_probe(check)).cloned().collect();
    let (mut first, mut spoiler, mut stray, mut is_finished) = (None, None, None, true);
    let filled = fill_each(&mut job, &mut |execution| {
        let find = |test: &dyn Fn(&Finding) -> bool| execution.findings.iter().find(|it| test(it)).cloned();
        spoiler = find(&|it| it.kind == FindingKind::DivergentBarrier).or_else(|| find(&spoils_all));
        stray = stray.take().or_else(|| find(&|it| it.kind == FindingKind::OutOfBounds));
        is_finished &= execution.finished;
        first.get_or_insert(execution);
    });
    let mut notes = Vec::new();
    match filled {
        Err(NoValue::Unmodelled(unmodelled)) => return Err(unmodelled),
        _ if !is_finished && spoiler.is_none() => {
            return Err(Unmodelled("a shader that stops short for no known reason".into()));
        }
        Err(NoValue::Unreliable { why, .. }) if spoiler.is_none() => return Err(Unmodelled(format!("this: {why}"))),
        Err(NoValue::Unreliable { .. }) => job.checks.clear(),
        Ok(each) => notes.extend(each.into_iter().filter_map(|note| match note {
            Ok(note) => note,
            Err(NoValue::Unreliable { why, .. }) => Some(why),
            Err(NoValue::Unmodelled(what)) => Some(what.to_string()),
        })),
    }
    job.checks.retain(|check| !matches!(&check.rule, Rule::Reference { wanted, .. } if wanted.is_empty()));
    let mut screening = Screening {
        job,
        is_spoilt: spoiler.is_some(),
        hazard: spoiler.or(stray),
        written: 0,
        probed: 0,
        unchecked: 0,
        doubt: None,
        notes,
        results,
        execution: first.unwrap_or_default(),
    };
    if !screening.is_spoilt {
        screening.count()?;
    }
    Ok(screening)
}

impl Screening {
    pub fn has_access_out_of_bounds(&self) -> bool {
        self.execution.findings.iter().any(|finding| finding.kind == FindingKind::OutOfBounds)
    }

    /// The filled check for one of `results`, if any of its values is known.
    pub(super) fn filled(&self, result: &Check) -> Option<&Check> {
        self.job.checks.iter().find(|check| (check.snapshot, &check.view) == (result.snapshot, &result.view))
    }

    fn count(&mut self) -> Result<(), Unmodelled> {
        let before = without_shaders(&self.job.plan);
        let before = reference::run(&before, &World::nth(0, &before))?;
        let subject = |check| Subject::new(check, &self.execution.readback).ok();
        let probes = self.job.checks.iter().filter(|check| is_probe(check)).filter_map(subject);
        let probed = probes.map(|subject| subject.checked_cells().count()).sum();
        let (mut written, mut unchecked, mut doubt) = (0, 0, None);
        for result in &self.results {
            let (now, then) = (Knowledge::new(&self.execution, result), Knowledge::new(&before, result));
            let Some(all) = subject(result) else { continue };
            let mut checked = 0;
            for cell in self.filled(result).and_then(subject).iter().flat_map(Subject::checked_cells) {
                checked += 1;
                let [now, then] = [&now, &then].map(|known| cell.leaf.scalar.encode(known.value(cell)));
                written += usize::from(now != then);
            }
            unchecked += all.cells().count() - checked;
            if doubt.is_none() && now.has_doubts() {
                doubt = all.cells().find_map(|cell| self.execution.findings.get(now.doubt(cell)?)).cloned();
            }
        }
        (self.written, self.probed, self.unchecked, self.doubt) = (written, probed, unchecked, doubt);
        Ok(())
    }
}

/// Its snapshots show what the results start from.
fn without_shaders(plan: &Plan) -> Plan {
    let steps = plan.distinct_steps().filter(|step| !matches!(step, Step::Dispatch { .. } | Step::Draw { .. }));
    Plan { pipelines: Vec::new(), steps: steps.cloned().collect(), ..plan.clone() }
}
