//! One run from start to end: opens the device, plans the work, and stores each result as it comes.

use std::time::Duration;

use anyhow::{Context, Result};

use super::in_flight::InFlight;
use super::schedule::default_jobs;
use super::supervisor::supervise;
use super::{Event, Schedule, Target};
use crate::case::{Selection, Variant};
use crate::os::Interruption;
use crate::plan::SamplingOptions;
use crate::report::close_with_reports;
use crate::results::baseline::{Baseline, Sources};
use crate::results::folder::cannot_write;
use crate::results::{Journal, Manifest, Outcome, Shard, Tally, case_digest, digest, now, shader_digest};
use crate::shader;
use crate::vulkan::DeviceInfo;
use crate::worker::{DeviceOptions, Launcher};

pub struct Settings {
    pub launcher: Launcher,
    pub device: DeviceOptions,
    /// A seed other than 0 also shuffles the cases.
    pub sampling: SamplingOptions,
    pub jobs: Option<usize>,
    pub timeout: Duration,
    pub repeat: u32,
    pub fail_fast: bool,
    pub shard: Option<Shard>,
    pub profile: String,
    /// The generation that a shim stands in for.
    pub gpu: Option<String>,
}

pub struct Run {
    pub target: Target,
    /// Of this shard.
    pub schedule: Schedule,
    /// Before any result.
    pub manifest: Manifest,
    pub interruption: Interruption,
}

impl Run {
    /// `variants` are the selection's. `baselines` picks the files for the device, or refuses it.
    pub fn open(
        settings: Settings,
        selection: Selection,
        mut variants: Vec<Variant>,
        baselines: impl FnOnce(&DeviceInfo) -> Result<Sources>,
    ) -> Result<Self> {
        let Settings { launcher, device, sampling, jobs, timeout, repeat, fail_fast, shard, profile, gpu } = settings;
        let (interruption, validate) = (Interruption::watch(&launcher.stop)?, device.validate);
        let target = Target::open(launcher, device, sampling)?;
        let device = &target.device;
        let baseline = Baseline::load(baselines(device)?, &selection, &variants)?;
        let jobs = jobs.unwrap_or_else(|| default_jobs(device.kind.is_hardware() && gpu.is_none()));
        let mut manifest = Manifest {
            complete: false,
            started: now(),
            finished: None,
            refusal: None,
            device: device.name.clone(),
            device_kind: device.kind,
            driver: device.driver(),
            vulkan: device.vulkan.clone(),
            compilers: shader::VERSIONS.iter().map(|&(name, version)| (name.into(), version.into())).collect(),
            gpu,
            compile_only: target.is_compile_only(),
            deferred: device.deferral.filter(|_| target.is_compile_only()),
            seed: sampling.seed,
            validate,
            repeat,
            litmus_budget: sampling.budget,
            stress: sampling.stress,
            profile,
            baselines: baseline.names(),
            expectations: baseline.expectations(),
            baseline_digest: baseline.digest(),
            source: Some(selection.source),
            selection: selection.select,
            only: selection.only,
            exclude: selection.exclude,
            sample: selection.sample.map(usize::from),
            shard,
            digest: digest(variants.iter().map(|variant| &variant.id)),
            case_digest: case_digest(&variants),
            shader_digest: shader_digest(&variants),
            selected: variants.len(),
            counts: Default::default(),
            skips: Default::default(),
            problems: baseline.problems(),
            timings: Default::default(),
            features: device.support.features.clone(),
            limits: device.support.limits.clone(),
        };
        if let Some(shard) = shard {
            shard.keep(&mut variants);
            manifest.selected = variants.len();
        }
        let mut schedule =
            Schedule { variants, jobs, timeout, repeat, max_timeouts: 2, fail_fast, deadline: None, baseline };
        if sampling.seed != 0 {
            schedule.shuffle(sampling.seed);
        }
        Ok(Self { target, schedule, manifest, interruption })
    }

    /// Closes the journal and writes its reports, however the run ends. `rerun` makes each record's command.
    pub fn execute(
        &mut self,
        mut journal: Option<&mut Journal>,
        rerun: impl Fn(&Variant, &Outcome) -> String,
        mut observe: impl FnMut(Event),
    ) -> Result<()> {
        let in_flight = journal.as_ref().map(|Journal { folder, .. }| {
            InFlight::open(folder, self.schedule.jobs, self.target.executes_on_hardware())
                .with_context(|| cannot_write(folder))
        });
        let first_worker = self.target.first_worker.take();
        let supervised =
            supervise(&self.target, first_worker, &self.schedule, in_flight.transpose()?.as_ref(), |mut event| {
                let mut stored = Ok(());
                if let Event::Finished(variant, record) = &mut event {
                    record.rerun = rerun(variant, &record.outcome);
                    stored = journal.as_mut().map_or(Ok(()), |journal| journal.append(record));
                }
                observe(event);
                stored
            });
        supervised.and(journal.map_or(Ok(()), |journal| {
            journal.manifest.timings.absorb(&self.target.timings());
            close_with_reports(journal)
        }))
    }

    /// After [`execute`](Self::execute). Only a whole run may change the baseline. Returns what to tell the user.
    pub fn update_baseline(
        &mut self,
        tally: &Tally,
        ended_well: bool,
        journal: Option<&mut Journal>,
    ) -> Result<Vec<String>> {
        if !ended_well || !tally.is_complete() {
            return Ok(vec!["the baseline was not updated, since the run ended early".to_owned()]);
        } else if tally.all_skipped() {
            return Ok(vec!["the baseline was not updated, since nothing was tested".to_owned()]);
        }
        let notes = self.schedule.baseline.update(&tally.findings)?;
        journal.map_or(Ok(()), |journal| journal.accept_baseline(self.schedule.baseline.digest()))?;
        Ok(notes)
    }
}
