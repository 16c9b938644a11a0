//! Saves the variants of a sweep as cases, each in a folder of its own.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::folder::{Folder, Occupied};
use crate::case::{Preparer, Variant};
use crate::worker::attempt::Evaluation;
use crate::worker::{Answer, Inspector, Launcher, Query};

/// For the name and bytes of each file that makes a swept variant a case.
#[derive(Serialize, Deserialize)]
pub(super) struct CaseFilesQuery;

impl Query for CaseFilesQuery {
    const NAME: &str = "case files";
    type Reply = Vec<(String, Vec<u8>)>;

    fn answer(self, preparer: &mut Preparer, variant: &Variant) -> Answer<Self::Reply> {
        Evaluation::new(preparer, variant).choose_inputs();
        Ok(preparer.case_files(variant)?)
    }
}

pub struct Saver<'a> {
    folder: &'a Path,
    inspector: Inspector<CaseFilesQuery>,
    names: HashSet<String>,
}

impl<'a> Saver<'a> {
    pub fn new(folder: &'a Path, launcher: &Launcher) -> Self {
        Self { folder, inspector: Inspector::new(launcher), names: HashSet::new() }
    }

    /// Returns why it was not saved.
    pub fn save(&mut self, variant: &Variant, timeout: Duration) -> Result<Option<String>> {
        let files = match self.inspector.ask(variant, CaseFilesQuery, timeout)? {
            Ok(files) => files,
            Err(why) => return Ok(Some(why.message)),
        };
        // In a case's id, `=` would mark an axis.
        let mut name = variant.id.replace('=', "-");
        while !self.names.insert(name.clone()) {
            name.push('-');
        }
        write(&self.folder.join(name), &files)
    }
}

/// Returns why not, if the folder holds anything but what an earlier sweep saved.
fn write(folder: &Path, files: &[(String, Vec<u8>)]) -> Result<Option<String>> {
    // Also in a folder that has no record of who wrote it.
    if files.iter().all(|(name, bytes)| fs::read(folder.join(name)).is_ok_and(|found| found == *bytes)) {
        return Ok(None);
    }
    let files = files.iter().map(|(name, bytes)| (name.as_str(), &bytes[..]));
    let Err(error) = Folder::claim(folder).and_then(|folder| folder.replace(files)) else { return Ok(None) };
    let (file, why) = match error.downcast_ref() {
        Some(Occupied::Changed(file)) => (file, "was edited"),
        Some(Occupied::Foreign(file)) => (file, "may be yours"),
        None => return Err(error.context(format!("cannot save a case in {}", folder.display()))),
    };
    Ok(Some(format!("{} {why}, so its folder is kept as it is", folder.join(file).display())))
}
