//! The passes over WGSL, in their order.

mod control;
mod declarations;
mod expressions;
mod inline;
mod layout;
mod literals;
mod parse;
mod size;
mod spelling;
mod statements;
mod tree;
mod values;

use super::{Edit, Pass, Propose};

pub(super) use layout::tidy;
pub(super) use size::size;
pub(super) use tree::Tree;

const fn pass(name: &'static str, propose: fn(&Tree<'_>) -> Vec<Edit>) -> Pass {
    Pass { name, propose: Propose::Wgsl(propose) }
}

/// Follows each coarse pass, so that the next spends no candidates on code that nothing reaches.
const UNUSED: Pass = pass("unused code", declarations::unused);

pub(super) const PASSES: &[Pass] = &[
    UNUSED,
    pass("entry point statements", statements::of_entry_points),
    UNUSED,
    pass("function bodies", statements::function_bodies),
    UNUSED,
    pass("statements", statements::anywhere),
    UNUSED,
    pass("variables", declarations::variables),
    UNUSED,
    pass("branches and loops", control::unwrap),
    pass("operands", expressions::operands),
    UNUSED,
    pass("zeros", expressions::zeros),
    UNUSED,
    pass("parameters", declarations::parameters),
    pass("inline functions", inline::functions),
    pass("first assignments", inline::first_assignments),
    pass("inline values", inline::values),
    pass("side effects", statements::side_effects),
    pass("ones", expressions::ones),
    pass("loads", expressions::loads),
    pass("loop exits", statements::loop_exits),
    UNUSED,
    pass("interface", declarations::interface),
    pass("struct members", declarations::members),
    pass("lone members", declarations::lone_members),
    pass("attributes", declarations::attributes),
    pass("literals", literals::smaller),
];

pub(super) const FINISHING_PASSES: &[Pass] = &[
    Pass { name: "names", propose: Propose::Cosmetic(spelling::names) },
    Pass { name: "conversions", propose: Propose::Cosmetic(spelling::conversions) },
    Pass { name: "spelling of literals", propose: Propose::Cosmetic(spelling::literals) },
];
