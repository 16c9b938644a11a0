//! Reports how thoroughly the litmus tests searched.

use super::inert_line;
use crate::plan::Evidence;
use crate::results::{Record, Status};

/// The terminal gives each histogram of a run with no more litmus variants than this.
const MAX_HISTOGRAMS: usize = 6;
const SHOWN_WEAK: usize = 8;
const SHOWN_OUTCOMES: usize = 16;

pub(super) const WEAK: &str = "weak evidence";

/// Whether it passed with a twin that never fired.
pub(super) fn is_weak_pass(record: &Record) -> bool {
    record.status == Status::Pass && record.outcome.litmus.as_deref().is_some_and(Evidence::is_weak)
}

/// To three figures or so: `812`, `4.1k`, `37.5M`.
pub fn rounded(number: f64) -> String {
    let unit = [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")].into_iter().find(|(size, _)| number >= size * 0.9995);
    unit.map_or_else(|| format!("{number:.0}"), |(size, name)| format!("{:.1}{name}", number / size))
}

/// Rounded down, since no number of sightings makes a certainty.
pub(super) fn chance(evidence: &Evidence) -> String {
    match (evidence.chance() * 1000.0).floor() / 10.0 {
        percent if percent >= 99.9 => ">99.9%".to_owned(),
        percent => format!("{percent}%"),
    }
}

fn effort(instances: f64, rate: f64) -> String {
    format!("{} instances at {}/s", rounded(instances), rounded(rate))
}

/// What a pass is worth, in one line.
pub(super) fn strength(evidence: &Evidence) -> String {
    let effort = effort(evidence.instances as f64, evidence.rate());
    if evidence.is_weak() {
        format!("{WEAK}: the twin never fired; {effort}")
    } else {
        format!("{effort}; twin sightings {}; chance {}", rounded(evidence.twin_sightings as f64), chance(evidence))
    }
}

/// Each outcome, its count, and whether it is forbidden. Those that are come first.
pub(super) fn outcomes(evidence: &Evidence) -> Vec<(String, u64, bool)> {
    let row = |(outcome, count): &(String, u64)| (inert_line(outcome), *count, evidence.forbidden.contains(outcome));
    let mut rows: Vec<_> = evidence.histogram.iter().map(row).collect();
    rows.sort_by_key(|&(.., is_forbidden)| !is_forbidden);
    rows
}

/// For the terminal.
pub(super) fn histogram(evidence: &Evidence) -> Vec<String> {
    let outcomes = outcomes(evidence);
    let row = |(outcome, count, is_forbidden): &(String, u64, bool)| {
        format!("{count:>13}  {outcome}{}", if *is_forbidden { "  (forbidden)" } else { "" })
    };
    let mut lines: Vec<_> = outcomes.iter().take(SHOWN_OUTCOMES).map(row).collect();
    if outcomes.len() > SHOWN_OUTCOMES {
        lines.push(format!("and {} more outcomes", outcomes.len() - SHOWN_OUTCOMES));
    }
    lines
}

/// The facts behind a histogram. A twin says nothing about a failure.
pub(super) fn facts(status: Status, evidence: &Evidence) -> Vec<(&'static str, String)> {
    let mut facts = vec![("sampled", effort(evidence.instances as f64, evidence.rate()))];
    if status == Status::Pass {
        let Evidence { twin_sightings, twin_instances, .. } = evidence;
        facts.push(("twin", format!("fired in {twin_sightings} of {twin_instances} instances")));
        facts.push(("chance", format!("{} that a bug of the same frequency would have been seen", chance(evidence))));
    }
    facts
}

/// One line for all the litmus variants that ran, if any did.
pub(super) fn totals<'e>(results: impl Iterator<Item = (Status, &'e Evidence)>) -> Option<String> {
    let (mut variants, mut passes, mut weak, mut instances, mut seconds) = (0, 0, 0, 0.0, 0.0);
    for (status, evidence) in results {
        variants += 1;
        passes += usize::from(status == Status::Pass);
        weak += usize::from(status == Status::Pass && evidence.is_weak());
        instances += evidence.instances as f64;
        seconds += evidence.seconds;
    }
    let effort = effort(instances, if seconds > 0.0 { instances / seconds } else { 0.0 });
    let weak = if weak > 0 { format!(", {weak} of them on {WEAK} (the twin never fired)") } else { String::new() };
    (variants > 0).then(|| format!("{passes} of {variants} passed{weak}; {effort}"))
}

/// The end of a run's report in the terminal. A green run's does not list the weak passes.
pub fn summary(results: &[(String, Status, Evidence)], is_green: bool) -> String {
    let Some(totals) = totals(results.iter().map(|(_, status, evidence)| (*status, evidence))) else {
        return String::new();
    };
    let mut lines = vec![format!("litmus: {totals}")];
    let mut passes: Vec<_> = results.iter().filter(|(_, status, _)| *status == Status::Pass).collect();
    passes.sort_by_key(|(id, ..)| id);
    if results.len() <= MAX_HISTOGRAMS {
        for (id, _, evidence) in passes {
            lines.push(format!("  {} ({})", inert_line(id), strength(evidence)));
            lines.extend(histogram(evidence).into_iter().map(|line| format!("  {line}")));
        }
    } else if !is_green {
        passes.retain(|(.., evidence)| evidence.is_weak());
        lines.extend(passes.iter().take(SHOWN_WEAK).map(|(id, ..)| format!("  {WEAK}: {}", inert_line(id))));
        if passes.len() > SHOWN_WEAK {
            lines.push(format!("  and {} more", passes.len() - SHOWN_WEAK));
        }
    }
    lines.join("\n") + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chance_is_never_rounded_up() {
        let of = |twin_sightings| {
            chance(&Evidence { instances: 9, twin_instances: 9, twin_sightings, ..Evidence::default() })
        };
        assert_eq!([0, 1, 2, 1000].map(of), ["0%", "63.2%", "86.4%", ">99.9%"]);
    }
}
