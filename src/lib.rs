//! A Vulkan shader-conformance runner. `docs/architecture.md` maps the modules.

pub mod case;
pub mod judge;
pub mod plan;
pub mod shader;
pub mod spirv;
pub mod vulkan;
