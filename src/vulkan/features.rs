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
    (
        core { $($core:ident)* }
        vulkan12 { $($part:ident: $part_structure:ident, $part_extension:literal => { $($part_field:ident)* })* }
        $($group:ident: $structure:ident, $extension:literal, $since:expr => { $($field:ident)* })*
    ) => {
        pub(super) const FEATURE_EXTENSIONS: &[(&CStr, Option<u32>)] =
            &[$(($part_extension, Some(2)),)* $(($extension, $since),)*];
        pub(super) const EXTENSION_FIELDS: &[(&CStr, &[&str])] =
            &[$(($part_extension, &[$(stringify!($part_field)),*]),)* $(($extension, &[$(stringify!($field)),*]),)*];
        pub(super) const CORE_FIELDS: &[&str] = &[$(stringify!($core),)* "subgroup_broadcast_dynamic_id"];

        /// Only the features in the table are ever true, and no `p_next` is ever set.
        #[derive(Clone, Copy, Default)]
        pub(super) struct Features {
            pub core: vk::PhysicalDeviceFeatures,
            /// No extension has it.
            subgroup_broadcast_dynamic_id: vk::Bool32,
            $(pub $part: vk::$part_structure<'static>,)*
            $(pub $group: vk::$structure<'static>,)*
        }

        impl Features {
            /// Lends a chain of the structures that the device knows. It works on a copy, so that no
            /// pointer outlives the call, and returns that copy's values.
            pub fn chained<T>(mut self, offer: &Offer, purpose: Chain, call: impl FnOnce(&mut vk::PhysicalDeviceFeatures2<'_>) -> T) -> (Self, T) {
                let is_wanted = |values: &[vk::Bool32]| purpose == Chain::Query || values.contains(&vk::TRUE);
                let mut chain = vk::PhysicalDeviceFeatures2::default().features(self.core);
                let mut vulkan12 = vk::PhysicalDeviceVulkan12Features {
                    subgroup_broadcast_dynamic_id: self.subgroup_broadcast_dynamic_id,
                    // Beside this structure, the extension is allowed only with its feature.
                    sampler_mirror_clamp_to_edge: offer.has(c"VK_KHR_sampler_mirror_clamp_to_edge", None).into(),
                    $($($part_field: self.$part.$part_field,)*)*
                    ..Default::default()
                };
                // A device cannot be created with both this structure and those that were promoted into it.
                if offer.minor_version >= 2 {
                    chain = chain.push_next(&mut vulkan12);
                } else {
                    $(if offer.has($part_extension, None) && is_wanted(&[$(self.$part.$part_field),*]) {
                        chain = chain.push_next(&mut self.$part);
                    })*
                }
                $(if offer.has($extension, $since) && is_wanted(&[$(self.$group.$field),*]) {
                    chain = chain.push_next(&mut self.$group);
                })*
                let result = call(&mut chain);
                let mut values = Self::default();
                $(values.core.$core = chain.features.$core;)*
                values.subgroup_broadcast_dynamic_id = vulkan12.subgroup_broadcast_dynamic_id;
                $($(values.$part.$part_field = vulkan12.$part_field | self.$part.$part_field;)*)*
                $($(values.$group.$field = self.$group.$field;)*)*
                (values, result)
            }

            /// Each feature by Vulkan's name.
            pub fn fields(&mut self) -> impl Iterator<Item = (String, &mut vk::Bool32)> {
                let fields = [
                    $((stringify!($core), &mut self.core.$core),)*
                    ("subgroup_broadcast_dynamic_id", &mut self.subgroup_broadcast_dynamic_id),
                    $($((stringify!($part_field), &mut self.$part.$part_field),)*)*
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
        full_draw_index_uint32 logic_op multi_draw_indirect draw_indirect_first_instance depth_clamp depth_bias_clamp
        fill_mode_non_solid depth_bounds wide_lines large_points alpha_to_one sampler_anisotropy
        texture_compression_etc2 texture_compression_astc_ldr texture_compression_bc pipeline_statistics_query
        shader_tessellation_and_geometry_point_size shader_resource_residency sparse_binding sparse_residency_buffer
        sparse_residency_image2_d sparse_residency_image3_d sparse_residency2_samples sparse_residency4_samples
        sparse_residency8_samples sparse_residency16_samples sparse_residency_aliased variable_multisample_rate
        inherited_queries
    }
    vulkan12 {
        storage8: PhysicalDevice8BitStorageFeatures, c"VK_KHR_8bit_storage" => {
            storage_buffer8_bit_access uniform_and_storage_buffer8_bit_access storage_push_constant8
        }
        atomic_int64: PhysicalDeviceShaderAtomicInt64Features, c"VK_KHR_shader_atomic_int64" => {
            shader_buffer_int64_atomics shader_shared_int64_atomics
        }
        float16_int8: PhysicalDeviceShaderFloat16Int8Features, c"VK_KHR_shader_float16_int8" => {
            shader_float16 shader_int8
        }
        indexing: PhysicalDeviceDescriptorIndexingFeatures, c"VK_EXT_descriptor_indexing" => {
            shader_uniform_texel_buffer_array_dynamic_indexing shader_storage_texel_buffer_array_dynamic_indexing
            shader_uniform_buffer_array_non_uniform_indexing shader_sampled_image_array_non_uniform_indexing
            shader_storage_buffer_array_non_uniform_indexing shader_storage_image_array_non_uniform_indexing
            shader_uniform_texel_buffer_array_non_uniform_indexing
            shader_storage_texel_buffer_array_non_uniform_indexing runtime_descriptor_array
        }
        scalar_layout: PhysicalDeviceScalarBlockLayoutFeatures, c"VK_EXT_scalar_block_layout" => {
            scalar_block_layout
        }
        uniform_layout: PhysicalDeviceUniformBufferStandardLayoutFeatures, c"VK_KHR_uniform_buffer_standard_layout" => {
            uniform_buffer_standard_layout
        }
        subgroup_types: PhysicalDeviceShaderSubgroupExtendedTypesFeatures, c"VK_KHR_shader_subgroup_extended_types" => {
            shader_subgroup_extended_types
        }
        memory_model: PhysicalDeviceVulkanMemoryModelFeatures, c"VK_KHR_vulkan_memory_model" => {
            vulkan_memory_model vulkan_memory_model_device_scope
            vulkan_memory_model_availability_visibility_chains
        }
        addresses: PhysicalDeviceBufferDeviceAddressFeatures, c"VK_KHR_buffer_device_address" => {
            buffer_device_address
        }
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
    portability: PhysicalDevicePortabilitySubsetFeaturesKHR, c"VK_KHR_portability_subset", None => {
        constant_alpha_color_blend_factors multisample_array_image mutable_comparison_samplers point_polygons
        separate_stencil_mask_ref shader_sample_rate_interpolation_functions triangle_fans
        vertex_attribute_access_beyond_stride
    }
}
