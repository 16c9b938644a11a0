//! Shrinks a failing case while it keeps failing in the same way.
//!
//! ```text
//! search ─ passes ─► candidates ─► Reduction ─ Pool ═ the reference, then the device, then blame
//!                                     └─► the best so far, on disk
//! ```

mod best;
mod candidate;
mod case_passes;
mod failure;
mod interestingness;
mod literal;
mod neighbours;
mod patience;
mod pool;
mod progress;
pub(super) mod queries;
mod reducer;
mod reduction;
mod search;
pub mod shader;

use anyhow::{Context, Result, bail};

use crate::case::{Standalone, Variant};
use crate::oracle::Blame;
use crate::results::{Record, Status, Timings};
use crate::run::{Run, SharedTarget};
use crate::triage::Folder;
use crate::triage::repro::{self, ReproSource};
pub(super) use progress::Progress;
pub(super) use reducer::{Reduced, Reducer};

/// How often a variant must pass to be called passing.
const RUNS_OF_A_PASS: u32 = 20;

/// Reduces a failure of the run's one case, and packs it in `folder`. Returns the warnings of its README.
pub fn reduce(Run { target, schedule, manifest, .. }: Run, folder: &Folder) -> Result<(Vec<String>, Timings)> {
    let variants = &schedule.variants;
    if let Some(other) = variants.iter().find(|other| other.case.id != variants[0].case.id) {
        bail!("select one case to reduce, not both {} and {}", variants[0].case.id, other.case.id);
    }
    let shared = &SharedTarget::new(target);
    let reducer = Reducer::new(shared, &schedule);
    let (variant, record) = find_failure(&reducer, variants)?;
    let reduced = reducer.reduce(variant, &record, folder, &Progress::start())?;

    let source = ReproSource::of_reduced(&reduced, &manifest, Reduced::variant_in(folder.path())?);
    let rerun = &mut |variants| reducer.rerun(&reduced, variants);
    let case = folder.path().join(Standalone::CASE_FILE);
    let warnings = repro::write(
        folder,
        &source,
        reduced.is_worth_rerunning().then_some(rerun),
        &shared.target.launcher,
        schedule.timeout,
    )
    .with_context(|| format!("the reduced case is {}, but its report is not written", case.display()))?;
    Ok((warnings, shared.target.timings().clone()))
}

/// The first variant whose failure is the driver's, or may be. The error says what became of the others.
fn find_failure<'v>(reducer: &Reducer, variants: &'v [Variant]) -> Result<(&'v Variant, Record)> {
    let (mut passing, mut objection, mut assuming) = (variants.iter().collect::<Vec<_>>(), None, None);
    let least = reducer.schedule.repeat;
    // A rare failure is looked for only where there is no plain one.
    for repeat in [least, RUNS_OF_A_PASS].into_iter().filter(|&repeat| repeat >= least) {
        for variant in std::mem::take(&mut passing) {
            let record = reducer.record(variant, repeat)?;
            let (id, outcome) = (&record.id, &record.outcome);
            let why = match (outcome.status, outcome.blame) {
                (Status::Pass | Status::Compiled, _) => {
                    passing.push(variant);
                    continue;
                }
                (Status::Skip, _) => format!("{id} is skipped: {}", outcome.message),
                (Status::Error, _) => format!("{id} is an error: {}", outcome.message),
                (_, Some(Blame::Driver)) => return Ok((variant, record)),
                (_, Some(Blame::Unknown)) if assuming.is_none() && reducer.assumes(variant)? => {
                    assuming = Some((variant, record));
                    continue;
                }
                _ => not_the_drivers(&record),
            };
            objection.get_or_insert(why);
        }
        if let Some(found) = assuming {
            return Ok(found);
        } else if let Some(why) = objection {
            bail!("nothing to reduce: {why}");
        }
    }
    let what = if let [only] = variants { &only.id } else { "every selected variant" };
    let runs = least.max(RUNS_OF_A_PASS);
    let verb = if reducer.shared.target.is_compile_only() { "compiles" } else { "passes" };
    bail!("nothing to reduce: {what} {verb}, {runs} times in a row; for a rarer failure, give a higher --repeat")
}

fn not_the_drivers(Record { id, outcome, .. }: &Record) -> String {
    let (blame, reason) = (outcome.blame.unwrap_or(Blame::Unknown), &outcome.blame_reason);
    format!("the failure of {id} is not known to be the driver's; its blame is `{blame}`: {reason}")
}
