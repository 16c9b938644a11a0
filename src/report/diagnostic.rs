//! Words an unexpected result as a compiler would.
//!
//! ```text
//! fail: atomics/ticket
//!   counter: expected 257, got 256
//!     --> ticket.toml:13:1
//!      |
//!   13 | counter = 257
//!      | ^^^^^^^
//!   about: Every invocation draws a different ticket.
//!   rerun: vkassay run atomics/ticket
//! ```

use console::{measure_text_width, style};

use super::{inert_line, inert_lines, picture};
use crate::plan::Place;
use crate::run::{Outcome, Status, difference};

/// The records keep all mismatches, and more of the output.
const SHOWN_MISMATCHES: usize = 8;
const SHOWN_OUTPUT_LINES: usize = 20;

pub fn diagnostic(id: &str, status: Status, outcome: &Outcome, rerun: Option<&str>) -> String {
    let mut lines = Vec::new();
    if outcome.mismatches.is_empty() {
        lines.extend(inert_lines(&outcome.message).lines().map(str::to_owned));
        lines.extend(outcome.place.iter().flat_map(quotation));
    }
    for mismatch in outcome.mismatches.iter().take(SHOWN_MISMATCHES) {
        lines.extend(inert_lines(&difference(mismatch)).lines().map(|line| style(line).bold().to_string()));
        if let Some(place) = &mismatch.place {
            lines.push(format!("  {} {}", style("-->").blue(), inert_line(&place.to_string())));
            lines.extend(quotation(place));
        }
        lines.extend(mismatch.picture.iter().flat_map(picture::grids));
    }
    if outcome.mismatches.len() > SHOWN_MISMATCHES {
        lines.push(format!("and {} more mismatches", outcome.mismatches.len() - SHOWN_MISMATCHES));
    }

    let mut note = |label: &str, text: &str| lines.push(format!("{} {text}", style(format!("{label}:")).cyan()));
    let output = inert_lines(&outcome.output);
    for line in output.lines().skip(output.lines().count().saturating_sub(SHOWN_OUTPUT_LINES)) {
        note("output", line);
    }
    let notes = [
        ("about", Some(outcome.about.trim())),
        ("spec", outcome.spec.as_deref()),
        ("bug", outcome.bug.as_deref()),
        ("rerun", rerun),
    ];
    for (label, text) in notes {
        if let Some(text) = text.filter(|text| !text.is_empty()) {
            note(label, &inert_line(text));
        }
    }

    let body: String = lines.iter().map(|line| format!("  {}\n", line.trim_end())).collect();
    format!("{}: {}\n{body}", style(status).red().bold(), style(inert_line(id)).bold())
}

fn quotation(place: &Place) -> Vec<String> {
    if place.quote.trim().is_empty() {
        return Vec::new();
    }
    let columns = |characters| measure_text_width(&place.quote.chars().take(characters).collect::<String>());
    let (from, to) = (columns(place.underline.start), columns(place.underline.end));
    let number = format!("{:>2}", place.line);
    let margin = style(format!("{} |", " ".repeat(number.len()))).blue();
    vec![
        margin.to_string(),
        format!("{} {}", style(format!("{number} |")).blue(), inert_line(&place.quote)),
        format!("{margin} {}{}", " ".repeat(from), style("^".repeat(to.saturating_sub(from).max(1))).red()),
    ]
}
