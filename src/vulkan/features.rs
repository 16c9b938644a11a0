//! The device features that plans can need: one table, to query them and to enable them.

use std::ffi::CStr;

use ash::vk;
use heck::ToLowerCamelCase;

use super::offer::Offer;

/// Of one of ash's fields.
pub(super) fn vulkan_name(field: &str) -> String {
    let capitals = [("Rte", "RTE"), ("Rtz", "RTZ"), ("Etc2", "ETC2"), ("AstcLdr", "ASTC_LDR"), ("Bc", "BC")];
    capitals.iter().fold(field.to_lower_camel_case(), |name, (from, to)| name.replace(from, to))
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Chain {
    Query,
    /// Leaves out the structures that enable nothing. RenderDoc takes one for a request even so, and adds to it.
    Enable,
}

macro_rules! features {
    (core { $($core:ident)* } on_request { $($asked:ident)* } $($group:ident: $structure:ident, $extension:literal, $since:expr => { $($field:ident)* })*) => {
        pub(super) const FEATURE_EXTENSIONS: &[(&CStr, Option<u32>)] = &[$(($extension, $since)),*];
        pub(super) const EXTENSION_FIELDS: &[(&CStr, &[&str])] = &[$(($extension, &[$(stringify!($field)),*])),*];
        pub(super) const CORE_ON_REQUEST: &[&str] = &[$(stringify!($asked)),*];

        /// Only the features in the table are ever true, and no `p_next` is ever set.
        #[derive(Clone, Copy, Default)]
        pub(super) struct Features {
            pub core: vk::PhysicalDeviceFeatures,
            $(pub $group: vk::$structure<'static>,)*
        }

        impl Features {
            /// Lends a chain of the structures that the device knows. It works on a copy, so that no
            /// pointer outlives the call, and returns that copy's values.
            pub fn chained<T>(mut self, offer: &Offer, purpose: Chain, call: impl FnOnce(&mut vk::PhysicalDeviceFeatures2<'_>) -> T) -> (Self, T) {
                let mut chain = vk::PhysicalDeviceFeatures2::default().features(self.core);
                $(if offer.has($extension, $since) && (purpose == Chain::Query || [$(self.$group.$field),*].contains(&vk::TRUE)) {
                    chain = chain.push_next(&mut self.$group);
                })*
                let result = call(&mut chain);
                let mut values = Self::default();
                $(values.core.$core = chain.features.$core;)*
                $(values.core.$asked = chain.features.$asked;)*
                $($(values.$group.$field = self.$group.$field;)*)*
                (values, result)
            }

            /// Each feature by Vulkan's name.
            pub fn fields(&mut self) -> impl Iterator<Item = (String, &mut vk::Bool32)> {
                let fields = [
                    $((stringify!($core), &mut self.core.$core),)*
                    $((stringify!($asked), &mut self.core.$asked),)*
                    $($((stringify!($field), &mut self.$group.$field),)*)*
                ];
                fields.into_iter().map(|(name, value)| (vulkan_name(name), value))
            }
        }
    };
}

features! {
    core {
        robust_buffer_access image_cube_array independent_blend geometry_shader tessellation_shader
        sample_rate_shading dual_src_blend multi_viewport occlusion_query_precise
        vertex_pipeline_stores_and_atomics fragment_stores_and_atomics shader_image_gather_extended
        shader_storage_image_extended_formats shader_storage_image_multisample
        shader_storage_image_read_without_format shader_storage_image_write_without_format
        shader_uniform_buffer_array_dynamic_indexing shader_sampled_image_array_dynamic_indexing
        shader_storage_buffer_array_dynamic_indexing shader_storage_image_array_dynamic_indexing
        shader_clip_distance shader_cull_distance shader_float64 shader_int64 shader_int16
        shader_resource_min_lod
    }
    on_request {
        full_draw_index_uint32 logic_op multi_draw_indirect draw_indirect_first_instance depth_clamp depth_bias_clamp
        fill_mode_non_solid depth_bounds wide_lines large_points alpha_to_one sampler_anisotropy
        texture_compression_etc2 texture_compression_astc_ldr texture_compression_bc pipeline_statistics_query
        shader_tessellation_and_geometry_point_size shader_resource_residency sparse_binding sparse_residency_buffer
        sparse_residency_image2_d sparse_residency_image3_d sparse_residency2_samples sparse_residency4_samples
        sparse_residency8_samples sparse_residency16_samples sparse_residency_aliased variable_multisample_rate
        inherited_queries
    }
    storage16: PhysicalDevice16BitStorageFeatures, c"VK_KHR_16bit_storage", Some(1) => {
        storage_buffer16_bit_access uniform_and_storage_buffer16_bit_access storage_push_constant16
        storage_input_output16
    }
    multiview: PhysicalDeviceMultiviewFeatures, c"VK_KHR_multiview", Some(1) => {
        multiview
    }
    pointers: PhysicalDeviceVariablePointersFeatures, c"VK_KHR_variable_pointers", Some(1) => {
        variable_pointers_storage_buffer variable_pointers
    }
    draw_parameters: PhysicalDeviceShaderDrawParametersFeatures, c"VK_KHR_shader_draw_parameters", Some(1) => {
        shader_draw_parameters
    }
    storage8: PhysicalDevice8BitStorageFeatures, c"VK_KHR_8bit_storage", Some(2) => {
        storage_buffer8_bit_access uniform_and_storage_buffer8_bit_access storage_push_constant8
    }
    atomic_int64: PhysicalDeviceShaderAtomicInt64Features, c"VK_KHR_shader_atomic_int64", Some(2) => {
        shader_buffer_int64_atomics shader_shared_int64_atomics
    }
    float16_int8: PhysicalDeviceShaderFloat16Int8Features, c"VK_KHR_shader_float16_int8", Some(2) => {
        shader_float16 shader_int8
    }
    indexing: PhysicalDeviceDescriptorIndexingFeatures, c"VK_EXT_descriptor_indexing", Some(2) => {
        shader_uniform_texel_buffer_array_dynamic_indexing shader_storage_texel_buffer_array_dynamic_indexing
        shader_uniform_buffer_array_non_uniform_indexing shader_sampled_image_array_non_uniform_indexing
        shader_storage_buffer_array_non_uniform_indexing shader_storage_image_array_non_uniform_indexing
        shader_uniform_texel_buffer_array_non_uniform_indexing
        shader_storage_texel_buffer_array_non_uniform_indexing runtime_descriptor_array
    }
    scalar_layout: PhysicalDeviceScalarBlockLayoutFeatures, c"VK_EXT_scalar_block_layout", Some(2) => {
        scalar_block_layout
    }
    uniform_layout: PhysicalDeviceUniformBufferStandardLayoutFeatures, c"VK_KHR_uniform_buffer_standard_layout", Some(2) => {
        uniform_buffer_standard_layout
    }
    subgroup_types: PhysicalDeviceShaderSubgroupExtendedTypesFeatures, c"VK_KHR_shader_subgroup_extended_types", Some(2) => {
        shader_subgroup_extended_types
    }
    memory_model: PhysicalDeviceVulkanMemoryModelFeatures, c"VK_KHR_vulkan_memory_model", Some(2) => {
        vulkan_memory_model vulkan_memory_model_device_scope
        vulkan_memory_model_availability_visibility_chains
    }
    demote: PhysicalDeviceShaderDemoteToHelperInvocationFeatures, c"VK_EXT_shader_demote_to_helper_invocation", Some(3) => {
        shader_demote_to_helper_invocation
    }
    terminate: PhysicalDeviceShaderTerminateInvocationFeatures, c"VK_KHR_shader_terminate_invocation", Some(3) => {
        shader_terminate_invocation
    }
    subgroup_size: PhysicalDeviceSubgroupSizeControlFeatures, c"VK_EXT_subgroup_size_control", Some(3) => {
        subgroup_size_control compute_full_subgroups
    }
    zero_workgroup: PhysicalDeviceZeroInitializeWorkgroupMemoryFeatures, c"VK_KHR_zero_initialize_workgroup_memory", Some(3) => {
        shader_zero_initialize_workgroup_memory
    }
    dot_product: PhysicalDeviceShaderIntegerDotProductFeatures, c"VK_KHR_shader_integer_dot_product", Some(3) => {
        shader_integer_dot_product
    }
    maintenance4: PhysicalDeviceMaintenance4Features, c"VK_KHR_maintenance4", Some(3) => {
        maintenance4
    }
    atomic_float: PhysicalDeviceShaderAtomicFloatFeaturesEXT, c"VK_EXT_shader_atomic_float", None => {
        shader_buffer_float32_atomics shader_buffer_float32_atomic_add shader_buffer_float64_atomics
        shader_buffer_float64_atomic_add shader_shared_float32_atomics shader_shared_float32_atomic_add
        shader_shared_float64_atomics shader_shared_float64_atomic_add shader_image_float32_atomics
        shader_image_float32_atomic_add
    }
    atomic_float2: PhysicalDeviceShaderAtomicFloat2FeaturesEXT, c"VK_EXT_shader_atomic_float2", None => {
        shader_buffer_float16_atomics shader_buffer_float16_atomic_add shader_buffer_float16_atomic_min_max
        shader_buffer_float32_atomic_min_max shader_buffer_float64_atomic_min_max
        shader_shared_float16_atomics shader_shared_float16_atomic_add shader_shared_float16_atomic_min_max
        shader_shared_float32_atomic_min_max shader_shared_float64_atomic_min_max
        shader_image_float32_atomic_min_max
    }
    image_int64: PhysicalDeviceShaderImageAtomicInt64FeaturesEXT, c"VK_EXT_shader_image_atomic_int64", None => {
        shader_image_int64_atomics
    }
    uniform_flow: PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR, c"VK_KHR_shader_subgroup_uniform_control_flow", None => {
        shader_subgroup_uniform_control_flow
    }
    reconvergence: PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR, c"VK_KHR_shader_maximal_reconvergence", None => {
        shader_maximal_reconvergence
    }
    quad_control: PhysicalDeviceShaderQuadControlFeaturesKHR, c"VK_KHR_shader_quad_control", None => {
        shader_quad_control
    }
    rotate: PhysicalDeviceShaderSubgroupRotateFeaturesKHR, c"VK_KHR_shader_subgroup_rotate", None => {
        shader_subgroup_rotate shader_subgroup_rotate_clustered
    }
    explicit_workgroup: PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR, c"VK_KHR_workgroup_memory_explicit_layout", None => {
        workgroup_memory_explicit_layout workgroup_memory_explicit_layout_scalar_block_layout
        workgroup_memory_explicit_layout8_bit_access workgroup_memory_explicit_layout16_bit_access
    }
    matrices: PhysicalDeviceCooperativeMatrixFeaturesKHR, c"VK_KHR_cooperative_matrix", None => {
        cooperative_matrix
    }
    interlock: PhysicalDeviceFragmentShaderInterlockFeaturesEXT, c"VK_EXT_fragment_shader_interlock", None => {
        fragment_shader_sample_interlock fragment_shader_pixel_interlock
    }
    early_and_late: PhysicalDeviceShaderEarlyAndLateFragmentTestsFeaturesAMD, c"VK_AMD_shader_early_and_late_fragment_tests", None => {
        shader_early_and_late_fragment_tests
    }
    advanced_blend: PhysicalDeviceBlendOperationAdvancedFeaturesEXT, c"VK_EXT_blend_operation_advanced", None => {
        advanced_blend_coherent_operations
    }
    zero_one: PhysicalDeviceDepthClampZeroOneFeaturesEXT, c"VK_EXT_depth_clamp_zero_one", None => {
        depth_clamp_zero_one
    }
    index8: PhysicalDeviceIndexTypeUint8FeaturesKHR, c"VK_EXT_index_type_uint8", None => {
        index_type_uint8
    }
    list_restart: PhysicalDevicePrimitiveTopologyListRestartFeaturesEXT, c"VK_EXT_primitive_topology_list_restart", None => {
        primitive_topology_list_restart
    }
    addresses: PhysicalDeviceBufferDeviceAddressFeatures, c"VK_KHR_buffer_device_address", Some(2) => {
        buffer_device_address
    }
    maintenance5: PhysicalDeviceMaintenance5FeaturesKHR, c"VK_KHR_maintenance5", None => {
        maintenance5
    }
    expect_assume: PhysicalDeviceShaderExpectAssumeFeaturesKHR, c"VK_KHR_shader_expect_assume", None => {
        shader_expect_assume
    }
    executables: PhysicalDevicePipelineExecutablePropertiesFeaturesKHR, c"VK_KHR_pipeline_executable_properties", None => {
        pipeline_executable_info
    }
    float_controls2: PhysicalDeviceShaderFloatControls2FeaturesKHR, c"VK_KHR_shader_float_controls2", None => {
        shader_float_controls2
    }
}
