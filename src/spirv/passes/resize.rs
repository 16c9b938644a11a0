//! Gives a compute shader another workgroup size.

use rspirv::binary::Assemble;
use rspirv::spirv::ExecutionMode;

/// For a shader that has its size in `LocalSize`, and does not depend on it.
pub fn with_workgroup_size(words: &[u32], size: u32) -> Result<Vec<u32>, String> {
    let mut module = crate::spirv::parse(words)?;
    let mut modes = module.execution_modes.iter_mut();
    let mode = modes.find(|mode| mode.operands.get(1) == Some(&ExecutionMode::LocalSize.into()));
    mode.ok_or("the shader has no LocalSize")?.operands[2] = size.into();
    Ok(module.assemble())
}
