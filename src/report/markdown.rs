//! `summary.md`, for a job's summary or a pull request's comment.

use std::io::Write;

use anyhow::Result;

use super::diagnostic::{blame, gist};
use super::overview::Overview;
use super::text::clipped;

/// GitHub takes 65,536 characters in a comment, and 1 MiB in a job's summary. Five tables make 60,000.
const TABLE_BYTES: usize = 12_000;
const TABLE_ROWS: usize = 50;
const CELL_CHARACTERS: usize = 200;

pub(super) fn write(overview: &Overview, out: &mut dyn Write) -> Result<()> {
    let mark = if overview.is_green() { "✅" } else { "❌" };
    writeln!(out, "# {mark} vkassay: {}\n", overview.headline())?;
    let counts: Vec<_> = overview.counts.iter().map(|(status, count)| format!("{count} {status}")).collect();
    writeln!(out, "{} of {} variants: {}", overview.records.len(), overview.manifest.selected, counts.join(", "))?;

    table(out, "Problems", ["problem"], overview.problems.iter().map(|problem| [code(problem)]))?;
    let groups = overview.unexpected.iter().map(|group| {
        let example = overview.records[group.members[0]];
        let lines =
            [Some(gist(example)), blame(example).map(|blame| format!("blame: {blame}")), Some(example.rerun.clone())];
        let message = lines.iter().flatten().map(|line| code(line)).collect::<Vec<_>>().join("<br>");
        [group.kind.clone(), code(&group.shared), group.extent.clone(), message]
    });
    table(out, "Unexpected", ["status", "shared", "variants", "example"], groups)?;
    for (title, reasons) in [("Known failures", &overview.known), ("Skips", &overview.skips)] {
        let rows = reasons
            .iter()
            .map(|(reason, members)| [members.len().to_string(), code(reason), code(&overview.records[members[0]].id)]);
        table(out, title, ["variants", "reason", "example"], rows)?;
    }
    let facts = overview.facts();
    table(out, "Run", ["of", "value"], facts.iter().map(|(name, value)| [name.to_string(), code(value)]))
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
fn code(text: &str) -> String {
    let text = clipped(text, CELL_CHARACTERS);
    if text.trim().is_empty() {
        return String::new();
    }
    let fence = "`".repeat(text.split(|character| character != '`').map(str::len).max().unwrap_or(0) + 1);
    // Renderers disagree on whether `\\|` ends a cell, so a backslash is kept apart from a pipe.
    format!("{fence} {} {fence}", text.replace("\\|", "\\ |").replace('|', "\\|"))
}
