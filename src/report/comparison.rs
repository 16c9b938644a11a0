//! What changed between two runs. It reads outcomes, so neither run's baseline can hide anything.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::diagnostic::first_line;
use super::groups::Ids;
use super::inert_line;
use crate::results::{Outcome, Results, Status};

/// Of groups, and of variants, for each kind of change.
const SHOWN_LINES: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    Regression,
    /// Of a variant that the earlier run lacked or skipped.
    NewFailure,
    NewSkip,
    Missing,
    ChangedFailure,
    Fix,
    New,
}

impl Change {
    fn between(before: Option<&Outcome>, after: Option<&Outcome>) -> Option<Self> {
        let Some(after) = after else { return Some(Self::Missing) };
        let (old, new) = (before.map(|before| before.status), after.status);
        Some(match (old, new) {
            (Some(old), Status::Pass | Status::Compiled | Status::Skip) if old == new => return None,
            (None | Some(Status::Skip), Status::Pass | Status::Compiled | Status::Skip) => Self::New,
            (None | Some(Status::Skip), _) => Self::NewFailure,
            (Some(_), Status::Skip) => Self::NewSkip,
            (Some(_), Status::Pass | Status::Compiled) => Self::Fix,
            _ if before.is_some_and(|before| is_same_failure(before, after)) => return None,
            (Some(old), _) if is_no_worse(old, new) => Self::ChangedFailure,
            (Some(_), _) => Self::Regression,
        })
    }

    pub fn plural(self) -> &'static str {
        match self {
            Self::Regression => "regressions",
            Self::NewFailure => "new failures",
            Self::NewSkip => "new skips",
            Self::Missing => "missing",
            Self::ChangedFailure => "changed failures",
            Self::Fix => "fixes",
            Self::New => "new",
        }
    }
}

/// An error says nothing of the driver, so no failure is the milder for following or becoming one.
fn is_no_worse(old: Status, new: Status) -> bool {
    use Status::{Crash, Fail, Flake, Timeout};
    old == new || matches!((old, new), (Crash | Timeout, Crash | Timeout | Fail | Flake) | (Fail, Flake))
}

/// Times, the worker's output and the lines of the case file may differ.
fn is_same_failure(before: &Outcome, after: &Outcome) -> bool {
    // How often a forbidden outcome shows, and which of several, is chance.
    if before.forbidden_evidence().and(after.forbidden_evidence()).is_some() {
        return true;
    }
    let [old, new] = [before, after].map(|outcome| {
        let values: Vec<_> =
            outcome.mismatches.iter().map(|it| (&it.path, &it.want, &it.got, it.count, &it.picture)).collect();
        let place = outcome.place.as_ref().map(ToString::to_string).unwrap_or_default();
        let has_words = values.is_empty() && matches!(outcome.status, Status::Fail | Status::Error);
        let words = has_words.then(|| outcome.message.trim_start_matches(&place));
        (outcome.status, values, words, outcome.phase, &outcome.signal)
    });
    // They show a change past the cap on mismatches. Older results have none.
    let checks = [before, after].map(|outcome| &outcome.failed_checks);
    old == new && (checks[0] == checks[1] || checks.iter().any(|names| names.is_empty()))
}

#[derive(Serialize)]
struct Pair<'r> {
    id: &'r str,
    change: Option<Change>,
    before: Option<Side<'r>>,
    after: Option<Side<'r>>,
}

#[derive(Serialize)]
struct Side<'r> {
    outcome: Status,
    message: &'r str,
    rerun: &'r str,
    #[serde(skip)]
    evidence: &'r Outcome,
}

pub struct Comparison<'r> {
    /// By id.
    pairs: Vec<Pair<'r>>,
}

impl<'r> Comparison<'r> {
    pub fn new(before: &'r Results, after: &'r Results) -> Result<Self> {
        ensure!(
            before.manifest.compile_only == after.manifest.compile_only,
            "only one of the runs had --compile-only; `compiled` is not `pass`, so the two cannot be compared"
        );
        let mut sides = BTreeMap::<&str, [Option<Side>; 2]>::new();
        for (index, results) in [before, after].into_iter().enumerate() {
            for record in &results.records {
                let evidence = &record.outcome;
                let side =
                    Side { outcome: evidence.status, message: &evidence.message, rerun: &record.rerun, evidence };
                let earlier = sides.entry(&record.id).or_default()[index].replace(side);
                ensure!(earlier.is_none(), "one of the runs has two results for {}", record.id);
            }
        }
        ensure!(sides.values().any(|both| both.iter().all(Option::is_some)), "the two runs have no id in common");
        let pairs = sides.into_iter().map(|(id, [before, after])| {
            let [old, new] = [&before, &after].map(|side| side.as_ref().map(|side| side.evidence));
            Pair { id, change: Change::between(old, new), before, after }
        });
        let pairs: Vec<_> = pairs.collect();
        ensure!(pairs.iter().any(Pair::ran_in_both), "no variant ran in both runs, so nothing was compared");
        Ok(Self { pairs })
    }

    pub fn changes(&self) -> impl Iterator<Item = Change> {
        self.pairs.iter().filter_map(|pair| pair.change)
    }

    /// A line for each change.
    pub fn json_lines(&self) -> Result<String> {
        let changed = self.pairs.iter().filter(|pair| pair.change.is_some());
        changed.map(|pair| Ok(serde_json::to_string(pair)? + "\n")).collect()
    }

    pub fn text(&self, whole: bool) -> String {
        let mut by_change = BTreeMap::<_, Vec<_>>::new();
        for (index, pair) in self.pairs.iter().enumerate() {
            if let Some(change) = pair.change {
                by_change.entry(change).or_default().push(index);
            }
        }
        let limit = if whole { usize::MAX } else { SHOWN_LINES };
        let ids = Ids::new(self.pairs.iter().map(|pair| pair.id));
        let (mut text, mut counts) = (String::new(), Vec::new());
        for (change, members) in by_change {
            let (title, count) = (change.plural(), members.len());
            text += &format!("\n{title} ({count}):\n");
            let is_other = |pair: &Pair| pair.change != Some(change) && (pair.change.is_some() || pair.ran_in_both());
            let others = (0..self.pairs.len()).filter(|&index| is_other(&self.pairs[index])).collect();
            let groups = ids.group(title, members.clone(), others, true);
            for group in groups.iter().filter(|group| group.members.len() > 1).take(limit) {
                text += &format!("  shared: {}\n", group.line());
            }
            text.extend(members.iter().take(limit).map(|&index| self.pairs[index].text()));
            if count > limit {
                text += &format!("  and {} more; --all lists them\n", count - limit);
            }
            counts.push(format!("{title}: {count}"));
        }
        counts.push(format!("unchanged: {}", self.pairs.len() - self.changes().count()));
        format!("{text}\n{}\n", counts.join(", "))
    }
}

impl Pair<'_> {
    fn ran_in_both(&self) -> bool {
        [&self.before, &self.after].iter().all(|side| side.as_ref().is_some_and(|side| side.outcome != Status::Skip))
    }

    fn text(&self) -> String {
        let [old, new] = [&self.before, &self.after]
            .map(|side| side.as_ref().map_or("absent".to_owned(), |side| side.outcome.to_string()));
        let mut text = format!("  {}: {old} -> {new}\n", inert_line(self.id));
        let [before, after] = [&self.before, &self.after].map(|side| side.as_ref().map_or("", |side| side.message));
        // Of several mismatches, the first that differs tells most.
        let same = before.lines().zip(after.lines()).take_while(|(old, new)| old == new).count();
        for (label, message) in [("was", before), ("now", after)] {
            if let Some(line) = message.lines().nth(same).or(message.lines().next()) {
                text += &format!("      {label}: {}\n", first_line(line));
            }
        }
        text
    }
}
