//! Finds the atomics whose result, or whose effect on memory, depends on the order of invocations.
//!
//! Worlds only sample the orders, so a rare one may show in none. A value that no such atomic reaches is
//! the same in every order. A first run finds them, and a second run of the same world doubts them.

use std::collections::HashMap;

use rspirv::spirv::Op;

use super::log::SiteId;
use super::order::{Class, Moment, Order, Scope};
use super::races::Access;

/// A step, a region and an offset.
pub type Location = (usize, usize, usize);

/// What an atomic does to memory.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    None,
    /// Updates by one operation, which give the same in any order.
    Gathers(Op),
    Stores(u64),
    Other,
}

impl Effect {
    pub fn of(op: Op, value: u64) -> Self {
        use Op::*;
        match op {
            AtomicLoad => Self::None,
            AtomicIAdd | AtomicISub | AtomicIIncrement | AtomicIDecrement => Self::Gathers(AtomicIAdd),
            AtomicAnd | AtomicOr | AtomicXor | AtomicSMin | AtomicUMin | AtomicSMax | AtomicUMax => Self::Gathers(op),
            AtomicStore | AtomicExchange => Self::Stores(value),
            _ => Self::Other,
        }
    }

    fn commutes_with(self, other: Self) -> bool {
        self == Self::None || other == Self::None || (self == other && self != Self::Other)
    }
}

/// What the order decides of one instruction at one location. Each level includes those before it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stake {
    #[default]
    Nothing,
    Result,
    Memory,
}

/// The accesses of one instruction to one location.
struct Visits {
    site: SiteId,
    effect: Effect,
    moments: Vec<Moment>,
}

#[derive(Default)]
pub struct Contention {
    visits: HashMap<Location, Vec<Visits>>,
    /// Kept from the first run for the second.
    pub stakes: HashMap<(Location, SiteId), Stake>,
}

impl Contention {
    pub fn begin_step(&mut self) {
        self.visits.clear();
    }

    pub fn note(&mut self, order: &mut Order, location: Location, access: Access, effect: Effect) -> Stake {
        let (all, invocation) = (self.visits.entry(location).or_default(), access.at.invocation);
        if access.class == Class::Workgroup {
            // The region may have served a workgroup that has ended.
            all.retain(|visits| order.distance(visits.moments[0].invocation, invocation) < Scope::Device);
        }
        for earlier in all.iter().filter(|earlier| (earlier.effect, effect) != (Effect::None, Effect::None)) {
            let stake = if earlier.effect.commutes_with(effect) { Stake::Result } else { Stake::Memory };
            let keys = [earlier.site, access.site].map(|site| (location, site));
            if keys.iter().all(|key| self.stakes.get(key).is_some_and(|&known| known >= stake)) {
                continue;
            }
            order.searched += earlier.moments.len() as u64 / 16;
            if earlier.moments.iter().rev().any(|&moment| !order.precedes(moment, invocation, access.class)) {
                for key in keys {
                    let known = self.stakes.entry(key).or_default();
                    *known = stake.max(*known);
                }
            }
        }
        match all.iter_mut().find(|visits| visits.site == access.site) {
            Some(visits) => {
                visits.effect = if visits.effect == effect { effect } else { Effect::Other };
                visits.moments.pop_if(|last| last.invocation == invocation);
                visits.moments.push(access.at);
            }
            None => all.push(Visits { site: access.site, effect, moments: vec![access.at] }),
        }
        self.stakes.get(&(location, access.site)).copied().unwrap_or_default()
    }
}
