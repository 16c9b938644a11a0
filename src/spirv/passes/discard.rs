//! Turns each discard, however it is written, into one chosen form.

use rspirv::dr::{self, Instruction};
use rspirv::spirv::{Capability, Op};

use super::{flag, prune_dead_blocks};
use crate::spirv::callee;
use crate::spirv::cfg::continue_constructs;
use crate::spirv::code::Code;
use crate::spirv::edit::{Editor, statement};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Discard {
    Demote,
    /// A private flag guards each side effect, and the entry point ends in `OpKill` if it is set.
    Flag,
    Kill,
    Terminate,
}

pub(in crate::spirv) fn is_discard(instruction: &Instruction) -> bool {
    matches!(instruction.class.opcode, Op::DemoteToHelperInvocation | Op::Kill | Op::TerminateInvocation)
}

/// Makes each call of the function named `marker` a demotion, and removes that function.
pub fn mark_discards(module: &mut dr::Module, marker: &str) -> Result<(), String> {
    let mut editor = Editor::new(module);
    let markers = editor.named(|name| name == marker);
    if markers.is_empty() {
        return Ok(());
    }
    editor.module.functions.retain(|function| function.def_id().is_none_or(|id| !markers.contains(&id)));
    for instruction in editor.module.all_inst_iter_mut() {
        if callee(instruction).is_some_and(|id| markers.contains(&id)) {
            *instruction = statement(Op::DemoteToHelperInvocation, vec![]);
        }
    }
    editor.drop_dangling_notes();
    declare_what_discards_need(&mut editor);
    Ok(())
}

/// A module without a discard stays as it is.
pub fn lower_discard(module: &mut dr::Module, discard: Discard) -> Result<(), String> {
    if !module.all_inst_iter().any(is_discard) {
        return Ok(());
    }
    let mut editor = Editor::new(module);
    match discard {
        Discard::Demote => keep_running(&mut editor, |code| code.run(Op::DemoteToHelperInvocation, &[])),
        Discard::Flag => flag::lower(&mut editor),
        Discard::Kill => end_invocation(&mut editor, Op::Kill),
        Discard::Terminate => end_invocation(&mut editor, Op::TerminateInvocation),
    }?;
    declare_what_discards_need(&mut editor);
    Ok(())
}

/// Replaces each discard with `write`'s straight-line code. One that ended its block then returns.
pub(super) fn keep_running(editor: &mut Editor, write: impl Fn(&mut Code)) -> Result<(), String> {
    editor.edit_functions(|editor, function| {
        let result_type = function.def.as_ref().and_then(|def| def.result_type).unwrap_or_default();
        for block in function.blocks.iter_mut().filter(|block| block.instructions.iter().any(is_discard)) {
            block.instructions = editor.straight_line(|code| {
                for instruction in block.instructions.drain(..) {
                    if !is_discard(&instruction) {
                        code.push(instruction);
                        continue;
                    }
                    write(code);
                    if instruction.class.opcode != Op::DemoteToHelperInvocation {
                        code.return_null(result_type);
                    }
                }
            });
        }
        Ok(())
    })
}

fn end_invocation(editor: &mut Editor, terminator: Op) -> Result<(), String> {
    for instruction in editor.module.all_inst_iter_mut() {
        if matches!(instruction.class.opcode, Op::Kill | Op::TerminateInvocation) {
            *instruction = statement(terminator, vec![]);
        }
    }
    let demotes = |instruction: &Instruction| instruction.class.opcode == Op::DemoteToHelperInvocation;
    let mut ending_callee = None;
    editor.edit_functions(|editor, function| {
        if !function.all_inst_iter().any(demotes) {
            return Ok(());
        }
        // First, so that the labels in `continuing` are those that `replace` reports.
        editor.empty_loop_headers(function, |_, header| header.instructions.iter().any(demotes));
        let continuing = continue_constructs(function);
        editor.replace(
            function,
            |_, instruction| demotes(instruction),
            |code, _, block| {
                if continuing.contains(&block) {
                    // Every path through a continue construct must reach the back edge.
                    let callee = *ending_callee
                        .get_or_insert_with(|| code.add_function("discard", |body| body.run(terminator, &[])));
                    let void = code.void_type();
                    code.compute(Op::FunctionCall, void, &[callee]);
                } else {
                    code.run(terminator, &[]);
                    let dead = code.fresh_id();
                    code.begin(dead);
                }
            },
        );
        prune_dead_blocks(editor, function);
        Ok(())
    })?;
    editor.drop_dangling_notes();
    Ok(())
}

/// A capability or extension left over would skip the case on a device that could run it.
fn declare_what_discards_need(editor: &mut Editor) {
    let uses = |op| editor.module.all_inst_iter().any(|instruction| instruction.class.opcode == op);
    let [demotes, asks, terminates] =
        [Op::DemoteToHelperInvocation, Op::IsHelperInvocationEXT, Op::TerminateInvocation].map(uses);
    let is_core = editor.version() >= (1, 6);
    editor.set_capability(Capability::DemoteToHelperInvocation, demotes || asks);
    editor.set_extension("SPV_EXT_demote_to_helper_invocation", asks || (demotes && !is_core));
    editor.set_extension("SPV_KHR_terminate_invocation", terminates && !is_core);
}
