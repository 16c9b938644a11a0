//! Tells from the text of a WGSL shader which lowerings of `discard` keep its meaning.
//!
//! The supervisor asks this for every variant, so it follows names and compiles nothing. It accepts
//! any text. A call in dead code counts as reachable.

use std::collections::HashMap;

use super::lexer;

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
    for token in lexer::scan(wgsl).map(|token| token.text) {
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
