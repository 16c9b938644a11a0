//! Finds what failures share: the folders and axis values that describe them, and few of the others.
//!
//! This is rule learning by sequential covering, with FOIL's gain. A rule grows by a term at a time,
//! its failures are set aside, and the search repeats. What no rule explains is grouped by case.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;

use super::inert_line;
use crate::results::Status;

/// These two keep the search linear in the number of results.
const MAX_RULES: usize = 24;
const MAX_TERMS: usize = 3;
/// Chance alone yields rules that cover fewer.
const MIN_MEMBERS: usize = 3;
/// A rule may let through this share of other results: races do not fail every time.
const STRAYS: f64 = 0.2;
/// A term that only removes strays may cost this share of a rule's members.
const TRIMMED: f64 = 0.1;

pub(super) struct Group {
    /// A case, or terms such as `discard/ + stage=fragment`.
    pub shared: String,
    /// Indices of the ids; never empty.
    pub members: Vec<usize>,
    /// How much of `shared` they are, such as `all 12, and no others`.
    pub extent: String,
    /// What happened to them.
    pub kind: String,
}

/// Groups each status's unexpected results, of `(id, status, unexpected)`. The largest group is first.
pub(super) fn by_status<'a>(results: impl Iterator<Item = (&'a str, Status, bool)>) -> Vec<Group> {
    let results: Vec<_> = results.collect();
    let statuses: BTreeSet<_> = results.iter().filter(|result| result.2).map(|result| result.1).collect();
    if statuses.is_empty() {
        return Vec::new();
    }
    let ids = Ids::new(results.iter().map(|result| result.0));
    let mut groups = Vec::new();
    for wanted in statuses {
        // A skip is evidence neither way.
        let ran = (0..results.len()).filter(|&index| results[index].1 != Status::Skip || results[index].2);
        let (members, others) = ran.partition(|&index| results[index].1 == wanted && results[index].2);
        groups.extend(ids.group(&wanted.to_string(), members, others));
    }
    groups.sort_by_key(|group| Reverse(group.members.len()));
    groups
}

/// Ids, split into terms: each folder above a case, the case, and each axis value.
pub(super) struct Ids<'a> {
    ids: Vec<&'a str>,
    terms: IndexSet<&'a str>,
    terms_of: Vec<Vec<usize>>,
}

/// The results that a rule matches.
struct Matches {
    members: Vec<usize>,
    others: Vec<usize>,
}

impl<'a> Ids<'a> {
    pub fn new(ids: impl Iterator<Item = &'a str>) -> Self {
        let (ids, mut terms): (Vec<_>, _) = (ids.collect(), IndexSet::new());
        let split = |&id: &&'a str| {
            let case = case_of(id);
            let folders = case.match_indices('/').map(|(slash, _)| &case[..=slash]);
            let axes = id[case.len()..].split('/').skip(1);
            folders.chain([case]).chain(axes).map(|term| terms.insert_full(term).0).collect()
        };
        let terms_of = ids.iter().map(split).collect();
        Self { ids, terms, terms_of }
    }

    pub fn group(&self, kind: &str, members: Vec<usize>, others: Vec<usize>) -> Vec<Group> {
        let total = members.len();
        let group = |shared: String, members: Vec<usize>, strays: usize| {
            let extent = match (members.len(), strays) {
                (1, 0) => "1".to_owned(),
                (count, 0) if count == total => format!("all {count}, and no others"),
                (count, 0) => format!("all {count}"),
                (count, _) => format!("{count} of {}", count + strays),
            };
            Group { shared, members, extent, kind: kind.to_owned() }
        };

        let (mut left, mut groups) = (Matches { members, others }, Vec::new());
        while groups.len() < MAX_RULES
            && let Some((rule, matches)) = self.learn(&left)
        {
            left.members.retain(|&index| !self.satisfies(index, &rule));
            groups.push(group(self.name(&rule, &matches.members), matches.members, matches.others.len()));
        }

        let mut by_case = BTreeMap::<_, (Vec<_>, usize)>::new();
        for index in left.members {
            by_case.entry(case_of(self.ids[index])).or_default().0.push(index);
        }
        for index in left.others {
            by_case.entry(case_of(self.ids[index])).and_modify(|(_, strays)| *strays += 1);
        }
        // Where a rule took part of a case, the rest of it is not "all".
        for &index in groups.iter().flat_map(|group| &group.members) {
            by_case.entry(case_of(self.ids[index])).and_modify(|(_, strays)| *strays += 1);
        }
        groups.extend(by_case.into_iter().map(|(case, (members, strays))| match members[..] {
            [only] => group(self.ids[only].to_owned(), members, 0),
            _ => group(case.to_owned(), members, strays),
        }));
        groups.sort_by_key(|group| Reverse(group.members.len()));
        groups
    }

    fn learn(&self, all: &Matches) -> Option<(Vec<usize>, Matches)> {
        let is_precise = |Matches { members, others }: &Matches| {
            others.len() as f64 <= STRAYS * (members.len() + others.len()) as f64
        };
        let (mut rule, mut matches) = (Vec::new(), self.narrow(all, &[]));
        while rule.len() < MAX_TERMS
            && let Some(term) = self.best_term(&matches)
        {
            let narrowed = self.narrow(&matches, &[term]);
            let loses_many = (narrowed.members.len() as f64) < (1.0 - TRIMMED) * matches.members.len() as f64;
            if !rule.is_empty() && is_precise(&matches) && loses_many {
                break;
            }
            rule.push(term);
            matches = narrowed;
        }
        // A later term may make an earlier one idle.
        for term in rule.clone() {
            let shorter: Vec<_> = rule.iter().copied().filter(|&other| other != term).collect();
            let widened = self.narrow(all, &shorter);
            if widened.others.len() == matches.others.len() {
                (rule, matches) = (shorter, widened);
            }
        }
        (matches.members.len() >= MIN_MEMBERS && is_precise(&matches)).then_some((rule, matches))
    }

    /// Of equally good terms, a case or the deepest folder says most.
    fn best_term(&self, Matches { members, others }: &Matches) -> Option<usize> {
        let mut counts = vec![[0_usize; 2]; self.terms.len()];
        for (side, indices) in [members, others].into_iter().enumerate() {
            indices.iter().flat_map(|&index| &self.terms_of[index]).for_each(|&term| counts[term][side] += 1);
        }
        let purity = |members: usize, others: usize| (members as f64 / (members + others) as f64).ln();
        let before = purity(members.len(), others.len());
        let gains = counts.iter().enumerate().filter(|(_, [members, _])| *members >= MIN_MEMBERS);
        let gains = gains.map(|(term, &[members, others])| (term, members as f64 * (purity(members, others) - before)));
        let detail = |term: usize| (!self.terms[term].contains('='), self.terms[term].len());
        let best = gains.max_by(|a, b| a.1.total_cmp(&b.1).then_with(|| detail(a.0).cmp(&detail(b.0))));
        best.filter(|(_, gain)| *gain > 0.0).map(|(term, _)| term)
    }

    fn satisfies(&self, index: usize, rule: &[usize]) -> bool {
        rule.iter().all(|term| self.terms_of[index].contains(term))
    }

    fn narrow(&self, matches: &Matches, rule: &[usize]) -> Matches {
        let keep = |indices: &[usize]| indices.iter().copied().filter(|&index| self.satisfies(index, rule)).collect();
        Matches { members: keep(&matches.members), others: keep(&matches.others) }
    }

    /// The terms in the order in which an id has them.
    fn name(&self, rule: &[usize], members: &[usize]) -> String {
        let terms = self.terms_of[members[0]].iter().filter(|term| rule.contains(term));
        let terms: Vec<_> = terms.map(|&term| self.terms[term]).collect();
        if terms.is_empty() { "everything that ran".to_owned() } else { terms.join(" + ") }
    }
}

/// An id without its axis values. A folder may have `=` in its name too, so they are taken off the end.
pub(super) fn case_of(mut id: &str) -> &str {
    while let Some((before, _)) = id.rsplit_once('/').filter(|(_, last)| last.contains('=')) {
        id = before;
    }
    id
}

impl Group {
    /// For a terminal.
    pub fn line(&self) -> String {
        let extent = if self.members.len() > 1 { format!(" ({})", self.extent) } else { String::new() };
        inert_line(&self.shared) + &extent
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of 2 folders × 3 cases × 3 lowerings × 4 types.
    fn groups(status: impl Fn(&str) -> Status) -> Vec<String> {
        let id = |n: usize| {
            let (folder, discard) = (["flow", "atomics"][n % 2], ["kill", "demote", "flag"][n / 6 % 3]);
            format!("{folder}/case{}/discard={discard}/T={}", n / 2 % 3, n / 18)
        };
        let ids: Vec<_> = (0..72).map(id).collect();
        let groups = by_status(ids.iter().map(|id| (id.as_str(), status(id), !status(id).is_expected())));
        groups.iter().map(|group| format!("{} {}", group.kind, group.line())).collect()
    }

    fn failing(fails: impl Fn(&str) -> bool) -> Vec<String> {
        groups(|id| if fails(id) { Status::Fail } else { Status::Pass })
    }

    #[test]
    fn terms_that_describe_all_and_only_the_failures_are_found() {
        assert_eq!(failing(|id| id.contains("demote")), ["fail discard=demote (all 24, and no others)"]);
        let both = failing(|id| id.contains("demote") && id.starts_with("flow"));
        assert_eq!(both, ["fail flow/ + discard=demote (all 12, and no others)"]);
        assert_eq!(failing(|_| true), ["fail everything that ran (all 72, and no others)"]);
    }

    #[test]
    fn two_bugs_and_a_stray_failure_are_three_groups() {
        let stray = "atomics/case2/discard=kill/T=3";
        let found = failing(|id| id.contains("demote") || id.starts_with("flow/case1") || id == stray);
        assert_eq!(found, ["fail discard=demote (all 24)", "fail flow/case1 (all 8)", &format!("fail {stray}")]);
    }

    #[test]
    fn a_pass_among_the_failures_is_counted_and_a_skip_is_not() {
        let with = |exception| {
            groups(move |id| match id {
                "flow/case0/discard=demote/T=0" => exception,
                _ if id.contains("demote") => Status::Fail,
                _ => Status::Pass,
            })
        };
        assert_eq!(with(Status::Pass), ["fail discard=demote (23 of 24)"]);
        assert_eq!(with(Status::Skip), ["fail discard=demote (all 23, and no others)"]);
        assert_eq!(with(Status::Crash), ["fail discard=demote (23 of 24)", "crash flow/case0/discard=demote/T=0"]);
    }
}
