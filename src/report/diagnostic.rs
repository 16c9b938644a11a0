//! Formats an unexpected result as a compiler formats an error.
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

use super::overview::COMPILED;
use super::{inert_line, inert_lines, litmus, picture, stack, unchecked};
use crate::judge::Mismatch;
use crate::plan::Place;
use crate::results::text::clipped;
use crate::results::{Outcome, Record, Status, Unchecked, difference};

/// The records keep all mismatches, and more of the output.
const SHOWN_MISMATCHES: usize = 8;
const SHOWN_OUTPUT_LINES: usize = 20;
const GIST_CHARACTERS: usize = 200;
const PINNED_SKIP: &str = "skips are pinned, and no baseline expects this one; --update-baseline records it";

/// A result in one line.
pub(super) fn gist(record: &Record) -> String {
    match (record.status, &record.outcome.litmus) {
        (Status::Pass, Some(evidence)) => litmus::strength(evidence),
        (Status::Compiled, _) if !record.is_dormant() => COMPILED.to_owned(),
        (Status::Pass | Status::Compiled, _) => first_line(&caveats(record).join("; ")),
        (Status::Xpass, _) => {
            let verb = if record.outcome.status == Status::Compiled { "compiled" } else { "passed" };
            format!("{verb}, but the baseline expects a failure")
        }
        _ => first_line(&record.outcome.message),
    }
}

/// What a reader should know of a result, even if it is as expected.
pub(super) fn caveats(record: &Record) -> Vec<String> {
    let reason = record.known.as_ref().filter(|_| record.is_dormant());
    let dormancy = reason.map(|reason| format!("a known failure did not occur: {reason}"));
    Unchecked::in_record(record).map(unchecked::words).into_iter().chain(dormancy).collect()
}

pub(super) fn first_line(message: &str) -> String {
    clipped(message.lines().next().unwrap_or_default(), GIST_CHARACTERS)
}

/// What the run, rather than one attempt, learned of a variant.
pub(super) fn notes(record: &Record) -> Vec<(&'static str, String)> {
    let rate = record.failures.zip(record.runs).map(|(failures, runs)| format!("{failures} of {runs} runs"));
    let after = (!record.after.is_empty()).then(|| record.after.join(", "));
    let why = match record.status {
        Status::Xpass => Some(gist(record)),
        Status::Skip if record.unexpected && record.known.is_none() => Some(PINNED_SKIP.to_owned()),
        _ => None,
    };
    let notes = [("note", why), ("failed", rate), ("only after", after), ("baseline", record.known.clone())];
    let unchecked = Unchecked::in_record(record).map(unchecked::words);
    let notes = notes
        .into_iter()
        .chain([("blame", blame(record)), ("note", unchecked)])
        .filter_map(|(label, text)| Some((label, text?)));
    let outcome = &record.outcome;
    let findings = outcome.findings.iter().map(|finding| &finding.message);
    let unsaid =
        findings.filter(|&finding| !outcome.blame_reason.contains(finding) && !outcome.message.contains(finding));
    let more = unsaid.map(|finding| ("finding", finding)).chain(outcome.notes.iter().map(|note| ("note", note)));
    notes.chain(more.map(|(label, text)| (label, text.clone()))).collect()
}

/// Who is at fault for an unexpected result, and why unless the message has said so.
pub(super) fn blame(record: &Record) -> Option<String> {
    let Outcome { blame, blame_reason, message, .. } = &record.outcome;
    let blame = blame.filter(|_| record.unexpected)?;
    Some(if message.contains(blame_reason) { blame.to_string() } else { format!("{blame}: {blame_reason}") })
}

/// The diagnostic of a finished variant.
pub fn evidence(record: &Record) -> String {
    let notes = notes(record).into_iter().chain([("rerun", record.rerun.clone())]);
    let notes: String = notes.map(|(label, text)| format!("  {}\n", noted(label, &inert_line(&text)))).collect();
    diagnostic(&record.id, record.status, &record.outcome) + &notes
}

/// Those to give in place of the message. A litmus test's message says more than its mismatches do.
pub(super) fn listed_mismatches(outcome: &Outcome) -> &[Mismatch] {
    if outcome.litmus.is_some() { &[] } else { &outcome.mismatches }
}

fn noted(label: &str, text: &str) -> String {
    format!("{} {text}", style(format!("{label}:")).cyan())
}

pub fn diagnostic(id: &str, status: Status, outcome: &Outcome) -> String {
    let about = outcome.description().map(|(label, text)| noted(label, &inert_line(text)));
    let body: String =
        details(outcome).into_iter().chain(about).map(|line| format!("  {}\n", line.trim_end())).collect();
    format!("{}: {}\n{body}", style(status).red().bold(), style(inert_line(id)).bold())
}

/// The lines that say what went wrong.
pub fn details(outcome: &Outcome) -> Vec<String> {
    let mut lines = Vec::new();
    let mismatches = listed_mismatches(outcome);
    if mismatches.is_empty() {
        lines.extend(inert_lines(&outcome.message).lines().map(str::to_owned));
        lines.extend(outcome.place.iter().flat_map(quotation));
        lines.extend(outcome.mismatches.iter().find_map(|it| it.place.as_ref()).into_iter().flat_map(pointer));
    }
    for mismatch in mismatches.iter().take(SHOWN_MISMATCHES) {
        lines.extend(inert_lines(&difference(mismatch)).lines().map(|line| style(line).bold().to_string()));
        lines.extend(mismatch.place.iter().flat_map(pointer));
        lines.extend(mismatch.picture.iter().flat_map(picture::grids));
    }
    if mismatches.len() > SHOWN_MISMATCHES {
        lines.push(format!("and {} more mismatches", mismatches.len() - SHOWN_MISMATCHES));
    }
    if let Some(evidence) = &outcome.litmus {
        lines.extend(litmus::histogram(evidence));
        lines.extend(litmus::facts(outcome.status, evidence).iter().map(|(label, text)| noted(label, text)));
    }

    let output = inert_lines(&outcome.output);
    let hidden = output.lines().count().saturating_sub(SHOWN_OUTPUT_LINES);
    lines.extend(output.lines().skip(hidden).map(|line| noted("output", line)));
    lines.extend(stack::lines(&outcome.stack).iter().map(|(label, text)| noted(label, text)));
    lines
}

fn pointer(place: &Place) -> Vec<String> {
    [vec![format!("  {} {}", style("-->").blue(), inert_line(&place.to_string()))], quotation(place)].concat()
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
