//! The sizes past which a case is refused. `docs/cases.md` and `docs/amber.md` state each.

pub const FILE_BYTES: u64 = 32 << 20;
pub const VARIANTS_PER_CASE: usize = 250_000;
/// The largest storage buffer that every Vulkan device takes.
pub const RESOURCE_BYTES: usize = 128 << 20;
pub const BYTES_PER_VARIANT: usize = 512 << 20;
/// Of one step, its repeats included.
pub const INVOCATIONS: u64 = 1 << 30;
pub const VERTICES: u32 = 1 << 24;
/// Repeats included.
pub const STEPS: u32 = 10_000;
/// minijinja's instructions, for one template or one evaluation of an expression.
pub const TEMPLATE_FUEL: u64 = 5_000_000;
/// Of lists and maps that an expression builds.
pub const NESTING: usize = 64;
/// Of a list that an expression builds.
pub const LIST_ITEMS: usize = 1 << 20;
/// Drivers size their tables by the highest binding number.
pub const BINDING: u32 = 65_535;
/// Of an Amber script, repeats included.
pub const SCRIPT_COMMANDS: usize = 100_000;
/// Of an Amber script.
pub const PIPELINES: usize = 1024;
/// Of one shader's `SHADER_OPTIMIZATION`.
pub const OPTIMIZATIONS: usize = 256;
/// Of a `STRUCT`, those of its members included.
pub const STRUCT_MEMBERS: usize = 1024;
