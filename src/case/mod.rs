//! Case files: from a selection to variants, and from a variant to a [`Job`].
//!
//! Selecting compiles nothing, so the supervisor can do it. Preparing compiles, and belongs in a worker.

mod amber;
mod bare;
mod files;
mod format;
mod generated;
mod globs;
mod includes;
pub mod limits;
mod problem;
mod select;
mod source;
mod standalone;
mod toml;
mod translations;
mod walk;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::generate::Recipe;
use crate::plan::{Job, Place, Plan, Stage};
use crate::shader::{Language, Shader};
use files::{Disk, Location, Stored};
pub use globs::IdGlobs;
pub use problem::{Problem, ProblemKind};
pub use select::{SelectError, Selection, id_root, list, select};
pub use source::CaseSource;
pub use standalone::Standalone;
pub use toml::{Tree, litmus};

/// The JSON Schema of a TOML case.
pub const SCHEMA: &str = include_str!("../../schemas/case.schema.json");

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CaseFile {
    pub id: String,
    /// In seconds.
    pub timeout: Option<f64>,
    pub is_litmus: bool,
    /// The file or folder that the user named; `None` for the built-in suite.
    pub selector: Option<String>,
    /// The further folders that it may read.
    pub include_dirs: Arc<[String]>,
    pub source: CaseSource,
    path: PathBuf,
    storage: Storage,
    text_hash: Option<u64>,
    /// Only the supervisor needs them.
    #[serde(skip)]
    referred_hashes: Vec<u64>,
}

/// Where the bytes of a case and of its files come from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Storage {
    BuiltIn,
    /// As they were when the case was selected in the folder `selected`.
    Snapshot {
        selected: PathBuf,
        snapshot: Stored,
    },
    /// Rewritten between attempts, so that no worker may keep them.
    Draft,
    /// It has no files.
    Generated,
}

impl CaseFile {
    /// Of a case that no selection has read.
    fn unread(id: &str, source: CaseSource, path: PathBuf, storage: Storage) -> Self {
        let (timeout, is_litmus, selector, include_dirs, text_hash, referred_hashes) = Default::default();
        Self {
            id: id.into(),
            timeout,
            is_litmus,
            selector,
            include_dirs,
            source,
            path,
            storage,
            text_hash,
            referred_hashes,
        }
    }

    pub fn file(&self) -> String {
        self.path.display().to_string()
    }

    pub fn is_built_in(&self) -> bool {
        self.storage == Storage::BuiltIn
    }

    fn location(&self) -> Result<Location, Problem> {
        let disk = |selected: &Path| Disk::live(&self.path, selected, &self.include_dirs);
        let disk = match &self.storage {
            Storage::BuiltIn | Storage::Generated => return Ok(Location::built_in(self.path.clone())),
            Storage::Draft => disk(self.path.parent().unwrap_or(&self.path)),
            Storage::Snapshot { selected, snapshot } => disk(selected).replaying(*snapshot).map_err(|error| {
                Problem::new(Place::start_of(&self.file()), format!("cannot read the run's copy of the file: {error}"))
            })?,
        };
        Ok(Location::of_case(disk.into()))
    }

    /// `None` if the file is not readable, which preparing it will report.
    pub fn text_hash(&self) -> Option<u64> {
        self.text_hash
    }

    /// Of each other file that its variants read: shaders, templates and data.
    pub fn referred_hashes(&self) -> &[u64] {
        &self.referred_hashes
    }

    /// `text_hash`, as a record has it.
    pub fn text_digest(&self) -> Option<String> {
        self.text_hash().map(|hash| format!("{hash:016x}"))
    }
}

/// Two checkouts of one text file can differ in their line ends.
fn content_hash(bytes: &[u8]) -> u64 {
    let text = str::from_utf8(bytes).ok().map(|text| text.replace("\r\n", "\n"));
    xxhash_rust::xxh3::xxh3_64(text.as_ref().map_or(bytes, String::as_bytes))
}

/// One row of a case's matrix under one choice of lowerings. A file that cannot be expanded is one
/// variant, which fails to prepare.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variant {
    pub id: String,
    pub case: Arc<CaseFile>,
}

impl Variant {
    pub fn timeout_or(&self, default: Duration) -> Duration {
        // Anything unfit for a deadline is reported as an error when the case is prepared.
        let own = self.case.timeout.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        own.map_or(default, |own| own.min(Duration::from_secs(u32::MAX.into())))
    }

    /// Of a file that always holds a case with one variant, but not always the same.
    pub fn draft(file: PathBuf) -> Self {
        let case = CaseFile::unread("case", CaseSource::CaseFile, file, Storage::Draft);
        Self { id: case.id.clone(), case: case.into() }
    }

    /// `timeout` is in seconds.
    pub fn generated(recipe: &Recipe, timeout: Option<f64>) -> Self {
        let case = CaseFile::unread(Recipe::CASE, CaseSource::Generated, Recipe::CASE.into(), Storage::Generated);
        Self { id: recipe.to_string(), case: CaseFile { timeout, ..case }.into() }
    }

    /// The `axis=value` segments of the id.
    pub fn choices(&self) -> impl Iterator<Item = (&str, &str)> {
        self.id[self.case.id.len()..].split('/').filter_map(|segment| segment.split_once('='))
    }

    /// A hash of the id that is the same on every machine and in every release.
    pub fn stable_hash(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(self.id.as_bytes())
    }
}

/// The name and bytes of each.
type Files = Vec<(String, Vec<u8>)>;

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
    /// As good a test, for a device that cannot run `job`, with a note that says how it differs.
    pub fallback: Option<(Job, String)>,
    /// Of a case with `[sweep]`, and of no other.
    pub translations: Option<Vec<Translation>>,
}

/// Another compiler's SPIR-V for a case's WGSL.
pub struct Translation {
    pub name: String,
    /// The case's plan with that program in it, or else why it does not fit.
    pub plan: Result<Plan, String>,
}

/// The safeguards that a case can do without, on the reference.
#[derive(Clone, Copy, PartialEq)]
pub enum Relaxed {
    Loops,
    LoopsAndIndices,
}

impl Prepared {
    fn new(job: Job, sources: Vec<(String, String)>) -> Self {
        Self {
            job,
            about: String::new(),
            spec: None,
            bug: None,
            sources,
            threads: None,
            notes: Vec::new(),
            fallback: None,
            translations: None,
        }
    }
}

/// One instruction of a plan.
pub struct Instruction {
    pub pipeline: usize,
    pub stage: Stage,
    /// In its module.
    pub ordinal: usize,
}

/// What a job that is only compiled does without. Its pipelines stay the same, and mistakes in what is left out
/// may go unnoticed.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Omit {
    #[default]
    Nothing,
    Checks,
    /// Buffers may then be all zeros.
    ChecksAndInputs,
}

impl Omit {
    pub fn when(self, compile_only: bool) -> Self {
        if compile_only { self } else { Self::Nothing }
    }
}

/// Keeps the last file parsed, since its variants come in a row.
#[derive(Default)]
pub struct Preparer {
    last: Option<(Arc<CaseFile>, Result<format::Case, Problem>)>,
    /// A bare shader has a case for each variant, and this is the last one's id.
    last_bare: Option<(String, Result<bare::Bare, Problem>)>,
    last_program: Option<String>,
    trusts_built_in: bool,
    /// By id, with the time that each took. See [`prepare_ahead`](Self::prepare_ahead).
    ahead: HashMap<String, (Omit, Prepared, Duration)>,
    /// In seconds: how much longer the requests would have taken, had nothing been prepared ahead.
    time_saved: f64,
}

impl Preparer {
    /// It does not validate the built-in suite's shaders. Their modules are the same in every run, and a test
    /// validates them all.
    pub fn trusting_built_in() -> Self {
        Self { trusts_built_in: true, ..Self::default() }
    }

    pub fn prepare(&mut self, variant: &Variant) -> Result<Prepared, Problem> {
        self.prepare_omitting(variant, Omit::Nothing)
    }

    /// Prepares these variants of a built-in case now, and keeps them until they are asked for. Compiling many in a
    /// row is faster, because a driver's compiler pushes ours out of the CPU's caches.
    ///
    /// Any other case is far likelier to crash a compiler, or to take long.
    pub fn prepare_ahead(&mut self, case: &Arc<CaseFile>, ids: Vec<String>, omit: Omit) {
        const MAX_BYTES: usize = 4 << 20;
        if ids.is_empty() || !case.is_built_in() {
            return;
        }
        self.ahead.clear();
        let mut bytes = 0;
        for variant in ids.into_iter().map(|id| Variant { id, case: case.clone() }) {
            let started = Instant::now();
            let Ok(prepared) = self.prepare_omitting(&variant, omit) else { continue };
            let took = started.elapsed();
            self.time_saved -= took.as_secs_f64();
            let Plan { buffers, images, .. } = &prepared.job.plan;
            bytes += buffers.iter().map(|buffer| buffer.bytes.len()).sum::<usize>();
            bytes += images.iter().map(|image| image.level_bytes(0)).sum::<usize>();
            self.ahead.insert(variant.id, (omit, prepared, took));
            if bytes > MAX_BYTES {
                break;
            }
        }
    }

    /// Since the last call, in seconds. Adding it to a variant's time gives each variant its own preparation.
    pub fn take_time_saved(&mut self) -> f64 {
        std::mem::take(&mut self.time_saved)
    }

    pub fn prepare_omitting(&mut self, variant: &Variant, omit: Omit) -> Result<Prepared, Problem> {
        if variant.case.is_built_in()
            && let Some((_, prepared, took)) = self.ahead.remove(&variant.id).filter(|(omitted, ..)| *omitted == omit)
        {
            self.time_saved += took.as_secs_f64();
            return Ok(prepared);
        }
        let is_known_valid = self.trusts_built_in && variant.case.is_built_in();
        let mut prepared = match self.bare(variant) {
            Some(bare) => bare?.prepare(),
            None => self.case(variant)?.prepare(&choices(variant), omit, is_known_valid),
        }?;
        if omit != Omit::Nothing {
            prepared.job.checks.clear();
        }
        Ok(prepared)
    }

    /// Of a generated program that spirv-opt rewrites: its plan without that.
    pub fn unoptimized(variant: &Variant) -> Option<Plan> {
        (variant.case.source == CaseSource::Generated).then(|| Some(generated::unoptimized(&variant.id)?.job.plan))?
    }

    /// Makes a bare shader use its generated inputs number `choice` from now on. False if it has no such.
    pub fn choose_inputs(&mut self, variant: &Variant, choice: usize) -> bool {
        self.bare(variant).is_some_and(|bare| bare.is_ok_and(|bare| bare.choose(choice)))
    }

    /// The name and bytes of each file that a bare shader's variant needs to be a case.
    pub fn case_files(&mut self, variant: &Variant) -> Result<Vec<(String, Vec<u8>)>, Problem> {
        self.bare(variant).map_or(Ok(Vec::new()), |bare| bare?.files())
    }

    pub fn standalone(&mut self, variant: &Variant) -> Result<Standalone, Problem> {
        match self.case(variant)? {
            format::Case::Toml(case) => case.standalone(&choices(variant)),
            format::Case::Amber(case) => case.standalone(),
        }
    }

    /// Of an Amber file alone: its text, and the files that it reads.
    pub fn script(&mut self, variant: &Variant) -> Option<(String, Files)> {
        match self.case(variant).ok()? {
            format::Case::Toml(_) => None,
            format::Case::Amber(case) => Some(case.with_files()),
        }
    }

    pub fn relaxed(&mut self, variant: &Variant, relaxed: Relaxed) -> Option<Prepared> {
        match self.case(variant).ok()? {
            format::Case::Toml(case) => case.relaxed(&choices(variant), relaxed),
            format::Case::Amber(_) => None,
        }
    }

    /// Where each instruction of the variant's `plan` was written. This compiles the variant again.
    pub fn places(&mut self, variant: &Variant, plan: &Plan, instructions: &[Instruction]) -> Vec<Option<Place>> {
        let choices = choices(variant);
        let places = self.case(variant).ok().and_then(|case| case.places(&choices, plan, instructions));
        places.unwrap_or_else(|| vec![None; instructions.len()])
    }

    /// For each of its [`sources`](Prepared::sources): the number that each line has in that file, or 0 if it has
    /// none there.
    pub fn source_lines(&mut self, variant: &Variant) -> Vec<Vec<usize>> {
        let choices = choices(variant);
        self.case(variant).ok().and_then(|case| case.source_lines(&choices)).unwrap_or_default()
    }

    /// The variant under other lowerings, and with other translations of its shader, each with its name.
    pub fn alternatives(&mut self, variant: &Variant, plan: &Plan) -> Vec<(String, Job)> {
        let choices = choices(variant);
        self.case(variant).ok().and_then(|case| case.alternatives(&choices, plan)).unwrap_or_default()
    }

    /// A GLSL or binary shader beside the variant's case, as assembly.
    pub fn assembly(variant: &Variant, file: &str) -> Result<String, Problem> {
        let problem = |message: String| Problem::new(Place::start_of(file), message);
        let found = Language::of_file(file).zip(variant.case.location()?.find(file));
        let (language, location) = found.ok_or_else(|| problem("there is no such shader".into()))?;
        let shader = Shader::parse(language, &location.read()?).map_err(|error| problem(error.message))?;
        shader.assembly().ok_or_else(|| problem("a WGSL shader cannot be converted to assembly".into()))
    }

    fn bare(&mut self, variant: &Variant) -> Option<Result<&mut bare::Bare, Problem>> {
        let (seed, compile_only) = match variant.case.source {
            CaseSource::CaseFile | CaseSource::Generated => return None,
            CaseSource::BareShader { seed, compile_only } => (seed, compile_only),
        };
        self.last_bare.take_if(|(last, _)| *last != variant.id);
        let (_, bare) =
            self.last_bare.get_or_insert_with(|| (variant.id.clone(), bare::Bare::new(variant, seed, compile_only)));
        Some(bare.as_mut().map_err(|problem| problem.clone()))
    }

    fn case(&mut self, variant: &Variant) -> Result<&format::Case, Problem> {
        let file = &variant.case;
        if let Some(bare) = self.bare(variant) {
            let case = bare?.case().map(|case| format::Case::Toml(Box::new(case)));
            self.last = Some((file.clone(), case));
        }
        // All generated programs are variants of one case, which is another for each.
        let is_generated = file.source == CaseSource::Generated;
        let is_other_program =
            is_generated && self.last_program.replace(variant.id.clone()).as_ref() != Some(&variant.id);
        self.last.take_if(|(last, _)| last != file || file.storage == Storage::Draft || is_other_program);
        let load = || match is_generated {
            true => Ok(format::Case::Toml(Box::new(generated::case(&variant.id)?))),
            false => format::Case::load(&file.location()?),
        };
        let (_, case) = self.last.get_or_insert_with(|| (file.clone(), load()));
        case.as_ref().map_err(Problem::clone)
    }
}

fn choices(variant: &Variant) -> Vec<(&str, &str)> {
    match variant.case.source {
        CaseSource::CaseFile => variant.choices().collect(),
        // The rest of the id picks a case, and is no axis of it.
        CaseSource::BareShader { .. } | CaseSource::Generated => Vec::new(),
    }
}
