//! Describes a WGSL module's variables by their WGSL types.
//!
//! naga's SPIR-V is not enough for this: it wraps some types in a block, splits uniform two-row
//! matrices into columns, and leaves out what the entry point does not use.

use foldhash::HashSet;
use naga::{AddressSpace, ArraySize, GlobalVariable, Handle, ImageClass, ImageDimension, Module, Type, TypeInner};

use crate::plan::{Dimension, Format, Layout, Member, Scalar, ScalarKind};
use crate::shader::compile::Declarations;
use crate::shader::{ImageType, Texel, Variable, VariableKind};
use crate::spirv::reflect::TypeBudget;

/// `isolated` is `module` cut down to one entry point.
pub(super) fn declarations(module: &Module, isolated: &Module) -> Result<Declarations, String> {
    let used: HashSet<_> = isolated.global_variables.iter().map(|(_, global)| &global.name).collect();
    let mut types = Types { module, budget: TypeBudget::default() };
    let mut found = Declarations { variables: Vec::new(), local_names: Vec::new() };
    for (_, global) in module.global_variables.iter() {
        if matches!(global.space, AddressSpace::Private | AddressSpace::WorkGroup) {
            found.local_names.extend(global.name.clone());
            continue;
        }
        let used = used.contains(&global.name);
        match types.variable(global, used) {
            Ok(variable) => found.variables.push(variable),
            Err(lack) if used => return Err(lack),
            Err(_) => {}
        }
    }
    Ok(found)
}

pub(super) fn scalar(scalar: naga::Scalar) -> Scalar {
    match scalar_kind(scalar.kind) {
        ScalarKind::Bool => Scalar::BOOL,
        kind => Scalar::new(kind, scalar.width * 8),
    }
}

fn scalar_kind(kind: naga::ScalarKind) -> ScalarKind {
    match kind {
        naga::ScalarKind::Bool => ScalarKind::Bool,
        naga::ScalarKind::Uint => ScalarKind::Uint,
        naga::ScalarKind::Sint | naga::ScalarKind::AbstractInt => ScalarKind::Sint,
        naga::ScalarKind::Float | naga::ScalarKind::AbstractFloat => ScalarKind::Float,
    }
}

struct Types<'m> {
    module: &'m Module,
    budget: TypeBudget,
}

impl Types<'_> {
    fn variable(&mut self, global: &GlobalVariable, used: bool) -> Result<Variable, String> {
        let name = global.name.clone().unwrap_or_default();
        let (handle, array_len) = match self.module.types[global.ty].inner {
            TypeInner::BindingArray { base, size: ArraySize::Constant(len) } => (base, Some(len.get())),
            TypeInner::BindingArray { .. } => return Err("a binding array without a fixed length".into()),
            _ => (global.ty, None),
        };
        let kind = match (global.space, &self.module.types[handle].inner) {
            (AddressSpace::Storage { .. }, _) => VariableKind::StorageBuffer(self.layout(handle, 0)?),
            (AddressSpace::Uniform, _) => VariableKind::UniformBuffer(self.layout(handle, 0)?),
            (AddressSpace::Immediate, _) => VariableKind::PushConstants(self.layout(handle, 0)?),
            (_, &TypeInner::Sampler { comparison }) => VariableKind::Sampler { comparison },
            (_, &TypeInner::Image { dim, arrayed, class }) => image(dim, arrayed, class)?,
            _ => return Err(format!("the kind of variable that `{name}` is")),
        };
        let slot = global.binding.as_ref().map(|binding| (binding.group, binding.binding));
        Ok(Variable { name, block_name: None, slot, array_len, used, kind })
    }

    fn layout(&mut self, handle: Handle<Type>, depth: usize) -> Result<Layout, String> {
        self.budget.spend(depth)?;
        let vector = |of: naga::Scalar, len| Layout::vector(scalar(of), len as usize, of.width.into());
        Ok(match &self.module.types[handle].inner {
            &TypeInner::Scalar(of) | &TypeInner::Atomic(of) => Layout::scalar(scalar(of)),
            &TypeInner::Vector { size, scalar } => vector(scalar, size as u8),
            &TypeInner::Matrix { columns, rows, scalar } => {
                let stride = (rows as usize).next_power_of_two() * usize::from(scalar.width);
                Layout::array(vector(scalar, rows as u8), Some(columns as usize), stride)
            }
            &TypeInner::Array { base, size, stride } => {
                let len = match size {
                    ArraySize::Constant(len) => Some(len.get() as usize),
                    ArraySize::Dynamic => None,
                    ArraySize::Pending(_) => return Err("a buffer whose length is an override".into()),
                };
                Layout::array(self.layout(base, depth + 1)?, len, stride as usize)
            }
            TypeInner::Struct { members, .. } => {
                let member = |member: &naga::StructMember| {
                    let name = member.name.clone().unwrap_or_default();
                    Ok(Member { name, offset: member.offset as usize, layout: self.layout(member.ty, depth + 1)? })
                };
                Layout::Struct(members.iter().map(member).collect::<Result<_, String>>()?)
            }
            other => return Err(format!("a buffer that holds {other:?}")),
        })
    }
}

fn image(dim: ImageDimension, arrayed: bool, class: ImageClass) -> Result<VariableKind, String> {
    let dimension = match (dim, arrayed) {
        (ImageDimension::D1, false) => Dimension::D1,
        (ImageDimension::D1, true) => Dimension::D1Array,
        (ImageDimension::D2, false) => Dimension::D2,
        (ImageDimension::D2, true) => Dimension::D2Array,
        (ImageDimension::D3, _) => Dimension::D3,
        (ImageDimension::Cube, false) => Dimension::Cube,
        (ImageDimension::Cube, true) => Dimension::CubeArray,
    };
    let (texel, multisampled) = match class {
        ImageClass::Sampled { kind, multi } => (Texel { kind: scalar_kind(kind), format: None }, multi),
        ImageClass::Depth { multi } => (Texel { kind: ScalarKind::Float, format: None }, multi),
        ImageClass::Storage { format, .. } => {
            let name = format!("{format:?}").to_lowercase();
            let format = Format::from_name(&name).ok_or_else(|| format!("the format {name}"))?;
            (Texel { kind: format.shader_kind(), format: Some(format) }, false)
        }
        ImageClass::External => return Err("external textures".into()),
    };
    let image = ImageType { texel, dimension, depth: matches!(class, ImageClass::Depth { .. }), multisampled };
    Ok(VariableKind::Image { storage: matches!(class, ImageClass::Storage { .. }), image })
}
