//! From the arguments that every running command takes, to a [`Run`].

use std::path::Path;

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;

use super::config::ProfileArguments;
use super::expectations;
use super::options::Options;
use super::rerun::Rerun;
use super::selection::SelectionArguments;
use crate::case::{self, CaseSource, Selection, Variant};
use crate::report::inert_line;
use crate::results::{Journal, Manifest, Results};
use crate::run::{Event, Run, Settings};
use crate::triage::Folder;
use crate::vulkan::DeviceKind;
use crate::worker::DeviceChoice;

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
    source: CaseSource,
}

pub(super) type Selected = (Selection, Vec<Variant>);

impl SetupArguments {
    /// With `sweep`, the selection names bare shaders.
    pub fn load(self, sweep: bool) -> Result<Request> {
        let Self { selection, flags, profile } = self;
        let defaults = profile.load()?;
        let options = flags.clone().over(defaults.clone()).with_gpu_chosen()?;
        // The environment may have chosen the generation.
        let rerun = Rerun::new(&Options { gpu: options.gpu.clone(), ..flags }, &defaults, &profile);
        let source = match sweep {
            true => CaseSource::BareShader { seed: options.sampling().seed, compile_only: options.is_compile_only() },
            false => CaseSource::CaseFile,
        };
        Ok(Request { options, profile, rerun, selection, source })
    }

    /// With that run's options, where no flag gives one.
    pub fn like(mut self, manifest: &Manifest) -> Self {
        let Self { flags, profile, .. } = &mut self;
        if profile.profile.is_none() && manifest.profile != profile.name() {
            profile.profile = Some(manifest.profile.clone());
        }
        flags.gpu = flags.gpu.take().or(manifest.gpu.clone());
        flags.compile_only.get_or_insert(manifest.compile_only);
        flags.validate.get_or_insert(manifest.validate);
        flags.seed.get_or_insert(manifest.seed);
        self
    }

    /// For a command that takes cases or bare shaders. A selection of shader files alone needs no `--sweep`.
    pub fn load_either(self, sweep: bool) -> Result<Request> {
        let sweep = sweep || self.selection.names_only_shaders();
        self.load(sweep)
    }

    /// For a command whose `--out` is the folder of a bug report. It needs every variant, whatever the profile says.
    pub fn load_for_bug_report(self) -> Result<(Request, Folder)> {
        let mut request = self.load_either(false)?;
        let folder = Folder::claim(request.options.out.as_deref().context("give the folder to write: --out")?)?;
        (request.options.shard, request.options.sample) = (None, None);
        Ok((request, folder))
    }
}

impl Request {
    pub fn select(&self) -> Result<Selected> {
        let selection = Selection { source: self.source, ..self.selection.asked(&self.options) };
        let variants = case::select(&selection)?;
        Ok((selection, variants))
    }

    /// `for_update` says that the baseline will be rewritten.
    pub fn open(&self, (selection, variants): Selected, for_update: bool) -> Result<Run> {
        let options = &self.options;
        let settings = Settings {
            launcher: options.launcher()?,
            device: options.device(),
            sampling: options.sampling(),
            jobs: options.jobs.map(|jobs| jobs.0),
            timeout: options.timeout(),
            repeat: options.repeat(),
            fail_fast: options.fail_fast == Some(true),
            shard: options.shard,
            profile: self.profile.name().to_owned(),
            gpu: options.gpu.clone(),
        };
        let mut has_opened = false;
        let run = Run::open(settings, selection, variants, |device| {
            has_opened = true;
            expectations::sources(options, device, for_update)
        });
        run.map_err(|error| if has_opened { error } else { options.with_gpu_hint(error) })
    }

    /// For more experiments on the failures of `results`. They would say nothing on another driver.
    pub fn open_like(mut self, Results { manifest, records }: &Results, selected: Selected) -> Result<Run> {
        let options = &mut self.options;
        (options.shard, options.out) = (None, None);
        [&mut options.baseline, &mut options.skips, &mut options.flakes].into_iter().for_each(Vec::clear);
        options.baseline_rules.clear();
        if manifest.device_kind == DeviceKind::Reference {
            options.device.get_or_insert(DeviceChoice::reference());
        }
        let run = self.open(selected, false)?;
        let identity = |run: &Manifest| {
            let kind = if run.compile_only { ", compile-only" } else { "" };
            format!("{} ({}){kind}", run.device_and_gpu(), run.driver)
        };
        let (theirs, ours) = (identity(manifest), identity(&run.manifest));
        let command = records.first().map_or("", |record| &record.rerun);
        ensure!(
            theirs == ours,
            "the run was on {theirs}, but this is {ours}; give its device options, as in:\n  {command}"
        );
        Ok(run)
    }

    /// Executes a run for a command that has its own report, so stdout stays clear. Returns the results so far,
    /// and the reason if they are not all. They are also written to `out`.
    pub fn gather(&self, mut run: Run, out: Option<&Path>) -> Result<(Results, Result<()>)> {
        let mut journal = out.map(|folder| Journal::create(folder, run.manifest.clone())).transpose()?;
        let (mut records, bar) = (Vec::new(), ProgressBar::new(run.schedule.variants.len() as u64));
        bar.println(inert_line(&format!("running on device {}", run.target.device)));
        let executed = run.execute(
            journal.as_mut(),
            |variant, outcome| self.rerun.command(variant, outcome),
            |event| {
                if let Event::Finished(_, record) = event {
                    records.push(*record);
                    bar.inc(1);
                }
            },
        );
        bar.finish_and_clear();
        let ended = executed.and_then(|()| {
            ensure!(!run.interruption.has_come(), "the run was interrupted");
            Ok(())
        });
        Ok((Results { manifest: run.manifest, records }, ended))
    }
}
