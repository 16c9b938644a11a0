//! The names of the features, boolean properties, extensions and versions that a plan can need.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::LazyLock;

use super::{Matrix, Stage};

macro_rules! features {
    (listed { $($listed:tt)* } unlisted { $($unlisted:tt)* }) => {
        const LISTED: &[&str] = features!(@names $($listed)*);
        features!(@enum $($listed)* $($unlisted)*);
    };
    (@names $($variant:ident $(= $text:literal)?)*) => { &[$([$($text,)? stringify!($variant)][0]),*] };
    (@enum $($variant:ident $(= $text:literal)?)*) => {
        const NAMES: &[&str] = features!(@names $($variant $(= $text)?)*);

        /// Spelt as in Vulkan, so that one search finds a name in the specification, a case and the code.
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Feature { $($variant),* }
    };
}

// A device's description has the listed ones. The others are enabled only on request, or are rarely needed.
features! {
    listed {
        robustBufferAccess imageCubeArray independentBlend geometryShader tessellationShader sampleRateShading
        dualSrcBlend multiViewport occlusionQueryPrecise vertexPipelineStoresAndAtomics fragmentStoresAndAtomics
        shaderImageGatherExtended shaderStorageImageExtendedFormats shaderStorageImageMultisample
        shaderStorageImageReadWithoutFormat shaderStorageImageWriteWithoutFormat shaderUniformBufferArrayDynamicIndexing
        shaderSampledImageArrayDynamicIndexing shaderStorageBufferArrayDynamicIndexing
        shaderStorageImageArrayDynamicIndexing shaderClipDistance shaderCullDistance shaderFloat64 shaderInt64
        shaderInt16 shaderResourceMinLod storageBuffer8BitAccess uniformAndStorageBuffer8BitAccess storagePushConstant8
        shaderBufferInt64Atomics shaderSharedInt64Atomics shaderFloat16 shaderInt8
        shaderUniformTexelBufferArrayDynamicIndexing shaderStorageTexelBufferArrayDynamicIndexing
        shaderUniformBufferArrayNonUniformIndexing shaderSampledImageArrayNonUniformIndexing
        shaderStorageBufferArrayNonUniformIndexing shaderStorageImageArrayNonUniformIndexing
        shaderUniformTexelBufferArrayNonUniformIndexing shaderStorageTexelBufferArrayNonUniformIndexing
        runtimeDescriptorArray scalarBlockLayout uniformBufferStandardLayout shaderSubgroupExtendedTypes
        vulkanMemoryModel vulkanMemoryModelDeviceScope vulkanMemoryModelAvailabilityVisibilityChains
        storageBuffer16BitAccess uniformAndStorageBuffer16BitAccess storagePushConstant16 storageInputOutput16 multiview
        variablePointersStorageBuffer variablePointers shaderDrawParameters shaderDemoteToHelperInvocation
        shaderTerminateInvocation subgroupSizeControl computeFullSubgroups shaderZeroInitializeWorkgroupMemory
        shaderIntegerDotProduct maintenance4 shaderBufferFloat32Atomics shaderBufferFloat32AtomicAdd
        shaderBufferFloat64Atomics shaderBufferFloat64AtomicAdd shaderSharedFloat32Atomics shaderSharedFloat32AtomicAdd
        shaderSharedFloat64Atomics shaderSharedFloat64AtomicAdd shaderImageFloat32Atomics shaderImageFloat32AtomicAdd
        shaderBufferFloat16Atomics shaderBufferFloat16AtomicAdd shaderBufferFloat16AtomicMinMax
        shaderBufferFloat32AtomicMinMax shaderBufferFloat64AtomicMinMax shaderSharedFloat16Atomics
        shaderSharedFloat16AtomicAdd shaderSharedFloat16AtomicMinMax shaderSharedFloat32AtomicMinMax
        shaderSharedFloat64AtomicMinMax shaderImageFloat32AtomicMinMax shaderImageInt64Atomics
        shaderSubgroupUniformControlFlow shaderMaximalReconvergence shaderQuadControl shaderSubgroupRotate
        shaderSubgroupRotateClustered workgroupMemoryExplicitLayout workgroupMemoryExplicitLayoutScalarBlockLayout
        workgroupMemoryExplicitLayout8BitAccess workgroupMemoryExplicitLayout16BitAccess fragmentShaderSampleInterlock
        fragmentShaderPixelInterlock constantAlphaColorBlendFactors multisampleArrayImage mutableComparisonSamplers
        pointPolygons separateStencilMaskRef shaderSampleRateInterpolationFunctions triangleFans
        vertexAttributeAccessBeyondStride quadOperationsInAllStages earlyFragmentMultisampleCoverageAfterSampleCounting
        earlyFragmentSampleMaskTestBeforeSampleCounting shaderSignedZeroInfNanPreserveFloat16
        shaderSignedZeroInfNanPreserveFloat32 shaderSignedZeroInfNanPreserveFloat64 shaderDenormPreserveFloat16
        shaderDenormPreserveFloat32 shaderDenormPreserveFloat64 shaderDenormFlushToZeroFloat16
        shaderDenormFlushToZeroFloat32 shaderDenormFlushToZeroFloat64 shaderRoundingModeRTEFloat16
        shaderRoundingModeRTEFloat32 shaderRoundingModeRTEFloat64 shaderRoundingModeRTZFloat16
        shaderRoundingModeRTZFloat32 shaderRoundingModeRTZFloat64 standardSampleLocations
        VK_KHR_8bit_storage VK_KHR_shader_atomic_int64 VK_KHR_shader_float16_int8 VK_EXT_descriptor_indexing
        VK_EXT_scalar_block_layout VK_KHR_uniform_buffer_standard_layout VK_KHR_shader_subgroup_extended_types
        VK_KHR_vulkan_memory_model VK_KHR_16bit_storage VK_KHR_multiview VK_KHR_variable_pointers
        VK_KHR_shader_draw_parameters VK_EXT_shader_demote_to_helper_invocation VK_KHR_shader_terminate_invocation
        VK_EXT_subgroup_size_control VK_KHR_zero_initialize_workgroup_memory VK_KHR_shader_integer_dot_product
        VK_KHR_maintenance4 VK_EXT_shader_atomic_float VK_EXT_shader_atomic_float2 VK_EXT_shader_image_atomic_int64
        VK_KHR_shader_subgroup_uniform_control_flow VK_KHR_shader_maximal_reconvergence VK_KHR_shader_quad_control
        VK_KHR_shader_subgroup_rotate VK_KHR_workgroup_memory_explicit_layout VK_EXT_fragment_shader_interlock
        VK_KHR_portability_subset VK_KHR_shader_float_controls VK_KHR_spirv_1_4 VK_KHR_shader_non_semantic_info
        VK_EXT_post_depth_coverage VK_EXT_shader_subgroup_ballot VK_EXT_shader_subgroup_vote
        Vulkan1_0 = "Vulkan 1.0" Vulkan1_1 = "Vulkan 1.1" Vulkan1_2 = "Vulkan 1.2" Vulkan1_3 = "Vulkan 1.3"
        SubgroupBasic = "subgroup basic operations" SubgroupVote = "subgroup vote operations"
        SubgroupArithmetic = "subgroup arithmetic operations" SubgroupBallot = "subgroup ballot operations"
        SubgroupShuffle = "subgroup shuffle operations" SubgroupShuffleRelative = "subgroup relative shuffle operations"
        SubgroupClustered = "subgroup clustered operations" SubgroupQuad = "subgroup quad operations"
        SubgroupsInCompute = "subgroups in compute shaders" SubgroupsInVertex = "subgroups in vertex shaders"
        SubgroupsInFragment = "subgroups in fragment shaders"
    }
    unlisted {
        fullDrawIndexUint32 logicOp multiDrawIndirect drawIndirectFirstInstance depthClamp depthBiasClamp
        fillModeNonSolid depthBounds wideLines largePoints alphaToOne samplerAnisotropy textureCompressionETC2
        textureCompressionASTC_LDR textureCompressionBC pipelineStatisticsQuery shaderTessellationAndGeometryPointSize
        shaderResourceResidency sparseBinding sparseResidencyBuffer sparseResidencyImage2D sparseResidencyImage3D
        sparseResidency2Samples sparseResidency4Samples sparseResidency8Samples sparseResidency16Samples
        sparseResidencyAliased variableMultisampleRate inheritedQueries subgroupBroadcastDynamicId bufferDeviceAddress
        cooperativeMatrix shaderEarlyAndLateFragmentTests advancedBlendCoherentOperations depthClampZeroOne
        indexTypeUint8 primitiveTopologyListRestart maintenance5 shaderExpectAssume pipelineExecutableInfo
        shaderFloatControls2 advancedBlendAllOperations
        VK_KHR_buffer_device_address VK_KHR_cooperative_matrix VK_AMD_shader_early_and_late_fragment_tests
        VK_EXT_blend_operation_advanced VK_EXT_depth_clamp_zero_one VK_EXT_index_type_uint8
        VK_EXT_primitive_topology_list_restart VK_KHR_maintenance5 VK_KHR_shader_expect_assume
        VK_KHR_pipeline_executable_properties VK_KHR_shader_float_controls2 VK_EXT_depth_range_unrestricted
        VK_EXT_shader_stencil_export VK_KHR_sampler_mirror_clamp_to_edge VK_GOOGLE_decorate_string
        VK_GOOGLE_hlsl_functionality1 VK_GOOGLE_user_type VK_KHR_format_feature_flags2
        SubgroupsInGeometry = "subgroups in geometry shaders"
        SubgroupsInTessellationControl = "subgroups in tessellationControl shaders"
        SubgroupsInTessellationEvaluation = "subgroups in tessellationEvaluation shaders"
        DenormIndependenceAll = "denormBehaviorIndependence of all widths"
        DenormIndependence32 = "denormBehaviorIndependence of 32 bits"
        RoundingIndependenceAll = "roundingModeIndependence of all widths"
        RoundingIndependence32 = "roundingModeIndependence of 32 bits"
    }
}

impl Feature {
    pub const fn name(self) -> &'static str {
        NAMES[self as usize]
    }

    pub fn subgroups_in(stage: Stage) -> Self {
        match stage {
            Stage::Compute => Self::SubgroupsInCompute,
            Stage::Vertex => Self::SubgroupsInVertex,
            Stage::Fragment => Self::SubgroupsInFragment,
        }
    }

    /// The name for being able to require this size.
    pub fn subgroup_size(size: u32, stage: Stage) -> String {
        match stage {
            Stage::Compute => format!("subgroup size {size}"),
            Stage::Vertex | Stage::Fragment => format!("subgroup size {size} in {stage} shaders"),
        }
    }

    /// The names that a device's description can hold, and that a case's `requires` takes.
    pub fn listed() -> &'static BTreeSet<String> {
        static ALL: LazyLock<BTreeSet<String>> = LazyLock::new(|| {
            let sizes = (0..8).map(|power| Feature::subgroup_size(1 << power, Stage::Compute));
            LISTED.iter().map(|&name| name.into()).chain(sizes).collect()
        });
        &ALL
    }

    /// Whether vkassay could find it on some device.
    pub fn is_known(name: &str) -> bool {
        ["VK_", "Vulkan ", "subgroup size ", Matrix::PREFIX].iter().any(|prefix| name.starts_with(prefix))
            || NAMES.contains(&name)
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
