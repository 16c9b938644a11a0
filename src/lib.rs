//! A Vulkan shader-conformance runner. `docs/architecture.md` maps the modules.

pub mod case;
pub mod cli;
pub mod generate;
pub mod judge;
pub mod oracle;
pub mod os;
pub mod plan;
pub mod reference;
pub mod report;
pub mod results;
pub mod run;
pub mod shader;
pub mod spirv;
pub mod triage;
pub mod vulkan;
pub mod worker;
