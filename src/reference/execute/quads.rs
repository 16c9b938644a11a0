//! What a fragment takes from its quad and its primitive: derivatives, and inputs at other positions.

use super::{Lanes, Runner};
use crate::plan::Scalar;
use crate::reference::code::{InterpolateAt, Register, Span, pointer};
use crate::reference::{Word, alu};

/// Which derivative to take, and of what type.
#[derive(Clone, Copy)]
pub(super) struct Slope {
    pub along_y: bool,
    pub fine: bool,
    pub rules: alu::FloatRules,
    pub scalar: Scalar,
}

impl Runner<'_, '_> {
    /// Lanes lie in a quad as they are read: two above two.
    pub(super) fn slope(&mut self, lane: usize, slope: Slope, values: [Word; 4]) -> Word {
        let Slope { along_y, fine, rules, scalar } = slope;
        let quad = Lanes(0b1111 << (lane & !3));
        if quad & self.team.flow.active != quad {
            return self.undefined(match quad & self.team.killed {
                Lanes::NONE => "a derivative is undefined where the fragments of a quad have diverged",
                _ => "a derivative is undefined once a fragment of the quad has been killed",
            });
        }
        let (along, across) = if along_y { (2, 1) } else { (1, 2) };
        let difference = |from: usize| alu::difference(scalar, rules, values[from + along], values[from]);
        if fine {
            return difference(lane & across);
        }
        // A device may take either row or column.
        let (one, other) = (difference(0), difference(across));
        let apart = (scalar.decode(one.bits).as_f64() - scalar.decode(other.bits).as_f64()).abs() as f32;
        let apart = if apart.is_nan() { f32::INFINITY } else { apart };
        Word { error: one.error.max(other.error + apart), ..one.tainted(other.taint) }
    }

    /// A register across the lane's quad.
    pub(super) fn across_quad(&self, lane: usize, register: Register) -> [Word; 4] {
        let lanes = [0, 1, 2, 3].map(|corner| lane & !3 | corner);
        lanes.map(|other| if self.team.lanes.has(other) { self.team.get(other, register) } else { Word::default() })
    }

    pub(super) fn derivative(&mut self, slope: Slope, from: Register, to: Span) {
        let non_uniform = self.non_uniform_derivative();
        self.charge(4 * to.len as u64);
        for lane in self.team.flow.active {
            for component in 0..to.len {
                let word = self.slope(lane, slope, self.across_quad(lane, from + component)).tainted(non_uniform);
                self.set_fresh(lane, to.at + component, word);
            }
        }
    }

    pub(super) fn interpolate(&mut self, pointer: Register, at: InterpolateAt, to: Span) {
        self.charge(4 * to.len as u64);
        for lane in self.team.flow.active {
            let (fragment, address) = (self.team.fragments[lane].clone(), self.team.get(lane, pointer));
            let (position, taint) = match at {
                InterpolateAt::Centroid => (Some(fragment.centroid()), address.taint),
                InterpolateAt::Sample(sample) => {
                    let sample = self.team.get(lane, sample);
                    (fragment.at_sample(sample.bits as usize), sample.taint)
                }
                InterpolateAt::Offset(offset) => {
                    let [x, y] = [offset, offset + 1].map(|register| self.team.get(lane, register));
                    (Some(fragment.at_offset([x, y])), x.taint.or(y.taint))
                }
            };
            for component in 0..to.len {
                let register = pointer::offset(address.bits) + component;
                let port = self.shader.inputs.iter().position(|port| port.register == register);
                let word = match port.filter(|_| address.bits < pointer::NEXT_SLOT).zip(position) {
                    Some((port, position)) => fragment.varying(port, &self.shader.inputs[port], position),
                    None => self.undefined("there is no such input or sample to interpolate"),
                };
                self.set_fresh(lane, to.at + component, word.tainted(taint).tainted(address.taint));
            }
        }
    }
}
