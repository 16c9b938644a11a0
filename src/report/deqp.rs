//! `results.csv` and `failures.csv`, in the form that Mesa's deqp-runner writes.

use std::io::Write;

use anyhow::Result;

use super::inert_line;
use super::overview::{Overview, WHOLE_RUN};
use crate::results::baseline::COMPILE_ONLY;
use crate::results::{Record, Status, Unchecked};

/// `id,Status,seconds`, and a fourth column only if the run needs it. deqp-runner reads the first two.
///
/// Either file can serve as a baseline, so in a compile-only run each line ends with a baseline's mark for that.
pub(super) fn results(overview: &Overview, out: &mut dyn Write) -> Result<()> {
    let columns = if overview.unchecked().next().is_some() { 4 } else { 3 };
    write(overview, overview.records.iter().copied(), columns, out)
}

/// `id,Status`. It is empty only if the run is green.
pub(super) fn failures(overview: &Overview, out: &mut dyn Write) -> Result<()> {
    write(overview, overview.records.iter().copied().filter(|record| record.unexpected), 2, out)
}

fn write<'r>(
    overview: &Overview,
    records: impl Iterator<Item = &'r Record>,
    columns: usize,
    out: &mut dyn Write,
) -> Result<()> {
    let mut table = csv::Writer::from_writer(out);
    let mark = overview.manifest.compile_only.then_some(COMPILE_ONLY);
    let mut row = |cells: [&str; 4]| table.write_record(cells.into_iter().take(columns).chain(mark));
    if !overview.problems.is_empty() {
        let status = if overview.manifest.complete && overview.manifest.refusal.is_none() { "Fail" } else { "Missing" };
        row([WHOLE_RUN, status, "0", ""])?;
    }
    for record in records {
        let seconds = (record.outcome.ms / 1000.0) as f32;
        let unchecked = Unchecked::in_record(record).map(|Unchecked { values, of }| format!("unchecked={values}/{of}"));
        row([&cell(&record.id), status(record), &seconds.to_string(), &unchecked.unwrap_or_default()])?;
    }
    Ok(table.flush()?)
}

fn status(record: &Record) -> &'static str {
    match record.status {
        Status::Pass => "Pass",
        Status::Compiled => "Compiled",
        // In a baseline, `Skip` would mean never to try it again.
        Status::Skip if record.unexpected => "UnexpectedImprovement(Skip)",
        Status::Skip => "Skip",
        Status::Xfail => "ExpectedFail",
        Status::Xpass if record.outcome.status == Status::Compiled => "UnexpectedImprovement(Compiled)",
        Status::Xpass => "UnexpectedImprovement(Pass)",
        // Only a list of flakes excuses a failure without making it an `xfail`.
        _ if !record.unexpected => "KnownFlake",
        Status::Flake => "Flake",
        Status::Fail | Status::Error => "Fail",
        Status::Crash => "Crash",
        Status::Timeout => "Timeout",
    }
}

/// A spreadsheet would run a cell that starts like a formula.
fn cell(text: &str) -> String {
    let text = inert_line(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}
