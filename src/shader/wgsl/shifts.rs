//! Masks shift counts. WGSL takes a count modulo the width; naga passes it on, and SPIR-V leaves a larger one undefined.

use rspirv::dr::{self, Operand};
use rspirv::spirv::{Op, Word};

use crate::spirv::edit::{Editor, id_operands};
use crate::spirv::id_operand;

pub(super) fn mask_counts(module: &mut dr::Module) -> Result<(), String> {
    if !module.all_inst_iter().any(is_shift) {
        return Ok(());
    }
    Editor::new(module).edit_functions(|editor, function| {
        for block in &mut function.blocks {
            for mut instruction in std::mem::take(&mut block.instructions) {
                if is_shift(&instruction) {
                    let mask = mask(editor, &instruction).ok_or("naga made a shift of an unknown type")?;
                    if let Some((count, masking)) = mask {
                        block.instructions.push(masking);
                        instruction.operands[1] = Operand::IdRef(count);
                    }
                }
                block.instructions.push(instruction);
            }
        }
        Ok(())
    })
}

fn is_shift(instruction: &dr::Instruction) -> bool {
    matches!(instruction.class.opcode, Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic)
}

/// The masked count and the instruction that makes it, unless the count is a constant that needs none.
fn mask(editor: &mut Editor, shift: &dr::Instruction) -> Option<Option<(Word, dr::Instruction)>> {
    let count = id_operand(shift, 1)?;
    let (count_type, (shifted, _)) = (editor.type_of(count)?, scalar(editor, shift.result_type?)?);
    let width = literal(editor, shifted, 0)?;
    if is_constant_below(editor, count, width) {
        return Some(None);
    }
    let (component, len) = scalar(editor, count_type)?;
    let mut mask = editor.find_or_declare(Op::Constant, Some(component), vec![(width - 1).into()]);
    if let Some(len) = len {
        mask = editor.find_or_declare(Op::ConstantComposite, Some(count_type), id_operands(&vec![mask; len as usize]));
    }
    Some(Some(editor.value(Op::BitwiseAnd, count_type, id_operands(&[count, mask]))))
}

/// The scalar type in a type, and for a vector its length.
fn scalar(editor: &Editor, ty: Word) -> Option<(Word, Option<u32>)> {
    match editor.global(ty)? {
        vector if vector.class.opcode == Op::TypeVector => Some((id_operand(vector, 0)?, literal(editor, ty, 1))),
        _ => Some((ty, None)),
    }
}

fn literal(editor: &Editor, global: Word, operand: usize) -> Option<u32> {
    crate::spirv::literal(&editor.global(global)?.operands, operand)
}

fn is_constant_below(editor: &Editor, value: Word, limit: u32) -> bool {
    editor.global(value).is_some_and(|constant| match constant.class.opcode {
        Op::Constant => literal(editor, value, 0).is_some_and(|count| count < limit),
        Op::ConstantComposite => {
            constant.operands.iter().filter_map(Operand::id_ref_any).all(|part| is_constant_below(editor, part, limit))
        }
        _ => false,
    })
}
