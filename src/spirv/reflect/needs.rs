//! What an entry point needs of a device that the module's capabilities do not tell.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, Op, Scope, StorageClass, Word};

use super::{EntryPoint, Reflection, literal, storage_class};
use crate::plan::{Needs, ScalarKind, Stage};
use crate::spirv::id_operand;

impl Reflection<'_> {
    /// `also_used` are variables that the entry point will use once a pass has rewritten it.
    pub fn needs(&self, entry: &EntryPoint<'_>, also_used: &[Word]) -> Result<Needs, String> {
        let mut needs = Needs::default();
        // A driver takes in the whole module, so these count outside the entry point too.
        for instruction in self.module.all_inst_iter() {
            needs.features.extend(self.instruction_features(instruction));
        }
        needs.features.extend(self.modes(entry).filter_map(|(mode, operands)| mode_feature(mode, operands)));
        self.add_matrix_needs(entry.stage, &mut needs)?;
        if self.uses_subgroups(entry) {
            needs.feature(format!("subgroups in {} shaders", entry.stage));
        }
        let components = |class| {
            let last = self.varyings(entry, class)?.pop();
            Ok::<_, String>(last.map_or(0, |last| (u64::from(last.location) + 1) * 4))
        };
        match entry.stage {
            Stage::Compute => {
                let size = self.workgroup_size(entry)?;
                for (axis, len) in size.into_iter().enumerate() {
                    needs.limit(format!("maxComputeWorkGroupSize[{axis}]"), len);
                }
                needs.limit("maxComputeWorkGroupInvocations", size.into_iter().map(u128::from).product::<u128>());
                needs.limit("maxComputeSharedMemorySize", self.shared_memory_size(entry, also_used)?);
            }
            Stage::Vertex => {
                needs.limit("maxVertexOutputComponents", components(StorageClass::Output)?);
                if self.uses_writable_storage(entry) {
                    needs.feature("vertexPipelineStoresAndAtomics");
                }
                if entry.code.iter().any(|instruction| instruction.class.opname.starts_with("GroupNonUniformQuad")) {
                    needs.feature("quadOperationsInAllStages");
                }
            }
            Stage::Fragment => {
                needs.limit("maxFragmentInputComponents", components(StorageClass::Input)?);
                needs.limit("maxFragmentOutputAttachments", components(StorageClass::Output)? / 4);
                if self.uses_writable_storage(entry) {
                    needs.feature("fragmentStoresAndAtomics");
                }
            }
        }
        needs.limits.retain(|_, at_least| *at_least > 0);
        Ok(needs)
    }

    fn instruction_features(&self, instruction: &Instruction) -> Vec<String> {
        let (op, name) = (instruction.class.opcode, instruction.class.opname);
        let is_zeroed = op == Op::Variable
            && storage_class(instruction) == Some(StorageClass::Workgroup)
            && instruction.operands.len() > 1;
        let flags = [
            (op == Op::TerminateInvocation, "shaderTerminateInvocation"),
            (is_zeroed, "shaderZeroInitializeWorkgroupMemory"),
            (op == Op::GroupNonUniformRotateKHR && instruction.operands.len() > 3, "shaderSubgroupRotateClustered"),
            (name.starts_with("GroupNonUniform") && self.has_extended_type(instruction), "shaderSubgroupExtendedTypes"),
        ];
        let atomic = name.starts_with("Atomic").then(|| self.atomic_feature(instruction)).flatten();
        flags.into_iter().filter(|(applies, _)| *applies).map(|(_, feature)| feature.into()).chain(atomic).collect()
    }

    fn atomic_feature(&self, atomic: &Instruction) -> Option<String> {
        let pointer = id_operand(atomic, 0)?;
        let place = match storage_class(self.type_of(pointer).ok()?)? {
            StorageClass::Workgroup => "Shared",
            StorageClass::Image => "Image",
            _ => "Buffer",
        };
        let operation = match atomic.class.opcode {
            Op::AtomicFAddEXT => "AtomicAdd",
            Op::AtomicFMinEXT | Op::AtomicFMaxEXT => "AtomicMinMax",
            _ => "Atomics",
        };
        let scalar = self.scalar(self.pointee(pointer).ok()?).ok()?;
        match (scalar.kind, scalar.bits) {
            (ScalarKind::Float, bits) => Some(format!("shader{place}Float{bits}{operation}")),
            (_, 64) => Some(format!("shader{place}Int64Atomics")),
            _ => None,
        }
    }

    /// Whether a group operation works on 8-, 16- or 64-bit integers, or on 16-bit floats.
    fn has_extended_type(&self, instruction: &Instruction) -> bool {
        let first_value = id_operand(instruction, 1).and_then(|value| self.definition(value).ok()?.result_type);
        let mut scalars = instruction.result_type.into_iter().chain(first_value).flat_map(|id| self.components(id));
        scalars.any(|(scalar, _)| scalar.bits < 32 || (scalar.bits == 64 && scalar.is_integer()))
    }

    fn uses_subgroups(&self, entry: &EntryPoint<'_>) -> bool {
        let is_subgroup = |operand: &Operand| matches!(operand, Operand::IdScope(scope) if self.constant(*scope) == Some(Scope::Subgroup as u64));
        let reads_lane = |&id: &Word| self.built_in((id, None)) == Some(BuiltIn::SubgroupLocalInvocationId);
        entry.code.iter().flat_map(|instruction| &instruction.operands).any(is_subgroup)
            || entry.interface.iter().any(reads_lane)
    }

    /// Vulkan counts variables as if laid out by std430. Blocks alias each other.
    fn shared_memory_size(&self, entry: &EntryPoint<'_>, also_used: &[Word]) -> Result<usize, String> {
        let (mut plain, mut blocks) = (0_usize, 0);
        for (id, class) in self.globals() {
            if class == StorageClass::Workgroup && (entry.used.contains(&id) || also_used.contains(&id)) {
                let type_id = self.pointee(id)?;
                let variable = self.layout(type_id)?;
                if self.has((type_id, None), Decoration::Block) {
                    blocks = variable.layout.size().max(blocks);
                } else {
                    plain = variable.place_after(plain).saturating_add(variable.layout.size());
                }
            }
        }
        Ok(plain.saturating_add(blocks))
    }
}

fn mode_feature(mode: ExecutionMode, operands: &[Operand]) -> Option<String> {
    match mode {
        ExecutionMode::LocalSizeId => Some("maintenance4".into()),
        ExecutionMode::DenormPreserve
        | ExecutionMode::DenormFlushToZero
        | ExecutionMode::SignedZeroInfNanPreserve
        | ExecutionMode::RoundingModeRTE
        | ExecutionMode::RoundingModeRTZ => Some(format!("shader{mode:?}Float{}", literal(operands, 0)?)),
        _ => None,
    }
}
