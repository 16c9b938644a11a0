//! Refuses a key of `[expect]` that checks nothing.
//!
//! A key may be `none` in some rows of a matrix on purpose. So it is a mistake only if no row gives it a value.

use std::collections::HashSet;
use std::ops::Range;

use crate::case::Problem;
use crate::case::toml::syntax::{Node, Value};
use crate::case::toml::template::{Case, Expressions, IdleKeys, Scope, matrix};

/// The most rows to build in search of a key's value. Each is compiled, and the variant that asks has a deadline.
const MAX_ROWS: usize = 64;

/// What became of the values of `[expect]` in one variant. Each is known by where it is written.
#[derive(Default)]
pub struct Keys {
    checking: HashSet<Range<usize>>,
    others: Vec<Node>,
    are_complete: bool,
}

impl Keys {
    /// One value may come several times: for each sample, or for each member of the map that it gives.
    pub fn add(&mut self, value: &Node, checks: bool) {
        if checks {
            self.checking.insert(value.span.clone());
        } else {
            self.others.push(value.clone());
        }
    }

    pub fn completed(self) -> Self {
        Self { are_complete: true, ..self }
    }

    pub fn are_complete(&self) -> bool {
        self.are_complete
    }

    fn idle(&self) -> impl Iterator<Item = &Node> {
        self.others.iter().filter(|value| !self.checking.contains(&value.span))
    }

    /// `table` without its idle keys, and without the tables that this empties.
    pub fn without_idle(&self, table: &Node) -> Node {
        let Value::Table(entries) = &table.value else { return table.clone() };
        let kept = entries.iter().filter(|(_, value)| self.idle().all(|idle| idle.span != value.span));
        let kept = kept.map(|(key, value)| (key.clone(), self.without_idle(value)));
        table.with(Value::Table(kept.filter(|(_, value)| !value.is_empty_table()).collect()))
    }
}

impl Case {
    pub(super) fn refuse_idle_keys(&self, keys: &Keys) -> Result<(), Problem> {
        let is_idle_in_every_row = |value: &&Node| {
            matrix::combination_count(&self.matrix) == 1 || {
                let idle = self.idle_keys.get_or_init(|| self.find_idle_keys());
                idle.spans.contains(&value.span) && (idle.has_every_row || !self.may_differ_by_row(value))
            }
        };
        let Some(value) = keys.idle().find(is_idle_in_every_row) else { return Ok(()) };
        let rows = if self.matrix.is_empty() { "" } else { " in any row of the matrix" };
        Err(value.error(format!(
            "this key checks nothing{rows}: it is `none` everywhere, or every possible value passes it"
        )))
    }

    fn find_idle_keys(&self) -> IdleKeys {
        let (count, expressions) = (matrix::combination_count(&self.matrix), Expressions::new(&self.environment));
        let is_kept = |scope: &Scope| self.root.get("where").is_none_or(|it| scope.holds(it) != Ok(false));
        let mut rows = Vec::from_iter(matrix::combinations(&self.matrix));
        // Neighbouring rows are alike, and one row that differs is enough.
        fastrand::Rng::with_seed(count as u64).shuffle(&mut rows);
        let mut scopes = rows.iter().filter_map(|row| self.scope(&expressions, row).ok()).filter(is_kept);
        let mut idle: Option<HashSet<_>> = None;
        for scope in scopes.by_ref().take(MAX_ROWS) {
            // A row that cannot be built might have given the key a value. It reports its own error.
            let keys = self.lowering(&scope).and_then(|lowering| super::keys(self, &scope, &lowering));
            let own = keys.iter().flat_map(Keys::idle).map(|value| value.span.clone());
            let common = HashSet::from_iter(own.filter(|span| idle.as_ref().is_none_or(|idle| idle.contains(span))));
            if idle.insert(common).is_empty() {
                break;
            }
        }
        IdleKeys { spans: idle.unwrap_or_default(), has_every_row: scopes.next().is_none() }
    }

    /// Judges by the words of the value as it is written.
    fn may_differ_by_row(&self, value: &Node) -> bool {
        let is_name = |word: &str| {
            self.matrix.iter().any(|axis| axis.name == word)
                || self.root.get("define").is_some_and(|it| it.get(word).is_some())
        };
        // A table of dotted keys has only the span of its first key, so its values are looked at one by one.
        let written = &value.file.text[value.span.clone()];
        written.split(|letter: char| !letter.is_alphanumeric() && letter != '_').any(is_name)
            || value.entries().is_ok_and(|mut entries| entries.any(|(.., inner)| self.may_differ_by_row(inner)))
    }
}
