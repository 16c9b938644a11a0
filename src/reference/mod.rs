//! Runs a [`Plan`] by interpreting its SPIR-V, and finds what is wrong with the case itself.

pub mod alu;
mod finding;
pub mod texture;
mod value;
mod world;

use std::ops::Range;

pub use finding::{Finding, FindingKind, Site};
pub use value::{Doubt, Word};
pub use world::World;

use crate::plan::{Plan, Readback};

/// Names something that the interpreter does not model.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the reference does not model {0}")]
pub struct Unmodelled(pub String);

#[derive(Clone, Debug, Default)]
pub struct Execution {
    pub readback: Readback,
    pub findings: Vec<Finding>,
    /// For each snapshot, the bytes in doubt and the index of the finding that says why, in order.
    pub doubts: Vec<Vec<(Range<usize>, usize)>>,
    /// For each snapshot, the offsets of inexact floats and their error bounds, in order.
    pub errors: Vec<Vec<(usize, f32)>>,
    /// False if an invocation was endless or stuck.
    pub finished: bool,
}

pub fn run(_plan: &Plan, _world: &World) -> Result<Execution, Unmodelled> {
    Err(Unmodelled("shaders".into()))
}
