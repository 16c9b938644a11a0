//! Where cases come from.

use serde::{Deserialize, Serialize};

/// Code that depends on it matches every variant, so the compiler lists the places that a new source must fill.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CaseSource {
    /// A TOML case, a litmus test or an Amber script. `format.rs` tells them apart.
    #[default]
    CaseFile,
    /// A shader with no case file. Its inputs are generated from the seed.
    BareShader {
        seed: u64,
        /// It will not run, so it needs none of the changes that make it safe to run or give it results.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        compile_only: bool,
    },
    /// A random program, which its id describes.
    Generated,
}

impl CaseSource {
    /// The vkassay command that runs such cases.
    pub fn command(self) -> &'static str {
        match self {
            Self::CaseFile | Self::Generated => "run",
            Self::BareShader { .. } => "sweep",
        }
    }
}
