//! The `vkassay` command.

fn main() -> std::process::ExitCode {
    vkassay::cli::main()
}
