//! What an entry point needs of a device that the module's capabilities do not tell.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, Op, Scope, StorageClass, Word};

use super::capabilities::add_unused_capability_needs;
use super::{EntryPoint, Reflection, storage_class};
use crate::plan::{Feature, Needs, ScalarKind, Stage};
use crate::spirv::id_operand;

impl Reflection<'_> {
    /// `also_used` are variables that the entry point will use once a pass has rewritten it.
    pub fn needs(&self, entry: &EntryPoint<'_>, also_used: &[Word]) -> Result<Needs, String> {
        let mut needs = Needs::default();
        // A driver takes in the whole module, so these count outside the entry point too.
        for instruction in self.module.all_inst_iter().filter(|it| may_need_a_feature(it)) {
            needs.features.extend(self.instruction_features(instruction));
        }
        if self.modes(entry).any(|(mode, _)| mode == ExecutionMode::LocalSizeId) {
            needs.feature(Feature::maintenance4);
        }
        self.add_float_needs(entry, &mut needs);
        self.add_image_needs(entry, &mut needs);
        self.add_indexing_needs(entry, &mut needs);
        self.add_narrow_storage_needs(&mut needs);
        self.add_built_in_limits(entry, &mut needs);
        self.add_matrix_needs(entry.stage, &mut needs)?;
        if self.uses_subgroups(entry) {
            needs.feature(Feature::subgroups_in(entry.stage));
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
                    needs.feature(Feature::vertexPipelineStoresAndAtomics);
                }
                if entry.code.iter().any(|instruction| instruction.class.opname.starts_with("GroupNonUniformQuad")) {
                    needs.feature(Feature::quadOperationsInAllStages);
                }
            }
            Stage::Fragment => {
                needs.limit("maxFragmentInputComponents", components(StorageClass::Input)?);
                needs.limit("maxFragmentOutputAttachments", components(StorageClass::Output)? / 4);
                if let written @ 1.. = self.writable_descriptors(entry) {
                    needs.feature(Feature::fragmentStoresAndAtomics);
                    let outputs = self.varyings(entry, StorageClass::Output)?;
                    let colors = outputs.chunk_by(|one, next| one.location == next.location).count();
                    needs.limit("maxFragmentCombinedOutputResources", written + colors as u64);
                }
            }
        }
        add_unused_capability_needs(self.module, &mut needs);
        needs.limits.retain(|_, at_least| *at_least > 0);
        Ok(needs)
    }

    fn instruction_features(&self, instruction: &Instruction) -> Vec<String> {
        let (op, name) = (instruction.class.opcode, instruction.class.opname);
        let is_zeroed = op == Op::Variable
            && storage_class(instruction) == Some(StorageClass::Workgroup)
            && instruction.operands.len() > 1;
        let is_dynamic_broadcast = matches!(op, Op::GroupNonUniformBroadcast | Op::GroupNonUniformQuadBroadcast)
            && self.operand(instruction, 2).is_ok_and(|lane| !lane.class.opcode.is_constant());
        let flags = [
            (is_dynamic_broadcast, Feature::subgroupBroadcastDynamicId),
            (op == Op::TerminateInvocation, Feature::shaderTerminateInvocation),
            (is_zeroed, Feature::shaderZeroInitializeWorkgroupMemory),
            (
                op == Op::GroupNonUniformRotateKHR && instruction.operands.len() > 3,
                Feature::shaderSubgroupRotateClustered,
            ),
            (
                name.starts_with("GroupNonUniform") && self.has_extended_type(instruction),
                Feature::shaderSubgroupExtendedTypes,
            ),
        ];
        let atomic = name.starts_with("Atomic").then(|| self.atomic_feature(instruction)).flatten();
        flags
            .into_iter()
            .filter(|(applies, _)| *applies)
            .map(|(_, feature)| feature.to_string())
            .chain(atomic)
            .collect()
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
        let reads_lane = |&id: &Word| self.built_in((id, None)) == Some(BuiltIn::SubgroupLocalInvocationId);
        entry
            .code
            .iter()
            .flat_map(|instruction| &instruction.operands)
            .any(|operand| self.is_scope(operand, Scope::Subgroup))
            || self.modes(entry).any(|(mode, _)| mode == ExecutionMode::SubgroupUniformControlFlowKHR)
            || entry.interface.iter().any(reads_lane)
    }

    /// With Float16, Int16 or Int8 declared, spirv-val does not ask for the capability of the storage class.
    fn add_narrow_storage_needs(&self, needs: &mut Needs) {
        for (id, class) in self.globals() {
            let Ok(pointee) = self.pointee(id) else { continue };
            let block = self.descriptor_type(id).ok().and_then(|it| it.result_id).unwrap_or(pointee);
            for bits in self.scalars_within(pointee).map(|scalar| scalar.bits).filter(|bits| matches!(bits, 8 | 16)) {
                needs.named(match class {
                    _ if self.is_storage_block(class, block) => format!("storageBuffer{bits}BitAccess"),
                    StorageClass::Uniform => format!("uniformAndStorageBuffer{bits}BitAccess"),
                    StorageClass::PushConstant => format!("storagePushConstant{bits}"),
                    StorageClass::Input | StorageClass::Output => format!("storageInputOutput{bits}"),
                    StorageClass::Workgroup if self.has((block, None), Decoration::Block) => {
                        format!("workgroupMemoryExplicitLayout{bits}BitAccess")
                    }
                    _ => continue,
                });
            }
        }
    }

    /// The lengths of the built-in arrays, as variables or as members of a block.
    fn add_built_in_limits(&self, entry: &EntryPoint<'_>, needs: &mut Needs) {
        let mut distances = 0;
        for &id in &entry.interface {
            let Ok(pointee) = self.pointee(id) else { continue };
            let block = self.definition(pointee).ok().filter(|it| it.class.opcode == Op::TypeStruct);
            let members = (0..).zip(block.iter().flat_map(|block| &block.operands).filter_map(Operand::id_ref_any));
            for (target, type_id) in members.map(|(at, it)| ((pointee, Some(at)), it)).chain([((id, None), pointee)]) {
                let limit = match self.built_in(target) {
                    Some(BuiltIn::ClipDistance) => "maxClipDistances",
                    Some(BuiltIn::CullDistance) => "maxCullDistances",
                    Some(BuiltIn::SampleMask) => "maxSampleMaskWords",
                    _ => continue,
                };
                // glslang declares both distances with one element, even in a shader that uses neither.
                let len = Some(self.elements(type_id)).filter(|&len| len > 1).unwrap_or(0);
                needs.limit(limit, len);
                distances += if self.built_in(target) == Some(BuiltIn::SampleMask) { 0 } else { len };
            }
        }
        needs.limit("maxCombinedClipAndCullDistances", distances);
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

/// Most instructions do not, and this is quicker to tell.
fn may_need_a_feature(instruction: &Instruction) -> bool {
    matches!(instruction.class.opcode, Op::Variable | Op::TerminateInvocation)
        || ["Atomic", "GroupNonUniform"].iter().any(|start| instruction.class.opname.starts_with(start))
}
