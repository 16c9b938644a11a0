//! The buffers, images, samplers and push constants that a module declares.

use foldhash::{HashMap, HashSet};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, Dim, Op, StorageClass, Word};

use super::{EntryPoint, Reflection, literal};
use crate::plan::{Dimension, Format, Layout, ScalarKind};
use crate::spirv::{callee, id_operand};

/// `OpTypeImage`'s "Sampled" operand for an image that is read and written without a sampler.
const STORAGE_IMAGE: u32 = 2;

pub(super) fn is_storage_image(definition: &Instruction) -> bool {
    definition.class.opcode == Op::TypeImage && literal(&definition.operands, 5) == Some(STORAGE_IMAGE)
}

#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    /// Empty if it has none.
    pub name: String,
    pub block_name: Option<String>,
    /// Set and binding. Push constants have none.
    pub slot: Option<(u32, u32)>,
    /// For an array of descriptors.
    pub array_len: Option<u32>,
    pub used: bool,
    pub kind: VariableKind,
}

impl Variable {
    /// The type of a buffer or of push constants.
    pub fn layout(&self) -> Option<&Layout> {
        use VariableKind::{PushConstants, StorageBuffer, UniformBuffer};
        match &self.kind {
            StorageBuffer(layout) | UniformBuffer(layout) | PushConstants(layout) => Some(layout),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum VariableKind {
    StorageBuffer(Layout),
    UniformBuffer(Layout),
    PushConstants(Layout),
    TexelBuffer { storage: bool, texel: Texel },
    Image { storage: bool, image: ImageType },
    CombinedImageSampler(ImageType),
    Sampler { comparison: bool },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Texel {
    /// `Uint`, `Sint` or `Float`.
    pub kind: ScalarKind,
    pub format: Option<Format>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ImageType {
    pub texel: Texel,
    pub dimension: Dimension,
    pub depth: bool,
    pub multisampled: bool,
}

impl<'m> Reflection<'m> {
    /// Every resource, used or not. One that vkassay does not model is an error only if it is used.
    pub fn variables(&self, entry: &EntryPoint<'_>) -> Result<Vec<Variable>, String> {
        let compared = self.compared(entry);
        let mut variables = Vec::new();
        for (id, class) in self.resources() {
            let used = entry.used.contains(&id);
            match self.variable(id, class, used, compared.contains(&id)) {
                Ok(variable) => variables.push(variable),
                Err(lack) if used => return Err(lack),
                Err(_) => {}
            }
        }
        Ok(variables)
    }

    pub fn slots(&self) -> impl Iterator<Item = (u32, u32)> {
        self.resources().filter_map(|(id, _)| self.slot(id))
    }

    pub fn uses_writable_storage(&self, entry: &EntryPoint<'_>) -> bool {
        self.writable_descriptors(entry) > 0
    }

    /// How many storage buffers and images the entry point uses that are not declared read-only.
    pub(super) fn writable_descriptors(&self, entry: &EntryPoint<'_>) -> u64 {
        let is_writable = |id, class| {
            let definition = self.descriptor_type(id).ok()?;
            let writable = |target| !self.has(target, Decoration::NonWritable);
            let contents = match definition.class.opcode {
                Op::TypeImage => is_storage_image(definition),
                Op::TypeStruct => {
                    let block = definition.result_id?;
                    self.is_storage_block(class, block)
                        && (0..definition.operands.len() as u32).any(|member| writable((block, Some(member))))
                }
                _ => false,
            };
            Some(contents && writable((id, None)))
        };
        let writable = self.resources().filter(|&(id, class)| entry.uses(id) && is_writable(id, class) == Some(true));
        writable.map(|(id, _)| self.pointee(id).map_or(1, |pointee| self.elements(pointee))).sum()
    }

    fn resources(&self) -> impl Iterator<Item = (Word, StorageClass)> {
        use StorageClass::{PushConstant, StorageBuffer, Uniform, UniformConstant};
        self.globals().filter(|(_, class)| matches!(class, PushConstant | StorageBuffer | Uniform | UniformConstant))
    }

    fn slot(&self, id: Word) -> Option<(u32, u32)> {
        let set = self.decorated_with((id, None), Decoration::DescriptorSet);
        set.zip(self.decorated_with((id, None), Decoration::Binding))
    }

    pub(super) fn is_storage_block(&self, class: StorageClass, block: Word) -> bool {
        class == StorageClass::StorageBuffer || self.has((block, None), Decoration::BufferBlock)
    }

    /// The type of a resource, or of each element of an array of them.
    pub(super) fn descriptor_type(&self, variable: Word) -> Result<&'m Instruction, String> {
        let pointee = self.definition(self.pointee(variable)?)?;
        match pointee.class.opcode {
            Op::TypeArray => self.operand(pointee, 0),
            Op::TypeRuntimeArray => Err("a descriptor array without a length".into()),
            _ => Ok(pointee),
        }
    }

    fn variable(&self, id: Word, class: StorageClass, used: bool, compared: bool) -> Result<Variable, String> {
        let pointee = self.definition(self.pointee(id)?)?;
        let array_len = (pointee.class.opcode == Op::TypeArray).then(|| self.array_len(pointee)).transpose()?;
        let definition = self.descriptor_type(id)?;
        let block = definition.result_id.filter(|_| definition.class.opcode == Op::TypeStruct);
        let kind = match (block, definition.class.opcode) {
            (Some(block), _) => {
                let layout = self.layout(block)?.layout;
                match class {
                    StorageClass::PushConstant => VariableKind::PushConstants(layout),
                    _ if self.is_storage_block(class, block) => VariableKind::StorageBuffer(layout),
                    _ => VariableKind::UniformBuffer(layout),
                }
            }
            (_, Op::TypeSampler) => VariableKind::Sampler { comparison: compared },
            (_, Op::TypeSampledImage) => match self.image(self.operand(definition, 0)?, compared)? {
                VariableKind::Image { image, .. } => VariableKind::CombinedImageSampler(image),
                texel_buffer => texel_buffer,
            },
            _ => self.image(definition, compared)?,
        };
        let slot = self.slot(id);
        if slot.is_none() && class != StorageClass::PushConstant {
            return Err("a resource without a binding".into());
        }
        let block_name = block.and_then(|block| self.name(block)).map(String::from);
        Ok(Variable { name: self.name(id).unwrap_or_default().into(), block_name, slot, array_len, used, kind })
    }

    fn image(&self, definition: &Instruction, compared: bool) -> Result<VariableKind, String> {
        use Operand::{IdRef, ImageFormat, LiteralBit32 as Literal};
        let [
            IdRef(scalar),
            Operand::Dim(dim),
            Literal(depth),
            Literal(arrayed),
            Literal(samples),
            Literal(usage),
            ImageFormat(format),
            ..,
        ] = definition.operands[..]
        else {
            return Err(format!("a resource of type Op{}", definition.class.opname));
        };
        let texel = Texel { kind: self.scalar(scalar)?.kind, format: Format::from_spirv_name(&format!("{format:?}")) };
        let storage = usage == STORAGE_IMAGE;
        let dimension = match (dim, arrayed == 1) {
            (Dim::DimBuffer, _) => return Ok(VariableKind::TexelBuffer { storage, texel }),
            (Dim::Dim1D, false) => Dimension::D1,
            (Dim::Dim1D, true) => Dimension::D1Array,
            (Dim::Dim2D, false) => Dimension::D2,
            (Dim::Dim2D, true) => Dimension::D2Array,
            (Dim::Dim3D, false) => Dimension::D3,
            (Dim::DimCube, false) => Dimension::Cube,
            (Dim::DimCube, true) => Dimension::CubeArray,
            (Dim::DimSubpassData, _) => return Err("input attachments".into()),
            _ => return Err(format!("an image of {dim:?}")),
        };
        let depth = !storage && texel.kind == ScalarKind::Float && (depth == 1 || compared);
        Ok(VariableKind::Image { storage, image: ImageType { texel, dimension, depth, multisampled: samples == 1 } })
    }

    /// Every id that leads to a depth comparison. A sampler's type does not tell whether it compares.
    fn compared(&self, entry: &EntryPoint<'_>) -> HashSet<Word> {
        let comparisons = entry.code.iter().filter(|instruction| instruction.class.opname.contains("Dref"));
        self.handle_sources(entry, comparisons.filter_map(|instruction| id_operand(instruction, 0)))
    }

    /// The pointers, images and samplers among `ids`, and all of those that they are made from.
    pub(super) fn handle_sources(&self, entry: &EntryPoint<'_>, ids: impl Iterator<Item = Word>) -> HashSet<Word> {
        let (mut pending, mut sources) = (Vec::from_iter(ids), HashSet::default());
        if pending.is_empty() {
            return sources;
        }
        let functions: HashMap<_, _> = self.module.functions.iter().map(|found| (found.def_id(), found)).collect();
        let mut arguments = HashMap::<Word, Vec<Word>>::default();
        for call in &entry.code {
            let Some(function) = functions.get(&callee(call)) else { continue };
            for (parameter, argument) in function.parameters.iter().zip(&call.operands[1..]) {
                arguments.entry(parameter.result_id.unwrap_or(0)).or_default().extend(argument.id_ref_any());
            }
        }
        let handles = [Op::TypePointer, Op::TypeImage, Op::TypeSampler, Op::TypeSampledImage];
        let is_handle = |id| self.type_of(id).is_ok_and(|it| handles.contains(&it.class.opcode));
        while let Some(id) = pending.pop() {
            let Some(definition) = self.definitions.get(&id).filter(|_| is_handle(id) && sources.insert(id)) else {
                continue;
            };
            pending.extend(arguments.get(&id).into_iter().flatten());
            pending.extend(definition.operands.iter().filter_map(Operand::id_ref_any));
        }
        sources
    }
}
