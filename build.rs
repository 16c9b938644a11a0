//! Rebuilds when the built-in suite changes: `include_dir!` cannot tell Cargo about new files.

fn main() {
    println!("cargo::rerun-if-changed=cts-cases");
    println!("cargo::rerun-if-changed=shaders");
}
