//! Turns the files, folders and globs of a command line into variants with distinct ids.

use std::collections::{HashMap, HashSet};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use walkdir::WalkDir;

use super::files::{CASES_FOLDER, Location};
use super::format::{self, Case, Outline};
use super::{CaseFile, IdGlobs, Variant, bare};

/// TOML files that live beside cases and are none.
const OTHER_TOML_FILES: &[&str] = &["runner.toml", "Cargo.toml", "rustfmt.toml"];

/// That of a worker's main thread, so that a deep template which loads there loads here.
const STACK_BYTES: usize = 8 << 20;
const MOST_THREADS: usize = 8;

#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Files, folders, and globs over the built-in ids. With none, the built-in suite.
    pub select: Vec<String>,
    /// Keeps the ids that match any of these.
    pub only: Vec<String>,
    pub exclude: Vec<String>,
    /// Keeps at most this many variants of each case file.
    pub sample: Option<NonZeroUsize>,
    /// Selects bare shaders in place of cases, and seeds their made-up inputs.
    pub sweep: Option<u64>,
}

#[derive(Debug, thiserror::Error)]
pub enum SelectError {
    #[error("nothing selected: `{0}` is no file or folder, and matches no built-in case (see `vkassay list`)")]
    NoMatch(String),
    #[error("nothing selected: the folder `{0}` holds no case file")]
    NoCases(String),
    #[error("nothing selected: no id is left after --only and --exclude")]
    NothingLeft,
    #[error("`{0}` is not a case file: those end in .toml, .amber, .vkscript or .vk_shader_test")]
    NotACase(String),
    #[error("nothing selected: `{0}` is no file or folder")]
    NoPath(String),
    #[error("nothing selected: `{0}` is not a .wgsl, .spvasm or .spv file, and holds none")]
    NoShaders(String),
    #[error("the path `{0}` is not UTF-8, so it cannot be an id")]
    NotUtf8(PathBuf),
    #[error("two cases have the id `{id}`: {first} and {second}; select a folder that holds both")]
    SameId { id: String, first: String, second: String },
    #[error(transparent)]
    Glob(#[from] globset::Error),
    #[error(transparent)]
    Walk(#[from] walkdir::Error),
    #[error("cannot start a thread: {0}")]
    Thread(#[from] rayon::ThreadPoolBuildError),
}

pub fn select(selection: &Selection) -> Result<Vec<Variant>, SelectError> {
    let (paths, globs): (Vec<_>, Vec<_>) = selection.select.iter().cloned().partition(|word| Path::new(word).exists());
    let mut variants = Vec::new();
    if let Some(word) = globs.first().filter(|_| selection.sweep.is_some()) {
        return Err(SelectError::NoPath(word.clone()));
    }
    if paths.is_empty() || !globs.is_empty() {
        variants = built_in(&globs)?;
    }
    let (mut seen, mut sources) = (HashSet::new(), Vec::new());
    for selector in &paths {
        let mut files = if selection.sweep.is_some() { shaders_at(selector)? } else { cases_at(selector)? };
        // Naming a file twice, or a file and its folder, selects it once.
        files.retain(|(id, path)| {
            could_match(&selection.only, id)
                && seen.insert((id.clone(), path.canonicalize().unwrap_or_else(|_| path.clone())))
        });
        sources.extend(files.into_iter().map(|(id, path)| (id, Location::Disk(path), Some(selector.clone()))));
    }
    variants.extend(expand_all(sources, selection.sweep)?);
    refuse_same_ids(&variants)?;

    let (only, exclude) = (IdGlobs::new(&selection.only)?, IdGlobs::new(&selection.exclude)?);
    variants.retain(|variant| {
        // A broken file has no variants to match, and must not drop out of a run that asks for them.
        let asked_for = || only.is_match(&variant.id) || stands_for_any(&selection.only, variant);
        (selection.only.is_empty() || asked_for()) && !exclude.is_match(&variant.id)
    });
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

fn stands_for_any(globs: &[String], variant: &Variant) -> bool {
    let below = format!("{}/", variant.id);
    variant.id == variant.case.id && globs.iter().any(|glob| glob.starts_with(&below)) && {
        variant.case.sweep.is_some() || Case::load(&variant.case.location).and_then(|case| case.outline()).is_err()
    }
}

/// Judges by each glob's literal start, which spares expanding cases that cannot be wanted.
fn could_match(globs: &[String], case_id: &str) -> bool {
    let mut starts =
        globs.iter().map(|glob| glob.split(['*', '?', '[', '{']).next().unwrap_or_default().trim_end_matches('/'));
    globs.is_empty() || starts.any(|start| case_id.starts_with(start) || start.starts_with(case_id))
}

fn built_in(globs: &[String]) -> Result<Vec<Variant>, SelectError> {
    let mut sources = Vec::new();
    for location in Location::built_in_cases().into_iter().filter(|location| is_case(location.path())) {
        let id = id_of(location.path(), Path::new(CASES_FOLDER))?;
        if could_match(globs, &id) {
            sources.push((id, location, None));
        }
    }
    let mut variants = expand_all(sources, None)?;
    if !globs.is_empty() {
        let wanted = IdGlobs::new(globs)?;
        let mut matched = HashSet::new();
        variants.retain(|variant| wanted.matches(&variant.id).map(|glob| matched.insert(glob)).count() > 0);
        if let Some(unmatched) = (0..globs.len()).find(|glob| !matched.contains(glob)) {
            return Err(SelectError::NoMatch(globs[unmatched].clone()));
        }
    }
    Ok(variants)
}

fn is_case(path: &Path) -> bool {
    format::extension_rank(path).is_some()
}

/// Whether a file of an earlier format, with the same stem, has this one's plain id.
fn is_outranked(path: &Path) -> bool {
    let earlier = &format::EXTENSIONS[..format::extension_rank(path).unwrap_or(0)];
    let mut spellings = earlier.iter().flat_map(|&extension| [extension.to_owned(), extension.to_uppercase()]);
    spellings.any(|extension| path.with_extension(extension).is_file())
}

fn cases_at(selector: &str) -> Result<Vec<(String, PathBuf)>, SelectError> {
    let selected = Path::new(selector);
    let folder = if selected.is_dir() { selected } else { selected.parent().unwrap_or(selected) };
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
    let cases = files_below(selected)?.into_iter().filter(|path| is_case(path) && !is_other(path));
    let cases = cases.map(identify).collect::<Result<Vec<_>, _>>()?;
    if cases.is_empty() { Err(SelectError::NoCases(selector.into())) } else { Ok(cases) }
}

/// A shader's id keeps its extension, which tells the translations apart. A WGSL file brings its own along.
fn shaders_at(selector: &str) -> Result<Vec<(String, PathBuf)>, SelectError> {
    let selected = Path::new(selector);
    let (folder, files) = match selected.is_dir() {
        true => (selected, files_below(selected)?),
        false => {
            (selected.parent().unwrap_or(selected), [vec![selected.into()], bare::translations(selected)].concat())
        }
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

fn files_below(folder: &Path) -> Result<Vec<PathBuf>, SelectError> {
    let is_hidden =
        |entry: &walkdir::DirEntry| entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".");
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let entries = entries.filter_entry(|entry| !is_hidden(entry)).collect::<Result<Vec<_>, _>>()?;
    Ok(entries.into_iter().filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect())
}

/// What every id of a selected file or folder starts with; empty for a folder outside the suite.
pub fn id_root(selector: &str) -> Result<String, SelectError> {
    let selected = Path::new(selector);
    if selected.is_file() && bare::is_shader(selected) {
        return Ok(shaders_at(selector)?.swap_remove(0).0);
    }
    if selected.is_dir() {
        return Ok(path_within_suite(selected).to_string_lossy().into_owned());
    }
    Ok(cases_at(selector)?.into_iter().map(|(id, _)| id).collect())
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

/// Takes each file's id, location and selector.
fn expand_all(files: Vec<(String, Location, Option<String>)>, sweep: Option<u64>) -> Result<Vec<Variant>, SelectError> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let threads = files.len().clamp(1, cores.min(MOST_THREADS));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build()?;
    let expand = |(id, location, selector)| expand(id, location, selector, sweep);
    Ok(pool.install(|| files.into_par_iter().flat_map_iter(expand).collect()))
}

fn expand(
    id: String,
    location: Location,
    selector: Option<String>,
    sweep: Option<u64>,
) -> impl Iterator<Item = Variant> {
    let outline = match sweep {
        Some(_) => Ok(Outline { timeout: None, is_litmus: false, suffixes: bare::variants(&location) }),
        None => Case::load(&location).and_then(|case| case.outline()),
    };
    let Outline { timeout, is_litmus, suffixes } =
        outline.unwrap_or(Outline { timeout: None, is_litmus: false, suffixes: vec![String::new()] });
    let case = Arc::new(CaseFile { id, timeout, is_litmus, selector, sweep, location, is_draft: false });
    suffixes.into_iter().map(move |suffix| Variant { id: format!("{}{suffix}", case.id), case: case.clone() })
}

fn refuse_same_ids(variants: &[Variant]) -> Result<(), SelectError> {
    let mut owners = HashMap::with_capacity(variants.len());
    for variant in variants {
        if let Some(first) = owners.insert(&variant.id, &variant.case.location) {
            return Err(SelectError::SameId {
                id: variant.id.clone(),
                first: first.name(),
                second: variant.case.location.name(),
            });
        }
    }
    Ok(())
}
