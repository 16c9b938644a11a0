//! Inlines values and functions.

use super::super::Edit;
use super::tree::{Id, Kind, Tree};
use super::values::{Types, is_scalar, zero};

/// Beyond this, a second copy is larger than the name and the declaration that it would save.
const MAX_NODES_COPIED: usize = 8;

/// `let`, `const`, aliases, overrides, and variables that are never written.
pub(super) fn values(tree: &Tree<'_>) -> Vec<Edit> {
    let inline = |id: Id| {
        let (value, uses) = (tree.child(id, 1)?, &tree[id].uses);
        let is_written = tree[id].kind == Kind::Var && uses.iter().any(|&name| tree.writer(name).is_some());
        if uses.is_empty() || is_written || (uses.len() > 1 && value - tree[value].first > MAX_NODES_COPIED) {
            return None;
        }
        let (kind, text) = typed(tree, tree.child(id, 0), value);
        Some(Edit::all(uses.iter().map(|&name| tree.substitute(name, kind, &text))).and(tree.remove(id)))
    };
    tree.all(&[Kind::Let, Kind::Var, Kind::Alias, Kind::Override]).rev().filter_map(inline).collect()
}

/// A number without a suffix would lose the type that its declaration gave it.
fn typed(tree: &Tree<'_>, ty: Option<Id>, value: Id) -> (Kind, String) {
    let text = tree.text(value);
    let is_bare = tree[value].kind == Kind::Literal && text.ends_with(|c: char| c.is_ascii_digit());
    match ty.map(|ty| tree.text(ty)).filter(|ty| is_bare && is_scalar(ty)) {
        Some(ty) => (Kind::Call, format!("{ty}({text})")),
        None => (tree[value].kind, text.into()),
    }
}

/// `var x = a; x += b;` becomes `var x = a + b;`. A global that only one block uses moves there.
pub(super) fn first_assignments(tree: &Tree<'_>) -> Vec<Edit> {
    let types = Types::new(tree);
    let merge = |id: Id| {
        let target = *tree[id].uses.first()?;
        let assignment = tree[target].parent.filter(|&it| tree[it].kind == Kind::Assign && tree.is_child(target, 0))?;
        let block = tree[assignment].parent.filter(|&it| tree[it].kind == Kind::Block)?;
        let value = tree.child(assignment, 1).filter(|_| tree[id].uses.last().is_some_and(|&last| last < block))?;
        let (kind, old) = match tree.child(id, 1) {
            Some(initialiser) => typed(tree, tree.child(id, 0), initialiser),
            None => (Kind::Call, zero(types.of(id))?),
        };
        let reads = tree[id].uses[1..].iter().take_while(|&&name| name < assignment);
        let reads = Edit::all(reads.map(|&name| tree.substitute(name, kind, &old)));
        let mut new = reads.applied_within(tree.source, tree[value].range.clone());
        if let Some(operator) = tree[assignment].word.text.strip_suffix('=').filter(|it| !it.is_empty()) {
            let enclose = |kind, text| if kind == Kind::Binary { format!("({text})") } else { text };
            new = format!("{} {operator} {}", enclose(kind, old), enclose(tree[value].kind, new));
        }
        let ty = tree.child(id, 0).map_or(String::new(), |ty| format!(": {}", tree.text(ty)));
        Some(tree.remove(id).and(tree.replace(assignment, &format!("var {}{ty} = {new};", tree[id].word.text))))
    };
    tree.all(&[Kind::Var]).filter(|&id| !tree.has_attribute(id, &["binding"])).filter_map(merge).collect()
}

/// A function with one call, or so small that copies of it are smaller than its calls.
pub(super) fn functions(tree: &Tree<'_>) -> Vec<Edit> {
    let mut edits = Vec::new();
    for function in tree.all(&[Kind::Function]) {
        let calls: Vec<_> = tree.calls(function).collect();
        let body = tree.body(function);
        if calls.len() == 1 {
            edits.extend(inlined(tree, function, calls[0]).map(|edit| edit.and(tree.remove(function))));
        } else if tree[body].children.len() <= 1 && body - tree[body].first <= 2 * MAX_NODES_COPIED {
            let each: Vec<_> = calls.iter().filter_map(|&call| inlined(tree, function, call)).collect();
            if !calls.is_empty() && each.len() == calls.len() {
                edits.push(Edit::all(each.clone()).and(tree.remove(function)));
            }
            edits.extend(each);
        }
    }
    edits
}

fn inlined(tree: &Tree<'_>, function: Id, call: Id) -> Option<Edit> {
    let mut statements = &tree[tree.body(function)].children[..];
    let mut result = None;
    if let Some((&last, rest)) = statements.split_last().filter(|(last, _)| tree[**last].kind == Kind::Return) {
        (statements, result) = (rest, tree.child(last, 0));
    }
    // An early return will leave the caller instead, which often does no harm. One with a value is invalid there.
    let returns_early = statements.iter().flat_map(|&it| tree.within(it)).any(|id| tree[id].kind == Kind::Return);
    let is_statement = tree.parent_kind(call) == Kind::Evaluate;
    let caller = Some(tree.root(call)).filter(|&it| it != function && tree[it].kind == Kind::Function)?;
    if returns_early && tree.result(function).or(tree.result(caller)).is_some() {
        return None;
    }
    let bound = tree.parameters(function).iter().copied().zip(tree[call].children[1..].iter().copied());
    if let Some(result) = result.filter(|_| statements.is_empty() && !is_statement) {
        let arguments = bound.flat_map(|(parameter, argument)| {
            let (kind, text) = typed(tree, tree.child(parameter, 0), argument);
            tree[parameter].uses.iter().map(move |&name| tree.substitute(name, kind, &text))
        });
        let text = Edit::all(arguments).applied_within(tree.source, tree[result].range.clone());
        // A bare parameter may have become an expression of any kind.
        let kind = if tree[result].kind == Kind::Name { Kind::Binary } else { tree[result].kind };
        return Some(tree.substitute(call, kind, &text));
    }
    let site = tree.statement(call)?;
    let renames = tree.rename_apart(tree.parameters(function).iter().chain(statements).copied(), caller);
    let renamed = |id: Id| renames.applied_within(tree.source, tree[id].range.clone());
    let lets = bound.map(|(parameter, argument)| format!("let {} = {};", renamed(parameter), tree.text(argument)));
    let before: String = lets.chain(statements.iter().map(|&id| renamed(id))).collect();
    let after = match result {
        Some(result) if is_statement => format!("_ = {};", renamed(result)),
        Some(result) => tree
            .substitute(call, tree[result].kind, &renamed(result))
            .applied_within(tree.source, tree[site].range.clone()),
        None => String::new(),
    };
    Some(tree.replace(site, &(before + &after)))
}
