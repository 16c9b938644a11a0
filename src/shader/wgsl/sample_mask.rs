//! Makes `sample_mask` the array that Vulkan requires. naga declares it as a scalar.

use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{BuiltIn, Decoration, Op};

use crate::spirv::edit::{Editor, id_operands};
use crate::spirv::id_operand;

pub(super) fn make_array(module: &mut dr::Module) {
    let decoration = [Operand::Decoration(Decoration::BuiltIn), Operand::BuiltIn(BuiltIn::SampleMask)];
    let decorations = module.annotations.iter().filter(|annotation| annotation.operands.ends_with(&decoration));
    let masks: Vec<_> = decorations.filter_map(|annotation| id_operand(annotation, 0)).collect();
    for mask in masks {
        let mut editor = Editor::new(module);
        let (Some(element_pointer), Some((class, element))) = (editor.type_of(mask), editor.pointee(mask)) else {
            continue;
        };
        if editor.global(element).is_some_and(|found| found.class.opcode == Op::TypeArray) {
            continue;
        }
        let (zero, one) = (editor.u32(0), editor.u32(1));
        let array = editor.declare(Op::TypeArray, None, id_operands(&[element, one]));
        let pointer = editor.pointer_type(class, array);
        let mut functions = std::mem::take(&mut editor.module.functions);
        for block in functions.iter_mut().flat_map(|function| &mut function.blocks) {
            for mut instruction in std::mem::take(&mut block.instructions) {
                if id_operand(&instruction, 0) == Some(mask) {
                    let (first, chain) = editor.value(Op::AccessChain, element_pointer, id_operands(&[mask, zero]));
                    block.instructions.push(chain);
                    instruction.operands[0] = Operand::IdRef(first);
                }
                block.instructions.push(instruction);
            }
        }
        module.functions = functions;
        // The variable moves to the end, after its new type.
        module.types_global_values.retain(|global| global.result_id != Some(mask));
        module.types_global_values.push(Instruction::new(Op::Variable, Some(pointer), Some(mask), vec![class.into()]));
    }
}
