//! Splits any text into WGSL's tokens, and weighs them.

use std::ops::Range;

use super::literals::Number;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Class {
    Word,
    Number,
    Symbol,
    TemplateStart,
    TemplateEnd,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'t> {
    pub class: Class,
    pub text: &'t str,
    pub start: usize,
}

impl Token<'_> {
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }
}

/// Tells template lists from comparisons as WGSL's "template list discovery" does.
pub(super) fn tokens(text: &str) -> Vec<Token<'_>> {
    let mut tokens: Vec<Token<'_>> = Vec::new();
    // Each `<` that may yet turn out to start a list, with the depth of brackets round it.
    let mut pending: Vec<(usize, usize)> = Vec::new();
    let mut depth = 0_usize;
    let mut start = skip_blanks(text, 0);
    while start < text.len() {
        let (mut class, mut len) = first_token(&text[start..]);
        if text[start..].starts_with('>')
            && let Some((opener, _)) = pending.pop_if(|(_, at)| *at == depth)
        {
            tokens[opener].class = Class::TemplateStart;
            (class, len) = (Class::TemplateEnd, 1);
        }
        let token = Token { class, text: &text[start..start + len], start };
        match token.text {
            "<" if tokens.last().is_some_and(|last| last.class == Class::Word) => pending.push((tokens.len(), depth)),
            "(" | "[" => depth += 1,
            ")" | "]" | "&&" | "||" => {
                pending.truncate(pending.partition_point(|&(_, at)| at < depth));
                depth = depth.saturating_sub(usize::from(len == 1));
            }
            symbol if matches!(symbol, ";" | "{" | ":") || is_assignment(symbol) => {
                pending.clear();
                depth = 0;
            }
            _ => {}
        }
        tokens.push(token);
        start = skip_blanks(text, start + len);
    }
    tokens
}

pub(super) fn is_assignment(symbol: &str) -> bool {
    symbol.ends_with('=') && !matches!(symbol, "==" | "!=" | "<=" | ">=")
}

fn is_blank(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{200e}' | '\u{200f}')
}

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

/// The weights let `x` become `vec4<bool>()`, `7` become `1`, and a parameter become a `let`.
pub(in super::super) fn size(text: &str) -> u64 {
    let weigh = |token: &Token<'_>| match (token.class, token.text) {
        (Class::Number, number) => 100 + Number::read(number).rank(),
        (_, "false" | "let" | "const" | "_") => 100,
        (_, "true" | "var") => 101,
        (_, "bool" | "i32" | "u32" | "f32" | "f16" | "i64" | "u64" | "f64" | "array") => 60,
        (Class::Word, word)
            if matches!(
                word.as_bytes(),
                [b'v', b'e', b'c', b'2'..=b'4', ..] | [b'm', b'a', b't', b'2'..=b'4', b'x', ..]
            ) =>
        {
            60
        }
        (Class::Word, _) => 1000,
        (_, "(" | ")" | "[" | "]" | "{" | "}" | "," | ";" | ":" | "." | "=" | "<" | ">") => 30,
        _ => 100,
    };
    tokens(text).iter().map(weigh).sum()
}
