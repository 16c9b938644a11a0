//! `vkassay reduce`.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};

use super::setup::{Setup, SetupArguments};
use super::{Exit, print};
use crate::case::{Standalone, Variant};
use crate::report::inert_line;
use crate::run::{Inspector, Launcher, Record, Results, Rig};
use crate::triage::reduce::{Reduced, Reducer};
use crate::triage::repro::{self, Folder, Subject};

#[derive(clap::Args)]
#[command(
    mut_arg("select", |it| it.required(true).help("A variant's id, a case file or a bare shader")),
    mut_arg("out", |it| it.required(true).help("The folder to write: a new or empty one, or an earlier result")),
    mut_arg("repeat", |it| it.help("Look for the failure in at least N runs; a case that passes gets 20 or more"))
)]
pub(super) struct Arguments {
    #[command(flatten)]
    setup: SetupArguments,
}

pub(super) fn main(Arguments { setup }: Arguments) -> Result<Exit> {
    if let Some(results) = setup.selection.select.iter().find(|word| Results::are_in(Path::new(word))) {
        bail!(
            "{results} holds a run's results: name the failing variant, or `vkassay repro` that folder and reduce the \
             case.toml that it writes"
        );
    }
    let is_sweep = setup.selection.names_only_shaders();
    let mut request = setup.load()?;
    let folder = &Folder::claim(request.options.out.as_deref().context("give the folder to write: --out")?)?;
    if is_sweep {
        request.sweep();
    }
    (request.options.shard, request.options.sample) = (None, None);
    let Setup { bench, schedule, manifest, interruption } = request.open(false)?;
    let variants = &schedule.variants;
    if let Some(other) = variants.iter().find(|other| other.case.id != variants[0].case.id) {
        bail!("select one case to reduce, not both {} and {}", variants[0].case.id, other.case.id);
    }

    let (rig, timeout) = (&Rig::new(bench), schedule.timeout);
    let reducer = Reducer { rig, jobs: schedule.jobs, timeout, repeat: schedule.repeat };
    let (variant, record) = reducer.find_failure(variants)?;
    // A new one for each question: a worker keeps the case that it has read, and the result may replace that file.
    let inspector =
        || anyhow::Ok(Inspector::new(Launcher { stop: interruption.flag(), ..request.options.launcher()? }));
    let original = inspector()?.standalone(variant, timeout)?;
    let original = original.map_err(|why| anyhow!("{} cannot be reduced: {}", variant.id, why.message))?;
    let Reduced { variant: result, record, history, repeat } = reducer.reduce(variant, &record, &original, folder)?;

    let rerun = |variants: Vec<Variant>| variants.iter().map(|variant| reducer.record(variant, repeat)).collect();
    // The result has just been run, and each further hang would cost whole timeouts.
    let rerun = (!record.outcome.is_hang()).then_some(&rerun as repro::Rerun);
    // Packing prints the case anew in its place, which is no change since its run.
    let record = &Record { id: format!("{} (reduced)", variant.id), case_digest: None, ..record };
    let subject = Subject { variant: &result, record, manifest: &manifest, siblings: &[], history: &history, rerun };
    let case = folder.path().join(Standalone::CASE_FILE);
    let warnings = repro::write(folder, &subject, &mut inspector()?, timeout)
        .with_context(|| format!("the reduced case is {}, but its report is not written", case.display()))?;
    let warnings: String = warnings.iter().map(|warning| format!("warning: {warning}\n")).collect();
    print(&format!("the reduction took {}\n", *rig.bench.account.spent()))?;
    print(&format!("{warnings}wrote {}\n", inert_line(&folder.path().join("README.md").display().to_string())))?;
    Ok(Exit::AsExpected)
}
