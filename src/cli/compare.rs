//! `vkassay compare`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::{Exit, print};
use crate::report::{Change, Comparison, inert_line, unchecked_summary};
use crate::results::{Results, Unchecked};

pub(super) const EXIT_STATUS: &str = "Exit status: 1 on a regression, a new failure, a new skip or a missing variant; \
    2 if a run is unreadable or incomplete, or no variant ran in both; else 0.";

#[derive(clap::Args)]
#[command(after_help = EXIT_STATUS)]
pub(super) struct Arguments {
    /// The output folder of the earlier run, or of the device to compare with
    before: PathBuf,
    /// The output folder of the later run
    after: PathBuf,
    #[command(flatten)]
    report: ReportArguments,
}

#[derive(clap::Args)]
pub(super) struct ReportArguments {
    /// Changes that are listed, but do not make the exit status 1
    #[arg(long, value_name = "CHANGE", value_delimiter = ',')]
    allow: Vec<Allowance>,
    /// List every change, not only the first of each kind
    #[arg(long)]
    all: bool,
    /// Print a line of JSON for each change
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Allowance {
    NewFailures,
    NewSkips,
    Missing,
}

pub(super) fn main(Arguments { before, after, report }: Arguments) -> Result<Exit> {
    let (old, new) = (load(&before)?, load(&after)?);
    report.print([(&before.to_string_lossy(), &old), (&after.to_string_lossy(), &new)])
}

impl ReportArguments {
    /// Each run comes with the name that the user gave it.
    pub fn print(self, [(before, old), (after, new)]: [(&str, &Results); 2]) -> Result<Exit> {
        let (Self { allow, all, json }, comparison) = (self, Comparison::new(old, new)?);
        if json {
            print(&comparison.json_lines()?)?;
        } else {
            let partial = new.records.iter().filter_map(|it| Some((it.id.clone(), Unchecked::in_record(it)?)));
            let headings = heading("before", before, old) + &heading("after", after, new);
            print(&(headings + &comparison.text(all) + &unchecked_summary(&Vec::from_iter(partial))))?;
        }
        let is_worse = comparison.changes().any(|change| match change {
            Change::Regression => true,
            Change::NewFailure => !allow.contains(&Allowance::NewFailures),
            Change::NewSkip => !allow.contains(&Allowance::NewSkips),
            Change::Missing => !allow.contains(&Allowance::Missing),
            Change::ChangedFailure | Change::Fix | Change::New => false,
        });
        Ok(if is_worse { Exit::Unexpected } else { Exit::AsExpected })
    }
}

fn load(folder: &Path) -> Result<Results> {
    let results = Results::load(folder)?;
    results.manifest.ensure_not_refused(folder)?;
    let (folder, finished, selected) = (folder.display(), results.records.len(), results.manifest.selected);
    ensure!(results.manifest.complete, "the run in {folder} is incomplete: it has {finished} of {selected} results");
    Ok(results)
}

fn heading(label: &str, name: &str, Results { manifest, .. }: &Results) -> String {
    let note = manifest.compile_only_note().map(|note| format!("        compile only: {note}\n")).unwrap_or_default();
    inert_line(&format!("{label:>6}: {name} on {} ({})", manifest.device_and_gpu(), manifest.driver)) + "\n" + &note
}
