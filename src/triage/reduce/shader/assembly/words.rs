//! The tokens of assembly text: splitting, size and formatting.

use std::ops::Range;
use std::sync::LazyLock;

use indexmap::IndexSet;
use regex::Regex;

use super::{Edit, Listing};

/// The column of opcodes, as spirv-dis has it.
const INDENT: usize = 15;

#[derive(Clone, Copy, Debug)]
pub(super) struct Word<'t> {
    pub text: &'t str,
    pub start: usize,
}

impl Word<'_> {
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    pub fn is_opcode(&self) -> bool {
        matches!(self.text.as_bytes(), [b'O', b'p', b'A'..=b'Z', ..])
    }
}

pub(super) fn words(text: &str) -> impl Iterator<Item = Word<'_>> {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#";.*|"(?s:[^"\\]|\\.)*"|[^\s;]+"#).expect("the pattern is valid"));
    let all = WORD.find_iter(text).map(|found| Word { text: found.as_str(), start: found.start() });
    all.filter(|word| !word.text.starts_with(';'))
}

/// The weights let any result become a new constant, and a loop a switch with the constant that it needs.
pub(in super::super) fn size(text: &str) -> u64 {
    let weigh = |word: Word<'_>| match word.text {
        "OpConstantNull" | "OpUnreachable" => 10,
        "OpBranch" | "OpReturn" | "OpReturnValue" => 50,
        "OpLoopMerge" => 1000,
        _ if word.is_opcode() => 100,
        other => {
            1 + other
                .parse::<u64>()
                .map_or(0, |number| (2 * u128::from(number)).max(2).saturating_sub(1).ilog2().into())
        }
    };
    words(text).map(weigh).sum()
}

/// Numbers the ids that have no name from 1, without the gaps that removals leave.
pub(super) fn renumber(text: &str) -> Vec<Edit> {
    let is_numbered = |word: &Word| word.text.strip_prefix('%').is_some_and(|id| id.parse::<u32>().is_ok());
    let mut ids = IndexSet::new();
    let renamed = words(text).filter(is_numbered).map(|word| (word, format!("%{}", ids.insert_full(word.text).0 + 1)));
    let edits: Vec<_> =
        renamed.filter(|(word, new)| word.text != new).map(|(it, new)| Edit::replace(it.range(), new)).collect();
    Vec::from_iter((!edits.is_empty()).then(|| Edit::all(edits)))
}

/// Keeps the comment that gives the version, which the assembler reads.
pub(in super::super) fn tidy(text: &str) -> String {
    let is_version = |line: &&str| line.strip_prefix(';').is_some_and(|rest| rest.trim_start().starts_with("Version:"));
    let mut result = text.lines().map(str::trim).find(is_version).map_or(String::new(), |line| format!("{line}\n"));
    for instruction in Listing::parse(text).instructions {
        let start = instruction.result.map_or(String::new(), |id| format!("{id} = "));
        let gap = if instruction.opcode == "OpFunction" { "\n" } else { "" };
        result += &format!("{gap}{start:>INDENT$}{}", instruction.opcode);
        result.extend(instruction.operands.iter().flat_map(|operand| [" ", operand.text]));
        result.push('\n');
    }
    result
}
