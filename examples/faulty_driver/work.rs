//! Hooks that carry out a shader's faults. They rely on vkassay's order of calls: for each pipeline its shader modules
//! and the pipeline itself; then the descriptors, one submission, and a wait for it.

use std::io::Write;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{mem, ptr, slice, thread};

use ash::vk;
use rustix::process::{self, Resource, Rlimit, Signal};

use crate::fault::{self, Fault};
use crate::shader::Shader;
use crate::{additions, crash, miscompile, real, setting, shared};

type Allocator<'a> = *const vk::AllocationCallbacks<'a>;

/// The faults of the shaders compiled since the last wait.
static PENDING: Mutex<Vec<Fault>> = Mutex::new(Vec::new());
static LEAKED: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());
static POISONED: AtomicBool = AtomicBool::new(false);
static LOST: AtomicBool = AtomicBool::new(false);

fn hang() -> ! {
    loop {
        thread::park();
    }
}

fn wait_a_second_for(event: impl Fn() -> bool) {
    let started = Instant::now();
    while !event() && started.elapsed() < Duration::from_secs(1) {
        thread::sleep(Duration::from_millis(2));
    }
}

pub unsafe extern "system" fn create_device(
    physical: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo<'_>,
    allocator: Allocator<'_>,
    out: *mut vk::Device,
) -> vk::Result {
    // A core file for each intended crash would be slow.
    process::setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) }).unwrap();
    setting("FATAL_OPENING").iter().for_each(|name| crash::commit(Fault::named(name)));
    if shared::count("dead") > 0 {
        return vk::Result::ERROR_DEVICE_LOST;
    }
    // SAFETY: the type fits the name, and the arguments are the caller's.
    unsafe {
        let names = additions::remove(info);
        real::<vk::PFN_vkCreateDevice>("vkCreateDevice")(
            physical,
            &(*info).enabled_extension_names(&names),
            allocator,
            out,
        )
    }
}

pub unsafe extern "system" fn update_descriptor_sets(
    device: vk::Device,
    count: u32,
    writes: *const vk::WriteDescriptorSet<'_>,
    copy_count: u32,
    copies: *const vk::CopyDescriptorSet<'_>,
) {
    let is_stray = PENDING.lock().unwrap().contains(&Fault::StrayWrite);
    // SAFETY: the type fits the name. Vulkan requires `count` writes, and buffer info in one of a buffer. A shifted
    // range moves into the buffer's own guard bytes.
    unsafe {
        let update = real::<vk::PFN_vkUpdateDescriptorSets>("vkUpdateDescriptorSets");
        update(device, count, writes, copy_count, copies);
        for write in (0..count as usize).map(|index| *writes.add(index)) {
            if is_stray && write.descriptor_type == vk::DescriptorType::STORAGE_BUFFER {
                let buffer = *write.p_buffer_info;
                update(device, 1, &write.buffer_info(&[buffer.offset(buffer.offset - 16)]), 0, ptr::null());
            }
        }
    }
}

pub unsafe extern "system" fn queue_submit(
    queue: vk::Queue,
    count: u32,
    submits: *const vk::SubmitInfo<'_>,
    fence: vk::Fence,
) -> vk::Result {
    let count = if setting("NO_OP").is_some() { 0 } else { count };
    // SAFETY: the type fits the name, and the arguments are the caller's. With no batch, the fence is still signalled.
    unsafe { real::<vk::PFN_vkQueueSubmit>("vkQueueSubmit")(queue, count, submits, fence) }
}

pub unsafe extern "system" fn create_shader_module(
    device: vk::Device,
    info: *const vk::ShaderModuleCreateInfo<'_>,
    allocator: Allocator<'_>,
    out: *mut vk::ShaderModule,
) -> vk::Result {
    // SAFETY: Vulkan requires valid info, with `code_size` bytes of code.
    let (info, words) = unsafe { (*info, slice::from_raw_parts((*info).p_code, (*info).code_size / 4)) };
    let mut shader = Shader(words.to_vec());
    let hash = shader.hash();
    let faults: Vec<_> = fault::of(&shader).into_iter().chain(miscompile::apply(&mut shader)).collect();
    let commit = if faults.contains(&Fault::OnThread) { crash::commit_on_thread } else { crash::commit };
    for fault in faults {
        commit(fault);
        match fault {
            Fault::Noise => {
                println!("faulty: noise on stdout");
                std::io::stderr().write_all(b"faulty: noise on stderr <b>\x1b[31m\xff\n").unwrap();
            }
            Fault::TrackWrites => crash::track_a_write(),
            Fault::HangCompile => {
                eprintln!("faulty: the compiler hangs");
                hang()
            }
            Fault::Corrupt => shader.corrupt(),
            Fault::Skew => shader.skew_products(),
            Fault::Split => shader.split_updates(),
            Fault::Swap => shader.swap_accesses(),
            Fault::Flaky if shared::increment(&format!("flaky-{hash:x}")) % 2 == 1 => shader.corrupt(),
            Fault::Poison => POISONED.store(true, Relaxed),
            Fault::Victim if POISONED.load(Relaxed) => shader.corrupt(),
            Fault::Leak => {
                let mut leaked = LEAKED.lock().unwrap();
                assert!(leaked.len() < 4, "faulty: out of memory");
                leaked.push(vec![1; 100 << 20]);
            }
            later => PENDING.lock().unwrap().push(later),
        }
    }
    // SAFETY: the type fits the name, and the code is as valid as the caller's.
    unsafe {
        real::<vk::PFN_vkCreateShaderModule>("vkCreateShaderModule")(device, &info.code(&shader.0), allocator, out)
    }
}

/// The error that the pipeline being made is to fail with.
fn refusal() -> Option<vk::Result> {
    let mut pending = PENDING.lock().unwrap();
    let error = pending.iter().find_map(|fault| match fault {
        Fault::OutOfMemory => Some(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY),
        Fault::Refuse => Some(vk::Result::ERROR_UNKNOWN),
        _ => None,
    })?;
    pending.clear();
    Some(error)
}

pub unsafe extern "system" fn create_compute_pipelines(
    device: vk::Device,
    cache: vk::PipelineCache,
    count: u32,
    infos: *const vk::ComputePipelineCreateInfo<'_>,
    allocator: Allocator<'_>,
    out: *mut vk::Pipeline,
) -> vk::Result {
    // SAFETY: the type fits the name, and the arguments are the caller's.
    refusal().unwrap_or_else(|| unsafe {
        real::<vk::PFN_vkCreateComputePipelines>("vkCreateComputePipelines")(
            device, cache, count, infos, allocator, out,
        )
    })
}

pub unsafe extern "system" fn create_graphics_pipelines(
    device: vk::Device,
    cache: vk::PipelineCache,
    count: u32,
    infos: *const vk::GraphicsPipelineCreateInfo<'_>,
    allocator: Allocator<'_>,
    out: *mut vk::Pipeline,
) -> vk::Result {
    // SAFETY: the type fits the name, and the arguments are the caller's.
    refusal().unwrap_or_else(|| unsafe {
        real::<vk::PFN_vkCreateGraphicsPipelines>("vkCreateGraphicsPipelines")(
            device, cache, count, infos, allocator, out,
        )
    })
}

pub unsafe extern "system" fn wait_for_fences(
    device: vk::Device,
    count: u32,
    fences: *const vk::Fence,
    all: vk::Bool32,
    timeout: u64,
) -> vk::Result {
    let resets = shared::count("resets");
    // The real work ends first, so that the caller may free its objects whatever we answer.
    // SAFETY: the type fits the name, and the arguments are the caller's.
    let result = unsafe { real::<vk::PFN_vkWaitForFences>("vkWaitForFences")(device, count, fences, all, timeout) };
    if let Some(milliseconds) = setting("LATENCY") {
        thread::sleep(Duration::from_millis(milliseconds.parse().unwrap()));
        shared::log(&format!("submission {}\n", std::process::id()));
    }
    for fault in mem::take(&mut *PENDING.lock().unwrap()) {
        match fault {
            Fault::HangQueue => {
                eprintln!("faulty: the queue hangs");
                hang()
            }
            Fault::LoseDevice => LOST.store(true, Relaxed),
            Fault::KillDevice => _ = shared::increment("dead"),
            Fault::Slow => {
                shared::increment("slow-began");
                wait_a_second_for(|| shared::count("resets") > resets);
                shared::increment("slow-ended");
            }
            Fault::ResetAll => {
                wait_a_second_for(|| shared::count("slow-began") > shared::count("slow-ended"));
                shared::increment("resets");
            }
            Fault::KillSupervisor => {
                process::kill_process(process::getppid().unwrap(), Signal::KILL).unwrap();
                hang()
            }
            _ => {}
        }
    }
    if LOST.load(Relaxed) || shared::count("dead") > 0 || shared::count("resets") > resets {
        eprintln!("faulty: the device is lost");
        LOST.store(true, Relaxed);
        return vk::Result::ERROR_DEVICE_LOST;
    }
    result
}
