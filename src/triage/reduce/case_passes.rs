//! Proposes smaller versions of everything except shader code: steps, sizes, data, expectations and lowerings.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::candidate::{Candidate, EXPECT};
use super::interestingness::Specimen;
use crate::case::Tree;
use crate::plan::Number;

/// A list of data is zeroed in at most this many runs.
const MAX_RUNS: usize = 16;

pub enum Change {
    /// Sets or removes a value of the case.
    Put(Vec<String>, Option<Tree>),
    /// Replaces one side of a workgroup size, in the main shader's text.
    Resize(Range<usize>, i128),
}

pub type Pass = (&'static str, fn(&Specimen) -> Vec<Change>);

/// These make each later test cheaper.
pub const BEFORE_SHADERS: &[Pass] = &[("steps", steps), ("sizes", sizes), ("expectations", expectations)];
pub const AFTER_SHADERS: &[Pass] = &[("data", data), ("lowerings", lowerings)];

/// Of several changes to one place, the first wins.
pub fn apply(candidate: &Candidate, changes: &[Change]) -> Candidate {
    let mut new = candidate.clone();
    let mut resized = Vec::new();
    // Backwards, so that a removal shifts no index that is still to come.
    for change in changes.iter().rev() {
        match change {
            Change::Put(path, value) => new.case.put(path, value.clone()),
            Change::Resize(range, size) => {
                resized.pop_if(|(later, _)| *later == range);
                resized.push((range, size));
            }
        }
    }
    resized.into_iter().for_each(|(range, size)| new.shaders[0].text.replace_range(range.clone(), &size.to_string()));
    new
}

fn path(parts: &[&str]) -> Vec<String> {
    parts.iter().map(|&part| part.into()).collect()
}

fn below(parent: &[String], key: impl ToString) -> Vec<String> {
    [parent, &[key.to_string()]].concat()
}

fn children(case: &Tree, parent: &[String]) -> Vec<Vec<String>> {
    case.get(parent).map(Tree::keys).unwrap_or_default().iter().map(|key| below(parent, key)).collect()
}

fn int(value: i128) -> Tree {
    Tree::Number(Number::Int(value))
}

fn removals(paths: impl IntoIterator<Item = Vec<String>>) -> Vec<Change> {
    paths.into_iter().map(|path| Change::Put(path, None)).collect()
}

/// Smallest first. One past a power of two keeps a subgroup part-full.
fn counts_below(count: i128) -> impl Iterator<Item = i128> {
    let mut counts: Vec<_> = (0..40).flat_map(|shift| [1 << shift, (1 << shift) + 1]).collect();
    counts.dedup();
    counts.into_iter().take_while(move |&smaller| smaller < count)
}

/// For the count at `path`, or for each of a list of counts. An expression stands for an unknown one.
fn fewer(case: &Tree, path: Vec<String>) -> Vec<Change> {
    let count = match case.get(&path) {
        Some(Tree::Number(count)) => count.as_int().unwrap_or(0),
        Some(Tree::String(_)) => 1 << 8,
        Some(Tree::List(_)) => return children(case, &path).into_iter().flat_map(|it| fewer(case, it)).collect(),
        _ => 0,
    };
    counts_below(count).map(|count| Change::Put(path.clone(), Some(int(count)))).collect()
}

fn steps(Specimen { candidate: Candidate { case, .. }, .. }: &Specimen) -> Vec<Change> {
    let steps = children(case, &path(&["step"]));
    if steps.len() > 1 { removals(steps) } else { Vec::new() }
}

fn sizes(Specimen { candidate: Candidate { case, shaders }, proof, .. }: &Specimen) -> Vec<Change> {
    static SIZE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"@workgroup_size\s*\(([^,()]+)(?:,([^,()]+))?(?:,([^,()]+))?,?\s*\)|\bLocalSize +(\d+) +(\d+) +(\d+)",
        )
        .expect("the pattern is valid")
    });
    let steps = children(case, &path(&["step"]));
    let counts = steps.iter().flat_map(|step| ["repeat", "groups", "vertices"].map(|key| below(step, key)));
    let counts = counts.chain([path(&["target", "size"]), path(&["target", "samples"])]);
    let mut changes: Vec<_> = counts.flat_map(|path| fewer(case, path)).collect();
    for found in SIZE.captures_iter(&shaders[0].text) {
        for side in found.iter().skip(1).flatten() {
            // A name may stand for the whole workgroup. As a number of its own, it can shrink alone.
            let size = side.as_str().trim().trim_end_matches(['u', 'i']).parse();
            let size = size.unwrap_or(i128::from(proof.largest_workgroup) + 1);
            let start = side.end() - side.as_str().trim_start().len();
            changes.extend(counts_below(size).map(|size| Change::Resize(start..side.end(), size)));
        }
    }
    changes
}

fn expectations(Specimen { candidate: Candidate { case, .. }, .. }: &Specimen) -> Vec<Change> {
    removals(children(case, &path(&[EXPECT])))
}

fn data(Specimen { candidate: Candidate { case, .. }, .. }: &Specimen) -> Vec<Change> {
    let mut changes = Vec::new();
    for entry in children(case, &path(&["init"])) {
        changes.push(Change::Put(entry.clone(), None));
        match case.get(&entry) {
            Some(Tree::Table(rules)) => {
                changes.extend(removals(rules.keys().map(|rule| below(&entry, rule))));
                changes.extend(["len", "size"].into_iter().flat_map(|key| fewer(case, below(&entry, key))));
                if ["random", "each"].iter().any(|&rule| rules.contains_key(rule)) {
                    let mut plain = rules.clone();
                    plain.retain(|rule, _| rule != "random" && rule != "each");
                    plain.insert("all".into(), int(1));
                    changes.push(Change::Put(entry.clone(), Some(Tree::Table(plain))));
                }
                changes.extend(["all", "data"].into_iter().flat_map(|key| plainer(case, below(&entry, key))));
            }
            _ => changes.extend(plainer(case, entry)),
        }
    }
    changes
}

/// Shorter lists with more zeros, and small numbers in place of large ones and of expressions.
fn plainer(case: &Tree, path: Vec<String>) -> Vec<Change> {
    let values = match case.get(&path) {
        Some(Tree::Number(Number::Int(value))) => counts_below(*value).take(3).map(int).collect(),
        Some(Tree::String(_)) => (1..=4).map(int).collect(),
        Some(Tree::List(items)) => {
            let shorter = counts_below(items.len() as i128).map(|len| items[..len as usize].to_vec());
            let run = items.len().div_ceil(MAX_RUNS).max(1);
            let zeroed = (0..items.len()).step_by(run).map(|start| {
                let mut items = items.clone();
                items.iter_mut().skip(start).take(run).for_each(zero);
                items
            });
            shorter.chain(zeroed).filter(|new| new != items).map(Tree::List).collect()
        }
        _ => Vec::new(),
    };
    values.into_iter().map(|value| Change::Put(path.clone(), Some(value))).collect()
}

fn zero(value: &mut Tree) {
    match value {
        Tree::List(items) => items.iter_mut().for_each(zero),
        Tree::Table(members) => members.values_mut().for_each(zero),
        Tree::Bool(_) | Tree::Number(_) | Tree::String(_) => *value = int(0),
    }
}

/// And whatever else has a default. `requires` stays, as the reference takes those features for granted.
fn lowerings(Specimen { candidate: Candidate { case, shaders }, .. }: &Specimen) -> Vec<Change> {
    let steps = children(case, &path(&["step"]));
    let tables = ["lowering", "target", "define"].iter().flat_map(|table| children(case, &path(&[table])));
    let mut paths: Vec<_> = tables.chain([path(&["robust"])]).collect();
    for step in &steps {
        paths.extend(["constants", "inputs"].iter().flat_map(|table| children(case, &below(step, table))));
        let keys = ["groups", "repeat", "subgroup_size", "full_subgroups", "constants", "inputs", "z"];
        paths.extend(keys.map(|key| below(step, key)));
    }
    paths.extend((steps.len() == 1).then(|| path(&["step"])));
    paths.retain(|path| case.get(path).is_some());

    // Without this key, a shader that discards has several variants.
    let (discard, demote) = (path(&["lowering", "discard"]), Tree::String("demote".into()));
    let is_needed = shaders[0].text.contains("discard") && paths.contains(&discard);
    paths.retain(|path| !is_needed || *path != discard);
    let mut changes = removals(paths);
    if is_needed && case.get(&discard) != Some(&demote) {
        changes.push(Change::Put(discard, Some(demote)));
    }
    changes
}
