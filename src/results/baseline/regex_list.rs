//! Reads deqp-runner's lists of skips and flakes: a regex a line, which may match anywhere in an id.
//!
//! Ids can hold regex syntax, as in `op=+`. A line that spells an id, or whole segments of one, is plain text.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use aho_corasick::AhoCorasick;
use anyhow::{Context, Result, ensure};
use regex::{Regex, RegexSet};

use super::file::{File, Source, ends_in_status};
use crate::case::Variant;

/// A larger set outgrows the regex crate's limits, and its cache.
const REGEXES_IN_A_SET: usize = 100;
/// In one line, of those that are tried as part of an id.
const MAX_COMMENT_MARKS: usize = 8;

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
    /// `known_ids` are all that a line may spell, selected or not. It is called only if a line needs them.
    pub fn read(paths: &[PathBuf], known_ids: impl FnOnce() -> Vec<String>) -> Result<Self> {
        let files = paths.iter().map(|path| File::read(&Source::Disk(path.clone()), false));
        let files = files.collect::<Result<Vec<_>>>()?;
        let statements = || files.iter().flat_map(|file| file.statements().map(move |statement| (file, statement)));
        let unclear =
            statements().flat_map(|(_, (_, line, _))| readings(line)).flat_map(|(text, _)| [text, anchored(text).1]);
        let spelled = spelled_ids(unclear.filter(|text| !is_plain(text)).collect(), known_ids)?;

        let (mut literal_lines, mut regex_lines) = (Vec::new(), Vec::new());
        for (file, (number, line, above)) in statements() {
            let place = format!("{}:{}", file.source, number + 1);
            let is_id = |text| spelled.contains(text) || spelled.contains(anchored(text).1);
            let id = readings(line).filter(|&(text, _)| is_id(text)).last();
            let (text, beside) = id.or_else(|| readings(line).next()).unwrap_or_default();
            let reason = beside.map_or(above, Arc::from);
            let reason = if reason.is_empty() { format!("listed in {}", file.source).into() } else { reason };
            ensure!(
                id.is_some() || !ends_in_status(text),
                "{place}: a list has one regex per line, and no status; is this file a baseline?"
            );
            // As in deqp-runner, dots are plain in a line that has no other regex syntax.
            let (start, bare, end) = if spelled.contains(text) { ("", text, "") } else { anchored(text) };
            if id.is_some() || !bare.contains(is_syntax) && (bare == text || !bare.contains('.')) {
                literal_lines.push(Line { pattern: [start, bare, end].concat(), place, reason });
            } else {
                regex_lines.push(Line { pattern: text.to_owned(), place, reason });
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

/// Each way to split a line into a pattern and a comment, the shortest pattern first. Only an id can hold ` #`.
fn readings(line: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    let splits = line.match_indices(" #").map(|(at, mark)| (line[..at].trim(), Some(line[at + mark.len()..].trim())));
    splits.take(MAX_COMMENT_MARKS).chain([(line.trim(), None)])
}

/// The text between `^` and `$`, with a newline for each of them that it has.
fn anchored(text: &str) -> (&'static str, &str, &'static str) {
    let (start, rest) = text.strip_prefix('^').map_or(("", text), |rest| ("\n", rest));
    let (bare, end) = rest.strip_suffix('$').map_or((rest, ""), |bare| (bare, "\n"));
    (start, bare, end)
}

fn is_syntax(character: char) -> bool {
    r"\+*?()|[]{}^$".contains(character)
}

/// Whether it means the same whether or not it is an id.
fn is_plain(text: &str) -> bool {
    !text.contains(is_syntax) && !text.contains(" #") && !ends_in_status(text)
}

/// Those of `texts` that are whole segments of some id.
fn spelled_ids(texts: Vec<&str>, ids: impl FnOnce() -> Vec<String>) -> Result<HashSet<&str>> {
    if texts.is_empty() {
        return Ok(HashSet::new());
    }
    let search = AhoCorasick::new(texts.iter().map(|text| format!("/{}/", text.trim_matches('/'))))?;
    let mut found = HashSet::new();
    for id in ids() {
        found.extend(search.find_overlapping_iter(&format!("/{id}/")).map(|it| texts[it.pattern().as_usize()]));
    }
    Ok(found)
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
