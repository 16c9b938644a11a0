//! The `vkassay` command.

/// Compiling shaders is mostly small allocations. The driver under test still uses the system's `malloc`.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    vkassay::cli::main()
}
