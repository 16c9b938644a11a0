//! Describes the physical devices.

use std::collections::BTreeSet;
use std::ffi::CStr;
use std::fmt;

use ash::vk;
use heck::ToLowerCamelCase;
use serde::{Deserialize, Serialize};

use super::features::{Features, Offer};
use super::instance::API_VERSION;
use super::{Called, Error, Instance};
use crate::plan::{Stage, Support};

const NVIDIA: u32 = 0x10de;

/// From the most to the least preferred.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DeviceKind {
    Discrete,
    Integrated,
    Virtual,
    Other,
    Software,
    /// vkassay's own interpreter, which no Vulkan instance lists.
    Reference,
}

impl DeviceKind {
    pub fn is_hardware(self) -> bool {
        self <= Self::Virtual
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeviceInfo {
    pub index: usize,
    pub name: String,
    pub kind: DeviceKind,
    pub vulkan: String,
    pub driver_name: String,
    /// As the driver words it, such as `Mesa 22.3.6 (LLVM 15.0.6)`.
    pub driver_version: String,
    pub support: Support,
}

impl DeviceInfo {
    pub fn driver(&self) -> String {
        format!("{} {}", self.driver_name, self.driver_version)
    }
}

impl fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.kind == DeviceKind::Reference {
            return write!(f, "{} [SPIR-V interpreter, {}]", self.name, self.driver());
        }
        let kind = format!("{:?}", self.kind).to_lowercase();
        write!(f, "{}: {} [{kind}, Vulkan {}, {}]", self.index, self.name, self.vulkan, self.driver())
    }
}

pub(super) struct Physical {
    pub raw: vk::PhysicalDevice,
    pub info: DeviceInfo,
    pub offer: Offer,
    pub features: Features,
    pub limits: vk::PhysicalDeviceLimits,
}

impl Instance {
    pub fn devices(&self) -> Result<Vec<DeviceInfo>, Error> {
        let devices = self.physical_devices()?.into_iter().enumerate();
        devices.map(|(index, raw)| Ok(self.describe(index, raw)?.info)).collect()
    }

    pub(super) fn describe(&self, index: usize, raw: vk::PhysicalDevice) -> Result<Physical, Error> {
        // SAFETY: `raw` was enumerated from this instance.
        let (properties, extensions) = unsafe {
            (self.raw.get_physical_device_properties(raw), self.raw.enumerate_device_extension_properties(raw))
        };
        let extensions = extensions.called("vkEnumerateDeviceExtensionProperties")?;
        let offer = Offer {
            minor_version: vk::api_version_minor(properties.api_version.min(API_VERSION)),
            extensions: extensions
                .iter()
                .map(|extension| text(extension.extension_name_as_c_str()))
                .filter(|name| self.can_use(name))
                .collect(),
        };

        let mut features = Features::default();
        let mut more = MoreProperties::default();
        if offer.minor_version >= 1 {
            // SAFETY: the device has Vulkan 1.1, and the chain holds only structures that it knows.
            (features, ()) =
                features.chained(&offer, |chain| unsafe { self.raw.get_physical_device_features2(raw, chain) });
            more.query(self, raw, &offer);
        }

        let present = named_features(&features, &offer, &more, &properties.limits).filter(|(_, has)| *has);
        let mut support = Support { features: present.map(|(name, _)| name).collect(), ..Support::default() };
        support.limits.insert("subgroupSize".into(), more.subgroup.subgroup_size.into());
        support
            .limits
            .insert("maxComputeWorkgroupSubgroups".into(), more.subgroup_size.max_compute_workgroup_subgroups.into());
        add_limits(&properties.limits, &mut support);

        let info = DeviceInfo {
            index,
            name: text(properties.device_name_as_c_str()),
            kind: match properties.device_type {
                vk::PhysicalDeviceType::DISCRETE_GPU => DeviceKind::Discrete,
                vk::PhysicalDeviceType::INTEGRATED_GPU => DeviceKind::Integrated,
                vk::PhysicalDeviceType::VIRTUAL_GPU => DeviceKind::Virtual,
                vk::PhysicalDeviceType::CPU => DeviceKind::Software,
                _ => DeviceKind::Other,
            },
            vulkan: dotted(properties.api_version),
            driver_name: text(more.driver.driver_name_as_c_str()),
            driver_version: match text(more.driver.driver_info_as_c_str()) {
                info if !info.is_empty() => info,
                _ if properties.vendor_id == NVIDIA => format!("{:#x}", properties.driver_version),
                _ => dotted(properties.driver_version),
            },
            support,
        };
        Ok(Physical { raw, info, offer, features, limits: properties.limits })
    }
}

fn text<E>(string: Result<&CStr, E>) -> String {
    string.unwrap_or_default().to_string_lossy().into_owned()
}

fn dotted(version: u32) -> String {
    format!("{}.{}.{}", vk::api_version_major(version), vk::api_version_minor(version), vk::api_version_patch(version))
}

#[derive(Default)]
struct MoreProperties {
    driver: vk::PhysicalDeviceDriverProperties<'static>,
    subgroup: vk::PhysicalDeviceSubgroupProperties<'static>,
    subgroup_size: vk::PhysicalDeviceSubgroupSizeControlProperties<'static>,
    floats: vk::PhysicalDeviceFloatControlsProperties<'static>,
    maintenance5: vk::PhysicalDeviceMaintenance5PropertiesKHR<'static>,
}

macro_rules! named_booleans {
    ($structure:expr => $($field:ident)*) => {
        [$((stringify!($field), $structure.$field)),*]
            .into_iter()
            .map(|(name, value)| (name.to_lower_camel_case().replace("Rte", "RTE").replace("Rtz", "RTZ"), value == vk::TRUE))
    };
}

impl MoreProperties {
    fn query(&mut self, instance: &Instance, raw: vk::PhysicalDevice, offer: &Offer) {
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
        // SAFETY: the device has Vulkan 1.1, and the chain holds only structures that it knows.
        unsafe { instance.raw.get_physical_device_properties2(raw, &mut chain) }
    }

    /// Each boolean property by name, and whether it holds.
    fn named(&self) -> Vec<(String, bool)> {
        use vk::SubgroupFeatureFlags as Operations;
        let mut features = Vec::new();
        for (operation, name) in [
            (Operations::BASIC, "basic"),
            (Operations::VOTE, "vote"),
            (Operations::ARITHMETIC, "arithmetic"),
            (Operations::BALLOT, "ballot"),
            (Operations::SHUFFLE, "shuffle"),
            (Operations::SHUFFLE_RELATIVE, "relative shuffle"),
            (Operations::CLUSTERED, "clustered"),
            (Operations::QUAD, "quad"),
        ] {
            features
                .push((format!("subgroup {name} operations"), self.subgroup.supported_operations.contains(operation)));
        }
        for stage in [Stage::Compute, Stage::Vertex, Stage::Fragment] {
            features.push((
                format!("subgroups in {stage} shaders"),
                self.subgroup.supported_stages.contains(stage_flag(stage)),
            ));
        }
        let sizes = &self.subgroup_size;
        let can_require = sizes.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE);
        for size in (0..8).map(|power| 1 << power) {
            features.push((
                format!("subgroup size {size}"),
                can_require && (sizes.min_subgroup_size..=sizes.max_subgroup_size).contains(&size),
            ));
        }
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
fn named_features(
    features: &Features,
    offer: &Offer,
    more: &MoreProperties,
    limits: &vk::PhysicalDeviceLimits,
) -> impl Iterator<Item = (String, bool)> {
    let versions = (0..=offer.minor_version).map(|minor| format!("Vulkan 1.{minor}"));
    let offered = offer.usable_extensions().chain(versions).map(|name| (name, true));
    features.named().chain(offered).chain(more.named()).chain(named_booleans!(limits => standard_sample_locations))
}

/// The names that a device can be found to have. This loads no driver.
pub fn known_features() -> BTreeSet<String> {
    named_features(&Features::default(), &Offer::everything(), &MoreProperties::default(), &Default::default())
        .map(|(name, _)| name)
        .collect()
}

pub(super) fn stage_flag(stage: Stage) -> vk::ShaderStageFlags {
    match stage {
        Stage::Compute => vk::ShaderStageFlags::COMPUTE,
        Stage::Vertex => vk::ShaderStageFlags::VERTEX,
        Stage::Fragment => vk::ShaderStageFlags::FRAGMENT,
    }
}

fn add_limits(limits: &vk::PhysicalDeviceLimits, support: &mut Support) {
    macro_rules! add {
        ($($field:ident)*) => { $(support.limits.insert(stringify!($field).to_lower_camel_case(), limits.$field.into());)* };
    }
    add!(max_texel_buffer_elements max_uniform_buffer_range max_storage_buffer_range max_push_constants_size
        max_bound_descriptor_sets max_per_stage_descriptor_samplers max_per_stage_descriptor_uniform_buffers
        max_per_stage_descriptor_storage_buffers max_per_stage_descriptor_sampled_images
        max_per_stage_descriptor_storage_images max_per_stage_resources max_vertex_output_components
        max_fragment_input_components max_fragment_output_attachments max_fragment_combined_output_resources
        max_compute_shared_memory_size max_compute_work_group_invocations max_framebuffer_width
        max_framebuffer_height max_color_attachments);
    for axis in 0..3 {
        support
            .limits
            .insert(format!("maxComputeWorkGroupCount[{axis}]"), limits.max_compute_work_group_count[axis].into());
        support
            .limits
            .insert(format!("maxComputeWorkGroupSize[{axis}]"), limits.max_compute_work_group_size[axis].into());
    }
}
