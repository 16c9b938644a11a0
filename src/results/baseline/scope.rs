//! Says which lines of a baseline a selection covers completely.

use std::collections::HashSet;
use std::path::Path;
use std::sync::OnceLock;

use anyhow::Result;

use super::Entry;
use crate::case::{self, CaseSource, IdGlobs, Selection, Variant};
use crate::generate::Recipe;
use crate::shader::Language;

#[derive(Default)]
pub(super) struct Scope {
    /// The selection's, and those that it excludes: they exist, and their lines must stay.
    pub variants: Vec<Variant>,
    built_in: Region,
    built_in_cases: HashSet<String>,
    on_disk: Region,
    excluded: IdGlobs,
    pub source: CaseSource,
    suite: OnceLock<Vec<Variant>>,
}

/// The ids of which a selection has all that exist.
#[derive(Default)]
struct Region {
    is_everything: bool,
    globs: IdGlobs,
    /// Of the selection's ids.
    first_segments: HashSet<String>,
}

impl Region {
    fn covers(&self, text: &str) -> bool {
        self.is_everything || self.globs.is_match(text)
    }

    fn has_folder_of(&self, text: &str) -> bool {
        self.first_segments.contains(first_segment(text))
    }
}

/// An id or a glob without the segments that pick variants.
fn case_of(mut text: &str) -> &str {
    while let Some((rest, _)) =
        text.rsplit_once('/').filter(|(_, last)| last.contains('=') || matches!(*last, "*" | "**"))
    {
        text = rest;
    }
    text
}

/// A swept shader's id ends with its file's name. That of a case which a sweep saved goes on.
fn names_a_shader(text: &str) -> bool {
    Language::of_file(case_of(text)).is_some()
}

pub(super) fn first_segment(id: &str) -> &str {
    id.split_once('/').map_or(id, |(first, _)| first)
}

/// The ids of the selection before it is narrowed, with all of the built-in suite if it has some.
pub(super) fn ids_around(selection: &Selection, selected: &[Variant]) -> Vec<String> {
    let mut select: Vec<_> = selection.select.iter().filter(|word| Path::new(word).exists()).cloned().collect();
    select.extend(selected.iter().any(|variant| variant.case.is_built_in()).then(|| "*".to_owned()));
    let whole = Selection { select, only: Vec::new(), exclude: Vec::new(), sample: None, ..selection.clone() };
    // Cases that clash may have been excluded for that very reason.
    case::list(&whole).unwrap_or_else(|_| selected.iter().map(|variant| variant.id.clone()).collect())
}

impl Scope {
    pub fn new(selection: &Selection, selected: &[Variant]) -> Result<Self> {
        let mut scope = Self { variants: selected.to_vec(), source: selection.source, ..Self::default() };
        if !selection.only.is_empty() || selection.sample.is_some() || selection.source == CaseSource::Generated {
            return Ok(scope);
        }
        if !selection.exclude.is_empty() {
            scope.excluded = IdGlobs::new(&selection.exclude)?;
            // Cases that clash are excluded for that very reason; then the selection covers no line.
            let Ok(unexcluded) = case::select(&Selection { exclude: Vec::new(), ..selection.clone() }) else {
                return Ok(scope);
            };
            scope.variants = unexcluded;
        }
        let [built_in_segments, on_disk_segments] = [true, false].map(|is_built_in| {
            let variants = scope.variants.iter().filter(|variant| variant.case.is_built_in() == is_built_in);
            variants.map(|variant| first_segment(&variant.id).to_owned()).collect()
        });
        let built_in = scope.variants.iter().filter(|variant| variant.case.is_built_in());
        scope.built_in_cases = built_in.map(|variant| case_of(&variant.id).to_owned()).collect();
        let (paths, globs): (Vec<_>, Vec<_>) =
            selection.select.iter().cloned().partition(|word| Path::new(word).exists());
        let is_everything = selection.select.is_empty();
        scope.built_in = Region { is_everything, globs: IdGlobs::new(&globs)?, first_segments: built_in_segments };
        let roots = paths.iter().map(|path| Ok(globset::escape(&case::id_root(path)?))).collect::<Result<Vec<_>>>()?;
        scope.on_disk = Region {
            is_everything: roots.contains(&String::new()),
            globs: IdGlobs::new(&roots)?,
            first_segments: on_disk_segments,
        };
        Ok(scope)
    }

    /// Whether the selection has every variant that this line could mean.
    pub fn covers(&self, entry: &Entry, is_of_built_in_file: bool) -> bool {
        let Entry { text, fields, .. } = entry;
        let is_covered =
            (!fields.on_disk && self.built_in.covers(text)) || (!is_of_built_in_file && self.on_disk.covers(text));
        is_covered && !self.excluded.is_match(text)
    }

    /// One file can serve the built-in suite, a team's own cases and their sweep. A line that is plainly for another
    /// of these need match nothing.
    pub fn may_be_for_these_cases(&self, entry: &Entry) -> bool {
        let fits_the_source = match self.source {
            CaseSource::CaseFile => !names_a_shader(&entry.text) && !Recipe::is_meant_by(&entry.text),
            CaseSource::Generated => Recipe::is_meant_by(&entry.text),
            CaseSource::BareShader { .. } => names_a_shader(&entry.text),
        };
        self.is_for_the_suite(entry) || self.on_disk.covers(&entry.text) && fits_the_source
    }

    /// Ids on disk start at the selected folder, so a line that starts like none of them may be for the folder above.
    /// A user's folder may have a built-in name, so the suite owns only the lines of its own cases.
    pub fn owns(&self, entry: &Entry) -> bool {
        self.is_for_the_suite(entry) && self.built_in_cases.contains(case_of(&entry.text))
            || self.on_disk.has_folder_of(&entry.text)
    }

    fn is_for_the_suite(&self, Entry { text, fields, .. }: &Entry) -> bool {
        !fields.on_disk && self.built_in.covers(text) && self.built_in.has_folder_of(text)
    }

    /// Every built-in variant.
    pub fn suite(&self) -> Result<&[Variant]> {
        if let Some(suite) = self.suite.get() {
            return Ok(suite);
        }
        let suite = case::select(&Selection::default())?;
        Ok(self.suite.get_or_init(|| suite))
    }

    pub fn other_built_in_variants(&self) -> Result<impl Iterator<Item = &Variant>> {
        let suite = if self.built_in.is_everything { &[] } else { self.suite()? };
        let selected: HashSet<_> = self.variants.iter().map(|variant| &variant.id).collect();
        Ok(suite.iter().filter(move |variant| !selected.contains(&variant.id)))
    }
}
