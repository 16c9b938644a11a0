//! Real GPU drivers over no-op kernel shims, through the launcher that `scripts/gpu-compilers` writes.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use vkassay::case::{Preparer, Selection, Variant, select};
use vkassay::judge::MismatchKind;
use vkassay::plan::{Aspect, Budget, SamplingOptions};
use vkassay::results::{Phase, SkipCause, Status};
use vkassay::worker::attempt::{Attempts, Progress};
use vkassay::worker::{DeviceOptions, Launcher};

use crate::common::{Finish, Finished, Scratch, answer_case, assert_contains, outside, words};

const LAUNCHER: &str = "VKASSAY_TEST_GPU_COMPILERS";

/// Each profile with its shim, the shim's setting, and the machine code of a store. Honeykrisp gives only statistics.
const DRIVERS: [(&str, &str, (&str, &str), &str); 4] = [
    ("radv", "amdgpu", ("AMDGPU_GPU_ID", "navi31"), "buffer_store_b32"),
    ("nvk", "nouveau", ("NOUVEAU_CHIPSET", "172"), "st.global"),
    ("turnip", "freedreno", ("FD_GPU_ID", "740"), "stib"),
    ("honeykrisp", "asahi", ("", ""), "Instructions: 3"),
];

fn on_gpu(scratch: &Scratch, arguments: &str) -> Finished {
    let mut command = scratch.program(outside(LAUNCHER).to_str().unwrap());
    command.env_remove("VK_DRIVER_FILES").env_remove("VK_ICD_FILENAMES").args(words(arguments)).finish()
}

#[test]
#[ignore = "needs VKASSAY_TEST_GPU_COMPILERS"]
fn each_gpu_compiler_is_refused_as_a_device_and_shows_its_machine_code() {
    let scratch = Scratch::with("a.toml", answer_case(42));
    for (profile, .., store) in DRIVERS {
        on_gpu(&scratch, &format!("run a.toml --profile {profile} --compile-only=false"))
            .exits(2)
            .says("executes nothing");
        let shown = on_gpu(&scratch, &format!("show a.toml --profile {profile} --validate")).exits(0).stdout;
        assert_contains(&shown, &["--- driver's code: pipeline 0", store, "compiled: a"]);
        assert!(!shown.contains("validation layers:"), "{shown}");
    }
    on_gpu(&scratch, "run a.toml --profile nvk --gpu ampre").exits(2).says("this profile has: ampere");
}

#[test]
#[ignore = "needs VKASSAY_TEST_GPU_COMPILERS"]
fn a_gpu_compilers_failed_assertion_reduces_to_valid_usage() {
    let scratch = Scratch::new();
    let (id, maxwell) = ("arithmetic/pack_half_constant/stage=compute/constant=low", "--profile nvk --gpu maxwell");
    on_gpu(&scratch, &format!("reduce {id} {maxwell} --out small")).exits(0);
    let shader = scratch.read("small/shader.wgsl");
    assert!(shader.contains("pack2x16float") && shader.lines().count() <= 8, "{shader}");
    on_gpu(&scratch, &format!("run small/case.toml {maxwell}")).exits(1).says("VK_ERROR_UNKNOWN").says("sm50.rs");
    on_gpu(&scratch, "run small/case.toml --profile radv --validate").exits(0).says("1 compiled");
}

fn has_depth(variant: &Variant) -> bool {
    let plan = Preparer::default().prepare(variant).unwrap().job.plan;
    plan.images.iter().any(|image| image.format.aspects().contains(&Aspect::Depth))
}

/// These devices have a real GPU's limits, memory types and queues. No command runs the engine on them, since every
/// value comes back wrong, so this drives a worker itself.
#[test]
#[ignore = "needs VKASSAY_TEST_GPU_COMPILERS"]
fn the_whole_engine_is_valid_usage_of_each_gpu_compilers_device() {
    let sample = NonZeroUsize::new(2).filter(|_| std::env::var_os("VKASSAY_TEST_ALL").is_none());
    // Compilers hang on these or refuse them, which says nothing about the engine.
    let exclude = ["array_copied_in_branch", "uniform_in_bitwise_chain"].map(|case| format!("control_flow/{case}/**"));
    let variants = select(&Selection { sample, exclude: exclude.into(), ..Selection::default() }).unwrap();
    let sampling = SamplingOptions { budget: Budget::Instances(1), stress: None, seed: 0 };
    for (profile, shim, (variable, chip), _) in DRIVERS {
        let preload = format!("lib{shim}_noop_drm_shim.so");
        let environment = [("LD_PRELOAD", &*preload), (variable, chip), ("MESA_SHADER_CACHE_DISABLE", "true")];
        let environment = environment.into_iter().filter(|(name, _)| !name.is_empty());
        let environment = environment.map(|(name, value)| (name.to_owned(), value.into())).collect();
        let launcher = Launcher { program: outside(LAUNCHER), environment, stop: Default::default() };
        let choice = Some(profile.to_owned().try_into().unwrap());
        let device = DeviceOptions { choice, validate: true, ..DeviceOptions::default() };
        let role = Attempts { device, seed: 0, check_alive: false };

        let (mut submitted, mut crashes) = (0, BTreeMap::<_, usize>::new());
        // A shim never reuses memory, and has 4 GiB.
        for batch in variants.chunks(100) {
            let mut worker = launcher.start(&role).unwrap().0;
            for variant in batch {
                let (deadline, mut phase) = (Instant::now() + Duration::from_secs(60), Phase::Prepare);
                let reply = worker.ask(&(variant.clone(), sampling, Vec::new()), deadline, |progress| {
                    if let Progress::Entering(next) = progress {
                        phase = next;
                    }
                    Ok(deadline)
                });
                let Ok((outcome, _)) = reply.unwrap() else {
                    let output = worker.child.take_output();
                    let is_known = match profile {
                        "turnip" => phase == Phase::Pipelines,
                        // The shim describes the hardware for depth culling as all zeros, and NVK divides by them.
                        "nvk" => phase == Phase::Execution && has_depth(variant) && output.contains("panic"),
                        _ => false,
                    };
                    assert!(is_known, "{profile}: {} died in {phase:?}:\n{output}", variant.id);
                    *crashes.entry(phase).or_default() += 1;
                    worker = launcher.start(&role).unwrap().0;
                    continue;
                };
                let is_invalid = outcome.mismatches.iter().any(|mismatch| mismatch.kind == MismatchKind::Validation);
                let is_refused = outcome.phase.is_some() || outcome.status == Status::Error;
                let is_hidden = outcome.skip_cause == Some(SkipCause::OldLayers);
                assert!(!is_invalid && !is_refused && !is_hidden, "{profile}: {}: {}", variant.id, outcome.message);
                assert_ne!(outcome.status, Status::Pass, "{profile}: {} passes, though nothing ran", variant.id);
                submitted += usize::from(outcome.status == Status::Fail);
            }
        }
        println!("{profile}: {submitted} of {} variants submitted; crashes: {crashes:?}", variants.len());
        assert!(submitted > variants.len() * 3 / 4, "{profile}: {submitted}");
    }
}
