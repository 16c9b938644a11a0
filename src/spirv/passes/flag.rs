//! Emulates demotion with a private flag, as compilers do for a device that lacks it.
//!
//! ```text
//! discard;             discarded = true;
//! buffer.x = 1;        if !discarded { buffer.x = 1; }
//! old = atomicAdd(..); old = if !discarded { atomicAdd(..) } else { 0 };
//! return;              if discarded { OpKill } return;      // in the entry point
//! ```

use foldhash::HashSet;
use rspirv::dr::{Function, Instruction};
use rspirv::spirv::{BuiltIn, Decoration, ExecutionModel, GlslStd450Op, Op, StorageClass, Word};

use super::discard::{is_discard, keep_running};
use super::repair_dominance;
use crate::spirv::code::Code;
use crate::spirv::edit::{Editor, id_operands};
use crate::spirv::{id_operand, reachable_functions, string_operand};

pub(super) fn lower(editor: &mut Editor) -> Result<(), String> {
    let (boolean, unset, set) = (editor.bool_type(), editor.bool(false), editor.bool(true));
    let flag = editor.global_variable(StorageClass::Private, boolean, Some(unset));
    editor.name(flag, "vkassay_discarded");
    // Every entry point, since one of another stage may share a guarded function.
    for entry_point in 0..editor.module.entry_points.len() {
        editor.add_to_interface(entry_point, flag);
    }
    let (entries, guarded) = discarding_entries(editor);
    let helper_variables = editor.decorated(&[Decoration::BuiltIn.into(), BuiltIn::HelperInvocation.into()]);
    let asks_if_helper = |instruction: &Instruction| match instruction.class.opcode {
        Op::Load => id_operand(instruction, 0).is_some_and(|pointer| helper_variables.contains(&pointer)),
        op => op == Op::IsHelperInvocationEXT,
    };
    keep_running(editor, |code| code.run(Op::Store, &[flag, set]))?;
    editor.edit_functions(|editor, function| {
        let Some(id) = function.def_id().filter(|id| guarded.contains(id)) else { return Ok(()) };
        if function.all_inst_iter().any(|instruction| writes_beside_its_result(editor, instruction)) {
            return Err("the `flag` lowering cannot guard a Modf or Frexp that writes straight to a buffer".into());
        }
        let ends_entry = |instruction: &Instruction| instruction.class.opcode == Op::Return && entries.contains(&id);
        editor.replace(
            function,
            |editor, it| has_side_effect(editor, it) || asks_if_helper(it) || ends_entry(it),
            |code, instruction, _| {
                let discarded = code.compute(Op::Load, boolean, &[flag]);
                if ends_entry(&instruction) {
                    code.when(discarded, true, |code| code.run(Op::Kill, &[]));
                    code.push(instruction);
                } else if asks_if_helper(&instruction) {
                    let helper = code.compute_with(instruction.class.opcode, boolean, instruction.operands);
                    let either = id_operands(&[helper, discarded]);
                    code.push(Instruction::new(Op::LogicalOr, Some(boolean), instruction.result_id, either));
                } else {
                    skip_if(code, discarded, instruction);
                }
            },
        );
        // A split may have parted an OpSampledImage from its use.
        repair_dominance(editor, function)
    })
}

/// The fragment entry points that can discard, and all the functions that they run.
fn discarding_entries(editor: &Editor) -> (HashSet<Word>, HashSet<Word>) {
    let (mut entries, mut functions) = (HashSet::default(), HashSet::default());
    let fragment = editor.module.entry_points.iter().filter(|it| it.operands[0] == ExecutionModel::Fragment.into());
    for entry in fragment.filter_map(|entry_point| id_operand(entry_point, 1)) {
        let reached = reachable_functions(editor.module, entry);
        if reached.iter().any(|function| function.all_inst_iter().any(is_discard)) {
            entries.insert(entry);
            functions.extend(reached.into_iter().filter_map(Function::def_id));
        }
    }
    (entries, functions)
}

fn skip_if(code: &mut Code, discarded: Word, mut instruction: Instruction) {
    let Some(ty) = instruction.result_type else {
        code.when(discarded, false, |code| code.push(instruction));
        return;
    };
    let (inner, zero) = (code.fresh_id(), code.null(ty));
    let result = instruction.result_id.replace(inner);
    let [ran, skipped] = code.when(discarded, false, |code| code.push(instruction));
    code.push(Instruction::new(Op::Phi, Some(ty), result, id_operands(&[inner, ran, zero, skipped])));
}

fn has_side_effect(editor: &Editor, instruction: &Instruction) -> bool {
    match instruction.class.opcode {
        Op::ImageWrite => true,
        Op::AtomicLoad => false,
        Op::Store | Op::CopyMemory | Op::CopyMemorySized => points_outside(editor, instruction, 0),
        _ => instruction.class.opname.starts_with("Atomic") && points_outside(editor, instruction, 0),
    }
}

fn writes_beside_its_result(editor: &Editor, instruction: &Instruction) -> bool {
    use rspirv::dr::Operand::LiteralExtInstInteger as Number;
    let is_glsl = |set: &Instruction| {
        set.result_id == id_operand(instruction, 0) && string_operand(set, 0) == Some("GLSL.std.450")
    };
    instruction.class.opcode == Op::ExtInst
        && [GlslStd450Op::Modf, GlslStd450Op::Frexp].iter().any(|&op| instruction.operands[1] == Number(op as u32))
        && editor.module.ext_inst_imports.iter().any(is_glsl)
        && points_outside(editor, instruction, 3)
}

/// Whether an operand points to memory that outlives a killed invocation.
fn points_outside(editor: &Editor, instruction: &Instruction, operand: usize) -> bool {
    let pointee = id_operand(instruction, operand).and_then(|pointer| editor.pointee(pointer));
    !matches!(pointee, Some((StorageClass::Function | StorageClass::Private | StorageClass::Output, _)))
}
