//! Reads declarations and statements.

use super::{Kind, Mark, Parser};
use crate::shader::lexer::is_assignment;

impl Parser<'_> {
    pub(super) fn global(&mut self) -> Option<()> {
        let mark = self.mark();
        self.attributes()?;
        match self.peek() {
            "fn" => {
                let name = self.take().and(self.take())?;
                self.expect("(")?;
                self.list(")", |parser| parser.typed_name(Kind::Parameter))?;
                self.after("->", |parser| parser.attributes().and_then(|()| parser.name(Kind::Type)))?;
                self.scope(|parser| {
                    for id in mark.node..parser.nodes.len() {
                        if parser.nodes[id].kind == Kind::Parameter {
                            parser.declare(id);
                        }
                    }
                    parser.block()
                })?;
                self.finish(mark, Kind::Function, name)
            }
            "struct" => {
                let name = self.take().and(self.take())?;
                self.expect("{")?;
                self.list("}", |parser| parser.typed_name(Kind::Field))?;
                self.finish(mark, Kind::Struct, name)
            }
            "var" | "const" | "override" | "alias" => self.declaration(mark, true),
            _ => {
                let keyword = self.take()?;
                if keyword.text == "const_assert" {
                    self.expression()?;
                }
                self.skip_past(";")?;
                self.finish(mark, Kind::Directive, keyword)
            }
        }
    }

    fn typed_name(&mut self, kind: Kind) -> Option<()> {
        let mark = self.mark();
        self.attributes()?;
        let name = self.take()?;
        self.expect(":")?;
        self.name(Kind::Type)?;
        self.finish(mark, kind, name)
    }

    fn declaration(&mut self, mark: Mark, has_semicolon: bool) -> Option<()> {
        let kind = match self.take()?.text {
            "var" => Kind::Var,
            "override" => Kind::Override,
            "alias" => Kind::Alias,
            _ => Kind::Let,
        };
        if self.peek() == "<" {
            self.skip_past(">")?;
        }
        let name = self.take()?;
        self.after(":", |parser| parser.name(Kind::Type))?;
        self.after("=", |parser| if kind == Kind::Alias { parser.name(Kind::Type) } else { parser.expression() })?;
        (!has_semicolon || self.eat(";")).then(|| self.finish(mark, kind, name))?
    }

    fn block(&mut self) -> Option<()> {
        let mark = self.mark();
        self.attributes()?;
        let brace = self.take().filter(|token| token.text == "{")?;
        self.scope(|parser| {
            while !parser.eat("}") {
                if !parser.eat(";") {
                    parser.nested(Self::statement)?;
                }
            }
            Some(())
        })?;
        self.finish(mark, Kind::Block, brace)
    }

    fn statement(&mut self) -> Option<()> {
        let mark = self.mark();
        self.attributes()?;
        let keyword = *self.tokens.get(self.next)?;
        let kind = match keyword.text {
            "{" => return self.block(),
            "if" => Kind::If,
            "switch" => Kind::Switch,
            "loop" | "while" | "for" => Kind::Loop,
            "continuing" => Kind::Continuing,
            "break" | "continue" => Kind::Jump,
            "return" => Kind::Return,
            "discard" => Kind::Discard,
            "const_assert" => Kind::Directive,
            _ => return self.simple_statement(true),
        };
        self.next += 1;
        match kind {
            Kind::If => {
                self.expression()?;
                self.block()?;
                self.after("else", |parser| parser.nested(Self::statement))?;
            }
            Kind::Switch => {
                self.expression()?;
                self.attributes()?;
                self.expect("{")?;
                self.list("}", Self::clause)?;
            }
            Kind::Loop => self.scope(|parser| parser.rest_of_loop(keyword.text))?,
            Kind::Continuing => self.block()?,
            _ => {
                self.eat("if");
                self.optional(self.peek() != ";", Self::expression)?;
                self.expect(";")?;
            }
        }
        self.finish(mark, kind, keyword)
    }

    fn clause(&mut self) -> Option<()> {
        let (mark, keyword) = (self.mark(), *self.tokens.get(self.next)?);
        self.eat("case");
        while !self.eat(":") && !matches!(self.peek(), "{" | "@") {
            self.expression()?;
            self.eat(",");
        }
        self.block()?;
        self.finish(mark, Kind::Clause, keyword)
    }

    fn rest_of_loop(&mut self, keyword: &str) -> Option<()> {
        let is_for = keyword == "for" && self.eat("(");
        let then = |parser: &mut Self, text| (!is_for || parser.eat(text)).then_some(());
        self.optional(is_for && self.peek() != ";", |parser| parser.simple_statement(false))?;
        then(self, ";")?;
        self.optional(keyword != "loop" && self.peek() != ";", Self::expression)?;
        then(self, ";")?;
        self.optional(is_for && self.peek() != ")", |parser| parser.simple_statement(false))?;
        then(self, ")")?;
        self.block()
    }

    fn simple_statement(&mut self, has_semicolon: bool) -> Option<()> {
        let mark = self.mark();
        if matches!(self.peek(), "var" | "let" | "const") {
            self.declaration(mark, has_semicolon)?;
            self.declare(self.nodes.len() - 1);
            return Some(());
        }
        self.unary()?;
        let operator = *self.tokens.get(self.next)?;
        let assigns = is_assignment(operator.text) || matches!(operator.text, "++" | "--");
        if assigns {
            self.next += 1;
            self.optional(is_assignment(operator.text), Self::expression)?;
        }
        let kind = if assigns { Kind::Assign } else { Kind::Evaluate };
        (!has_semicolon || self.eat(";")).then(|| self.finish(mark, kind, operator))?
    }
}
