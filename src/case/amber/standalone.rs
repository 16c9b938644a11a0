//! Copies a script, and the files that it reads, into one folder.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::rc::Rc;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{Case, lower};
use crate::case::files::Location;
use crate::case::includes::{self, Spliced};

/// A command up to the name of its file, and that name with or without quotes. A `\` continues a line.
static FILE: LazyLock<Regex> = LazyLock::new(|| {
    let (command, gap) = (r"^[ \t]*(?:SHADER|BUFFER|IMAGE)\b(?:[^#\n]|\\\n)*", r"(?:[ \t]|\\\n)+");
    Regex::new(&format!(r#"(?m)({command}{gap}FILE{gap}(?:(?:TEXT|BINARY|PNG){gap})?)(?:"([^"\n]*)"|([^\s#]+))"#))
        .expect("the pattern is valid")
});

fn file_name<'t>(found: &Captures<'t>) -> &'t str {
    found.get(2).or(found.get(3)).map_or("", |name| name.as_str())
}

/// The text of the file, if the command takes it for GLSL.
fn glsl(found: &Captures, file: &Location) -> Option<String> {
    found[1].split_whitespace().any(|word| word == "GLSL").then(|| file.read_text().ok())?.map(|text| text.text)
}

impl Case {
    /// Parsing would fill every buffer, which is too slow for the supervisor.
    pub fn referred_files(&self) -> Vec<Location> {
        let (mut files, mut included, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        let mut visit = |file: &Location| seen.insert(file.name()).then(|| included.push(file.clone())).is_some();
        includes::visit_all(&self.file.text, &self.location, &mut visit);
        for found in FILE.captures_iter(&self.file.text) {
            let Some(file) = self.location.find(file_name(&found)) else { continue };
            includes::visit_all(&glsl(&found, &file).unwrap_or_default(), &file, &mut visit);
            files.push(file);
        }
        [files, included].concat()
    }

    /// Its text, and each of those files under a plain name. Amber has no `#include`, so none is left in either.
    pub fn with_files(&self) -> (String, Vec<(String, Vec<u8>)>) {
        let (script, mut files) = (self.text_with_includes(), Vec::new());
        let text = FILE.replace_all(&script, |found: &Captures| {
            let name = file_name(found);
            let read = |file: Location| match glsl(found, &file).and_then(|text| Spliced::new(&text, &file)) {
                Some(spliced) => Some(spliced.text.into_bytes()),
                None => Some(file.read().ok()?.into_owned()),
            };
            let Some(bytes) = self.location.find(name).and_then(read) else { return found[0].to_owned() };
            let extension = Path::new(name).extension().and_then(|it| it.to_str());
            let extension = extension.filter(|it| it.chars().all(|letter| letter.is_ascii_alphanumeric()));
            let plain = format!("input{}.{}", files.len(), extension.unwrap_or("data"));
            files.push((plain.clone(), bytes));
            format!("{}{plain}", &found[1])
        });
        (text.into_owned(), files)
    }

    fn text_with_includes(&self) -> String {
        let mut text = self.file.text.clone();
        let script = includes::is_in(&text).then(|| self.parse().ok()).flatten();
        let shaders = script.iter().flat_map(|script| &script.shaders).filter_map(|it| lower::excerpt(&it.code));
        let inline = shaders.filter(|excerpt| excerpt.spliced.is_some() && Rc::ptr_eq(&excerpt.file, &self.file));
        for excerpt in BTreeMap::from_iter(inline.map(|excerpt| (excerpt.span.start, excerpt))).into_values().rev() {
            text.replace_range(excerpt.span.clone(), excerpt.text());
        }
        text
    }
}
