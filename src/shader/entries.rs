//! Finds a shader's compute and fragment entry points without a compiler, so that the supervisor can list them.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use rspirv::spirv::{ExecutionModel, MAGIC_NUMBER, Op};

use super::lexer::{self, Class};
use crate::plan::Stage;
use crate::spirv::raw_instructions;

#[derive(Clone, Debug, PartialEq)]
pub struct EntryPoint {
    pub name: String,
    pub stage: Stage,
}

/// Each entry point's word in an id. A SPIR-V name can hold anything, and can serve two stages.
pub fn labels(entries: &[EntryPoint]) -> Vec<String> {
    let mut seen = HashMap::<String, usize>::new();
    let label = |entry: &EntryPoint| {
        let plain = entry.name.replace(|letter: char| letter.is_ascii() && !letter.is_ascii_alphanumeric(), "_");
        match *seen.entry(plain.clone()).and_modify(|count| *count += 1).or_insert(1) {
            1 => plain,
            count => format!("{plain}.{count}"),
        }
    };
    entries.iter().map(label).collect()
}

/// The entry point of `theirs` that translates `entry` of `ours`. A compiler may have renamed it.
pub fn counterpart<'e>(entry: &EntryPoint, ours: &[EntryPoint], theirs: &'e [EntryPoint]) -> Option<&'e EntryPoint> {
    let is_alike = |other: &&EntryPoint| other.stage == entry.stage;
    let are_alone = [ours, theirs].iter().all(|entries| entries.iter().filter(is_alike).count() == 1);
    theirs.iter().filter(is_alike).find(|other| are_alone || other.name == entry.name)
}

pub fn of_wgsl(text: &str) -> Vec<EntryPoint> {
    let (mut entries, mut stage, mut previous) = (Vec::new(), None, "");
    for token in lexer::scan(text) {
        match (previous, token.text) {
            ("@", "compute") => stage = stage.or(Some(Stage::Compute)),
            ("@", "fragment") => stage = stage.or(Some(Stage::Fragment)),
            ("fn", name) if token.class == Class::Word => {
                entries.extend(stage.take().map(|stage| EntryPoint { name: name.into(), stage }));
            }
            (_, "{" | ";") => stage = None,
            _ => {}
        }
        previous = token.text;
    }
    entries
}

pub fn of_assembly(text: &str) -> Vec<EntryPoint> {
    static ENTRY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?m)^[^;"\n]*\bOpEntryPoint\s+(GLCompute|Fragment)\s+%\S+\s+"((?:[^"\\]|\\.)*)""#)
            .expect("the pattern is valid")
    });
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\\(.)").expect("the pattern is valid"));
    let entry = |found: regex::Captures| EntryPoint {
        name: ESCAPE.replace_all(&found[2], "$1").into(),
        stage: if &found[1] == "GLCompute" { Stage::Compute } else { Stage::Fragment },
    };
    ENTRY.captures_iter(text).map(entry).collect()
}

pub fn of_binary(bytes: &[u8]) -> Vec<EntryPoint> {
    let read = if bytes.starts_with(&MAGIC_NUMBER.to_be_bytes()) { u32::from_be_bytes } else { u32::from_le_bytes };
    let words: Vec<_> = bytes.as_chunks().0.iter().copied().map(read).collect();
    let entry = |(opcode, operands): (u32, &[u32])| {
        let [model, _, name @ ..] = operands else { return None };
        let stage = match ExecutionModel::from_u32(*model).filter(|_| opcode == Op::EntryPoint as u32)? {
            ExecutionModel::GLCompute => Stage::Compute,
            ExecutionModel::Fragment => Stage::Fragment,
            _ => return None,
        };
        let name = name.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
        Some(EntryPoint { name: String::from_utf8(name.collect()).ok()?, stage })
    };
    raw_instructions(&words).filter_map(entry).collect()
}

/// Assembly of several modules, cut down to the one with `entry`, or else the first. What comes before it
/// is blanked, so that its lines and offsets stay.
pub fn module_with(text: &str, entry: Option<&EntryPoint>) -> String {
    let modules = modules(text);
    let has_entry = |module: &&Range<usize>| of_assembly(&text[(*module).clone()]).iter().any(|it| Some(it) == entry);
    let module = modules.iter().find(has_entry).unwrap_or(&modules[0]);
    let blank = text[..module.start].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' });
    blank.chain(text[module.clone()].chars()).collect()
}

/// A module ends with its last function, since the comments after that belong to the next. Never empty.
fn modules(text: &str) -> Vec<Range<usize>> {
    static MARK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^[ \t]*Op(FunctionEnd|MemoryModel)\b.*\n?").expect("the pattern is valid"));
    let (mut starts, mut last_end) = (vec![0], None);
    for mark in MARK.captures_iter(text) {
        match &mark[1] {
            "FunctionEnd" => last_end = Some(mark.get_match().end()),
            _ => starts.extend(last_end.take()),
        }
    }
    let ends = starts[1..].iter().copied().chain([text.len()]);
    starts.iter().zip(ends).map(|(&start, end)| start..end).collect()
}
