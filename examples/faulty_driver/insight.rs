//! Hooks for what debuggers use: `VK_KHR_pipeline_executable_properties`, which lavapipe lacks, and debug names.

use std::ptr;

use ash::vk;

use crate::additions::answer;
use crate::{real, setting, shared};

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
    let logs_names = setting("LOG_NAMES").is_some();
    Some(match name {
        "vkSetDebugUtilsObjectNameEXT" if logs_names => set_name as _,
        "vkCmdBeginDebugUtilsLabelEXT" if logs_names || setting("FATAL_LABEL").is_some() => begin_label as _,
        _ => return None,
    })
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
