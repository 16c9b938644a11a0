//! Says how much a sweep really compared.

use crate::results::{Reach, Swept};

/// Counts, each with the words that follow it. None for a run that swept nothing.
pub(super) fn totals<'s>(swept: impl Iterator<Item = &'s Swept> + Clone) -> Vec<(usize, &'static str)> {
    if swept.clone().next().is_none() {
        return Vec::new();
    }
    let count = |test: &dyn Fn(&Swept) -> bool| swept.clone().filter(|swept| test(swept)).count();
    let mut totals = vec![(count(&|_| true), "ran on the reference"), (count(&|it| it.ran), "ran on the device")];
    totals.extend(Reach::ALL.map(|reach| (count(&|it| it.ran && it.reach() == reach), reach.words())));
    let is_paired = |it: &Swept| !it.translations.is_empty() && it.written + it.unchecked > 0;
    totals.push((count(&is_paired), "had their results compared with another translation's"));
    totals.push((count(&|it| !it.unpaired.is_empty()), "could not be compared with a translation beside them"));
    totals
}
