//! Retypes a constant in naga's clamp of texel coordinates.
//!
//! naga subtracts a vector of ones from the image's size, and builds it of signed ones even where
//! the coordinates, and so the vector, are unsigned.

use rspirv::dr::{self, Instruction};
use rspirv::spirv::{Op, Word};

use crate::spirv::edit::{Editor, id_operands};
use crate::spirv::id_operand;

pub(super) fn retype_ones(module: &mut dr::Module) {
    let mut editor = Editor::new(module);
    let is_mistyped = |constant: &&Instruction| {
        let vector = constant.result_type.and_then(|id| editor.global(id));
        constant.class.opcode == Op::ConstantComposite
            && vector.is_some_and(|vector| {
                vector.class.opcode == Op::TypeVector
                    && id_operand(vector, 0) != id_operand(constant, 0).and_then(|first| editor.type_of(first))
            })
    };
    let mistyped: Vec<_> = editor.module.types_global_values.iter().filter(is_mistyped).cloned().collect();
    let is_one = |editor: &Editor, id: Word| editor.global(id).is_some_and(|found| found.operands == [1_u32.into()]);
    let all_ones = |constant: &Instruction| {
        constant.operands.iter().all(|part| part.id_ref_any().is_some_and(|id| is_one(&editor, id)))
    };
    let mistyped: Vec<_> = mistyped.into_iter().filter(all_ones).collect();
    if mistyped.is_empty() {
        return;
    }
    // Each moves to the end, after the unsigned one.
    let one = editor.u32(1);
    module.types_global_values.retain(|global| !mistyped.contains(global));
    let retype = |ones: Instruction| Instruction { operands: id_operands(&vec![one; ones.operands.len()]), ..ones };
    module.types_global_values.extend(mistyped.into_iter().map(retype));
}
