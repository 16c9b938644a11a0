//! A Vulkan driver for the tests: it passes every call to lavapipe, and misbehaves on request.
//!
//! A shader asks for a fault by its names (see `fault.rs`). The environment asks for the rest:
//!
//! | variable | meaning |
//! |---|---|
//! | `FAULTY_DRIVER_REAL` | the library to wrap; by default the system's `libvulkan_lvp.so` |
//! | `FAULTY_DRIVER_STATE` | a folder for what processes share, and for `faults.log` |
//! | `FAULTY_DRIVER_SHARE` | `PERCENT:FAULT,…`: that share of all shaders, picked by hash, gets one of the faults |
//! | `FAULTY_DRIVER_MISCOMPILE` | a fault of the mutation harness, such as `switch_falls_through@loop`, for every shader that it fits. After `sometimes:`, for half of their compilations. After `FAULT:`, they get that fault of `fault.rs` instead. Several, with commas between them, apply in turn |
//! | `FAULTY_DRIVER_SOUND_ATOMICS` | if set, corruption spares atomic additions, with which litmus tests count |
//! | `FAULTY_DRIVER_HIDE` | `FEATURE,…`: features to deny, of those in `identity.rs` |
//! | `FAULTY_DRIVER_SUBSET` | the device has a portability subset, with `all` of its features or `none` |
//! | `FAULTY_DRIVER_SUBPIXEL_BITS` | the subpixel precision that the device claims |
//! | `FAULTY_DRIVER_MINOR_VERSION` | the device has only Vulkan 1.N |
//! | `FAULTY_DRIVER_LATENCY` | milliseconds that every submission takes more. Each is a line of `faults.log`, with its process |
//! | `FAULTY_DRIVER_NO_OP` | if set, submissions succeed and do nothing, as over a no-op kernel shim |
//! | `FAULTY_DRIVER_EXECUTABLES` | if set, pipelines have invented statistics and code; `abort` and `refuse` fail when asked |
//! | `FAULTY_DRIVER_LOG_NAMES` | if set, debug names and labels go to `faults.log` |
//! | `FAULTY_DRIVER_FATAL_LABEL` | abort at a debug label that starts so, such as `step 2:` |
//! | `FAULTY_DRIVER_FATAL_OPENING` | a fault of `crash.rs`, such as `segfault`, for making a device |
//! | `FAULTY_DRIVER_DISCRETE` | if set, the device is a discrete GPU |
//! | `FAULTY_DRIVER_VERSION` | the driver's version text, such as `Mesa 99.1.0` |
//! | `FAULTY_DRIVER_ALIGNMENT` | `minStorageBufferOffsetAlignment`; above 256, validation layers object to vkassay |

// A driver is a table of C functions.
#![allow(unsafe_code)]

mod additions;
mod crash;
mod fault;
#[allow(dead_code, reason = "the harness uses the rest")]
#[path = "../mutation/faults/mod.rs"]
mod faults;
mod identity;
mod insight;
mod miscompile;
mod shader;
mod shared;
mod work;

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::sync::{LazyLock, Mutex};

use ash::vk;
use libloading::Library;

type Function = unsafe extern "system" fn();

static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let path = setting("REAL").unwrap_or("libvulkan_lvp.so".into());
    // SAFETY: the library is a Vulkan driver, whose initialisers the loader would run too.
    unsafe { Library::new(path) }.expect("FAULTY_DRIVER_REAL names a Vulkan driver's library")
});

/// The real driver's function for each hook that was handed out.
static REAL: Mutex<BTreeMap<String, Function>> = Mutex::new(BTreeMap::new());

fn setting(name: &str) -> Option<String> {
    std::env::var(format!("FAULTY_DRIVER_{name}")).ok()
}

/// The real driver's function `name`.
///
/// # Safety
/// `F` is that function's pointer type.
unsafe fn real<F: Copy>(name: &str) -> F {
    // SAFETY: the caller names the type that the pointer had.
    unsafe { std::mem::transmute_copy(&REAL.lock().unwrap()[name]) }
}

/// The structure of type `T` in a chain.
///
/// # Safety
/// `chain` is a valid chain, each link of the type that it states, and nothing else uses it meanwhile.
unsafe fn find<'a, T: vk::TaggedStructure, Head>(chain: *mut Head) -> Option<&'a mut T> {
    let mut link = chain.cast::<vk::BaseOutStructure<'_>>();
    // SAFETY: the caller's promise.
    unsafe {
        while !link.is_null() && (*link).s_type != T::STRUCTURE_TYPE {
            link = (*link).p_next;
        }
        link.cast::<T>().as_mut()
    }
}

/// Our hook for the function `name` if there is one, else the real driver's `function`.
unsafe fn intercept(name: *const c_char, function: Option<Function>) -> Option<Function> {
    // SAFETY: Vulkan names a function with a C string.
    let name = unsafe { CStr::from_ptr(name) }.to_str().ok()?.trim_end_matches("KHR");
    if let Some(addition) = insight::addition(name) {
        // SAFETY: as for a hook, below.
        return Some(unsafe { std::mem::transmute::<*const (), Function>(addition) });
    }
    let (function, insight) = (function?, insight::hook(name));
    let hook = match name {
        _ if insight.is_some() => insight?,
        "vkGetDeviceProcAddr" => get_device_proc_addr as *const (),
        "vkGetPhysicalDeviceProperties" => identity::get_properties as _,
        "vkGetPhysicalDeviceProperties2" => identity::get_properties2 as _,
        "vkGetPhysicalDeviceFeatures" => identity::get_features as _,
        "vkGetPhysicalDeviceFeatures2" => identity::get_features2 as _,
        "vkEnumerateDeviceExtensionProperties" => additions::enumerate_extensions as _,
        "vkCreateDevice" => work::create_device as _,
        "vkUpdateDescriptorSets" => work::update_descriptor_sets as _,
        "vkCreateShaderModule" => work::create_shader_module as _,
        "vkCreateComputePipelines" => work::create_compute_pipelines as _,
        "vkCreateGraphicsPipelines" => work::create_graphics_pipelines as _,
        "vkQueueSubmit" => work::queue_submit as _,
        "vkWaitForFences" => work::wait_for_fences as _,
        _ => return Some(function),
    };
    REAL.lock().unwrap().insert(name.into(), function);
    // SAFETY: the loader casts the pointer back to the type of the function that it asked for, which each hook has.
    Some(unsafe { std::mem::transmute::<*const (), Function>(hook) })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn vk_icdNegotiateLoaderICDInterfaceVersion(version: *mut u32) -> vk::Result {
    type Negotiate = unsafe extern "system" fn(*mut u32) -> vk::Result;
    // SAFETY: the loader passes a valid pointer, and every driver exports this function with this type.
    unsafe {
        // Later versions add entry points that would lead around the hooks.
        *version = (*version).min(5);
        LIBRARY.get::<Negotiate>(b"vk_icdNegotiateLoaderICDInterfaceVersion").unwrap()(version)
    }
}

#[unsafe(no_mangle)]
unsafe extern "system" fn vk_icdGetInstanceProcAddr(instance: vk::Instance, name: *const c_char) -> Option<Function> {
    // SAFETY: every driver exports this function with this type, and the arguments are the loader's.
    unsafe {
        let get = LIBRARY.get::<vk::PFN_vkGetInstanceProcAddr>(b"vk_icdGetInstanceProcAddr").unwrap();
        intercept(name, get(instance, name))
    }
}

/// The loader finds here the queries that are newer than itself, and crashes on a call to one that it has not found.
#[unsafe(no_mangle)]
unsafe extern "system" fn vk_icdGetPhysicalDeviceProcAddr(
    instance: vk::Instance,
    name: *const c_char,
) -> Option<Function> {
    // SAFETY: lavapipe exports this function with this type, and the arguments are the loader's.
    unsafe { LIBRARY.get::<vk::PFN_vkGetInstanceProcAddr>(b"vk_icdGetPhysicalDeviceProcAddr").ok()?(instance, name) }
}

unsafe extern "system" fn get_device_proc_addr(device: vk::Device, name: *const c_char) -> Option<Function> {
    // SAFETY: the type fits the name, and the arguments are the loader's.
    unsafe { intercept(name, real::<vk::PFN_vkGetDeviceProcAddr>("vkGetDeviceProcAddr")(device, name)) }
}
