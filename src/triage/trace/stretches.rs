//! Cuts a plan into stretches: one step each, or several where there is too much to show.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::views::{ResourceViews, scalars};
use crate::oracle::Stretch;
use crate::plan::{Plan, Step};
use crate::triage::listing;

const MAX_STRETCHES: usize = 64;
/// Of one view, and as near as may be of all stretches together. The reference keeps some 100 bytes for each.
const MAX_SCALARS: usize = 1 << 21;
/// Of the steps, with each repeat written out.
const MAX_BYTES: usize = 256 << 20;

/// A stretch as a reader knows it.
pub(super) struct Numbered {
    /// `step 3`, or `steps 3 to 9`.
    pub name: String,
    /// Its last step, and what is not shown after it.
    pub about: String,
    /// What a device is to run for it.
    pub steps: Vec<Step>,
}

impl Numbered {
    pub fn heading(&self) -> String {
        format!("\n--- {}{}", self.name, self.about)
    }
}

pub(super) fn cut(plan: &Plan, wanted: &RangeInclusive<usize>) -> Result<Vec<(Numbered, Stretch)>, String> {
    let data_bytes = |step: &Step| match step {
        Step::Write { bytes, .. } | Step::Push { bytes, .. } => bytes.len(),
        Step::Dispatch { .. } | Step::Draw { .. } | Step::Clear { .. } | Step::Copy { .. } => 0,
        Step::Snapshot(_) | Step::Repeat { .. } => 0,
    };
    let size = |body: &[Step]| size_of_val(body) + body.iter().map(data_bytes).sum::<usize>();
    let sizes = plan.steps.iter().map(Step::body).map(|(body, times)| size(body).saturating_mul(times));
    if sizes.fold(0, usize::saturating_add) > MAX_BYTES {
        return Err(format!("with repeats expanded, the steps take more than {} MiB", MAX_BYTES >> 20));
    }
    let total = plan.unrolled().filter(|step| step.is_work()).count();
    let (first, last) = (*wanted.start(), total.min(*wanted.end()));
    if first > last {
        return Err(format!("the plan has only {total}"));
    }

    let resources = ResourceViews::new(plan);
    let all = resources.changed_by(plan.distinct_steps());
    let each: usize = all.views.iter().map(|(_, view)| scalars(view)).filter(|&count| count <= MAX_SCALARS).sum();
    let stride = (last - first + 1).div_ceil((MAX_SCALARS / each.max(1)).clamp(1, MAX_STRETCHES));
    let ends: BTreeSet<_> = (first - 1..last).step_by(stride).chain([last]).filter(|&end| end > 0).collect();

    let (mut rest, mut done) = (plan.unrolled().filter(|step| step.snapshot().is_none()), 0);
    let stretch = |end: usize| {
        let (start, mut steps) = (done + 1, Vec::new());
        while done < end
            && let Some(step) = rest.next()
        {
            done += usize::from(step.is_work());
            steps.push(step.clone());
        }
        let mut changed = resources.changed_by(steps.iter());
        for (_, view) in changed.views.extract_if(.., |(_, view)| scalars(view) > MAX_SCALARS) {
            changed.unseen.push(format!("{}: not compared, as it has over {MAX_SCALARS} values", view.name));
        }
        let (name, joint) = if start == end {
            (format!("step {end}"), ": ")
        } else {
            (format!("steps {start} to {end}"), ", ending in: ")
        };
        let title = steps.last().map(|step| format!("{joint}{}", listing::step(plan, step))).unwrap_or_default();
        let about = [title].into_iter().chain(changed.unseen).map(|line| line + "\n").collect();
        (Numbered { name, about, steps: Vec::new() }, Stretch { steps, watched: changed.views })
    };
    Ok(ends.into_iter().map(stretch).collect())
}
