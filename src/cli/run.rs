//! `vkassay run`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::UNIX_EPOCH;

use anyhow::{Result, ensure};
use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};

use super::config::ProfileArguments;
use super::options::{Jobs, Options};
use super::rerun::Rerun;
use super::selection::SelectionArguments;
use super::{Exit, expectations, print};
use crate::case::{Selection, Variant};
use crate::report::{Terminal, inert_line};
use crate::run::baseline::Baseline;
use crate::run::{Bench, Event, Journal, Manifest, Record, Schedule, Tally, case_digest, digest, supervise};
use crate::vulkan::DeviceInfo;

/// Each worker holds a context on the GPU, and they all take turns on it.
const DEFAULT_JOBS_ON_A_GPU: usize = 4;

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    selection: SelectionArguments,
    #[command(flatten)]
    flags: Options,
    /// Write no files, whatever the profile says
    #[arg(long, conflicts_with = "out")]
    no_out: bool,
    /// Continue the run in --out, or start one if the folder has none
    #[arg(long)]
    resume: bool,
    /// After a complete run, rewrite the baseline to expect its results
    #[arg(long)]
    update_baseline: bool,
    #[command(flatten)]
    profile: ProfileArguments,
}

pub(super) fn main(
    Arguments { selection, flags, no_out, resume, update_baseline, profile }: Arguments,
) -> Result<Exit> {
    let defaults = profile.load()?;
    let rerun = Rerun::new(&flags, &defaults, &profile);
    let mut options = flags.over(defaults);
    options.out.take_if(|_| no_out);
    ensure!(!resume || options.out.is_some(), "--resume needs the folder of the run: give --out");
    let (selection, mut variants) = selection.resolve(&options)?;
    let digest = digest(variants.iter().map(|variant| &variant.id));
    let case_digest = case_digest(&variants);
    let launcher = options.launcher()?;
    let interrupted = stop_on_signals(&launcher.stop)?;
    let bench =
        Bench::open(launcher, options.device.clone(), options.validate == Some(true), options.seed.unwrap_or(0))?;
    let sources = expectations::sources(&options, &bench.device, update_baseline)?;
    let baseline = Baseline::load(sources, &selection, &variants)?;
    if let Some(shard) = options.shard {
        shard.keep(&mut variants);
    }

    let (baselines, problems) = (baseline.names(), baseline.problems());
    let mut tally = Tally { selected: variants.len(), problems: problems.clone(), ..Tally::default() };
    let manifest = Manifest {
        digest,
        case_digest,
        baselines,
        expectations: baseline.expectations(),
        baseline_digest: baseline.digest(),
        problems,
        ..manifest(&bench.device, selection, variants.len(), &options, profile.name())
    };
    let mut journal = match &options.out {
        Some(folder) if resume => Some(Journal::resume(folder, manifest, &mut variants, &mut tally)?),
        Some(folder) => Some(Journal::create(folder, manifest)?),
        None => None,
    };
    let mut schedule = schedule(variants, baseline, &options, &bench.device);
    let starts = journal.as_ref().map(|journal| journal.starts(schedule.jobs)).transpose()?;
    let terminal = Terminal::start(&bench.device, schedule.variants.len());

    let supervised = supervise(bench, &schedule, starts.as_ref(), |event| {
        match event {
            Event::Started(variant) => terminal.started(&variant.id),
            Event::Finished(variant, record) => {
                let record = Record { rerun: rerun.command(variant), ..*record };
                let journalled = journal.as_mut().map_or(Ok(()), |journal| journal.append(&record));
                tally.add(&record);
                terminal.finished(&record);
                journalled?;
            }
        }
        Ok(())
    });
    let closed = journal.as_mut().map_or(Ok(()), Journal::close);
    terminal.summarise(&tally, &schedule.baseline.names());
    let (ended, interrupted) = (supervised.and(closed), interrupted.load(Ordering::Relaxed));
    if update_baseline {
        let is_whole = ended.is_ok() && !interrupted && tally.is_complete();
        update(&mut schedule.baseline, &tally, is_whole, journal.as_mut())?;
    }
    ended?;

    let failed_fast = !tally.unexpected.is_empty() && !interrupted;
    ensure!(tally.is_complete() || failed_fast, "the run was interrupted");
    exit(&tally)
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

/// A signal ends the run in good order, and a second Ctrl-C at once. Returns the flag that records one.
fn stop_on_signals(stop: &Arc<AtomicBool>) -> Result<Arc<AtomicBool>> {
    let interrupted = Arc::<AtomicBool>::default();
    signal_hook::flag::register_conditional_shutdown(SIGINT, 2, interrupted.clone())?;
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, interrupted.clone())?;
        signal_hook::flag::register(signal, stop.clone())?;
    }
    // Once it is handled, a limit on the size of files is an error like a full disk.
    signal_hook::flag::register(SIGXFSZ, Arc::default())?;
    Ok(interrupted)
}

fn schedule(variants: Vec<Variant>, baseline: Baseline, options: &Options, device: &DeviceInfo) -> Schedule {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let most = if device.kind.is_hardware() { DEFAULT_JOBS_ON_A_GPU } else { Jobs::MOST };
    let jobs = options.jobs.map_or(cores.min(most), |jobs| jobs.0);
    let mut schedule = Schedule {
        variants,
        jobs,
        timeout: options.timeout(),
        repeat: options.repeat(),
        baseline,
        fail_fast: options.fail_fast == Some(true),
    };
    if let Some(seed @ 1..) = options.seed {
        schedule.shuffle(seed);
    }
    schedule
}

fn manifest(device: &DeviceInfo, selection: Selection, selected: usize, options: &Options, profile: &str) -> Manifest {
    Manifest {
        complete: false,
        started: UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(),
        device: device.name.clone(),
        device_kind: device.kind,
        driver: device.driver(),
        vulkan: device.vulkan.clone(),
        seed: options.seed.unwrap_or(0),
        validate: options.validate == Some(true),
        profile: profile.to_owned(),
        baselines: Vec::new(),
        expectations: Vec::new(),
        baseline_digest: String::new(),
        selection: selection.select,
        only: selection.only,
        exclude: selection.exclude,
        sample: selection.sample.map(usize::from),
        repeat: options.repeat(),
        shard: options.shard.map(|shard| shard.to_string()),
        selected,
        digest: String::new(),
        case_digest: String::new(),
        counts: Default::default(),
        skips: Default::default(),
        problems: Vec::new(),
        features: device.support.features.clone(),
        limits: device.support.limits.clone(),
    }
}
