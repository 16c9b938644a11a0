//! Marks writable storage as Coherent, without which a GLSL450 barrier need not make writes visible.

use foldhash::HashSet;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{Decoration, Dim, Op, StorageClass, Word};

use crate::spirv::edit::Editor;
use crate::spirv::id_operand;

/// Does nothing under the Vulkan memory model, which forbids the decoration.
pub fn make_coherent(module: &mut dr::Module) -> Result<(), String> {
    let mut editor = Editor::new(module);
    if editor.has_vulkan_memory_model() {
        return Ok(());
    }
    let [coherent, read_only, buffer_blocks] = [Decoration::Coherent, Decoration::NonWritable, Decoration::BufferBlock]
        .map(|decoration| editor.decorated(&[decoration.into()]));
    let read_only_members: HashSet<_> = (editor.module.annotations.iter())
        .filter_map(|note| match note.operands[..] {
            [Operand::IdRef(ty), Operand::LiteralBit32(member), Operand::Decoration(Decoration::NonWritable)] => {
                Some((ty, member as usize))
            }
            _ => None,
        })
        .collect();
    let is_writable_storage = |variable: Word| {
        let (class, ty) = editor.pointee(variable)?;
        let resource = without_arrays(&editor, ty)?;
        let id = resource.result_id?;
        Some(match resource.class.opcode {
            Op::TypeImage => resource.operands[5] == 2u32.into() && resource.operands[1] != Dim::DimSubpassData.into(),
            Op::TypeStruct => {
                (class == StorageClass::StorageBuffer
                    || (class == StorageClass::Uniform && buffer_blocks.contains(&id)))
                    && (0..resource.operands.len()).any(|member| !read_only_members.contains(&(id, member)))
            }
            _ => false,
        })
    };
    let variables = editor.module.types_global_values.iter().filter(|global| global.class.opcode == Op::Variable);
    let wanted: Vec<_> = variables
        .filter_map(|variable| variable.result_id)
        .filter(|id| !coherent.contains(id) && !read_only.contains(id) && is_writable_storage(*id) == Some(true))
        .collect();
    for variable in wanted {
        editor.decorate(variable, Decoration::Coherent, None);
    }
    Ok(())
}

fn without_arrays<'e>(editor: &'e Editor, ty: Word) -> Option<&'e Instruction> {
    let mut ty = editor.global(ty)?;
    while matches!(ty.class.opcode, Op::TypeArray | Op::TypeRuntimeArray) {
        ty = editor.global(id_operand(ty, 0)?)?;
    }
    Some(ty)
}
