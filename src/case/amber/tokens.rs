//! The words and numbers of AmberScript and VkScript.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::case::Problem;
use crate::case::files::Text;
use crate::case::problem::suggestion;
use crate::plan::{Number, Scalar, ScalarKind};

/// Bytes of the script's text.
pub type Span = Range<usize>;

#[derive(Clone, Debug, PartialEq)]
pub enum Kind<'t> {
    /// Also each of `,`, `(` and `)`.
    Word(&'t str),
    Quoted(String),
    /// Decimal or hexadecimal, from `-u64::MAX` to `u64::MAX`.
    Int(i128),
    Float(f64),
    LineEnd,
    End,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Token<'t> {
    pub kind: Kind<'t>,
    pub span: Span,
}

/// A cursor, cheap to copy, over a part of a text.
#[derive(Clone, Copy)]
pub struct Tokens<'t> {
    pub file: &'t Text,
    at: usize,
    end: usize,
    last: (usize, usize),
}

impl<'t> Tokens<'t> {
    pub fn new(file: &'t Text) -> Self {
        Self::within(file, 0..file.text.len())
    }

    pub fn within(file: &'t Text, span: Span) -> Self {
        Self { file, at: span.start, end: span.end, last: (span.start, span.start) }
    }

    /// As if `span` had just been read, for a message about it.
    pub fn at(file: &'t Text, span: Span) -> Self {
        Self { file, at: span.end, end: span.end, last: (span.start, span.end) }
    }

    fn rest(&self) -> &'t str {
        &self.file.text[self.at..self.end]
    }

    fn skip_blanks(&mut self) {
        loop {
            let rest = self.rest().trim_start_matches([' ', '\t', '\r', '\0', '\x0c']);
            self.at = self.end - rest.len();
            if rest.starts_with('#') {
                self.at += rest.find('\n').unwrap_or(rest.len());
            } else if rest.starts_with("\\\n") {
                self.at += 2;
                continue;
            }
            return;
        }
    }

    pub fn next(&mut self) -> Token<'t> {
        self.skip_blanks();
        let rest = self.rest();
        let (kind, len) = match rest.as_bytes().first() {
            None => (Kind::End, 0),
            Some(b'\n') => (Kind::LineEnd, 1),
            Some(b',' | b'(' | b')') => (Kind::Word(&rest[..1]), 1),
            Some(b'"') => quoted(rest),
            Some(_) => number(rest).unwrap_or_else(|| {
                let len = rest.find(ends_word).unwrap_or(rest.len());
                let word = &rest[..len];
                (if word.eq_ignore_ascii_case("nan") { Kind::Float(f64::NAN) } else { Kind::Word(word) }, len)
            }),
        };
        self.last = (self.at, self.at + len);
        self.at += len;
        Token { kind, span: self.last() }
    }

    pub fn peek(&self) -> Kind<'t> {
        { *self }.next().kind
    }

    /// Of the token that was read last.
    pub fn last(&self) -> Span {
        self.last.0..self.last.1
    }

    /// From `start` to the end of the token that was read last.
    pub fn since(&self, start: &Span) -> Span {
        start.start..self.last.1
    }

    /// Reads `word` if it comes next.
    pub fn take(&mut self, word: &str) -> bool {
        let comes = self.peek() == Kind::Word(word);
        if comes {
            self.next();
        }
        comes
    }

    pub fn at_line_end(&self) -> bool {
        matches!(self.peek(), Kind::LineEnd | Kind::End)
    }

    pub fn skip_line_ends(&mut self) {
        while self.peek() == Kind::LineEnd {
            self.next();
        }
    }

    /// Raw text, such as a shader, up to the byte that `find` picks in what is left.
    pub fn raw_until(&mut self, find: impl FnOnce(&str) -> Option<usize>) -> Option<Span> {
        let start = self.at;
        self.at += find(self.rest())?;
        Some(start..self.at)
    }

    /// About the token that was read last.
    pub fn error(&self, message: impl Into<String>) -> Problem {
        // Text that is pasted from a web page often has no-break spaces.
        let odd_space = self.file.text[self.last()].chars().find(|it| it.is_whitespace() && !it.is_ascii());
        let hint = odd_space.map(|it| format!("this holds U+{:04X}, which is not a plain space: ", u32::from(it)));
        Problem::new(self.file.place(self.last()), hint.unwrap_or_default() + &message.into())
    }

    pub fn unsupported(&self, what: &str) -> Problem {
        self.error(format!("vkassay does not support {what}")).unsupported()
    }

    /// The token that was read last is not `what`.
    pub fn expected(&self, what: &str) -> Problem {
        let found = match &self.file.text[self.last()] {
            "" => "the end of the file".into(),
            "\n" => "the end of the line".into(),
            text => format!("`{}`", &text[..text.floor_char_boundary(40)]),
        };
        self.error(format!("expected {what}, found {found}"))
    }

    /// The word that was read last is not a known `what`.
    pub fn unknown<'k>(&self, what: &str, known: impl IntoIterator<Item = &'k str>) -> Problem {
        let word = &self.file.text[self.last()];
        let word = &word[..word.floor_char_boundary(80)];
        self.error(format!("unknown {what} `{word}`{}", suggestion(word, known)))
    }

    pub fn keyword(&mut self, word: &str) -> Result<(), Problem> {
        if self.next().kind == Kind::Word(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    pub fn end_of_line(&mut self) -> Result<(), Problem> {
        match self.next().kind {
            Kind::LineEnd | Kind::End => Ok(()),
            _ => Err(self.expected("the end of the line")),
        }
    }

    pub fn word(&mut self, what: &str) -> Result<&'t str, Problem> {
        match self.next().kind {
            Kind::Word(word) => Ok(word),
            _ => Err(self.expected(what)),
        }
    }

    /// A word, or text in quotes.
    pub fn string(&mut self, what: &str) -> Result<Cow<'t, str>, Problem> {
        match self.next().kind {
            Kind::Word(word) => Ok(word.into()),
            Kind::Quoted(text) => Ok(text.into()),
            _ => Err(self.expected(what)),
        }
    }

    pub fn choice<T: Copy>(&mut self, what: &str, choices: &[(&str, T)]) -> Result<T, Problem> {
        let word = self.word(&format!("the {what}"))?;
        let found = choices.iter().find(|(name, _)| *name == word);
        found.map(|&(_, value)| value).ok_or_else(|| self.unknown(what, choices.iter().map(|&(name, _)| name)))
    }

    pub fn int<T: TryFrom<i128>>(&mut self, what: &str) -> Result<T, Problem> {
        match self.next().kind {
            Kind::Int(int) => T::try_from(int).map_err(|_| self.error(format!("{int} is out of range for {what}"))),
            _ => Err(self.expected(what)),
        }
    }

    pub fn positive(&mut self, what: &str) -> Result<u32, Problem> {
        self.int(what).map(std::num::NonZeroU32::new)?.map(Into::into).ok_or_else(|| self.error(format!("{what} is 0")))
    }

    /// Any number.
    pub fn float(&mut self, what: &str) -> Result<f64, Problem> {
        match self.next().kind {
            Kind::Int(int) => Ok(int as f64),
            Kind::Float(float) => Ok(float),
            _ => Err(self.expected(what)),
        }
    }

    /// It must be an integer unless `scalar` is a float.
    pub fn value(&mut self, scalar: Scalar) -> Result<Number, Problem> {
        match scalar.kind {
            ScalarKind::Float => self.float("a number").map(Number::Float),
            _ => self.int("an integer").map(Number::Int),
        }
    }

    pub fn finite(&mut self, what: &str) -> Result<f32, Problem> {
        Some(self.float(what)? as f32).filter(|float| float.is_finite()).ok_or_else(|| self.expected(what))
    }
}

fn ends_word(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\r' | '\n' | '\0' | '\x0c' | ',' | '(' | ')')
}

/// A number ends where its syntax does, so `1%` and `0:3` are several tokens. Only a point makes a float.
fn number(text: &str) -> Option<(Kind<'static>, usize)> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\A(?:0x[0-9a-fA-F]+|(?:-?[0-9]+\.[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|-?[0-9]+)")
            .expect("the pattern is valid")
    });
    let digits = NUMBER.find(text)?.as_str();
    let int = |parsed: Result<i128, _>| {
        parsed.ok().filter(|int| int.unsigned_abs() <= u64::MAX.into()).map_or(Kind::Int(u64::MAX.into()), Kind::Int)
    };
    let kind = match digits.strip_prefix("0x") {
        Some(hex) => int(i128::from_str_radix(hex, 16)),
        None if digits.contains('.') => Kind::Float(digits.parse().ok()?),
        None => int(digits.parse()),
    };
    Some((kind, digits.len()))
}

fn quoted(text: &str) -> (Kind<'static>, usize) {
    let (mut content, mut characters) = (String::new(), text[1..].chars());
    while let Some(character) = characters.next().filter(|&character| character != '"') {
        content.extend(if character == '\\' { characters.next().map(unescape) } else { Some(character) });
    }
    (Kind::Quoted(content), text.len() - characters.as_str().len())
}

fn unescape(letter: char) -> char {
    "abtnvfr".find(letter).map_or(letter, |index| char::from(7 + index as u8))
}
