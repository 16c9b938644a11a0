//! Bare shaders as cases, which `docs/sweep.md` describes. Each entry point gets a generated TOML case.

mod generate;
mod inputs;
mod reflection;

use std::path::Path;

use indexmap::IndexSet;

use super::files::{Location, Text};
use super::translations::{self, SOURCE, TRANSLATIONS, entry_points};
use super::{Prepared, Problem, ProblemKind, Translation, Variant, toml};
use crate::plan::Place;
use crate::shader::Language;
use crate::shader::entries::{self, EntryPoint, counterpart};
use generate::Generator;
use inputs::Spread;
use reflection::Reflected;

const AXIS: &str = "entry";
const SAVED_CASE: &str = "case.toml";

/// One way to generate a case.
struct Recipe {
    spread: Spread,
    loop_limit: u32,
    target_side: u32,
}

/// Each is safer than the one before, for the shaders whose results are tainted under that one. The fifth
/// instead reaches what small numbers do not: overflow, long shifts and high bits. The last is for deep nests of loops.
const RECIPES: [Recipe; 6] = [
    Recipe { spread: Spread::Wide, loop_limit: 128, target_side: 4 },
    Recipe { spread: Spread::Wide, loop_limit: 128, target_side: 1 },
    Recipe { spread: Spread::Small, loop_limit: 128, target_side: 1 },
    Recipe { spread: Spread::Least, loop_limit: 12, target_side: 1 },
    Recipe { spread: Spread::Large, loop_limit: 12, target_side: 1 },
    Recipe { spread: Spread::Small, loop_limit: 3, target_side: 1 },
];

pub(super) fn is_shader(path: &Path) -> bool {
    matches!(Language::of_file(&path.to_string_lossy()), Some(Language::Wgsl | Language::Assembly | Language::Binary))
}

/// The translations in a WGSL file's folder.
fn translations(file: &Location) -> Vec<Location> {
    let beside = |stem| translations::with_endings(stem, &TRANSLATIONS, |name| file.beside(&name));
    translations::stem(&file_name(file.path()), &[SOURCE]).map(beside).unwrap_or_default()
}

fn source_of(translation: &Location) -> Option<Location> {
    let name = file_name(translation.path());
    translations::with_endings(translations::stem(&name, &TRANSLATIONS)?, &[SOURCE], |it| translation.beside(&it)).pop()
}

/// The other files that a sweep of this one reads.
pub(super) fn relatives(file: &Location) -> Vec<Location> {
    translations(file).into_iter().chain(source_of(file)).collect()
}

/// What follows the file's id in each variant's id. A file with nothing to run is one variant, which says so.
pub(super) fn variants(file: &Location) -> Vec<String> {
    let labels = entries::labels(&entry_points(file).unwrap_or_default());
    if labels.is_empty() { vec![String::new()] } else { labels.iter().map(|it| format!("/{AXIS}={it}")).collect() }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The cases of one variant, and which of them is in use.
pub(super) struct Bare {
    file: Location,
    /// The shader's file name, then those of its translations.
    shaders: Vec<String>,
    /// Translations that cannot have been compiled with the overrides' values.
    unpaired: Vec<String>,
    texts: IndexSet<String>,
    chosen: usize,
}

impl Bare {
    pub fn new(variant: &Variant, seed: u64, compile_only: bool) -> Result<Self, Problem> {
        let file = &variant.case.location()?;
        let all = entry_points(file)?;
        let entry = match variant.choices().next() {
            None => None,
            Some((_, label)) => {
                let changed = || Problem::new(Place::start_of(&file.name()), "the file changed during the run");
                Some(&all[entries::labels(&all).iter().position(|known| known == label).ok_or_else(changed)?])
            }
        };
        let reflected = entry.and_then(|entry| Reflected::compile(file, entry));
        let model = entry.zip(source_of(file)).and_then(|(entry, source)| model(entry, &all, &source));
        let is_comparable = reflected.as_ref().is_some_and(|reflected| !reflected.has_generated_constant);
        let others: Vec<_> =
            translations(file).iter().filter(|_| !compile_only).map(|other| file_name(other.path())).collect();
        let (translations, unpaired) = if is_comparable { (others, Vec::new()) } else { (Vec::new(), others) };
        let generator = Generator {
            shader: file_name(file.path()),
            entry: entry.cloned(),
            reflected,
            model: model.map(|model| model.compiled.variables).unwrap_or_default(),
            translations,
            may_discard: Language::of_file(&file.name()) == Some(Language::Wgsl)
                && file.read_text()?.text.contains("discard"),
            seed,
            compile_only,
        };
        let recipes = if compile_only { &RECIPES[..1] } else { &RECIPES };
        let texts: IndexSet<_> = recipes.iter().map(|recipe| generator.case(recipe).print()).collect();
        let shaders = [vec![generator.shader], generator.translations].concat();
        Ok(Self { file: file.clone(), shaders, unpaired, texts, chosen: 0 })
    }

    pub fn choose(&mut self, choice: usize) -> bool {
        let exists = choice < self.texts.len();
        if exists {
            self.chosen = choice;
        }
        exists
    }

    fn name(&self) -> String {
        format!("{} (made-up case)", self.file.name())
    }

    pub fn case(&self) -> Result<toml::Case, Problem> {
        toml::Case::parse(&self.file, Text::new(self.name(), self.texts[self.chosen].clone()))
    }

    pub fn prepare(&self) -> Result<Prepared, Problem> {
        let mut prepared = self.prepare_as_written().map_err(|problem| self.refusal(&problem).unwrap_or(problem))?;
        let unpaired = |name: &String| Translation {
            name: name.clone(),
            plan: Err("an override has no default, and no `// flags: --overrides` line gives its value".into()),
        };
        prepared.translations.get_or_insert_default().extend(self.unpaired.iter().map(unpaired));
        Ok(prepared)
    }

    fn prepare_as_written(&self) -> Result<Prepared, Problem> {
        self.case()?.prepare(&[], super::Omit::Nothing, false)
    }

    /// Nobody wrote this case, so what is wrong with it is something that a sweep cannot do.
    fn refusal(&self, problem: &Problem) -> Option<Problem> {
        (problem.kind == ProblemKind::Case && problem.place.file == self.name()).then(|| Problem {
            kind: ProblemKind::Unsupported,
            place: Place::start_of(&self.file.name()),
            message: format!("cannot generate a case for it: {}", problem.message),
        })
    }

    /// The name and bytes of each file of a folder that `run` takes.
    pub fn files(&self) -> Result<Vec<(String, Vec<u8>)>, Problem> {
        if let Some(refusal) = self.prepare_as_written().err().and_then(|problem| self.refusal(&problem)) {
            return Err(refusal);
        }
        let mut files = vec![(SAVED_CASE.to_owned(), self.texts[self.chosen].clone().into_bytes())];
        for name in &self.shaders {
            let shader = self.file.locate(name);
            let shader =
                shader.map_err(|miss| Problem::new(Place::start_of(&self.file.name()), miss.describe(name)))?;
            files.push((name.clone(), shader.read()?.into_owned()));
        }
        Ok(files)
    }
}

fn model(entry: &EntryPoint, all: &[EntryPoint], source: &Location) -> Option<Reflected> {
    Reflected::compile(source, counterpart(entry, all, &entry_points(source).ok()?)?)
}
