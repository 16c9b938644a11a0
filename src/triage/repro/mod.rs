//! Packs one variant and its result in a folder for someone who does not have vkassay.

pub mod amber;
mod folder;
mod kit;
mod privacy;
mod readme;

use std::path::{self, Path};
use std::time::Duration;

use anyhow::{Result, anyhow};

use crate::case::{self, Selection, Standalone, Variant};
use crate::run::{Inspector, Manifest, Record, Status};
use amber::Emphasis;
pub use folder::{Folder, Occupied};
pub use kit::{Kit, Order};
use privacy::Secrets;

/// Runs variants on the device that had the result.
pub type Rerun<'a> = &'a dyn Fn(Vec<Variant>) -> Result<Vec<Record>>;

pub struct Subject<'a> {
    pub variant: &'a Variant,
    pub record: &'a Record,
    /// Of the run that the record is from.
    pub manifest: &'a Manifest,
    /// The results of other variants of its case.
    pub siblings: &'a [Record],
    /// Sentences for the README on where the case comes from. They hold no foreign text.
    pub history: &'a [String],
    /// With it, the README says what the folder's own cases come to.
    pub rerun: Option<Rerun<'a>>,
}

pub(super) fn secrets_around(variant: &Variant) -> Result<Secrets> {
    let mut secrets = Secrets::of_this_machine();
    secrets.add_folder(path::absolute(variant.case.file())?.parent().unwrap_or(Path::new("")));
    Ok(secrets)
}

/// Returns the warnings that head the README. `timeout` is for preparing the variant.
pub fn write(folder: &Folder, subject: &Subject, inspector: &mut Inspector, timeout: Duration) -> Result<Vec<String>> {
    let Subject { variant, record, .. } = *subject;
    let mut secrets = secrets_around(variant)?;
    secrets.learn_from(&serde_json::to_string(&(record, &subject.manifest.selection))?);
    let scrubber = secrets.scrubber();
    let emphasis = Emphasis {
        guards: record.outcome.mismatches.iter().any(|mismatch| mismatch.is_stray_write()),
        stress: record.outcome.forbidden_evidence().and_then(|evidence| evidence.stress),
    };
    let order = Order { secrets, emphasis, notes: record.outcome.notes.clone() };
    let kit = inspector.kit(variant, order, timeout)?;
    let kit = kit.map_err(|outcome| anyhow!("{} cannot be exported: {}", variant.id, outcome.message))?;
    let files = || kit.files.iter().map(|file| (file.name.as_str(), &file.bytes[..]));

    let mut checked = Vec::new();
    // A sweep skips a shader that is not safe to run.
    if let Some(rerun) = subject.rerun.filter(|_| record.outcome.status != Status::Skip) {
        folder.replace(files())?;
        for name in [Standalone::CASE_FILE, kit::AMBER_FILE].into_iter().filter(|name| kit.has(name)) {
            let select = vec![path::absolute(folder.path().join(name))?.to_string_lossy().into_owned()];
            let records = rerun(case::select(&Selection { select, ..Selection::default() })?)?;
            checked.extend(records.into_iter().map(|record| (name, record)));
        }
    }
    let readme = readme::Readme { subject, kit: &kit, checked: &checked, scrubber };
    folder.replace(files().chain([(readme::FILE, readme.text().as_bytes())]))?;
    Ok(readme.warnings())
}
