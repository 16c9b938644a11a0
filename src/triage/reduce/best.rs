//! Keeps the best case so far in the output folder, whole at every moment.

use std::cell::Cell;

use anyhow::Result;

use super::candidate::SHADER_KEYS;
use crate::case::{Standalone, Tree};
use crate::triage::Folder;

pub struct Keeper<'a> {
    pub folder: &'a Folder,
    pub has_saved: Cell<bool>,
}

impl Keeper<'_> {
    /// No rename can replace two files, so the case points to spare copies while its shaders are replaced.
    pub fn save(&self, standalone: &Standalone) -> Result<()> {
        let (mut case, mut spares) = (Tree::parse(&standalone.case)?, Vec::new());
        for (key, (file, bytes)) in SHADER_KEYS.iter().zip(&standalone.files) {
            let spare = format!("next.{file}");
            case.put(&[key], Some(Tree::String(spare.clone())));
            spares.push((spare, bytes.clone()));
        }
        for Standalone { case, files } in [&Standalone { case: case.print(), files: spares }, standalone] {
            let files = files.iter().map(|(name, bytes)| (name.as_str(), &bytes[..]));
            self.folder.replace(files.chain([(Standalone::CASE_FILE, case.as_bytes())]))?;
            self.has_saved.set(true);
        }
        Ok(())
    }
}
