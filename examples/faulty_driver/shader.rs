//! The little that the faults need to know of SPIR-V.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

const HEADER_WORDS: usize = 5;
const OP_NAME: u16 = 5;
const OP_TYPE_FLOAT: u16 = 22;
const OP_CONSTANT: u16 = 43;
const OP_ACCESS_CHAIN: u16 = 65;
const OP_I_ADD: u16 = 128;
const OP_F_MUL: u16 = 133;
const OP_ATOMIC_LOAD: u16 = 227;
const OP_ATOMIC_STORE: u16 = 228;
const OP_ATOMIC_EXCHANGE: u16 = 229;
const OP_ATOMIC_I_ADD: u16 = 234;
const OP_LABEL: u16 = 248;
const BOUND: usize = 3;

fn instruction(opcode: u16, operands: &[u32]) -> Vec<u32> {
    [&[(operands.len() as u32 + 1) << 16 | u32::from(opcode)], operands].concat()
}

pub struct Shader(pub Vec<u32>);

impl Shader {
    /// The opcode and the place of each instruction.
    fn instructions(&self) -> Vec<(u16, Range<usize>)> {
        let (mut instructions, mut start) = (Vec::new(), HEADER_WORDS);
        while let Some(&first) = self.0.get(start) {
            let end = start + (first >> 16) as usize;
            instructions.push((first as u16, start..end));
            start = end;
        }
        instructions
    }

    pub fn names(&self) -> Vec<String> {
        let names = self.instructions().into_iter().filter(|(opcode, _)| *opcode == OP_NAME);
        let text = |words| String::from_utf8_lossy(bytemuck::cast_slice(words)).trim_end_matches('\0').to_owned();
        names.map(|(_, place)| text(&self.0[place][2..])).collect()
    }

    /// The same in every process.
    pub fn hash(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.0.hash(&mut hasher);
        hasher.finish()
    }

    /// For relaxed updates.
    pub fn split_updates(&mut self) {
        for (opcode, place) in self.instructions().into_iter().rev() {
            if let (OP_ATOMIC_EXCHANGE | OP_ATOMIC_I_ADD, &[_, ty, old, pointer, scope, semantics, mut value]) =
                (opcode, &self.0[place.clone()])
            {
                let mut split = instruction(OP_ATOMIC_LOAD, &[ty, old, pointer, scope, semantics]);
                if opcode == OP_ATOMIC_I_ADD {
                    split.extend(instruction(OP_I_ADD, &[ty, self.0[BOUND], old, value]));
                    value = self.0[BOUND];
                    self.0[BOUND] += 1;
                }
                split.extend(instruction(OP_ATOMIC_STORE, &[pointer, scope, semantics, value]));
                self.0.splice(place, split);
            }
        }
    }

    /// For accesses whose indices and values are known before either. Each takes its access chain along.
    pub fn swap_accesses(&mut self) {
        let (mut first, mut chain) = (None, None);
        for (opcode, place) in self.instructions() {
            match opcode {
                OP_LABEL => first = None,
                OP_ATOMIC_LOAD..=OP_ATOMIC_I_ADD => match (first.take(), chain) {
                    (Some(to), Some(from)) => self.0[to..place.end].rotate_right(place.end - from),
                    _ => first = Some(place.start),
                },
                _ => {}
            }
            chain = (opcode == OP_ACCESS_CHAIN).then_some(place.start);
        }
    }

    pub fn skew_products(&mut self) {
        let instructions = self.instructions();
        let is_f32 = |(opcode, place): &&(u16, Range<usize>)| *opcode == OP_TYPE_FLOAT && self.0[place.start + 2] == 32;
        let Some((_, declaration)) = instructions.iter().find(is_f32).cloned() else { return };
        let (float, factor) = (self.0[declaration.start + 1], self.0[BOUND]);
        self.0[BOUND] += 1;
        for (opcode, place) in instructions.into_iter().rev() {
            if let (OP_F_MUL, &[_, ty, product, one, other]) = (opcode, &self.0[place.clone()])
                && ty == float
            {
                let right = self.0[BOUND];
                self.0[BOUND] += 1;
                let skewed = [[ty, right, one, other], [ty, product, right, factor]];
                self.0.splice(place, skewed.iter().flat_map(|operands| instruction(OP_F_MUL, operands)));
            }
        }
        let constant = instruction(OP_CONSTANT, &[float, factor, 1.001_f32.to_bits()]);
        self.0.splice(declaration.end..declaration.end, constant);
    }

    pub fn corrupt(&mut self) {
        for (opcode, place) in self.instructions() {
            match (opcode, &mut self.0[place]) {
                (OP_CONSTANT, [_, _, _, value @ 42]) => *value = 43,
                // OpAtomicISub is the next opcode, with the same operands.
                (OP_ATOMIC_I_ADD, [first, ..]) if crate::setting("SOUND_ATOMICS").is_none() => *first += 1,
                _ => {}
            }
        }
    }
}
