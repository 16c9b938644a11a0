//! Finds a shader's compute and fragment entry points without a compiler, so that the supervisor can list them.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use rspirv::spirv::{ExecutionModel, MAGIC_NUMBER, Op};

use crate::case::Problem;
use crate::case::files::Location;
use crate::plan::Stage;
use crate::shader::Language;
use crate::spirv::raw_instructions;

#[derive(Clone, Debug, PartialEq)]
pub(in crate::case) struct EntryPoint {
    pub name: String,
    pub stage: Stage,
}

pub(in crate::case) fn of_file(file: &Location) -> Result<Vec<EntryPoint>, Problem> {
    Ok(match Language::of_file(&file.name()) {
        Some(Language::Wgsl) => of_wgsl(&file.read_text()?.text),
        Some(Language::Assembly) => of_assembly(&file.read_text()?.text),
        _ => of_binary(&file.read()?),
    })
}

/// Each entry point's word in an id. A SPIR-V name can hold anything, and can serve two stages.
pub(super) fn labels(entries: &[EntryPoint]) -> Vec<String> {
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
pub(in crate::case) fn counterpart<'e>(
    entry: &EntryPoint,
    ours: &[EntryPoint],
    theirs: &'e [EntryPoint],
) -> Option<&'e EntryPoint> {
    let is_alike = |other: &&EntryPoint| other.stage == entry.stage;
    let are_alone = [ours, theirs].iter().all(|entries| entries.iter().filter(is_alike).count() == 1);
    theirs.iter().filter(is_alike).find(|other| are_alone || other.name == entry.name)
}

fn of_wgsl(text: &str) -> Vec<EntryPoint> {
    static ENTRY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"@\s*(compute|fragment)\b[^{;]*?\bfn\s+([\p{XID_Start}_]\p{XID_Continue}*)")
            .expect("the pattern is valid")
    });
    let entry = |found: regex::Captures| EntryPoint {
        name: found[2].into(),
        stage: if &found[1] == "compute" { Stage::Compute } else { Stage::Fragment },
    };
    ENTRY.captures_iter(&without_comments(text)).map(entry).collect()
}

const LINE_BREAKS: [char; 7] = ['\n', '\u{b}', '\u{c}', '\r', '\u{85}', '\u{2028}', '\u{2029}'];

/// WGSL's block comments nest.
fn without_comments(mut text: &str) -> String {
    let (mut code, mut depth) = (String::new(), 0_usize);
    while let Some(letter) = text.chars().next() {
        let len = match text.as_bytes() {
            [b'/', b'/', ..] if depth == 0 => text.find(LINE_BREAKS).unwrap_or(text.len()),
            [b'/', b'*', ..] => {
                depth += 1;
                2
            }
            [b'*', b'/', ..] if depth > 0 => {
                depth -= 1;
                code.push(' ');
                2
            }
            _ => {
                code.extend((depth == 0).then_some(letter));
                letter.len_utf8()
            }
        };
        text = &text[len..];
    }
    code
}

fn of_assembly(text: &str) -> Vec<EntryPoint> {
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

fn of_binary(bytes: &[u8]) -> Vec<EntryPoint> {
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
pub(in crate::case) fn module_with(text: &str, entry: Option<&EntryPoint>) -> String {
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
