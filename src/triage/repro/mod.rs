//! Packs one variant and its result in a folder for someone who does not have vkassay.

pub mod amber;
mod bundle;
mod choose;
mod excerpt;
mod privacy;
mod readme;

use std::path::{self, Path};
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::Folder;
use super::reduce::Reduced;
use crate::case::{self, Selection, Standalone, Variant};
use crate::judge::MismatchKind;
use crate::results::{Bug, Manifest, Record, Status};
use crate::spirv::sites::Trigger;
use crate::worker::{Inspector, Launcher};
use amber::Emphasis;
pub(super) use bundle::BundleRequest;
pub use choose::{DEFAULT_RUNS, failure_in, from_results, on_device};
use privacy::Secrets;
pub(super) use readme::BUG_SECTION;

/// Runs variants on the device that had the result.
pub type Rerun<'a> = &'a mut dyn FnMut(Vec<Variant>) -> Result<Vec<Record>>;

/// What a repro folder is made from.
pub struct ReproSource<'a> {
    pub variant: Variant,
    pub record: &'a Record,
    /// Of the run that the record is from.
    pub manifest: &'a Manifest,
    /// The variant that ran there, and the results of other variants of its case.
    pub siblings: Option<(&'a Variant, Vec<&'a Record>)>,
    pub(super) reduced: Option<&'a Reduced>,
    /// The bug that the folder is the report of, with its trigger.
    pub(super) bug: Option<(&'a Bug, &'a Trigger)>,
}

impl<'a> ReproSource<'a> {
    pub fn new(variant: &'a Variant, record: &'a Record, manifest: &'a Manifest, siblings: Vec<&'a Record>) -> Self {
        let siblings = Some((variant, siblings));
        Self { variant: variant.clone(), record, manifest, siblings, reduced: None, bug: None }
    }

    /// `variant` is the reduced case, as it has been saved.
    pub(super) fn of_reduced(reduced: &'a Reduced, manifest: &'a Manifest, variant: Variant) -> Self {
        Self { variant, record: &reduced.record, manifest, siblings: None, reduced: Some(reduced), bug: None }
    }
}

pub(super) fn secrets_around(variant: &Variant) -> Result<Secrets> {
    let mut secrets = Secrets::of_this_machine();
    secrets.add_folder(path::absolute(variant.case.file())?.parent().unwrap_or(Path::new("")));
    Ok(secrets)
}

/// Returns the warnings that head the README. `timeout` is for preparing the variant.
/// With `rerun`, the README also gives the results of the folder's own cases.
pub fn write(
    folder: &Folder,
    source: &ReproSource,
    rerun: Option<Rerun>,
    launcher: &Launcher,
    timeout: Duration,
) -> Result<Vec<String>> {
    let ReproSource { variant, record, .. } = source;
    let mut secrets = secrets_around(variant)?;
    secrets.learn_from(&serde_json::to_string(&(record, &source.manifest.selection))?);
    let scrubber = secrets.scrubber();
    let emphasis = Emphasis {
        guards: record.outcome.mismatches.iter().any(|mismatch| mismatch.kind == MismatchKind::StrayWrite),
        stress: record.outcome.forbidden_evidence().and_then(|evidence| evidence.stress),
    };
    let request = BundleRequest {
        secrets,
        emphasis,
        used_fallback: record.outcome.used_fallback,
        compile_only: source.manifest.compile_only,
        trigger: source.bug.map(|(_, trigger)| trigger.clone()).unwrap_or_default(),
    };
    let bundle = Inspector::new(launcher).ask(variant, request, timeout)?;
    let bundle = bundle.map_err(|outcome| anyhow!("{} cannot be exported: {}", variant.id, outcome.message))?;
    let files = || bundle.files.iter().map(|file| (file.name.as_str(), &file.bytes[..]));

    let mut checked = Vec::new();
    // A sweep skips a shader that is not safe to run.
    if let Some(rerun) = rerun.filter(|_| record.outcome.status != Status::Skip) {
        folder.replace(files())?;
        for name in [Standalone::CASE_FILE, bundle::AMBER_FILE].into_iter().filter(|name| bundle.has(name)) {
            let select = vec![path::absolute(folder.path().join(name))?.to_string_lossy().into_owned()];
            let records = rerun(case::select(&Selection { select, ..Selection::default() })?)?;
            checked.extend(records.into_iter().map(|record| (name, record)));
        }
    }
    let readme = readme::Readme { source, bundle: &bundle, checked: &checked, scrubber };
    folder.replace(files().chain([(readme::FILE, readme.text().as_bytes())]))?;
    Ok(readme.warnings())
}
