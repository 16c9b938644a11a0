//! The faults that the interpreter finds in a case itself.

use serde::{Deserialize, Serialize};

use crate::plan::Stage;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub message: String,
    /// The cause first. A race names both accesses.
    pub sites: Vec<Site>,
    /// It reached a live invocation's branch, address or barrier, so every result is tainted.
    pub steers: bool,
}

impl Finding {
    /// One that names no instruction.
    pub fn new(kind: FindingKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), sites: Vec::new(), steers: false }
    }

    pub fn is_out_of_bounds(&self) -> bool {
        self.kind == FindingKind::OutOfBounds
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    Race,
    DivergentBarrier,
    Undefined,
    OutOfBounds,
    Endless,
    Inexact,
    /// It ends, but so late that a GPU might be reset first.
    TooLong,
    /// No fault of the case: Vulkan may promise more than the reference knows. The message follows "does not model".
    Unmodelled,
    // The rest are freedoms: the shader relies on what devices usually do. `docs/reference.md` has a row for each.
    Reassociation,
    SignedZero,
    NonFinite,
    Reconvergence,
    SubgroupLayout,
    Derivative,
    HelperValue,
    Visibility,
    Aliasing,
    AtomicOrder,
    Lockstep,
    WeakMemory,
    NonUniform,
    Robustness,
    Rasterization,
    Reshading,
}

impl FindingKind {
    pub fn is_freedom(self) -> bool {
        use FindingKind::*;
        !matches!(self, Race | DivergentBarrier | Undefined | OutOfBounds | Endless | Inexact | TooLong | Unmodelled)
    }
}

/// One instruction of a plan.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    pub pipeline: usize,
    pub stage: Stage,
    /// Its ordinal in the module.
    pub instruction: usize,
    pub text: String,
    /// Line and column, from `OpLine`.
    pub line: Option<(u32, u32)>,
}
