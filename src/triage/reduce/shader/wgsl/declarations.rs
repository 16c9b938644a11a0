//! Removes declarations and their parts, with whatever refers to them.

use super::super::Edit;
use super::tree::{Id, Kind, Tree};
use super::values::{Types, zero};

/// Whether a case can refer to this declaration, so that it may be needed though the shader never uses it.
fn is_interface(tree: &Tree<'_>, id: Id) -> bool {
    matches!(tree[id].kind, Kind::Override | Kind::Directive)
        || tree.is_entry_point(id)
        || tree.has_attribute(id, &["binding"])
}

/// First all that nothing reaches, at once. Then each declaration that nothing names, in case one matters.
pub(super) fn unused(tree: &Tree<'_>) -> Vec<Edit> {
    let is_optional = |id: Id| match tree[id].parent {
        None => !is_interface(tree, id),
        Some(_) => {
            matches!(tree[id].kind, Kind::Var | Kind::Let)
                && tree.parent_kind(id) == Kind::Block
                && !tree.within(id).any(|inner| tree.has_effect(inner))
        }
    };
    let mut uses: Vec<_> = tree.nodes.iter().map(|node| node.uses.len()).collect();
    let mut is_gone = vec![false; uses.len()];
    let mut edits = Vec::new();
    let mut everything = Vec::new();
    for root in (0..uses.len()).rev().filter(|&id| tree[id].uses.is_empty() && is_optional(id)) {
        if is_gone[root] {
            continue;
        }
        edits.push(tree.remove(root));
        let mut dead = vec![root];
        while let Some(id) = dead.pop() {
            everything.push(tree.remove(id));
            for inner in tree.within(id).filter(|&inner| !std::mem::replace(&mut is_gone[inner], true)) {
                if let Some(declaration) = tree[inner].declaration {
                    uses[declaration] -= 1;
                    dead.extend((uses[declaration] == 0 && is_optional(declaration)).then_some(declaration));
                }
            }
        }
    }
    edits.insert(0, Edit::all(everything));
    edits
}

/// Resources, overrides, directives and entry points.
pub(super) fn interface(tree: &Tree<'_>) -> Vec<Edit> {
    let has_spare_entry_point = tree.all(&[Kind::Function]).filter(|&id| tree.is_entry_point(id)).count() > 1;
    let globals = (0..tree.nodes.len()).filter(|&id| tree[id].parent.is_none() && tree[id].uses.is_empty());
    let removable = globals.filter(|&id| is_interface(tree, id) && (has_spare_entry_point || !tree.is_entry_point(id)));
    removable.map(|id| tree.remove(id)).collect()
}

/// Removes a variable or a `let` that is in use.
pub(super) fn variables(tree: &Tree<'_>) -> Vec<Edit> {
    let types = Types::new(tree);
    let used = tree.all(&[Kind::Var, Kind::Let]).rev().filter(|&id| !tree[id].uses.is_empty());
    let removable = used.filter(|&id| tree.parent_kind(id) != Kind::Loop);
    let without = |id| {
        let declaration = if is_interface(tree, id) { Edit::default() } else { tree.remove(id) };
        Some(without_uses(tree, &types, id)?.and(declaration))
    };
    removable.filter_map(without).collect()
}

/// Drops the writes to a declaration, and has its reads give zero.
fn without_uses(tree: &Tree<'_>, types: &Types, id: Id) -> Option<Edit> {
    let without = |&name: &Id| {
        if tree.outwards(name).any(|it| matches!(tree[it].kind, Kind::Type | Kind::Attribute))
            || super::statements::advances_loop(tree, name)
        {
            return None;
        }
        let writer = tree.writer(name);
        if let Some(assignment) = writer.filter(|&it| tree[it].kind == Kind::Assign) {
            return Some(tree.remove(assignment));
        }
        let is_base = |it: Id| tree.is_child(it, 0) && matches!(tree.parent_kind(it), Kind::Member | Kind::Element);
        let mut outer = tree.outwards(writer.unwrap_or(name)).filter(|&it| !is_base(it));
        // A pointer has no zero, so the call that takes it goes too.
        outer.find_map(|it| match (tree[it].kind, tree.parent_kind(it)) {
            (_, Kind::Evaluate) => tree[it].parent.map(|statement| Some(tree.remove(statement))),
            (Kind::Let, _) => Some(None),
            _ => zero(types.of(it)).map(|zero| Some(tree.replace(it, &zero))),
        })?
    };
    tree[id].uses.iter().map(without).collect::<Option<Vec<_>>>().map(Edit::all)
}

/// Removes a parameter or a field, and its argument in each call.
fn without_argument(tree: &Tree<'_>, owner: Id, index: usize) -> Edit {
    let arguments = tree.calls(owner).filter_map(|call| tree.child(call, index + 1));
    Edit::all(arguments.chain(tree.child(owner, index)).map(|id| tree.remove_listed(id)))
}

pub(super) fn parameters(tree: &Tree<'_>) -> Vec<Edit> {
    let types = Types::new(tree);
    let mut edits = Vec::new();
    for function in tree.all(&[Kind::Function]) {
        for (index, &parameter) in tree.parameters(function).iter().enumerate() {
            edits.extend(
                without_uses(tree, &types, parameter).map(|it| it.and(without_argument(tree, function, index))),
            );
        }
        edits.extend(without_result(tree, function));
    }
    edits
}

fn without_result(tree: &Tree<'_>, function: Id) -> Option<Edit> {
    let result = &tree[tree.result(function)?].range;
    let arrow = tree.source[..result.start].rfind("->")?;
    let returns =
        tree.within(function).filter(|&id| tree[id].kind == Kind::Return).map(|id| tree.replace(id, "return;"));
    let is_ignored = tree.calls(function).all(|call| tree.parent_kind(call) == Kind::Evaluate);
    is_ignored.then(|| Edit::all(returns).and(Edit::remove(arrow..result.end)))
}

pub(super) fn members(tree: &Tree<'_>) -> Vec<Edit> {
    let used = tree.member_names();
    let mut edits = Vec::new();
    for id in tree.all(&[Kind::Struct]).filter(|&id| tree[id].children.len() > 1) {
        let unused = tree[id].children.iter().enumerate().filter(|&(_, &field)| !used.contains(tree[field].word.text));
        edits.extend(unused.rev().map(|(index, _)| without_argument(tree, id, index)));
    }
    edits
}

/// Puts the type of a struct's only member in the struct's place.
pub(super) fn lone_members(tree: &Tree<'_>) -> Vec<Edit> {
    let unwrap = |id: Id| {
        let &[field] = &tree[id].children[..] else { return None };
        let ty = tree.text(tree.child(field, 0)?);
        let accesses = tree.all(&[Kind::Member]).filter(|&it| tree[it].word.text == tree[field].word.text);
        let accesses =
            accesses.filter_map(|it| Some(Edit::remove(tree[tree.child(it, 0)?].range.end..tree[it].range.end)));
        let names = tree[id].uses.iter().map(|&name| tree.replace(name, ty));
        Some(Edit::all(names.chain(accesses)).and(tree.remove(id)))
    };
    tree.all(&[Kind::Struct]).filter_map(unwrap).collect()
}

/// Attributes that a shader is valid without, a workgroup's later dimensions, and types that a value implies.
pub(super) fn attributes(tree: &Tree<'_>) -> Vec<Edit> {
    let mut edits = Vec::new();
    for id in tree.all(&[Kind::Attribute]) {
        match (tree[id].word.text, &tree[id].children[..]) {
            ("workgroup_size", [.., before, last]) => {
                edits.push(Edit::remove(tree[*before].range.end..tree[*last].range.end))
            }
            (
                "workgroup_size" | "group" | "binding" | "builtin" | "location" | "compute" | "fragment" | "vertex",
                _,
            ) => {}
            _ => edits.push(tree.remove(id)),
        }
    }
    for id in tree.all(&[Kind::Var, Kind::Let]) {
        if let Some((ty, _)) = tree.child(id, 0).zip(tree.child(id, 1)) {
            edits.push(Edit::remove(tree[id].word.range().end..tree[ty].range.end));
        }
    }
    edits
}
