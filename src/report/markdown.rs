//! `summary.md`, for a job's summary or a pull request's comment.

use std::io::Write;

use anyhow::Result;

use super::diagnostic::{blame, gist};
use super::litmus::{self, rounded};
use super::overview::Overview;
use super::unchecked;
use crate::os::top_frame;
use crate::plan::Evidence;
use crate::results::text::clipped;
use crate::results::{Record, Status, driver_line};

/// GitHub takes 65,536 characters in a comment, and 1 MiB in a job's summary. Nine tables make 63,000.
const TABLE_BYTES: usize = 7_000;
const TABLE_ROWS: usize = 50;
const CELL_CHARACTERS: usize = 200;
/// With its stress parameters, a litmus test's command is longer than a cell.
const COMMAND_CHARACTERS: usize = 600;
const SHOWN_OUTCOMES: usize = 4;

pub(super) fn write(overview: &Overview, out: &mut dyn Write) -> Result<()> {
    let mark = if overview.is_green() { "✅" } else { "❌" };
    writeln!(out, "# {mark} vkassay: {}\n", overview.headline())?;
    let counts: Vec<_> = overview.counts.iter().map(|(status, count)| format!("{count} {status}")).collect();
    if overview.manifest.refusal.is_none() {
        writeln!(out, "{} of {} variants: {}", overview.records.len(), overview.manifest.selected, counts.join(", "))?;
    }
    if let Some(note) = overview.manifest.compile_only_note().filter(|_| overview.manifest.refusal.is_none()) {
        writeln!(out, "\nCompile only: {note}.")?;
    }
    if let Some(total) = overview.unchecked_total() {
        writeln!(out, "\nUnchecked: {total}.")?;
    }

    table(out, "Problems", ["problem"], overview.problems.iter().map(|problem| [code(problem)]))?;
    let bugs = overview.bugs.iter().map(|(bug, members)| {
        let lines =
            [Some(code(&bug.title)), bug.output.as_deref().map(code), Some(code(&format!("{}/README.md", bug.folder)))];
        let known = if bug.known { ", known" } else { "" };
        let about = Vec::from_iter(lines.into_iter().flatten()).join("<br>");
        [bug.rank.to_string(), about, format!("{}{known}", members.len()), bug.blame.to_string()]
    });
    table(out, "Bugs", ["rank", "bug", "variants", "blame"], bugs)?;
    let groups = overview.unexpected.iter().map(|group| {
        let example = overview.records[group.members[0]];
        let at = top_frame(&example.outcome.stack).map(|frame| format!("at: {frame}"));
        let output = driver_line(&example.outcome).map(|line| format!("output: {line}"));
        let lines = [Some(gist(example)), output, at, blame(example).map(|blame| format!("blame: {blame}"))];
        let lines = lines.iter().flatten().map(|line| code(line));
        let message = lines.chain([code_within(&example.rerun, COMMAND_CHARACTERS)]).collect::<Vec<_>>().join("<br>");
        [group.kind.clone(), code(&group.shared), extent(&group.extent), message]
    });
    table(out, "Unexpected", ["status", "shared", "variants", "example"], groups)?;
    for (title, reasons) in [("Known failures", &overview.known), ("Skips", &overview.skips)] {
        let rows = reasons
            .iter()
            .map(|(reason, members)| [members.len().to_string(), code(reason), code(&overview.records[members[0]].id)]);
        table(out, title, ["variants", "reason", "example"], rows)?;
    }
    let dormant = overview.dormant.iter().map(|&index| overview.records[index]);
    let rows = dormant.map(|record| [code(&record.id), code(record.known.as_deref().unwrap_or_default())]);
    table(out, "Known failures that did not occur", ["variant", "reason"], rows)?;
    let mut partial: Vec<_> = overview.unchecked().collect();
    partial.sort_by(|one, other| unchecked::largest_share_first(one.1, other.1));
    let rows = partial.into_iter().map(|(record, part)| {
        let why = record.outcome.notes.first().map(|note| code(note)).unwrap_or_default();
        [code(&record.id), record.status.to_string(), format!("{} of {}", part.values, part.of), why]
    });
    table(out, unchecked::TITLE, ["variant", "result", "unchecked values", "note"], rows)?;
    // The table is cut short, so failures come first, and then the passes that say least.
    let mut tests: Vec<_> = overview.litmus().collect();
    tests.sort_by_key(|(record, evidence)| {
        (record.status == Status::Pass, !record.is_dormant(), evidence.twin_sightings)
    });
    let headings = ["variant", "result", "instances", "a second", "chance", "outcomes"];
    table(out, "Litmus tests", headings, tests.into_iter().map(|(record, evidence)| litmus_row(record, evidence)))?;
    let facts = overview.facts();
    table(out, "Run", ["of", "value"], facts.iter().map(|(name, value)| [name.to_string(), code(value)]))
}

/// It can name axis values, which are foreign text.
fn extent(text: &str) -> String {
    if text.chars().all(|letter| letter.is_ascii_alphanumeric() || ", ".contains(letter)) {
        text.into()
    } else {
        code(text)
    }
}

fn litmus_row(record: &Record, evidence: &Evidence) -> [String; 6] {
    let mut result = vec![record.status.to_string()];
    result.extend(litmus::is_weak_pass(record).then(|| format!("**{}**", litmus::WEAK)));
    result.extend(record.is_dormant().then(|| "but known to fail".to_owned()));
    let chance = if record.status == Status::Pass { litmus::chance(evidence) } else { String::new() };
    let outcomes = litmus::outcomes(evidence);
    let line = |(outcome, count, is_forbidden): &(String, u64, bool)| {
        format!("{} {}{}", code(outcome), rounded(*count as f64), if *is_forbidden { " **forbidden**" } else { "" })
    };
    let mut lines: Vec<_> = outcomes.iter().take(SHOWN_OUTCOMES).map(line).collect();
    lines.extend((outcomes.len() > SHOWN_OUTCOMES).then(|| format!("and {} more", outcomes.len() - SHOWN_OUTCOMES)));
    let [instances, rate] = [evidence.instances as f64, evidence.rate()].map(rounded);
    [code(&record.id), result.join(", "), instances, rate, chance, lines.join("<br>")]
}

fn table<const N: usize>(
    out: &mut dyn Write,
    title: &str,
    headings: [&str; N],
    rows: impl ExactSizeIterator<Item = [String; N]>,
) -> Result<()> {
    let mut left = rows.len();
    if left == 0 {
        return Ok(());
    }
    let mut text = format!("\n## {title}\n\n| {} |\n|{}\n", headings.join(" | "), "---|".repeat(N));
    for row in rows.take(TABLE_ROWS) {
        let line = format!("| {} |\n", row.join(" | "));
        if text.len() + line.len() > TABLE_BYTES {
            break;
        }
        text += &line;
        left -= 1;
    }
    if left > 0 {
        text += &format!("\nAnd {left} more, in `index.html`.\n");
    }
    Ok(out.write_all(text.as_bytes())?)
}

/// In a code span, nothing is a tag, a link or a mention. A table's cell still ends at a bare pipe.
pub fn code(text: &str) -> String {
    code_within(text, CELL_CHARACTERS)
}

fn code_within(text: &str, characters: usize) -> String {
    let text = clipped(text, characters);
    if text.trim().is_empty() {
        return String::new();
    }
    let fence = "`".repeat(text.split(|character| character != '`').map(str::len).max().unwrap_or(0) + 1);
    // Renderers disagree on whether `\\|` ends a cell, so a backslash is kept apart from a pipe.
    format!("{fence} {} {fence}", text.replace("\\|", "\\ |").replace('|', "\\|"))
}
