//! Tells from the text of a WGSL shader which lowerings of `discard` keep its meaning.
//!
//! The supervisor asks this for every variant, so it follows names and compiles nothing. It accepts
//! any text. A call in dead code counts as reachable.

use std::collections::HashMap;

/// Built-in functions that read from other invocations, which must then go on as helpers.
fn needs_helpers(function: &str) -> bool {
    matches!(function, "textureSample" | "textureSampleBias" | "textureSampleCompare")
        || ["dpdx", "dpdy", "fwidth", "quad", "subgroup"].iter().any(|prefix| function.starts_with(prefix))
}

#[derive(Default)]
struct Function<'a> {
    is_fragment: bool,
    discards: bool,
    calls: Vec<&'a str>,
}

/// `draws` are the entry points that count; if there are none, every fragment entry point does.
/// The result is empty where no `discard` is reachable.
pub fn discard_lowerings(wgsl: &str, draws: &[String]) -> &'static [&'static str] {
    if !wgsl.contains("discard") {
        return &[];
    }
    let functions = functions(wgsl);
    let is_drawn = |name: &str| draws.is_empty() || draws.iter().any(|draw| draw == name);
    let entries = functions.iter().filter(|(name, function)| function.is_fragment && is_drawn(name));
    let mut pending: Vec<_> = entries.map(|(name, _)| *name).collect();
    let mut seen = std::collections::HashSet::new();
    let (mut discards, mut helpers) = (false, false);
    while let Some(name) = pending.pop() {
        match functions.get(name) {
            Some(function) if seen.insert(name) => {
                discards |= function.discards;
                pending.extend(&function.calls);
            }
            Some(_) => {}
            None => helpers |= needs_helpers(name),
        }
    }
    match (discards, helpers) {
        (false, _) => &[],
        (true, true) => &["demote", "flag"],
        (true, false) => &["demote", "flag", "kill", "terminate"],
    }
}

fn functions(wgsl: &str) -> HashMap<&str, Function<'_>> {
    let mut functions = HashMap::new();
    let (mut name, mut function) = (None, Function::default());
    let (mut previous, mut depth) = ("", 0_usize);
    for token in tokens(wgsl) {
        match (previous, token) {
            ("@", "fragment") => function.is_fragment = true,
            ("fn", _) => name = Some(token),
            (_, "discard") => function.discards = true,
            (_, "(") if depth > 0 => function.calls.push(previous),
            (_, "{") => depth += 1,
            (_, "}") if depth > 1 => depth -= 1,
            (_, "}") => {
                depth = 0;
                functions.extend(name.take().zip(Some(std::mem::take(&mut function))));
            }
            _ => {}
        }
        previous = token;
    }
    functions
}

/// Words and single marks, without blanks and comments.
fn tokens(mut rest: &str) -> impl Iterator<Item = &str> {
    let is_word =
        |letter: char| letter == '_' || letter.is_ascii_alphanumeric() || !(letter.is_ascii() || is_blank(letter));
    std::iter::from_fn(move || {
        loop {
            rest = rest.trim_start_matches(is_blank);
            if rest.starts_with("//") {
                rest = rest
                    .trim_start_matches(|letter| !matches!(letter, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}'));
            } else if rest.starts_with("/*") {
                rest = after_block_comment(rest);
            } else {
                let word = rest.find(|letter| !is_word(letter)).unwrap_or(rest.len());
                let token;
                (token, rest) = rest.split_at(word.max(rest.chars().next()?.len_utf8()));
                return Some(token);
            }
        }
    })
}

fn is_blank(letter: char) -> bool {
    letter.is_whitespace() || matches!(letter, '\u{200e}' | '\u{200f}')
}

/// Block comments nest.
fn after_block_comment(text: &str) -> &str {
    let (mut at, mut depth) = (2, 1_usize);
    while depth > 0 {
        match text.as_bytes().get(at..at + 2) {
            None => return "",
            Some(b"/*") => (at, depth) = (at + 2, depth + 1),
            Some(b"*/") => (at, depth) = (at + 2, depth - 1),
            Some(_) => at += 1,
        }
    }
    &text[at..]
}
