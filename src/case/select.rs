//! Turns the files, folders and globs of a command line into variants with distinct ids.

use std::collections::{HashMap, HashSet};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use indexmap::IndexSet;
use rayon::prelude::*;

use super::files::{self, CASES_FOLDER, Disk, Location};
use super::format::{self, Case, Outline};
use super::translations::{self, SOURCE, TRANSLATIONS};
use super::walk::Walk;
use super::{CaseFile, CaseSource, IdGlobs, Standalone, Storage, Variant, bare, content_hash};
use crate::generate::Recipe;

/// TOML files that live beside cases and are none.
const OTHER_TOML_FILES: &[&str] = &["runner.toml", "Cargo.toml", "rustfmt.toml"];

/// That of a worker's main thread, so that a deep template which loads there loads here.
const STACK_BYTES: usize = 8 << 20;
const MAX_THREADS: usize = 8;

/// One hash for them all spares finding those that each built-in case reads.
static BUILT_IN_SHADERS_HASH: LazyLock<u64> = LazyLock::new(|| {
    let hashes = hashes(&Location::built_in_shaders());
    xxhash_rust::xxh3::xxh3_64(&Vec::from_iter(hashes.into_iter().flat_map(u64::to_le_bytes)))
});

#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Files, folders, and globs over the built-in ids. With none, the built-in suite.
    pub select: Vec<String>,
    /// Keeps the ids that match any of these.
    pub only: Vec<String>,
    pub exclude: Vec<String>,
    /// The further folders that cases may read.
    pub include_dirs: Vec<String>,
    /// Keeps at most this many variants of each case file.
    pub sample: Option<NonZeroUsize>,
    pub source: CaseSource,
}

#[derive(Debug, thiserror::Error)]
pub enum SelectError {
    #[error("nothing selected: `{0}` is not a file or folder, and matches no built-in case (see `vkassay list`)")]
    NoMatch(String),
    #[error("`{0}` is not a generated program: {1}")]
    NoProgram(String, String),
    #[error("nothing selected: the folder `{0}` contains no case file")]
    NoCases(String),
    #[error("nothing selected: no id is left after --only and --exclude")]
    NothingLeft,
    #[error("`--only {0}` matches no selected id (see `vkassay list`)")]
    UnmatchedOnly(String),
    #[error("`--include-dir {0}` is not a folder")]
    NoIncludeDir(String),
    #[error(
        "the link `{0}` leads out of the selected folder, to more files to run; name that folder with --include-dir, \
         or leave the link out with --exclude"
    )]
    LinkedFolder(PathBuf),
    #[error("cannot keep a copy of {0} for the run: {1}")]
    Snapshot(PathBuf, std::io::Error),
    #[error("`{0}` is not a case file: those end in .toml, .amber, .vkscript or .vk_shader_test")]
    NotACase(String),
    #[error("nothing selected: `{0}` is not a file or folder")]
    NoPath(String),
    #[error("nothing selected: `{0}` is not a .wgsl, .spvasm or .spv file, and contains none")]
    NoShaders(String),
    #[error("the path `{0}` is not UTF-8, so it cannot be an id")]
    NotUtf8(PathBuf),
    #[error("two cases have the id `{id}`: {first} and {second}; select a folder that contains both")]
    SameId { id: String, first: String, second: String },
    #[error(transparent)]
    Glob(#[from] globset::Error),
    #[error(transparent)]
    Walk(#[from] walkdir::Error),
    #[error("cannot start a thread: {0}")]
    Thread(#[from] rayon::ThreadPoolBuildError),
}

/// Each variant keeps its case, and all that the case reads, as it is now.
pub fn select(selection: &Selection) -> Result<Vec<Variant>, SelectError> {
    files::open_store();
    variants(selection, true)
}

/// The ids alone, which spares reading what the cases refer to.
pub fn list(selection: &Selection) -> Result<Vec<String>, SelectError> {
    Ok(variants(selection, false)?.into_iter().map(|variant| variant.id).collect())
}

fn variants(selection: &Selection, reads_ahead: bool) -> Result<Vec<Variant>, SelectError> {
    if let Some(folder) = selection.include_dirs.iter().find(|folder| !Path::new(folder).is_dir()) {
        return Err(SelectError::NoIncludeDir(folder.clone()));
    }
    let (paths, globs): (Vec<_>, Vec<_>) = selection.select.iter().cloned().partition(|word| Path::new(word).exists());
    let (programs, globs): (Vec<_>, Vec<_>) = globs.into_iter().partition(|word| Recipe::is_meant_by(word));
    let expander = Expander { source: selection.source, include_dirs: selection.include_dirs[..].into(), reads_ahead };
    let mut variants = Vec::new();
    let files_at = match (selection.source, globs.first()) {
        (CaseSource::CaseFile | CaseSource::Generated, _) => cases_at,
        (CaseSource::BareShader { .. }, None) => shaders_at,
        (CaseSource::BareShader { .. }, Some(word)) => return Err(SelectError::NoPath(word.clone())),
    };
    if selection.select.is_empty() || !globs.is_empty() {
        variants = built_in(&globs, &expander)?;
    }
    for id in IndexSet::<_>::from_iter(programs) {
        let recipe = id.parse().map_err(|error| SelectError::NoProgram(id.clone(), format!("{error:#}")))?;
        variants.push(Variant::generated(&recipe, None));
    }
    let (mut seen, mut selected_files) = (HashSet::new(), Vec::new());
    for selector in &paths {
        let mut files = files_at(selector, selection)?;
        // Naming a file twice, or a file and its folder, selects it once.
        files.retain(|(id, path)| {
            could_match(&selection.only, id)
                && seen.insert((id.clone(), path.canonicalize().unwrap_or_else(|_| path.clone())))
        });
        selected_files.extend(files.into_iter().map(|(id, path)| SelectedFile {
            id,
            path,
            selector: Some(selector.clone()),
        }));
    }
    variants.extend(expander.expand_all(selected_files)?);
    refuse_same_ids(&variants)?;

    let only = &selection.only;
    keep_matching(only, &mut variants, |variant| stands_for(only, variant), SelectError::UnmatchedOnly)?;
    let exclude = IdGlobs::new(&selection.exclude)?;
    variants.retain(|variant| !exclude.is_match(&variant.id));
    if let Some(most) = selection.sample {
        variants = variants
            .chunk_by(|one, next| one.case.id == next.case.id)
            .flat_map(|case| sample(case, most.get()))
            .collect();
    }
    if variants.is_empty() { Err(SelectError::NothingLeft) } else { Ok(variants) }
}

/// Each pick is the variant with the most axis values that no earlier pick has. Ties go by a hash of
/// the id, so that different cases try different lowerings, and every run tries the same ones.
fn sample(variants: &[Variant], most: usize) -> Vec<Variant> {
    if variants.len() <= most {
        return variants.to_vec();
    }
    let mut left: Vec<_> = (0..variants.len()).collect();
    left.sort_by_cached_key(|&index| variants[index].stable_hash());
    let (mut picked, mut seen) = (Vec::new(), HashSet::new());
    while picked.len() < most {
        let novelty = |&index: &usize| variants[index].choices().filter(|choice| !seen.contains(choice)).count();
        let Some((at, 1..)) = left.iter().map(novelty).enumerate().max_by_key(|&(_, novelty)| novelty) else { break };
        let index = left.remove(at);
        seen.extend(variants[index].choices());
        picked.push(index);
    }
    picked.extend(left.into_iter().take(most - picked.len()));
    picked.sort_unstable();
    picked.into_iter().map(|index| variants[index].clone()).collect()
}

/// Each glob must match. `also_matches` gives the globs that keep a variant whatever its id.
fn keep_matching(
    globs: &[String],
    variants: &mut Vec<Variant>,
    also_matches: impl Fn(&Variant) -> Vec<usize>,
    if_unmatched: fn(String) -> SelectError,
) -> Result<(), SelectError> {
    if globs.is_empty() {
        return Ok(());
    }
    let (wanted, mut has_matched) = (IdGlobs::new(globs)?, vec![false; globs.len()]);
    variants.retain(|variant| {
        let matching = wanted.matches(&variant.id).chain(also_matches(variant));
        matching.map(|glob| has_matched[glob] = true).count() > 0
    });
    let unmatched = has_matched.iter().position(|has_matched| !has_matched);
    unmatched.map_or(Ok(()), |glob| Err(if_unmatched(globs[glob].clone())))
}

/// A broken file has no variants to match, and must not drop out of a run whose `globs` ask for them.
fn stands_for(globs: &[String], variant: &Variant) -> Vec<usize> {
    let Variant { id, case } = variant;
    if *id != case.id {
        return Vec::new();
    }
    let below = format!("{}/", globset::escape(id));
    let asking = Vec::from_iter((0..globs.len()).filter(|&glob| globs[glob].starts_with(&below)));
    let is_broken = || match case.source {
        CaseSource::CaseFile => case.location().and_then(|it| Case::load(&it)?.outline()).is_err(),
        CaseSource::BareShader { .. } => true,
        CaseSource::Generated => false,
    };
    if !asking.is_empty() && is_broken() { asking } else { Vec::new() }
}

/// Judges by each glob's literal start, which spares expanding cases that cannot be wanted.
fn could_match(globs: &[String], case_id: &str) -> bool {
    let mut starts =
        globs.iter().map(|glob| glob.split(['*', '?', '[', '{']).next().unwrap_or_default().trim_end_matches('/'));
    globs.is_empty() || starts.any(|start| case_id.starts_with(start) || start.starts_with(case_id))
}

fn built_in(globs: &[String], expander: &Expander) -> Result<Vec<Variant>, SelectError> {
    let mut selected_files = Vec::new();
    for path in files::built_in_cases().into_iter().filter(|path| is_case(path)) {
        let id = id_of(&path, Path::new(CASES_FOLDER))?;
        if could_match(globs, &id) {
            selected_files.push(SelectedFile { id, path, selector: None });
        }
    }
    let mut variants = expander.expand_all(selected_files)?;
    keep_matching(globs, &mut variants, |_| Vec::new(), SelectError::NoMatch)?;
    Ok(variants)
}

fn is_case(path: &Path) -> bool {
    format::extension_rank(path).is_some()
}

/// Whether a file of an earlier format, with the same stem, has this one's plain id.
fn is_outranked(path: &Path) -> bool {
    let earlier = &format::EXTENSIONS[..format::extension_rank(path).unwrap_or(0)];
    let stem = path.with_extension("").to_string_lossy().into_owned() + ".";
    !translations::with_endings(&stem, earlier, existing).is_empty()
}

/// A link counts wherever it leads, since no id may tell what there is outside the selected folder.
fn existing(path: String) -> Option<PathBuf> {
    Some(PathBuf::from(path)).filter(|path| path.symlink_metadata().is_ok_and(|found| !found.is_dir()))
}

/// The folder that a selector allows its cases to read.
fn selected_folder(selected: &Path) -> &Path {
    if selected.is_dir() { selected } else { selected.parent().unwrap_or(selected) }
}

fn files_below(
    folder: &Path,
    selection: &Selection,
    is_wanted: &dyn Fn(&Path) -> bool,
    is_unwanted_folder: fn(&Path) -> bool,
) -> Result<Vec<PathBuf>, SelectError> {
    let (prefix, exclude) = (path_within_suite(folder), IdGlobs::new(&selection.exclude)?);
    let is_left_out = |path: &Path| {
        let is_unasked = |id: &str| exclude.is_match(id) || !could_match(&selection.only, id);
        is_unwanted_folder(path)
            || (path.is_symlink()
                && is_unasked(&prefix.join(path.strip_prefix(folder).unwrap_or(path)).to_string_lossy()))
    };
    Walk { include_dirs: &selection.include_dirs, is_wanted, is_left_out: &is_left_out }.files_below(folder)
}

/// `sweep --save` writes `SHADER/case.toml` or `SHADER/ENTRY/case.toml`, beside copies of the shader.
fn is_saved_sweep(folder: &Path) -> bool {
    folder.ancestors().take(2).any(bare::is_shader)
        && [Standalone::CASE_FILE, Standalone::INVENTORY].iter().any(|name| folder.join(name).is_file())
}

fn cases_at(selector: &str, selection: &Selection) -> Result<Vec<(String, PathBuf)>, SelectError> {
    let selected = Path::new(selector);
    let folder = selected_folder(selected);
    let prefix = path_within_suite(folder);
    let identify = |path: PathBuf| {
        let mut id = id_of(&prefix.join(path.strip_prefix(folder).unwrap_or(&path)), Path::new(""))?;
        if is_outranked(&path) {
            id = format!("{id}.{}", path.extension().unwrap_or_default().display());
        }
        Ok::<_, SelectError>((id, path))
    };
    if !selected.is_dir() {
        return if is_case(selected) {
            Ok(vec![identify(selected.into())?])
        } else {
            Err(SelectError::NotACase(selector.into()))
        };
    }

    let is_other = |path: &Path| OTHER_TOML_FILES.iter().any(|name| path.ends_with(name));
    let cases = files_below(selected, selection, &|path| is_case(path) && !is_other(path), |_| false)?;
    let cases = cases.into_iter().map(identify).collect::<Result<Vec<_>, _>>()?;
    if cases.is_empty() { Err(SelectError::NoCases(selector.into())) } else { Ok(cases) }
}

/// A shader's id keeps its extension, which tells the translations apart. A WGSL file brings its own along.
fn shaders_at(selector: &str, selection: &Selection) -> Result<Vec<(String, PathBuf)>, SelectError> {
    let selected = Path::new(selector);
    let folder = selected_folder(selected);
    let files = if selected.is_dir() {
        files_below(selected, selection, &bare::is_shader, is_saved_sweep)?
    } else {
        let beside = |stem| translations::with_endings(stem, &TRANSLATIONS, existing);
        [vec![selected.into()], translations::stem(selector, &[SOURCE]).map(beside).unwrap_or_default()].concat()
    };
    let prefix = path_within_suite(folder);
    let identify = |path: PathBuf| {
        let stem = id_of(&prefix.join(path.strip_prefix(folder).unwrap_or(&path)), Path::new(""))?;
        Ok((format!("{stem}.{}", path.extension().unwrap_or_default().display()), path))
    };
    let shaders = files.into_iter().filter(|path| bare::is_shader(path));
    let shaders = shaders.map(identify).collect::<Result<Vec<_>, SelectError>>()?;
    if shaders.is_empty() { Err(SelectError::NoShaders(selector.into())) } else { Ok(shaders) }
}

/// What every id of a selected file or folder starts with; empty for a folder outside the suite.
pub fn id_root(selector: &str) -> Result<String, SelectError> {
    let selected = Path::new(selector);
    if selected.is_file() && bare::is_shader(selected) {
        return Ok(shaders_at(selector, &Selection::default())?.swap_remove(0).0);
    }
    if selected.is_dir() {
        return Ok(path_within_suite(selected).to_string_lossy().into_owned());
    }
    Ok(cases_at(selector, &Selection::default())?.into_iter().map(|(id, _)| id).collect())
}

/// A folder's path below the nearest `cts-cases` above it, so that the suite's files have the same
/// ids on disk as in the binary.
fn path_within_suite(folder: &Path) -> PathBuf {
    let folder = Path::new(".").join(folder).canonicalize().unwrap_or_default();
    let suite = folder.ancestors().find(|ancestor| ancestor.ends_with(CASES_FOLDER));
    suite.and_then(|suite| folder.strip_prefix(suite).ok()).map(Path::to_owned).unwrap_or_default()
}

fn id_of(path: &Path, root: &Path) -> Result<String, SelectError> {
    let relative = path.strip_prefix(root).unwrap_or(path).with_extension("");
    let segments: Option<Vec<_>> = relative.iter().map(|segment| segment.to_str()).collect();
    Ok(segments.ok_or_else(|| SelectError::NotUtf8(path.into()))?.join("/"))
}

struct SelectedFile {
    id: String,
    path: PathBuf,
    /// `None` if it is built in.
    selector: Option<String>,
}

struct Expander {
    source: CaseSource,
    include_dirs: Arc<[String]>,
    reads_ahead: bool,
}

impl Expander {
    fn expand_all(&self, files: Vec<SelectedFile>) -> Result<Vec<Variant>, SelectError> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = files.len().clamp(1, cores.min(MAX_THREADS));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build()?;
        let cases: Result<Vec<_>, _> = pool.install(|| files.into_par_iter().map(|file| self.expand(file)).collect());
        Ok(cases?.into_iter().flatten().collect())
    }

    fn expand(&self, SelectedFile { id, path, selector }: SelectedFile) -> Result<Vec<Variant>, SelectError> {
        let selected = selector.as_ref().map(|selector| selected_folder(Path::new(selector)).to_owned());
        let disk = selected.as_ref().map(|folder| Arc::new(Disk::live(&path, folder, &self.include_dirs).recording()));
        let location = disk.clone().map_or_else(|| Location::built_in(path.clone()), Location::of_case);
        let broken = || Outline { timeout: None, is_litmus: false, suffixes: vec![String::new()] };
        let (Outline { timeout, is_litmus, suffixes }, referred) =
            self.outline(&location, self.reads_ahead && disk.is_some()).unwrap_or_else(|| (broken(), Vec::new()));
        let referred_hashes = if disk.is_some() { hashes(&referred) } else { vec![*BUILT_IN_SHADERS_HASH] };
        let storage = match disk.zip(selected) {
            None => Storage::BuiltIn,
            Some((disk, selected)) => {
                let snapshot = disk.snapshot().map_err(|error| SelectError::Snapshot(path.clone(), error))?;
                Storage::Snapshot { selected, snapshot }
            }
        };
        let (include_dirs, source) = (self.include_dirs.clone(), self.source);
        let text_hash = location.read().ok().map(|bytes| content_hash(&bytes));
        let case = Arc::new(CaseFile {
            id,
            timeout,
            is_litmus,
            selector,
            include_dirs,
            source,
            path,
            storage,
            text_hash,
            referred_hashes,
        });
        Ok(suffixes.iter().map(|suffix| Variant { id: format!("{}{suffix}", case.id), case: case.clone() }).collect())
    }

    /// With the other files that its variants read, if it `reads_ahead`.
    fn outline(&self, location: &Location, reads_ahead: bool) -> Option<(Outline, Vec<Location>)> {
        match self.source {
            CaseSource::Generated => None,
            CaseSource::CaseFile => {
                let case = Case::load(location).ok()?;
                Some((case.outline().ok()?, if reads_ahead { case.read_ahead() } else { Vec::new() }))
            }
            CaseSource::BareShader { .. } => {
                let relatives = if reads_ahead { bare::relatives(location) } else { Vec::new() };
                // The generated case names them as any case does, so the snapshot needs those lookups.
                for file in relatives.iter().chain(reads_ahead.then_some(location)) {
                    location.find(&file.path().file_name().unwrap_or_default().to_string_lossy());
                }
                Some((Outline { timeout: None, is_litmus: false, suffixes: bare::variants(location) }, relatives))
            }
        }
    }
}

fn hashes(files: &[Location]) -> Vec<u64> {
    files.iter().flat_map(Location::read).map(|bytes| content_hash(&bytes)).collect()
}

fn refuse_same_ids(variants: &[Variant]) -> Result<(), SelectError> {
    let mut owners = HashMap::with_capacity(variants.len());
    for variant in variants {
        if let Some(first) = owners.insert(&variant.id, &variant.case) {
            return Err(SelectError::SameId {
                id: variant.id.clone(),
                first: first.file(),
                second: variant.case.file(),
            });
        }
    }
    Ok(())
}
