//! Keeps recent results in memory, since variants in a row share most of their work.
//!
//! A key is the whole input and not a hash of it, and a value never changes. So a hit gives what a miss would
//! have made, in whatever order the variants come. Errors are not kept.

use std::borrow::Borrow;
use std::cell::{Cell, RefCell};
use std::hash::{Hash, Hasher};

use lru::LruCache;

use crate::plan::Number;

/// Of each cache. The built-in suite gains almost nothing from more than the last 64 shaders.
const MAX_BYTES: usize = 2 << 20;
/// For the list, the table and the fixed parts of a key and a value.
const ENTRY_BYTES: usize = 512;

pub struct Cache<K, V> {
    /// Each value, with the bytes of its entry.
    entries: RefCell<LruCache<K, (V, usize)>>,
    bytes: Cell<usize>,
}

impl<K: Hash + Eq, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self { entries: RefCell::new(LruCache::unbounded()), bytes: Cell::new(0) }
    }
}

impl<K: Hash + Eq, V: Clone> Cache<K, V> {
    /// `make` may depend on nothing but the key. It also estimates the bytes that the key and the value hold.
    pub fn get_or_make<Q, E>(&self, key: &Q, make: impl FnOnce(&Q) -> Result<(V, usize), E>) -> Result<V, E>
    where
        K: Borrow<Q>,
        Q: Hash + Eq + ToOwned<Owned = K> + ?Sized,
    {
        if let Some((value, _)) = self.entries.borrow_mut().get(key) {
            return Ok(value.clone());
        }
        let (value, bytes) = make(key)?;
        let (bytes, mut entries) = (bytes.saturating_add(ENTRY_BYTES), self.entries.borrow_mut());
        if bytes <= MAX_BYTES {
            while self.bytes.get() + bytes > MAX_BYTES
                && let Some((_, (_, freed))) = entries.pop_lru()
            {
                self.bytes.update(|held| held - freed);
            }
            entries.put(key.to_owned(), (value.clone(), bytes));
            self.bytes.update(|held| held + bytes);
        }
        Ok(value)
    }
}

/// A number in a key. Unlike `==` on floats, it tells -0.0 from 0.0, and one NaN from another.
#[derive(Clone, Copy)]
pub(super) struct Exact(pub Number);

impl Exact {
    fn bits(self) -> Result<i128, u64> {
        match self.0 {
            Number::Int(int) => Ok(int),
            Number::Float(float) => Err(float.to_bits()),
        }
    }
}

impl PartialEq for Exact {
    fn eq(&self, other: &Self) -> bool {
        self.bits() == other.bits()
    }
}

impl Eq for Exact {}

impl Hash for Exact {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.bits().hash(state);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether `key` had to be made.
    fn misses<K: Hash + Eq + Clone>(cache: &Cache<K, ()>, key: K, bytes: usize) -> bool {
        let mut is_made = false;
        let make = |_: &K| {
            is_made = true;
            Ok::<_, ()>(((), bytes))
        };
        cache.get_or_make(&key, make).unwrap();
        is_made
    }

    #[test]
    fn only_the_same_bits_hit() {
        let floats = [0.0, -0.0, f64::NAN, -f64::NAN].map(Number::Float);
        let (cache, keys) = (Cache::default(), floats.into_iter().chain([Number::Int(0)]).map(Exact));
        assert!(keys.clone().all(|key| misses(&cache, key, 0)));
        assert!(keys.into_iter().all(|key| !misses(&cache, key, 0)));
    }

    #[test]
    fn the_entry_unused_for_longest_makes_room() {
        let (cache, third) = (Cache::default(), MAX_BYTES / 3);
        let missed = [1, 2, 1, 3, 1, 2].map(|key| misses(&cache, key, third));
        assert_eq!(missed, [true, true, false, true, false, true]);
    }

    #[test]
    fn empty_entries_are_bounded_too() {
        let cache = Cache::default();
        assert!((0..MAX_BYTES / 100).all(|key| misses(&cache, key, 0)));
        assert_eq!(cache.entries.borrow().len(), MAX_BYTES / ENTRY_BYTES);
    }

    #[test]
    fn an_error_or_an_entry_past_the_limit_is_not_kept_and_evicts_nothing() {
        let cache = Cache::default();
        assert!(misses(&cache, 1, 0) && misses(&cache, 2, MAX_BYTES) && misses(&cache, 2, usize::MAX));
        assert_eq!(cache.get_or_make(&3, |_| Err("wrong")), Err("wrong"));
        assert!(misses(&cache, 3, 0) && !misses(&cache, 1, 0));
    }
}
