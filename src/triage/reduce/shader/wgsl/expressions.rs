//! Replaces an expression by a simpler one of its type.

use std::cmp::Reverse;

use super::super::Edit;
use super::statements::advances_loop;
use super::tree::{Id, Kind, Tree};
use super::values::{Types, is_scalar, one, vector, zero};

const EXPRESSIONS: [Kind; 7] =
    [Kind::Name, Kind::Call, Kind::Parentheses, Kind::Unary, Kind::Binary, Kind::Element, Kind::Member];
/// How many loads are tried in the place of one expression.
const LOADS_TRIED: usize = 2;

/// The expressions that give a value, the largest first.
fn values(tree: &Tree<'_>) -> Vec<Id> {
    let is_value = |&id: &Id| {
        !matches!(tree.parent_kind(id), Kind::Evaluate | Kind::Clause)
            && tree.writer(id).is_none()
            && !advances_loop(tree, id)
    };
    let mut values: Vec<_> = tree.all(&EXPRESSIONS).filter(is_value).collect();
    values.sort_by_key(|&id| Reverse(id - tree[id].first));
    values
}

/// Those values that are worth replacing by one that has nothing to do with them.
fn whole_values(tree: &Tree<'_>) -> impl Iterator<Item = Id> {
    values(tree).into_iter().filter(|&id| match tree.parent_kind(id) {
        Kind::Member | Kind::Element => !tree.is_child(id, 0),
        Kind::Parentheses | Kind::Loop => false,
        _ => true,
    })
}

pub(super) fn zeros(tree: &Tree<'_>) -> Vec<Edit> {
    let types = Types::new(tree);
    let may_be_zero = |&id: &Id| match tree[id].parent.map(|parent| (tree[parent].kind, tree[parent].word.text)) {
        Some((Kind::Binary, "/" | "%")) => tree.is_child(id, 0),
        Some((Kind::Jump | Kind::Type | Kind::Attribute, _)) => false,
        _ => true,
    };
    whole_values(tree).filter(may_be_zero).filter_map(|id| Some(tree.replace(id, &zero(types.of(id))?))).collect()
}

pub(super) fn ones(tree: &Tree<'_>) -> Vec<Edit> {
    let types = Types::new(tree);
    whole_values(tree).filter_map(|id| Some(tree.replace(id, &one(types.of(id))?))).collect()
}

/// A compiler cannot fold a load, so this works where a constant would take the faulty instruction away.
pub(super) fn loads(tree: &Tree<'_>) -> Vec<Edit> {
    let types = Types::new(tree);
    let mut edits = Vec::new();
    for id in whole_values(tree).filter(|&id| tree[tree.root(id)].kind == Kind::Function) {
        let Some(ty) = types.of(id) else { continue };
        let mut loads: Vec<_> = types.loads.iter().collect();
        loads.sort_by_key(|(loaded, _)| loaded != ty);
        let converted = loads
            .into_iter()
            .filter_map(|(loaded, load)| if loaded == ty { Some(load.clone()) } else { convert(load, loaded, ty) });
        edits.extend(converted.take(LOADS_TRIED).map(|load| tree.replace(id, &load)));
    }
    edits
}

fn convert(value: &str, from: &str, to: &str) -> Option<String> {
    match (vector(from), vector(to)) {
        (None, None) if is_scalar(from) && is_scalar(to) => Some(format!("{to}({value})")),
        (None, Some(component)) if component == from => Some(format!("{to}({value})")),
        (None, Some(component)) if is_scalar(from) => Some(format!("{to}({component}({value}))")),
        (Some(_), None) if is_scalar(to) => Some(format!("{to}(({value}).x)")),
        _ => None,
    }
}

pub(super) fn operands(tree: &Tree<'_>) -> Vec<Edit> {
    let types = Types::new(tree);
    let by = |id: Id, inner: Id| tree.substitute(id, tree[inner].kind, tree.text(inner));
    let mut edits = Vec::new();
    // These also apply to places, which the rest must leave alone.
    for id in tree.all(&[Kind::Parentheses, Kind::Unary]) {
        let inner = tree[id].children[0];
        match (tree[id].word.text, tree[inner].kind, tree[inner].word.text) {
            ("(", ..) => edits.push(by(id, inner)),
            ("*", Kind::Unary, "&") | ("&", Kind::Unary, "*") => edits.push(by(id, tree[inner].children[0])),
            _ => {}
        }
    }
    let is_open = |&id: &Id| tree[id].kind != Kind::Parentheses && tree.parent_kind(id) != Kind::Loop;
    for id in values(tree).into_iter().filter(is_open).filter(|&id| types.of(id) != Some("ptr<>")) {
        let ty = types.of(id);
        // An operand of another type is searched for the nearest ones that fit.
        let mut open: Vec<_> = tree[id].children.iter().rev().copied().collect();
        let mut conversions = Vec::new();
        while let Some(inner) = open.pop() {
            if !EXPRESSIONS.contains(&tree[inner].kind) {
                continue;
            }
            if tree[inner].kind != Kind::Parentheses && (types.of(inner) == ty || ty.is_none()) {
                edits.push(by(id, inner));
                continue;
            }
            if let Some((from, to)) = types.of(inner).zip(ty).filter(|_| tree[inner].kind != Kind::Parentheses) {
                conversions.extend(convert(tree.text(inner), from, to).map(|text| tree.replace(id, &text)));
            }
            open.extend(tree[inner].children.iter().rev());
        }
        edits.append(&mut conversions);
    }
    edits
}
