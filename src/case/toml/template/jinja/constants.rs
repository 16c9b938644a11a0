//! Finds the constants that a template or an expression compares its names with.

use std::collections::HashSet;
use std::ops::Range;

use minijinja::Value;
use minijinja::machinery::ast::{BinOpKind, CallArg, Expr};
use minijinja::value::ValueKind;

use super::compare::are_equal;
use super::syntax::{self, Form, Tokens, Visitor};

/// `name.member == constant` or `is eq(constant)`, one constant of `name.member in [...]`, or `constant in name.member`.
pub struct Comparison<'s> {
    pub name: &'s str,
    pub members: Vec<String>,
    pub constant: Value,
    /// The constant is looked for in the operand.
    pub is_part: bool,
    /// Of the whole comparison.
    pub span: Range<usize>,
}

impl Comparison<'_> {
    /// What is compared where the name has this value.
    pub fn operand(&self, value: &Value) -> Option<Value> {
        let member = |value: Value, member: &String| value.get_attr(member).ok().filter(|it| !it.is_undefined());
        self.members.iter().try_fold(value.clone(), member)
    }

    /// A number that no row has is not a mistake, just as `n > 100` is not: a matrix is often cut down for a while.
    pub fn fits(&self, operand: &Value) -> bool {
        if self.is_part {
            return operand.kind() != ValueKind::Map
                || operand.get_item(&self.constant).is_ok_and(|it| !it.is_undefined());
        }
        let is_alike = |kind| operand.kind() == kind && self.constant.kind() == kind;
        are_equal(operand, &self.constant)
            || [ValueKind::Number, ValueKind::Bool, ValueKind::Seq].into_iter().any(is_alike)
            || self.constant.is_none()
    }
}

/// Those of names that `source` itself gives no value.
pub fn comparisons(source: &str, form: Form) -> Vec<Comparison<'_>> {
    let mut finder = Finder { tokens: Tokens::new(source, form), found: Vec::new(), assigned: HashSet::new() };
    // Evaluating it will say that it is too deep.
    let _ = syntax::visit(source, form, &mut finder);
    finder.found.retain(|comparison| !finder.assigned.contains(comparison.name));
    finder.found
}

struct Finder<'s> {
    tokens: Tokens<'s>,
    found: Vec<Comparison<'s>>,
    assigned: HashSet<&'s str>,
}

impl<'s> Visitor<'s> for Finder<'s> {
    fn expression(&mut self, node: &Expr<'s>, _: Option<&Expr<'s>>) {
        let (pairs, is_part) = match node {
            Expr::BinOp(it) => match (it.op, &it.right) {
                (BinOpKind::Eq | BinOpKind::Ne, _) => (vec![(&it.left, &it.right), (&it.right, &it.left)], false),
                (BinOpKind::In, list @ (Expr::List(_) | Expr::Tuple(_))) => {
                    (syntax::parts(list).into_iter().map(|item| (&it.left, item)).collect(), false)
                }
                (BinOpKind::In, _) => (vec![(&it.right, &it.left)], true),
                _ => return,
            },
            Expr::Test(it) => match (it.name, &it.args[..]) {
                ("eq" | "equalto" | "ne", [CallArg::Pos(other)]) => (vec![(&it.expr, other)], false),
                _ => return,
            },
            _ => return,
        };
        for ((name, members), constant) in pairs.into_iter().filter_map(|(it, other)| path(it).zip(other.as_const())) {
            self.found.push(Comparison { name, members, constant, is_part, span: self.tokens.range_of(node) });
        }
    }

    fn assignment(&mut self, target: &Expr<'s>, _: Option<usize>) {
        match target {
            Expr::Var(name) => drop(self.assigned.insert(name.id)),
            _ => syntax::parts(target).into_iter().for_each(|part| self.assignment(part, None)),
        }
    }
}

fn path<'s>(node: &Expr<'s>) -> Option<(&'s str, Vec<String>)> {
    let within =
        |outer, member: &str| path(outer).map(|(name, members)| (name, [members, vec![member.into()]].concat()));
    match node {
        Expr::Var(name) => Some((name.id, Vec::new())),
        Expr::GetAttr(it) => within(&it.expr, it.name),
        Expr::GetItem(it) => within(&it.expr, it.subscript_expr.as_const()?.as_str()?),
        _ => None,
    }
}
