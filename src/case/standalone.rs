//! One variant as a case of its own, which needs no other file of its suite.

use std::path::Path;
use std::{fs, io};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Standalone {
    /// A case with one variant: no matrix, includes or templates. Its shader is a file, never an inline `source`.
    /// `[define]` holds the values that its expressions name.
    pub case: String,
    /// By plain file name: `shader.EXT`, then any `vertex.EXT`, then a sweep's translations. A litmus test has none.
    pub files: Vec<(String, Vec<u8>)>,
}

impl Standalone {
    pub const CASE_FILE: &str = "case.toml";
    /// Lists the files that vkassay wrote beside it.
    pub const INVENTORY: &str = ".vkassay-repro.json";

    pub fn write(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(folder)?;
        fs::write(folder.join(Self::CASE_FILE), &self.case)?;
        self.files.iter().try_for_each(|(name, bytes)| fs::write(folder.join(name), bytes))
    }
}
