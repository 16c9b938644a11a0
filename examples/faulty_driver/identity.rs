//! Hooks that change what the device says it is.

use std::ffi::CString;

use ash::vk;

use crate::{additions, find, real, setting};

fn disguise(properties: &mut vk::PhysicalDeviceProperties) {
    if setting("DISCRETE").is_some() {
        properties.device_type = vk::PhysicalDeviceType::DISCRETE_GPU;
    }
    if let Some(bytes) = setting("ALIGNMENT") {
        properties.limits.min_storage_buffer_offset_alignment = bytes.parse().unwrap();
    }
    if let Some(bits) = setting("SUBPIXEL_BITS") {
        properties.limits.sub_pixel_precision_bits = bits.parse().unwrap();
    }
    if let Some(minor) = setting("MINOR_VERSION") {
        properties.api_version = vk::make_api_version(0, 1, minor.parse().unwrap(), 0);
    }
}

fn hide<const N: usize>(features: [(&str, &mut vk::Bool32); N]) {
    let hidden = setting("HIDE").unwrap_or_default();
    for (_, feature) in features.into_iter().filter(|(name, _)| hidden.split(',').any(|it| it == *name)) {
        *feature = vk::FALSE;
    }
}

fn hide_core(features: &mut vk::PhysicalDeviceFeatures) {
    hide([
        ("fragmentStoresAndAtomics", &mut features.fragment_stores_and_atomics),
        ("vertexPipelineStoresAndAtomics", &mut features.vertex_pipeline_stores_and_atomics),
        ("shaderInt64", &mut features.shader_int64),
        ("shaderFloat64", &mut features.shader_float64),
        ("largePoints", &mut features.large_points),
    ]);
}

pub unsafe extern "system" fn get_properties(device: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceProperties) {
    // SAFETY: the type fits the name, and Vulkan requires `out` to be valid.
    unsafe {
        real::<vk::PFN_vkGetPhysicalDeviceProperties>("vkGetPhysicalDeviceProperties")(device, out);
        disguise(&mut *out);
    }
}

pub unsafe extern "system" fn get_properties2(device: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceProperties2<'_>) {
    // SAFETY: the type fits the name, and Vulkan requires `out` to be a valid chain.
    unsafe {
        real::<vk::PFN_vkGetPhysicalDeviceProperties2>("vkGetPhysicalDeviceProperties2")(device, out);
        disguise(&mut (*out).properties);
        additions::add_properties(out);
        if let Some((driver, version)) = find::<vk::PhysicalDeviceDriverProperties, _>(out).zip(setting("VERSION")) {
            *driver = driver.driver_info(&CString::new(version).unwrap()).unwrap();
        }
    }
}

pub unsafe extern "system" fn get_features(device: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceFeatures) {
    // SAFETY: the type fits the name, and Vulkan requires `out` to be valid.
    unsafe {
        real::<vk::PFN_vkGetPhysicalDeviceFeatures>("vkGetPhysicalDeviceFeatures")(device, out);
        hide_core(&mut *out);
    }
}

pub unsafe extern "system" fn get_features2(device: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceFeatures2<'_>) {
    // SAFETY: the type fits the name, and Vulkan requires `out` to be a valid chain.
    unsafe {
        real::<vk::PFN_vkGetPhysicalDeviceFeatures2>("vkGetPhysicalDeviceFeatures2")(device, out);
        hide_core(&mut (*out).features);
        additions::add_features(out);
        if let Some(features) = find::<vk::PhysicalDeviceVulkan12Features, _>(out) {
            hide([
                ("subgroupBroadcastDynamicId", &mut features.subgroup_broadcast_dynamic_id),
                ("vulkanMemoryModelDeviceScope", &mut features.vulkan_memory_model_device_scope),
            ]);
        }
        if let Some(features) = find::<vk::PhysicalDeviceMaintenance4Features, _>(out) {
            hide([("maintenance4", &mut features.maintenance4)]);
        }
    }
}
