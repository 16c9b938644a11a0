//! A case in the form that the passes edit.

use anyhow::{Result, ensure};
use indexmap::IndexMap;

use super::shader::{self, Language};
use crate::case::{Standalone, Tree};
use crate::plan::Number;

pub const EXPECT: &str = "expect";
pub const ASSUMES: &str = "assumes";
const ORIGIN: &str = "Reduced from ";
const REFERENCE: &str = "reference";
pub const SHADER_KEYS: [&str; 2] = ["shader", "vertex_shader"];
/// A table with any of these holds rules. Any other holds members.
#[rustfmt::skip]
const RULES: &[&str] = &[
    "all", "each", "data", "len", "random", "size", "format", "mips", "samples", "filter", "address", "compare",
    "one_of", "min", "max", "sum", "permutation", "near",
];

#[derive(Clone)]
pub struct Candidate {
    /// Each key of `[init]` and `[expect]` names one part, so that it can go alone.
    pub case: Tree,
    pub shaders: Vec<Shader>,
}

#[derive(Clone)]
pub struct Shader {
    pub file: String,
    pub language: Language,
    pub text: String,
}

impl Candidate {
    /// `assembly` gives the text of a shader that is neither WGSL nor assembly.
    pub fn new(original: &Standalone, id: &str, mut assembly: impl FnMut(&str) -> Result<String>) -> Result<Self> {
        let (mut case, mut shaders) = (Tree::parse(&original.case)?, Vec::new());
        for key in SHADER_KEYS {
            let Some(Tree::String(named)) = case.get(&[key]) else { continue };
            let Some((file, bytes)) = original.files.iter().find(|(file, _)| file == named) else { continue };
            let (file, language, text) = match file.rsplit_once('.').unwrap_or((file, "")) {
                (_, "wgsl") => (file.clone(), Language::Wgsl, str::from_utf8(bytes)?.to_owned()),
                (_, "spvasm") => (file.clone(), Language::SpirvAssembly, str::from_utf8(bytes)?.to_owned()),
                (stem, _) => (format!("{stem}.spvasm"), Language::SpirvAssembly, assembly(file)?),
            };
            case.put(&[key], Some(Tree::String(file.clone())));
            shaders.push(Shader { file, language, text: shader::tidy(language, &text) });
        }
        ensure!(!shaders.is_empty(), "a litmus test has no shader of its own to shrink; `vkassay repro` packs it");
        // A reduction that goes on keeps the name of the first original.
        if !matches!(case.get(&["about"]), Some(Tree::String(about)) if about.starts_with(ORIGIN)) {
            case.put(&["about"], Some(Tree::String(format!("{ORIGIN}{id}."))));
        }
        case.put(&["sweep"], None);
        for table in ["init", EXPECT] {
            if let Some(Tree::Table(entries)) = case.get(&[table]) {
                let mut flat = IndexMap::new();
                entries.iter().for_each(|(key, value)| flatten(key.clone(), value, &mut flat));
                case.put(&[table], Some(Tree::Table(flat)));
            }
        }
        Ok(Self { case, shaders })
    }

    pub fn expected(&self) -> Vec<String> {
        self.case.get(&[EXPECT]).map(Tree::keys).unwrap_or_default()
    }

    /// Whether it expects anything but the reference's values.
    pub fn has_own_rules(&self) -> bool {
        self.expected().iter().any(|key| self.case.get(&[EXPECT, key]) != Some(&Tree::String(REFERENCE.into())))
    }

    /// Expecting the reference's values of the whole variables that it checks, or else of the very parts.
    pub fn with_reference_values(&self, are_whole: bool) -> Self {
        let keys = self.expected();
        let keys = keys.iter().map(|key| if are_whole { variable_of(key) } else { key });
        let mut new = self.clone();
        new.case
            .put(&[EXPECT], Some(Tree::Table(keys.map(|key| (key.into(), Tree::String(REFERENCE.into()))).collect())));
        new.case.put(&[ASSUMES], None);
        new
    }

    pub fn without_expectations(&self) -> Self {
        let mut new = self.clone();
        [EXPECT, ASSUMES].into_iter().for_each(|key| new.case.put(&[key], None));
        new
    }

    /// With `expect` in place of its own. Only a sweep may expect nothing.
    pub fn standalone(&self, expect: Option<IndexMap<String, Tree>>) -> Standalone {
        let mut case = self.case.clone();
        if let Some(expect) = expect {
            case.put(&[EXPECT], Some(Tree::Table(expect)));
        }
        for table in ["define", "lowering", "init", "target", EXPECT] {
            if case.get(&[table]).is_some_and(|table| table.keys().is_empty()) {
                case.put(&[table], None);
            }
        }
        if case.get(&[EXPECT]).is_none() {
            case.put(&["sweep"], Some(Tree::Table(IndexMap::new())));
        }
        let files = self.shaders.iter().map(|shader| (shader.file.clone(), shader.text.clone().into_bytes()));
        Standalone { case: case.print(), files: files.collect() }
    }

    pub fn set_timeout(&mut self, seconds: f64) {
        self.case.put(&["timeout"], Some(Tree::Number(Number::Float(seconds))));
    }

    pub fn fingerprint(&self) -> u128 {
        let mut hasher = xxhash_rust::xxh3::Xxh3::new();
        hasher.update(self.case.print().as_bytes());
        self.shaders.iter().for_each(|shader| hasher.update(shader.text.as_bytes()));
        hasher.digest128()
    }

    pub fn lines(&self) -> usize {
        self.shaders.iter().map(|shader| shader.text.lines().count()).sum()
    }
}

fn flatten(key: String, value: &Tree, into: &mut IndexMap<String, Tree>) {
    match value {
        Tree::Table(members) if !members.is_empty() && !members.keys().any(|key| RULES.contains(&key.as_str())) => {
            members.iter().for_each(|(member, value)| flatten(format!("{key}.{member}"), value, into));
        }
        _ => drop(into.insert(key, value.clone())),
    }
}

fn variable_of(key: &str) -> &str {
    let start = if key.starts_with("target.") { "target.".len() } else { 0 };
    key[start..].find(['.', '[']).map_or(key, |end| &key[..start + end])
}
