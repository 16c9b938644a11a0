//! What variable pointers add: stepping from an element to its neighbours, and comparing pointers.

use super::Runner;
use crate::plan::Scalar;
use crate::reference::Word;
use crate::reference::code::{Register, Relation, Slot, pointer};

impl Runner<'_, '_> {
    pub(super) fn step(&mut self, base: Register, (steps, scalar): (Register, Scalar), stride: u64, to: Register) {
        for lane in self.team.flow.active {
            let (from, steps) = (self.team.get(lane, base), self.team.get(lane, steps));
            let count = (steps.bits << (64 - scalar.bits)) as i64 >> (64 - scalar.bits);
            let start = pointer::offset(from.bits);
            let end = u32::try_from(start as i128 + i128::from(count) * i128::from(stride)).ok();
            // A workgroup's variables share a slot, so one must not lead into the next.
            let variable = |at: usize| self.shader.workgroup_variables.partition_point(|&first| first <= at);
            let is_buffer = !matches!(self.shader.slots[pointer::slot(from.bits)], Slot::Workgroup);
            let stays = end.is_some_and(|end| is_buffer || variable(end as usize) == variable(start));
            let bits = from.bits >> 32 << 32 | u64::from(end.unwrap_or(0)) | if stays { 0 } else { pointer::STRAY };
            self.team.set(lane, to, Word::exact(bits).tainted(from.taint).tainted(steps.taint));
        }
    }

    pub(super) fn relate(&mut self, relation: Relation, pointers: [Register; 2], to: Register) {
        for lane in self.team.flow.active {
            let [one, other] = pointers.map(|register| self.team.get(lane, register));
            let [one_region, other_region] = [one, other].map(|it| {
                (it.bits != pointer::NULL).then(|| {
                    self.machine.region_of(self.shader.slots[pointer::slot(it.bits)], self.team.workgroup_region)
                })
            });
            let is_same_slot = pointer::slot(one.bits) == pointer::slot(other.bits) && one_region == other_region;
            let distance = pointer::offset(one.bits) as i64 - pointer::offset(other.bits) as i64;
            let word = match relation {
                Relation::Distance { stride, scalar } if is_same_slot && one_region.is_some() => {
                    Word::exact((distance / stride as i64) as u64 & (u64::MAX >> (64 - scalar.bits)))
                }
                Relation::Distance { .. } => self.undefined("the pointers are not into one array"),
                _ if !is_same_slot && one_region == other_region => {
                    self.undefined("the pointers reach one buffer through two descriptors")
                }
                Relation::Equal => Word::exact((is_same_slot && distance == 0).into()),
                Relation::NotEqual => Word::exact((!is_same_slot || distance != 0).into()),
            };
            self.team.set(lane, to, word.tainted(one.taint).tainted(other.taint));
        }
    }
}
