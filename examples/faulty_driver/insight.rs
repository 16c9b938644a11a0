//! Hooks for what debuggers use: `VK_KHR_pipeline_executable_properties`, which lavapipe lacks, and debug names.

use std::ffi::{CStr, c_char};
use std::{ptr, slice};

use ash::khr::pipeline_executable_properties::NAME;
use ash::vk;

use crate::{identity, real, setting, shared, work};

/// Our function `name`, where the real driver need not have one.
pub fn addition(name: &str) -> Option<*const ()> {
    setting("EXECUTABLES")?;
    Some(match name {
        "vkGetPipelineExecutableProperties" => get_properties as _,
        "vkGetPipelineExecutableStatistics" => get_statistics as _,
        "vkGetPipelineExecutableInternalRepresentations" => get_representations as _,
        _ => return None,
    })
}

/// Our hook for the real driver's function `name`.
pub fn hook(name: &str) -> Option<*const ()> {
    let (has_executables, logs_names) = (setting("EXECUTABLES").is_some(), setting("LOG_NAMES").is_some());
    Some(match name {
        "vkEnumerateDeviceExtensionProperties" if has_executables => enumerate_extensions as _,
        "vkGetPhysicalDeviceFeatures2" if has_executables => get_features2 as _,
        "vkCreateDevice" if has_executables => create_device as _,
        "vkSetDebugUtilsObjectNameEXT" if logs_names => set_name as _,
        "vkCmdBeginDebugUtilsLabelEXT" if logs_names || setting("FATAL_LABEL").is_some() => begin_label as _,
        _ => return None,
    })
}

/// Answers a call of Vulkan's two-call kind.
///
/// # Safety
/// `count` is valid, and `out` is null or has that many structures.
unsafe fn answer<T, I>(items: &[I], count: *mut u32, out: *mut T, fill: impl Fn(&mut T, &I)) -> vk::Result {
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

unsafe extern "system" fn enumerate_extensions(
    device: vk::PhysicalDevice,
    layer: *const c_char,
    count: *mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    let (mut all, mut len) = (vec![vk::ExtensionProperties::default(); 1024], 1024);
    // SAFETY: the type fits the name, `all` has `len` structures, and the rest is the caller's.
    unsafe {
        let enumerate = real::<vk::PFN_vkEnumerateDeviceExtensionProperties>("vkEnumerateDeviceExtensionProperties");
        enumerate(device, layer, &mut len, all.as_mut_ptr()).result().unwrap();
        all.truncate(len as usize);
        all.push(vk::ExtensionProperties::default().extension_name(NAME).unwrap().spec_version(1));
        answer(&all, count, out, |out, item| *out = *item)
    }
}

unsafe extern "system" fn get_features2(device: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceFeatures2<'_>) {
    // SAFETY: Vulkan requires `out` to be a valid chain, each link of the type it states.
    unsafe {
        identity::get_features2(device, out);
        let mut link = out.cast::<vk::BaseOutStructure<'_>>();
        while !link.is_null() {
            if (*link).s_type == vk::StructureType::PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR {
                (*link.cast::<vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR<'_>>())
                    .pipeline_executable_info = vk::TRUE;
            }
            link = (*link).p_next;
        }
    }
}

/// Keeps the extension and its feature from the real driver, which would refuse them.
unsafe extern "system" fn create_device(
    physical: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    out: *mut vk::Device,
) -> vk::Result {
    // SAFETY: Vulkan requires valid info with that many names. vkassay's chain is a copy that it may lose.
    unsafe {
        let mut link = (*info).p_next.cast::<vk::BaseOutStructure<'_>>().cast_mut();
        while !link.is_null() {
            if (*link).s_type == vk::StructureType::PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR {
                (*link.cast::<vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR<'_>>())
                    .pipeline_executable_info = vk::FALSE;
            }
            link = (*link).p_next;
        }
        let names = (0..(*info).enabled_extension_count as usize).map(|at| *(*info).pp_enabled_extension_names.add(at));
        let others: Vec<_> = names.filter(|&name| CStr::from_ptr(name) != NAME).collect();
        work::create_device(physical, &(*info).enabled_extension_names(&others), allocator, out)
    }
}

unsafe extern "system" fn get_properties(
    _: vk::Device,
    _: *const vk::PipelineInfoKHR<'_>,
    count: *mut u32,
    out: *mut vk::PipelineExecutablePropertiesKHR<'_>,
) -> vk::Result {
    match setting("EXECUTABLES").as_deref() {
        Some("abort") => std::process::abort(),
        Some("refuse") => return vk::Result::ERROR_UNKNOWN,
        _ => {}
    }
    // SAFETY: Vulkan requires valid pointers.
    unsafe {
        answer(&[(c"Prologue", 0), (c"Body", 8)], count, out, |out, &(name, size)| {
            *out = out.name(name).unwrap().description(c"A made-up program").unwrap().subgroup_size(size);
        })
    }
}

unsafe extern "system" fn get_statistics(
    _: vk::Device,
    info: *const vk::PipelineExecutableInfoKHR<'_>,
    count: *mut u32,
    out: *mut vk::PipelineExecutableStatisticKHR<'_>,
) -> vk::Result {
    use vk::{PipelineExecutableStatisticFormatKHR as Format, PipelineExecutableStatisticValueKHR as Value};
    // SAFETY: Vulkan requires valid pointers.
    unsafe {
        let statistics = [
            (c"Spills", Format::BOOL32, Value { b32: vk::TRUE }),
            (c"Slack", Format::INT64, Value { i64: -3 }),
            (c"Instructions", Format::UINT64, Value { u64: 100 + u64::from((*info).executable_index) }),
            (c"Occupancy", Format::FLOAT64, Value { f64: 0.75 }),
        ];
        answer(&statistics, count, out, |out, &(name, format, value)| {
            *out = out.name(name).unwrap().description(c"made up").unwrap().format(format).value(value);
        })
    }
}

unsafe extern "system" fn get_representations(
    _: vk::Device,
    _: *const vk::PipelineExecutableInfoKHR<'_>,
    count: *mut u32,
    out: *mut vk::PipelineExecutableInternalRepresentationKHR<'_>,
) -> vk::Result {
    let all: [(_, _, &[u8]); 2] =
        [(c"Assembly", true, b"mov r0, \x1b[2J42\nret \xff\0"), (c"Binary", false, &[0xab, 0, 0xcd])];
    // SAFETY: Vulkan requires valid pointers, and `data_size` bytes behind a `p_data` that is not null.
    unsafe {
        answer(&all, count, out, |out, &(name, is_text, bytes)| {
            *out = out.name(name).unwrap().description(c"made up").unwrap().is_text(is_text);
            if out.p_data.is_null() {
                out.data_size = bytes.len();
            } else {
                out.data_size = out.data_size.min(bytes.len());
                ptr::copy_nonoverlapping(bytes.as_ptr(), out.p_data.cast(), out.data_size);
            }
        })
    }
}

unsafe extern "system" fn set_name(device: vk::Device, info: *const vk::DebugUtilsObjectNameInfoEXT<'_>) -> vk::Result {
    // SAFETY: the type fits the name, and Vulkan requires valid info.
    unsafe {
        let name = (*info).object_name_as_c_str().unwrap_or_default().to_string_lossy();
        shared::log(&format!("{:?} {name}\n", (*info).object_type));
        real::<vk::PFN_vkSetDebugUtilsObjectNameEXT>("vkSetDebugUtilsObjectNameEXT")(device, info)
    }
}

unsafe extern "system" fn begin_label(commands: vk::CommandBuffer, label: *const vk::DebugUtilsLabelEXT<'_>) {
    // SAFETY: the type fits the name, and Vulkan requires a valid label.
    unsafe {
        let text = (*label).label_name_as_c_str().unwrap_or_default().to_string_lossy();
        if setting("FATAL_LABEL").is_some_and(|start| text.starts_with(&start)) {
            std::process::abort();
        }
        shared::log(&format!("label {text}\n"));
        real::<vk::PFN_vkCmdBeginDebugUtilsLabelEXT>("vkCmdBeginDebugUtilsLabelEXT")(commands, label)
    }
}
