//! Case files: from a selection to variants, and from a variant to a [`Job`].
//!
//! Selecting compiles nothing, so the supervisor can do it. Preparing compiles, and belongs in a worker.

mod amber;
mod files;
mod format;
mod globs;
pub mod limits;
pub mod litmus;
mod problem;
mod select;
mod toml;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::plan::{Job, Place, Plan, Stage};
use files::Location;
pub use globs::IdGlobs;
pub use problem::{Problem, ProblemKind};
pub use select::{SelectError, Selection, id_root, select};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CaseFile {
    pub id: String,
    /// In seconds.
    pub timeout: Option<f64>,
    /// The file or folder that the user named; `None` for the built-in suite.
    pub selector: Option<String>,
    location: Location,
}

impl CaseFile {
    pub fn file(&self) -> String {
        self.location.name()
    }

    /// `None` if the file is not readable text, which preparing it will report.
    pub fn text_hash(&self) -> Option<u64> {
        let bytes = self.location.read().ok()?;
        // Two checkouts of one file can differ in their line ends.
        Some(xxhash_rust::xxh3::xxh3_64(str::from_utf8(&bytes).ok()?.replace("\r\n", "\n").as_bytes()))
    }
}

/// One row of a case's matrix under one choice of lowerings. A file that cannot be expanded is one
/// variant, which fails to prepare.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variant {
    pub id: String,
    pub case: Arc<CaseFile>,
}

impl Variant {
    /// The `axis=value` segments of the id.
    pub fn choices(&self) -> impl Iterator<Item = (&str, &str)> {
        self.id[self.case.id.len()..].split('/').filter_map(|segment| segment.split_once('='))
    }

    /// A hash of the id that is the same on every machine and in every release.
    pub fn stable_hash(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(self.id.as_bytes())
    }

    /// The arguments that select this variant alone, under the same id.
    pub fn rerun_arguments(&self) -> Vec<String> {
        let id = globset::escape(&self.id);
        match &self.case.selector {
            None => vec![id],
            Some(selector) => vec![selector.clone(), "--only".into(), id],
        }
    }
}

pub struct Prepared {
    pub job: Job,
    pub about: String,
    pub spec: Option<String>,
    pub bug: Option<String>,
    /// Each shader's file name and its text as it was compiled. A binary has none.
    pub sources: Vec<(String, String)>,
    /// Of a litmus test, and of its twin.
    pub threads: Option<[litmus::Threads; 2]>,
    /// For the result, whatever its status.
    pub notes: Vec<String>,
}

impl Prepared {
    fn new(job: Job, sources: Vec<(String, String)>) -> Self {
        Self { job, about: String::new(), spec: None, bug: None, sources, threads: None, notes: Vec::new() }
    }
}

/// One instruction of a plan.
pub struct Instruction {
    pub pipeline: usize,
    pub stage: Stage,
    /// In its module.
    pub ordinal: usize,
}

/// Keeps the last file parsed, since its variants come in a row.
#[derive(Default)]
pub struct Preparer {
    last: Option<(Location, Result<format::Case, Problem>)>,
}

impl Preparer {
    pub fn prepare(&mut self, variant: &Variant) -> Result<Prepared, Problem> {
        self.case(variant)?.prepare(&variant.choices().collect::<Vec<_>>())
    }

    /// Where each instruction of the variant's `plan` was written. This compiles the variant again.
    pub fn places(&mut self, variant: &Variant, plan: &Plan, instructions: &[Instruction]) -> Vec<Option<Place>> {
        let choices: Vec<_> = variant.choices().collect();
        let places = self.case(variant).ok().and_then(|case| case.places(&choices, plan, instructions));
        places.unwrap_or_else(|| vec![None; instructions.len()])
    }

    /// The variant under other lowerings, and with other translations of its shader, each with its name.
    pub fn alternatives(&mut self, variant: &Variant, plan: &Plan) -> Vec<(String, Job)> {
        let choices: Vec<_> = variant.choices().collect();
        self.case(variant).ok().and_then(|case| case.alternatives(&choices, plan)).unwrap_or_default()
    }

    fn case(&mut self, variant: &Variant) -> Result<&format::Case, Problem> {
        let location = &variant.case.location;
        self.last.take_if(|(last, _)| last != location);
        let (_, case) = self.last.get_or_insert_with(|| (location.clone(), format::Case::load(location)));
        case.as_ref().map_err(Problem::clone)
    }
}
