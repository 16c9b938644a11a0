//! Reads one thread, or one condition, from its string.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::syntax::{Access, Condition, LOCATIONS, Name, Operation, Statement};
use crate::case::Problem;
use crate::case::toml::syntax::Node;
use crate::shader::Order;

const MAX_TEXT_BYTES: usize = 2000;
const MAX_NESTING: usize = 16;
/// No sum of such values wraps, or reaches the one that marks a register as unwritten.
const MAX_VALUE: u32 = 1_000_000;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[0-9A-Za-z_]+|[=!]=|\S").expect("the pattern is valid"));

/// Statements end at `;`. A thread's guards read only the registers that it has already set.
pub(super) fn thread(node: &Node) -> Result<Vec<Statement>, Problem> {
    let (mut parser, mut statements) = (Parser::new(node)?, Vec::<Statement>::new());
    loop {
        let set: Vec<_> = statements.iter().filter_map(|statement| statement.access()?.register).collect();
        statements.push(parser.statement(&set)?);
        if !parser.is_done() {
            parser.expect(";")?;
        }
        if parser.is_done() {
            return Ok(statements);
        }
    }
}

/// `owner` is whose `known` names these are.
pub(super) fn condition(node: &Node, known: &[Name], owner: &str) -> Result<Condition, Problem> {
    let mut parser = Parser::new(node)?;
    let condition = parser.any(&Names { known, owner }, 0)?;
    if parser.is_done() { Ok(condition) } else { Err(parser.unexpected("`and`, `or` or the end")) }
}

struct Names<'a> {
    known: &'a [Name],
    owner: &'a str,
}

struct Parser<'n> {
    node: &'n Node,
    text: &'n str,
    tokens: Vec<Range<usize>>,
    next: usize,
}

impl<'n> Parser<'n> {
    fn new(node: &'n Node) -> Result<Self, Problem> {
        let text = node.string()?;
        if text.len() > MAX_TEXT_BYTES {
            return Err(node.error(format!("this is past the limit of {MAX_TEXT_BYTES} bytes")));
        }
        Ok(Self { node, text, tokens: TOKEN.find_iter(text).map(|token| token.range()).collect(), next: 0 })
    }

    fn is_done(&self) -> bool {
        self.next == self.tokens.len()
    }

    /// Empty at the end.
    fn peek(&self) -> &'n str {
        self.tokens.get(self.next).map_or("", |span| &self.text[span.clone()])
    }

    fn take<T>(&mut self, read: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        read(self.peek()).inspect(|_| self.next += 1)
    }

    fn eat(&mut self, token: &str) -> bool {
        self.take(|found| (found == token).then_some(())).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<(), Problem> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected(&format!("`{token}`"))) }
    }

    fn error_at(&self, token: usize, message: String) -> Problem {
        let span = self.tokens.get(token).cloned().unwrap_or(self.text.len()..self.text.len());
        Problem::new(self.node.place_in_string(span), message)
    }

    fn unexpected(&self, wanted: &str) -> Problem {
        let found = if self.is_done() { "the end".into() } else { format!("`{}`", self.peek()) };
        self.error_at(self.next, format!("expected {wanted}, found {found}, in `{}`", self.text.trim()))
    }

    fn value(&mut self) -> Result<u32, Problem> {
        let value = self.take(|token| token.parse().ok().filter(|&value| value <= MAX_VALUE));
        value.ok_or_else(|| self.unexpected(&format!("a whole number from 0 to {MAX_VALUE}")))
    }

    fn register(&mut self) -> Option<Name> {
        self.take(|token| token.strip_prefix('r')?.parse().ok().map(Name::Register))
    }

    fn location(&mut self, wanted: &str) -> Result<usize, Problem> {
        self.take(|token| LOCATIONS.iter().position(|name| *name == token)).ok_or_else(|| self.unexpected(wanted))
    }

    fn order(&mut self) -> Option<Order> {
        self.take(|token| Order::ALL.into_iter().find(|order| order.word() == token))
    }

    fn statement(&mut self, set: &[Name]) -> Result<Statement, Problem> {
        if self.eat("barrier") {
            return Ok(Statement::Barrier);
        }
        if self.eat("fence") {
            let order = if self.peek() == Order::Plain.word() { None } else { self.order() };
            return order.map(Statement::Fence).ok_or_else(|| self.unexpected("`acquire`, `release` or `acq_rel`"));
        }
        let mut guard = None;
        if self.eat("if") {
            guard = Some(self.any(&Names { known: set, owner: "what this thread has read so far" }, 0)?);
            self.expect(":")?;
        }
        let register = self.register();
        if register.is_some() {
            self.expect("=")?;
        }
        let (order_token, order) = (self.next, self.order());
        let (operation, location) = self.operation(register.is_some())?;
        let (what, allowed): (_, &[_]) = match operation {
            Operation::Load => ("a load", &[Order::Acquire, Order::Plain]),
            Operation::Store(_) => ("a store", &[Order::Release, Order::Plain]),
            Operation::Exchange(_) | Operation::Add(_) => {
                ("a read-modify-write", &[Order::Acquire, Order::Release, Order::AcquireRelease])
            }
        };
        match order.filter(|order| !allowed.contains(order)) {
            Some(order) => Err(self.error_at(order_token, format!("{what} cannot be `{}`", order.word()))),
            None => Ok(Statement::Access(Access { operation, location, register, order, guard })),
        }
    }

    fn operation(&mut self, has_register: bool) -> Result<(Operation, usize), Problem> {
        for (word, operation) in [("exchange", Operation::Exchange as fn(u32) -> _), ("add", Operation::Add)] {
            if self.eat(word) {
                self.expect("(")?;
                let location = self.location("a location (x, y, z or w)")?;
                self.expect(",")?;
                let value = self.value()?;
                self.expect(")")?;
                return Ok((operation(value), location));
            }
        }
        if has_register {
            return Ok((Operation::Load, self.location("a location (x, y, z or w), `exchange` or `add`")?));
        }
        let location =
            self.location("a statement, such as `x = 1`, `r0 = x`, `add(x, 1)`, `fence release` or `barrier`")?;
        self.expect("=")?;
        Ok((Operation::Store(self.value()?), location))
    }

    fn any(&mut self, names: &Names, depth: usize) -> Result<Condition, Problem> {
        let mut choices = Vec::new();
        while choices.is_empty() || self.eat("or") {
            let mut parts = Vec::new();
            while parts.is_empty() || self.eat("and") {
                parts.push(self.comparison(names, depth)?);
            }
            choices.push(Condition::All(parts));
        }
        Ok(Condition::Any(choices))
    }

    fn comparison(&mut self, names: &Names, depth: usize) -> Result<Condition, Problem> {
        if depth > MAX_NESTING {
            return Err(self.error_at(self.next, format!("this is past the limit of {MAX_NESTING} levels")));
        }
        if self.eat("not") {
            return Ok(Condition::Not(self.comparison(names, depth + 1)?.into()));
        }
        if self.eat("(") {
            let inner = self.any(names, depth + 1)?;
            return self.expect(")").map(|()| inner);
        }
        let name = match self.register() {
            Some(register) => register,
            None => Name::Location(self.location("a register or a location")?),
        };
        if !names.known.contains(&name) {
            return Err(self.error_at(self.next - 1, format!("there is no `{name}` in {}", names.owner)));
        }
        let is_negated = self.eat("!=");
        if !is_negated && !self.eat("==") {
            return Err(self.unexpected("`==` or `!=`"));
        }
        let equal = Condition::Is(name, self.value()?);
        Ok(if is_negated { Condition::Not(equal.into()) } else { equal })
    }
}
