//! Refuses a function with so many branches that naga and spirv-val would take minutes: the time of both grows with
//! the square of a function's length.

use std::sync::LazyLock;

use regex::Regex;
use rspirv::spirv::Op;

use super::Error;
use crate::spirv::raw_instructions;

/// Selections and loops. A function this long takes some seconds.
const MAX_BRANCHES: usize = 10_000;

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

/// Before naga sees the text.
pub(super) fn check_wgsl(text: &str) -> Result<(), Error> {
    static KEYWORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"//.*|(?-u:\b)(?:fn|if|switch|loop|for|while)(?-u:\b)").expect("the pattern is valid")
    });
    // Each branch takes more than two bytes, so most shaders are too short to need a look.
    if text.len() <= 2 * MAX_BRANCHES {
        return Ok(());
    }
    let mut count = 0;
    for keyword in KEYWORD.find_iter(text).filter(|found| !found.as_str().starts_with("//")) {
        count = if keyword.as_str() == "fn" { 0 } else { count + 1 };
        if count > MAX_BRANCHES {
            return Err(Error::invalid(refusal()).at(Some(keyword.range())));
        }
    }
    Ok(())
}
