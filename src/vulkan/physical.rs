//! Describes the physical devices.

use std::collections::BTreeSet;
use std::ffi::CStr;
use std::fmt;

use ash::vk;
use serde::{Deserialize, Serialize};

use super::features::{Chain, Features};
use super::instance::API_VERSION;
use super::offer::{Offer, switch};
use super::properties::{MoreProperties, add_limits, add_rare_limits, named_features};
use super::{Called, Error, Instance, portability};
use crate::plan::{Feature, SubgroupSize, Support};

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

    pub fn is_cpu(self) -> bool {
        matches!(self, Self::Software | Self::Reference)
    }
}

/// The shaders that a driver is known to turn into machine code only when they are first used.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Deferral {
    All,
    Graphics,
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
    pub deferral: Option<Deferral>,
    /// What every plan runs under.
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
    /// Of vertex data. Only a portability subset has one.
    pub stride_alignment: Option<u32>,
    /// `info.support`, and all that a plan can have by asking for it.
    pub offered: Support,
    /// The device's extensions that the validation layers are too old for.
    pub past_layers: BTreeSet<String>,
}

impl Physical {
    pub fn required_size(&self, size: SubgroupSize) -> Option<u32> {
        match size {
            SubgroupSize::Min => Some(self.offered.limit("minSubgroupSize") as u32),
            SubgroupSize::Max => Some(self.offered.limit("maxSubgroupSize") as u32),
            _ => size.exact(),
        }
    }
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
        let names = extensions.iter().map(|extension| text(extension.extension_name_as_c_str()));
        let (extensions, past_layers) = names.partition(|name| self.can_use(name));
        let offer = Offer { minor_version: vk::api_version_minor(properties.api_version.min(API_VERSION)), extensions };

        let mut features = Features::default();
        let mut more = MoreProperties::default();
        if offer.minor_version >= 1 {
            // SAFETY: the device has Vulkan 1.1, and the chain holds only structures that it knows.
            (features, ()) = features
                .chained(&offer, Chain::Query, |chain| unsafe { self.raw.get_physical_device_features2(raw, chain) });
            more.query(self, raw, &offer);
        }

        let present = named_features(features, &offer, &more, &properties.limits).filter(|(_, has)| *has);
        let mut support = Support { features: present.map(|(name, _)| name).collect(), ..Support::default() };
        add_limits(&properties.limits, &more, &mut support);
        let mut offered = support.clone();
        support.features.retain(|name| switch(name).is_none());
        offered.features.extend(more.rarely_named().into_iter().filter(|(_, has)| *has).map(|(name, _)| name));
        offered.features.extend(offer.promoted_extensions().chain(offer.extensions.iter().cloned()));
        let is_subset = offer.has(portability::EXTENSION, None);
        if !is_subset {
            offered.features.extend(portability::features());
        }
        if offered.has(Feature::cooperativeMatrix.name()) {
            offered.features.extend(self.matrix_features(raw));
        }
        add_rare_limits(&properties.limits, &more, &mut offered);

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
            deferral: match more.driver.driver_id {
                vk::DriverId::MESA_LLVMPIPE => Some(Deferral::All),
                vk::DriverId::GOOGLE_SWIFTSHADER => Some(Deferral::Graphics),
                _ => None,
            },
            support,
        };
        let stride_alignment = is_subset.then_some(more.portability.min_vertex_input_binding_stride_alignment);
        Ok(Physical { raw, info, offer, features, limits: properties.limits, stride_alignment, offered, past_layers })
    }
}

pub(super) fn text<E>(string: Result<&CStr, E>) -> String {
    string.unwrap_or_default().to_string_lossy().into_owned()
}

fn dotted(version: u32) -> String {
    format!("{}.{}.{}", vk::api_version_major(version), vk::api_version_minor(version), vk::api_version_patch(version))
}
