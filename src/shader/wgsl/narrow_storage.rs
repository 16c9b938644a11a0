//! Removes the capabilities for 16-bit values in buffers, where no buffer has one.
//!
//! naga declares them for any 16-bit type. A device such as Adreno's computes in 16 bits but has no such uniform
//! buffers, so it could run no `f16` shader.

use foldhash::HashSet;
use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{Capability, Op, StorageClass};

pub(super) fn remove_unused(module: &mut Module) {
    // A type is declared after its parts.
    let (mut narrow, mut classes) = (HashSet::default(), Vec::new());
    for Instruction { class, result_id, operands, .. } in &module.types_global_values {
        let has_one = operands.iter().filter_map(Operand::id_ref_any).any(|part| narrow.contains(&part));
        match class.opcode {
            Op::TypeInt | Op::TypeFloat if operands[0] == Operand::LiteralBit32(16) => narrow.extend(*result_id),
            Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeRuntimeArray | Op::TypeStruct if has_one => {
                narrow.extend(*result_id);
            }
            Op::TypePointer if has_one => classes.push(operands[0].clone()),
            _ => {}
        }
    }
    for (capability, class) in [
        (Capability::StorageBuffer16BitAccess, StorageClass::StorageBuffer),
        (Capability::UniformAndStorageBuffer16BitAccess, StorageClass::Uniform),
    ] {
        if !classes.contains(&class.into()) {
            module.capabilities.retain(|declared| declared.operands != [capability.into()]);
        }
    }
}
