//! `vkassay run`.

use anyhow::{Result, ensure};

use super::setup::{Request, Setup, SetupArguments};
use super::{Exit, print};
use crate::case::Variant;
use crate::report::{Terminal, inert_line};
use crate::run::baseline::Baseline;
use crate::run::{Event, Journal, Record, Tally, supervise};

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    pub setup: SetupArguments,
    #[command(flatten)]
    pub keeping: Keeping,
}

/// What becomes of a run's results.
#[derive(clap::Args)]
pub(super) struct Keeping {
    /// Write no files, whatever the profile says
    #[arg(long, conflicts_with = "out")]
    no_out: bool,
    /// Continue the run in --out, or start one if the folder has none
    #[arg(long)]
    resume: bool,
    /// After a complete run, rewrite the baseline to expect its results
    #[arg(long)]
    update_baseline: bool,
}

pub(super) fn main(Arguments { setup, keeping }: Arguments) -> Result<Exit> {
    exit(&carry_out(&mut setup.load()?, keeping)?.0)
}

/// Also returns the variants that it set out to run.
pub(super) fn carry_out(request: &mut Request, keeping: Keeping) -> Result<(Tally, Vec<Variant>)> {
    let Keeping { no_out, resume, update_baseline } = keeping;
    request.options.out.take_if(|_| no_out);
    ensure!(!resume || request.options.out.is_some(), "--resume needs the folder of the run: give --out");
    let Setup { bench, mut schedule, manifest, interruption } = request.open(update_baseline)?;

    let variants = schedule.variants.clone();
    let mut tally = Tally::new(&manifest);
    let mut journal = match &request.options.out {
        Some(folder) if resume => Some(Journal::resume(folder, manifest, &mut schedule.variants, &mut tally)?),
        Some(folder) => Some(Journal::create(folder, manifest)?),
        None => None,
    };
    let starts = journal.as_ref().map(|journal| journal.starts(schedule.jobs)).transpose()?;
    let finished_earlier =
        journal.as_ref().and_then(|journal| journal.manifest.finished).filter(|_| tally.selected > 0);
    let terminal = match finished_earlier {
        Some(time) => Terminal::of_finished_run(time),
        None => Terminal::start(&bench.device, schedule.variants.len()),
    };

    let account = bench.account.clone();
    let supervised = supervise(bench, &schedule, starts.as_ref(), |event| {
        match event {
            Event::Started(variant) => terminal.started(&variant.id),
            Event::Finished(variant, record) => {
                let record = Record { rerun: request.rerun.command(variant, &record.outcome), ..*record };
                let journalled = journal.as_mut().map_or(Ok(()), |journal| journal.append(&record));
                tally.add(&record);
                terminal.finished(&record);
                journalled?;
            }
        }
        Ok(())
    });
    let closed = journal.as_mut().map_or(Ok(()), |journal| {
        journal.manifest.spent.absorb(&account.spent());
        journal.close()
    });
    terminal.summarise(&tally, &schedule.baseline.names());
    let (ended, interrupted) = (supervised.and(closed), interruption.has_come());
    if update_baseline {
        let is_whole = ended.is_ok() && !interrupted && tally.is_complete();
        update(&mut schedule.baseline, &tally, is_whole, journal.as_mut())?;
    }
    ended?;

    let failed_fast = !tally.unexpected.is_empty() && !interrupted;
    ensure!(tally.is_complete() || failed_fast, "the run was interrupted");
    Ok((tally, variants))
}

fn update(baseline: &mut Baseline, tally: &Tally, is_whole: bool, journal: Option<&mut Journal>) -> Result<()> {
    let notes = if !is_whole {
        vec!["the baseline was not updated, since the run was cut short".to_owned()]
    } else if tally.all_skipped() {
        vec!["the baseline was not updated, since nothing was tested".to_owned()]
    } else {
        let notes = baseline.update(&tally.findings)?;
        journal.map_or(Ok(()), |journal| journal.accept_baseline(baseline.digest()))?;
        notes
    };
    print(&notes.iter().map(|note| inert_line(note) + "\n").collect::<String>()).map(drop)
}

pub(super) fn exit(tally: &Tally) -> Result<Exit> {
    ensure!(!tally.all_skipped(), "every variant was skipped, so nothing was tested");
    Ok(if tally.is_as_expected() { Exit::AsExpected } else { Exit::Unexpected })
}
