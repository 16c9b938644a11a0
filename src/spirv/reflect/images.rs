//! What an entry point's image instructions and variables need, beyond their capabilities.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, ImageFormat, ImageOperands, Op, Word};

use super::resources::is_storage_image;
use super::{EntryPoint, Reflection};
use crate::plan::{Feature, Needs};

impl Reflection<'_> {
    pub(super) fn add_image_needs(&self, entry: &EntryPoint<'_>, needs: &mut Needs) {
        for instruction in &entry.code {
            let kind = if instruction.class.opname.ends_with("Gather") { "TexelGather" } else { "Texel" };
            let offsets = texel_offset(instruction).map(|offset| self.signed_values(offset));
            for offset in offsets.into_iter().flatten() {
                // A need is a least value, so the lower limit goes by its magnitude.
                needs.limit(format!("{}{kind}Offset", if offset < 0 { "-min" } else { "max" }), offset.unsigned_abs());
            }
        }
        for (id, _) in self.globals() {
            let Ok(image) = self.descriptor_type(id) else { continue };
            if is_storage_image(image) && image.operands[6] == Operand::ImageFormat(ImageFormat::Unknown) {
                for (promise, feature) in [
                    (Decoration::NonReadable, Feature::shaderStorageImageReadWithoutFormat),
                    (Decoration::NonWritable, Feature::shaderStorageImageWriteWithoutFormat),
                ] {
                    if !self.has((id, None), promise) {
                        needs.any_of([feature, Feature::VK_KHR_format_feature_flags2].map(|it| it.to_string()));
                    }
                }
            }
        }
    }

    /// The integers of a constant scalar, vector or array of vectors.
    fn signed_values(&self, id: Word) -> Vec<i64> {
        let Ok(definition) = self.definition(id) else { return Vec::new() };
        if matches!(definition.class.opcode, Op::ConstantComposite | Op::SpecConstantComposite) {
            return definition
                .operands
                .iter()
                .filter_map(Operand::id_ref_any)
                .flat_map(|id| self.signed_values(id))
                .collect();
        }
        let scalar = definition.result_type.and_then(|type_id| self.scalar(type_id).ok());
        let value = self.constant(id).zip(scalar).map(|(value, scalar)| {
            let unused = 64 - u32::from(scalar.bits);
            ((value << unused) as i64) >> unused
        });
        value.into_iter().collect()
    }
}

/// The operand of ConstOffset, Offset or ConstOffsets, of which an instruction has one at most.
fn texel_offset(instruction: &Instruction) -> Option<Word> {
    let mut operands = instruction.operands.iter();
    let given = operands.find_map(|operand| match operand {
        Operand::ImageOperands(given) => Some(*given),
        _ => None,
    })?;
    let earlier = [(ImageOperands::BIAS, 1), (ImageOperands::LOD, 1), (ImageOperands::GRAD, 2)];
    let skipped = earlier.into_iter().filter(|&(flag, _)| given.contains(flag)).map(|(_, ids)| ids).sum();
    let has_offset =
        given.intersects(ImageOperands::CONST_OFFSET | ImageOperands::OFFSET | ImageOperands::CONST_OFFSETS);
    operands.nth(skipped).filter(|_| has_offset)?.id_ref_any()
}
