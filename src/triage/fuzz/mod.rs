//! The fuzzing loop: runs generated programs in batches, and groups and reduces their failures in between.
//!
//! ```text
//! Search ─ a batch ─► failures ─► each again without the known triggers ─► passes: one more of that bug
//!    ▲                                        └─► still fails ─► reduce ─► a new bug, with its trigger
//!    └──────────────────── the triggers of frequent bugs ◄── Ledger ◄───────────────┘
//! ```
//!
//! A generated program has most sites, so having a bug's trigger says little. That is why `bugs/` cannot group these
//! failures, and why each takes an experiment.

mod ablation;
mod campaign;
mod examiner;
mod failure;
mod fitting;
mod hangs;
mod investigator;
mod ledger;
mod recorder;
mod search;
mod trigger;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::bugs::End;
use crate::results::{Bug, Results};
use crate::run::{Run, SharedTarget};
pub use campaign::{Campaign, Ending, Options};
use investigator::Investigator;
use ledger::Ledger;

/// As [`bugs::triage`](super::bugs::triage), for the results of a fuzzing run.
pub fn triage(
    run: Run,
    results: &Results,
    folder: &Path,
    time: Duration,
    say: &dyn Fn(&str),
) -> Result<(Vec<Bug>, End)> {
    let (deadline, mut ledger) = (Instant::now() + time, Ledger::open(folder, &results.manifest));
    results.records.iter().try_for_each(|record| ledger.recall(record))?;
    let Run { target, schedule, interruption, .. } = run;
    let shared = &SharedTarget::new(target);
    let mut investigator = Investigator::new(shared, &results.manifest, folder, ledger, time, say);
    let mut end = End::Done;
    let worked = investigator.revisit(&schedule, Some(deadline)).and_then(|()| {
        while investigator.has_work() && end == End::Done {
            match Instant::now() < deadline {
                true => investigator.investigate(&schedule, Some(deadline))?,
                false => end = End::OutOfTime,
            }
        }
        investigator.finish_reductions(&schedule, deadline)
    });
    if interruption.has_come() {
        end = End::Interrupted;
    } else {
        worked?;
    }
    Ok((investigator.publish(&schedule)?, end))
}
