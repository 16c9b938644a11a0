//! `vkassay triage`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::config::ProfileArguments;
use super::options::{Options, Seconds};
use super::selection::SelectionArguments;
use super::setup::SetupArguments;
use super::{Exit, print_lines};
use crate::case::{self, CaseSource, Selection};
use crate::report::write_all;
use crate::results::folder::{self, BUGS};
use crate::results::text::counted;
use crate::results::{Bug, Results};
use crate::triage::bugs::{self, End};
use crate::triage::fuzz;

/// Of `run`'s options, those that say nothing about the device.
const HIDDEN: [&str; 7] = ["out", "shard", "fail_fast", "baseline", "skips", "flakes", "pin_skips"];
const SHOWN_BUGS: usize = 20;

#[derive(clap::Args)]
#[command(mut_args = |it: clap::Arg| if HIDDEN.contains(&it.get_id().as_str()) { it.hide(true) } else { it })]
pub(super) struct Arguments {
    /// The output folder of a run
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The run's case files or folders, if they have moved
    cases: Vec<String>,
    /// Start no experiment after this long: seconds, or a number with s, m or h. Run triage again to go on
    #[arg(long, value_name = "TIME", default_value = "10m")]
    time: Seconds,
    /// One more folder from which cases may read; can be repeated
    #[arg(long, value_name = "DIR")]
    include_dir: Vec<String>,
    #[command(flatten)]
    flags: Options,
    #[command(flatten)]
    profile: ProfileArguments,
}

pub(super) fn main(Arguments { folder, cases, time, include_dir, flags, profile }: Arguments) -> Result<Exit> {
    ensure!(flags.out.is_none(), "triage writes into the run's own folder, so it takes no --out");
    let results = &mut Results::load_abridged(&folder)?;
    let (manifest, name) = (&results.manifest, folder.display());
    manifest.ensure_not_refused(&folder)?;
    let _lock = folder::lock(&folder).with_context(|| folder::cannot_write(&folder))?;
    Bug::load_all(&folder)
        .with_context(|| format!("the {BUGS} in {name} is not one that triage can replace; move it"))?;
    if !results.records.iter().any(bugs::is_failure) {
        bugs::save(&[], &folder)?;
        print_lines([format!("{name} has no failure to triage")])?;
        return write_all(&folder, results).map(|()| Exit::AsExpected);
    }

    let (source, exclude) = (manifest.source.unwrap_or_default(), manifest.exclude.clone());
    let (select, only) =
        if cases.is_empty() { (manifest.selection.clone(), manifest.only.clone()) } else { (cases, Vec::new()) };
    let selection = Selection { select, only, exclude, include_dirs: include_dir, sample: None, source };
    let is_generated = source == CaseSource::Generated;
    let variants = (!is_generated).then(|| case::select(&selection)).transpose();
    let variants = variants.context("the cases are not where the run had them; name their files or folders too")?;
    let request =
        SetupArguments { selection: SelectionArguments::default(), flags, profile }.like(manifest).load(false)?;
    let run = request.open_like(results, (selection, variants.unwrap_or_default()))?;
    let say = &|line: &str| drop(print_lines([line]));
    let (bugs, end) = match is_generated {
        true => fuzz::triage(run, results, &folder, time.0, say)?,
        false => bugs::triage(run, results, &folder, time.0, say)?,
    };
    write_all(&folder, results)?;
    print_lines(summary(&bugs, Some(&folder)))?;
    ensure!(end != End::Interrupted, "interrupted; what was found is saved, and another triage goes on from there");
    print_lines((end == End::OutOfTime).then_some("the time ran out; another triage goes on from here"))?;
    Ok(Exit::AsExpected)
}

/// Without a `folder`, the reports are not kept.
pub(super) fn summary(bugs: &[Bug], folder: Option<&Path>) -> Vec<String> {
    let mut lines = vec![String::new()];
    for bug in bugs.iter().take(SHOWN_BUGS) {
        let known = if bug.known { "; known" } else { "" };
        let size = bug.reduced_lines.map_or("not reduced".into(), |lines| format!("reduced to {lines} lines"));
        lines.push(format!("{:>2}. {}", bug.rank, bug.title));
        lines.push(format!(
            "    {} ({}); blame: {}; {size}{known}",
            counted(bug.ids.len(), "failure"),
            bug.confidence_counts(),
            bug.blame
        ));
        lines.extend(bug.output.iter().map(|line| format!("    output: {line}")));
        let report = folder.map(|folder| folder.join(&bug.folder).join("README.md").display().to_string());
        lines.push(format!("    {}", report.as_ref().unwrap_or(&bug.example)));
    }
    lines.extend((bugs.len() > SHOWN_BUGS).then(|| format!("and {} more", bugs.len() - SHOWN_BUGS)));
    let failures = bugs.iter().map(|bug| bug.ids.len()).sum::<usize>();
    let page =
        folder.map_or("--out keeps their reports".into(), |it| format!("see {}", it.join("index.html").display()));
    lines.push(format!("{} in {}; {page}", counted(failures, "failure"), counted(bugs.len(), "bug")));
    lines
}
