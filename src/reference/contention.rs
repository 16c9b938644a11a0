//! Finds the atomics whose result, or whose effect on memory, depends on the order of invocations.
//!
//! Each [`World`](super::World) tries one order, so a rare one may be missed. A value that no such atomic reaches is
//! the same in every order. A first run finds them, and a second run of the same world taints them. Each pair
//! also gives a [`Delay`], with which another run takes the two in the opposite order.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use rspirv::spirv::Op;

use super::log::SiteId;
use super::order::{Class, Moment, Order, Scope};
use super::races::Access;

/// With more values than this, any other order is likely to leave another.
const MAX_STORED_VALUES: usize = 3;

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
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stake {
    Result,
    Memory,
}

/// The atomic that another is not ordered with.
#[derive(Clone, Copy)]
pub struct Rival {
    pub stake: Stake,
    pub site: SiteId,
    /// The two are different instructions of lanes that move in step, so no run can swap them.
    pub is_in_step: bool,
}

/// Makes some invocations wait at one atomic for as long as any other can run.
#[derive(Clone, Debug)]
pub struct Delay {
    pub(super) site: SiteId,
    /// Each with its step.
    pub(super) invocations: BTreeSet<(usize, u32)>,
}

impl Delay {
    /// For each invocation in turn, the delays that make it the first and the last.
    pub fn singling_out_each(&self) -> impl Iterator<Item = Self> {
        self.invocations.iter().flat_map(|one| {
            let only = BTreeSet::from([*one]);
            [&self.invocations - &only, only].map(|invocations| Self { site: self.site, invocations })
        })
    }
}

/// One atomic of one invocation.
pub struct Visit {
    pub access: Access,
    pub effect: Effect,
    pub has_result: bool,
    /// The invocations that move in step with it.
    pub team: std::ops::Range<u32>,
}

/// The accesses of one instruction to one location.
struct Visits {
    site: SiteId,
    effect: Effect,
    has_result: bool,
    moments: Vec<Moment>,
}

#[derive(Default)]
pub struct Contention {
    visits: HashMap<Location, Vec<Visits>>,
    /// The pairs of instructions that are known to be unordered at a location in this run, the earlier first.
    pairs: HashSet<(Location, SiteId, SiteId, bool)>,
    /// Kept from the first run for the second.
    pub rivals: HashMap<(Location, SiteId), Rival>,
    /// By whether the later atomic is the same instruction, and by the earlier's site.
    delays: BTreeMap<(bool, SiteId), BTreeSet<(usize, u32)>>,
    /// All that ran each atomic.
    visitors: HashMap<SiteId, BTreeSet<(usize, u32)>>,
    /// The first to store each of an atomic's first few values. Whichever comes last decides what stays.
    storers: BTreeMap<SiteId, BTreeMap<u64, (usize, u32)>>,
}

impl Contention {
    pub fn begin_step(&mut self) {
        self.visits.clear();
        self.pairs.clear();
    }

    /// Those that swap different instructions come first: the worlds that run backwards swap the others too.
    /// The second list has all the invocations of each atomic that is its own rival.
    pub fn delays(&mut self) -> (Vec<Delay>, Vec<Delay>) {
        let mut delays: Vec<_> = self
            .delays
            .iter()
            .map(|(&(_, site), invocations)| Delay { site, invocations: invocations.clone() })
            .collect();
        let mut crowds = Vec::new();
        for &(_, site) in self.delays.keys().filter(|(is_same, _)| *is_same) {
            let storers = self.storers.get(&site).into_iter().flat_map(BTreeMap::values);
            delays.extend(storers.map(|&storer| Delay { site, invocations: [storer].into() }));
            crowds.extend(self.visitors.remove(&site).map(|invocations| Delay { site, invocations }));
        }
        (delays, crowds)
    }

    pub fn note(&mut self, order: &mut Order, location: Location, visit: Visit) -> Option<Rival> {
        let Visit { access, effect, has_result, team } = visit;
        let (all, invocation) = (self.visits.entry(location).or_default(), access.at.invocation);
        self.visitors.entry(access.site).or_default().insert((location.0, invocation));
        if let Effect::Stores(value) = effect {
            let storers = self.storers.entry(access.site).or_default();
            if storers.len() < MAX_STORED_VALUES {
                storers.entry(value).or_insert((location.0, invocation));
            }
        }
        if access.class == Class::Workgroup {
            // The region may have served a workgroup that has ended.
            all.retain(|visits| order.distance(visits.moments[0].invocation, invocation) < Scope::Device);
        }
        for earlier in all.iter().filter(|earlier| (earlier.effect, effect) != (Effect::None, Effect::None)) {
            let commutes = earlier.effect.commutes_with(effect);
            let pair = (location, earlier.site, access.site, commutes);
            if commutes && !earlier.has_result && !has_result || self.pairs.contains(&pair) {
                continue;
            }
            order.searched += earlier.moments.len() as u64 / 16;
            let mut unordered =
                earlier.moments.iter().rev().filter(|&&it| !order.precedes(it, invocation, access.class));
            let Some(latest) = unordered.next() else { continue };
            let apart = [latest].into_iter().chain(unordered).find(|it| !team.contains(&it.invocation));
            let is_same = earlier.site == access.site;
            if let Some(first) = apart {
                self.delays.entry((is_same, earlier.site)).or_default().insert((location.0, first.invocation));
                self.pairs.insert(pair);
            }
            let stake = if commutes { Stake::Result } else { Stake::Memory };
            for (own, site) in [(earlier.site, access.site), (access.site, earlier.site)] {
                let rival = Rival { stake, site, is_in_step: apart.is_none() && !is_same };
                let known = self.rivals.entry((location, own)).or_insert(rival);
                if (stake, !is_same, !rival.is_in_step) > (known.stake, known.site != own, !known.is_in_step) {
                    *known = rival;
                }
            }
        }
        match all.iter_mut().find(|visits| visits.site == access.site) {
            Some(visits) => {
                visits.effect = if visits.effect == effect { effect } else { Effect::Other };
                visits.moments.pop_if(|last| last.invocation == invocation);
                visits.moments.push(access.at);
            }
            None => all.push(Visits { site: access.site, effect, has_result, moments: vec![access.at] }),
        }
        self.rivals.get(&(location, access.site)).copied()
    }
}
