//! The passes over SPIR-V assembly, in their order. They edit the text, so its ids keep their names.

mod control;
mod flow;
mod inline;
mod listing;
mod removal;
mod results;
mod steering;
mod words;

use super::{Edit, Pass, Propose};

pub(super) use listing::Listing;
pub(super) use words::{size, tidy};

const fn pass(name: &'static str, propose: fn(&Listing<'_>) -> Vec<Edit>) -> Pass {
    Pass { name, propose: Propose::Assembly(propose) }
}

const UNUSED: Pass = pass("unused code", removal::unused);

pub(super) const PASSES: &[Pass] = &[
    UNUSED,
    pass("function bodies", removal::function_bodies),
    UNUSED,
    pass("stores and calls", removal::effects),
    UNUSED,
    pass("branches", control::fold),
    pass("loops", control::loops),
    pass("blocks", control::join),
    UNUSED,
    pass("inline functions", inline::functions),
    pass("zeros", results::zeros),
    UNUSED,
    pass("operands", results::operands),
    UNUSED,
    pass("declarations", removal::declarations),
    pass("workgroup size", removal::invocations),
];

pub(super) const FINISHING_PASSES: &[Pass] = &[Pass { name: "names", propose: Propose::Cosmetic(words::renumber) }];
