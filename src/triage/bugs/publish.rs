//! Turns groups into ranked bugs, and writes their reports.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::Sample;
use super::experiments::Experiments;
use super::pool::Group;
use super::title::title;
use crate::case::Standalone;
use crate::oracle::Blame;
use crate::results::baseline::{COMPILE_ONLY, spelled};
use crate::results::{Bug, FailureKind, Manifest, Record, Signature, Status, case_of, driver_line};
use crate::spirv::sites::Sites;
use crate::triage::Folder;
use crate::triage::reduce::{Reduced, Reducer};
use crate::triage::repro::{self, ReproSource};
use crate::worker::Launcher;

/// The folder of the bugs' folders.
pub const REPORTS: &str = "bugs";
const SLUG_BYTES: usize = 48;

pub struct Publisher<'a> {
    pub manifest: &'a Manifest,
    /// Those that a report compares with its own.
    pub records: &'a [Record],
    pub samples: &'a [Sample<'a>],
    pub experiments: &'a Experiments,
    /// The sites of each reduced case, by the id of its original.
    pub left: &'a HashMap<&'a str, Sites>,
    pub launcher: &'a Launcher,
    pub reducer: &'a Reducer<'a>,
    pub say: &'a dyn Fn(&str),
}

impl Publisher<'_> {
    pub fn publish(&self, groups: Vec<Group>, folder: &Path) -> Result<Vec<Bug>> {
        let mut found: Vec<_> = groups.into_iter().map(|group| (self.bug(&group), group)).collect();
        found.sort_by_cached_key(|(bug, group)| {
            let is_innocent = matches!(bug.blame, Blame::Case | Blame::Compiler);
            (bug.known, is_innocent, group.fingerprint.kind, Reverse(bug.ids.len()), bug.folder.clone())
        });
        let mut by_case = HashMap::<_, Vec<_>>::new();
        self.records.iter().for_each(|record| by_case.entry(case_of(&record.id)).or_default().push(record));
        for (rank, (bug, group)) in (1..).zip(&mut found) {
            bug.rank = rank;
            // The other bugs still get their reports.
            if let Err(error) = self.write(
                bug,
                group,
                by_case.get(case_of(&bug.example)).map_or(&[], |it| it),
                &folder.join(&bug.folder),
            ) {
                (self.say)(&format!("warning: the report of bug {rank} is not up to date: {error:#}"));
            }
        }
        let bugs: Vec<_> = found.into_iter().map(|(bug, _)| bug).collect();
        save(&bugs, folder)?;
        Ok(bugs)
    }

    /// The smallest reduced case, or else the failure that is most surely the driver's.
    fn example(&self, group: &Group) -> (Sample<'_>, Option<&Reduced>) {
        let candidates = if group.exemplars.is_empty() {
            Vec::from_iter(group.members.keys().copied())
        } else {
            group.exemplars.clone()
        };
        let examples = candidates.into_iter().map(|at| (self.samples[at], self.experiments.reduced(self.samples[at])));
        let size = |reduced: &Reduced| reduced.case.files.iter().map(|(_, bytes)| bytes.len()).sum::<usize>();
        let best =
            examples.min_by_key(|(it, reduced)| (reduced.map(size), it.record.outcome.blame != Some(Blame::Driver)));
        best.expect("a group has a member")
    }

    fn bug(&self, group: &Group) -> Bug {
        let (example, reduced) = self.example(group);
        let outcome = &reduced.map_or(example.record, |reduced| &reduced.record).outcome;
        let title = title(group, outcome, self.left.get(example.record.id.as_str()));
        let signature = signature(group);
        let records = || group.members.keys().map(|&at| self.samples[at].record);
        let blame = outcome.blame.unwrap_or(Blame::Unknown);
        let mut ids: Vec<_> = records().map(|record| record.id.clone()).collect();
        ids.sort();
        Bug {
            rank: 0,
            folder: format!("{REPORTS}/{}", folder_name(&title, &format!("{signature} {blame}"))),
            baseline: self.baseline(group, &title, &signature),
            title,
            signature,
            blame,
            known: records().all(|record| !record.unexpected),
            output: driver_line(outcome),
            example: example.record.id.clone(),
            reduced_lines: reduced.map(|reduced| reduced.lines),
            ids,
            confidence: records().map(|record| record.id.clone()).zip(group.members.values().copied()).collect(),
        }
    }

    fn baseline(&self, group: &Group, title: &str, signature: &Signature) -> String {
        let records = || group.members.keys().map(|&at| self.samples[at].record);
        let status = match group.fingerprint.kind {
            _ if records().any(|record| record.outcome.status == Status::Flake) => "Flake",
            FailureKind::Crash | FailureKind::LostDevice | FailureKind::Memory => "Crash",
            FailureKind::Hang => "Timeout",
            FailureKind::StrayWrite | FailureKind::Refusal | FailureKind::Wrong | FailureKind::Invalid => "Fail",
        };
        let mark = if self.manifest.compile_only { format!(",{COMPILE_ONLY}") } else { String::new() };
        let (named, others): (Vec<_>, Vec<_>) = records().partition(|record| Signature::can_name(&record.outcome));
        let signature = (!named.is_empty()).then(|| signature.to_string());
        let ids = others.iter().filter(|record| !record.id.contains(['\n', '\r'])).map(|record| spelled(&record.id));
        let lines = signature.into_iter().chain(ids).map(|name| format!("{name},{status}{mark}\n"));
        format!("# {title}\n{}", lines.collect::<String>())
    }

    /// `of_case` are the results of the example's case.
    fn write(&self, bug: &Bug, group: &Group, of_case: &[&Record], path: &Path) -> Result<()> {
        let ((example, reduced), folder) = (self.example(group), Folder::claim(path)?);
        let siblings = of_case.iter().copied().filter(|record| record.id != bug.example).collect();
        let mut source = ReproSource::new(example.variant, example.record, self.manifest, siblings);
        source.bug = Some((bug, &group.trigger));
        let Some(reduced) = reduced else {
            return repro::write(&folder, &source, None, self.launcher, self.reducer.schedule.timeout).map(drop);
        };
        let Standalone { case, files } = &reduced.case;
        let files = files.iter().map(|(name, bytes)| (name.as_str(), &bytes[..]));
        folder.replace(files.chain([(Standalone::CASE_FILE, case.as_bytes())]))?;
        let variant = Reduced::variant_in(path)?;
        let source = ReproSource { variant, record: &reduced.record, reduced: Some(reduced), ..source };
        // After Ctrl-C, the report says that its files have not been run.
        let is_stopped = || self.reducer.shared.target.launcher.is_stopped();
        let rerun: repro::Rerun = &mut |variants| {
            self.reducer.rerun(reduced, variants).or_else(|error| is_stopped().then(Vec::new).ok_or(error))
        };
        let rerun = reduced.is_worth_rerunning().then_some(rerun);
        repro::write(&folder, &source, rerun, self.launcher, self.reducer.schedule.timeout).map(drop)
    }
}

/// A specific fingerprint needs no trigger, and would miss the failures that have another.
fn signature(Group { fingerprint, trigger, cases, .. }: &Group) -> Signature {
    let trigger = if fingerprint.is_specific() { Default::default() } else { trigger.clone() };
    Signature::new(fingerprint, trigger, cases)
}

/// The same bug gets the same name again, whatever its rank.
fn folder_name(title: &str, identity: &str) -> String {
    let words = title.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut name = String::new();
    for word in words.map(str::to_ascii_lowercase) {
        if name.len() + word.len() > SLUG_BYTES {
            break;
        }
        name += &(word + "-");
    }
    format!("{name}{:08x}", xxhash_rust::xxh3::xxh3_64(identity.as_bytes()) >> 32)
}

/// Also removes the reports of earlier bugs, unless someone has changed them.
pub fn save(bugs: &[Bug], folder: &Path) -> Result<()> {
    Bug::save_all(bugs, folder).with_context(|| format!("cannot write to {}", folder.display()))?;
    let current: BTreeSet<_> = bugs.iter().map(|bug| folder.join(&bug.folder)).collect();
    let paths = fs::read_dir(folder.join(REPORTS)).into_iter().flatten().flatten().map(|entry| entry.path());
    let stale = paths.filter(|path| !current.contains(path) && is_a_bugs_report(path));
    stale.filter_map(|path| Folder::claim(&path).ok()).try_for_each(Folder::remove)
}

/// A user may keep the output of `repro` or `reduce` there too.
fn is_a_bugs_report(path: &Path) -> bool {
    !path.is_symlink() && fs::read_to_string(path.join("README.md")).is_ok_and(|text| text.contains(repro::BUG_SECTION))
}
