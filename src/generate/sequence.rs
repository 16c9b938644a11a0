//! The programs of a seed, in order. Each aims at a cell that no earlier one has had, for as long as there is one.

use std::collections::BTreeSet;

use super::dice::Dice;
use super::kind::Cell;
use super::{Program, Recipe};

pub struct Sequence {
    seed: u64,
    next: u64,
    /// The next to aim at is last. Each is aimed at once, so this ends even if an aim is missed.
    aims: Vec<Cell>,
    seen: BTreeSet<Cell>,
}

impl Sequence {
    pub fn new(seed: u64) -> Self {
        let (mut dice, mut aims) = (Dice::new(seed, u64::MAX), Cell::all());
        aims.sort_by_cached_key(|_| dice.word());
        Self { seed, next: 0, aims, seen: BTreeSet::new() }
    }
}

impl Iterator for Sequence {
    type Item = Recipe;

    fn next(&mut self) -> Option<Recipe> {
        let aim = std::iter::from_fn(|| self.aims.pop()).find(|aim| !self.seen.contains(aim));
        let recipe = Recipe { seed: self.seed, number: self.next, aim, without: Vec::new() };
        if recipe.aim.is_some() {
            self.seen.extend(Program::new(&recipe).census.cells);
        }
        self.next += 1;
        Some(recipe)
    }
}
