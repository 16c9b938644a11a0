//! The features that indexing an array of descriptors needs. Compilers seldom declare their capabilities.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, Dim, Op, StorageClass};

use super::resources::is_storage_image;
use super::{EntryPoint, Reflection, storage_class};
use crate::plan::Needs;
use crate::spirv::id_operand;

impl Reflection<'_> {
    pub(super) fn add_indexing_needs(&self, entry: &EntryPoint<'_>, needs: &mut Needs) {
        let is_marked = |id| self.has((id, None), Decoration::NonUniform);
        // NonUniform belongs on the pointer or image that is accessed, however far that is from the index.
        let results = entry.code.iter().filter_map(|instruction| instruction.result_id);
        let non_uniform = self.handle_sources(entry, results.filter(|&id| is_marked(id)));
        for chain in entry.code.iter().filter(|it| matches!(it.class.opcode, Op::AccessChain | Op::InBoundsAccessChain))
        {
            let is_constant = self.operand(chain, 1).map_or(true, |index| index.class.opcode.is_constant());
            let Some(kind) = self.indexed_descriptors(chain).filter(|_| !is_constant) else { continue };
            needs.named(format!("shader{kind}ArrayDynamicIndexing"));
            if id_operand(chain, 1).is_some_and(is_marked)
                || chain.result_id.is_some_and(|id| non_uniform.contains(&id))
            {
                needs.named(format!("shader{kind}ArrayNonUniformIndexing"));
            }
        }
    }

    /// What the features call the descriptors, if the chain starts at an array of them.
    fn indexed_descriptors(&self, chain: &Instruction) -> Option<&'static str> {
        let pointer = self.type_of(id_operand(chain, 0)?).ok()?;
        let (class, array) = (storage_class(pointer)?, self.operand(pointer, 1).ok()?);
        if !matches!(array.class.opcode, Op::TypeArray | Op::TypeRuntimeArray) {
            return None;
        }
        let mut element = self.operand(array, 0).ok()?;
        if element.class.opcode == Op::TypeSampledImage {
            element = self.operand(element, 0).ok()?;
        }
        let id = element.result_id?;
        let is_block = self.has((id, None), Decoration::Block) || self.has((id, None), Decoration::BufferBlock);
        Some(match (element.class.opcode, class) {
            (Op::TypeSampler, _) => "SampledImage",
            (Op::TypeImage, _) => {
                match (is_storage_image(element), element.operands[1] == Operand::Dim(Dim::DimBuffer)) {
                    (false, false) => "SampledImage",
                    (false, true) => "UniformTexelBuffer",
                    (true, false) => "StorageImage",
                    (true, true) => "StorageTexelBuffer",
                }
            }
            (Op::TypeStruct, StorageClass::Uniform | StorageClass::StorageBuffer) if is_block => {
                if self.is_storage_block(class, id) { "StorageBuffer" } else { "UniformBuffer" }
            }
            _ => return None,
        })
    }
}
