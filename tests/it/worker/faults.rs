//! Each fault of a driver gets its status and its evidence.

use serde_json::{Value, json};

use crate::common::{Finish, Finished, Scratch, faulty_case, text};

/// `vkassay run cases ARGUMENTS --out out` on the faulty driver.
fn run(scratch: &Scratch, arguments: &[&str], environment: &[(&str, &str)]) -> Finished {
    let mut command = scratch.faulty_command(&["run", "cases", "--out", "out"]);
    command.args(arguments).envs(environment.iter().copied()).finish()
}

/// The record of a faulty case, which must leave the cases before and after it passing.
fn record_of(case: &str) -> Value {
    let scratch = Scratch::with("cases/a.toml", faulty_case("main")).and("cases/b.toml", case);
    scratch.write("cases/c.toml", faulty_case("main"));
    run(&scratch, &["--jobs", "1"], &[]).exits(1);
    assert_eq!(scratch.records().len(), 3);
    assert_eq!([&scratch.record("a")["status"], &scratch.record("c")["status"]], ["pass", "pass"]);
    scratch.record("b")
}

#[track_caller]
fn assert_has(record: &Value, fields: Value) {
    for (name, want) in fields.as_object().unwrap() {
        assert_eq!(&record[name], want, "{name} of {record}");
    }
}

#[track_caller]
fn assert_mentions(value: &Value, words: &str) {
    assert!(text(value).contains(words), "no `{words}` in {value}");
}

#[test]
fn a_crash_or_a_hang_has_its_phase_its_signal_and_the_drivers_last_output() {
    for (fault, status, phase, signal, output) in [
        ("fault_segfault", "crash", "pipelines", Some("SIGSEGV"), "faulty: about to segfault"),
        ("fault_abort", "crash", "pipelines", Some("SIGABRT"), "faulty: assertion `shader is sane' failed"),
        ("fault_hang_compile", "timeout", "pipelines", None, "faulty: the compiler hangs"),
        ("fault_hang_queue", "timeout", "execution", None, "faulty: the queue hangs"),
        ("fault_lose_device", "crash", "execution", None, "faulty: the device is lost"),
    ] {
        let timeout = if status == "timeout" { "timeout = 2\n" } else { "" };
        let record = record_of(&format!("{timeout}{}", faulty_case(fault)));
        let want = json!({ "status": status, "phase": phase, "blame": "driver", "signal": signal, "output": output });
        assert_has(&record, want);
        assert_eq!(text(&record["message"]).contains("VK_ERROR_DEVICE_LOST"), fault == "fault_lose_device");
    }
}

#[test]
fn exhausted_memory_is_a_crash_and_a_refused_pipeline_is_a_fail() {
    for (marker, status, error) in [
        ("fault_out_of_memory", "crash", "VK_ERROR_OUT_OF_DEVICE_MEMORY"),
        ("fault_refuse", "fail", "VK_ERROR_UNKNOWN"),
    ] {
        let record = record_of(&faulty_case(marker));
        assert_has(&record, json!({ "status": status, "phase": "pipelines", "blame": "driver", "signal": null }));
        assert_mentions(&record["message"], error);
    }
}

#[test]
fn a_miscompiled_constant_or_atomic_is_a_fail_with_both_values() {
    let atomic = faulty_case("fault_corrupt").replace("answer: u32", "answer: atomic<u32>");
    let atomic = atomic.replace("answer = 42;", "atomicAdd(&answer, 40); atomicAdd(&answer, 2);");
    for (case, got) in [(faulty_case("fault_corrupt"), 43), (atomic, 42u32.wrapping_neg())] {
        let record = record_of(&case);
        assert_has(&record, json!({ "status": "fail" }));
        assert_has(&record["mismatches"][0], json!({ "path": "answer", "want": 42, "got": got }));
    }
}

#[test]
fn guard_bytes_catch_a_stray_write_that_leaves_every_expected_value_right() {
    let record = record_of(&format!("{}[init]\nanswer = 42\n", faulty_case("fault_stray_write")));
    assert_has(&record, json!({ "status": "fail" }));
    assert_eq!(record["mismatches"].as_array().unwrap().len(), 1, "{record}");
    assert_mentions(&record["mismatches"][0]["path"], "guard byte at offset -16");
}

#[test]
fn a_drivers_noise_changes_no_result_and_is_kept_with_its_own_variant_alone() {
    let scratch = Scratch::new();
    for (name, markers) in [("a", "fault_noise"), ("b", "fault_abort"), ("c", "fault_noise_fault_abort")] {
        scratch.write(&format!("cases/{name}.toml"), faulty_case(markers));
    }
    let finished = run(&scratch, &["--jobs", "1"], &[]).exits(1);
    assert!(!(finished.stdout + &finished.stderr).contains('\x1b'), "the driver's escape code reached the terminal");
    assert_has(&scratch.record("a"), json!({ "status": "pass", "output": null }));
    assert_has(&scratch.record("b"), json!({ "output": "faulty: assertion `shader is sane' failed" }));
    for words in ["noise on stdout", "noise on stderr", "assertion"] {
        assert_mentions(&scratch.record("c")["output"], words);
    }
}

#[test]
fn a_feature_that_the_driver_loses_turns_a_pass_into_a_skip_that_names_it() {
    let fragment = faulty_case("main").replace("@compute @workgroup_size(1)", "@fragment");
    let scratch = Scratch::with("cases/compute.toml", faulty_case("main")).and("cases/fragment.toml", fragment);
    run(&scratch, &[], &[]).exits(0);
    assert_has(&scratch.record("fragment"), json!({ "status": "pass" }));
    run(&scratch, &[], &[("FAULTY_DRIVER_HIDE", "fragmentStoresAndAtomics")]).exits(0);
    assert_has(&scratch.record("fragment"), json!({ "status": "skip" }));
    assert_mentions(&scratch.record("fragment")["message"], "fragmentStoresAndAtomics");
}

#[test]
fn the_run_records_what_the_driver_says_it_is() {
    let scratch = Scratch::with("cases/a.toml", faulty_case("main"));
    run(&scratch, &["--device", "hardware"], &[]).exits(2);
    let disguise = [("FAULTY_DRIVER_DISCRETE", "1"), ("FAULTY_DRIVER_VERSION", "Mesa 99.1.0")];
    run(&scratch, &["--device", "hardware"], &disguise).exits(0);
    assert_has(&scratch.manifest(), json!({ "device_kind": "discrete" }));
    assert_mentions(&scratch.manifest()["driver"], "Mesa 99.1.0");
}

#[test]
fn validate_turns_a_layers_error_into_a_fail_that_is_not_the_drivers() {
    let scratch = Scratch::with("cases/a.toml", faulty_case("main"));
    // More than Vulkan lets a driver demand, so vkassay's offsets break a rule though every value is right.
    let alignment = [("FAULTY_DRIVER_ALIGNMENT", "512")];
    run(&scratch, &["--validate"], &[]).exits(0);
    run(&scratch, &[], &alignment).exits(0);
    run(&scratch, &["--validate"], &alignment).exits(1);
    assert_has(&scratch.record("a"), json!({ "status": "fail", "blame": "unknown" }));
    assert_mentions(&scratch.record("a")["blame_reason"], "the validation layers report an error");
    assert_mentions(&scratch.record("a")["message"], "VUID-VkWriteDescriptorSet-descriptorType-00328");

    scratch.write("cases/a.toml", faulty_case("fault_lose_device"));
    run(&scratch, &["--validate"], &alignment).exits(1);
    assert_has(&scratch.record("a"), json!({ "status": "crash", "blame": "unknown" }));
    assert_mentions(&scratch.record("a")["output"], "VUID-VkWriteDescriptorSet-descriptorType-00328");
}
