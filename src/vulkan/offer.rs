//! The extensions of a device: which it has, and which of them to enable.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::CStr;
use std::sync::LazyLock;

use super::features::{CORE_FIELDS, EXTENSION_FIELDS, FEATURE_EXTENSIONS, vulkan_name};
use crate::plan::Feature;

/// Extensions that plans can need and that have no feature structure, with the minor version of
/// Vulkan that promoted each to the core.
const PLAIN_EXTENSIONS: &[(&CStr, Option<u32>)] = &[
    (c"VK_KHR_shader_float_controls", Some(2)),
    (c"VK_KHR_spirv_1_4", Some(2)),
    (c"VK_KHR_shader_non_semantic_info", Some(3)),
    (c"VK_EXT_post_depth_coverage", None),
    (c"VK_EXT_shader_subgroup_ballot", None),
    (c"VK_EXT_shader_subgroup_vote", None),
    (c"VK_EXT_depth_range_unrestricted", None),
    (c"VK_EXT_shader_stencil_export", None),
    (c"VK_KHR_sampler_mirror_clamp_to_edge", None),
    (c"VK_GOOGLE_decorate_string", None),
    (c"VK_GOOGLE_hlsl_functionality1", None),
    (c"VK_GOOGLE_user_type", None),
];

/// Extensions that bring nothing to enable once they are in the core, where a driver need not list them.
const PROMOTED: &[(u32, &str)] = &[
    (
        1,
        "KHR_bind_memory2 KHR_dedicated_allocation KHR_descriptor_update_template KHR_device_group \
         KHR_device_group_creation KHR_external_fence_capabilities KHR_external_memory_capabilities \
         KHR_external_semaphore_capabilities KHR_get_memory_requirements2 KHR_get_physical_device_properties2 \
         KHR_maintenance1 KHR_maintenance2 KHR_maintenance3 KHR_relaxed_block_layout KHR_storage_buffer_storage_class",
    ),
    (2, "KHR_create_renderpass2 KHR_depth_stencil_resolve KHR_driver_properties KHR_image_format_list"),
    (3, "KHR_copy_commands2 KHR_format_feature_flags2"),
];

/// The features and extensions that are on only where a plan needs them, each with what comes on with it.
/// They are the unlisted ones: some of them change what other plans would do.
static ON_REQUEST: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| {
    let name = |extension: &CStr| extension.to_string_lossy().into_owned();
    let extensions = FEATURE_EXTENSIONS.iter().chain(PLAIN_EXTENSIONS).map(|(extension, _)| name(extension));
    let own = extensions.chain(CORE_FIELDS.iter().map(|field| vulkan_name(field)));
    let mut switches: BTreeMap<_, _> = own.map(|name| (name.clone(), name)).collect();
    for (extension, fields) in EXTENSION_FIELDS {
        switches.extend(fields.iter().map(|field| (vulkan_name(field), name(extension))));
    }
    switches.retain(|_, switch| !Feature::listed().contains(switch));
    switches
});

/// What must be switched on for a feature or extension, unless it is always on.
pub(super) fn switch(name: &str) -> Option<&'static str> {
    ON_REQUEST.get(name).map(String::as_str)
}

/// What a device offers, by version and by extension.
pub(super) struct Offer {
    pub minor_version: u32,
    pub extensions: BTreeSet<String>,
}

impl Offer {
    /// As if a device had everything.
    #[cfg(test)]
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

    pub fn promoted_extensions(&self) -> impl Iterator<Item = String> {
        let in_core = PROMOTED.iter().filter(|(since, _)| self.minor_version >= *since);
        in_core.flat_map(|(_, names)| names.split_whitespace()).map(|name| format!("VK_{name}"))
    }

    pub fn keeping(&self, is_wanted: impl Fn(&str) -> bool) -> Self {
        Self { extensions: self.extensions.iter().filter(|name| is_wanted(name)).cloned().collect(), ..*self }
    }

    pub fn extensions_to_enable(&self) -> impl Iterator<Item = &'static CStr> {
        self.usable().filter(|(_, since)| !self.is_core(*since)).map(|(name, _)| *name)
    }
}
