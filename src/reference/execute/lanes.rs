//! A set of a team's lanes.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

/// Iterates from the lowest lane up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lanes(pub u128);

impl Lanes {
    pub const NONE: Self = Self(0);

    pub fn first(count: usize) -> Self {
        Self(u128::MAX.checked_shr(128 - count.min(128) as u32).unwrap_or(0))
    }

    pub fn only(lane: usize) -> Self {
        Self(1 << lane)
    }

    #[inline]
    pub fn has(self, lane: usize) -> bool {
        lane < 128 && self.0 >> lane & 1 == 1
    }

    pub fn size(self) -> u64 {
        self.0.count_ones().into()
    }

    /// In one of many orders; 0 picks the plain one.
    pub fn permuted(self, choice: usize) -> impl Iterator<Item = usize> {
        let width = if choice == 0 { 1 } else { (128 - self.0.leading_zeros() as usize).next_power_of_two() };
        let (start, step) = (choice % width, ((choice >> 7) % width) | 1);
        let scattered = (0..if choice == 0 { 0 } else { width }).map(move |index| (start + index * step) % width);
        let plain = if choice == 0 { self } else { Self::NONE };
        plain.chain(scattered.filter(move |&lane| self.has(lane)))
    }
}

impl Iterator for Lanes {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        if self.0 == 0 {
            return None;
        }
        let lane = self.0.trailing_zeros() as usize;
        self.0 &= self.0 - 1;
        Some(lane)
    }
}

impl BitOr for Lanes {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Lanes {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for Lanes {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for Lanes {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}
