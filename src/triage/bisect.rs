//! Decides from a run's records whether one build of a driver has a failure.

use crate::results::{FaultKind, Record, Status};

/// A failure that shows in every second run is then missed on one commit in a million.
pub const DEFAULT_RUNS: u32 = 20;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum FailureKind {
    Fail,
    Crash,
    Timeout,
}

pub enum Finding<'r> {
    Passes,
    Fails(&'r Record),
    /// With what the record did.
    Untestable(&'r Record, &'static str),
}

/// With `sought`, a failure of another kind makes the build untestable.
pub fn judge(records: &[Record], sought: Option<FailureKind>) -> Finding<'_> {
    let is_sought = |record: &&Record| kind(record).is_some_and(|kind| sought.is_none_or(|sought| sought == kind));
    if let Some(record) = records.iter().find(is_sought) {
        return Finding::Fails(record);
    }
    let Some(record) = records.iter().find(|record| !record.outcome.status.is_success()) else {
        return Finding::Passes;
    };
    let why = match (record.outcome.status, kind(record)) {
        (Status::Skip, _) => "was skipped",
        (_, Some(_)) => "fails in another way",
        (_, None) => "gives no information about the driver",
    };
    Finding::Untestable(record, why)
}

/// Of a failure that may be the driver's, even if only some runs had it.
fn kind(Record { outcome, .. }: &Record) -> Option<FailureKind> {
    match (outcome.status, outcome.fault) {
        _ if outcome.may_be_no_driver_bug() => None,
        (Status::Pass | Status::Compiled | Status::Skip | Status::Error | Status::Xfail | Status::Xpass, _) => None,
        (Status::Timeout, _) | (Status::Flake, Some(FaultKind::Hang)) => Some(FailureKind::Timeout),
        (Status::Crash, _) | (Status::Flake, Some(_)) => Some(FailureKind::Crash),
        (Status::Fail, _) | (Status::Flake, None) => Some(FailureKind::Fail),
    }
}
