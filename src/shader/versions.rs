//! The versions of the compilers that are built in, for bug reports.

/// No crate tells its own. `Cargo.toml` pins each, and a test compares these with their sources.
pub const VERSIONS: [(&str, &str); 3] = [("naga", "31.0.1"), ("glslang", "16.6.0+e1b562a"), ("spirv-tools", "2025.3")];

/// Such as `naga 31.0.1, glslang 16.6.0`.
pub fn versions() -> String {
    VERSIONS.map(|(name, version)| format!("{name} {version}")).join(", ")
}
