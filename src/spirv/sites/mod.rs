//! Describes a shader by its sites: each thing that it does, with where and on what it does that.
//!
//! A driver bug is usually triggered by a few sites, so triage compares shaders by theirs. The names are part of
//! [signatures](crate::results::Signature), which users keep in baselines: do not change what one means.

mod context;
mod family;
mod nesting;
mod trigger;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

pub use super::reflect::located_sites as located;
use crate::plan::Plan;
pub use context::{Context, Contexts, INHERITED, workgroup_contexts};
pub use family::{FAMILIES, Family};
pub(super) use nesting::Nesting;
pub use trigger::{SitePattern, Trigger};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Site {
    /// An opcode such as `OpAtomicIAdd`, a GLSL.std.450 instruction, a built-in, or one of [`DERIVED`].
    pub operation: String,
    pub contexts: Contexts,
}

pub type Sites = BTreeSet<Site>;

pub const BREAK: &str = "break";
pub const BREAK_IF: &str = "break_if";
pub const CONTINUE: &str = "continue";
pub const FALLTHROUGH: &str = "fallthrough";
pub const INITIALIZER: &str = "initializer";

/// The operations that have no opcode of their own, each with its words in a title.
pub const DERIVED: [(&str, &str); 5] = [
    (BREAK, "a break"),
    (BREAK_IF, "a conditional back edge"),
    (CONTINUE, "a continue"),
    (FALLTHROUGH, "a fall-through"),
    (INITIALIZER, "a variable's initializer"),
];

impl Site {
    /// `name` is an operation or a family.
    pub fn is(&self, name: &str) -> bool {
        self.operation == name || Family::named(name).is_some_and(|family| family.has(&self.operation))
    }

    /// Whether a small shader has it only for a reason. Any shader loads, computes and stores.
    pub fn is_notable(&self) -> bool {
        is_notable(&self.operation)
    }

    pub fn is_shared_write(&self) -> bool {
        self.contexts.has(Context::Shared) && self.is("write")
    }
}

/// Of an operation or a family.
pub fn is_notable(name: &str) -> bool {
    const FAMILIES: [&str; 7] = ["atomic", "discard", "barrier", "derivative", "sample", "subgroup", "specialization"];
    const STARTS: [&str; 6] = ["OpLoopMerge", "OpSwitch", "OpFunctionCall", "OpImage", "OpIsHelper", "OpCooperative"];
    // naga clamps each index and each conversion to an integer.
    const ORDINARY: [&str; 13] = [
        "write",
        "read",
        "return",
        BREAK,
        INITIALIZER,
        "UMin",
        "FClamp",
        "FragCoord",
        "Position",
        "VertexIndex",
        "LocalInvocationIndex",
        "GlobalInvocationId",
        "WorkgroupId",
    ];
    match name.starts_with("Op") {
        true => {
            STARTS.iter().any(|start| name.starts_with(start))
                || FAMILIES.into_iter().filter_map(Family::named).any(|family| family.has(name))
        }
        false => !ORDINARY.contains(&name),
    }
}

pub fn of_plan(plan: &Plan) -> Sites {
    let programs = plan.pipelines.iter().flat_map(|pipeline| {
        pipeline.programs().into_iter().map(move |(stage, program)| located(pipeline, stage, program))
    });
    programs.flatten().map(|(_, site)| site).collect()
}
