//! Chooses the next programs to run, and keeps track of what they have covered.

use std::collections::BTreeSet;
use std::iter::Peekable;

use fixedbitset::FixedBitSet;

use crate::generate::{Cell, Program, Recipe, Sequence};
use crate::results::Shard;
use crate::spirv::sites::SitePattern;

pub struct Search {
    sequence: Peekable<Sequence>,
    /// Of all shards together.
    count: Option<u64>,
    shard: Shard,
    /// The numbers that had a result when this search began.
    done: FixedBitSet,
    uncovered: BTreeSet<Cell>,
    cells: usize,
}

impl Search {
    pub fn new(seed: u64, count: Option<u64>, shard: Shard) -> Self {
        let uncovered = BTreeSet::from_iter(Cell::all());
        Self {
            sequence: Sequence::new(seed).peekable(),
            count,
            shard,
            done: FixedBitSet::new(),
            cells: uncovered.len(),
            uncovered,
        }
    }

    /// How many programs this shard has, if that is known.
    pub fn len(&self) -> Option<usize> {
        Some(self.count?.saturating_sub(u64::from(self.shard.number) - 1).div_ceil(self.shard.of.into()) as usize)
    }

    /// Returns whether it was still to be run.
    pub fn skip(&mut self, number: u64) -> bool {
        /// Years of fuzzing. It keeps a damaged result from asking for all memory.
        const MAX_NUMBER: u64 = 1 << 32;
        let is_due = number < MAX_NUMBER && !self.done.contains(number as usize);
        if is_due {
            self.done.grow_and_insert(number as usize);
        }
        is_due
    }

    /// At most `len` programs, each without those of the `avoided` triggers that it would have.
    pub fn next_batch(&mut self, len: usize, avoided: &[SitePattern]) -> Vec<(Recipe, Program)> {
        let Self { sequence, count, shard, done, .. } = self;
        let is_within = |recipe: &Recipe| count.is_none_or(|count| recipe.number < count);
        let is_due = |Recipe { number, .. }: &Recipe| {
            number % u64::from(shard.of) + 1 == u64::from(shard.number) && !done.contains(*number as usize)
        };
        let build = |recipe: Recipe| {
            let program = Program::new(&recipe);
            let present = Vec::from_iter(avoided.iter().filter(|it| it.is_in(program.sites())).cloned());
            if present.is_empty() {
                return (recipe, program);
            }
            let recipe = recipe.also_without(present);
            let program = Program::new(&recipe);
            (recipe, program)
        };
        std::iter::from_fn(|| sequence.next_if(is_within)).filter(is_due).take(len).map(build).collect()
    }

    /// For a program that has reached the driver.
    pub fn cover(&mut self, program: &Program) {
        for cell in program.cells() {
            self.uncovered.remove(cell);
        }
    }

    pub fn is_all_covered(&self) -> bool {
        self.uncovered.is_empty()
    }

    /// How many cells are covered, and how many there are.
    pub fn coverage(&self) -> (usize, usize) {
        (self.cells - self.uncovered.len(), self.cells)
    }
}
