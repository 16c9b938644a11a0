//! Faults of loops.

use rspirv::dr::{Function, Operand};
use rspirv::spirv::{Op, Word};
use vkassay::spirv::cfg::{Cfg, exit_position, label, loop_targets, phi_count, successors};
use vkassay::spirv::edit::Editor;
use vkassay::spirv::passes::{LoopGuard, guard_loops};

use super::Rewrite;
use super::context::Context::{self, *};
use super::context::STAGES;
use super::effects::{WRITES, touches_shared};
use super::mutation::*;

const LOOPS: &[Op] = &[Op::LoopMerge];
/// For a loop, `loop` means within another.
const EVERYWHERE: &[&[Context]] = &[&[Loop, Callee, Switch, Branch, Discards], STAGES];

pub const REWRITES: &[Rewrite] = &[
    Rewrite::new("continuing_once_too_often", LOOPS, continue_before_leaving).across(EVERYWHERE),
    Rewrite::new("continue_skips_continuing", LOOPS, continue_skips_effects).across(EVERYWHERE),
    Rewrite::new("break_continues", LOOPS, |m| each_loop(m, break_continues)).across(EVERYWHERE),
    Rewrite::new("continue_breaks", LOOPS, |m| each_loop(m, continue_breaks)).across(EVERYWHERE),
    Rewrite::new("break_if_inverted", LOOPS, |m| {
        each_loop(m, |_, function, found| {
            function.blocks[found.break_if?].instructions.last_mut()?.operands.swap(1, 2);
            Some(())
        });
    })
    .across(EVERYWHERE),
    Rewrite::new("break_if_one_late", LOOPS, |m| each_loop(m, break_if_one_late)).across(EVERYWHERE),
    Rewrite::new("loop_cut_at_16", LOOPS, |m| cut(m, 16)).across(&[STAGES]),
    Rewrite::new("loop_cut_at_256", LOOPS, |m| cut(m, 256)).across(&[STAGES]),
    Rewrite::new("loop_cut_at_16384", LOOPS, |m| cut(m, 16384)).across(&[STAGES]),
    Rewrite::new("variable_not_zeroed_again", &[Op::Store], |m| m.remove())
        .needs(&[Local, Zeroing, Loop])
        .across(&[&[NestedLoop, Continuing, Callee, Switch, Branch, Signed, Float, Vector], STAGES]),
];

/// Blocks are positions, and `merge` and `continuing` labels.
struct Shape {
    header: usize,
    merge: Word,
    continuing: Word,
    /// The blocks of the body that end in a plain branch to the merge block.
    breaks: Vec<usize>,
    /// Those that do so to the continue target. The last is the end of the body.
    continues: Vec<usize>,
    /// The back-edge block, if it can also leave.
    break_if: Option<usize>,
}

/// Passes over loops whose merge block or continue target has phis or cannot be reached: a new edge
/// to such a block would bring invented values.
fn each_loop(m: &mut Mutation, mut edit: impl FnMut(&mut Editor, &mut Function, Shape) -> Option<()>) {
    m.edit(|editor, function, (header, _)| {
        let (blocks, cfg) = (&function.blocks, Cfg::new(function));
        let (merge, continuing) = loop_targets(&blocks[header])?;
        let is_plain = |target| cfg.is_reachable(cfg.position(target)) && phi_count(&blocks[cfg.position(target)]) == 0;
        (is_plain(merge) && is_plain(continuing) && cfg.position(continuing) != header).then_some(())?;
        let in_continuing = |block| cfg.dominates(cfg.position(continuing), block);
        let body = (0..blocks.len()).filter(|&it| it != header && cfg.dominates(header, it) && !in_continuing(it));
        let [breaks, continues] =
            [merge, continuing].map(|target| body.clone().filter(|&it| jumps_to(&blocks[it], target)).collect());
        let break_if =
            cfg.predecessors(header).find(|&it| in_continuing(it) && successors(&blocks[it]).contains(&merge));
        edit(editor, function, Shape { header, merge, continuing, breaks, continues, break_if })
    });
}

/// A break goes through the continue construct, and then leaves from the header.
fn continue_before_leaving(m: &mut Mutation) {
    each_loop(m, |editor, function, found| {
        let entrance = function.blocks[found.header].instructions.last()?;
        (entrance.class.opcode == Op::Branch && !found.breaks.is_empty()).then_some(())?;
        let leaving = Flag::new(editor);
        for block in found.breaks {
            detour(editor, function, block, found.continuing, |code| {
                leaving.set(code, true);
                code.bool(true)
            });
        }
        detour(editor, function, found.header, found.merge, |code| leaving.get(code));
        let merge = function.blocks.iter().position(|it| label(it) == found.merge)?;
        insert(editor, function, (merge, 0), |code| leaving.set(code, false));
        Some(())
    });
}

/// After a `continue`, the writes and calls of the continue construct are lost. Local variables still
/// advance, so that the loop ends.
fn continue_skips_effects(m: &mut Mutation) {
    let mut guards = std::collections::HashMap::new();
    each_loop(m, |editor, function, found| {
        let (_, early) = found.continues.split_last().filter(|(_, early)| !early.is_empty())?;
        let (cfg, skipping, before) = (Cfg::new(function), Flag::new(editor), guards.len());
        for &block in &found.continues {
            let end = (block, exit_position(&function.blocks[block]));
            insert(editor, function, end, |code| skipping.set(code, early.contains(&block)));
        }
        let inside =
            |at| cfg.dominates(cfg.position(found.continuing), at) && !cfg.dominates(cfg.position(found.merge), at);
        for (_, block) in function.blocks.iter_mut().enumerate().filter(|&(at, _)| inside(at)) {
            for it in &mut block.instructions {
                if it.class.opcode == Op::FunctionCall
                    || (WRITES.contains(&it.class.opcode) && touches_shared(editor, it))
                {
                    guards.insert(*it.result_id.get_or_insert_with(|| editor.fresh_id()), skipping);
                }
            }
        }
        (guards.len() > before).then_some(())
    });
    m.sites = guards.keys().copied().collect();
    m.replace(|code, site| {
        let skipping = guards[&site.result_id.unwrap_or_default()].get(code);
        run_if(code, skipping, false, site);
    });
}

/// The loop's last `break` continues, once, so that the loop still ends.
fn break_continues(editor: &mut Editor, function: &mut Function, found: Shape) -> Option<()> {
    // A lone break is the condition of a `for` or a `while`.
    let last = *found.breaks.last().filter(|_| found.breaks.len() > 1 || found.break_if.is_some())?;
    detour(editor, function, last, found.continuing, |code| {
        let (again, boolean) = (been_here(code), code.bool_type());
        code.compute(Op::LogicalNot, boolean, &[again])
    });
    Some(())
}

fn continue_breaks(editor: &mut Editor, function: &mut Function, found: Shape) -> Option<()> {
    let (_, early) = found.continues.split_last().filter(|(_, early)| !early.is_empty())?;
    early.iter().for_each(|&block| detour(editor, function, block, found.merge, |code| code.bool(true)));
    Some(())
}

/// The back edge tests the condition of the iteration before.
fn break_if_one_late(editor: &mut Editor, function: &mut Function, found: Shape) -> Option<()> {
    let block = found.break_if?;
    let branch = function.blocks[block].instructions.last()?.clone();
    (operand(&branch, 1) == found.merge).then_some(())?;
    let boolean = editor.bool_type();
    let (due, end) = (private(editor, boolean), (block, exit_position(&function.blocks[block])));
    let late = insert(editor, function, end, |code| {
        let (late, no) = (code.compute(Op::Load, boolean, &[due]), code.bool(false));
        let next = select(code, boolean, late, no, operand(&branch, 0));
        code.run(Op::Store, &[due, next]);
        late
    });
    function.blocks[block].instructions.last_mut()?.operands[0] = Operand::IdRef(late);
    Some(())
}

/// Cuts every loop of the module, so only contexts of the whole module narrow it.
fn cut(m: &mut Mutation, iterations: u32) {
    m.changed = guard_loops(m.editor.module, LoopGuard::Limit(iterations)).is_ok();
}
