//! The non-uniform group operations, over the active lanes of a subgroup.

use rspirv::spirv::{self, GroupOperation, Op};

use super::{Lanes, Runner};
use crate::plan::ScalarKind;
use crate::reference::code::Group;
use crate::reference::{Taint, Word, alu};

impl Runner<'_, '_> {
    pub(super) fn group(&mut self, group: &Group, is_of_quads: bool) {
        use Op::*;
        self.charge(2 * group.to.len as u64);
        let active = self.team.flow.active;
        // Only quad operations must count helpers in, unless reconvergence is maximal.
        let is_maximal = self.shader.modes.contains(&spirv::ExecutionMode::MaximallyReconvergesKHR);
        let counts_helpers = self.machine.world.helpers_join_subgroups() || is_of_quads || is_maximal;
        let members = if counts_helpers { active } else { active - self.team.helpers };
        for lane in active - members {
            let word = self.undefined("a helper invocation may be left out of a subgroup operation");
            self.team.registers(lane)[group.to.range()].fill(word);
        }
        let Some(first) = { members }.next() else { return };
        match group.op {
            GroupNonUniformElect => {
                members.for_each(|lane| self.give(lane, group, (lane == first).into(), Taint::NONE))
            }
            GroupNonUniformAll | GroupNonUniformAny | GroupNonUniformAllEqual => self.vote(group, members, first),
            GroupNonUniformQuadAllKHR | GroupNonUniformQuadAnyKHR => {
                members.for_each(|lane| self.vote(group, members & Lanes(0b1111 << (lane & !3)), lane));
            }
            GroupNonUniformBallot => {
                let (yes, taint) = self.poll(members, |lane| self.team.get(lane, group.value.at));
                for (lane, part) in members.flat_map(|lane| (0..4).map(move |part| (lane, part))) {
                    let bits = u64::from((yes.0 >> (32 * part)) as u32);
                    self.team.set(lane, group.to.at + part, Word::exact(bits).tainted(taint));
                }
            }
            GroupNonUniformInverseBallot
            | GroupNonUniformBallotBitExtract
            | GroupNonUniformBallotBitCount
            | GroupNonUniformBallotFindLSB
            | GroupNonUniformBallotFindMSB => members.for_each(|lane| self.read_ballot(lane, group)),
            GroupNonUniformBroadcast
            | GroupNonUniformBroadcastFirst
            | GroupNonUniformShuffle
            | GroupNonUniformShuffleXor
            | GroupNonUniformShuffleUp
            | GroupNonUniformShuffleDown
            | GroupNonUniformRotateKHR
            | GroupNonUniformQuadBroadcast
            | GroupNonUniformQuadSwap => self.shuffle(group, members, first),
            _ => (0..group.to.len).for_each(|component| self.scan(group, members, component)),
        }
    }

    fn give(&mut self, lane: usize, group: &Group, bits: u64, taint: Taint) {
        self.set_fresh(lane, group.to.at, Word::exact(bits).tainted(taint));
    }

    fn argument(&self, lane: usize, group: &Group) -> Word {
        group.argument.map_or(Word::exact(0), |argument| self.team.get(lane, argument))
    }

    fn poll(&self, members: Lanes, answer: impl Fn(usize) -> Word) -> (Lanes, Taint) {
        members.fold((Lanes::NONE, Taint::NONE), |(yes, taint), lane| {
            let word = answer(lane);
            (if word.bits == 0 { yes } else { yes | Lanes::only(lane) }, taint.or(word.taint))
        })
    }

    fn vote(&mut self, group: &Group, members: Lanes, first: usize) {
        let equals_first = |lane| {
            let pairs = self.team.words(lane, group.value).iter().zip(self.team.words(first, group.value));
            pairs.fold(Word::exact(1), |so_far, (one, other)| {
                let equal = match group.scalar.kind {
                    ScalarKind::Float => group.scalar.decode(one.bits) == group.scalar.decode(other.bits),
                    _ => one.bits == other.bits,
                };
                let inexact = if one.error > 0.0 { Taint::INEXACT } else { Taint::NONE };
                Word { bits: so_far.bits & u64::from(equal), ..so_far.tainted(one.taint).tainted(inexact) }
            })
        };
        let (yes, taint) = match group.op {
            Op::GroupNonUniformAllEqual => self.poll(members, equals_first),
            _ => self.poll(members, |lane| self.team.get(lane, group.value.at)),
        };
        let passes = if matches!(group.op, Op::GroupNonUniformAny | Op::GroupNonUniformQuadAnyKHR) {
            yes != Lanes::NONE
        } else {
            yes == members
        };
        members.for_each(|lane| self.give(lane, group, passes.into(), taint));
    }

    fn read_ballot(&mut self, lane: usize, group: &Group) {
        let (words, argument) = (self.team.words(lane, group.value), self.argument(lane, group));
        let size = self.machine.order.subgroup_size() as usize;
        let ballot = Lanes(words.iter().rfold(0, |bits, word| bits << 32 | u128::from(word.bits))) & Lanes::first(size);
        let taint = words.iter().fold(argument.taint, |taint, word| taint.or(word.taint));
        let answer = match (group.op, group.operation) {
            (Op::GroupNonUniformInverseBallot, _) => Some(ballot.has(lane).into()),
            (Op::GroupNonUniformBallotBitExtract, _) => {
                (argument.bits < size as u64).then(|| ballot.has(argument.bits as usize).into())
            }
            (Op::GroupNonUniformBallotFindLSB, _) => { ballot }.next().map(|lane| lane as u64),
            (Op::GroupNonUniformBallotFindMSB, _) => ballot.0.checked_ilog2().map(u64::from),
            (_, GroupOperation::InclusiveScan) => Some((ballot & Lanes::first(lane + 1)).size()),
            (_, GroupOperation::ExclusiveScan) => Some((ballot & Lanes::first(lane)).size()),
            _ => Some(ballot.size()),
        };
        self.give(lane, group, answer.unwrap_or(0), answer.map_or(Taint::UNDEFINED_RESULT, |_| taint));
    }

    fn shuffle(&mut self, group: &Group, members: Lanes, first: usize) {
        let size = self.machine.order.subgroup_size() as usize;
        let is_uniform = |among: Lanes, bits| { among }.all(|lane| self.argument(lane, group).bits == bits);
        let agrees = match group.op {
            Op::GroupNonUniformBroadcast | Op::GroupNonUniformRotateKHR => {
                is_uniform(members, self.argument(first, group).bits)
            }
            _ => true,
        };
        for lane in members {
            let argument = self.argument(lane, group);
            let number = argument.bits as usize;
            let source = match group.op {
                Op::GroupNonUniformBroadcastFirst => Some(first),
                Op::GroupNonUniformShuffleXor => Some(lane ^ number),
                Op::GroupNonUniformShuffleUp => lane.checked_sub(number),
                Op::GroupNonUniformShuffleDown => lane.checked_add(number),
                Op::GroupNonUniformRotateKHR => {
                    let width = group.cluster.map_or(size, |cluster| self.team.get(lane, cluster).bits as usize);
                    (1..=size).contains(&width).then(|| lane / width * width + lane.wrapping_add(number) % width)
                }
                Op::GroupNonUniformQuadBroadcast => (number < 4).then_some(lane & !3 | number),
                Op::GroupNonUniformQuadSwap => (number < 3).then(|| lane ^ (number + 1)),
                _ => Some(number),
            };
            for component in 0..group.to.len {
                let word = match source.filter(|&source| members.has(source)) {
                    _ if !agrees => self.undefined("the invocations of a subgroup name different lanes"),
                    Some(source) => self.team.get(source, group.value.at + component),
                    None => self.undefined("the invocation that this reads from is inactive, or does not exist"),
                };
                self.team.set(lane, group.to.at + component, word.tainted(argument.taint));
            }
        }
    }

    fn scan(&mut self, group: &Group, mut rest: Lanes, component: usize) {
        let (from, to) = (group.value.at + component, group.to.at + component);
        let size = self.machine.order.subgroup_size() as usize;
        while let Some(first) = { rest }.next() {
            let width = group.argument.map_or(size, |cluster| (self.team.get(first, cluster).bits as usize).max(1));
            let cluster = rest & Lanes::first((first / width + 1).saturating_mul(width));
            let mut total = None;
            for lane in cluster {
                let (before, value) = (total, self.team.get(lane, from));
                total = Some(
                    before.map_or(value, |before| alu::combine(group.op, group.scalar, group.rules, before, value)),
                );
                let own = if group.operation == GroupOperation::ExclusiveScan { before } else { total };
                self.set_fresh(lane, to, own.unwrap_or_else(|| alu::identity(group.op, group.scalar)));
            }
            if let (GroupOperation::Reduce | GroupOperation::ClusteredReduce, Some(total)) = (group.operation, total) {
                let total =
                    if width > size { self.undefined("the cluster is larger than the subgroup") } else { total };
                cluster.for_each(|lane| self.set_fresh(lane, to, total));
            }
            rest = rest - cluster;
        }
    }
}
