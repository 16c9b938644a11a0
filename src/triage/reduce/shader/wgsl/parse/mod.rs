//! Reads WGSL into a [`Tree`]. It accepts more than the language, and gives no reasons.

mod expression;
mod statement;

use std::collections::HashMap;

use super::tree::{Id, Kind, Node, Tree};
use crate::shader::lexer::{Class, Token, tokens};

/// Bounds the recursion. The WGSL compiler's limits are lower.
const MAX_NESTING: usize = 400;

/// Where a node starts.
#[derive(Clone, Copy)]
struct Mark {
    token: usize,
    node: Id,
}

#[derive(Default)]
struct Parser<'t> {
    tokens: Vec<Token<'t>>,
    next: usize,
    nodes: Vec<Node<'t>>,
    orphans: Vec<Id>,
    /// The local declarations in scope, in order, and the same by name.
    locals: Vec<Id>,
    visible: HashMap<&'t str, Vec<Id>>,
    depth: usize,
}

impl<'t> Tree<'t> {
    pub(in super::super) fn parse(source: &'t str) -> Option<Self> {
        let mut parser = Parser { tokens: tokens(source), ..Parser::default() };
        while parser.next < parser.tokens.len() {
            if !parser.eat(";") {
                parser.global()?;
            }
        }
        let mut nodes = parser.nodes;
        let mut declarations = HashMap::<_, Vec<Id>>::new();
        let mut globals = HashMap::new();
        for (id, node) in nodes.iter().enumerate() {
            use Kind::{Alias, Function, Let, Override, Parameter, Struct, Var};
            if matches!(node.kind, Alias | Function | Let | Override | Parameter | Struct | Var) {
                declarations.entry(node.word.text).or_default().push(id);
                globals.extend(node.parent.is_none().then_some((node.word.text, id)));
            }
        }
        for id in 0..nodes.len() {
            if matches!(nodes[id].kind, Kind::Name | Kind::Type)
                && let Some(declaration) = nodes[id].declaration.or_else(|| globals.get(nodes[id].word.text).copied())
            {
                nodes[id].declaration = Some(declaration);
                nodes[declaration].uses.push(id);
            }
        }
        Some(Self { source, nodes, declarations })
    }
}

impl<'t> Parser<'t> {
    fn peek(&self) -> &'t str {
        self.tokens.get(self.next).map_or("", |token| token.text)
    }

    fn is_at(&self, class: Class) -> bool {
        self.tokens.get(self.next).is_some_and(|token| token.class == class)
    }

    fn take(&mut self) -> Option<Token<'t>> {
        self.next += 1;
        self.tokens.get(self.next - 1).copied()
    }

    fn eat(&mut self, text: &str) -> bool {
        self.peek() == text && self.take().is_some()
    }

    fn expect(&mut self, text: &str) -> Option<()> {
        self.eat(text).then_some(())
    }

    fn skip_past(&mut self, end: &str) -> Option<()> {
        while self.take()?.text != end {}
        Some(())
    }

    fn mark(&self) -> Mark {
        Mark { token: self.next, node: self.nodes.len() }
    }

    /// Makes a node of all that has been read since `mark`.
    fn finish(&mut self, mark: Mark, kind: Kind, word: Token<'t>) -> Option<()> {
        let id = self.nodes.len();
        let mut children = self.orphans.split_off(self.orphans.partition_point(|&orphan| orphan < mark.node));
        children.iter().for_each(|&child| self.nodes[child].parent = Some(id));
        children.retain(|&child| self.nodes[child].kind != Kind::Attribute);
        let end = self.tokens.get(self.next.checked_sub(1)?)?.range().end;
        let range = self.tokens.get(mark.token).map_or(end, |first| first.start.min(end))..end;
        let declaration = self.visible.get(word.text).and_then(|found| found.last().copied());
        let declaration = declaration.filter(|_| matches!(kind, Kind::Name | Kind::Type));
        self.nodes.push(Node {
            kind,
            range,
            word,
            children,
            parent: None,
            first: mark.node,
            declaration,
            uses: Vec::new(),
        });
        self.orphans.push(id);
        Some(())
    }

    fn optional(&mut self, is_present: bool, read: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        if is_present { read(self) } else { self.finish(self.mark(), Kind::Absent, *self.tokens.first()?) }
    }

    fn after(&mut self, text: &str, read: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        let is_present = self.eat(text);
        self.optional(is_present, read)
    }

    fn list(&mut self, end: &str, read: impl Fn(&mut Self) -> Option<()>) -> Option<()> {
        while !self.eat(end) {
            read(self)?;
            self.eat(",");
        }
        Some(())
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        self.depth += 1;
        (self.depth < MAX_NESTING).then(|| read(self))??;
        self.depth -= 1;
        Some(())
    }

    fn scope(&mut self, read: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        let outer = self.locals.len();
        read(self)?;
        for id in self.locals.split_off(outer) {
            self.visible.get_mut(self.nodes[id].word.text)?.pop();
        }
        Some(())
    }

    fn declare(&mut self, id: Id) {
        self.locals.push(id);
        self.visible.entry(self.nodes[id].word.text).or_default().push(id);
    }

    fn attributes(&mut self) -> Option<()> {
        while self.peek() == "@" {
            let mark = self.mark();
            let name = self.take().and(self.take())?;
            if self.eat("(") {
                match name.text {
                    // Their arguments are not names of the shader's.
                    "builtin" | "interpolate" | "diagnostic" => self.skip_past(")")?,
                    _ => self.list(")", Self::expression)?,
                }
            }
            self.finish(mark, Kind::Attribute, name)?;
        }
        Some(())
    }
}
