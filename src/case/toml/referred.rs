//! Finds the files that a case's variants read, without compiling them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::node::Node;
use super::scope::Expressions;
use super::source::Source;
use super::{Case, matrix, sweep};
use crate::case::files::Location;

const SHADER_KEYS: [&str; 2] = ["shader", "vertex_shader"];

/// A tag that loads a template. The group is its name, where that is a plain string.
static LOAD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\{%[-+]?\s*(?:include|import|from|extends)\b(?:\s*["']([^"'\\]+)["']\s*(?:[-+]?%\}|as|import|with|ignore))?"#)
        .expect("the pattern is valid")
});

impl Case {
    /// By the names that the case gives them. A name that finds no file is left out.
    pub fn referred_files(&self) -> Vec<Location> {
        let translations = self.root.get(sweep::TABLE).and_then(|table| table.get("translations")?.as_list());
        let named = SHADER_KEYS.iter().filter_map(|key| self.root.get(key)).chain(translations.into_iter().flatten());
        let mut names: Vec<_> = named.filter_map(Node::as_str).map(String::from).collect();
        let is_templated = self.root.get("matrix").is_some();
        let mut is_computed = is_templated && names.iter().any(|name| name.contains('{'));
        let mut scan = |text: &str, names: &mut Vec<String>| {
            for tag in LOAD.captures_iter(text) {
                is_computed |= tag.get(1).is_none();
                names.extend(tag.get(1).map(|name| name.as_str().to_owned()));
            }
        };
        if let Some(inline) = self.root.get("source").and_then(Node::as_str).filter(|_| is_templated) {
            scan(inline, &mut names);
        }
        let mut files = BTreeMap::new();
        while let Some(name) = names.pop() {
            let Some(file) = self.location.find(&name).filter(|_| !files.contains_key(&name)) else { continue };
            if is_templated && let Ok(text) = file.read_text() {
                scan(&text.text, &mut names);
            }
            files.insert(name, file);
        }
        if is_computed {
            let found = |name: String| self.location.find(&name).map(|file| (name, file));
            files.extend(self.names_in_every_row().into_iter().filter_map(found));
        }
        files.into_values().collect()
    }

    /// Renders the shaders of each row, which is slow enough to be kept for names that need it.
    fn names_in_every_row(&self) -> Vec<String> {
        let expressions = Expressions::new(&self.environment);
        let mut names = Vec::new();
        for scope in matrix::combinations(&self.matrix).filter_map(|row| self.scope(&expressions, &row).ok()) {
            let vertex = self.root.get("vertex_shader").map(|name| Source::file(self, &scope, name));
            let sources = [Source::main(self, &scope)].into_iter().chain(vertex).flatten();
            names.extend(sources.filter_map(Source::into_file_name));
        }
        names.extend(self.environment.templates().map(|(name, _)| name.to_owned()));
        names.sort_unstable();
        names.dedup();
        names
    }
}
