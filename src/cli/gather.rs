//! Carries out a run for a command that has its own report: the results stay in memory, and stdout stays clear.

use std::path::Path;

use anyhow::{Result, ensure};
use indicatif::ProgressBar;

use super::setup::{Request, Setup};
use crate::report::inert_line;
use crate::run::{Event, Journal, Record, Results, supervise};

/// The results so far, and the reason if they are not all. They are also written to `out`.
pub(super) fn gather(request: &Request, setup: Setup, out: Option<&Path>) -> Result<(Results, Result<()>)> {
    let Setup { bench, schedule, manifest, interruption } = setup;
    let mut journal = out.map(|folder| Journal::create(folder, manifest.clone())).transpose()?;
    let (mut records, bar) = (Vec::new(), ProgressBar::no_length());
    bar.set_length(schedule.variants.len() as u64);
    bar.println(inert_line(&format!("running on device {}", bench.device)));
    let supervised = supervise(bench, &schedule, None, |event| {
        if let Event::Finished(variant, record) = event {
            let record = Record { rerun: request.rerun.command(variant, &record.outcome), ..*record };
            journal.as_mut().map_or(Ok(()), |journal| journal.append(&record))?;
            records.push(record);
            bar.inc(1);
        }
        Ok(())
    });
    bar.finish_and_clear();
    let ended = supervised.and(journal.as_mut().map_or(Ok(()), Journal::close)).and_then(|()| {
        ensure!(!interruption.has_come(), "the run was interrupted");
        Ok(())
    });
    Ok((Results { manifest, records }, ended))
}
