//! Rewrites a template or an expression before minijinja compiles it, since its operators have no hooks.
//!
//! ```text
//! op == 'b'        __compare(op ,"==", 'b')       see `compare`
//! [0] * n          __bounded([0] * n)             see `size`
//! x | batch(n)     x | batch(n)|__bounded
//! ```

use std::ops::Range;

use minijinja::machinery::ast::{BinOpKind, Expr, UnaryOpKind};
use minijinja::value::ValueKind;

use super::syntax::{self, Form, Tokens, TooDeep, Visitor, range};
use super::{compare, size};

/// The filters that can make a list or a map out of others.
const BUILDERS: [&str; 10] =
    ["batch", "chain", "dictsort", "groupby", "items", "map", "reverse", "slice", "sum", "zip"];

pub struct Guarded {
    pub text: String,
    /// Each part of the source that was replaced, and where its replacement is in `text`.
    edits: Vec<(Range<usize>, Range<usize>)>,
}

impl Guarded {
    pub fn new(source: &str, form: Form) -> Result<Self, TooDeep> {
        let mut editor = Editor { source, tokens: Tokens::new(source, form), edits: Vec::new() };
        syntax::visit(source, form, &mut editor)?;
        editor.edits.sort_by_key(|edit| (edit.span.start, edit.rank));
        let (mut text, mut edits, mut copied) = (String::new(), Vec::new(), 0);
        for Edit { span, text: new, .. } in editor.edits {
            text.push_str(&source[copied..span.start]);
            copied = span.end;
            edits.push((span, text.len()..text.len() + new.len()));
            text.push_str(&new);
        }
        text.push_str(&source[copied..]);
        Ok(Self { text, edits })
    }

    /// The bytes of the source that the bytes `span` of `text` stand for.
    pub fn source_span(&self, span: Range<usize>) -> Range<usize> {
        let offset = |at: usize| match self.edits[..self.edits.partition_point(|(_, new)| new.start < at)].last() {
            Some((old, new)) => old.end + at.saturating_sub(new.end),
            None => at,
        };
        offset(span.start)..offset(span.end)
    }
}

struct Edit {
    span: Range<usize>,
    text: String,
    /// Among the edits at one offset, ends come first, inner before outer. The others come outer before inner.
    rank: isize,
}

struct Editor<'s> {
    source: &'s str,
    tokens: Tokens<'s>,
    /// Those of an outer expression come first.
    edits: Vec<Edit>,
}

impl<'s> Visitor<'s> for Editor<'s> {
    fn expression(&mut self, node: &Expr<'s>, parent: Option<&Expr<'s>>) {
        use BinOpKind::{Add, Eq, Gt, Gte, In, Lt, Lte, Mul, Ne};
        let span = range(node.span());
        match node {
            Expr::BinOp(it) => match (it.op, parent) {
                (Eq | Ne | Lt | Lte | Gt | Gte | In, _) => self.comparison(node),
                // One call for a whole chain, or the calls would be nested past minijinja's limit.
                (Add, Some(Expr::BinOp(outer))) if matches!(outer.op, Add) => {}
                (Mul, Some(Expr::BinOp(outer))) if matches!(outer.op, Mul) => {}
                (Add | Mul, _) if !is_number(node) => self.wrap(span, &format!(" {}(", size::GUARD), ")"),
                _ => {}
            },
            Expr::Compare(_) => self.comparison(node),
            Expr::List(_) | Expr::Tuple(_) | Expr::Map(_) if node.as_const().is_none() => self.bound(span.end),
            Expr::Slice(_) => self.bound(span.end),
            Expr::Filter(it) if BUILDERS.contains(&it.name) => self.bound(span.end),
            Expr::Call(it) if matches!(&it.expr, Expr::Var(name) if matches!(name.id, "dict" | "namespace")) => {
                self.bound(span.end);
            }
            _ => {}
        }
    }

    fn assignment(&mut self, target: &Expr<'s>, end: Option<usize>) {
        let Some(end) = end else { return };
        let after = range(target.span()).end;
        let Some(equals) = self.source.get(after..end).and_then(|rest| rest.find('=')) else { return };
        let value = after + equals + 1..end;
        match target {
            // For a tuple without brackets, whose filter would apply to its last item.
            Expr::Var(_) => self.wrap(value, " (", ")"),
            // A member of a namespace follows the rules for an item of a list.
            _ => self.wrap(value, &format!(" {}([(", size::GUARD), ")])[0]"),
        }
    }
}

impl Editor<'_> {
    fn replace(&mut self, span: Range<usize>, text: String) {
        self.edits.push(Edit { span, text, rank: self.edits.len().cast_signed() + 1 });
    }

    fn append(&mut self, end: usize, text: String) {
        self.edits.push(Edit { span: end..end, text, rank: -self.edits.len().cast_signed() });
    }

    fn wrap(&mut self, span: Range<usize>, before: &str, after: &str) {
        self.replace(span.start..span.start, before.into());
        self.append(span.end, after.into());
    }

    /// With a filter, since minijinja records only where these expressions end. What is indexed at once needs none.
    fn bound(&mut self, end: usize) {
        if !self.source[end..].trim_start().starts_with(['.', '[', '(']) {
            self.append(end, format!("|{} ", size::GUARD));
        }
    }

    fn comparison(&mut self, node: &Expr) {
        let operands = syntax::parts(node);
        if operands.iter().all(|operand| is_number(operand)) {
            return;
        }
        let operators = operands[..operands.len() - 1].iter().map(|left| self.operator_after(range(left.span()).end));
        let Some(operators) = operators.collect::<Option<Vec<_>>>() else { return };
        self.wrap(self.tokens.range_of(node), &format!(" {}(", compare::GUARD), ")");
        for (span, name) in operators {
            self.replace(span, format!(" ,\"{name}\", "));
        }
    }

    fn operator_after(&self, operand_end: usize) -> Option<(Range<usize>, &'static str)> {
        let rest = self.source[operand_end..].trim_start_matches(|it: char| it.is_whitespace() || it == ')');
        let (name, after) = match rest.strip_prefix("not") {
            Some(after) => ("not in", after.trim_start().strip_prefix("in")?),
            None => compare::OPERATORS.into_iter().find_map(|name| Some((name, rest.strip_prefix(name)?)))?,
        };
        Some((self.source.len() - rest.len()..self.source.len() - after.len(), name))
    }
}

/// Whatever its names hold. A rule is evaluated for millions of elements, and such a part needs no call.
fn is_number(node: &Expr) -> bool {
    use BinOpKind::{Add, Div, FloorDiv, Mul, Pow, Rem, Sub};
    match node {
        Expr::Const(it) => it.value.kind() == ValueKind::Number,
        Expr::UnaryOp(it) => matches!(it.op, UnaryOpKind::Neg),
        Expr::BinOp(it) => match it.op {
            Sub | Div | FloorDiv | Rem | Pow => true,
            Add => is_number(&it.right) || is_number(&it.left),
            Mul => is_number(&it.right) && is_number(&it.left),
            _ => false,
        },
        _ => false,
    }
}
