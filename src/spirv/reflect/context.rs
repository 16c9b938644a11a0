//! Facts about a finished program that need a feature only on some devices, or beside some state or program.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{BuiltIn, Capability, Op, Scope, StorageClass, Word};

use super::{EntryPoint, Reflection};
use crate::plan::{Program, Stage};
use crate::spirv::{id_operand, parse, raw_instructions};

/// What a vertex shader writes to PointSize.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum PointSize {
    #[default]
    Unwritten,
    One,
    /// Another constant, or a value that it computes.
    Any,
}

fn reflect<T>(program: &Program, stage: Stage, ask: impl FnOnce(&Reflection, &EntryPoint) -> T) -> Option<T> {
    let module = parse(&program.words).ok()?;
    let reflection = Reflection::new(&module);
    Some(ask(&reflection, &reflection.entry_point(&program.entry, stage)?))
}

pub fn point_size(vertex: &Program) -> PointSize {
    reflect(vertex, Stage::Vertex, |reflection, entry| {
        let variables = entry.interface.iter().filter_map(|&id| reflection.definition(id).ok());
        let writes = entry.code.iter().copied().chain(variables);
        writes.filter_map(|instruction| reflection.written_point_size(instruction)).max()
    })
    .flatten()
    .unwrap_or_default()
}

/// Anywhere in the module, since a driver takes in all of it.
pub fn uses_device_scope(program: &Program, stage: Stage) -> bool {
    let uses = reflect(program, stage, |reflection, _| {
        let mut operands = reflection.module.all_inst_iter().flat_map(|instruction| &instruction.operands);
        operands.any(|operand| reflection.is_scope(operand, Scope::Device))
    });
    uses == Some(true)
}

/// Whether it declares the capability of InterpolateAtCentroid and its like.
pub fn interpolates(program: &Program) -> bool {
    let declaration = (Op::Capability as u32, &[Capability::InterpolationFunction as u32][..]);
    raw_instructions(&program.words).any(|instruction| instruction == declaration)
}

/// Whether an output vector has more components than the input that it feeds.
pub fn has_wider_output(vertex: &Program, fragment: &Program) -> bool {
    let varyings = |program, stage, class| {
        reflect(program, stage, |reflection, entry| reflection.varyings(entry, class).ok())
            .flatten()
            .unwrap_or_default()
    };
    let inputs = varyings(fragment, Stage::Fragment, StorageClass::Input);
    varyings(vertex, Stage::Vertex, StorageClass::Output).iter().any(|output| {
        let place = (output.location, output.component);
        inputs.iter().any(|input| (input.location, input.component) == place && input.components < output.components)
    })
}

impl Reflection<'_> {
    fn written_point_size(&self, instruction: &Instruction) -> Option<PointSize> {
        let pointer = match instruction.class.opcode {
            Op::Store | Op::CopyMemory => id_operand(instruction, 0)?,
            Op::Variable => instruction.result_id?,
            _ => return None,
        };
        // For a variable, its initializer.
        let value = self.operand(instruction, 1).ok()?;
        let is_one = value.class.opcode == Op::Constant && value.operands == [Operand::LiteralBit32(1_f32.to_bits())];
        self.reaches_point_size(pointer)?.then_some(if is_one { PointSize::One } else { PointSize::Any })
    }

    /// Whether it points to the variable, to that member of a block, or to the whole block.
    fn reaches_point_size(&self, pointer: Word) -> Option<bool> {
        let is_size = |target| self.built_in(target) == Some(BuiltIn::PointSize);
        let mut definition = self.definition(pointer).ok()?;
        while definition.class.opcode == Op::CopyObject {
            definition = self.operand(definition, 0).ok()?;
        }
        if let (Op::AccessChain | Op::InBoundsAccessChain, &[Operand::IdRef(base), Operand::IdRef(index)]) =
            (definition.class.opcode, &definition.operands[..])
        {
            return Some(is_size((self.pointee(base).ok()?, Some(self.constant(index)?.try_into().ok()?))));
        }
        let pointee = self.pointee(pointer).ok()?;
        let mut members = 0..self.definition(pointee).ok()?.operands.len() as u32;
        Some(is_size((definition.result_id?, None)) || members.any(|member| is_size((pointee, Some(member)))))
    }
}
