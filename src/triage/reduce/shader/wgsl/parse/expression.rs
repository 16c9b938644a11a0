//! Reads expressions and types.

use super::{Class, Kind, Parser};

/// From the loosest to the tightest. WGSL forbids the mixtures that this order would have to guess at.
const OPERATORS: [&[&str]; 6] = [
    &["||", "&&"],
    &["|", "&", "^"],
    &["<", ">", "<=", ">=", "==", "!="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Option<()> {
        self.binary(0)
    }

    fn binary(&mut self, loosest: usize) -> Option<()> {
        let mark = self.mark();
        self.unary()?;
        while self.is_at(Class::Symbol)
            && let Some(level) = (loosest..OPERATORS.len()).find(|&level| OPERATORS[level].contains(&self.peek()))
        {
            let operator = self.take()?;
            self.binary(level + 1)?;
            self.finish(mark, Kind::Binary, operator)?;
        }
        Some(())
    }

    pub(super) fn unary(&mut self) -> Option<()> {
        self.nested(|parser| {
            if !matches!(parser.peek(), "-" | "!" | "~" | "*" | "&") {
                return parser.postfix();
            }
            let (mark, operator) = (parser.mark(), parser.take()?);
            parser.unary()?;
            parser.finish(mark, Kind::Unary, operator)
        })
    }

    fn postfix(&mut self) -> Option<()> {
        let (mark, first) = (self.mark(), *self.tokens.get(self.next)?);
        if self.eat("(") {
            self.expression()?;
            self.expect(")")?;
            self.finish(mark, Kind::Parentheses, first)?;
        } else if first.class == Class::Number || matches!(first.text, "true" | "false") {
            self.next += 1;
            self.finish(mark, Kind::Literal, first)?;
        } else {
            self.name(Kind::Name)?;
            if self.eat("(") {
                self.nodes.last_mut()?.kind = Kind::Type;
                self.list(")", Self::expression)?;
                self.finish(mark, Kind::Call, first)?;
            }
        }
        loop {
            if self.eat("[") {
                self.expression()?;
                self.expect("]")?;
                self.finish(mark, Kind::Element, first)?;
            } else if self.eat(".") {
                let member = self.take()?;
                self.finish(mark, Kind::Member, member)?;
            } else {
                return Some(());
            }
        }
    }

    pub(super) fn name(&mut self, kind: Kind) -> Option<()> {
        let (mark, name) = (self.mark(), self.take().filter(|token| token.class == Class::Word)?);
        if self.is_at(Class::TemplateStart) {
            self.next += 1;
            self.list(">", |parser| {
                parser.expression()?;
                let argument = parser.nodes.last_mut()?;
                if argument.kind == Kind::Name {
                    argument.kind = Kind::Type;
                }
                Some(())
            })?;
        }
        self.finish(mark, kind, name)
    }
}
