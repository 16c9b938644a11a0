//! Formats WGSL, one statement a line.

use crate::shader::lexer::{Class, Token, tokens};

const INDENT: &str = "    ";
/// Keeps the result linear in the text.
const MAX_INDENT: usize = 32;
/// A struct of no more tokens, which is about three members, takes one line.
const SHORT_STRUCT: usize = 20;

pub(in super::super) fn tidy(text: &str) -> String {
    let tokens = without_empty_statements(tokens(text));
    let mut result = String::new();
    let mut open: Vec<&str> = Vec::new();
    let (mut is_in_struct, mut is_short, mut line_start) = (false, false, 0);
    for (i, token) in tokens.iter().enumerate() {
        if matches!(token.text, ")" | "]" | "}") || token.class == Class::TemplateEnd {
            open.pop();
        }
        if token.text == "," && tokens.get(i + 1).is_some_and(|next| next.text == ")" || is_short && next.text == "}") {
            continue;
        }
        if let Some(last) = i.checked_sub(1).map(|i| &tokens[i]) {
            let is_between_statements = open.last().is_none_or(|&bracket| bracket == "{");
            let breaks = match (last.text, token.text) {
                _ if is_short => false,
                ("{", "}") | ("}", "else") => false,
                ("{" | "}", _) | (_, "}" | "fn") => true,
                (";", _) => is_between_statements,
                (",", _) => is_in_struct && is_between_statements,
                _ => false,
            };
            if breaks {
                if token.text == "fn" && !matches!(last.text, ";" | "}") {
                    // The blank line goes above the function's attributes.
                    result.insert_str(line_start, if line_start > 0 { "\n" } else { "" });
                } else if token.text == "fn" {
                    result.push('\n');
                }
                result.push('\n');
                line_start = result.len();
                result.push_str(&INDENT.repeat(open.len().min(MAX_INDENT)));
            } else if is_spaced(i.checked_sub(2).map(|i| &tokens[i]), last, token) {
                result.push(' ');
            }
        }
        result.push_str(token.text);
        match token.text {
            "struct" | "}" => {
                is_in_struct = token.text == "struct";
                is_short = is_in_struct && tokens[i..].iter().take(SHORT_STRUCT).any(|it| it.text == "}");
            }
            "(" | "[" | "{" => open.push(token.text),
            _ if token.class == Class::TemplateStart => open.push(token.text),
            _ => {}
        }
    }
    result + "\n"
}

fn without_empty_statements(mut tokens: Vec<Token<'_>>) -> Vec<Token<'_>> {
    let (mut last, mut parentheses) = (";", 0_usize);
    tokens.retain(|token| {
        parentheses = (parentheses + usize::from(token.text == "(")).saturating_sub(usize::from(token.text == ")"));
        let follows_statement = matches!(std::mem::replace(&mut last, token.text), ";" | "{" | "}");
        !(token.text == ";" && follows_statement && parentheses == 0)
    });
    tokens
}

fn is_spaced(before: Option<&Token<'_>>, last: &Token<'_>, next: &Token<'_>) -> bool {
    if last.class == Class::TemplateStart || matches!(next.class, Class::TemplateStart | Class::TemplateEnd) {
        return false;
    }
    match (last.text, next.text) {
        ("(" | "[" | "." | "@" | "!" | "~", _) | (_, ")" | "]" | "," | ";" | ":" | "." | "++" | "--") | ("{", "}") => {
            false
        }
        ("-" | "&" | "*", _) => last.text == next.text || before.is_some_and(ends_operand),
        (_, "(" | "[") => !ends_operand(last),
        _ => true,
    }
}

fn ends_operand(token: &Token<'_>) -> bool {
    match token.class {
        Class::Word => !matches!(token.text, "if" | "for" | "while" | "switch" | "case" | "return" | "const_assert"),
        Class::Number | Class::TemplateEnd => true,
        Class::Symbol | Class::TemplateStart => matches!(token.text, ")" | "]"),
    }
}
