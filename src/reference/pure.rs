//! Runs the instructions that touch registers only, for invocations and for constants alike.

use super::code::Pure;
use super::log::{Log, SiteId};
use super::{Taint, Word};

impl Pure {
    #[inline]
    pub fn apply(&self, registers: &mut [Word], log: &mut Log, site: SiteId) {
        match *self {
            Self::Alu { ref operation, ref operands, to, relaxed } => {
                let (below, above) = registers.split_at_mut(to.at);
                let result = &mut above[..to.len];
                let mut values: [&[Word]; 4] = [&[]; 4];
                for (value, span) in values.iter_mut().zip(operands) {
                    *value = &below[span.range()];
                }
                if relaxed {
                    operation.apply_relaxed(&values[..operands.len()], result);
                } else {
                    operation.apply(&values[..operands.len()], result);
                }
                for (index, word) in result.iter_mut().enumerate() {
                    if word.taint != Taint::NONE {
                        if operation.seeks_difference && log.is_inexact(word.taint) {
                            let width = values[0].len() / to.len;
                            let [one, other] = [0, 1].map(|side| &values[side][index * width..][..width]);
                            if are_twins(one, other, log) {
                                word.taint = Taint::TWINS;
                            }
                        }
                        word.taint = log.settle(word.taint, site);
                    }
                }
            }
            Self::Copy { from, to } if from.len == 1 => registers[to] = registers[from.at],
            Self::Copy { from, to } => registers.copy_within(from.range(), to),
            Self::Gather { ref parts, mut to } => {
                for part in parts {
                    registers.copy_within(part.range(), to);
                    to += part.len;
                }
            }
            Self::Taint { from, ref spans } => {
                let taint = registers[from].taint;
                if taint.is_some() {
                    for register in spans.iter().flat_map(|span| span.range()) {
                        registers[register] = registers[register].tainted(taint);
                    }
                }
            }
            Self::Fill { word, to } => registers[to.range()].fill(word),
            Self::Choose { condition, if_true, if_false, to } => {
                let condition = registers[condition];
                let from = if condition.bits == 0 { if_false } else { if_true };
                for index in 0..to.len {
                    registers[to.at + index] = registers[from + index].tainted(condition.taint);
                }
            }
        }
    }

    /// In instructions: moving a large composite costs as much as many of them.
    pub fn cost(&self) -> u64 {
        let words = match self {
            Self::Alu { to, .. } | Self::Fill { to, .. } | Self::Choose { to, .. } => to.len,
            Self::Copy { from, .. } => from.len,
            Self::Gather { parts, .. } | Self::Taint { spans: parts, .. } => parts.iter().map(|part| part.len).sum(),
        };
        words as u64 / 16
    }
}

/// Whether two values are the same here, and tainted alike by a device's rounding.
fn are_twins(one: &[Word], other: &[Word], log: &Log) -> bool {
    let seen = |word: &Word| (word.bits, log.is_inexact(word.taint));
    one.iter().map(seen).eq(other.iter().map(seen))
}
