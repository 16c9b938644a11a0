//! What a run expects of each variant.
//!
//! Every line is matched against the selection once, before anything runs. Judging is then a lookup,
//! and what each line covers is known for finding stale lines and for rewriting the files.

mod annotate;
mod expect;
mod fields;
mod file;
mod findings;
mod index;
mod pattern;
mod regex_list;
mod scope;
mod signatures;
mod update;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{FaultKind, Outcome, Signature, SkipCause, Status, digest};
use crate::case::{CaseSource, Selection, Variant};
use expect::Expect;
pub use fields::COMPILE_ONLY;
use file::{Entry, File};
pub use file::{Source, spelled};
pub use findings::Findings;
use index::Index;
pub use pattern::Pattern;
use regex_list::RegexList;
use scope::Scope;

/// Of the checks that failed unexpectedly, in a result's `known`.
const SHOWN_CHECKS: usize = 8;

/// Where a run's expectations come from.
#[derive(Clone, Default)]
pub struct Sources {
    /// A later file outranks an earlier one.
    pub files: Vec<Source>,
    pub skips: Vec<PathBuf>,
    pub flakes: Vec<PathBuf>,
    /// If skips are pinned, the texts that a skip's reason may contain.
    pub allowed_skips: Option<Vec<String>>,
    /// The files will be rewritten, so the last one need not exist yet.
    pub for_update: bool,
    /// Only the lines for this kind of run count.
    pub compile_only: bool,
}

impl Sources {
    /// Each list of regexes, after its kind.
    pub fn lists(&self) -> impl Iterator<Item = (&'static str, &Path)> {
        let skips = self.skips.iter().map(|path| ("skips", path.as_path()));
        skips.chain(self.flakes.iter().map(|path| ("flakes", path.as_path())))
    }
}

#[derive(Default)]
pub struct Baseline {
    sources: Sources,
    scope: Scope,
    files: Vec<File>,
    /// Of all the files, in order, without those for the other kind of run.
    entries: Vec<Entry>,
    /// For each file, the number of those.
    unused: Vec<usize>,
    /// The lines that name one, which are not among `entries`.
    signatures: Vec<(Signature, Entry)>,
    /// The entry that decides each id which has one.
    deciding: HashMap<String, usize>,
    /// The entries that match no case, though this run would have seen one.
    stale: Vec<usize>,
    /// The skips and the flakes.
    lists: Option<[RegexList; 2]>,
    /// Each id that a list of regexes matches, with the reason.
    listed_skips: HashMap<String, String>,
    listed_flakes: HashMap<String, String>,
}

pub struct Judgement {
    pub status: Status,
    pub unexpected: bool,
    /// The reason that the baseline gives.
    pub known: Option<String>,
    /// The one that excuses it.
    pub signature: Option<Signature>,
}

impl Judgement {
    fn new(status: Status, unexpected: bool, known: Option<String>) -> Self {
        Self { status, unexpected, known, signature: None }
    }
}

impl Baseline {
    /// `variants` are the whole selection's, before it is sharded.
    pub fn load(mut sources: Sources, selection: &Selection, variants: &[Variant]) -> Result<Self> {
        let is_ours = |variant: &Variant| variant.case.is_built_in() || variant.case.source == CaseSource::Generated;
        if !variants.iter().any(is_ours) && selection.source != CaseSource::Generated {
            sources.files.retain(|source| source.path().is_some());
        }
        let known_ids = || scope::ids_around(selection, variants);
        let lists = Some([RegexList::read(&sources.skips, known_ids)?, RegexList::read(&sources.flakes, known_ids)?]);
        let scope = if sources.files.is_empty() { Scope::default() } else { Scope::new(selection, variants)? };
        let mut baseline = Self { sources, scope, lists, ..Self::default() };
        baseline.match_lists(variants);
        baseline.adopt(baseline.read_files()?)?;
        Ok(baseline)
    }

    /// For a run whose variants are not known at its start: from now on, it judges these.
    pub fn cover(&mut self, variants: &[Variant]) -> Result<()> {
        self.match_lists(variants);
        self.scope.variants = variants.into();
        let files = std::mem::take(&mut self.files);
        self.adopt(files)
    }

    fn match_lists(&mut self, variants: &[Variant]) {
        if let Some(lists) = &self.lists {
            [self.listed_skips, self.listed_flakes] = lists.each_ref().map(|list| list.reasons(variants));
        }
    }

    fn read_files(&self) -> Result<Vec<File>> {
        let Sources { files, for_update, .. } = &self.sources;
        files.iter().zip(1..).map(|(source, nth)| File::read(source, *for_update && nth == files.len())).collect()
    }

    /// Makes these the baseline's files, and matches their lines against the selection.
    fn adopt(&mut self, files: Vec<File>) -> Result<()> {
        self.entries.clear();
        self.unused.clear();
        self.signatures.clear();
        for (position, file) in files.iter().enumerate() {
            let mut entries = file.entries(position)?;
            self.unused.push(entries.extract_if(.., |it| it.fields.compile_only != self.sources.compile_only).count());
            for mut entry in entries {
                match entry.signature.take() {
                    Some(signature) => self.signatures.push((signature, entry)),
                    None => self.entries.push(entry),
                }
            }
        }
        self.files = files;
        self.deciding.clear();

        let index = Index::new(&self.entries, &self.scope.variants);
        let mut is_matched = vec![false; self.entries.len()];
        for variant in &self.scope.variants {
            let mut matches = index.matches(&variant.id);
            matches.retain(|&entry| variant.case.is_built_in() || !self.is_built_in(&self.entries[entry]));
            matches.iter().for_each(|&entry| is_matched[entry] = true);
            let rank = |&entry: &usize| (self.entries[entry].text == variant.id, entry);
            if let Some(entry) = matches.into_iter().max_by_key(rank) {
                self.deciding.insert(variant.id.clone(), entry);
            }
        }
        let is_unmatched = |&position: &usize| {
            let entry = &self.entries[position];
            let needs_a_match = self.is_built_in(entry) || self.scope.may_be_for_these_cases(entry);
            !is_matched[position] && entry.expect != Expect::Missing && needs_a_match
        };
        self.stale = self.seen_whole(&index, (0..self.entries.len()).filter(is_unmatched))?;
        Ok(())
    }

    /// Those of `entries` that can match nothing outside the selection.
    fn seen_whole(&self, index: &Index, entries: impl Iterator<Item = usize>) -> Result<Vec<usize>> {
        let covers = |&entry: &usize| self.scope.covers(&self.entries[entry], self.is_built_in(&self.entries[entry]));
        let mut entries: Vec<_> = entries.filter(covers).collect();
        if !entries.is_empty() {
            let mut reaches_out = vec![false; self.entries.len()];
            for variant in self.scope.other_built_in_variants()? {
                index.matches(&variant.id).into_iter().for_each(|entry| reaches_out[entry] = true);
            }
            entries.retain(|&entry| !reaches_out[entry]);
        }
        Ok(entries)
    }

    /// The ids of the selection that each entry decides, if it decides any.
    fn decided(&self) -> BTreeMap<usize, Vec<&str>> {
        let mut decided = BTreeMap::<usize, Vec<&str>>::new();
        for variant in &self.scope.variants {
            if let Some(&entry) = self.deciding.get(&variant.id) {
                decided.entry(entry).or_default().push(&variant.id);
            }
        }
        decided
    }

    fn is_built_in(&self, entry: &Entry) -> bool {
        self.files[entry.file].source.path().is_none()
    }

    fn entry(&self, id: &str) -> Option<&Entry> {
        self.deciding.get(id).map(|&entry| &self.entries[entry])
    }

    fn place(&self, entry: &Entry) -> String {
        format!("{}:{}", self.files[entry.file].source, entry.line + 1)
    }

    fn reason(&self, entry: &Entry) -> String {
        match &*entry.reason {
            "" => format!("listed in {}", self.files[entry.file].source),
            reason => reason.to_owned(),
        }
    }

    /// Takes the whole outcome, since an error's blame and a skip's reason count too.
    pub fn judge(&self, id: &str, outcome: &Outcome) -> Judgement {
        let by_id = self.judge_by_id(id, outcome);
        by_id.unexpected.then(|| self.excuse_by_signature(id, outcome)).flatten().unwrap_or(by_id)
    }

    fn judge_by_id(&self, id: &str, outcome: &Outcome) -> Judgement {
        if let (Status::Skip, Some(reason)) = (outcome.status, self.skips(id)) {
            return Judgement::new(Status::Skip, false, Some(reason));
        }
        let entry = self.entry(id);
        let is_built_in = entry.is_some_and(|entry| self.is_built_in(entry));
        // With old layers the device has not lost a feature, and a built-in line cannot know what it has.
        let is_untried =
            outcome.status == Status::Skip && (is_built_in || outcome.skip_cause == Some(SkipCause::OldLayers));
        let entry = entry.filter(|entry| !is_untried || entry.expect == Expect::Unsupported);
        let seen = Expect::of(outcome);
        let new_checks = entry.map(|entry| entry.fields.checks.exceeded_by(outcome)).unwrap_or_default();
        if let Some(entry) =
            entry.filter(|entry| new_checks.is_empty() && is_dormant(entry.expect, is_built_in, outcome))
        {
            return Judgement::new(outcome.status, false, Some(self.reason(entry)));
        }
        let excused = if outcome.forbidden_evidence().is_some() { Status::Xfail } else { Status::Flake };
        let (status, unexpected) = match (entry.map_or(Expect::Pass, |entry| entry.expect), seen) {
            (_, None) => (outcome.status, true),
            _ if !new_checks.is_empty() => (outcome.status, true),
            (Expect::Pass | Expect::Flake | Expect::Skip, Some(Expect::Pass)) => (outcome.status, false),
            (_, Some(Expect::Pass)) => (Status::Xpass, true),
            (Expect::Pass | Expect::Flake, Some(Expect::Unsupported)) => (Status::Skip, !self.allows_skip(outcome)),
            (Expect::Unsupported, Some(Expect::Unsupported)) => (Status::Skip, false),
            (Expect::Flake, Some(Expect::Flake | Expect::Fail)) => (excused, false),
            (Expect::FailOrCrash, Some(Expect::Fail | Expect::Crash)) => (Status::Xfail, false),
            (expected, Some(seen)) if expected == seen => (Status::Xfail, false),
            (_, Some(_)) => (outcome.status, true),
        };
        if unexpected
            && seen.is_some_and(|seen| seen != Expect::Unsupported)
            && let Some(reason) = self.listed_flakes.get(id)
        {
            if seen == Some(Expect::Pass) {
                return Judgement::new(outcome.status, false, None);
            }
            return Judgement::new(excused, false, Some(reason.clone()));
        }
        let known = entry.filter(|entry| entry.expect != Expect::Pass && !status.is_success()).map(|entry| {
            let reason = self.reason(entry);
            let only = match new_checks.split_at(new_checks.len().min(SHOWN_CHECKS)) {
                ([], _) => String::new(),
                (shown, []) => format!(", but not in the check `{}`", shown.join("`, `")),
                (shown, more) => format!(", but not in the check `{}`, or {} more", shown.join("`, `"), more.len()),
            };
            if unexpected { format!("{} expects {}{only}: {reason}", self.place(entry), entry.expect) } else { reason }
        });
        Judgement::new(status, unexpected, known)
    }

    fn allows_skip(&self, skip: &Outcome) -> bool {
        let allowed = self.sources.allowed_skips.as_ref();
        allowed.is_none_or(|allowed| allowed.iter().any(|text| skip.message.contains(text)))
    }

    /// Why this variant must not be run.
    pub fn skips(&self, id: &str) -> Option<String> {
        let entry = self.entry(id).filter(|entry| entry.expect == Expect::Skip);
        self.listed_skips.get(id).cloned().or_else(|| entry.map(|entry| self.reason(entry)))
    }

    /// Of the files and lists in use.
    pub fn names(&self) -> Vec<String> {
        let lists = self.sources.lists().map(|(_, path)| path.display().to_string());
        let others = if self.sources.compile_only { "without" } else { "with" };
        let name = |(source, &unused): (&Source, &usize)| match unused {
            1.. if source.path().is_some() => {
                format!("{source} (lines {others} `{COMPILE_ONLY}` are not used: {unused})")
            }
            _ => source.to_string(),
        };
        self.sources.files.iter().zip(&self.unused).map(name).chain(lists).collect()
    }

    /// What results are judged by, in words that are the same on every machine.
    pub fn expectations(&self) -> Vec<String> {
        let named = |(kind, path): (&str, &Path)| format!("{kind} {}", path.file_name().unwrap_or_default().display());
        let file = |source: &Source| source.path().map_or_else(|| source.to_string(), |path| named(("baseline", path)));
        let allowed = self.sources.allowed_skips.iter().map(|texts| texts.iter().collect::<BTreeSet<_>>());
        let pinned = allowed.map(|texts| format!("pin_skips allowing {texts:?}"));
        self.sources.files.iter().map(file).chain(self.sources.lists().map(named)).chain(pinned).collect()
    }

    /// Of the files' texts, and of the ids that the lists match.
    pub fn digest(&self) -> String {
        let texts = self.files.iter().enumerate().map(|(position, file)| format!("{position} {}", file.text));
        let skips = self.listed_skips.keys().map(|id| format!("skip {id}"));
        let flakes = self.listed_flakes.keys().map(|id| format!("flake {id}"));
        digest(&texts.chain(skips).chain(flakes).collect::<Vec<_>>())
    }

    /// The reasons for exit status 1 that are known before anything runs.
    pub fn problems(&self) -> Vec<String> {
        let stale = self.stale.iter().map(|&entry| &self.entries[entry]);
        stale.map(|entry| format!("{}: `{}` matches no case", self.place(entry), entry.text)).collect()
    }
}

/// Whether a known failure did not occur, in a run where that is no news.
fn is_dormant(expect: Expect, is_built_in: bool, outcome: &Outcome) -> bool {
    use Expect::{Crash, Fail, FailOrCrash, Timeout, Unsupported};
    match outcome.status {
        // The user cannot edit the line, and a software driver's bugs can depend on the CPU.
        Status::Pass | Status::Compiled if is_built_in => matches!(expect, Fail | Crash | Timeout | Unsupported),
        Status::Flake if is_built_in => match outcome.fault {
            None => expect == Fail,
            Some(FaultKind::Hang) => expect == Timeout,
            Some(FaultKind::Crash | FaultKind::LostDevice | FaultKind::Memory) => expect == Crash,
        },
        // A litmus test shows a bug only by chance, so one pass is no fix.
        Status::Pass => outcome.litmus.is_some() && matches!(expect, Fail | FailOrCrash),
        _ => false,
    }
}
