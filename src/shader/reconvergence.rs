//! Replaces subgroup uniform control flow with maximal reconvergence.

use rspirv::binary::Assemble;
use rspirv::dr::Operand;
use rspirv::spirv::ExecutionMode;

use super::validate::validate;

/// The module with maximal reconvergence wherever it asks for subgroup uniform control flow. `None` if
/// that is invalid: maximal reconvergence has stricter rules on branches.
pub fn with_maximal_reconvergence(words: &[u32]) -> Option<Vec<u32>> {
    let mut module = crate::spirv::parse(words).ok()?;
    let declarations = module.extensions.iter_mut().chain(&mut module.execution_modes);
    for operand in declarations.flat_map(|declaration| &mut declaration.operands) {
        match operand {
            Operand::ExecutionMode(mode @ ExecutionMode::SubgroupUniformControlFlowKHR) => {
                *mode = ExecutionMode::MaximallyReconvergesKHR;
            }
            Operand::LiteralString(name) if name == "SPV_KHR_subgroup_uniform_control_flow" => {
                *name = "SPV_KHR_maximal_reconvergence".into();
            }
            _ => {}
        }
    }
    validate(module.assemble()).ok().map(|valid| valid.words)
}
