//! Hooks that add extensions which lavapipe lacks: pipeline executable properties, and the portability subset.

use std::ffi::{CStr, c_char};
use std::slice;

use ash::khr::{pipeline_executable_properties, portability_subset};
use ash::vk;

use crate::{find, real, setting};

fn extensions() -> Vec<&'static CStr> {
    let all = [("EXECUTABLES", pipeline_executable_properties::NAME), ("SUBSET", portability_subset::NAME)];
    all.into_iter().filter(|(variable, _)| setting(variable).is_some()).map(|(_, name)| name).collect()
}

/// Answers a call of Vulkan's two-call kind.
///
/// # Safety
/// `count` is valid, and `out` is null or has that many structures.
pub unsafe fn answer<T, I>(items: &[I], count: *mut u32, out: *mut T, fill: impl Fn(&mut T, &I)) -> vk::Result {
    // SAFETY: the caller's promise.
    unsafe {
        let room = if out.is_null() { items.len() } else { items.len().min(*count as usize) };
        if !out.is_null() {
            slice::from_raw_parts_mut(out, room).iter_mut().zip(items).for_each(|(out, item)| fill(out, item));
        }
        *count = room as u32;
        if room < items.len() { vk::Result::INCOMPLETE } else { vk::Result::SUCCESS }
    }
}

pub unsafe extern "system" fn enumerate_extensions(
    device: vk::PhysicalDevice,
    layer: *const c_char,
    count: *mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    let (mut all, mut len) = (vec![vk::ExtensionProperties::default(); 1024], 1024);
    let describe = |name| vk::ExtensionProperties::default().extension_name(name).unwrap().spec_version(1);
    // SAFETY: the type fits the name, `all` has `len` structures, and the rest is the caller's.
    unsafe {
        let enumerate = real::<vk::PFN_vkEnumerateDeviceExtensionProperties>("vkEnumerateDeviceExtensionProperties");
        enumerate(device, layer, &mut len, all.as_mut_ptr()).result().unwrap();
        all.truncate(len as usize);
        all.extend(extensions().into_iter().map(describe));
        answer(&all, count, out, |out, item| *out = *item)
    }
}

/// # Safety
/// `chain` is a valid chain of features.
pub unsafe fn add_features(chain: *mut vk::PhysicalDeviceFeatures2<'_>) {
    // SAFETY: the caller's promise.
    if let Some(features) = unsafe { find::<vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR, _>(chain) } {
        features.pipeline_executable_info = setting("EXECUTABLES").is_some().into();
    }
    // SAFETY: the same.
    if let Some(features) = unsafe { find::<vk::PhysicalDevicePortabilitySubsetFeaturesKHR, _>(chain) } {
        for feature in [
            &mut features.constant_alpha_color_blend_factors,
            &mut features.multisample_array_image,
            &mut features.mutable_comparison_samplers,
            &mut features.point_polygons,
            &mut features.separate_stencil_mask_ref,
            &mut features.shader_sample_rate_interpolation_functions,
            &mut features.triangle_fans,
            &mut features.vertex_attribute_access_beyond_stride,
        ] {
            *feature = (setting("SUBSET").as_deref() == Some("all")).into();
        }
    }
}

/// # Safety
/// `chain` is a valid chain of properties.
pub unsafe fn add_properties(chain: *mut vk::PhysicalDeviceProperties2<'_>) {
    // SAFETY: the caller's promise.
    if let Some(properties) = unsafe { find::<vk::PhysicalDevicePortabilitySubsetPropertiesKHR, _>(chain) } {
        properties.min_vertex_input_binding_stride_alignment = 4;
    }
}

/// Takes what was added out of a request, since the real driver would refuse it. Returns the other extensions.
///
/// # Safety
/// `info` is valid. vkassay's chain is a copy that it may lose.
pub unsafe fn remove(info: *const vk::DeviceCreateInfo<'_>) -> Vec<*const c_char> {
    // SAFETY: the caller's promise.
    unsafe {
        if let Some(features) = find::<vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR, _>(info.cast_mut()) {
            features.pipeline_executable_info = vk::FALSE;
        }
        let names = (0..(*info).enabled_extension_count as usize).map(|at| *(*info).pp_enabled_extension_names.add(at));
        names.filter(|&name| !extensions().contains(&CStr::from_ptr(name))).collect()
    }
}
