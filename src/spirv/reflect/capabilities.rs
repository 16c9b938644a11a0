//! What a module's capabilities and extensions need of a device, by Vulkan's SPIR-V environment.

use rspirv::dr::{self, Operand};
use rspirv::spirv::Capability;

use crate::plan::{Feature as F, Needs};

pub fn declared_needs(module: &dr::Module) -> Result<Needs, String> {
    let mut needs = Needs::default();
    for operand in module.capabilities.iter().chain(&module.extensions).flat_map(|declared| &declared.operands) {
        let feature = match operand {
            Operand::Capability(capability) => {
                capability_feature(*capability).ok_or_else(|| format!("the SPIR-V capability {capability:?}"))?
            }
            Operand::LiteralString(name) => extension_feature(name).ok_or_else(|| format!("the extension {name}"))?,
            _ => continue,
        };
        needs.feature(feature);
    }
    Ok(needs)
}

/// A capability that any of several features allows needs one of them even if no instruction has picked one.
pub(super) fn add_unused_capability_needs(module: &dr::Module, needs: &mut Needs) {
    use Capability as C;
    const PLACES: [&str; 3] = ["Buffer", "Shared", "Image"];
    let atomics = |places: usize, name| PLACES[..places].iter().map(|place| format!("shader{place}{name}")).collect();
    for operand in module.capabilities.iter().flat_map(|declared| &declared.operands) {
        let Operand::Capability(capability) = operand else { continue };
        let features: Vec<_> = match capability {
            C::Int64Atomics => atomics(3, "Int64Atomics"),
            C::AtomicFloat16AddEXT => atomics(2, "Float16AtomicAdd"),
            C::AtomicFloat32AddEXT => atomics(3, "Float32AtomicAdd"),
            C::AtomicFloat64AddEXT => atomics(2, "Float64AtomicAdd"),
            C::AtomicFloat16MinMaxEXT => atomics(2, "Float16AtomicMinMax"),
            C::AtomicFloat32MinMaxEXT => atomics(3, "Float32AtomicMinMax"),
            C::AtomicFloat64MinMaxEXT => atomics(2, "Float64AtomicMinMax"),
            C::DenormPreserve
            | C::DenormFlushToZero
            | C::SignedZeroInfNanPreserve
            | C::RoundingModeRTE
            | C::RoundingModeRTZ => [16, 32, 64].map(|bits| format!("shader{capability:?}Float{bits}")).into(),
            _ => continue,
        };
        if !features.iter().any(|feature| needs.features.contains(feature)) {
            needs.any_of(features);
        }
    }
}

/// Where Vulkan accepts any of several features, this gives their extension, and the instructions
/// that use the capability tell which feature it is.
fn capability_feature(capability: Capability) -> Option<F> {
    use Capability as C;
    Some(match capability {
        C::Matrix
        | C::Shader
        | C::InputAttachment
        | C::Sampled1D
        | C::Image1D
        | C::SampledBuffer
        | C::ImageBuffer
        | C::ImageQuery
        | C::DerivativeControl
        | C::StorageImageExtendedFormats => F::Vulkan1_0,
        C::DeviceGroup => F::Vulkan1_1,
        C::Geometry => F::geometryShader,
        C::Tessellation => F::tessellationShader,
        C::MultiViewport => F::multiViewport,
        C::MultiView => F::multiview,
        C::DrawParameters => F::shaderDrawParameters,
        C::ClipDistance => F::shaderClipDistance,
        C::CullDistance => F::shaderCullDistance,
        C::SampleRateShading | C::InterpolationFunction => F::sampleRateShading,
        C::SampleMaskPostDepthCoverage => F::VK_EXT_post_depth_coverage,
        C::StencilExportEXT => F::VK_EXT_shader_stencil_export,
        C::DemoteToHelperInvocation => F::shaderDemoteToHelperInvocation,
        C::FragmentShaderSampleInterlockEXT => F::fragmentShaderSampleInterlock,
        C::FragmentShaderPixelInterlockEXT => F::fragmentShaderPixelInterlock,

        C::Float16 => F::shaderFloat16,
        C::Float64 => F::shaderFloat64,
        C::Int8 => F::shaderInt8,
        C::Int16 => F::shaderInt16,
        C::Int64 => F::shaderInt64,
        C::DotProduct | C::DotProductInputAll | C::DotProductInput4x8Bit | C::DotProductInput4x8BitPacked => {
            F::shaderIntegerDotProduct
        }
        C::DenormPreserve
        | C::DenormFlushToZero
        | C::SignedZeroInfNanPreserve
        | C::RoundingModeRTE
        | C::RoundingModeRTZ => F::VK_KHR_shader_float_controls,

        C::FloatControls2 => F::shaderFloatControls2,
        C::ExpectAssumeKHR => F::shaderExpectAssume,

        C::Int64Atomics => F::VK_KHR_shader_atomic_int64,
        C::Int64ImageEXT => F::shaderImageInt64Atomics,
        C::AtomicFloat32AddEXT | C::AtomicFloat64AddEXT => F::VK_EXT_shader_atomic_float,
        C::AtomicFloat16AddEXT | C::AtomicFloat16MinMaxEXT | C::AtomicFloat32MinMaxEXT | C::AtomicFloat64MinMaxEXT => {
            F::VK_EXT_shader_atomic_float2
        }
        C::VulkanMemoryModel => F::vulkanMemoryModel,
        C::VulkanMemoryModelDeviceScope => F::vulkanMemoryModelDeviceScope,

        C::ImageGatherExtended => F::shaderImageGatherExtended,
        C::StorageImageMultisample | C::ImageMSArray => F::shaderStorageImageMultisample,
        C::ImageCubeArray | C::SampledCubeArray => F::imageCubeArray,
        C::MinLod => F::shaderResourceMinLod,
        C::StorageImageReadWithoutFormat => F::shaderStorageImageReadWithoutFormat,
        C::StorageImageWriteWithoutFormat => F::shaderStorageImageWriteWithoutFormat,

        C::VariablePointersStorageBuffer => F::variablePointersStorageBuffer,
        C::VariablePointers => F::variablePointers,
        C::StorageBuffer16BitAccess => F::storageBuffer16BitAccess,
        C::UniformAndStorageBuffer16BitAccess => F::uniformAndStorageBuffer16BitAccess,
        C::StoragePushConstant16 => F::storagePushConstant16,
        C::StorageInputOutput16 => F::storageInputOutput16,
        C::StorageBuffer8BitAccess => F::storageBuffer8BitAccess,
        C::UniformAndStorageBuffer8BitAccess => F::uniformAndStorageBuffer8BitAccess,
        C::StoragePushConstant8 => F::storagePushConstant8,
        C::WorkgroupMemoryExplicitLayoutKHR => F::workgroupMemoryExplicitLayout,
        C::WorkgroupMemoryExplicitLayout8BitAccessKHR => F::workgroupMemoryExplicitLayout8BitAccess,
        C::WorkgroupMemoryExplicitLayout16BitAccessKHR => F::workgroupMemoryExplicitLayout16BitAccess,

        C::ShaderNonUniform => F::VK_EXT_descriptor_indexing,
        C::RuntimeDescriptorArray => F::runtimeDescriptorArray,
        C::UniformBufferArrayDynamicIndexing => F::shaderUniformBufferArrayDynamicIndexing,
        C::SampledImageArrayDynamicIndexing => F::shaderSampledImageArrayDynamicIndexing,
        C::StorageBufferArrayDynamicIndexing => F::shaderStorageBufferArrayDynamicIndexing,
        C::StorageImageArrayDynamicIndexing => F::shaderStorageImageArrayDynamicIndexing,
        C::UniformTexelBufferArrayDynamicIndexing => F::shaderUniformTexelBufferArrayDynamicIndexing,
        C::StorageTexelBufferArrayDynamicIndexing => F::shaderStorageTexelBufferArrayDynamicIndexing,
        C::UniformBufferArrayNonUniformIndexing => F::shaderUniformBufferArrayNonUniformIndexing,
        C::SampledImageArrayNonUniformIndexing => F::shaderSampledImageArrayNonUniformIndexing,
        C::StorageBufferArrayNonUniformIndexing => F::shaderStorageBufferArrayNonUniformIndexing,
        C::StorageImageArrayNonUniformIndexing => F::shaderStorageImageArrayNonUniformIndexing,
        C::UniformTexelBufferArrayNonUniformIndexing => F::shaderUniformTexelBufferArrayNonUniformIndexing,
        C::StorageTexelBufferArrayNonUniformIndexing => F::shaderStorageTexelBufferArrayNonUniformIndexing,

        C::GroupNonUniform => F::SubgroupBasic,
        C::GroupNonUniformVote => F::SubgroupVote,
        C::GroupNonUniformArithmetic => F::SubgroupArithmetic,
        C::GroupNonUniformBallot => F::SubgroupBallot,
        C::GroupNonUniformShuffle => F::SubgroupShuffle,
        C::GroupNonUniformShuffleRelative => F::SubgroupShuffleRelative,
        C::GroupNonUniformClustered => F::SubgroupClustered,
        C::GroupNonUniformQuad => F::SubgroupQuad,
        C::GroupNonUniformRotateKHR => F::shaderSubgroupRotate,
        C::QuadControlKHR => F::shaderQuadControl,
        C::CooperativeMatrixKHR => F::cooperativeMatrix,
        C::SubgroupBallotKHR => F::VK_EXT_shader_subgroup_ballot,
        C::SubgroupVoteKHR => F::VK_EXT_shader_subgroup_vote,
        _ => return None,
    })
}

fn extension_feature(extension: &str) -> Option<F> {
    Some(match extension.strip_prefix("SPV_")? {
        "KHR_storage_buffer_storage_class"
        | "KHR_variable_pointers"
        | "KHR_16bit_storage"
        | "KHR_shader_draw_parameters"
        | "KHR_multiview"
        | "KHR_device_group" => F::Vulkan1_1,
        "KHR_8bit_storage" => F::VK_KHR_8bit_storage,
        "KHR_float_controls" => F::VK_KHR_shader_float_controls,
        "KHR_vulkan_memory_model" => F::VK_KHR_vulkan_memory_model,
        "KHR_non_semantic_info" => F::VK_KHR_shader_non_semantic_info,
        "KHR_terminate_invocation" => F::VK_KHR_shader_terminate_invocation,
        "KHR_integer_dot_product" => F::VK_KHR_shader_integer_dot_product,
        "KHR_post_depth_coverage" => F::VK_EXT_post_depth_coverage,
        "KHR_shader_ballot" => F::VK_EXT_shader_subgroup_ballot,
        "KHR_subgroup_vote" => F::VK_EXT_shader_subgroup_vote,
        "KHR_subgroup_rotate" => F::VK_KHR_shader_subgroup_rotate,
        "KHR_cooperative_matrix" => F::VK_KHR_cooperative_matrix,
        "KHR_quad_control" => F::VK_KHR_shader_quad_control,
        "KHR_workgroup_memory_explicit_layout" => F::VK_KHR_workgroup_memory_explicit_layout,
        "KHR_no_integer_wrap_decoration" => F::VK_KHR_spirv_1_4,
        "KHR_float_controls2" => F::VK_KHR_shader_float_controls2,
        "KHR_expect_assume" => F::VK_KHR_shader_expect_assume,
        "EXT_shader_stencil_export" => F::VK_EXT_shader_stencil_export,
        "GOOGLE_decorate_string" => F::VK_GOOGLE_decorate_string,
        "GOOGLE_hlsl_functionality1" => F::VK_GOOGLE_hlsl_functionality1,
        "GOOGLE_user_type" => F::VK_GOOGLE_user_type,
        // These three bring an execution mode and no capability, so the feature is named here.
        "KHR_subgroup_uniform_control_flow" => F::shaderSubgroupUniformControlFlow,
        "AMD_shader_early_and_late_fragment_tests" => F::shaderEarlyAndLateFragmentTests,
        "KHR_maximal_reconvergence" => F::shaderMaximalReconvergence,
        "EXT_descriptor_indexing" => F::VK_EXT_descriptor_indexing,
        "EXT_demote_to_helper_invocation" => F::VK_EXT_shader_demote_to_helper_invocation,
        "EXT_fragment_shader_interlock" => F::VK_EXT_fragment_shader_interlock,
        "EXT_shader_image_int64" => F::VK_EXT_shader_image_atomic_int64,
        "EXT_shader_atomic_float_add" => F::VK_EXT_shader_atomic_float,
        "EXT_shader_atomic_float_min_max" | "EXT_shader_atomic_float16_add" => F::VK_EXT_shader_atomic_float2,
        _ => return None,
    })
}
