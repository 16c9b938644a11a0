//! Finds the earlier variants that a failure needs, by replaying parts of its worker's history.

use std::fmt;
use std::time::{Duration, Instant};

use super::Schedule;
use super::device_lock::Access;
use super::slot::{Halt, WorkerSlot};
use crate::case::Variant;
use crate::results::{FaultKind, Outcome, Status};

/// For one search. A replay that is under way stops at its next variant.
const MAX_TIME: Duration = Duration::from_secs(120);
/// Each starts a worker.
const MAX_REPLAYS: u32 = 64;
/// A hang counts as reproduced after this, or after [`HANG_FACTOR`] times as long as the variant takes to pass.
const MIN_HANG: Duration = Duration::from_secs(1);
const HANG_FACTOR: f64 = 20.0;
/// Replays with and without the culprits. The order is irregular, so that neither a failure that comes at
/// random nor one that comes every few runs is attributed to an innocent variant.
const CONFIRMATIONS: [bool; 8] = [true, true, false, true, false, false, false, true];

pub(super) enum Needs<'s> {
    These(Vec<&'s Variant>),
    /// The search ran out, with so many variants before the failure.
    SomeOf(usize),
}

impl Needs<'_> {
    pub fn ids(self) -> Vec<String> {
        match self {
            Self::These(variants) => variants.iter().map(|variant| variant.id.clone()).collect(),
            Self::SomeOf(_) => Vec::new(),
        }
    }
}

impl fmt::Display for Needs<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::These(variants) => {
                let ids: Vec<_> = variants.iter().map(|variant| variant.id.as_str()).collect();
                write!(f, "it fails only after {} in the same worker", ids.join(" and "))
            }
            Self::SomeOf(count) => write!(f, "it failed again after the same {count} earlier variants"),
        }
    }
}

/// `None` if the history makes no reliable difference.
pub(super) fn find<'s>(
    slot: &mut WorkerSlot<'_, 's>,
    schedule: &'s Schedule,
    variant: &'s Variant,
    failure: &Outcome,
    pass_ms: f64,
    earlier: &[&'s Variant],
) -> Result<Option<Needs<'s>>, Halt> {
    if earlier.iter().all(|other| other.id == variant.id) {
        return Ok(None);
    }
    let mut timeout = schedule.timeout_of(variant);
    if failure.status == Status::Timeout {
        timeout = timeout.min(MIN_HANG.max(Duration::from_secs_f64(pass_ms / 1000.0 * HANG_FACTOR)));
    }
    let access = if failure.fault.is_some_and(FaultKind::spreads) { Access::Alone } else { Access::Shared };
    let (deadline, mut replays, mut broken) = (Instant::now() + MAX_TIME, 0, None);
    let mut fails_after = |history: &[&'s Variant]| {
        replays += 1;
        slot.refresh();
        let before = history.iter().map(|&other| (other, schedule.timeout_of(other), Access::Shared));
        let mut status = None;
        for (next, timeout, access) in before.chain([(variant, timeout, access)]) {
            if replays > MAX_REPLAYS || Instant::now() > deadline {
                return None;
            }
            match slot.attempt(next, timeout, access) {
                Ok(attempt) => status = Some(attempt.outcome.status),
                Err(Halt::Stopped | Halt::DeviceDead(_)) => return None,
                Err(halt @ Halt::Broken(_)) => {
                    broken = Some(halt);
                    return None;
                }
            }
        }
        Some(status == Some(failure.status))
    };
    let needs = search(earlier, &mut fails_after);
    // The last worker may have been spoilt on purpose.
    slot.refresh();
    broken.map_or(Ok(needs), Err)
}

/// Says whether the failure follows these variants; `None` when the search must end.
trait Replay<T>: FnMut(&[T]) -> Option<bool> {}
impl<T, F: FnMut(&[T]) -> Option<bool>> Replay<T> for F {}

fn search<'s>(earlier: &[&'s Variant], fails_after: &mut impl Replay<&'s Variant>) -> Option<Needs<'s>> {
    if !fails_after(earlier)? || fails_after(&[])? {
        return None;
    }
    let Some(needed) = narrow(&[], earlier, &[], fails_after) else { return Some(Needs::SomeOf(earlier.len())) };
    for with_culprits in CONFIRMATIONS {
        let Some(fails) = fails_after(if with_culprits { &needed } else { &[] }) else {
            return Some(Needs::SomeOf(earlier.len()));
        };
        if fails != with_culprits {
            return None;
        }
    }
    Some(Needs::These(needed))
}

/// The part of `suspects` that the failure needs, given that it follows `before`, `suspects` and `behind`.
fn narrow<T: Copy>(before: &[T], suspects: &[T], behind: &[T], fails_after: &mut impl Replay<T>) -> Option<Vec<T>> {
    if suspects.len() <= 1 {
        return Some(suspects.to_vec());
    }
    let (older, newer) = suspects.split_at(suspects.len() / 2);
    for half in [newer, older] {
        if fails_after(&[before, half, behind].concat())? {
            return narrow(before, half, behind, fails_after);
        }
    }
    let older = narrow(before, older, &[newer, behind].concat(), fails_after)?;
    let newer = narrow(&[before, &older].concat(), newer, behind, fails_after)?;
    Some([older, newer].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_or_two_culprits_in_a_full_history_are_found_within_the_limit() {
        let history: Vec<u32> = (0..2048).collect();
        for culprits in [&[0][..], &[2047], &[700], &[3, 1500], &[1023, 1024]] {
            let mut replays = 2 + CONFIRMATIONS.len() as u32;
            let mut fails_after = |replayed: &[u32]| {
                replays += 1;
                (replays <= MAX_REPLAYS).then(|| culprits.iter().all(|culprit| replayed.contains(culprit)))
            };
            assert_eq!(narrow(&[], &history, &[], &mut fails_after).as_deref(), Some(culprits));
        }
    }
}
