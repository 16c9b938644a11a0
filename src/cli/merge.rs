//! `vkassay merge`.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::{Exit, print, print_lines, run};
use crate::os::is_among;
use crate::report::{close_with_reports, litmus_summary, unchecked_summary};
use crate::results::{Journal, Manifest, Tally, merge};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The --out folder of each shard
    #[arg(value_name = "DIR", required = true)]
    shards: Vec<PathBuf>,
    /// Write the whole run's results and reports to this folder
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub(super) fn main(Arguments { shards, out }: Arguments) -> Result<Exit> {
    ensure!(!is_among(&out, &shards), "{} is the folder of a shard, so --out must be another folder", out.display());
    let whole = merge(&shards)?;

    let mut tally = Tally::new(&whole.manifest);
    let finished = Some(whole.manifest.made());
    let mut journal =
        Journal::create(&out, Manifest { finished, counts: [].into(), skips: [].into(), ..whole.manifest })?;
    for record in whole.records {
        journal.append(&record)?;
        tally.add(&record);
    }
    close_with_reports(&mut journal)?;

    let unexpected = tally.unexpected.iter().map(|(status, id)| format!("{status}: {id}"));
    let counts: Vec<_> = tally.counts.iter().map(|(status, count)| format!("{count} {status}")).collect();
    let dormant = tally.findings.dormant.iter().map(|id| format!("note: a known failure did not occur: {id}"));
    let lines = dormant
        .chain(unexpected)
        .chain(journal.manifest.problems.clone())
        .chain([format!("merged: {}", counts.join(", "))]);
    print(&(litmus_summary(&tally.litmus, tally.is_as_expected()) + &unchecked_summary(&tally.unchecked)))?;
    print_lines(lines)?;
    run::exit(&tally)
}
