//! Atomic operations on buffers, workgroup memory and texels.

use rspirv::spirv::Op;

use super::Runner;
use super::access::Place;
use crate::reference::code::{Atomic, Sharing, pointer};
use crate::reference::contention::{Effect, Stake, Visit};
use crate::reference::machine::Machine;
use crate::reference::races::{Access, Kind};
use crate::reference::{FindingKind, Garbage, Quirk, Taint, Word, alu};

impl Runner<'_, '_> {
    pub(super) fn atomic(&mut self, atomic: &Atomic) {
        self.charge(2);
        for lane in self.in_any_order() {
            let old = if self.team.helpers.has(lane) && atomic.op != Op::AtomicLoad {
                self.atomic_in_helper(lane, atomic)
            } else {
                self.atomic_in_lane(lane, atomic)
            };
            if let Some(to) = atomic.to {
                self.team.set(lane, to, old);
            }
        }
    }

    fn atomic_in_helper(&mut self, lane: usize, atomic: &Atomic) -> Word {
        self.withhold(lane, self.team.get(lane, atomic.pointer), (0, atomic.scalar.bytes()));
        if atomic.to.is_some() {
            self.machine.helper_atomic.get_or_insert(self.site);
        }
        let bits = match self.machine.world.quirk {
            Some(Quirk::HelpersGet(Garbage::AllOnes)) => u64::MAX,
            Some(Quirk::HelpersGet(Garbage::Random)) => {
                self.machine.changes += 1;
                self.machine.rng.u64(..)
            }
            _ => 0,
        };
        let undefined = self.undefined("an atomic gives a helper invocation an undefined value");
        Word { bits: bits >> (64 - atomic.scalar.bits), ..undefined }
    }

    fn atomic_in_lane(&mut self, lane: usize, atomic: &Atomic) -> Word {
        let [pointer, value, comparator] =
            [atomic.pointer, atomic.value, atomic.comparator].map(|it| self.team.get(lane, it));
        let (size, fails_spuriously) = (atomic.scalar.bytes(), self.fails_spuriously(lane, atomic));
        self.steer(lane, pointer.taint);
        self.use_descriptor(lane, pointer::slot(pointer.bits), atomic.is_non_uniform);
        let place = match self.place(lane, pointer.bits, (0, size), atomic.op != Op::AtomicLoad) {
            Ok(place) => place,
            Err(instead) => return instead,
        };
        let old = self.machine.regions[place.region].read(place.offset, size);
        let new = match atomic.op {
            Op::AtomicLoad => None,
            Op::AtomicStore | Op::AtomicExchange => Some(value),
            Op::AtomicCompareExchange => {
                (old.bits == comparator.bits && !fails_spuriously).then_some(value.tainted(old.taint))
            }
            op => Some(alu::combine(op, atomic.scalar, atomic.rules, old, value)),
        };
        let (kind, semantics) = match new {
            Some(_) => (Kind::AtomicWrite, atomic.semantics),
            None => (Kind::AtomicRead, atomic.unequal),
        };
        let access = Access { scope: semantics.scope, ..self.access(lane, place, kind, Sharing::default()) };
        let region = &mut self.machine.regions[place.region];
        if region.watched {
            let cell = region.cells(place.offset, size).start;
            let channel = &mut region.histories.of(cell).channel;
            self.machine.order.atomic(access.at, channel, semantics, atomic.op != Op::AtomicStore, new.is_some());
        }
        if matches!(atomic.op, Op::AtomicLoad | Op::AtomicStore) && !self.shader.has_fences {
            self.machine.reordering.note(&mut self.machine.order, place.region, place.offset, access);
        }
        let race = self.watch(place, size, access);
        let (in_result, in_memory) = self.contend(place, access, atomic, value);
        let stale = self.stale(place, access, atomic);
        if new.is_some() || comparator.taint.is_some() || in_memory.is_some() {
            let new = new.unwrap_or(old).tainted(comparator.taint).tainted(race).tainted(in_memory);
            let taint = self.machine.log.settle(new.taint, self.site);
            self.write(place, size, Word { taint, ..new });
        }
        old.tainted(race).tainted(pointer.taint).tainted(in_result).tainted(stale)
    }

    /// The taints that the order of invocations gives an atomic's result, and what it leaves behind.
    fn contend(&mut self, place: Place, access: Access, atomic: &Atomic, value: Word) -> (Taint, Taint) {
        let machine = &mut *self.machine;
        let (location, first) = ((machine.races.step, place.region, place.offset), self.team.first_invocation);
        let rival = machine.world.taints_order.then(|| {
            let (effect, team) = (Effect::of(atomic.op, value.bits), first..first + self.team.lanes.size() as u32);
            let visit = Visit { access, effect, has_result: atomic.to.is_some(), team };
            machine.races.contention.note(&mut machine.order, location, visit)
        });
        let Some(rival) = rival.flatten() else { return (Taint::NONE, Taint::NONE) };
        let (kind, message) = match (rival.is_in_step, rival.stake) {
            (true, _) => {
                (FindingKind::Lockstep, "nothing orders these two atomics, as a subgroup need not run in lockstep")
            }
            (false, Stake::Memory) => (FindingKind::AtomicOrder, "nothing orders two atomics that do not commute"),
            (false, Stake::Result) => (
                FindingKind::AtomicOrder,
                "nothing orders two atomics, so what one returns depends on which comes first",
            ),
        };
        let mut sites = vec![rival.site.min(access.site), rival.site.max(access.site)];
        sites.dedup();
        let taint = machine.log.taint(kind, &sites, || message.into());
        (taint, if rival.stake == Stake::Memory { taint } else { Taint::NONE })
    }

    /// The taint that a weak memory model gives an atomic's result.
    fn stale(&mut self, place: Place, access: Access, atomic: &Atomic) -> Taint {
        let Machine { world, reordering, order, log, .. } = &mut *self.machine;
        let write =
            world.is_strict.then(|| reordering.stale(order, (place.region, place.offset), access, atomic.to.is_some()));
        write.flatten().map_or(Taint::NONE, |write| {
            let message = "relaxed atomics of different locations may be reordered, so the second of these need not see the first";
            log.taint(FindingKind::WeakMemory, &[write, access.site], || message.into())
        })
    }

    /// Never twice in a row, so a loop that tries again gets through.
    fn fails_spuriously(&mut self, lane: usize, atomic: &Atomic) -> bool {
        let Some(failed) = atomic.spurious.filter(|_| self.machine.world.spurious_failures) else { return false };
        let fails = self.team.get(lane, failed).bits == 0 && self.machine.rng.bool();
        self.team.set(lane, failed, Word::exact(fails.into()));
        self.machine.changes += 1;
        fails
    }
}
