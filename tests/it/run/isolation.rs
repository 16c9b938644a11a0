//! Whatever the driver does, and whenever the supervisor is killed, each variant gets its own right result, once.

use std::fs;

use crate::common::{Finish, Finished, Scratch, answer_case, faulty_case, text, with_variants, words};

/// A folder `cases` with a file for each name and its faults.
fn cases(cases: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::new();
    for (name, markers) in cases {
        scratch.write(&format!("cases/{name}.toml"), faulty_case(markers));
    }
    scratch
}

fn run(scratch: &Scratch, flags: &str) -> Finished {
    scratch.on_faulty(&words(&format!("run cases --out out {flags}")))
}

fn vkassay(scratch: &Scratch, arguments: &str) -> Finished {
    scratch.vkassay(&words(arguments))
}

/// How often the driver was given a shader with this fault.
fn runs_of(scratch: &Scratch, fault: &str) -> usize {
    scratch.read("state/faults.log").lines().filter(|line| line.starts_with(fault)).count()
}

#[test]
fn each_fault_is_attributed_to_its_variant_with_phase_signal_and_last_output() {
    let faults = [
        ("segfault", "crash", "pipelines", Some("SIGSEGV"), "about to segfault"),
        ("abort", "crash", "pipelines", Some("SIGABRT"), "shader is sane"),
        ("hang_compile", "timeout", "pipelines", None, "the compiler hangs"),
        ("hang_queue", "timeout", "execution", None, "the queue hangs"),
        ("lose_device", "crash", "execution", None, "the device is lost"),
        ("out_of_memory", "crash", "pipelines", None, ""),
    ];
    let scratch = Scratch::new();
    for (fault, status, ..) in faults {
        let timeout = if status == "timeout" { "timeout = 1.5\n" } else { "" };
        scratch.write(&format!("cases/{fault}.toml"), timeout.to_owned() + &faulty_case(&format!("fault_{fault}")));
        scratch.write(&format!("cases/{fault}_bystander.toml"), with_variants(&answer_case(42), 4));
    }
    run(&scratch, "--jobs 3").exits(1);
    for (fault, status, phase, signal, words) in faults {
        let record = scratch.record(fault);
        let got = (text(&record["status"]), text(&record["phase"]), record["signal"].as_str());
        assert_eq!(got, (status, phase, signal), "{record}");
        assert!(record["output"].as_str().unwrap_or_default().contains(words), "{record}");
        assert_eq!(runs_of(&scratch, fault), 2, "{fault}");
    }
    assert_eq!(scratch.manifest()["counts"]["pass"], 24);
}

#[test]
fn a_variant_that_another_ones_reset_took_along_passes() {
    let scratch = cases(&[("innocent", "fault_slow"), ("resetter", "fault_reset_all")]);
    run(&scratch, "--jobs 2").exits(1);
    assert_eq!(scratch.sorted_statuses(), ["innocent pass", "resetter crash"]);
    assert_eq!(runs_of(&scratch, "slow"), 2);
}

#[test]
fn a_device_that_stays_dead_ends_the_run_and_the_variant_that_killed_it_keeps_its_result() {
    let scratch = cases(&[("a", "main"), ("b", "fault_kill_device"), ("c", "main")]);
    run(&scratch, "--jobs 1").exits(2).says("did not recover");
    assert_eq!(scratch.statuses(), ["a pass", "b crash"]);
    assert_eq!(scratch.manifest()["complete"], false);
    fs::remove_dir_all(scratch.path("state")).unwrap();
    run(&scratch, "--resume").exits(1);
    assert_eq!(scratch.statuses(), ["a pass", "b crash", "c pass"]);
}

#[test]
fn a_variant_in_flight_when_the_device_died_is_not_judged() {
    let scratch = cases(&[("a", "fault_slow"), ("b", "fault_kill_device")]);
    run(&scratch, "--jobs 2").exits(2).says("did not recover");
    assert!(scratch.statuses().iter().all(|status| status != "a crash"));
    assert_eq!(scratch.record("b")["status"], "crash");
}

#[test]
fn failing_and_then_passing_is_a_flake_with_the_failures_evidence() {
    let scratch = cases(&[("a", "main"), ("b", "fault_flaky"), ("c", "fault_corrupt")]);
    scratch.write("cases/d.toml", "about = 'Expects nothing.'");
    run(&scratch, "--jobs 1").exits(1);
    assert_eq!(scratch.statuses(), ["a pass", "b flake", "c fail", "d error"]);
    let flake = scratch.record("b");
    assert_eq!((&flake["mismatches"][0]["got"], &flake["unexpected"]), (&43.into(), &true.into()));
    assert!(text(&flake["source"][0][1]).contains("fault_flaky"));
    assert!(flake["after"].is_null(), "{flake}");
    let runs: Vec<_> = scratch.records().iter().map(|record| record["runs"].as_u64()).collect();
    assert_eq!(runs, [None, Some(2), Some(2), None]);
}

#[test]
fn a_failure_that_needs_an_earlier_variant_names_it() {
    let scratch = cases(&[("b", "fault_poison"), ("d", "fault_victim"), ("e", "main")]);
    scratch
        .write("cases/a.toml", with_variants(&answer_case(42), 3))
        .write("cases/c.toml", with_variants(&answer_case(42), 6));
    run(&scratch, "--jobs 1").exits(1).says("only after: b");
    assert_eq!(scratch.record("d")["status"], "flake");
    assert!(text(&scratch.record("d")["message"]).contains("fails only after b"));
    assert_eq!(scratch.record("d")["after"], serde_json::json!(["b"]));
    assert_eq!(scratch.manifest()["counts"]["pass"], 11);
}

#[test]
fn repeat_gives_a_failure_rate_and_stops_at_the_second_timeout() {
    let scratch = cases(&[("a", "fault_flaky"), ("b", "fault_corrupt"), ("c", "main")]);
    scratch.write("cases/d.toml", format!("timeout = 0.5\n{}", faulty_case("fault_hang_queue")));
    run(&scratch, "--jobs 1 --repeat 6").exits(1).says("3 of 6 runs").says("--repeat 6");
    assert!(text(&scratch.record("a")["message"]).ends_with("failed 3 of 6 runs (50.0%)"));
    assert_eq!(scratch.statuses(), ["a flake", "b fail", "c pass", "d timeout"]);
    let rates: Vec<_> = scratch.records().iter().map(|it| format!("{}/{}", it["failures"], it["runs"])).collect();
    assert_eq!(rates, ["3/6", "6/6", "0/6", "2/2"]);
}

#[test]
fn a_variant_that_twice_kills_the_supervisor_is_a_crash_and_its_neighbour_is_not() {
    let scratch = cases(&[("a", "fault_slow"), ("b", "fault_kill_supervisor"), ("c", "main")]);
    for _ in 0..2 {
        assert_eq!(run(&scratch, "--jobs 2 --resume").code, None);
    }
    run(&scratch, "--jobs 2 --resume").exits(1).says("went down twice");
    assert_eq!(scratch.sorted_statuses(), ["a pass", "b crash", "c pass"]);
    assert!(!scratch.path("out/in-flight.txt").exists());
}

#[test]
fn resume_repairs_a_torn_line_remembers_failures_and_refuses_another_run() {
    let scratch = cases(&[("a", "fault_corrupt"), ("b", "main"), ("c", "main")]);
    run(&scratch, "--jobs 1 --resume").exits(1);
    let whole = scratch.read("out/results.jsonl");
    let torn = &whole[..whole.len() - 9];
    scratch.write("out/results.jsonl", torn);
    for (flags, what) in [("--exclude b", "selection"), ("--shard 1/2", "shard"), ("--repeat 2", "--repeat")] {
        run(&scratch, &format!("--resume {flags}")).exits(2).says(&format!("differ in {what}"));
    }
    let mut newer = scratch.faulty_command(&["run", "cases", "--out", "out", "--resume"]);
    newer.env("FAULTY_DRIVER_VERSION", "Mesa 99").finish().exits(2).says("differ in driver");
    assert_eq!(scratch.read("out/results.jsonl"), torn);

    run(&scratch, "--resume").exits(1).says("2 pass, 1 fail");
    assert_eq!(scratch.statuses(), ["a fail", "b pass", "c pass"]);
    assert_eq!((runs_of(&scratch, "corrupt"), &scratch.manifest()["complete"]), (2, &true.into()));
    vkassay(&scratch, "run cases --resume").exits(2).says("--out");
}

#[test]
fn four_merged_shards_equal_one_whole_run_and_nothing_less_merges() {
    let scratch = Scratch::with("cases/a.toml", with_variants(&answer_case(42), 9)).and("cases/b.toml", answer_case(0));
    scratch.run(&["cases"]).exits(1);
    let (statuses, manifest) = (scratch.sorted_statuses(), scratch.manifest());
    for shard in 1..=4 {
        vkassay(&scratch, &format!("run cases --shard {shard}/4 --out {shard}"));
        assert!((2..=3).contains(&scratch.read(&format!("{shard}/results.jsonl")).lines().count()));
    }
    vkassay(&scratch, "run cases --exclude b --shard 4/4 --out narrower");
    vkassay(&scratch, "run cases --shard 4/5 --out fifth");
    scratch.write("cut/run.json", scratch.read("4/run.json")).write("cut/results.jsonl", "");
    scratch
        .write("copy/run.json", scratch.read("4/run.json"))
        .write("copy/results.jsonl", scratch.read("2/results.jsonl"));
    let refusals = [
        ("", "4/4 is missing"),
        (" 4 3", "3/4 is given twice"),
        (" narrower", "differ in selection"),
        (" fifth", "mismatched"),
        (" cut", "incomplete"),
        (" copy", "two results"),
        (" nowhere", "cannot read"),
    ];
    for (last, words) in refusals {
        vkassay(&scratch, &format!("merge 1 2 3{last} --out refused")).exits(2).says(words);
    }
    assert!(!scratch.path("refused").exists());
    vkassay(&scratch, "merge 1 2 3 4 --out ./4").exits(2).says("another folder");

    vkassay(&scratch, "merge 4 2 3 1 --out out").exits(1).says("9 pass, 1 fail");
    assert_eq!(scratch.sorted_statuses(), statuses);
    for field in ["complete", "shard", "selected", "counts", "digest"] {
        assert_eq!(scratch.manifest()[field], manifest[field], "{field}");
    }
}

#[test]
fn an_empty_shard_merges_with_the_others() {
    let scratch = cases(&[("a", "main")]);
    for shard in 1..=2 {
        vkassay(&scratch, &format!("run cases --shard {shard}/2 --out {shard}")).exits(0);
    }
    vkassay(&scratch, "merge 1 2 --out out").exits(0);
    assert_eq!(scratch.statuses(), ["a pass"]);
    for bad in ["0/2", "3/2", "1/0", "1", "a/b"] {
        vkassay(&scratch, &format!("run cases --shard {bad}")).exits(2).says("K/N");
    }
}

#[test]
fn a_full_disk_is_exit_2_and_what_was_written_can_be_resumed() {
    let scratch = Scratch::with("cases/a.toml", with_variants(&answer_case(42), 100));
    // In blocks of 512 bytes: room for run.json, and for part of the results.
    let script = "ulimit -f 24; exec \"$0\" run cases --out out";
    let full = scratch.program("sh").args(["-c", script, env!("CARGO_BIN_EXE_vkassay")]).finish();
    full.exits(2).says("cannot write results to out");
    let kept = scratch.statuses();
    assert!((1..100).contains(&kept.len()));
    assert_eq!(scratch.manifest()["complete"], false);
    scratch.run(&["cases", "--resume"]).exits(0).says("100 pass");
    assert_eq!(scratch.statuses()[..kept.len()], kept);
}

#[test]
fn another_programs_file_under_one_of_our_names_is_left_alone() {
    for name in ["out/index.html", "out/in-flight.txt", "out/results.jsonl"] {
        let scratch = cases(&[("a", "main")]);
        scratch.write(name, "mine").run(&["cases", "--resume"]).exits(2).says("not from a run");
        assert_eq!(scratch.read(name), "mine");
    }
}
