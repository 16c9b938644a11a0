//! From the arguments that every running command takes, to an open device and a schedule.

use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

use super::config::ProfileArguments;
use super::expectations;
use super::options::{Jobs, Options};
use super::rerun::Rerun;
use super::selection::SelectionArguments;
use crate::case::{Selection, Variant};
use crate::run::baseline::Baseline;
use crate::run::{Bench, Manifest, Schedule, case_digest, digest, now, shader_digest};
use crate::vulkan::DeviceInfo;

/// Each worker holds a context on the GPU, and they all take turns on it.
const DEFAULT_JOBS_ON_A_GPU: usize = 4;

#[derive(Clone, clap::Args)]
pub(super) struct SetupArguments {
    #[command(flatten)]
    pub selection: SelectionArguments,
    #[command(flatten)]
    pub flags: Options,
    #[command(flatten)]
    pub profile: ProfileArguments,
}

/// What was asked for. No worker has started, so a command can still amend the options or refuse them.
pub(super) struct Request {
    /// The flags over the profile.
    pub options: Options,
    pub profile: ProfileArguments,
    pub rerun: Rerun,
    selection: SelectionArguments,
}

pub(super) struct Setup {
    pub bench: Bench,
    /// Of this shard.
    pub schedule: Schedule,
    /// Before any result.
    pub manifest: Manifest,
    pub interruption: Interruption,
}

impl SetupArguments {
    pub fn load(self) -> Result<Request> {
        let Self { selection, flags, profile } = self;
        let defaults = profile.load()?;
        let rerun = Rerun::new(&flags, &defaults, &profile);
        Ok(Request { options: flags.over(defaults), profile, rerun, selection })
    }
}

impl Request {
    /// Selects bare shaders in place of cases.
    pub fn sweep(&mut self) {
        self.selection.sweep = Some(self.options.seed.unwrap_or(0));
    }

    pub fn check_selection(&self) -> Result<()> {
        self.selection.resolve(&self.options).map(drop)
    }

    /// `for_update` says that the baseline will be rewritten.
    pub fn open(&self, for_update: bool) -> Result<Setup> {
        let options = &self.options;
        let (selection, mut variants) = self.selection.resolve(options)?;
        let launcher = options.launcher()?;
        let interruption = Interruption::watch(&launcher.stop)?;
        let bench = Bench::open(launcher, options.device.clone(), options.validate == Some(true), options.sampling())?;
        let sources = expectations::sources(options, &bench.device, for_update)?;
        let baseline = Baseline::load(sources, &selection, &variants)?;

        let digests = [digest(variants.iter().map(|variant| &variant.id)), case_digest(&variants)];
        let shader_digest = options.out.is_some().then(|| shader_digest(&variants));
        if let Some(shard) = options.shard {
            shard.keep(&mut variants);
        }
        let schedule = self.schedule(variants, baseline, &bench.device);
        let manifest = Manifest { shader_digest, ..self.manifest(&bench.device, selection, digests, &schedule) };
        Ok(Setup { bench, schedule, manifest, interruption })
    }

    fn schedule(&self, variants: Vec<Variant>, baseline: Baseline, device: &DeviceInfo) -> Schedule {
        let options = &self.options;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let most = if device.kind.is_hardware() { DEFAULT_JOBS_ON_A_GPU } else { Jobs::MAX };
        let mut schedule = Schedule {
            variants,
            jobs: options.jobs.map_or(cores.min(most), |jobs| jobs.0),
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

    fn manifest(
        &self,
        device: &DeviceInfo,
        selection: Selection,
        [digest, case_digest]: [String; 2],
        Schedule { variants, baseline, repeat, .. }: &Schedule,
    ) -> Manifest {
        let sampling = self.options.sampling();
        Manifest {
            complete: false,
            started: now(),
            finished: None,
            refusal: None,
            device: device.name.clone(),
            device_kind: device.kind,
            driver: device.driver(),
            vulkan: device.vulkan.clone(),
            seed: sampling.seed,
            validate: self.options.validate == Some(true),
            repeat: *repeat,
            litmus_budget: Some(sampling.budget),
            stress: sampling.stress,
            profile: self.profile.name().to_owned(),
            baselines: baseline.names(),
            expectations: baseline.expectations(),
            baseline_digest: baseline.digest(),
            selection: selection.select,
            only: selection.only,
            exclude: selection.exclude,
            sample: selection.sample.map(usize::from),
            shard: self.options.shard.map(|shard| shard.to_string()),
            digest,
            case_digest,
            shader_digest: None,
            selected: variants.len(),
            counts: Default::default(),
            skips: Default::default(),
            problems: baseline.problems(),
            spent: Default::default(),
            features: device.support.features.clone(),
            limits: device.support.limits.clone(),
        }
    }
}

/// Those that end a run in good order. Under `nohup`, SIGHUP is not one of them.
pub(super) fn stop_signals() -> impl Iterator<Item = c_int> {
    [SIGINT, SIGTERM].into_iter().chain((!is_ignored(SIGHUP)).then_some(SIGHUP))
}

/// Where there is no `/proc` to ask, it may be.
fn is_ignored(signal: c_int) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| u128::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_none_or(|mask| mask >> (signal - 1) & 1 == 1)
}

/// A signal stops the workers in good order, and a second Ctrl-C ends the program at once.
pub(super) struct Interruption(Arc<AtomicBool>);

impl Interruption {
    fn watch(stop: &Arc<AtomicBool>) -> Result<Self> {
        let interrupted = Arc::<AtomicBool>::default();
        signal_hook::flag::register_conditional_shutdown(SIGINT, 2, interrupted.clone())?;
        for signal in stop_signals() {
            signal_hook::flag::register(signal, interrupted.clone())?;
            signal_hook::flag::register(signal, stop.clone())?;
        }
        // Once it is handled, a limit on the size of files is an error like a full disk.
        signal_hook::flag::register(SIGXFSZ, Arc::default())?;
        Ok(Self(interrupted))
    }

    /// For the `stop` of a further launcher.
    pub fn flag(&self) -> Arc<AtomicBool> {
        self.0.clone()
    }

    pub fn has_come(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}
