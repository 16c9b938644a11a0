//! Finds data races, by comparing each access with the earlier ones to its cell.
//!
//! A racy value is tainted. A read that comes before the write that it races with has already been
//! used by then, so it is remembered, and a second run of the same world taints it from the start.

use std::collections::HashMap;

use super::contention::Contention;
use super::history::History;
use super::log::{Log, SiteId};
use super::memory::Region;
use super::order::{Class, Moment, Order, Scope};
use super::{FindingKind, Taint};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
}

impl Kind {
    const ALL: [Self; 4] = [Self::Read, Self::Write, Self::AtomicRead, Self::AtomicWrite];

    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::AtomicWrite)
    }

    pub fn is_atomic(self) -> bool {
        matches!(self, Self::AtomicRead | Self::AtomicWrite)
    }

    fn name(self) -> &'static str {
        ["a read", "a write", "an atomic read", "an atomic write"][self as usize]
    }
}

#[derive(Clone, Copy)]
pub struct Access {
    pub at: Moment,
    pub site: SiteId,
    pub kind: Kind,
    pub class: Class,
    /// Of an atomic, or else that in which it is available or visible by itself.
    pub scope: Scope,
    /// Its variable, as [`Declaration`](super::code::Declaration) numbers them. Only a strict world tells them apart.
    pub variable: u16,
    pub private: bool,
    /// A helper's race matters only if its value reaches a live invocation.
    pub by_helper: bool,
}

/// The step, region, cell, instruction and invocation of a read.
type ReadKey = (usize, usize, usize, SiteId, u32);

#[derive(Default)]
pub struct Races {
    pub step: usize,
    /// The reads that a later write raced with, and that write.
    pub late: HashMap<ReadKey, Access>,
    /// The same from the first run.
    pub foreseen: HashMap<ReadKey, Access>,
    /// Used only in a world that taints the order of atomics.
    pub contention: Contention,
}

pub struct Watch<'a> {
    pub races: &'a mut Races,
    pub order: &'a mut Order,
    pub log: &'a mut Log,
    pub region: &'a mut Region,
    pub region_index: usize,
    /// `None` in a usual world, where whatever is ordered is visible.
    pub visibility: Option<Visibility>,
}

/// What it takes for an invocation to see another's write.
#[derive(Clone, Copy, PartialEq)]
pub enum Visibility {
    /// GLSL's memory model: both accesses are coherent.
    Coherent,
    /// The Vulkan memory model: operations make it available and visible, in chains if the device has those.
    Explicit { chains: bool },
}

fn place(region: &Region, offset: usize, class: Class) -> String {
    if class == Class::Workgroup { region.name.clone() } else { format!("byte {offset} of {}", region.name) }
}

impl Watch<'_> {
    /// Records the access. Returns the taint that a race gives the value read or left behind.
    pub fn access(&mut self, offset: usize, size: usize, access: Access) -> Taint {
        let mut taint = Taint::NONE;
        for cell in self.region.cells(offset, size) {
            if self.foreseen(cell, access).is_none()
                && let Some(added) = self.region.histories.record_alone(cell, access)
            {
                self.order.records += added;
                continue;
            }
            let mut history = std::mem::take(self.region.histories.of(cell));
            taint = taint.or(self.check(&mut history, cell, offset, access));
            self.remember(&mut history.by_kind[access.kind as usize], access);
            *self.region.histories.of(cell) = history;
        }
        taint
    }

    fn key(&self, cell: usize, read: Access) -> ReadKey {
        (self.races.step, self.region_index, cell, read.site, read.at.invocation)
    }

    fn foreseen(&self, cell: usize, read: Access) -> Option<Access> {
        self.races.foreseen.get(&self.key(cell, read)).copied()
    }

    fn check(&mut self, history: &mut History, cell: usize, offset: usize, access: Access) -> Taint {
        let widest = if access.class == Class::Workgroup { Scope::Workgroup } else { Scope::Device };
        history.has_narrow_atomic |= access.kind.is_atomic() && access.scope < widest;
        let mut taint = Taint::NONE;
        if let Some(write) = self.foreseen(cell, access) {
            taint = self.race(offset, access, write);
        }
        for kind in Kind::ALL {
            let list = &mut history.by_kind[kind as usize];
            let both_atomic = kind.is_atomic() && access.kind.is_atomic();
            if list.is_empty()
                || !(kind.writes() || access.kind.writes())
                || (both_atomic && !history.has_narrow_atomic)
            {
                continue;
            }
            self.order.searched += list.len() as u64 / 4;
            let (before, mut raced) = (list.len(), false);
            list.retain(|&earlier| {
                if self.is_safe(earlier, access) {
                    taint = taint.or(self.unpromised(offset, earlier, access));
                    let is_explicit =
                        kind == Kind::Write && matches!(self.visibility, Some(Visibility::Explicit { .. }));
                    let is_past = access.class == Class::Workgroup
                        && !is_explicit
                        && self.order.is_settled(earlier.at, access.class);
                    return access.kind != Kind::Write && (earlier.private || !is_past);
                }
                let race = self.race(offset, earlier, access);
                if kind != Kind::Write {
                    self.races.late.insert(self.key(cell, earlier), access);
                }
                if kind.writes() {
                    taint = taint.or(race);
                }
                // One racy write is enough to keep the cell tainted for those who come later.
                kind.writes() && !std::mem::replace(&mut raced, true)
            });
            self.order.records -= before - list.len();
        }
        if access.kind == Kind::Write {
            history.channel = None;
        }
        taint
    }

    fn is_safe(&mut self, earlier: Access, later: Access) -> bool {
        let (one, other) = (earlier.at.invocation, later.at.invocation);
        let both_atomic = earlier.kind.is_atomic() && later.kind.is_atomic();
        one == other
            || (both_atomic && earlier.scope.min(later.scope) >= self.order.distance(one, other))
            || (!earlier.private && !later.private && self.order.precedes(earlier.at, other, earlier.class))
    }

    /// Two accesses are ordered, and one writes. Returns the taint if the later may still not see the earlier.
    fn unpromised(&mut self, offset: usize, earlier: Access, later: Access) -> Taint {
        let Some(visibility) = self.visibility else { return Taint::NONE };
        let sites = [earlier.site, later.site];
        if earlier.at.invocation == later.at.invocation {
            if earlier.variable == later.variable {
                return Taint::NONE;
            }
            let name = &self.region.name;
            let message = || {
                format!(
                    "two variables reach byte {offset} of {name}, and without Aliased a compiler may assume that they do not"
                )
            };
            let taint = self.log.taint(FindingKind::Aliasing, &sites, message);
            // An earlier read has been used by now.
            self.log.steer(taint, None);
            return taint;
        }
        let (write, access, reads) = ((earlier.at, earlier.scope), (later.at, later.scope), later.kind != Kind::Write);
        let is_seen = !earlier.kind.writes()
            || match visibility {
                Visibility::Coherent => earlier.scope.min(later.scope) > Scope::Invocation,
                Visibility::Explicit { chains } => self.order.publishes(write, access, reads, later.class, chains),
            };
        if is_seen {
            return Taint::NONE;
        }
        let remedy = match visibility {
            Visibility::Coherent => "both must be Coherent",
            Visibility::Explicit { .. } => "that needs MakeAvailable and MakeVisible in a scope that includes both",
        };
        self.log.taint(FindingKind::Visibility, &sites, || {
            let place = place(self.region, offset, later.class);
            let [write, access] = [earlier, later].map(|it| it.kind.name());
            format!(
                "{write} of {place} is never made available and visible to {access} by another invocation: {remedy}"
            )
        })
    }

    fn race(&mut self, offset: usize, earlier: Access, later: Access) -> Taint {
        let taint = self.log.taint(FindingKind::Race, &[earlier.site, later.site], || {
            let place = place(self.region, offset, later.class);
            let other = match self.order.distance(earlier.at.invocation, later.at.invocation) {
                Scope::Device => "an unrelated invocation",
                _ => "another invocation of its group",
            };
            format!("nothing orders {} of {place} with {} by {other}", earlier.kind.name(), later.kind.name())
        });
        if !earlier.by_helper && !later.by_helper {
            self.log.report(taint);
        }
        taint
    }

    /// Keeps only the latest access of each invocation at each instruction, so loops cost no memory.
    fn remember(&mut self, list: &mut Vec<Access>, access: Access) {
        let who = |access: &Access| (access.at.invocation, access.site);
        if let Some(last) = list.last_mut().filter(|last| who(last) == who(&access)) {
            *last = access;
            return;
        }
        let before = list.len();
        if before == 0 {
            list.reserve_exact(1);
        } else if before >= 32 && before == list.capacity() {
            list.sort_by_key(|access| (who(access), std::cmp::Reverse(access.at.tick)));
            list.dedup_by_key(|access| who(access));
            list.reserve(list.len());
        }
        list.push(access);
        self.order.records = self.order.records + list.len() - before;
    }
}
