//! Faults of switches and short circuits.

use rspirv::dr::{Function, Operand};
use rspirv::spirv::{Op, Word};
use vkassay::spirv::cfg::{Cfg, declared_targets, exit_position, label, loop_targets, phi_count};
use vkassay::spirv::edit::Editor;
use vkassay::spirv::id_operand;

use super::Rewrite;
use super::context::Context::{self, *};
use super::context::STAGES;
use super::mutation::*;

const SWITCHES: &[Op] = &[Op::Switch];
const EVERYWHERE: &[&[Context]] = &[&[Loop, Continuing, Callee, Switch, Branch], STAGES];

pub const REWRITES: &[Rewrite] = &[
    Rewrite::new("switch_takes_default", SWITCHES, |m| {
        m.edit(|_, function, at| reselect(function, at, |_| true));
    })
    .across(EVERYWHERE),
    Rewrite::new("switch_loses_shared_selector", SWITCHES, |m| {
        m.edit(|_, function, at| {
            let cases = cases(function, at);
            let repeats = |case: usize| cases[..case].iter().any(|earlier| earlier.1 == cases[case].1);
            reselect(function, at, repeats)
        });
    })
    .across(&[STAGES]),
    Rewrite::new("switch_loses_large_selector", SWITCHES, |m| {
        m.edit(|_, function, at| {
            let cases = cases(function, at);
            reselect(function, at, |case| cases[case].0 > 0xffff)
        });
    }),
    Rewrite::new("switch_falls_through", SWITCHES, |m| m.edit(fall_through)).across(EVERYWHERE),
    Rewrite::new("switch_break_leaves_loop", SWITCHES, |m| {
        m.edit(|editor, function, at| confuse(editor, function, at, true))
    })
    .needs(&[Loop, OutsideContinuing])
    .across(&[STAGES]),
    Rewrite::new("switch_swallows_continue", SWITCHES, |m| {
        m.edit(|editor, function, at| confuse(editor, function, at, false))
    })
    .needs(&[Loop, OutsideContinuing])
    .across(&[STAGES, &[Callee]]),
    Rewrite::new("short_circuit_lost", &[Op::Store], |m| m.edit(evaluate_both_into_variable))
        .needs(&[Local])
        .across(&[&[Loop, Continuing, Callee], STAGES]),
    Rewrite::new("short_circuit_phi_lost", &[Op::Phi], |m| m.edit(evaluate_both)),
];

/// The 32-bit literals of a switch, with their labels.
fn cases(function: &Function, (block, at): At) -> Vec<(u32, Word)> {
    let pairs = function.blocks[block].instructions[at].operands[2..].chunks(2);
    let cases = pairs.filter_map(|pair| match *pair {
        [Operand::LiteralBit32(literal), Operand::IdRef(target)] => Some((literal, target)),
        _ => None,
    });
    cases.collect()
}

/// Gives each `lost` case a literal that no selector is likely to have. The blocks stay as they are.
fn reselect(function: &mut Function, (block, at): At, lost: impl Fn(usize) -> bool) -> Option<()> {
    const UNLIKELY: u32 = 0x5eed_0000;
    let lost: Vec<_> = (0..cases(function, (block, at)).len()).filter(|&case| lost(case)).collect();
    for &case in &lost {
        function.blocks[block].instructions[at].operands[2 + 2 * case] = (UNLIKELY + case as u32).into();
    }
    lost.first().map(drop)
}

/// The blocks of the case at `start` that end in a plain branch to `target`.
fn exits(function: &Function, cfg: &Cfg, start: Word, target: Word) -> Vec<usize> {
    let inside = (0..function.blocks.len()).filter(|&block| cfg.dominates(cfg.position(start), block));
    inside.filter(|&block| jumps_to(&function.blocks[block], target)).collect()
}

/// The first case that can, runs on into the next.
fn fall_through(editor: &mut Editor, function: &mut Function, (block, at): At) -> Option<()> {
    let (cfg, merge) = (Cfg::new(function), *declared_targets(&function.blocks[block]).first()?);
    let default = operand(&function.blocks[block].instructions[at], 1);
    let cases = cases(function, (block, at));
    let is_plain = |target| {
        let once = cases.iter().filter(|case| case.1 == target).count() == 1;
        let only_from_switch = cfg.predecessors(cfg.position(target)).count() == 1;
        once && only_from_switch && ![merge, default].contains(&target)
    };
    let pair = cases.windows(2).find(|pair| is_plain(pair[0].1) && is_plain(pair[1].1))?;
    let end = *exits(function, &cfg, pair[0].1, merge).last()?;
    detour(editor, function, end, pair[1].1, |code| code.bool(true));
    Some(())
}

/// A `break` of the switch leaves the loop round it, or else a `continue` only leaves the switch.
fn confuse(editor: &mut Editor, function: &mut Function, (block, _): At, breaks_loop: bool) -> Option<()> {
    let (cfg, merge) = (Cfg::new(function), *declared_targets(&function.blocks[block]).first()?);
    let structure = Cfg::structural(function);
    let (exit, continuing) = function.blocks[..block].iter().enumerate().rev().find_map(|(header, it)| {
        loop_targets(it)
            .filter(|&(exit, _)| structure.dominates(header, block) && !structure.dominates(cfg.position(exit), block))
    })?;
    let (from, to) = if breaks_loop { (merge, exit) } else { (continuing, merge) };
    (cfg.is_reachable(cfg.position(to)) && phi_count(&function.blocks[cfg.position(to)]) == 0).then_some(())?;
    let mut exits = exits(function, &cfg, label(&function.blocks[block]), from);
    // Only the innermost switch may be left.
    let nested = |at: usize| {
        let switches = function.blocks.iter().enumerate().filter(|&(header, it)| {
            header != block
                && structure.dominates(block, header)
                && it.instructions.last().is_some_and(|last| last.class.opcode == Op::Switch)
        });
        switches.into_iter().any(|(header, _)| structure.dominates(header, at))
    };
    exits.retain(|&at| !structure.dominates(cfg.position(merge), at) && !nested(at));
    exits.iter().for_each(|&at| detour(editor, function, at, to, |code| code.bool(true)));
    exits.first().map(drop)
}

/// Evaluates the right side of `&&` or `||` always. The result stays right.
fn evaluate_both(editor: &mut Editor, function: &mut Function, (block, at): At) -> Option<()> {
    let (merge, phi) = (label(&function.blocks[block]), function.blocks[block].instructions[at].clone());
    let boolean = editor.bool_type();
    (phi.result_type == Some(boolean) && phi_count(&function.blocks[block]) == 1).then_some(())?;
    let header = function.blocks.iter().position(|it| declared_targets(it) == [merge])?;
    let parent = Operand::IdRef(label(&function.blocks[header]));
    let short = phi.operands.chunks(2).find(|pair| pair[1] == parent)?[0].id_ref_any()?;
    let end = exit_position(&function.blocks[header]) + 1;
    let branch =
        function.blocks[header].instructions.get_mut(end).filter(|it| it.class.opcode == Op::BranchConditional)?;
    let (condition, enters_if) = (operand(branch, 0), operand(branch, 1) != merge);
    branch.operands[0] = Operand::IdRef(editor.bool(enters_if));
    let long = editor.fresh_id();
    function.blocks[block].instructions[at].result_id = Some(long);
    insert(editor, function, (block, at + 1), |code| {
        let [if_true, if_false] = if enters_if { [long, short] } else { [short, long] };
        let result = select(code, boolean, condition, if_true, if_false);
        define(code, &phi, result);
    });
    Some(())
}

/// The same for the form in which the short side only stores a constant: that store follows the long side.
fn evaluate_both_into_variable(editor: &mut Editor, function: &mut Function, (block, _): At) -> Option<()> {
    let [store, jump] = &function.blocks[block].instructions.clone()[..] else { return None };
    let (variable, short) = (operand(store, 0), operand(store, 1));
    editor.global(short).filter(|it| matches!(it.class.opcode, Op::ConstantTrue | Op::ConstantFalse))?;
    let (cfg, merge) = (Cfg::new(function), id_operand(jump, 0).filter(|_| jump.class.opcode == Op::Branch)?);
    let header = cfg.predecessors(block).find(|&it| declared_targets(&function.blocks[it]) == [merge])?;
    let loads_first = function.blocks[cfg.position(merge)].instructions[0].operands == [Operand::IdRef(variable)];
    let own = label(&function.blocks[block]);
    let branch = function.blocks[header].instructions.last_mut()?;
    (loads_first && branch.class.opcode == Op::BranchConditional && operand(branch, 2) == own).then_some(())?;
    let (condition, boolean) = (operand(branch, 0), editor.bool_type());
    branch.operands[0] = Operand::IdRef(editor.bool(true));
    insert(editor, function, (cfg.position(merge), 0), |code| {
        let long = code.compute(Op::Load, boolean, &[variable]);
        let result = select(code, boolean, condition, long, short);
        code.run(Op::Store, &[variable, result]);
    });
    Some(())
}
