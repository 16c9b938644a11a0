//! Finds the files that a case's variants read, without compiling them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::scope::Expressions;
use super::source::Source;
use super::{Case, SWEEP, matrix};
use crate::case::files::Location;
use crate::case::toml::syntax::{Node, Value};
use crate::case::{includes, translations};
use crate::shader::Language;

const SHADER_KEYS: [&str; 2] = ["shader", "vertex_shader"];

/// A tag that loads a template. The group is its name, where that is a plain string.
static LOAD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\{%[-+]?\s*(?:include|import|from|extends)\b(?:\s*["']([^"'\\]+)["']\s*(?:[-+]?%\}|as|import|with|ignore))?"#)
        .expect("the pattern is valid")
});

impl Case {
    /// A name that finds no file is left out. This also reads the other translations of a shader, which blame tries.
    pub fn read_all(&self) -> Vec<Location> {
        let files = self.files_by_name(self.shader_names());
        let shaders = files.keys().filter(|name| Language::of_file(name).is_some());
        let siblings = shaders.flat_map(|name| translations::siblings(name, |it| self.location.find(it).is_some()));
        self.scan(siblings.collect(), &mut BTreeMap::new());
        files.into_values().collect()
    }

    fn shader_names(&self) -> Vec<String> {
        let translations = self.root.get(SWEEP).and_then(|table| table.get("translations")?.as_list());
        let named = SHADER_KEYS.iter().filter_map(|key| self.root.get(key)).chain(translations.into_iter().flatten());
        named.filter_map(Node::as_str).map(String::from).collect()
    }

    fn files_by_name(&self, mut names: Vec<String>) -> BTreeMap<String, Location> {
        let (mut files, mut loaders) = (BTreeMap::new(), Vec::new());
        let (mut is_computed, inline) = (false, self.root.get("source").and_then(Node::as_str));
        if self.root.get("matrix").is_some() {
            is_computed = names.iter().any(|name| name.contains('{'))
                || includes::count_keywords(&self.root.file.text)
                    > includes::count_keywords(inline.unwrap_or_default());
            for (.., value) in self.root.entries().into_iter().flatten().filter(|(name, ..)| *name != "matrix") {
                collect_loaders(value, &mut loaders);
            }
            for text in loaders.iter().filter_map(|node| node.as_str()) {
                is_computed |= loads_computed_name(text, &mut names);
            }
        }
        is_computed |= inline.is_some_and(|text| add_includes(text, &self.location, &mut files));
        if self.scan(names, &mut files) || is_computed {
            self.add_files_of_every_row(&loaders, &mut files);
        }
        files
    }

    /// Adds these files and those that they load. Returns whether only rendering can find the rest.
    fn scan(&self, mut names: Vec<String>, files: &mut BTreeMap<String, Location>) -> bool {
        let (is_templated, mut is_computed) = (self.root.get("matrix").is_some(), false);
        while let Some(name) = names.pop() {
            let Some(file) = self.location.find(&name).filter(|_| !files.contains_key(&name)) else { continue };
            if let Ok(text) = file.read_text() {
                // What a template includes is found beside the shader that loads it.
                is_computed |= match Language::of_file(&name) {
                    Some(_) => add_includes(&text.text, &file, files),
                    None => includes::is_in(&text.text),
                };
                is_computed |= is_templated && loads_computed_name(&text.text, &mut names);
            }
            files.insert(name, file);
        }
        is_computed
    }

    /// Renders the shaders of each row, which is slow enough to be kept for names that need it.
    fn add_files_of_every_row(&self, loaders: &[&Node], files: &mut BTreeMap<String, Location>) {
        let expressions = Expressions::new(&self.environment);
        let mut names = BTreeSet::new();
        let inline = self.root.get("source").map(|source| &source.span);
        let others = Vec::from_iter(loaders.iter().copied().filter(|node| Some(&node.span) != inline));
        let rows = matrix::combinations(&self.matrix).take_while(|_| expressions.refuse_overruns().is_ok());
        for scope in rows.filter_map(|row| self.scope(&expressions, &row).ok()) {
            let vertex = self.root.get("vertex_shader").map(|name| Source::file(self, &scope, name));
            for source in [Source::main(self, &scope)].into_iter().chain(vertex).flatten() {
                files.extend(source.included_files().iter().map(|file| (file.name(), file.clone())));
                names.extend(source.into_file_name());
            }
            others.iter().for_each(|node| drop(scope.render(node)));
        }
        names.extend(self.environment.templates().map(|(name, _)| name.to_owned()));
        files.extend(names.into_iter().filter_map(|name| self.location.find(&name).map(|file| (name, file))));
    }
}

/// Adds the files that the GLSL in `file` includes. Returns whether only rendering can find the rest.
fn add_includes(text: &str, file: &Location, files: &mut BTreeMap<String, Location>) -> bool {
    includes::visit_all(text, file, &mut |included| files.insert(included.name(), included.clone()).is_none());
    includes::has_computed_name(text)
}

/// Adds the plain names that the template `text` loads.
fn loads_computed_name(text: &str, names: &mut Vec<String>) -> bool {
    let mut is_computed = false;
    for tag in LOAD.captures_iter(text) {
        is_computed |= tag.get(1).is_none();
        names.extend(tag.get(1).map(|name| name.as_str().to_owned()));
    }
    is_computed
}

/// The strings and keys within `node` that load a template.
fn collect_loaders<'n>(node: &'n Node, loaders: &mut Vec<&'n Node>) {
    match &node.value {
        Value::String(text) if LOAD.is_match(text) => loaders.push(node),
        Value::List(items) => items.iter().for_each(|item| collect_loaders(item, loaders)),
        Value::Table(entries) => {
            entries.iter().flat_map(|(key, value)| [key, value]).for_each(|part| collect_loaders(part, loaders));
        }
        _ => {}
    }
}
