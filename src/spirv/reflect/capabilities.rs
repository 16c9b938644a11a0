//! What a module's capabilities and extensions need of a device, by Vulkan's SPIR-V environment.

use rspirv::dr::{self, Operand};
use rspirv::spirv::Capability;

use crate::plan::Needs;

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
fn capability_feature(capability: Capability) -> Option<&'static str> {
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
        | C::StorageImageExtendedFormats => "Vulkan 1.0",
        C::DeviceGroup => "Vulkan 1.1",
        C::Geometry => "geometryShader",
        C::Tessellation => "tessellationShader",
        C::MultiViewport => "multiViewport",
        C::MultiView => "multiview",
        C::DrawParameters => "shaderDrawParameters",
        C::ClipDistance => "shaderClipDistance",
        C::CullDistance => "shaderCullDistance",
        C::SampleRateShading | C::InterpolationFunction => "sampleRateShading",
        C::SampleMaskPostDepthCoverage => "VK_EXT_post_depth_coverage",
        C::StencilExportEXT => "VK_EXT_shader_stencil_export",
        C::DemoteToHelperInvocation => "shaderDemoteToHelperInvocation",
        C::FragmentShaderSampleInterlockEXT => "fragmentShaderSampleInterlock",
        C::FragmentShaderPixelInterlockEXT => "fragmentShaderPixelInterlock",

        C::Float16 => "shaderFloat16",
        C::Float64 => "shaderFloat64",
        C::Int8 => "shaderInt8",
        C::Int16 => "shaderInt16",
        C::Int64 => "shaderInt64",
        C::DotProduct | C::DotProductInputAll | C::DotProductInput4x8Bit | C::DotProductInput4x8BitPacked => {
            "shaderIntegerDotProduct"
        }
        C::DenormPreserve
        | C::DenormFlushToZero
        | C::SignedZeroInfNanPreserve
        | C::RoundingModeRTE
        | C::RoundingModeRTZ => "VK_KHR_shader_float_controls",

        C::FloatControls2 => "shaderFloatControls2",
        C::ExpectAssumeKHR => "shaderExpectAssume",

        C::Int64Atomics => "VK_KHR_shader_atomic_int64",
        C::Int64ImageEXT => "shaderImageInt64Atomics",
        C::AtomicFloat32AddEXT | C::AtomicFloat64AddEXT => "VK_EXT_shader_atomic_float",
        C::AtomicFloat16AddEXT | C::AtomicFloat16MinMaxEXT | C::AtomicFloat32MinMaxEXT | C::AtomicFloat64MinMaxEXT => {
            "VK_EXT_shader_atomic_float2"
        }
        C::VulkanMemoryModel => "vulkanMemoryModel",
        C::VulkanMemoryModelDeviceScope => "vulkanMemoryModelDeviceScope",

        C::ImageGatherExtended => "shaderImageGatherExtended",
        C::StorageImageMultisample | C::ImageMSArray => "shaderStorageImageMultisample",
        C::ImageCubeArray | C::SampledCubeArray => "imageCubeArray",
        C::MinLod => "shaderResourceMinLod",
        C::StorageImageReadWithoutFormat => "shaderStorageImageReadWithoutFormat",
        C::StorageImageWriteWithoutFormat => "shaderStorageImageWriteWithoutFormat",

        C::VariablePointersStorageBuffer => "variablePointersStorageBuffer",
        C::VariablePointers => "variablePointers",
        C::StorageBuffer16BitAccess => "storageBuffer16BitAccess",
        C::UniformAndStorageBuffer16BitAccess => "uniformAndStorageBuffer16BitAccess",
        C::StoragePushConstant16 => "storagePushConstant16",
        C::StorageInputOutput16 => "storageInputOutput16",
        C::StorageBuffer8BitAccess => "storageBuffer8BitAccess",
        C::UniformAndStorageBuffer8BitAccess => "uniformAndStorageBuffer8BitAccess",
        C::StoragePushConstant8 => "storagePushConstant8",
        C::WorkgroupMemoryExplicitLayoutKHR => "workgroupMemoryExplicitLayout",
        C::WorkgroupMemoryExplicitLayout8BitAccessKHR => "workgroupMemoryExplicitLayout8BitAccess",
        C::WorkgroupMemoryExplicitLayout16BitAccessKHR => "workgroupMemoryExplicitLayout16BitAccess",

        C::ShaderNonUniform => "VK_EXT_descriptor_indexing",
        C::RuntimeDescriptorArray => "runtimeDescriptorArray",
        C::UniformBufferArrayDynamicIndexing => "shaderUniformBufferArrayDynamicIndexing",
        C::SampledImageArrayDynamicIndexing => "shaderSampledImageArrayDynamicIndexing",
        C::StorageBufferArrayDynamicIndexing => "shaderStorageBufferArrayDynamicIndexing",
        C::StorageImageArrayDynamicIndexing => "shaderStorageImageArrayDynamicIndexing",
        C::UniformTexelBufferArrayDynamicIndexing => "shaderUniformTexelBufferArrayDynamicIndexing",
        C::StorageTexelBufferArrayDynamicIndexing => "shaderStorageTexelBufferArrayDynamicIndexing",
        C::UniformBufferArrayNonUniformIndexing => "shaderUniformBufferArrayNonUniformIndexing",
        C::SampledImageArrayNonUniformIndexing => "shaderSampledImageArrayNonUniformIndexing",
        C::StorageBufferArrayNonUniformIndexing => "shaderStorageBufferArrayNonUniformIndexing",
        C::StorageImageArrayNonUniformIndexing => "shaderStorageImageArrayNonUniformIndexing",
        C::UniformTexelBufferArrayNonUniformIndexing => "shaderUniformTexelBufferArrayNonUniformIndexing",
        C::StorageTexelBufferArrayNonUniformIndexing => "shaderStorageTexelBufferArrayNonUniformIndexing",

        C::GroupNonUniform => "subgroup basic operations",
        C::GroupNonUniformVote => "subgroup vote operations",
        C::GroupNonUniformArithmetic => "subgroup arithmetic operations",
        C::GroupNonUniformBallot => "subgroup ballot operations",
        C::GroupNonUniformShuffle => "subgroup shuffle operations",
        C::GroupNonUniformShuffleRelative => "subgroup relative shuffle operations",
        C::GroupNonUniformClustered => "subgroup clustered operations",
        C::GroupNonUniformQuad => "subgroup quad operations",
        C::GroupNonUniformRotateKHR => "shaderSubgroupRotate",
        C::QuadControlKHR => "shaderQuadControl",
        C::CooperativeMatrixKHR => "cooperativeMatrix",
        C::SubgroupBallotKHR => "VK_EXT_shader_subgroup_ballot",
        C::SubgroupVoteKHR => "VK_EXT_shader_subgroup_vote",
        _ => return None,
    })
}

fn extension_feature(extension: &str) -> Option<&'static str> {
    Some(match extension.strip_prefix("SPV_")? {
        "KHR_storage_buffer_storage_class"
        | "KHR_variable_pointers"
        | "KHR_16bit_storage"
        | "KHR_shader_draw_parameters"
        | "KHR_multiview"
        | "KHR_device_group" => "Vulkan 1.1",
        "KHR_8bit_storage" => "VK_KHR_8bit_storage",
        "KHR_float_controls" => "VK_KHR_shader_float_controls",
        "KHR_vulkan_memory_model" => "VK_KHR_vulkan_memory_model",
        "KHR_non_semantic_info" => "VK_KHR_shader_non_semantic_info",
        "KHR_terminate_invocation" => "VK_KHR_shader_terminate_invocation",
        "KHR_integer_dot_product" => "VK_KHR_shader_integer_dot_product",
        "KHR_post_depth_coverage" => "VK_EXT_post_depth_coverage",
        "KHR_shader_ballot" => "VK_EXT_shader_subgroup_ballot",
        "KHR_subgroup_vote" => "VK_EXT_shader_subgroup_vote",
        "KHR_subgroup_rotate" => "VK_KHR_shader_subgroup_rotate",
        "KHR_cooperative_matrix" => "VK_KHR_cooperative_matrix",
        "KHR_quad_control" => "VK_KHR_shader_quad_control",
        "KHR_workgroup_memory_explicit_layout" => "VK_KHR_workgroup_memory_explicit_layout",
        "KHR_no_integer_wrap_decoration" => "VK_KHR_spirv_1_4",
        "KHR_float_controls2" => "VK_KHR_shader_float_controls2",
        "KHR_expect_assume" => "VK_KHR_shader_expect_assume",
        "EXT_shader_stencil_export" => "VK_EXT_shader_stencil_export",
        "GOOGLE_decorate_string" => "VK_GOOGLE_decorate_string",
        "GOOGLE_hlsl_functionality1" => "VK_GOOGLE_hlsl_functionality1",
        "GOOGLE_user_type" => "VK_GOOGLE_user_type",
        // These three bring an execution mode and no capability, so the feature is named here.
        "KHR_subgroup_uniform_control_flow" => "shaderSubgroupUniformControlFlow",
        "AMD_shader_early_and_late_fragment_tests" => "shaderEarlyAndLateFragmentTests",
        "KHR_maximal_reconvergence" => "shaderMaximalReconvergence",
        "EXT_descriptor_indexing" => "VK_EXT_descriptor_indexing",
        "EXT_demote_to_helper_invocation" => "VK_EXT_shader_demote_to_helper_invocation",
        "EXT_fragment_shader_interlock" => "VK_EXT_fragment_shader_interlock",
        "EXT_shader_image_int64" => "VK_EXT_shader_image_atomic_int64",
        "EXT_shader_atomic_float_add" => "VK_EXT_shader_atomic_float",
        "EXT_shader_atomic_float_min_max" | "EXT_shader_atomic_float16_add" => "VK_EXT_shader_atomic_float2",
        _ => return None,
    })
}
