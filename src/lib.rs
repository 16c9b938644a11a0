//! A Vulkan shader-conformance runner. `docs/architecture.md` maps the modules.

pub mod plan;
pub mod vulkan;
