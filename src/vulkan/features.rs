//! The device features that shaders can need: one table, to query them and to enable them.

use std::collections::BTreeSet;
use std::ffi::CStr;

use ash::vk;
use heck::ToLowerCamelCase;

/// Extensions that shaders can need and that have no feature structure, with the minor version of
/// Vulkan that took each in.
const PLAIN_EXTENSIONS: &[(&CStr, Option<u32>)] = &[
    (c"VK_KHR_shader_float_controls", Some(2)),
    (c"VK_KHR_spirv_1_4", Some(2)),
    (c"VK_KHR_shader_non_semantic_info", Some(3)),
    (c"VK_EXT_post_depth_coverage", None),
    (c"VK_EXT_shader_subgroup_ballot", None),
    (c"VK_EXT_shader_subgroup_vote", None),
];

/// What a device offers, by version and by extension.
pub(super) struct Offer {
    pub minor_version: u32,
    pub extensions: BTreeSet<String>,
}

impl Offer {
    /// As if a device had everything.
    pub fn everything() -> Self {
        let extensions = FEATURE_EXTENSIONS.iter().chain(PLAIN_EXTENSIONS);
        Self { minor_version: 3, extensions: extensions.map(|(name, _)| name.to_string_lossy().into_owned()).collect() }
    }

    pub fn has(&self, extension: &CStr, core_since: Option<u32>) -> bool {
        self.is_core(core_since) || self.extensions.contains(extension.to_string_lossy().as_ref())
    }

    fn is_core(&self, since: Option<u32>) -> bool {
        since.is_some_and(|minor| self.minor_version >= minor)
    }

    fn usable(&self) -> impl Iterator<Item = &(&'static CStr, Option<u32>)> {
        FEATURE_EXTENSIONS.iter().chain(PLAIN_EXTENSIONS).filter(|(name, since)| self.has(name, *since))
    }

    /// The extensions that plans can rely on, whether as themselves or as part of the core.
    pub fn usable_extensions(&self) -> impl Iterator<Item = String> {
        self.usable().map(|(name, _)| name.to_string_lossy().into_owned())
    }

    pub fn extensions_to_enable(&self) -> impl Iterator<Item = &'static CStr> {
        self.usable().filter(|(_, since)| !self.is_core(*since)).map(|(name, _)| *name)
    }
}

macro_rules! features {
    (core { $($core:ident)* } $($group:ident: $structure:ident, $extension:literal, $since:expr => { $($field:ident)* })*) => {
        const FEATURE_EXTENSIONS: &[(&CStr, Option<u32>)] = &[$(($extension, $since)),*];

        /// Only the features in the table are ever true, and no `p_next` is ever set.
        #[derive(Clone, Copy, Default)]
        pub(super) struct Features {
            pub core: vk::PhysicalDeviceFeatures,
            $(pub $group: vk::$structure<'static>,)*
        }

        impl Features {
            /// Lends a chain of the structures that the device knows. It works on a copy, so that no
            /// pointer outlives the call, and returns that copy's values.
            pub fn chained<T>(mut self, offer: &Offer, call: impl FnOnce(&mut vk::PhysicalDeviceFeatures2<'_>) -> T) -> (Self, T) {
                let mut chain = vk::PhysicalDeviceFeatures2::default().features(self.core);
                $(if offer.has($extension, $since) {
                    chain = chain.push_next(&mut self.$group);
                })*
                let result = call(&mut chain);
                let mut values = Self::default();
                $(values.core.$core = chain.features.$core;)*
                $($(values.$group.$field = self.$group.$field;)*)*
                (values, result)
            }

            /// Each feature by Vulkan's name, and whether it is on.
            pub fn named(&self) -> impl Iterator<Item = (String, bool)> {
                [$((stringify!($core), self.core.$core),)* $($((stringify!($field), self.$group.$field),)*)*]
                    .into_iter()
                    .map(|(name, value)| (name.to_lower_camel_case(), value == vk::TRUE))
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
    interlock: PhysicalDeviceFragmentShaderInterlockFeaturesEXT, c"VK_EXT_fragment_shader_interlock", None => {
        fragment_shader_sample_interlock fragment_shader_pixel_interlock
    }
}
