//! Faults of specialization constants and initializers.

use std::collections::HashSet;

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, Op, StorageClass};
use vkassay::spirv::edit::Editor;
use vkassay::spirv::id_operand;

use super::Rewrite;
use super::context::Context::*;
use super::context::STAGES;
use super::mutation::*;

/// These faults are in the module's declarations, and every module returns somewhere.
const ANY: &[Op] = &[Op::Return];

pub const REWRITES: &[Rewrite] = &[
    Rewrite::new("specialization_ignored", ANY, |m| keep_default(m, None)).across(&[STAGES]),
    Rewrite::new("specialized_array_length_ignored", ANY, |m| keep_default(m, Some(Op::TypeArray))),
    Rewrite::new("specialized_group_size_ignored", ANY, |m| keep_default(m, Some(Op::SpecConstantComposite))),
    Rewrite::new("specialized_operand_ignored", ANY, |m| keep_default(m, Some(Op::SpecConstantOp))),
    Rewrite::new("local_starts_dirty", &[Op::Variable], |m| {
        m.edit(|editor, function, (block, at)| {
            let variable = &mut function.blocks[block].instructions[at];
            variable.operands[1] = dirt(editor, variable)?;
            Some(())
        });
    })
    .across(&[STAGES, &[Callee]]),
    Rewrite::new("private_starts_dirty", ANY, dirty_privates).across(&[STAGES]),
];

/// Constants keep their default: all of them, or those that a `user` declaration names.
fn keep_default(m: &mut Mutation, user: Option<Op>) {
    let module = &mut *m.editor.module;
    let users = module.types_global_values.iter().filter(|it| Some(it.class.opcode) == user);
    let used: HashSet<_> = users.flat_map(|it| &it.operands).map(Operand::id_ref_any).collect();
    let ignored = |note: &mut Instruction| {
        note.operands.get(1) == Some(&Decoration::SpecId.into())
            && (user.is_none() || used.contains(&id_operand(note, 0)))
    };
    m.changed = module.annotations.extract_if(.., ignored).count() > 0;
}

/// Another initializer for a 32-bit integer variable that starts as `OpConstantNull`.
fn dirt(editor: &mut Editor, variable: &Instruction) -> Option<Operand> {
    let ty = editor.global(id_operand(variable, 1)?).filter(|it| it.class.opcode == Op::ConstantNull)?.result_type?;
    editor.global(ty).filter(|ty| ty.class.opcode == Op::TypeInt && ty.operands[0] == 32u32.into())?;
    Some(Operand::IdRef(editor.declare(Op::Constant, Some(ty), vec![1u32.into()])))
}

fn dirty_privates(m: &mut Mutation) {
    let is_private =
        |it: &Instruction| it.class.opcode == Op::Variable && it.operands[0] == StorageClass::Private.into();
    let globals = m.editor.module.types_global_values.clone();
    let mut stores = Vec::new();
    for variable in globals.iter().filter(|it| is_private(it)) {
        let operands = dirt(&mut m.editor, variable).zip(variable.result_id);
        stores.extend(
            operands.map(|(dirt, id)| vkassay::spirv::edit::statement(Op::Store, vec![Operand::IdRef(id), dirt])),
        );
    }
    // From SPIR-V 1.4 an entry point may only touch what its interface lists.
    let [entry] = &m.editor.module.entry_points.clone()[..] else { return };
    stores.retain(|store| m.editor.version() < (1, 4) || entry.operands.contains(&store.operands[0]));
    m.changed = !stores.is_empty();
    m.each_function(|_, function| {
        if function.def_id() == id_operand(entry, 1) {
            let first = &mut function.blocks[0].instructions;
            let at = first.iter().rposition(|it| it.class.opcode == Op::Variable).map_or(0, |last| last + 1);
            first.splice(at..at, stores.clone());
        }
    });
}
