//! Says how much of what a run was to compare had no one right value.

use std::cmp::Ordering;

use super::inert_line;
use crate::results::Unchecked;
use crate::results::text::counted;

pub(super) const TITLE: &str = "Partly unchecked";
/// In the terminal. A sweep can have thousands.
const SHOWN_VARIANTS: usize = 8;

pub fn words(Unchecked { values, of }: Unchecked) -> String {
    format!("{values} of {of} values unchecked")
}

/// `None` if everything was checked.
pub(super) fn total(parts: impl Iterator<Item = Unchecked>) -> Option<String> {
    let (mut sum, mut variants) = (Unchecked::default(), 0);
    for Unchecked { values, of } in parts {
        sum = Unchecked { values: sum.values.saturating_add(values), of: sum.of.saturating_add(of) };
        variants += 1;
    }
    (variants > 0).then(|| {
        format!("{} of {} values in {} have no single correct value", sum.values, sum.of, counted(variants, "variant"))
    })
}

/// A list that is cut short should start with the variants that say least.
pub(super) fn largest_share_first(one: Unchecked, other: Unchecked) -> Ordering {
    (other.values as u128 * one.of as u128).cmp(&(one.values as u128 * other.of as u128))
}

/// For the terminal; empty if everything was checked.
pub fn summary(variants: &[(String, Unchecked)]) -> String {
    let Some(total) = total(variants.iter().map(|&(_, part)| part)) else { return String::new() };
    let mut variants: Vec<_> = variants.iter().collect();
    variants.sort_by(|one, other| largest_share_first(one.1, other.1).then_with(|| one.0.cmp(&other.0)));
    let mut text = format!("unchecked: {total}\n");
    for (id, Unchecked { values, of }) in variants.iter().take(SHOWN_VARIANTS) {
        text += &format!("  {:>17}  {}\n", format!("{values} of {of}"), inert_line(id));
    }
    if variants.len() > SHOWN_VARIANTS {
        text += &format!("  and {} more\n", variants.len() - SHOWN_VARIANTS);
    }
    text
}
