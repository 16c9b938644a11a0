//! Looks for the forbidden outcome in a litmus test's histogram.

use super::Mismatch;
use crate::plan::Litmus;

/// Each outcome of the bins that `wanted` picks, the commonest first.
pub fn histogram(litmus: &Litmus, counts: &[u64], wanted: impl Fn(usize) -> bool) -> Vec<(String, u64)> {
    let mut named = indexmap::IndexMap::<_, u64>::new();
    for (bin, &count) in counts.iter().enumerate().filter(|&(bin, &count)| count > 0 && wanted(bin)) {
        *named.entry(litmus.outcome(bin)).or_default() += count;
    }
    named.sorted_by(|_, one, _, other| other.cmp(one)).collect()
}

/// One for each forbidden outcome that was seen, out of all the instances counted.
pub fn forbidden_outcomes(litmus: &Litmus, counts: &[u64]) -> Vec<Mismatch> {
    let want = format!("never {}, nor a value that no store wrote", litmus.claim);
    let mismatch = |(outcome, count): (String, u64)| Mismatch {
        count: count as usize,
        of: counts.iter().sum::<u64>() as usize,
        place: Some(litmus.place.clone()),
        ..Mismatch::new("outcome", want.as_str(), outcome).of_check(super::names::FORBIDDEN_OUTCOME)
    };
    histogram(litmus, counts, |bin| litmus.forbidden[bin])
        .into_iter()
        .take(super::MAX_MISMATCHES)
        .map(mismatch)
        .collect()
}
