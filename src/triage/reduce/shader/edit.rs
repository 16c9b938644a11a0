//! A change to a shader's text, which can be applied together with others.

use std::collections::BTreeMap;
use std::ops::Range;

/// Replacements that make sense only together, such as a parameter and its arguments.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Edit {
    /// No two overlap, or start at the same byte.
    replacements: Vec<(Range<usize>, String)>,
}

impl Edit {
    pub(super) fn replace(range: Range<usize>, text: impl Into<String>) -> Self {
        Self { replacements: vec![(range, text.into())] }
    }

    pub(super) fn remove(range: Range<usize>) -> Self {
        Self::replace(range, "")
    }

    /// Where replacements overlap, the one that starts first wins, and then the longer.
    pub(super) fn all(edits: impl IntoIterator<Item = Edit>) -> Self {
        let mut replacements: Vec<_> = edits.into_iter().flat_map(|edit| edit.replacements).collect();
        replacements.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
        replacements.dedup_by(|(later, _), (kept, _)| collide(kept, later));
        Self { replacements }
    }

    pub(super) fn and(self, other: Edit) -> Self {
        Self::all([self, other])
    }

    /// `size` is a sum over tokens, so edits that each make a text smaller do so together too.
    pub(super) fn shrinks(&self, text: &str, size: fn(&str) -> u64) -> bool {
        let old: u64 = self.replacements.iter().map(|(range, _)| text.get(range.clone()).map_or(0, size)).sum();
        self.replacements.iter().map(|(_, new)| size(new)).sum::<u64>() < old
    }

    /// The bytes `part` of `text`, after those replacements that lie within them.
    pub(super) fn applied_within(&self, text: &str, part: Range<usize>) -> String {
        let inside = self.replacements.iter().filter(|(range, _)| part.start <= range.start && range.end <= part.end);
        let moved = inside.map(|(range, new)| (range.start - part.start..range.end - part.start, new.clone()));
        apply(&text[part.clone()], &[&Self { replacements: moved.collect() }])
    }

    pub fn overlaps(&self, other: &Edit) -> bool {
        self.replacements.iter().any(|(ours, _)| other.replacements.iter().any(|(theirs, _)| collide(ours, theirs)))
    }
}

fn collide(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start == b.start || (a.start < b.end && b.start < a.end)
}

/// `edits` were made for this `text`. One that overlaps an earlier one of the list is left out whole.
pub fn apply(text: &str, edits: &[&Edit]) -> String {
    let mut taken = BTreeMap::<usize, (&Range<usize>, &str)>::new();
    for edit in edits {
        let is_free = |range: &Range<usize>| {
            let last = taken.range(..range.end.max(range.start + 1)).next_back();
            text.get(range.clone()).is_some() && !last.is_some_and(|(_, (other, _))| collide(other, range))
        };
        if edit.replacements.iter().all(|(range, _)| is_free(range)) {
            taken.extend(edit.replacements.iter().map(|(range, new)| (range.start, (range, new.as_str()))));
        }
    }
    let mut result = String::with_capacity(text.len());
    let mut done = 0;
    for (range, new) in taken.into_values() {
        result.extend([&text[done..range.start], new]);
        done = range.end;
    }
    result + &text[done..]
}
