//! Replaces a block, branch, loop or switch by statements that it holds.

use std::cmp::Reverse;

use super::super::Edit;
use super::tree::{Id, Kind, Tree};

pub(super) fn unwrap(tree: &Tree<'_>) -> Vec<Edit> {
    let mut statements: Vec<_> = tree.all(&[Kind::Block, Kind::If, Kind::Loop, Kind::Switch]).collect();
    statements.sort_by_cached_key(|&id| (tree.outwards(id).count(), Reverse(id)));
    let mut edits = Vec::new();
    for id in statements {
        match tree[id].kind {
            Kind::If => edits.extend(branches(tree, id)),
            Kind::Loop => edits.push(once(tree, id)),
            Kind::Switch => {
                let clauses = &tree[id].children[1..];
                edits.extend(clauses.iter().map(|&clause| keep(tree, id, tree.body(clause)).and(jumps(tree, id))));
                let selectors = clauses.iter().map(|&clause| &tree[clause].children).filter(|it| it.len() > 2);
                let selectors = selectors.flat_map(|children| &children[..children.len() - 1]);
                edits.extend(selectors.filter(|&&it| tree.text(it) != "default").map(|&it| tree.remove_listed(it)));
            }
            _ if tree.parent_kind(id) == Kind::Block => edits.push(keep(tree, id, id)),
            _ => {}
        }
    }
    edits
}

/// Removes all of the statement `outer` but `kept`, a block or an `if` within it.
fn keep(tree: &Tree<'_>, outer: Id, kept: Id) -> Edit {
    let (whole, mut part, mut renames) = (&tree[outer].range, tree[kept].range.clone(), Edit::default());
    // What follows an `else` needs its braces.
    if tree[kept].kind == Kind::Block && tree.parent_kind(outer) == Kind::Block {
        part = tree[kept].word.range().end..part.end - 1;
        renames = tree.rename_apart(tree[kept].children.iter().copied(), tree.root(outer));
    }
    Edit::all([Edit::remove(whole.start..part.start), Edit::remove(part.end..whole.end), renames])
}

fn branches(tree: &Tree<'_>, id: Id) -> Vec<Edit> {
    let (condition, then) = (tree[id].children[0], tree[id].children[1]);
    let is_empty = tree[then].children.is_empty();
    let mut edits = Vec::from_iter((!is_empty).then(|| keep(tree, id, then)));
    if let Some(otherwise) = tree.child(id, 2) {
        edits.push(keep(tree, id, otherwise));
        edits.push(Edit::remove(tree[then].range.end..tree[id].range.end));
        if is_empty && tree[otherwise].kind == Kind::Block {
            let between = tree[condition].range.start..tree[otherwise].range.start;
            edits.push(Edit::replace(between, format!(" !({}) ", tree.text(condition))));
        }
    }
    edits
}

/// Runs a loop's initialiser and its body once.
fn once(tree: &Tree<'_>, id: Id) -> Edit {
    let body = tree.body(id);
    let initialiser = tree.child(id, 0);
    let renames = tree.rename_apart(initialiser.into_iter().chain(tree[body].children.iter().copied()), tree.root(id));
    let start =
        initialiser.map_or(String::new(), |it| renames.applied_within(tree.source, tree[it].range.clone()) + ";");
    let continuing = tree[body].children.iter().filter(|&&it| tree[it].kind == Kind::Continuing);
    let keywords = continuing.map(|&it| Edit::remove(tree[it].word.range()));
    let head = Edit::replace(tree[id].range.start..tree[body].word.range().end, start);
    let tail = Edit::remove(tree[id].range.end - 1..tree[id].range.end);
    Edit::all([head, tail, jumps(tree, id), renames].into_iter().chain(keywords))
}

/// Removes the jumps that would have nowhere to go without this loop or switch.
fn jumps(tree: &Tree<'_>, id: Id) -> Edit {
    let own = tree.within(id).filter(|&inner| tree[inner].kind == Kind::Jump && tree.target(inner) == Some(id));
    Edit::all(own.map(|jump| tree.remove(jump)))
}
