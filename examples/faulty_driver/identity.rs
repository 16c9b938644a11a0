//! Hooks that change what the device says it is.

use std::ffi::CString;

use ash::vk;

use crate::{real, setting};

fn disguise(properties: &mut vk::PhysicalDeviceProperties) {
    if setting("DISCRETE").is_some() {
        properties.device_type = vk::PhysicalDeviceType::DISCRETE_GPU;
    }
    if let Some(bytes) = setting("ALIGNMENT") {
        properties.limits.min_storage_buffer_offset_alignment = bytes.parse().unwrap();
    }
}

fn hide(features: &mut vk::PhysicalDeviceFeatures) {
    for name in setting("HIDE").iter().flat_map(|names| names.split(',')) {
        *match name {
            "fragmentStoresAndAtomics" => &mut features.fragment_stores_and_atomics,
            "vertexPipelineStoresAndAtomics" => &mut features.vertex_pipeline_stores_and_atomics,
            "shaderInt64" => &mut features.shader_int64,
            "shaderFloat64" => &mut features.shader_float64,
            _ => panic!("FAULTY_DRIVER_HIDE cannot hide {name}"),
        } = vk::FALSE;
    }
}

pub unsafe extern "system" fn get_properties(device: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceProperties) {
    // SAFETY: the type fits the name, and Vulkan requires `out` to be valid.
    unsafe {
        real::<vk::PFN_vkGetPhysicalDeviceProperties>("vkGetPhysicalDeviceProperties")(device, out);
        disguise(&mut *out);
    }
}

pub unsafe extern "system" fn get_properties2(device: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceProperties2<'_>) {
    // SAFETY: the type fits the name, and Vulkan requires `out` to be a valid chain, each link of the type it states.
    unsafe {
        real::<vk::PFN_vkGetPhysicalDeviceProperties2>("vkGetPhysicalDeviceProperties2")(device, out);
        disguise(&mut (*out).properties);
        let Some(version) = setting("VERSION") else { return };
        let mut link = out.cast::<vk::BaseOutStructure<'_>>();
        while !link.is_null() {
            if (*link).s_type == vk::StructureType::PHYSICAL_DEVICE_DRIVER_PROPERTIES {
                let driver = link.cast::<vk::PhysicalDeviceDriverProperties<'_>>();
                *driver = (*driver).driver_info(&CString::new(version.as_str()).unwrap()).unwrap();
            }
            link = (*link).p_next;
        }
    }
}

pub unsafe extern "system" fn get_features(device: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceFeatures) {
    // SAFETY: the type fits the name, and Vulkan requires `out` to be valid.
    unsafe {
        real::<vk::PFN_vkGetPhysicalDeviceFeatures>("vkGetPhysicalDeviceFeatures")(device, out);
        hide(&mut *out);
    }
}

pub unsafe extern "system" fn get_features2(device: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceFeatures2<'_>) {
    // SAFETY: the type fits the name, and Vulkan requires `out` to be valid.
    unsafe {
        real::<vk::PFN_vkGetPhysicalDeviceFeatures2>("vkGetPhysicalDeviceFeatures2")(device, out);
        hide(&mut (*out).features);
    }
}
