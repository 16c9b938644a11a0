//! `vkassay run`.

use anyhow::{Result, ensure};

use super::options::Options;
use super::setup::{Request, SetupArguments};
use super::{Exit, print_lines};
use crate::case::Variant;
use crate::report::Terminal;
use crate::results::{Journal, Tally};
use crate::run::Event;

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
    pub resume: bool,
    /// After a complete run, rewrite the baseline to expect its results
    #[arg(long)]
    pub update_baseline: bool,
}

impl Keeping {
    pub fn apply(&self, options: &mut Options) -> Result<()> {
        options.out.take_if(|_| self.no_out);
        ensure!(!self.resume || options.out.is_some(), "--resume needs the folder of the run: give --out");
        Ok(())
    }
}

pub(super) fn main(Arguments { setup, keeping }: Arguments) -> Result<Exit> {
    exit(&carry_out(&mut setup.load(false)?, keeping)?.0)
}

/// Also returns the variants that it set out to run.
pub(super) fn carry_out(request: &mut Request, keeping: Keeping) -> Result<(Tally, Vec<Variant>)> {
    keeping.apply(&mut request.options)?;
    let Keeping { resume, update_baseline, .. } = keeping;
    let mut run = request.open(request.select()?, update_baseline)?;

    let (variants, manifest) = (run.schedule.variants.clone(), run.manifest.clone());
    let mut tally = Tally::new(&manifest);
    let mut journal = match &request.options.out {
        Some(folder) if resume => Some(Journal::resume(folder, manifest, &mut run.schedule.variants, &mut tally)?),
        Some(folder) => Some(Journal::create(folder, manifest)?),
        None => None,
    };
    let terminal = match journal.as_ref().and_then(|journal| journal.manifest.finished).filter(|_| tally.selected > 0) {
        Some(time) => Terminal::of_finished_run(time),
        None => Terminal::start(&run.target.device, &run.manifest, run.schedule.variants.len()),
    };
    let rerun = |variant: &_, outcome: &_| request.rerun.command(variant, outcome);
    let ended = run.execute(journal.as_mut(), rerun, |event| match event {
        Event::Started(variant) => terminal.started(&variant.id),
        Event::Finished(_, record) => {
            tally.add(&record);
            terminal.finished(&record);
        }
    });
    terminal.summarise(&tally, &run.schedule.baseline, &run.manifest, request.options.out.as_deref());
    let interrupted = run.interruption.has_come();
    if update_baseline {
        print_lines(run.update_baseline(&tally, ended.is_ok() && !interrupted, journal.as_mut())?)?;
    }
    ended?;

    let failed_fast = !tally.unexpected.is_empty() && !interrupted;
    ensure!(tally.is_complete() || failed_fast, "the run was interrupted");
    Ok((tally, variants))
}

pub(super) fn exit(tally: &Tally) -> Result<Exit> {
    ensure!(!tally.all_skipped(), "every variant was skipped, so nothing was tested");
    Ok(if tally.is_as_expected() { Exit::AsExpected } else { Exit::Unexpected })
}
