//! Writes one variant as a case of its own, with its templates and lowerings filled in.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use crate::case::toml::build;
use crate::case::toml::syntax::{Node, Tree, Value};
use crate::case::toml::template::{Case, EVALUATED, Expressions, SWEEP, Scope, Source, jinja};
use crate::case::{Problem, Standalone};
use crate::plan::Number;

impl Case {
    pub fn standalone(&self, choices: &[(&str, &str)]) -> Result<Standalone, Problem> {
        let expressions = Expressions::new(&self.environment);
        let (scope, lowering) = self.choose(&expressions, choices)?;
        let mut files = Vec::new();
        let mut keep = |name: String, source: Source| {
            files.push((name.clone(), source.bytes().to_vec()));
            self.string(name)
        };
        let mut entries = Vec::new();
        if self.root.get("litmus").is_none() {
            let main = Source::main(self, &scope)?;
            entries.push(("shader", keep(format!("shader.{}", main.extension()), main)));
        }
        if let Some(name) = self.root.get("vertex_shader") {
            let vertex = Source::file(self, &scope, name)?;
            entries.push(("vertex_shader", keep(format!("vertex.{}", vertex.extension()), vertex)));
        }
        entries.extend(self.fixed_lowering(&scope, &choices[self.matrix.len()..])?.map(|table| ("lowering", table)));
        for (name, key, value) in self.root.entries()? {
            match name {
                "shader" | "source" | "vertex_shader" | "where" | "matrix" | "define" | "lowering" => {}
                SWEEP => {
                    let mut names = Vec::new();
                    for name in scope.render(value)?.get("translations").and_then(Node::as_list).into_iter().flatten() {
                        let file = Path::new(name.string()?).file_name().unwrap_or_default().to_string_lossy();
                        let plain = format!("translation{}-{file}", names.len());
                        let given = name.string()?;
                        let found = self.location.locate(given).map_err(|miss| name.error(miss.describe(given)))?;
                        files.push((plain.clone(), found.read()?.into_owned()));
                        names.push(self.string(plain));
                    }
                    let list = (!names.is_empty()).then(|| ("translations", key.with(Value::List(names))));
                    entries.push((name, self.table(list)));
                }
                // A key that only other rows of the matrix give a value would be a mistake here.
                "expect" => {
                    let keys = build::keys(self, &scope, &lowering).unwrap_or_default();
                    entries.push((name, keys.without_idle(&scope.render(value)?)));
                }
                _ => entries.push((name, scope.render(value)?)),
            }
        }

        let mut used = Words::new();
        entries
            .iter()
            .filter(|(name, _)| EVALUATED.contains(name))
            .for_each(|(_, node)| collect_words(node, &mut used));
        let mut defined = Vec::new();
        for (name, value) in scope.values() {
            let Some(members) = used.get(name) else { continue };
            let mut value = jinja::to_data(value, &self.root)?;
            // A row also holds the pieces of the shader.
            if let Value::Table(entries) = &mut value.value
                && !members.contains("")
            {
                entries.retain(|(key, _)| key.as_str().is_some_and(|key| members.contains(key)));
            }
            defined.push((name, definition(value)));
        }
        if !defined.is_empty() {
            entries.insert(0, ("define", self.table(defined)));
        }
        Ok(Standalone { case: Tree::of(&self.table(entries))?.print(), files })
    }

    /// `chosen` holds a value for each list of `[lowering]`, and for the default `discard` axis.
    fn fixed_lowering(&self, scope: &Scope, chosen: &[(&str, &str)]) -> Result<Option<Node>, Problem> {
        let mut fixed = Vec::new();
        for (name, _, value) in self.root.get("lowering").map(Node::entries).transpose()?.into_iter().flatten() {
            if value.as_list().is_none() {
                fixed.push((name, scope.render(value)?));
            }
        }
        for &(name, value) in chosen {
            let number = value.parse().map(|int| self.root.with(Value::Number(Number::Int(int))));
            fixed.push((name, number.unwrap_or_else(|_| self.string(value.into()))));
        }
        Ok((!fixed.is_empty()).then(|| self.table(fixed)))
    }

    fn string(&self, text: String) -> Node {
        self.root.with(Value::String(text))
    }

    fn table<'a>(&self, entries: impl IntoIterator<Item = (&'a str, Node)>) -> Node {
        self.root.with(Value::Table(entries.into_iter().map(|(name, it)| (self.string(name.into()), it)).collect()))
    }
}

/// Each word that may be a name in an expression, with the members that follow it. An empty one is a use of the whole.
type Words = HashMap<String, HashSet<String>>;

/// From the strings, and from the indices in keys.
fn collect_words(node: &Node, words: &mut Words) {
    fn add(text: &str, words: &mut Words) {
        for path in text.split(|letter: char| !letter.is_alphanumeric() && !matches!(letter, '_' | '.')) {
            for (word, member) in path.split('.').zip(path.split('.').skip(1).chain([""])) {
                words.entry(word.into()).or_default().insert(member.into());
            }
        }
    }
    match &node.value {
        Value::String(text) => add(text, words),
        Value::List(items) => items.iter().for_each(|item| collect_words(item, words)),
        Value::Table(entries) => {
            for (key, value) in entries {
                add(key.as_str().and_then(|key| key.split_once('[')).map_or("", |(_, indices)| indices), words);
                collect_words(value, words);
            }
        }
        Value::None | Value::Bool(_) | Value::Number(_) => {}
    }
}

/// In `[define]` a string is an expression, and only an expression can give `none`.
fn definition(value: Node) -> Node {
    if value.as_str().is_some() || holds_none(&value) { value.with(Value::String(expression(&value))) } else { value }
}

fn holds_none(node: &Node) -> bool {
    match &node.value {
        Value::None => true,
        Value::List(items) => items.iter().any(holds_none),
        Value::Table(entries) => entries.iter().any(|(_, value)| holds_none(value)),
        Value::Bool(_) | Value::Number(_) | Value::String(_) => false,
    }
}

fn expression(node: &Node) -> String {
    match &node.value {
        Value::None => "none".into(),
        Value::Bool(boolean) => boolean.to_string(),
        Value::Number(Number::Int(int)) => int.to_string(),
        Value::Number(Number::Float(float)) if float.is_finite() => format!("{float:?}"),
        Value::Number(Number::Float(float)) => format!("('{float}' | float)"),
        Value::String(text) => serde_json::Value::from(text.as_str()).to_string(),
        Value::List(items) => format!("[{}]", items.iter().map(expression).collect::<Vec<_>>().join(", ")),
        Value::Table(entries) => {
            let entries = entries.iter().map(|(key, value)| format!("{}: {}", expression(key), expression(value)));
            format!("{{ {} }}", entries.collect::<Vec<_>>().join(", "))
        }
    }
}
