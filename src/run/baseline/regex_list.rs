//! Reads deqp-runner's lists of skips and flakes: a regex a line, which may match anywhere in an id.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use aho_corasick::AhoCorasick;
use anyhow::{Context, Result, ensure};
use regex::{Regex, RegexSet};

use super::file::{File, Source, ends_in_status};
use crate::case::Variant;

/// A larger set outgrows the regex crate's limits, and its cache.
const REGEXES_IN_A_SET: usize = 100;

pub(super) struct RegexList {
    /// A long list is mostly plain ids. These are searched for in the id between two newlines, which
    /// stand for `^` and `$`.
    literals: AhoCorasick,
    literal_lines: Vec<Line>,
    sets: Vec<RegexSet>,
    regex_lines: Vec<Line>,
}

struct Line {
    pattern: String,
    place: String,
    reason: Arc<str>,
}

impl RegexList {
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let (mut literal_lines, mut regex_lines) = (Vec::new(), Vec::new());
        for path in paths {
            let file = File::read(&Source::Disk(path.clone()), false)?;
            for (number, line, above) in file.statements() {
                let place = format!("{}:{}", file.source, number + 1);
                let (text, reason) =
                    line.split_once(" #").map_or((line, above), |(text, why)| (text, why.trim().into()));
                let reason = if reason.is_empty() { format!("listed in {}", file.source).into() } else { reason };
                let text = text.trim();
                ensure!(
                    !ends_in_status(text),
                    "{place}: a list has a regex a line, and no status; is this file a baseline?"
                );
                match literal(text) {
                    Some(pattern) => literal_lines.push(Line { pattern, place, reason }),
                    None => regex_lines.push(Line { pattern: text.to_owned(), place, reason }),
                }
            }
        }
        let literals = AhoCorasick::new(literal_lines.iter().map(|line| &line.pattern))?;
        let sets = regex_lines.chunks(REGEXES_IN_A_SET).map(compile).collect::<Result<_>>()?;
        Ok(Self { literals, literal_lines, sets, regex_lines })
    }

    /// For each id that the list matches.
    pub fn reasons(&self, variants: &[Variant]) -> HashMap<String, String> {
        variants.iter().filter_map(|Variant { id, .. }| Some((id.clone(), self.find(id)?.reason.to_string()))).collect()
    }

    fn find(&self, id: &str) -> Option<&Line> {
        let literal = self.literals.find(&format!("\n{id}\n")).map(|found| &self.literal_lines[found.pattern()]);
        literal.or_else(|| {
            let mut sets = self.sets.iter().zip(self.regex_lines.chunks(REGEXES_IN_A_SET));
            let (set, lines) = sets.find(|(set, _)| set.is_match(id))?;
            set.matches(id).iter().next().map(|line| &lines[line])
        })
    }
}

/// As in deqp-runner, dots are plain in a line that has no other regex syntax.
fn literal(text: &str) -> Option<String> {
    let (start, rest) = text.strip_prefix('^').map_or(("", text), |rest| ("\n", rest));
    let (bare, end) = rest.strip_suffix('$').map_or((rest, ""), |bare| (bare, "\n"));
    let has_syntax = bare.contains(|character| r"\+*?()|[]{}^$".contains(character));
    let is_plain = !has_syntax && (bare == text || !bare.contains('.'));
    is_plain.then(|| [start, bare, end].concat())
}

fn compile(lines: &[Line]) -> Result<RegexSet> {
    RegexSet::new(lines.iter().map(|line| &line.pattern)).or_else(|error| {
        // A set's error does not say which of them is at fault.
        for line in lines {
            Regex::new(&line.pattern).with_context(|| line.place.clone())?;
        }
        Err(error).with_context(|| format!("{} and the lines after it", lines[0].place))
    })
}
