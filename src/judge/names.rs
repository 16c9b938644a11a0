//! Names a job's checks, so that a baseline can say which of them fail.
//!
//! A name comes from what the check looks at. It does not change with the wrong values, which may differ
//! from run to run, nor with the line of the check, which moves when the case is edited.

use std::collections::HashMap;

use crate::plan::{Check, View};

pub(super) const VALIDATION: &str = "(validation)";
pub(super) const GUARD: &str = "(guard)";
pub(super) const FORBIDDEN_OUTCOME: &str = "(outcome)";
pub const TRANSLATION: &str = "(translation)";

/// One for each check. Later expectations of the same path, as in another step, are `PATH@2` and so on.
pub(super) fn of(checks: &[Check]) -> Vec<String> {
    let mut places_by_path = HashMap::<String, HashMap<_, usize>>::new();
    let name = |Check { view, place, .. }: &Check| {
        let path = path(view);
        let places = places_by_path.entry(path.clone()).or_default();
        let next = places.len() + 1;
        match *places.entry((place.line, place.column)).or_insert(next) {
            1 => path,
            nth => format!("{path}@{nth}"),
        }
    };
    checks.iter().map(name).collect()
}

/// One word that a line of a baseline can hold.
fn path(view: &View) -> String {
    let is_region = view.axes.len() > 1 && view.axes.iter().any(|axis| axis.first > 0);
    let path = if is_region { view.element_path(0).replace(", ", ";") } else { view.path() };
    let is_reserved = |letter: char| letter.is_whitespace() || letter.is_control() || ",#\"*@".contains(letter);
    if path.is_empty() { "_".into() } else { path.replace(is_reserved, "_") }
}
