//! Measures how far a WGSL text is reduced.

use super::literals::Number;
use crate::shader::lexer::{Class, Token, tokens};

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
