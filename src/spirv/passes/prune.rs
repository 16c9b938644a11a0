//! Removes the blocks that nothing reaches, keeping the stubs that structured control flow demands.

use foldhash::HashMap;
use rspirv::dr::{Function, Operand};
use rspirv::spirv::Op;

use crate::spirv::cfg::{Cfg, continue_constructs, declared_targets, label, loop_targets, successors};
use crate::spirv::edit::{Editor, id_operands, statement};

/// A dead merge block becomes `OpUnreachable`, and a dead continue target a branch to its header.
/// Follow with [`Editor::drop_dangling_notes`].
pub fn prune_dead_blocks(editor: &mut Editor, function: &mut Function) {
    // A live continue construct stays whole, or its loop could lose the back edge.
    let continuing = continue_constructs(function);
    let cfg = Cfg::with_edges(function, |block| match continuing.contains(&label(block)) {
        true => [successors(block), declared_targets(block)].concat(),
        false => successors(block),
    });
    let is_live = |label| cfg.is_reachable(cfg.position(label));
    let mut stubs = HashMap::default();
    for header in function.blocks.iter().filter(|block| is_live(label(block))) {
        if let Some(&merge) = declared_targets(header).first() {
            stubs.entry(merge).or_insert_with(|| statement(Op::Unreachable, vec![]));
        }
        if let Some((_, target)) = loop_targets(header) {
            stubs.insert(target, statement(Op::Branch, id_operands(&[label(header)])));
        }
    }
    function.blocks.retain_mut(|block| {
        if !is_live(label(block)) {
            block.instructions = stubs.remove(&label(block)).into_iter().collect();
        }
        !block.instructions.is_empty()
    });
    for block in &mut function.blocks {
        let dead_back_edge = loop_targets(block).map(|(_, target)| target).filter(|&target| !is_live(target));
        for phi in block.instructions.iter_mut().filter(|it| it.class.opcode == Op::Phi) {
            let live = phi.operands.chunks(2).filter(|pair| pair[1].id_ref_any().is_some_and(is_live));
            phi.operands = live.flatten().cloned().collect();
            if let Some(parent) = dead_back_edge {
                let undefined = editor.find_or_declare(Op::Undef, phi.result_type, vec![]);
                phi.operands.extend([undefined, parent].map(Operand::IdRef));
            }
        }
    }
}
