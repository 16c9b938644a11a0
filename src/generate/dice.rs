//! Random choices that are the same on every machine. So none uses `usize` or a float.

pub struct Dice(fastrand::Rng);

impl Dice {
    pub fn new(seed: u64, number: u64) -> Self {
        Self(fastrand::Rng::with_seed(xxhash_rust::xxh3::xxh3_64_with_seed(&number.to_le_bytes(), seed)))
    }

    pub fn word(&mut self) -> u32 {
        self.0.u32(..)
    }

    pub fn below(&mut self, end: u32) -> u32 {
        self.0.u32(..end)
    }

    /// Both ends are included.
    pub fn between(&mut self, min: u32, max: u32) -> u32 {
        self.0.u32(min..=max)
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.below(100) < percent
    }

    pub fn pick_any<T: Clone>(&mut self, items: &[T]) -> Option<T> {
        (!items.is_empty()).then(|| items[self.below(items.len() as u32) as usize].clone())
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        self.pick_any(items).expect("there is something to pick")
    }

    pub fn weighted<T: Clone>(&mut self, items: &[(T, u32)]) -> T {
        let mut left = self.below(items.iter().map(|(_, weight)| weight).sum());
        let mut lands = |weight: u32| left.checked_sub(weight).map(|rest| left = rest).is_none();
        items.iter().find(|(_, weight)| lands(*weight)).expect("the roll is below the sum").0.clone()
    }

    /// Each item with that chance, and at least one.
    pub fn subset<T: Clone>(&mut self, items: &[T], percent: u32) -> Vec<T> {
        let chosen: Vec<_> = items.iter().filter(|_| self.chance(percent)).cloned().collect();
        if chosen.is_empty() { vec![self.pick(items)] } else { chosen }
    }
}
