//! Writes the kill table as Markdown.

use crate::hunt::{Fate, Pursuit};

fn is_killed(pursuit: &&Pursuit) -> bool {
    matches!(pursuit.fate, Fate::Killed(_))
}

fn cell(text: &str) -> String {
    text.replace('|', "\\|").replace(char::is_control, " ")
}

pub fn describe(pursuit: &Pursuit) -> String {
    cell(&match (&pursuit.fate, pursuit.fault.unobservable()) {
        (Fate::Killed(variant), _) => format!("`{variant}`"),
        (Fate::Invalid(variant, complaint), _) => format!("**invalid mutant** of `{variant}`: {complaint}"),
        (Fate::Unsupported, _) => "the device lacks the feature".into(),
        (Fate::Survived, Some(reason)) => format!("unobservable: {reason}"),
        (Fate::Survived, None) if pursuit.tries == 0 => "**survived**: no passing variant has a site".into(),
        (Fate::Survived, None) if pursuit.broken == 0 => "**survived**".into(),
        (Fate::Survived, None) => format!("**survived**; {} mutants crashed or hung", pursuit.broken),
    })
}

pub fn by_fault(results: &[Pursuit]) -> String {
    let rows = results.iter().map(|it| format!("| `{}` | {} | {} |\n", it.fault.name(), describe(it), it.tries));
    format!("| fault | killed by | tries |\n|---|---|---|\n{}", rows.collect::<String>())
}

pub fn by_rewrite(results: &[Pursuit]) -> String {
    let rows = results.chunk_by(|left, right| left.fault.rewrite.name == right.fault.rewrite.name).map(|group| {
        let left = group[1..].iter().filter(|it| !is_killed(it));
        let notes: String = left.map(|it| format!("; `{}`: {}", it.fault.name(), describe(it))).collect();
        format!(
            "| `{}` | {}/{} | {} | {}{notes} |\n",
            group[0].fault.rewrite.name,
            group.iter().filter(is_killed).count(),
            group.len(),
            group.iter().map(|it| it.tries).sum::<usize>(),
            describe(&group[0]),
        )
    });
    let heading = "| rewrite | killed | tries | the first fault's killer; faults left alive |\n|---|---|---|---|";
    format!("{heading}\n{}", rows.collect::<String>())
}

pub fn summary(results: &[Pursuit]) -> String {
    let killed = results.iter().filter(is_killed).count();
    let invalid = results.iter().filter(|it| matches!(it.fate, Fate::Invalid(..))).count();
    let excused = results.iter().filter(|it| it.is_acceptable()).count() - killed;
    let survived = results.len() - killed - invalid - excused;
    format!(
        "{} faults: {killed} killed, {excused} unobservable on this device, {survived} survived, {invalid} with an invalid mutant.",
        results.len()
    )
}
