//! The type of each expression, and the simplest values of a type.

use std::sync::LazyLock;

use regex::Regex;

use super::tree::{Id, Kind, Tree};
use crate::shader::Outline;

pub(super) struct Types {
    of_nodes: Vec<Option<String>>,
    /// See [`Outline::loads`].
    pub loads: Vec<(String, String)>,
}

impl Types {
    pub fn new(tree: &Tree<'_>) -> Self {
        let outline = Outline::of(tree.source);
        let mut types = Self { of_nodes: vec![None; tree.nodes.len()], loads: outline.loads };
        // A global may be declared below its uses.
        for _ in 0..2 {
            for id in 0..tree.nodes.len() {
                if types.of_nodes[id].is_none() {
                    // naga gives some calls the span of their name alone.
                    let callee =
                        tree.child(id, 0).filter(|_| tree[id].kind == Kind::Call).map(|it| tree[it].word.range());
                    let from_compiler = || {
                        outline.types.get(&tree[id].range).or_else(|| outline.types.get(&callee?)).map(|ty| short(ty))
                    };
                    types.of_nodes[id] = types.evident(tree, id).or_else(from_compiler);
                }
            }
        }
        types
    }

    /// `None` mostly means an abstract number.
    pub fn of(&self, id: Id) -> Option<&str> {
        self.of_nodes[id].as_deref()
    }

    fn evident(&self, tree: &Tree<'_>, id: Id) -> Option<String> {
        let of = |other: Option<Id>| self.of_nodes[other?].clone();
        let (node, child) = (&tree[id], |index| of(tree.child(id, index)));
        match (node.kind, node.word.text) {
            (Kind::Type, _) => Some(short(tree.text(id))),
            (Kind::Name, _) => of(node.declaration),
            (Kind::Var | Kind::Let | Kind::Override | Kind::Parameter, _) => child(0).or_else(|| child(1)),
            (Kind::Unary, "&") => Some("ptr<>".into()),
            (Kind::Parentheses, _) | (Kind::Unary, "-" | "!" | "~") => child(0),
            (Kind::Literal, "true" | "false") | (Kind::Binary, "&&" | "||") => Some("bool".into()),
            (Kind::Literal, _) => super::literals::Number::read(node.word.text).ty().map(Into::into),
            (Kind::Call, callee) => match tree[node.children[0]].declaration {
                Some(function) if tree[function].kind == Kind::Function => of(tree.result(function)),
                Some(_) => child(0),
                None => child(0).filter(|ty| is_scalar(callee) || vector(ty).is_some()),
            },
            _ => None,
        }
    }
}

/// One spelling for each type, so that they can be compared.
fn short(ty: &str) -> String {
    static LONG: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(vec\d|mat\dx\d)<([iuf])32>").expect("the pattern is valid"));
    let tokens = crate::shader::lexer::tokens(ty);
    LONG.replace_all(&tokens.iter().map(|token| token.text).collect::<String>(), "$1$2").into_owned()
}

pub(super) fn is_scalar(ty: &str) -> bool {
    matches!(ty, "bool" | "i32" | "u32" | "f32" | "f16" | "i64" | "u64" | "f64")
}

/// The type of a vector's components.
pub(super) fn vector(ty: &str) -> Option<&str> {
    match ty.strip_prefix("vec")?.strip_prefix(['2', '3', '4'])? {
        "i" => Some("i32"),
        "u" => Some("u32"),
        "f" => Some("f32"),
        "h" => Some("f16"),
        rest => rest.strip_prefix('<')?.strip_suffix('>'),
    }
}

/// `None` for a type that cannot be constructed.
pub(super) fn zero(ty: Option<&str>) -> Option<String> {
    let Some(ty) = ty.filter(|ty| !is_scalar(ty)) else { return digit(ty, 0) };
    let is_opaque = ["ptr<", "atomic<", "texture_", "sampler", "__"].iter().any(|part| ty.contains(part));
    let has_no_length = ty.starts_with("array<") && !ty.contains(',');
    (!is_opaque && !has_no_length).then(|| format!("{ty}()"))
}

pub(super) fn one(ty: Option<&str>) -> Option<String> {
    match ty.and_then(vector) {
        Some(component) => Some(format!("{}({})", ty?, digit(Some(component), 1)?)),
        None => digit(ty, 1),
    }
}

fn digit(ty: Option<&str>, digit: u8) -> Option<String> {
    let suffix = match ty {
        Some("bool") => return Some((digit != 0).to_string()),
        None => "",
        Some("i32") => "i",
        Some("u32") => "u",
        Some("f32") => "f",
        Some("f16") => "h",
        Some("i64") => "li",
        Some("u64") => "lu",
        Some("f64") => "lf",
        Some(_) => return None,
    };
    Some(format!("{digit}{suffix}"))
}
