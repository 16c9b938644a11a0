//! Runs a plan with each unusual behaviour of a device that it could notice.

use super::Blame;
use super::freedoms::{Excuse, MIN_SUBGROUP, cells};
use super::knowledge::Knowledge;
use super::survey::spoils_all;
use crate::plan::{Check, Job};
use crate::reference::{self, Execution, Finding, Layout, Quirk, Unmodelled, World, limits};

/// Split quads have four times the invocations.
const MAX_QUIRK_COST: u64 = 4;

/// A run with one quirk, and what to say if that changes a result.
pub(super) struct Variation {
    pub quirk: Option<Quirk>,
    finding: Finding,
    pub execution: Execution,
}

impl Variation {
    /// One or more for each quirk that the plan could notice. `strict` is its run in `world`.
    pub fn all(job: &Job, strict: &Execution, world: World, smallest_subgroup: u32) -> Result<Vec<Self>, Unmodelled> {
        let (plan, mut variations) = (&job.plan, Vec::new());
        let mut quirks = strict.quirks.clone();
        let mut next = 0;
        while let Some((quirk, finding)) = quirks.get(next).cloned() {
            next += 1;
            let sizes: &[u32] = match quirk {
                // What the case assumes is blamed apart.
                Quirk::ShadesTwice if !job.assumes.is_empty() => &[],
                Quirk::Layout(Layout::Reversed | Layout::Shuffled) | Quirk::Diverges => &[world.subgroup_size, 8],
                _ => &[8],
            };
            for &size in sizes {
                let max_work = world.max_work.saturating_mul(MAX_QUIRK_COST).min(limits::MAX_WORK);
                let execution =
                    reference::run(plan, &World { quirk: Some(quirk), max_work, subgroup_size: size, ..world })?;
                // Only with helpers in every quad does it show whether their atomics decide anything.
                for found in &execution.quirks {
                    if matches!(found.0, Quirk::HelpersGet(_)) && quirks.iter().all(|(known, _)| *known != found.0) {
                        quirks.push(found.clone());
                    }
                }
                variations.push(Self { quirk: Some(quirk), finding: finding.clone(), execution });
            }
            if quirk == Quirk::Layout(Layout::Reversed) && smallest_subgroup < MIN_SUBGROUP {
                let execution = reference::run(plan, &World { subgroup_size: smallest_subgroup, ..world })?;
                variations.push(Self { quirk: None, finding: finding.clone(), execution });
            }
        }
        Ok(variations)
    }

    /// Whether a real device could hang or fault.
    pub fn is_broken(&self) -> bool {
        !self.execution.finished || self.execution.findings.iter().any(Finding::is_out_of_bounds)
    }

    pub fn excuse(&self, check: Option<&Check>) -> Excuse {
        let Self { finding, execution, .. } = self;
        let hinted = check.and_then(|check| {
            let known = Knowledge::new(execution, check);
            let hinted = |cell| execution.findings.get(known.hint(cell)?).filter(|it| it.kind == finding.kind);
            hinted(*cells(execution, check, None, |cell| hinted(cell).is_some()).first()?)
        });
        let mut finding = Finding { sites: hinted.unwrap_or(finding).sites.clone(), ..finding.clone() };
        if let Some(end) =
            execution.findings.iter().find(|it| !execution.finished && !it.kind.is_freedom() && spoils_all(it))
        {
            finding.message = format!("{}, and then {}", finding.message, end.message);
            finding.sites.extend(end.sites.iter().cloned());
        }
        // Khronos's own tests take it for granted that no device does these, or that it changes no result.
        let is_theoretical = match self.quirk {
            Some(Quirk::ShadesTwice | Quirk::StaysParted | Quirk::Layout(Layout::HalfFull)) => true,
            Some(Quirk::SplitsQuads { .. } | Quirk::HelpersGet(_)) => !self.is_broken(),
            _ => false,
        };
        Excuse { blame: if is_theoretical { Blame::Unknown } else { Blame::Case }, finding }
    }
}
