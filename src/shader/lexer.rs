//! Splits text into WGSL's tokens. It accepts any text, and needs no compiler.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    Word,
    Number,
    Symbol,
    TemplateStart,
    TemplateEnd,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'t> {
    pub class: Class,
    pub text: &'t str,
    pub start: usize,
}

impl Token<'_> {
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }
}

/// Without blanks and comments. Every `<` and `>` is part of a `Symbol`.
pub fn scan(text: &str) -> impl Iterator<Item = Token<'_>> {
    std::iter::successors(token_after(text, 0), |last| token_after(text, last.range().end))
}

/// As [`scan`], but tells template lists from comparisons, by WGSL's "template list discovery".
pub fn tokens(text: &str) -> Vec<Token<'_>> {
    let mut tokens: Vec<Token<'_>> = Vec::new();
    // Each `<` that may yet turn out to start a list, with the depth of brackets around it.
    let mut pending: Vec<(usize, usize)> = Vec::new();
    let mut depth = 0_usize;
    while let Some(mut token) = token_after(text, tokens.last().map_or(0, |last| last.range().end)) {
        if token.text.starts_with('>')
            && let Some((opener, _)) = pending.pop_if(|(_, at)| *at == depth)
        {
            tokens[opener].class = Class::TemplateStart;
            (token.class, token.text) = (Class::TemplateEnd, &token.text[..1]);
        }
        match token.text {
            "<" if tokens.last().is_some_and(|last| last.class == Class::Word) => pending.push((tokens.len(), depth)),
            "(" | "[" => depth += 1,
            ")" | "]" | "&&" | "||" => {
                pending.truncate(pending.partition_point(|&(_, at)| at < depth));
                depth = depth.saturating_sub(usize::from(token.text.len() == 1));
            }
            symbol if matches!(symbol, ";" | "{" | ":") || is_assignment(symbol) => {
                pending.clear();
                depth = 0;
            }
            _ => {}
        }
        tokens.push(token);
    }
    tokens
}

pub fn is_assignment(symbol: &str) -> bool {
    symbol.ends_with('=') && !matches!(symbol, "==" | "!=" | "<=" | ">=")
}

fn token_after(text: &str, offset: usize) -> Option<Token<'_>> {
    let start = skip_blanks(text, offset);
    let (class, len) = (start < text.len()).then(|| first_token(&text[start..]))?;
    Some(Token { class, text: &text[start..start + len], start })
}

fn is_blank(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{200e}' | '\u{200f}')
}

/// Block comments nest.
fn skip_blanks(text: &str, start: usize) -> usize {
    let mut rest = &text[start..];
    let mut open_comments = 0_usize;
    while let Some(next) = rest.chars().next() {
        let len = if rest.starts_with("/*") {
            open_comments += 1;
            2
        } else if open_comments > 0 && rest.starts_with("*/") {
            open_comments -= 1;
            2
        } else if open_comments > 0 || is_blank(next) {
            next.len_utf8()
        } else if rest.starts_with("//") {
            rest.find(['\n', '\x0b', '\x0c', '\r', '\u{85}', '\u{2028}', '\u{2029}']).unwrap_or(rest.len())
        } else {
            break;
        };
        rest = &rest[len..];
    }
    text.len() - rest.len()
}

fn first_token(text: &str) -> (Class, usize) {
    let bytes = text.as_bytes();
    if let [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] = bytes {
        let exponent = if matches!(bytes, [b'0', b'x' | b'X', ..]) { b'p' } else { b'e' };
        let continues = |i: usize| match bytes[i] {
            b'+' | b'-' => bytes[i - 1].to_ascii_lowercase() == exponent,
            byte => byte == b'.' || byte.is_ascii_alphanumeric(),
        };
        return (Class::Number, (1..bytes.len()).find(|&i| !continues(i)).unwrap_or(bytes.len()));
    }
    let ends_word = |c: char| if c.is_ascii() { !c.is_ascii_alphanumeric() && c != '_' } else { is_blank(c) };
    match (text.find(ends_word).unwrap_or(text.len()), bytes) {
        (0, [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..]) => (Class::Symbol, 3),
        (0, [first, b'=', ..]) if b"+-*/%&|^<>=!".contains(first) => (Class::Symbol, 2),
        (0, [first, second, ..]) if first == second && b"+-&|<>".contains(first) => (Class::Symbol, 2),
        (0, [b'-', b'>', ..]) => (Class::Symbol, 2),
        (0, _) => (Class::Symbol, 1),
        (len, _) => (Class::Word, len),
    }
}
