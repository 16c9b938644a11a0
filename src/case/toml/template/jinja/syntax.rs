//! Parses a template or an expression within a limit on its depth, and visits its parts.

use std::cell::OnceCell;
use std::ops::Range;

use minijinja::machinery::ast::{CallArg, Expr, Macro, Stmt};
use minijinja::machinery::{Span, Token, parse, parse_expr, tokenize};

use crate::case::limits::MAX_CHAIN;

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Template,
    Expression,
}

#[derive(Debug, thiserror::Error)]
#[error("this is nested or chained past the limit of {MAX_CHAIN} names and operators")]
pub struct TooDeep(pub Range<usize>);

pub(super) fn range(span: Span) -> Range<usize> {
    span.start_offset as usize..span.end_offset as usize
}

/// Places comparisons, whose span in minijinja starts one token early.
pub(super) struct Tokens<'s> {
    source: &'s str,
    form: Form,
    starts: OnceCell<Vec<usize>>,
}

impl<'s> Tokens<'s> {
    pub fn new(source: &'s str, form: Form) -> Self {
        Self { source, form, starts: OnceCell::new() }
    }

    pub fn range_of(&self, comparison: &Expr) -> Range<usize> {
        let starts =
            self.starts.get_or_init(|| tokens(self.source, self.form).map(|(_, it)| range(it).start).collect());
        let (early, is_first) = (range(comparison.span()), comparison.span().start_line == 0);
        let first = if is_first { 0 } else { starts.partition_point(|&start| start <= early.start) };
        starts.get(first).copied().unwrap_or(early.start)..early.end
    }
}

fn tokens(source: &str, form: Form) -> impl Iterator<Item = (Token<'_>, Span)> {
    tokenize(source, form == Form::Expression, Default::default()).map_while(Result::ok)
}

pub(super) trait Visitor<'s> {
    /// Before the expressions within it.
    fn expression(&mut self, expression: &Expr<'s>, parent: Option<&Expr<'s>>);
    /// `target` gets a new value. For a `set`, that is written from the target's end up to `end`.
    fn assignment(&mut self, target: &Expr<'s>, end: Option<usize>);
}

/// A syntax error is left for minijinja to report, and then nothing is visited.
pub(super) fn visit<'s>(source: &'s str, form: Form, visitor: &mut impl Visitor<'s>) -> Result<(), TooDeep> {
    refuse_deep(source, form)?;
    match form {
        Form::Expression => parse_expr(source).iter().for_each(|root| expression(root, None, visitor)),
        Form::Template => parse(source, "", Default::default()).iter().for_each(|root| statement(root, visitor)),
    }
    Ok(())
}

/// One item of a bracket, or all of a tag.
#[derive(Default)]
struct Item {
    tokens: usize,
    deepest_bracket: usize,
    deepest_earlier_item: usize,
}

impl Item {
    fn depth(&self) -> usize {
        self.deepest_earlier_item.max(self.tokens + self.deepest_bracket)
    }
}

/// minijinja recurses once for each `not`, operator, filter or `elif` of a chain, and limits only brackets and
/// blocks. No tree is deeper than the tokens of its items, summed along the brackets.
fn refuse_deep(source: &str, form: Form) -> Result<(), TooDeep> {
    let (mut item, mut outer_items) = (Item::default(), Vec::new());
    let (mut elifs, mut outer_elifs, mut starts_block) = (0, Vec::new(), false);
    for (token, span) in tokens(source, form) {
        match token {
            Token::VariableStart | Token::BlockStart => (item, outer_items) = Default::default(),
            Token::Ident("if") if starts_block => outer_elifs.push(elifs),
            Token::Ident("elif") if starts_block => elifs += 1,
            Token::Ident("endif") if starts_block => elifs = outer_elifs.pop().unwrap_or(0),
            Token::Comma => item = Item { deepest_earlier_item: item.depth(), ..Item::default() },
            Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => {
                item.tokens += 1;
                outer_items.push(std::mem::take(&mut item));
            }
            Token::ParenClose | Token::BracketClose | Token::BraceClose => {
                let inner = std::mem::replace(&mut item, outer_items.pop().unwrap_or_default());
                item.deepest_bracket = item.deepest_bracket.max(inner.depth());
            }
            Token::TemplateData(_) => {}
            _ => item.tokens += 1,
        }
        starts_block = matches!(token, Token::BlockStart);
        // What is still open counts too: the parser is that deep here, whether or not the brackets ever close.
        let open = outer_items.iter().map(|outer| outer.tokens).sum::<usize>();
        if elifs + open + item.depth() > MAX_CHAIN {
            return Err(TooDeep(range(span)));
        }
    }
    Ok(())
}

fn statement<'s>(node: &Stmt<'s>, visitor: &mut impl Visitor<'s>) {
    let (mut values, mut targets, mut bodies) = (Vec::new(), Vec::new(), Vec::new());
    let mut declared: Option<&Macro> = None;
    match node {
        Stmt::Template(it) => bodies.push(&it.children),
        Stmt::EmitExpr(it) => values.push(&it.expr),
        Stmt::EmitRaw(_) | Stmt::Continue(_) | Stmt::Break(_) => {}
        Stmt::ForLoop(it) => {
            targets.push(&it.target);
            values.extend([&it.iter].into_iter().chain(&it.filter_expr));
            bodies.extend([&it.body, &it.else_body]);
        }
        Stmt::IfCond(it) => {
            values.push(&it.expr);
            bodies.extend([&it.true_body, &it.false_body]);
        }
        Stmt::WithBlock(it) => {
            (targets, values) = it.assignments.iter().map(|(target, value)| (target, value)).unzip();
            bodies.push(&it.body);
        }
        Stmt::Set(it) => {
            visitor.assignment(&it.target, Some(range(it.span()).end));
            values.push(&it.expr);
        }
        Stmt::SetBlock(it) => {
            targets.push(&it.target);
            values.extend(&it.filter);
            bodies.push(&it.body);
        }
        Stmt::AutoEscape(it) => {
            values.push(&it.enabled);
            bodies.push(&it.body);
        }
        Stmt::FilterBlock(it) => {
            values.push(&it.filter);
            bodies.push(&it.body);
        }
        Stmt::Block(it) => bodies.push(&it.body),
        Stmt::Import(it) => {
            values.push(&it.expr);
            targets.push(&it.name);
        }
        Stmt::FromImport(it) => {
            values.push(&it.expr);
            targets.extend(it.names.iter().map(|(name, alias)| alias.as_ref().unwrap_or(name)));
        }
        Stmt::Extends(it) => values.push(&it.name),
        Stmt::Include(it) => values.push(&it.name),
        Stmt::Macro(it) => declared = Some(it),
        Stmt::CallBlock(it) => {
            values.extend(arguments(&it.call.args));
            declared = Some(&it.macro_decl);
        }
        Stmt::Do(it) => values.extend(arguments(&it.call.args)),
    }
    if let Some(declared) = declared {
        targets.extend(&declared.args);
        values.extend(&declared.defaults);
        bodies.push(&declared.body);
    }
    targets.into_iter().for_each(|target| visitor.assignment(target, None));
    values.into_iter().for_each(|value| expression(value, None, visitor));
    bodies.into_iter().flatten().for_each(|inner| statement(inner, visitor));
}

fn expression<'s>(node: &Expr<'s>, parent: Option<&Expr<'s>>, visitor: &mut impl Visitor<'s>) {
    visitor.expression(node, parent);
    for part in parts(node) {
        expression(part, Some(node), visitor);
    }
}

pub(super) fn parts<'e, 's>(node: &'e Expr<'s>) -> Vec<&'e Expr<'s>> {
    match node {
        Expr::Var(_) | Expr::Const(_) => Vec::new(),
        Expr::Slice(it) => [&it.expr].into_iter().chain(&it.start).chain(&it.stop).chain(&it.step).collect(),
        Expr::UnaryOp(it) => vec![&it.expr],
        Expr::BinOp(it) => vec![&it.left, &it.right],
        Expr::Compare(it) => [&it.expr].into_iter().chain(it.ops.iter().map(|op| &op.expr)).collect(),
        Expr::IfExpr(it) => [&it.true_expr, &it.test_expr].into_iter().chain(&it.false_expr).collect(),
        Expr::Filter(it) => it.expr.iter().chain(arguments(&it.args)).collect(),
        Expr::Test(it) => [&it.expr].into_iter().chain(arguments(&it.args)).collect(),
        Expr::GetAttr(it) => vec![&it.expr],
        Expr::GetItem(it) => vec![&it.expr, &it.subscript_expr],
        Expr::Call(it) => [&it.expr].into_iter().chain(arguments(&it.args)).collect(),
        Expr::List(it) => it.items.iter().collect(),
        Expr::Tuple(it) => it.items.iter().collect(),
        Expr::Map(it) => it.keys.iter().chain(&it.values).collect(),
    }
}

fn arguments<'e, 's>(all: &'e [CallArg<'s>]) -> impl Iterator<Item = &'e Expr<'s>> {
    all.iter().map(|(CallArg::Pos(it) | CallArg::Kwarg(_, it) | CallArg::PosSplat(it) | CallArg::KwargSplat(it))| it)
}
