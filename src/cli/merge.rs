//! `vkassay merge`.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::{Exit, print, run};
use crate::report::{inert_line, litmus_summary, unchecked_summary};
use crate::run::{Journal, Manifest, Tally, is_among, merge};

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
    ensure!(!is_among(&out, &shards), "{} holds a shard, so --out must be another folder", out.display());
    let whole = merge(&shards)?;

    let mut tally = Tally::new(&whole.manifest);
    let finished = Some(whole.manifest.made());
    let mut journal =
        Journal::create(&out, Manifest { finished, counts: [].into(), skips: [].into(), ..whole.manifest })?;
    for record in whole.records {
        journal.append(&record)?;
        tally.add(&record);
    }
    journal.close()?;

    let unexpected = tally.unexpected.iter().map(|(status, id)| format!("{status}: {id}"));
    let counts: Vec<_> = tally.counts.iter().map(|(status, count)| format!("{count} {status}")).collect();
    let dormant = tally.findings.dormant.iter().map(|id| format!("note: a known failure did not show: {id}"));
    let lines = dormant
        .chain(unexpected)
        .chain(journal.manifest.problems.clone())
        .chain([format!("merged: {}", counts.join(", "))]);
    print(&(litmus_summary(&tally.litmus) + &unchecked_summary(&tally.unchecked)))?;
    print(&lines.map(|line| inert_line(&line) + "\n").collect::<String>())?;
    run::exit(&tally)
}
