//! Says which lines of a baseline a selection can speak for.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use super::is_of_the_suite;
use crate::case::{self, IdGlobs, Selection, Variant};

#[derive(Default)]
pub(super) struct Scope {
    /// The selection's, and those that it excludes: they exist, and their lines must stay.
    pub variants: Vec<Variant>,
    built_in: Region,
    on_disk: Region,
    excluded: IdGlobs,
    /// Of the ids of `variants`.
    first_segments: HashSet<String>,
}

/// The ids of which a selection has all that exist.
#[derive(Default)]
struct Region {
    is_everything: bool,
    globs: IdGlobs,
}

impl Region {
    fn covers(&self, text: &str) -> bool {
        self.is_everything || self.globs.is_match(text)
    }
}

fn first_segment(id: &str) -> &str {
    id.split_once('/').map_or(id, |(first, _)| first)
}

/// The ids of the selection before it is narrowed, with all of the built-in suite if it has some.
pub(super) fn ids_around(selection: &Selection, selected: &[Variant]) -> Vec<String> {
    let mut select: Vec<_> = selection.select.iter().filter(|word| Path::new(word).exists()).cloned().collect();
    select.extend(selected.iter().any(is_of_the_suite).then(|| "*".to_owned()));
    let whole = Selection { select, only: Vec::new(), exclude: Vec::new(), sample: None, ..selection.clone() };
    // Cases that clash may have been excluded for that very reason.
    let variants = case::select(&whole).unwrap_or_else(|_| selected.to_vec());
    variants.into_iter().map(|variant| variant.id).collect()
}

impl Scope {
    pub fn new(selection: &Selection, selected: &[Variant]) -> Result<Self> {
        let mut scope = Self { variants: selected.to_vec(), ..Self::default() };
        if !selection.only.is_empty() || selection.sample.is_some() {
            return Ok(scope);
        }
        if !selection.exclude.is_empty() {
            scope.excluded = IdGlobs::new(&selection.exclude)?;
            // Cases that clash are excluded for that very reason; then the selection speaks for no line.
            let Ok(unexcluded) = case::select(&Selection { exclude: Vec::new(), ..selection.clone() }) else {
                return Ok(scope);
            };
            scope.variants = unexcluded;
        }
        scope.first_segments = scope.variants.iter().map(|variant| first_segment(&variant.id).to_owned()).collect();
        let (paths, globs): (Vec<_>, Vec<_>) =
            selection.select.iter().cloned().partition(|word| Path::new(word).exists());
        let is_everything = selection.select.is_empty();
        scope.built_in = Region { is_everything, globs: IdGlobs::new(&globs)? };
        let roots = paths.iter().map(|path| Ok(globset::escape(&case::id_root(path)?))).collect::<Result<Vec<_>>>()?;
        scope.on_disk = Region { is_everything: roots.contains(&String::new()), globs: IdGlobs::new(&roots)? };
        Ok(scope)
    }

    /// Whether the selection has every variant that this id or glob could mean.
    pub fn covers(&self, text: &str, is_of_built_in_file: bool) -> bool {
        let is_covered = self.built_in.covers(text) || (!is_of_built_in_file && self.on_disk.covers(text));
        is_covered && !self.excluded.is_match(text)
    }

    /// Ids on disk start at the selected folder, so a line that starts like none of them may be for the folder above.
    pub fn owns(&self, text: &str) -> bool {
        self.built_in.covers(text) || self.first_segments.contains(first_segment(text))
    }

    /// One file can serve both the built-in suite and a team's own folder.
    pub fn other_built_in_variants(&self) -> Result<Vec<Variant>> {
        let mut others = if self.built_in.is_everything { Vec::new() } else { case::select(&Selection::default())? };
        let selected: HashSet<_> = self.variants.iter().map(|variant| &variant.id).collect();
        others.retain(|variant| !selected.contains(&variant.id));
        Ok(others)
    }
}
