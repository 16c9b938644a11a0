//! The little that the faults need to know of SPIR-V.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

const HEADER_WORDS: usize = 5;
const OP_NAME: u16 = 5;
const OP_CONSTANT: u16 = 43;
const OP_ATOMIC_I_ADD: u16 = 234;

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

    pub fn corrupt(&mut self) {
        for (opcode, place) in self.instructions() {
            match (opcode, &mut self.0[place]) {
                (OP_CONSTANT, [_, _, _, value @ 42]) => *value = 43,
                // OpAtomicISub is the next opcode, with the same operands.
                (OP_ATOMIC_I_ADD, [first, ..]) => *first += 1,
                _ => {}
            }
        }
    }
}
