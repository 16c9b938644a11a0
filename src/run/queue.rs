//! Hands out the variants of a run. A slot keeps a whole case, since its worker caches what the variants share.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::Schedule;
use super::in_flight::{InFlight, Suspicion};
use crate::case::Variant;

pub(super) struct Queue<'s> {
    variants: Vec<(&'s Variant, Suspicion)>,
    untaken: Mutex<Untaken>,
}

/// Positions in the queue.
struct Untaken {
    /// Those that no slot has begun.
    cases: std::vec::IntoIter<Range<usize>>,
    /// For each slot, the rest of its case.
    kept: Vec<Range<usize>>,
    suspects: Range<usize>,
}

impl<'s> Queue<'s> {
    /// Suspects come last, the likeliest at the very end: if one takes the machine down again, all else is done.
    pub fn new(schedule: &'s Schedule, in_flight: Option<&InFlight>) -> Self {
        let suspicion = |variant| in_flight.map_or(Suspicion::Clear, |in_flight| in_flight.suspicion(variant));
        let deaths = |suspicion: &_| if let Suspicion::Suspect(alone) = suspicion { Some(*alone) } else { None };
        let mut variants: Vec<_> = schedule.variants.iter().map(|variant| (variant, suspicion(variant))).collect();
        variants.sort_by_key(|(_, suspicion)| deaths(suspicion));
        let others = &variants[..variants.partition_point(|(_, suspicion)| deaths(suspicion).is_none())];
        let cases = others.chunk_by(|one, next| one.0.case.id == next.0.case.id).map(<[_]>::len);
        Self { untaken: Untaken::new(cases, variants.len(), schedule.jobs).into(), variants }
    }

    pub fn take(&self, slot: usize) -> Option<&(&'s Variant, Suspicion)> {
        self.variants.get(self.untaken.lock().unwrap_or_else(PoisonError::into_inner).take(slot)?)
    }

    /// What the slot will take next, as far as its case goes, unless another slot steals it.
    pub fn upcoming(&self, slot: usize) -> impl Iterator<Item = &'s Variant> {
        let kept = self.untaken.lock().unwrap_or_else(PoisonError::into_inner).kept[slot].clone();
        self.variants[kept].iter().map(|&(variant, _)| variant)
    }
}

impl Untaken {
    /// Of `len` variants, those after the last case are suspects.
    fn new(case_lens: impl Iterator<Item = usize>, len: usize, slots: usize) -> Self {
        let mut end = 0;
        let range = |len| {
            end += len;
            end - len..end
        };
        let cases = Vec::from_iter(case_lens.map(range)).into_iter();
        Self { cases, kept: vec![0..0; slots], suspects: end..len }
    }

    fn take(&mut self, slot: usize) -> Option<usize> {
        if self.kept[slot].is_empty() {
            self.kept[slot] = self.cases.next().or_else(|| self.steal()).unwrap_or_default();
        }
        self.kept[slot].next().or_else(|| self.suspects.next())
    }

    /// The later half of the longest rest, so that no slot is idle while a variant waits.
    fn steal(&mut self) -> Option<Range<usize>> {
        let longest = self.kept.iter_mut().max_by_key(|rest| rest.len())?;
        let stolen = longest.start + longest.len() / 2..longest.end;
        longest.end = stolen.start;
        Some(stolen)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What two slots get when they ask in this order.
    fn taken(case_lens: &[usize], suspects: usize, slots: &[usize]) -> Vec<usize> {
        let mut untaken = Untaken::new(case_lens.iter().copied(), case_lens.iter().sum::<usize>() + suspects, 2);
        slots.iter().filter_map(|&slot| untaken.take(slot)).collect()
    }

    #[test]
    fn a_slot_finishes_its_case_before_it_begins_the_next() {
        assert_eq!(taken(&[3, 2, 2], 0, &[0, 1, 0, 1, 1, 0, 1, 0, 1]), [0, 3, 1, 4, 5, 2, 6]);
    }

    #[test]
    fn a_slot_that_hangs_keeps_no_variant_waiting() {
        assert_eq!(taken(&[5], 0, &[0, 1, 1, 1, 1, 1, 0]), [0, 3, 4, 2, 1]);
    }

    #[test]
    fn suspects_start_after_all_others_and_in_their_order() {
        assert_eq!(taken(&[3], 3, &[0, 1, 1, 1, 0, 1, 0]), [0, 2, 1, 3, 4, 5]);
    }
}
