//! Atomic operations on buffers, workgroup memory and texels.

use rspirv::spirv::Op;

use super::Runner;
use super::access::Place;
use crate::reference::code::Atomic;
use crate::reference::contention::{Effect, Stake};
use crate::reference::races::{Access, Kind};
use crate::reference::{Doubt, FindingKind, Word, alu};

impl Runner<'_, '_> {
    pub(super) fn atomic(&mut self, atomic: &Atomic) {
        self.charge(2);
        for lane in self.in_any_order() {
            let old = if self.team.helpers.has(lane) && atomic.op != Op::AtomicLoad {
                self.undefined("an atomic gives a helper invocation an undefined value")
            } else {
                self.atomic_in_lane(lane, atomic)
            };
            if let Some(to) = atomic.to {
                self.team.set(lane, to, old);
            }
        }
    }

    fn atomic_in_lane(&mut self, lane: usize, atomic: &Atomic) -> Word {
        let [pointer, value, comparator] =
            [atomic.pointer, atomic.value, atomic.comparator].map(|it| self.team.get(lane, it));
        let (size, fails_spuriously) = (atomic.scalar.bytes(), self.fails_spuriously(lane, atomic));
        self.steer(lane, pointer.doubt);
        let place = match self.place(lane, pointer.bits, (0, size), atomic.op != Op::AtomicLoad) {
            Ok(place) => place,
            Err(instead) => return instead,
        };
        let old = self.machine.regions[place.region].read(place.offset, size);
        let new = match atomic.op {
            Op::AtomicLoad => None,
            Op::AtomicStore | Op::AtomicExchange => Some(value),
            Op::AtomicCompareExchange => {
                (old.bits == comparator.bits && !fails_spuriously).then_some(value.doubted(old.doubt))
            }
            op => Some(alu::combine(op, atomic.scalar, old, value)),
        };
        let (kind, semantics) = match new {
            Some(_) => (Kind::AtomicWrite, atomic.semantics),
            None => (Kind::AtomicRead, atomic.unequal),
        };
        let access = Access { scope: semantics.scope, ..self.access(lane, place.class, kind, false) };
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
        let (in_result, in_memory) = self.contend(place, access, Effect::of(atomic.op, value.bits));
        if new.is_some() || comparator.doubt.is_some() || in_memory.is_some() {
            let new = new.unwrap_or(old).doubted(comparator.doubt).doubted(race).doubted(in_memory);
            let doubt = self.machine.log.settle(new.doubt, self.site);
            self.write(place, size, Word { doubt, ..new });
        }
        old.doubted(race).doubted(pointer.doubt).doubted(in_result)
    }

    /// The doubts that the order of invocations casts on an atomic's result, and on what it leaves behind.
    fn contend(&mut self, place: Place, access: Access, effect: Effect) -> (Doubt, Doubt) {
        let machine = &mut *self.machine;
        let location = (machine.races.step, place.region, place.offset);
        let stake = match machine.world.doubts_order {
            true => machine.races.contention.note(&mut machine.order, location, access, effect),
            false => Stake::Nothing,
        };
        if stake == Stake::Nothing {
            return (Doubt::NONE, Doubt::NONE);
        }
        let why = || "the order in which invocations reach an atomic decides this".into();
        let doubt = machine.log.doubt(FindingKind::Race, &[access.site], why);
        (doubt, if stake == Stake::Memory { doubt } else { Doubt::NONE })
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
