//! Names the features, properties and limits of a device, as plans name them.

use ash::vk;

use super::features::{Features, vulkan_name};
use super::offer::Offer;
use super::{Instance, portability};
use crate::plan::{Feature, Stage, Support};

#[derive(Default)]
pub(super) struct MoreProperties {
    pub driver: vk::PhysicalDeviceDriverProperties<'static>,
    pub subgroup: vk::PhysicalDeviceSubgroupProperties<'static>,
    pub subgroup_size: vk::PhysicalDeviceSubgroupSizeControlProperties<'static>,
    pub portability: vk::PhysicalDevicePortabilitySubsetPropertiesKHR<'static>,
    floats: vk::PhysicalDeviceFloatControlsProperties<'static>,
    maintenance5: vk::PhysicalDeviceMaintenance5PropertiesKHR<'static>,
    blend: vk::PhysicalDeviceBlendOperationAdvancedPropertiesEXT<'static>,
}

macro_rules! named_booleans {
    ($structure:expr => $($field:ident)*) => {
        [$((stringify!($field), $structure.$field)),*]
            .into_iter()
            .map(|(name, value)| (vulkan_name(name), value == vk::TRUE))
    };
}

impl MoreProperties {
    pub(super) fn query(&mut self, instance: &Instance, raw: vk::PhysicalDevice, offer: &Offer) {
        let mut chain = vk::PhysicalDeviceProperties2::default().push_next(&mut self.subgroup);
        if offer.has(c"VK_KHR_driver_properties", Some(2)) {
            chain = chain.push_next(&mut self.driver);
        }
        if offer.has(c"VK_EXT_subgroup_size_control", Some(3)) {
            chain = chain.push_next(&mut self.subgroup_size);
        }
        if offer.has(c"VK_KHR_shader_float_controls", Some(2)) {
            chain = chain.push_next(&mut self.floats);
        }
        if offer.has(c"VK_KHR_maintenance5", None) {
            chain = chain.push_next(&mut self.maintenance5);
        }
        if offer.has(c"VK_EXT_blend_operation_advanced", None) {
            chain = chain.push_next(&mut self.blend);
        }
        if offer.has(portability::EXTENSION, None) {
            chain = chain.push_next(&mut self.portability);
        }
        // SAFETY: the device has Vulkan 1.1, and the chain holds only structures that it knows.
        unsafe { instance.raw.get_physical_device_properties2(raw, &mut chain) }
    }

    /// The properties that a device's description leaves out.
    pub(super) fn rarely_named(&self) -> Vec<(String, bool)> {
        use vk::ShaderStageFlags as Stages;
        let mut features: Vec<_> = named_booleans!(self.blend => advanced_blend_all_operations).collect();
        for (stage, name) in [
            (Stages::GEOMETRY, Feature::SubgroupsInGeometry),
            (Stages::TESSELLATION_CONTROL, Feature::SubgroupsInTessellationControl),
            (Stages::TESSELLATION_EVALUATION, Feature::SubgroupsInTessellationEvaluation),
        ] {
            features.push((name.to_string(), self.subgroup.supported_stages.contains(stage)));
        }
        for ([all, some], independence) in [
            ([Feature::DenormIndependenceAll, Feature::DenormIndependence32], self.floats.denorm_behavior_independence),
            (
                [Feature::RoundingIndependenceAll, Feature::RoundingIndependence32],
                self.floats.rounding_mode_independence,
            ),
        ] {
            features.push((all.to_string(), independence == vk::ShaderFloatControlsIndependence::ALL));
            features.push((some.to_string(), independence != vk::ShaderFloatControlsIndependence::NONE));
        }
        for stage in [Stage::Vertex, Stage::Fragment] {
            features.extend(self.sizes(stage));
        }
        features
    }

    /// Each subgroup size, and whether a shader can require it.
    fn sizes(&self, stage: Stage) -> impl Iterator<Item = (String, bool)> {
        let sizes = &self.subgroup_size;
        let can_require = sizes.required_subgroup_size_stages.contains(stage_flag(stage));
        let has = move |size| can_require && (sizes.min_subgroup_size..=sizes.max_subgroup_size).contains(&size);
        (0..8).map(move |power| (Feature::subgroup_size(1 << power, stage), has(1 << power)))
    }

    /// Each boolean property by name, and whether it holds.
    fn named(&self) -> Vec<(String, bool)> {
        use vk::SubgroupFeatureFlags as Operations;
        let mut features = Vec::new();
        for (operation, name) in [
            (Operations::BASIC, Feature::SubgroupBasic),
            (Operations::VOTE, Feature::SubgroupVote),
            (Operations::ARITHMETIC, Feature::SubgroupArithmetic),
            (Operations::BALLOT, Feature::SubgroupBallot),
            (Operations::SHUFFLE, Feature::SubgroupShuffle),
            (Operations::SHUFFLE_RELATIVE, Feature::SubgroupShuffleRelative),
            (Operations::CLUSTERED, Feature::SubgroupClustered),
            (Operations::QUAD, Feature::SubgroupQuad),
        ] {
            features.push((name.to_string(), self.subgroup.supported_operations.contains(operation)));
        }
        for stage in [Stage::Compute, Stage::Vertex, Stage::Fragment] {
            features.push((
                Feature::subgroups_in(stage).to_string(),
                self.subgroup.supported_stages.contains(stage_flag(stage)),
            ));
        }
        features.extend(self.sizes(Stage::Compute));
        features.extend(named_booleans!(self.subgroup => quad_operations_in_all_stages));
        features.extend(named_booleans!(self.maintenance5 =>
            early_fragment_multisample_coverage_after_sample_counting early_fragment_sample_mask_test_before_sample_counting));
        features.extend(named_booleans!(self.floats =>
            shader_signed_zero_inf_nan_preserve_float16 shader_signed_zero_inf_nan_preserve_float32
            shader_signed_zero_inf_nan_preserve_float64 shader_denorm_preserve_float16 shader_denorm_preserve_float32
            shader_denorm_preserve_float64 shader_denorm_flush_to_zero_float16 shader_denorm_flush_to_zero_float32
            shader_denorm_flush_to_zero_float64 shader_rounding_mode_rte_float16 shader_rounding_mode_rte_float32
            shader_rounding_mode_rte_float64 shader_rounding_mode_rtz_float16 shader_rounding_mode_rtz_float32
            shader_rounding_mode_rtz_float64));
        features
    }
}

/// Everything that a plan can need by name, and whether this device has it.
pub(super) fn named_features(
    mut features: Features,
    offer: &Offer,
    more: &MoreProperties,
    limits: &vk::PhysicalDeviceLimits,
) -> impl Iterator<Item = (String, bool)> {
    let versions = (0..=offer.minor_version).map(|minor| format!("Vulkan 1.{minor}"));
    let offered = offer.usable_extensions().chain(versions).map(|name| (name, true));
    let features: Vec<_> = features.fields().map(|(name, value)| (name, *value == vk::TRUE)).collect();
    features.into_iter().chain(offered).chain(more.named()).chain(named_booleans!(limits => standard_sample_locations))
}

pub(super) fn stage_flag(stage: Stage) -> vk::ShaderStageFlags {
    match stage {
        Stage::Compute => vk::ShaderStageFlags::COMPUTE,
        Stage::Vertex => vk::ShaderStageFlags::VERTEX,
        Stage::Fragment => vk::ShaderStageFlags::FRAGMENT,
    }
}

macro_rules! add {
    ($support:expr, $structure:expr => $($field:ident)*) => {
        $($support.limits.insert(vulkan_name(stringify!($field)), $structure.$field.into());)*
    };
}

/// Those that a device's description leaves out.
pub(super) fn add_rare_limits(limits: &vk::PhysicalDeviceLimits, more: &MoreProperties, support: &mut Support) {
    add!(support, limits => max_vertex_input_attributes max_vertex_input_bindings max_vertex_input_attribute_offset
        max_vertex_input_binding_stride max_fragment_dual_src_attachments
        max_descriptor_set_uniform_buffers_dynamic max_descriptor_set_storage_buffers_dynamic max_texel_offset
        max_texel_gather_offset max_clip_distances max_cull_distances max_combined_clip_and_cull_distances
        max_sample_mask_words);
    support.limits.insert("-minTexelOffset".into(), limits.min_texel_offset.unsigned_abs().into());
    support.limits.insert("-minTexelGatherOffset".into(), limits.min_texel_gather_offset.unsigned_abs().into());
    add!(support, more.blend => advanced_blend_max_color_attachments);
}

pub(super) fn add_limits(limits: &vk::PhysicalDeviceLimits, more: &MoreProperties, support: &mut Support) {
    add!(support, more.subgroup => subgroup_size);
    add!(support, more.subgroup_size => max_compute_workgroup_subgroups);
    // Zero without subgroup size control.
    if more.subgroup_size.min_subgroup_size > 0 {
        add!(support, more.subgroup_size => min_subgroup_size max_subgroup_size);
    }
    add!(support, limits => max_texel_buffer_elements max_uniform_buffer_range max_storage_buffer_range max_push_constants_size
        max_bound_descriptor_sets max_per_stage_descriptor_samplers max_per_stage_descriptor_uniform_buffers
        max_per_stage_descriptor_storage_buffers max_per_stage_descriptor_sampled_images
        max_per_stage_descriptor_storage_images max_per_stage_resources max_vertex_output_components
        max_fragment_input_components max_fragment_output_attachments max_fragment_combined_output_resources
        max_compute_shared_memory_size max_compute_work_group_invocations max_framebuffer_width
        max_framebuffer_height max_color_attachments sub_pixel_precision_bits);
    for axis in 0..3 {
        support
            .limits
            .insert(format!("maxComputeWorkGroupCount[{axis}]"), limits.max_compute_work_group_count[axis].into());
        support
            .limits
            .insert(format!("maxComputeWorkGroupSize[{axis}]"), limits.max_compute_work_group_size[axis].into());
    }
}

#[cfg(test)]
mod tests {
    use super::super::offer::switch;
    use super::*;

    #[test]
    fn a_plan_can_name_every_feature_that_the_engine_finds() {
        let (offer, more, limits) = (Offer::everything(), MoreProperties::default(), Default::default());
        let names = named_features(Features::default(), &offer, &more, &limits).map(|(name, _)| name);
        let (listed, on_request): (std::collections::BTreeSet<_>, _) = names.partition(|name| switch(name).is_none());
        assert_eq!(&listed, Feature::listed());
        // These change what a plan does, so they must not be on for every plan.
        assert!(
            [Feature::depthClamp, Feature::depthClampZeroOne, Feature::maintenance5]
                .iter()
                .all(|it| switch(it.name()).is_some())
        );
        for name in on_request.into_iter().chain(more.rarely_named().into_iter().map(|(name, _)| name)) {
            assert!(Feature::is_known(&name), "{name}");
        }
    }
}
