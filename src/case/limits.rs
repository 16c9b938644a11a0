//! The size limits of a case. `docs/cases.md` and `docs/amber.md` state each.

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
/// In one list, map or text that an expression builds, at all depths. Eight bytes of text count as one.
pub const MAX_VALUES: usize = 1 << 22;
/// The same for all definitions and filled-in strings of one variant.
pub const MAX_VALUES_PER_VARIANT: usize = 4 * MAX_VALUES;
/// The tokens of one expression, except the other items of its lists, plus the `elif`s before it.
pub const MAX_CHAIN: usize = 2000;
/// GLSL's `#include` directives of one shader, nested ones included.
pub const MAX_INCLUDES: usize = 4096;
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
