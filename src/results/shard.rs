//! Splits a selection among machines.
//!
//! The variants are ranked by the hash of their ids, and the ranking is cut into equal parts. So shards
//! differ in size by one at most, and a new variant moves at most one other across each cut.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};

use crate::case::Variant;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Shard {
    /// Counts from 1.
    pub number: u16,
    pub of: u16,
}

impl Shard {
    pub const WHOLE: Self = Self { number: 1, of: 1 };

    /// Keeps this shard's variants, in their order.
    pub fn keep(self, variants: &mut Vec<Variant>) {
        let mut membership = self.membership(variants.iter().map(Variant::stable_hash)).into_iter();
        variants.retain(|_| membership.next() == Some(true));
    }

    fn membership(self, hashes: impl Iterator<Item = u64>) -> Vec<bool> {
        let mut ranking: Vec<_> = hashes.zip(0..).collect();
        ranking.sort_unstable();
        let cut = |shards: u16| (ranking.len() * usize::from(shards)).div_ceil(self.of.into());
        let mut membership = vec![false; ranking.len()];
        for &(_, index) in &ranking[cut(self.number - 1)..cut(self.number)] {
            membership[index] = true;
        }
        membership
    }
}

impl TryFrom<String> for Shard {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let parse = |(number, of): (&str, &str)| Some(Self { number: number.parse().ok()?, of: of.parse().ok()? });
        let shard = text.split_once('/').and_then(parse).filter(|shard| (1..=shard.of).contains(&shard.number));
        shard.ok_or("expected K/N, with K from 1 to N, and N at most 65535")
    }
}

impl Serialize for Shard {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.of)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The shard of each of so many variants.
    fn owners(variants: usize, of: u16) -> Vec<u16> {
        let mut random = fastrand::Rng::with_seed(1);
        let hashes: Vec<_> = (0..variants).map(|_| random.u64(..)).collect();
        let shards: Vec<_> = (1..=of).map(|number| Shard { number, of }.membership(hashes.iter().copied())).collect();
        let owner = |index: usize| {
            let owners: Vec<_> = (0..of).filter(|&shard| shards[usize::from(shard)][index]).collect();
            assert_eq!(owners.len(), 1);
            owners[0]
        };
        (0..variants).map(owner).collect()
    }

    #[test]
    fn each_variant_is_in_one_shard_and_sizes_differ_by_one_at_most() {
        for (variants, of) in [(10, 4), (2, 5), (6001, 7)] {
            let owners = owners(variants, of);
            for shard in 0..of {
                let size = owners.iter().filter(|&&owner| owner == shard).count();
                assert!((0..=1).contains(&(size - variants / usize::from(of))));
            }
        }
    }

    #[test]
    fn a_new_case_moves_few_others() {
        let moved = owners(6000, 4).iter().zip(owners(6050, 4)).filter(|(before, after)| *before != after).count();
        assert!(moved < 30, "{moved}");
    }
}
