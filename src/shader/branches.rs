//! Refuses a function with too many branches. The time to compile and validate it is quadratic in their number.

use std::sync::LazyLock;

use regex::Regex;
use rspirv::spirv::Op;

use super::Error;
use crate::spirv::raw_instructions;

/// Selections and loops. A function this long takes about 20 seconds.
const MAX_BRANCHES: usize = 25_000;

pub(super) fn refusal() -> String {
    format!("a function has more than {MAX_BRANCHES} branches and loops, which is the limit; split it")
}

pub(super) fn are_too_many(words: &[u32]) -> bool {
    let mut count = 0;
    raw_instructions(words).any(|(opcode, _)| {
        match Op::from_u32(opcode) {
            Some(Op::Function) => count = 0,
            Some(Op::SelectionMerge | Op::LoopMerge) => count += 1,
            _ => {}
        }
        count > MAX_BRANCHES
    })
}

/// Runs before the compiler, which would overflow its stack. It serves GLSL too, so it does not use the WGSL lexer.
pub(super) fn check_source(text: &str) -> Result<(), Error> {
    static KEYWORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"//.*|[{}]|(?-u:\b)(?:if|switch|loop|for|while)(?-u:\b)").expect("the pattern is valid")
    });
    // Each branch takes more than two bytes, so most shaders are too short to need a look.
    if text.len() <= 2 * MAX_BRANCHES {
        return Ok(());
    }
    let (mut count, mut depth) = (0, 0_usize);
    for keyword in KEYWORD.find_iter(text).filter(|found| !found.as_str().starts_with("//")) {
        match keyword.as_str() {
            "{" => depth += 1,
            "}" => depth = depth.saturating_sub(1),
            _ => count += 1,
        }
        if depth == 0 {
            count = 0;
        }
        if count > MAX_BRANCHES {
            return Err(Error::invalid(refusal()).at(Some(keyword.range())));
        }
    }
    Ok(())
}
