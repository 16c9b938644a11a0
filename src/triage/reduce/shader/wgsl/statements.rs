//! Removes statements.

use std::cmp::Reverse;

use super::super::Edit;
use super::tree::{Id, Kind, Tree};
use super::values::zero;

pub(super) fn of_entry_points(tree: &Tree<'_>) -> Vec<Edit> {
    let entry_points = tree.all(&[Kind::Function]).filter(|&id| tree.is_entry_point(id));
    let statements = entry_points.flat_map(|id| tree[tree.body(id)].children.iter().rev().copied());
    statements.filter(|&id| is_removable(tree, id)).map(|id| tree.remove(id)).collect()
}

pub(super) fn function_bodies(tree: &Tree<'_>) -> Vec<Edit> {
    let empty = |id| {
        let body = match tree.result(id) {
            Some(ty) => format!("{{ return {}; }}", zero(Some(tree.text(ty)))?),
            None => "{}".into(),
        };
        Some(tree.replace(tree.body(id), &body))
    };
    tree.all(&[Kind::Function]).rev().filter(|&id| !tree.is_entry_point(id)).filter_map(empty).collect()
}

pub(super) fn anywhere(tree: &Tree<'_>) -> Vec<Edit> {
    removals(tree, false)
}

/// Apart from the rest and late, since a loop that never ends is the slowest candidate to reject.
pub(super) fn loop_exits(tree: &Tree<'_>) -> Vec<Edit> {
    removals(tree, true)
}

/// Outer statements first, and later before earlier, since only later ones depend on others.
fn removals(tree: &Tree<'_>, steering: bool) -> Vec<Edit> {
    let statements = tree
        .all(&[Kind::Block, Kind::Switch])
        .flat_map(|id| tree[id].children.iter().copied().skip(usize::from(tree[id].kind == Kind::Switch)));
    let mut chosen: Vec<_> =
        statements.filter(|&id| is_removable(tree, id) && steers_loop(tree, id) == steering).collect();
    chosen.sort_by_cached_key(|&id| (tree.outwards(id).count(), Reverse(id)));
    chosen.into_iter().map(|id| tree.remove(id)).collect()
}

fn is_removable(tree: &Tree<'_>, id: Id) -> bool {
    let ends_function = || tree[id].parent.is_some_and(|block| tree.parent_kind(block) == Kind::Function);
    match tree[id].kind {
        Kind::Return => tree.child(id, 0).is_none() || !ends_function(),
        Kind::Clause => !tree[id].children.iter().any(|&selector| tree.text(selector) == "default"),
        _ => tree[id].uses.is_empty(),
    }
}

/// Whether the nearest loop around this statement, if it has no counter of its own, may need it to end.
fn steers_loop(tree: &Tree<'_>, id: Id) -> bool {
    let Some(looped) = tree.outwards(id).skip(1).find(|&outer| tree[outer].kind == Kind::Loop) else { return false };
    if tree.child(looped, 1).is_some() && tree.child(looped, 2).is_some() {
        return false;
    }
    let is_exit = |inner: Id| {
        tree[inner].kind == Kind::Jump && tree[inner].word.text == "break" && tree.target(inner) == Some(looped)
    };
    let decides_exit = |name: Id| {
        let in_condition = |outer: Id| {
            tree.child(outer, usize::from(outer == looped)).is_some_and(|it| tree.within(it).contains(&name))
        };
        let owner = tree.statement(name).filter(|owner| tree.within(looped).contains(owner));
        owner.is_some_and(|owner| in_condition(owner) && (owner == looped || tree.within(owner).any(is_exit)))
    };
    let sets_counter = |inner: Id| {
        let variable = tree[inner].declaration.filter(|_| tree.writer(inner).is_some());
        variable.is_some_and(|variable| {
            let uses = &tree[variable].uses;
            let from = uses.partition_point(|&name| name < tree[looped].first);
            uses[from..].iter().take_while(|&&name| name < looped).any(|&name| decides_exit(name))
        })
    };
    tree.within(id).any(|inner| is_exit(inner) || sets_counter(inner))
}

/// Whether this expression is part of the step that takes a loop towards its end.
pub(super) fn advances_loop(tree: &Tree<'_>, id: Id) -> bool {
    tree.outwards(id).find(|&outer| tree[outer].kind == Kind::Assign).is_some_and(|assignment| {
        if tree.parent_kind(assignment) == Kind::Loop {
            tree.is_child(assignment, 2)
        } else {
            steers_loop(tree, assignment)
        }
    })
}

/// Keeps only a call of a statement, or makes a compound assignment a plain one.
pub(super) fn side_effects(tree: &Tree<'_>) -> Vec<Edit> {
    let mut edits = Vec::new();
    for call in tree.all(&[Kind::Call]).filter(|&id| tree.has_effect(id)) {
        if let Some(statement) = tree.statement(call).filter(|&it| is_removable(tree, it) && !steers_loop(tree, it)) {
            edits.push(tree.replace(statement, &format!("{};", tree.text(call))));
            edits.push(tree.replace(statement, &format!("_ = {};", tree.text(call))));
        }
    }
    let assignments = tree.all(&[Kind::Assign]).filter(|&id| tree.child(id, 1).is_some() && !advances_loop(tree, id));
    edits.extend(assignments.map(|id| Edit::replace(tree[id].word.range(), "=")));
    edits
}
