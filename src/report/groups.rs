//! Finds what failures share: the folders and axis values that describe them, and few of the others.
//!
//! This is rule learning by sequential covering, with FOIL's gain. A rule grows by a term at a time,
//! its failures are set aside, and the search repeats. Failures with the same stack, or the same line from the
//! driver, are set aside first. What no rule explains is grouped by case.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use indexmap::{IndexMap, IndexSet};

use super::inert_line;
use crate::results::{Brief, Status, case_of};

/// These three keep the search linear in the number of results.
const MAX_RULES: usize = 24;
const MAX_TERMS: usize = 3;
const STARTS: usize = 8;
/// Chance alone yields rules that cover fewer.
const MIN_MEMBERS: usize = 3;
/// A rule may let through this share of other results: races do not fail every time.
const STRAYS: f64 = 0.2;
/// A term that only removes strays may cost this share of a rule's members.
const TRIMMED: f64 = 0.1;

#[derive(Default)]
pub(super) struct Group {
    /// A case, terms such as `discard/ + stage=fragment`, or what the driver says.
    pub shared: String,
    /// Indices of the ids; never empty.
    pub members: Vec<usize>,
    /// How much of `shared` they are, such as `all 12, and no others`.
    pub extent: String,
    /// What happened to them.
    pub kind: String,
    /// Such as `driver`, or `driver 90, unknown 8`. Empty if none has any.
    pub blame: String,
    /// What the driver says with each, unless that is `shared`.
    pub clue: Option<String>,
}

/// Groups each status's unexpected results. Crashes and hangs are first, and then the largest groups.
pub(super) fn by_status(results: &[Brief]) -> Vec<Group> {
    let statuses: BTreeSet<_> = results.iter().filter(|it| it.unexpected).map(|it| it.status).collect();
    if statuses.is_empty() {
        return Vec::new();
    }
    let ids = Ids::new(results.iter().map(|result| result.id.as_str()));
    let mut groups = Vec::new();
    for wanted in statuses {
        // A skip is evidence neither way.
        let ran =
            (0..results.len()).filter(|&index| results[index].status != Status::Skip || results[index].unexpected);
        let (mut members, others): (_, Vec<_>) =
            ran.partition(|&index| results[index].status == wanted && results[index].unexpected);
        let kind = wanted.to_string();
        let mut found = by_clue(results, &ids, &kind, &mut members, &others);
        found.extend(ids.group(&kind, members, others, found.is_empty()));
        let is_severe = matches!(wanted, Status::Crash | Status::Timeout);
        groups.extend(found.into_iter().map(|group| (is_severe, group.described(results))));
    }
    groups.sort_by_key(|(is_severe, group)| Reverse((*is_severe, group.members.len())));
    groups.into_iter().map(|(_, group)| group).collect()
}

/// Takes the members that have a clue in common. One that they all have tells none apart.
fn by_clue(results: &[Brief], ids: &Ids, kind: &str, members: &mut Vec<usize>, others: &[usize]) -> Vec<Group> {
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    for (&index, clue) in members.iter().filter_map(|index| Some((index, results[*index].clue.as_ref()?))) {
        alike.entry(&clue.key).or_default().push(index);
    }
    let mut shared: Vec<_> = alike.into_values().filter(|it| it.len() > 1 && it.len() < members.len()).collect();
    shared.sort_by_key(|members| Reverse(members.len()));
    shared.truncate(MAX_RULES);
    let taken: BTreeSet<_> = shared.iter().flatten().copied().collect();
    members.retain(|index| !taken.contains(index));
    let group = |members: Vec<usize>| {
        let rule = ids.learn(&Matches { members: members.clone(), others: others.to_vec() });
        let including = rule.filter(|(rule, _)| !rule.is_empty()).map(|(rule, Matches { members, others })| {
            format!(
                ", including {} of {} with {}",
                members.len(),
                members.len() + others.len(),
                ids.name(&rule, &members)
            )
        });
        let shared = results[members[0]].clue.as_ref().map(|clue| clue.text.clone()).unwrap_or_default();
        let extent = format!("{}{}", members.len(), including.unwrap_or_default());
        Group { shared, members, extent, kind: kind.into(), ..Group::default() }
    };
    shared.into_iter().map(group).collect()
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

    /// `are_all` says that no other results are of this kind.
    pub fn group(&self, kind: &str, members: Vec<usize>, others: Vec<usize>, are_all: bool) -> Vec<Group> {
        let total = members.len();
        let group = |shared: String, members: Vec<usize>, strays: usize| {
            let extent = match (members.len(), strays) {
                (1, 0) => "1".to_owned(),
                (count, 0) if are_all && count == total => format!("all {count}, and no others"),
                (count, 0) => format!("all {count}"),
                (count, _) => format!("{count} of {}", count + strays),
            };
            Group { shared, members, extent, kind: kind.to_owned(), ..Group::default() }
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

    /// The best first term may lead to no rule, so several are tried.
    fn learn(&self, all: &Matches) -> Option<(Vec<usize>, Matches)> {
        if all.others.is_empty() {
            return self.grow(all, None);
        }
        let rules = self.best_terms(all).take(STARTS).filter_map(|first| self.grow(all, Some(first)));
        rules.min_by_key(|(_, matches)| Reverse(matches.members.len().saturating_sub(matches.others.len())))
    }

    fn grow(&self, all: &Matches, first: Option<usize>) -> Option<(Vec<usize>, Matches)> {
        let is_precise = |Matches { members, others }: &Matches| {
            others.len() as f64 <= STRAYS * (members.len() + others.len()) as f64
        };
        let mut rule = Vec::from_iter(first);
        let mut matches = self.narrow(all, &rule);
        while rule.len() < MAX_TERMS
            && let Some(term) = self.best_terms(&matches).next()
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

    /// The best first. Of equally good terms, a case or the deepest folder says most.
    fn best_terms(&self, Matches { members, others }: &Matches) -> impl Iterator<Item = usize> + use<> {
        let mut counts = vec![[0_usize; 2]; self.terms.len()];
        for (side, indices) in [members, others].into_iter().enumerate() {
            indices.iter().flat_map(|&index| &self.terms_of[index]).for_each(|&term| counts[term][side] += 1);
        }
        let purity = |members: usize, others: usize| (members as f64 / (members + others) as f64).ln();
        let before = purity(members.len(), others.len());
        let gains = counts.iter().enumerate().filter(|(_, [members, _])| *members >= MIN_MEMBERS);
        let gains = gains.map(|(term, &[members, others])| (term, members as f64 * (purity(members, others) - before)));
        let detail = |term: usize| (!self.terms[term].contains('='), self.terms[term].len());
        let mut gains: Vec<_> = gains.filter(|(_, gain)| *gain > 0.0).collect();
        gains.sort_by(|a, b| a.1.total_cmp(&b.1).then_with(|| detail(a.0).cmp(&detail(b.0))));
        gains.into_iter().rev().map(|(term, _)| term)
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

impl Group {
    fn described(self, results: &[Brief]) -> Self {
        let members = || self.members.iter().map(|&index| &results[index]);
        let mut blames = IndexMap::<_, usize>::new();
        members().filter_map(|it| it.blame).for_each(|blame| *blames.entry(blame.to_string()).or_default() += 1);
        blames.sort_by(|_, one, _, other| other.cmp(one));
        let counted = |(blame, &count): (&String, _)| match count == self.members.len() {
            true => blame.clone(),
            false => format!("{blame} {count}"),
        };
        let clue = results[self.members[0]].clue.as_ref().filter(|first| {
            first.text != self.shared && members().all(|it| it.clue.as_ref().is_some_and(|clue| clue.key == first.key))
        });
        let blame = Vec::from_iter(blames.iter().map(counted)).join(", ");
        Self { blame, clue: clue.map(|clue| clue.text.clone()), ..self }
    }

    /// For a terminal.
    pub fn line(&self) -> String {
        let extent = if self.members.len() > 1 { format!(" ({})", self.extent) } else { String::new() };
        inert_line(&(self.shared.clone() + &extent))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::{Outcome, Record};

    /// Of 2 folders × 3 cases × 3 lowerings × 4 types.
    fn groups(status: impl Fn(&str) -> Status) -> Vec<String> {
        let id = |n: usize| {
            let (folder, discard) = (["flow", "atomics"][n % 2], ["kill", "demote", "flag"][n / 6 % 3]);
            format!("{folder}/case{}/discard={discard}/T={}", n / 2 % 3, n / 18)
        };
        let ids: Vec<_> = (0..72).map(id).collect();
        lines(ids.iter().map(|id| brief(id, status(id), "")))
    }

    fn brief(id: &str, status: Status, output: &str) -> Brief {
        let outcome = Outcome { status, output: output.into(), ..Outcome::default() };
        Brief::of(&Record { id: id.into(), status, unexpected: !status.is_expected(), outcome, ..Record::default() })
    }

    fn lines(results: impl Iterator<Item = Brief>) -> Vec<String> {
        by_status(&Vec::from_iter(results)).iter().map(|group| format!("{} {}", group.kind, group.line())).collect()
    }

    #[test]
    fn a_rule_is_found_although_the_best_first_term_leads_to_none() {
        let results = (0..2000).map(|n| {
            let (is_noisy, place, discard) = (n < 400, n % 10, n / 10 % 10);
            let fails = if is_noisy { n % 7 < 3 } else { (place, discard) == (1, 2) };
            let id = format!("{}/place={place}/discard={discard}/n={n}", if is_noisy { "noisy" } else { "case" });
            brief(&id, if fails { Status::Fail } else { Status::Pass }, "")
        });
        let found = lines(results);
        assert!(found.iter().any(|line| line.contains("place=1 + discard=2")), "{found:#?}");
    }

    #[test]
    fn a_line_of_the_driver_joins_failures_unless_they_all_have_it() {
        let with = |last| {
            let failures = [("a", "no op 1"), ("b", "no op 22"), ("c", last)];
            let failures = failures.into_iter().map(|(id, output)| brief(id, Status::Fail, output));
            lines(failures.chain([brief("d", Status::Pass, "")]))
        };
        assert_eq!(with("other"), ["fail no op 1 (2)", "fail c"]);
        assert_eq!(with("no op 3"), ["fail a", "fail b", "fail c"]);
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
        assert_eq!(with(Status::Crash), ["crash flow/case0/discard=demote/T=0", "fail discard=demote (23 of 24)"]);
    }
}
