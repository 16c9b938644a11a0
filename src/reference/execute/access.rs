//! Addresses, loads and stores, with their bounds.

use super::Runner;
use crate::plan::{Descriptor, Feature};
use crate::reference::code::{Index, Register, Sharing, Slot, Span, Transfer, pointer};
use crate::reference::order::{Class, Scope};
use crate::reference::races::{Access, Kind, Visibility, Watch};
use crate::reference::{FindingKind, Taint, Word};

/// A place in shared memory that is within bounds.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub region: usize,
    pub offset: usize,
    pub class: Class,
    pub slot: usize,
}

impl Runner<'_, '_> {
    pub(super) fn chain(&mut self, base: Register, offset: u64, indices: &[Index], to: Register) {
        for lane in self.team.flow.active {
            let Word { bits, mut taint, .. } = self.team.get(lane, base);
            let (mut slot, mut at) = (bits >> 32 << 32, offset.saturating_add(pointer::offset(bits) as u64));
            for &Index { register, stride, len } in indices {
                let index = self.team.get(lane, register);
                taint = taint.or(index.taint);
                match stride {
                    _ if index.bits >= len => slot |= pointer::STRAY,
                    pointer::NEXT_SLOT => slot += index.bits * stride,
                    _ => at = at.saturating_add(index.bits.saturating_mul(stride)),
                }
            }
            let bits = if at < pointer::NEXT_SLOT { slot | at } else { slot | pointer::STRAY };
            self.team.set(lane, to, Word::new(bits, taint, 0.0));
        }
    }

    /// Returns the value that a read gives. A stray write may change anything at all.
    pub(super) fn out_of_bounds(&mut self, lane: usize, writes: bool, region: Option<usize>) -> Word {
        let taint = self.machine.log.taint(FindingKind::OutOfBounds, &[self.site], || {
            let place = region.map_or("a variable", |region| &self.machine.regions[region].name);
            format!("a {} out of bounds in {place}", if writes { "write" } else { "read" })
        });
        // A helper's reads are real. So are its writes to its own variables, but they change no result.
        let is_helper = self.team.helpers.has(lane);
        if !(is_helper && writes && region.is_some()) {
            self.machine.log.report(taint);
        }
        self.steer(lane, if writes || is_helper { taint } else { Taint::NONE });
        Word::exact(0).tainted(taint)
    }

    pub(super) fn load_own(&mut self, pointer: Register, to: Span) {
        self.charge(to.len as u64 / 16);
        for lane in self.team.flow.active {
            let Word { bits, taint, .. } = self.team.get(lane, pointer);
            self.steer(lane, taint);
            if bits >= pointer::NEXT_SLOT {
                let word = self.out_of_bounds(lane, false, None);
                self.team.registers(lane)[to.range()].fill(word);
            } else {
                self.copy(lane, pointer::offset(bits), to, taint);
            }
        }
    }

    pub(super) fn store_own(&mut self, pointer: Register, from: Span) {
        self.charge(from.len as u64 / 16);
        for lane in self.team.flow.active {
            let Word { bits, taint, .. } = self.team.get(lane, pointer);
            self.steer(lane, taint);
            if bits >= pointer::NEXT_SLOT {
                self.out_of_bounds(lane, true, None);
            } else {
                self.copy(lane, from.at, Span { at: pointer::offset(bits), ..from }, taint);
            }
        }
    }

    fn copy(&mut self, lane: usize, from: Register, to: Span, taint: Taint) {
        for index in 0..to.len {
            self.team.set(lane, to.at + index, self.team.get(lane, from + index).tainted(taint));
        }
    }

    pub(super) fn length(
        &mut self,
        pointer: Register,
        (offset, stride): (usize, usize),
        to: Register,
        is_non_uniform: bool,
    ) {
        for lane in self.team.flow.active {
            let Word { bits, taint, .. } = self.team.get(lane, pointer);
            if !is_non_uniform {
                self.measure_descriptor(lane, pointer::slot(bits));
            }
            let region = self.machine.region_of(self.shader.slots[pointer::slot(bits)], 0);
            let len = self.window(pointer::slot(bits), region).len().saturating_sub(offset) / stride;
            let word = match bits & pointer::STRAY {
                0 => Word::exact(len as u64).tainted(taint),
                _ => self.out_of_bounds(lane, false, Some(region)),
            };
            self.team.set(lane, to, word);
        }
    }

    /// The bytes of its region that a slot shows.
    pub(super) fn window(&self, slot: usize, region: usize) -> std::ops::Range<usize> {
        let len = self.machine.regions[region].bytes.len();
        let bytes = self.shader.windows[slot].bytes(len);
        bytes.start.min(len)..bytes.end.min(len)
    }

    /// Out of bounds there is no place, and the error is what a read gives instead.
    pub(super) fn place(
        &mut self,
        lane: usize,
        pointer: u64,
        (at, size): (usize, usize),
        writes: bool,
    ) -> Result<Place, Word> {
        use Descriptor::*;
        let slot = self.shader.slots[pointer::slot(pointer)];
        let region = self.machine.region_of(slot, self.team.workgroup_region);
        let (class, can_be_robust) = match slot {
            Slot::Workgroup => (Class::Workgroup, false),
            Slot::PushConstants => (Class::Buffer, false),
            Slot::Bound(StorageBuffer(_) | UniformBuffer(_)) => (Class::Buffer, true),
            Slot::Bound(other) => (Class::Image, matches!(other, StorageTexelBuffer(..) | UniformTexelBuffer(..))),
        };
        let window = self.window(pointer::slot(pointer), region);
        let (offset, memory) = (window.start + pointer::offset(pointer) + at, &self.machine.regions[region]);
        if pointer & pointer::STRAY == 0 && offset + size <= window.end {
            Ok(Place { region, offset, class, slot: pointer::slot(pointer) })
        } else if can_be_robust && self.machine.plan.robust_buffer_access {
            // A robust read gives zero, or any value in the buffer.
            let strays = self.machine.world.robust_reads_stray() && size <= window.len().min(8);
            let word = if strays { memory.read(window.start, size) } else { Word::exact(0) };
            Err(word.tainted(self.robustly(lane, writes)))
        } else {
            Err(self.out_of_bounds(lane, writes, Some(region)))
        }
    }

    /// The taint that a strict world gives a robust access out of bounds.
    fn robustly(&mut self, lane: usize, writes: bool) -> Taint {
        if !self.machine.world.is_strict {
            return Taint::NONE;
        }
        let message = match writes {
            true => "a robust write out of bounds may land anywhere in its buffer",
            false => "a robust read out of bounds may give any value from its buffer, or 0 or 1",
        };
        let taint = self.machine.log.freedom(FindingKind::Robustness, self.site, message);
        if writes && !self.team.helpers.has(lane) {
            self.machine.log.steer(taint, None);
        }
        taint
    }

    /// An atomic's scope is set apart.
    pub(super) fn access(&mut self, lane: usize, place: Place, kind: Kind, sharing: Sharing) -> Access {
        let (at, by_helper) = (self.machine.order.now(self.invocation(lane)), self.team.helpers.has(lane));
        let (mut scope, mut variable) = (sharing.coherence, 0);
        if self.machine.world.is_strict {
            let declaration = &self.shader.declarations[place.slot];
            let offset = place.offset - self.window(place.slot, place.region).start;
            let is_coherent =
                place.class == Class::Workgroup || declaration.coherent.iter().any(|it| it.contains(&offset));
            if is_coherent && !self.shader.has_vulkan_memory_model {
                scope = Scope::Device;
            }
            variable = declaration.variable;
        }
        Access { at, site: self.site, kind, class: place.class, scope, variable, private: sharing.private, by_helper }
    }

    /// Returns the taint that a race gives the value.
    pub(super) fn watch(&mut self, place: Place, size: usize, access: Access) -> Taint {
        let machine = &mut *self.machine;
        let (region, region_index) = (&mut machine.regions[place.region], place.region);
        if !region.watched {
            return Taint::NONE;
        }
        let (races, order, log) = (&mut machine.races, &mut machine.order, &mut machine.log);
        let visibility = machine.world.is_strict.then(|| match self.shader.has_vulkan_memory_model {
            true => Visibility::Explicit {
                chains: machine.plan.needs.has(Feature::vulkanMemoryModelAvailabilityVisibilityChains),
            },
            false => Visibility::Coherent,
        });
        Watch { races, order, log, region, region_index, visibility }.access(place.offset, size, access)
    }

    pub(super) fn write(&mut self, place: Place, size: usize, word: Word) {
        let region = &mut self.machine.regions[place.region];
        self.machine.changes += u64::from(region.read(place.offset, size).bits != word.bits);
        region.write(place.offset, size, word);
        self.note_write(place, size);
    }

    pub(super) fn note_write(&mut self, place: Place, size: usize) {
        if place.class != Class::Workgroup {
            self.machine.regions[place.region].note_write(place.offset..place.offset + size);
            self.machine.has_written[self.site as usize] = true;
        }
    }

    /// A helper's write has no effect on a correct device. On another, it must still not leave its buffer.
    pub(super) fn withhold(&mut self, lane: usize, pointer: Word, scalar: (usize, usize)) {
        self.steer(lane, pointer.taint);
        let _ = self.place(lane, pointer.bits, scalar, true);
    }

    pub(super) fn load(&mut self, transfer: &Transfer) {
        self.charge(transfer.scalars.len() as u64);
        for lane in self.team.flow.active {
            let pointer = self.team.get(lane, transfer.pointer);
            self.steer(lane, pointer.taint);
            self.use_descriptor(lane, pointer::slot(pointer.bits), transfer.sharing.is_non_uniform);
            for (index, &(at, size)) in transfer.scalars.iter().enumerate() {
                let word = match self.place(lane, pointer.bits, (at, size), false) {
                    Ok(place) => {
                        let access = self.access(lane, place, Kind::Read, transfer.sharing);
                        let race = self.watch(place, size, access);
                        let word = self.machine.regions[place.region].read(place.offset, size);
                        Word { taint: race.or(word.taint), ..word }
                    }
                    Err(instead) => instead,
                };
                self.team.set(lane, transfer.value + index, word.tainted(pointer.taint));
            }
        }
    }

    pub(super) fn store(&mut self, transfer: &Transfer) {
        self.charge(transfer.scalars.len() as u64);
        for lane in self.in_any_order() {
            let pointer = self.team.get(lane, transfer.pointer);
            if self.team.helpers.has(lane) {
                transfer.scalars.iter().for_each(|&scalar| self.withhold(lane, pointer, scalar));
                continue;
            }
            self.steer(lane, pointer.taint);
            self.use_descriptor(lane, pointer::slot(pointer.bits), transfer.sharing.is_non_uniform);
            for (index, &(at, size)) in transfer.scalars.iter().enumerate() {
                let Ok(place) = self.place(lane, pointer.bits, (at, size), true) else { continue };
                let access = self.access(lane, place, Kind::Write, transfer.sharing);
                let race = self.watch(place, size, access);
                self.write(place, size, self.team.get(lane, transfer.value + index).tainted(race));
            }
        }
    }
}
