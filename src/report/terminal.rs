//! Reports a run as it goes: a progress bar on a terminal, a line a variant elsewhere.

use std::cell::Cell;
use std::cmp::Reverse;
use std::io::{self, Write};
use std::path::Path;
use std::time::Instant;

use console::style;

use super::diagnostic::{evidence, gist};
use super::groups::{Group, by_status};
use super::overview::DORMANT;
use super::progress::Progress;
use super::{inert_line, litmus, sweep, unchecked};
use crate::results::baseline::{Baseline, Findings};
use crate::results::text::counted;
use crate::results::{Manifest, Record, Status, Tally, Unchecked, date};
use crate::vulkan::DeviceInfo;

/// Of groups of unexpected results, and of reasons for skips, in the summary.
const SUMMARY_LINES: usize = 20;
/// A longer list is only counted, in a run that is as expected.
const GREEN_LINES: usize = 3;
/// Later unexpected results are reported as the expected ones are.
const DIAGNOSTICS: usize = 50;
/// Counted apart, since one missing feature skips hundreds of variants, which must not crowd out the failures.
const SKIP_DIAGNOSTICS: usize = 3;

pub struct Terminal {
    progress: Progress,
    started: Instant,
    /// When the results were made, if they are all from before this command.
    finished_earlier: Option<u64>,
    unexpected: Cell<usize>,
    unexpected_skips: Cell<usize>,
}

impl Terminal {
    fn new(progress: Progress, finished_earlier: Option<u64>) -> Self {
        Self { progress, started: Instant::now(), finished_earlier, unexpected: 0.into(), unexpected_skips: 0.into() }
    }

    /// For `--resume` with nothing left to run.
    pub fn of_finished_run(time: u64) -> Self {
        let terminal = Self::new(Progress::hidden(), Some(time));
        terminal.print("this run is already finished; to run it again, leave out --resume or give another --out\n");
        terminal
    }

    pub fn start(device: &DeviceInfo, manifest: &Manifest, variants: usize) -> Self {
        let terminal = Self::new(Progress::start(variants), None);
        let verb = if manifest.compile_only { "compiling" } else { "running" };
        let gpu = manifest.gpu.as_ref().map(|gpu| format!(", as {gpu}")).unwrap_or_default();
        terminal
            .print(&(inert_line(&format!("{verb} {} on device {device}{gpu}", counted(variants, "variant"))) + "\n"));
        terminal
    }

    pub fn started(&self, id: &str) {
        self.progress.started(id);
    }

    pub fn finished(&self, record: &Record) {
        self.progress.finished(&record.id, record.unexpected);
        let Record { id, status, outcome, .. } = record;
        let (seen, limit, what) = match status {
            Status::Skip => (&self.unexpected_skips, SKIP_DIAGNOSTICS, "skips"),
            _ => (&self.unexpected, DIAGNOSTICS, "results"),
        };
        seen.update(|count| count + usize::from(record.unexpected));
        if record.unexpected && seen.get() <= limit {
            self.print(&(evidence(record) + "\n"));
            if seen.get() == limit {
                self.print(&format!("further unexpected {what} are not shown in full; --out keeps them all\n\n"));
            }
        } else if self.progress.bar.is_hidden() {
            let detail = if status.is_success() && outcome.litmus.is_none() && !record.is_dormant() {
                let reach = outcome.sweep.as_ref().map(|swept| format!(", {}", swept.reach().words()));
                let unchecked = Unchecked::in_record(record).map(|part| format!(", {}", unchecked::words(part)));
                format!("{:.0} ms{}{}", outcome.ms, reach.unwrap_or_default(), unchecked.unwrap_or_default())
            } else {
                gist(record)
            };
            self.print(&format!("{status}: {} ({})\n", inert_line(id), inert_line(&detail)));
        }
    }

    /// `folder` has the run's results.
    pub fn summarise(self, tally: &Tally, baseline: &Baseline, manifest: &Manifest, folder: Option<&Path>) {
        self.progress.bar.finish_and_clear();
        let is_good = tally.is_complete() && tally.is_as_expected() && !tally.all_skipped();
        // Nobody needs to act on a green run's details, and the reports have them.
        let details = |title: &str, lines: Vec<String>, total: String| match is_good && lines.len() > GREEN_LINES {
            true => self.print(&format!("{title}: {total}\n")),
            false => self.list(title, lines.into_iter()),
        };
        self.print(&litmus::summary(&tally.litmus, is_good));
        let names = Some(baseline.names().join(", ")).filter(|names| !names.is_empty());
        let none = || format!("none; no [[baseline]] fits the driver `{}`", manifest.driver);
        self.print(&format!("baseline: {}\n", inert_line(&names.unwrap_or_else(none))));
        let Findings { known, dormant, .. } = &tally.findings;
        let lines = known.iter().map(|(reason, (count, id))| {
            inert_line(&format!("{count:>7}  {reason} ({id}{})", if *count > 1 { ", ..." } else { "" }))
        });
        let count: usize = known.values().map(|(count, _)| count).sum();
        details("known failures", lines.collect(), format!("{count}, for {} reasons", known.len()));
        details(DORMANT, dormant.iter().map(|id| inert_line(id)).collect(), dormant.len().to_string());
        let idle = baseline.idle_signatures(&tally.findings);
        self.list("signatures that matched no failure", idle.iter().map(|line| inert_line(line)));
        let mut skips: Vec<_> = tally.skips_by_reason.iter().collect();
        skips.sort_by_key(|&(_, count)| Reverse(count));
        let lines = skips.iter().map(|(reason, count)| format!("{count:>7}  {}", inert_line(reason)));
        let count: usize = skips.iter().map(|(_, count)| **count).sum();
        details("skipped", lines.collect(), format!("{count}, for {} reasons", skips.len()));
        let groups = by_status(&tally.results);
        let line = |group: &Group| {
            let blame = (!group.blame.is_empty()).then(|| format!("; blame: {}", group.blame));
            let clue = group.clue.iter().map(|clue| format!("\n{:11}{}", "", inert_line(clue)));
            format!("{:>7}  {}{}", group.kind, group.line(), blame.into_iter().chain(clue).collect::<String>())
        };
        self.list("unexpected", groups.iter().map(line));
        let failures = tally.unexpected.iter().filter(|(status, _)| status.is_failure()).count();
        if let Some(folder) =
            folder.and_then(Path::to_str).and_then(|it| shlex::try_quote(it).ok()).filter(|_| failures > 1)
        {
            self.print(&format!("to group the failures by cause: vkassay triage {}\n", inert_line(&folder)));
        }
        let totals = sweep::totals(tally.swept.iter());
        self.list("swept", totals.iter().map(|(count, words)| format!("{count:>7}  {words}")));
        self.print(&unchecked::summary(&tally.unchecked));
        self.list("problems", tally.problems.iter().map(|problem| inert_line(problem)));

        manifest.compile_only_note().iter().for_each(|note| self.print(&format!("compile only: {note}\n")));
        let mut counts: Vec<_> = tally.counts.iter().map(|(status, count)| format!("{count} {status}")).collect();
        if !tally.is_complete() {
            counts.push(format!("{} not run (the run ended early)", tally.selected - tally.finished()));
        }
        let counts = style(counts.join(", ")).bold();
        let counts = if is_good { counts.green() } else { counts.red() };
        let variants = counted(tally.selected, "variant");
        self.print(&match self.finished_earlier {
            Some(time) => format!("nothing ran; the results of {variants} were made on {}: {counts}\n", date(time)),
            None => format!("{variants} in {:.1} s: {counts}\n", self.started.elapsed().as_secs_f64()),
        });
    }

    fn list(&self, title: &str, lines: impl ExactSizeIterator<Item = String>) {
        let count = lines.len();
        if count > 0 {
            let shown: String = lines.take(SUMMARY_LINES).map(|line| format!("  {line}\n")).collect();
            self.print(&format!("{title}:\n{shown}"));
        }
        if count > SUMMARY_LINES {
            self.print(&format!("  and {} more\n", count - SUMMARY_LINES));
        }
    }

    /// A run continues if its reader has gone: the journal and the exit status are still wanted.
    fn print(&self, text: &str) {
        let _ = self.progress.bar.suspend(|| io::stdout().write_all(text.as_bytes()));
    }
}
