//! Writes the reference's values as entries of `[expect]`, so that a reduced case states them itself.

use indexmap::IndexMap;

use crate::case::Tree;
use crate::plan::{Check, Layout, Leaf, Number, Rule, Scalar};

/// Shorter lists read better than `all`.
const MAX_REPETITION: usize = 4;

/// A value, unless it is free, and its error.
type Value = (Option<Number>, f64);

/// `key` is the one that asked for the check.
pub fn add(key: &str, check: &Check, entries: &mut IndexMap<String, Tree>) {
    let Rule::Reference { wanted, errors } = &check.rule else { return };
    let axes = check.view.axes.iter();
    let layout = axes.rfold(check.view.element.clone(), |element, axis| Layout::array(element, Some(axis.len), 0));
    let mut values: Vec<Value> = wanted.iter().copied().zip(errors.iter().copied()).collect();
    // A literal holds for each invocation or sample alike.
    let others = values.split_off(layout.leaf_count());
    for (index, (want, error)) in others.into_iter().enumerate() {
        let count = values.len();
        let first = &mut values[index % count];
        *first = (first.0.filter(|_| first.0 == want), first.1.max(error));
    }
    add_part(key.to_owned(), &layout, check.view.axes.len().max(1), &values, entries);
}

/// The outer `depth` lists of `layout` are what a rule counts as its elements.
fn add_part(key: String, layout: &Layout, depth: usize, mut values: &[Value], entries: &mut IndexMap<String, Tree>) {
    if let Layout::Struct(members) = layout {
        for (index, member) in members.iter().enumerate() {
            let own = values.split_off(..member.layout.leaf_count()).unwrap_or_default();
            let key = match &member.name {
                _ if members.len() == 1 => key.clone(),
                name if name.is_empty() => format!("{key}.{index}"),
                name => format!("{key}.{name}"),
            };
            add_part(key, &member.layout, 1, own, entries);
        }
        return;
    }
    let Some(error) = values.iter().filter_map(|&(want, error)| want.map(|_| error)).reduce(f64::max) else { return };
    let mut wanted = values.iter().map(|value| value.0);
    let data = Tree::of_layout(layout, &mut |leaf| scalar(leaf, wanted.next().flatten()));
    let mut elements = vec![&data];
    for _ in 0..depth {
        elements =
            elements.into_iter().flat_map(|it| if let Tree::List(items) = it { &items[..] } else { &[] }).collect();
    }
    let (rule, operand) = match &elements[..] {
        [first, rest @ ..] if rest.len() >= MAX_REPETITION && rest.iter().all(|it| it == first) => {
            ("all", (*first).clone())
        }
        _ if error == 0.0 => return drop(entries.insert(key, data)),
        _ => ("data", data),
    };
    let mut rules = IndexMap::from([(rule.to_owned(), operand)]);
    if error > 0.0 {
        rules.insert("near".into(), Tree::table([("abs", rounded_up(error))]));
    }
    entries.insert(key, Tree::Table(rules));
}

/// To two digits.
fn rounded_up(error: f64) -> f64 {
    format!("{:.1e}", error * 1.06).parse().unwrap_or(error)
}

fn scalar(leaf: &Leaf, value: Option<Number>) -> Tree {
    match value {
        // With only the digits that tell it from other f32s.
        Some(number) if leaf.scalar == Scalar::F32 => {
            Tree::Number(number.to_string().parse().map_or(number, Number::Float))
        }
        _ => value.into(),
    }
}
