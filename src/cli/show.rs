//! `vkassay show`.

use std::num::NonZeroUsize;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::config::ProfileArguments;
use super::options::{Options, Seconds, from_text};
use super::selection::SelectionArguments;
use super::{Exit, expectations, print};
use crate::case;
use crate::report::{diagnostic, inert_line, inert_lines, unchecked_words};
use crate::results::Status;
use crate::triage::ListingQuery;
use crate::triage::trace::{TraceOptions, Tracer};
use crate::worker::{DeviceChoice, Inspector};

const SHOWN_VALUES: usize = 32;

#[derive(clap::Args)]
#[command(mut_arg("select", |select| select.required(true).help("A built-in id or a glob of them, a case file, or a folder")))]
#[command(group(clap::ArgGroup::new("on_device").args(["device", "driver"]).multiple(true)))]
#[command(
    after_help = "Exit status: 1 if a variant does not compile, or the driver crashes, hangs or refuses a call; \
    2 on bad usage; else 0, whatever the values are."
)]
pub(super) struct Arguments {
    #[command(flatten)]
    selection: SelectionArguments,
    /// Also run it a step at a time on this device: an index, part of a name, `hardware`, `software` or `reference`
    #[arg(long, value_parser = from_text::<DeviceChoice>)]
    device: Option<DeviceChoice>,
    /// The same, with only this driver
    #[arg(long, value_name = "ICD.json")]
    driver: Option<PathBuf>,
    /// Print the driver's code, and execute nothing
    #[arg(long, conflicts_with_all = ["steps", "values"])]
    compile_only: bool,
    /// The GPU generation, for a profile such as `radv`
    #[arg(long, value_name = "NAME")]
    gpu: Option<String>,
    /// Load this no-op kernel shim under the driver
    #[arg(long, value_name = "LIBRARY")]
    shim: Option<PathBuf>,
    /// Show only these steps, counted from 1
    #[arg(long, value_name = "N|FIRST-LAST", value_parser = steps, requires = "on_device")]
    steps: Option<RangeInclusive<usize>>,
    /// The most values to print of one buffer or image after one step [default: 32]
    #[arg(long, value_name = "N", requires = "on_device")]
    values: Option<NonZeroUsize>,
    /// How long the driver may take for a step, unless the case sets a timeout [default: 60]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<Seconds>,
    /// Load the validation layers, and print their errors at each step
    #[arg(long)]
    validate: bool,
    #[command(flatten)]
    profile: ProfileArguments,
}

fn steps(text: &str) -> Result<RangeInclusive<usize>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.parse(), last.parse()) {
        (Ok(first @ 1..), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("expected a step such as 3, or a range such as 3-8; the first step is 1"),
    }
}

pub(super) fn main(
    Arguments { selection, device, driver, compile_only, gpu, shim, steps, values, timeout, validate, profile }: Arguments,
) -> Result<Exit> {
    let names_a_device = device.is_some() || driver.is_some();
    let (compile_only, validate) = (compile_only.then_some(true), validate.then_some(true));
    let flags = Options { device, driver, compile_only, gpu, shim, timeout, validate, ..Options::default() };
    let options = flags.over(profile.load()?).with_gpu_chosen()?;
    // A profile's device does not count: nothing executes unless a flag asks for it.
    let is_on_device = names_a_device || options.is_compile_only();
    ensure!(is_on_device || validate.is_none(), "--validate needs --device, --driver or --compile-only");
    let (variants, launcher) = (case::select(&selection.asked(&options))?, options.launcher()?);
    let mut inspector = Inspector::new(&launcher);
    let (steps, values) = (steps.unwrap_or(1..=usize::MAX), values.map_or(SHOWN_VALUES, usize::from));
    let trace_options = TraceOptions { device: options.device(), sampling: options.sampling(), steps, values };
    let tracer = is_on_device.then(|| Tracer::open(launcher, trace_options)).transpose();
    let mut tracer = tracer.map_err(|error| options.with_gpu_hint(error))?;
    tracer.iter().try_for_each(|tracer| expectations::admit(&options, &tracer.device))?;

    let mut exit = Exit::AsExpected;
    for variant in &variants {
        let query = ListingQuery { compile_only: options.is_compile_only() };
        let (outcome, heading) = match inspector.ask(variant, query, options.timeout())? {
            Err(outcome) => (*outcome, ""),
            Ok(listing) => {
                if !print(&format!("=== {}\n{}\n", inert_line(&variant.id), inert_lines(&listing)))? {
                    break;
                }
                let Some(tracer) = &mut tracer else { continue };
                print(&format!("--- device\n{}\n", inert_line(&tracer.device.to_string())))?;
                let timeout = variant.timeout_or(options.timeout());
                (tracer.trace(variant, timeout, |text| print(&inert_lines(text)).map(drop))?, "\n--- verdict\n")
            }
        };
        let is_wrong_answer = outcome.status == Status::Fail && outcome.phase.is_none();
        if !outcome.status.is_expected() && !is_wrong_answer {
            exit = Exit::Unexpected;
        }
        let note = outcome.unchecked.map(|part| format!("  note: {}\n", unchecked_words(part))).unwrap_or_default();
        if !print(&format!("{heading}{}{note}\n", diagnostic(&variant.id, outcome.status, &outcome)))? {
            break;
        }
    }
    tracer.into_iter().for_each(Tracer::close);
    Ok(exit)
}
