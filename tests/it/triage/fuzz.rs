//! `vkassay fuzz`.

use std::collections::BTreeSet;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use vkassay::generate::{Program, Sequence};
use vkassay::results::{Fingerprint, Outcome, Signature};
use vkassay::spirv::sites::SitePattern;

use crate::common::{Finish, Finished, Scratch, assert_contains, driver_named, ids, text, wait_until, words};

/// lavapipe compiles lazily, so these take a few milliseconds each.
const COMPILING: &str = "fuzz --compile-only --seed 1 --out out";
const CRASH: &str = "segfault:switch_falls_through@loop";
const HANG: &str = "spin:atomic_xor_ors";

fn ids_in(scratch: &Scratch, folder: &str) -> BTreeSet<String> {
    let records = scratch.records_in(folder);
    let ids: BTreeSet<_> = records.iter().map(|record| text(&record["id"]).to_owned()).collect();
    assert_eq!(ids.len(), records.len());
    ids
}

/// Those whose first program is small, and has all these sites as naga writes them, but none that follows a `!`.
fn seeds_with(patterns: &[&str]) -> impl Iterator<Item = u64> {
    let has_them = move |program: Program| {
        let is_in = |pattern: &str| pattern.parse::<SitePattern>().unwrap().is_in(program.sites());
        let has = |pattern: &&str| pattern.strip_prefix('!').map_or_else(|| is_in(pattern), |it| !is_in(it));
        program.statements() <= 20 && program.lowering().is_empty() && patterns.iter().all(has)
    };
    (0..).filter(move |&seed| Sequence::new(seed).next().is_some_and(|first| has_them(Program::new(&first))))
}

fn seed_with(patterns: &[&str]) -> u64 {
    seeds_with(patterns).next().unwrap()
}

fn with_status(scratch: &Scratch, status: &str) -> Vec<Value> {
    scratch.records().into_iter().filter(|record| record["status"] == status).collect()
}

#[test]
fn a_count_gives_the_same_programs_on_any_device_and_in_shards() {
    let scratch = Scratch::new();
    scratch.vkassay(&words("fuzz --count 21 --seed 1 --device reference --out whole")).exits(0).says("21 pass");
    for shard in 1..=2 {
        let arguments = format!("fuzz --count 21 --seed 1 --compile-only --shard {shard}/2 --out part{shard}");
        scratch.vkassay(&words(&arguments)).exits(0).says("coverage");
    }
    scratch.vkassay(&words("merge part1 part2 --out out")).exits(0);
    assert_eq!(ids_in(&scratch, "out"), ids_in(&scratch, "whole"));
    assert_eq!(scratch.read("whole/bugs.json").trim(), "[]");
    scratch.vkassay(&words("fuzz --count 22 --seed 1 --compile-only --shard 2/2 --out part2")).exits(0);
    scratch.vkassay(&words("merge part1 part2 --out out")).exits(2).says("mismatched shards");
}

#[test]
fn a_programs_id_is_a_case_for_the_other_commands() {
    let (scratch, id) = (Scratch::new(), "fuzz/seed=1/program=3/aim=barrier@switch.loop");
    scratch.vkassay(&["show", id]).exits(0).says("Barrier();").says("OpControlBarrier");
    scratch.run(&[id, "--device", "reference"]).exits(0);
    assert_eq!(scratch.statuses(), [format!("{id} pass")]);
    scratch.vkassay(&["repro", id, "--device", "reference", "--repeat", "1", "--out", "saved"]).exits(0);
    assert!(scratch.read("saved/shader.wgsl").contains("Barrier();"));
    scratch.run(&["saved/case.toml", "--device", "reference"]).exits(0);
    scratch.vkassay(&["show", "fuzz/seed=1/program=x"]).exits(2).says("is not a generated program");
}

#[test]
fn a_crash_is_reduced_once_and_then_known_by_its_signature() {
    let (scratch, command) = (Scratch::with("known.csv", "\u{feff}# mine\r\n"), format!("{COMPILING} --count 40"));
    let found = scratch.with_faults(CRASH, &format!("{command} --baseline known.csv --update-baseline")).exits(1);
    assert_eq!(found.stdout.matches("reduced fuzz/").count(), 1, "{}", found.stdout);
    let [bug] = &scratch.bugs()[..] else { panic!("{}", found.stdout) };
    assert!(ids(bug).len() > 1 && bug["reduced_lines"].as_u64() < Some(25), "{bug}");
    assert_contains(
        &scratch.read("known.csv"),
        &["\u{feff}# mine\r\n", &format!("{},Crash,compile-only\r\n", text(&bug["signature"]))],
    );

    scratch.with_faults(CRASH, &format!("{command} --baseline known.csv --resume")).exits(1);
    scratch.with_faults(CRASH, &format!("{command} --baseline known.csv")).exits(0).says("; known");
    assert_eq!(with_status(&scratch, "xfail").len(), ids(bug).len());
    // Another crash is not excused.
    scratch
        .with_faults("abort:switch_falls_through@loop", &format!("{command} --baseline known.csv --no-triage"))
        .exits(1);
}

#[test]
fn a_baseline_can_name_an_id_and_triage_groups_what_fuzz_only_ran() {
    let (scratch, command) = (Scratch::new(), format!("{COMPILING} --count 20 --no-triage"));
    scratch.with_faults(CRASH, &command).exits(1);
    assert!(!scratch.path("out/bugs.json").exists());
    let crashes = with_status(&scratch, "crash");
    scratch.with_faults(CRASH, "triage out").exits(0).says("in 1 bug");
    assert_eq!(ids(&scratch.bugs()[0]).len(), crashes.len());

    let lines: Vec<_> = crashes.iter().map(|record| format!("{},Crash,compile-only\n", text(&record["id"]))).collect();
    scratch.write("all.csv", lines.concat()).write("most.csv", lines[1..].concat());
    scratch.with_faults(CRASH, &format!("{command} --baseline all.csv")).exits(0);
    scratch.with_faults(CRASH, &format!("{command} --baseline most.csv")).exits(1);
    // Those lines are not stale in a run of other cases.
    scratch
        .write("a.toml", crate::common::answer_case(42))
        .run(&[".", "--compile-only", "--baseline", "all.csv"])
        .exits(0);
}

/// Over a lavapipe that has none of the old one's bugs.
fn executing(scratch: &Scratch, faults: &str, arguments: &str) -> Finished {
    let manifest: Value = serde_json::from_slice(&std::fs::read(driver_named("Mesa 26")).unwrap()).unwrap();
    let library = driver_named("Mesa 26").with_file_name("").join(text(&manifest["ICD"]["library_path"]));
    scratch.miscompiling(faults, arguments).env("FAULTY_DRIVER_REAL", library).finish()
}

/// For the symptom of this failure, with another trigger.
fn signature_like(record: &Value, trigger: &str) -> Signature {
    let outcome: Outcome = serde_json::from_value(record.clone()).unwrap();
    Signature::new(&Fingerprint::of(&outcome).unwrap(), trigger.parse().unwrap(), &[].into())
}

#[test]
#[ignore = "takes long"]
fn a_known_trigger_excuses_a_wrong_value_only_if_the_program_passes_without_it() {
    let scratch = Scratch::with("known.csv", "bug:wrong:OpAtomicXor:in=fuzz,Fail\n");
    let command = |seed| format!("fuzz --count 1 --seed {seed} --baseline known.csv --out out");
    let shows = |seed, fault| {
        executing(&scratch, fault, &format!("{} --no-triage", command(seed)));
        scratch.records()[0]["outcome"] == "fail"
    };
    let mut seeds = seeds_with(&["OpAtomicXor@compute", "OpAtomicSMax"]).take(20);
    let seed = seeds.find(|&seed| shows(seed, "atomic_xor_ors") && shows(seed, "atomic_dropped@signed")).unwrap();
    let fuzz = |faults| executing(&scratch, faults, &command(seed));
    fuzz("atomic_xor_ors").exits(0);
    let excused = with_status(&scratch, "xfail");
    assert!(!excused.is_empty());

    // The program has the second fault too, which the line must not hide.
    fuzz("atomic_xor_ors,atomic_dropped@signed").exits(1).says("a new bug");
    let bugs = scratch.bugs();
    let bug = bugs.iter().find(|bug| ids(bug).contains(&text(&excused[0]["id"]))).unwrap();
    assert!(bug["known"] == false && bug["reduced_lines"].is_u64() && bug["blame"] == "driver", "{bug}");
}

#[test]
fn a_known_bug_that_hides_another_is_excused_only_if_that_is_known_too() {
    let (scratch, seed) = (Scratch::with("known.csv", ""), seed_with(&["OpAtomicXor@compute", "OpAtomicSMax"]));
    let command = format!("fuzz --count 1 --seed {seed} --baseline known.csv --no-triage --out out");
    let fuzz = || executing(&scratch, "refuse:atomic_xor_ors,atomic_dropped@signed", &command);
    fuzz().exits(1);
    let refusal = format!("{},Fail\n", signature_like(&scratch.records()[0], "OpAtomicXor"));
    scratch.write("known.csv", &refusal);
    fuzz().exits(1);
    scratch.write("known.csv", format!("bug:wrong:atomic:in=fuzz,Fail\n{refusal}"));
    assert!(!fuzz().exits(0).stdout.contains("matched no failure"));
    let record = &scratch.records()[0];
    assert_contains(text(&record["signature"]), &["bug:refusal:"]);
    // A line that only hides a new bug has matched.
    scratch.write("known.csv", &refusal);
    assert!(!fuzz().exits(1).stdout.contains("matched no failure"));
    // The refusal does not need the second pattern.
    let wrong = signature_like(record, "OpAtomicXor&OpAtomicSMax");
    scratch.write("known.csv", format!("bug:wrong:atomic:in=fuzz,Fail\n{wrong},Fail\n"));
    fuzz().exits(1);
    // The first experiment shows the wrong value. It counts, although the second line would explain the refusal.
    scratch.write("known.csv", format!("{wrong},Fail\n{},Fail\n", signature_like(record, "atomic")));
    fuzz().exits(1);
}

#[test]
fn a_trigger_of_two_patterns_excuses_only_a_failure_that_needs_both() {
    let scratch = Scratch::with("known.csv", "bug:wrong:OpSwitch&OpAtomicXor:in=fuzz,Fail\n");
    let seed = seed_with(&["OpSwitch", "OpAtomicXor@compute", "!OpAtomicXor@switch", "!OpAtomicXor@callee"]);
    let command = format!("fuzz --count 1 --seed {seed} --baseline known.csv --no-triage --out out");
    executing(&scratch, "atomic_xor_ors", &command).exits(1);
    let failure = &with_status(&scratch, "fail")[0];
    // `run` would excuse it, since it makes no experiment.
    let rerun = text(&failure["rerun"]);
    assert!(rerun.contains("--baseline /dev/null") && !rerun.contains("known.csv"), "{rerun}");
}

#[test]
fn a_known_trigger_does_not_excuse_a_failure_that_comes_by_chance() {
    let scratch = Scratch::with("known.csv", "bug:wrong:OpAtomicXor:in=fuzz,Fail\n");
    let is_a_new_flake = |seed| {
        let command = format!("fuzz --count 1 --seed {seed} --baseline known.csv --no-triage --out out");
        let code = executing(&scratch, "sometimes:atomic_xor_ors", &command).code;
        let is_flake = !with_status(&scratch, "flake").is_empty();
        assert!(!is_flake || code == Some(1), "seed {seed}");
        is_flake
    };
    assert!(seeds_with(&["OpAtomicXor@compute"]).take(40).any(is_a_new_flake));
}

#[test]
fn the_program_that_kills_the_device_is_stored() {
    let (scratch, seed) = (Scratch::new(), seed_with(&["OpAtomicXor"]));
    let command = format!("fuzz --count 12 --seed {seed} -j1 --out out");
    scratch.with_faults("kill_device:atomic_xor_ors", &command).exits(2);
    let first = &scratch.records()[0];
    assert!(text(&first["id"]).contains("/program=0") && first["unexpected"] == true, "{first}");

    // No experiment can check an excuse on a dead device.
    let scratch = Scratch::with("known.csv", format!("{},Crash\n", signature_like(first, "OpAtomicXor")));
    scratch.with_faults("kill_device:atomic_xor_ors", &format!("{command} --baseline known.csv")).exits(2);
    assert_eq!(scratch.records()[0]["unexpected"], true);
}

#[test]
fn resuming_gets_past_a_program_that_takes_the_machine_down() {
    let (scratch, seed) = (Scratch::new(), seed_with(&["OpAtomicXor"]));
    let command = format!("fuzz --count 1 --seed {seed} --resume --out out");
    let fuzz = || scratch.with_faults("kill_supervisor:atomic_xor_ors", &command);
    assert_eq!([fuzz().code, fuzz().code], [None; 2]);
    fuzz().exits(1).says("went down twice");
    fuzz().exits(1);
    assert_contains(text(&scratch.bugs()[0]["signature"]), &["bug:crash:"]);
}

#[test]
fn a_kill_loses_no_failure_that_waits_for_its_experiments() {
    let (scratch, faults, seed) = (Scratch::new(), "refuse:atomic_xor_ors", seed_with(&["OpAtomicXor"]));
    let command = format!("fuzz --compile-only --count 48 --seed {seed} --no-triage --resume --out");
    scratch.with_faults(faults, &format!("{command} whole")).exits(1);
    let mut fuzzing = scratch.miscompiling(faults, &format!("{command} out"));
    let mut child = fuzzing.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let stored = || std::fs::read_to_string(scratch.path("out/results.jsonl")).unwrap_or_default().lines().count();
    wait_until("later programs are stored", || stored() >= 4);
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(!scratch.read("out/results.jsonl").contains("VK_ERROR"), "the kill came too late");
    scratch.with_faults(faults, &format!("{command} out")).exits(1);
    let statuses = |folder| {
        BTreeSet::from_iter(scratch.records_in(folder).iter().map(|it| format!("{} {}", it["id"], it["status"])))
    };
    assert_eq!(statuses("out"), statuses("whole"));
}

#[test]
fn a_resumed_run_keeps_its_time() {
    let scratch = Scratch::new();
    scratch.vkassay(&words(&format!("{COMPILING} --time 2"))).exits(0);
    let programs = scratch.records().len();
    // With the default, this would take two minutes and run thousands.
    scratch.vkassay(&words(&format!("{COMPILING} --resume"))).exits(0);
    assert!(scratch.records().len() < programs + 1000);
}

#[test]
#[ignore = "takes long"]
fn with_a_time_a_frequent_bug_becomes_rare() {
    let scratch = Scratch::with("known.csv", "");
    scratch.with_faults(CRASH, &format!("{COMPILING} --count 48 --baseline known.csv --update-baseline")).exits(1);
    let mut fuzzing = scratch.miscompiling(CRASH, &format!("{COMPILING} --time 1h --baseline known.csv"));
    let child = fuzzing.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // Whether each program that left a trigger out has crashed.
    let avoiding = || {
        let lines = std::fs::read_to_string(scratch.path("out/results.jsonl")).unwrap_or_default();
        Vec::from_iter(lines.lines().filter(|it| it.contains("/without=")).map(|it| it.contains("SIGSEGV")))
    };
    // One in five of all programs has the crash.
    wait_until("20 in a row avoid the crash", || avoiding().windows(20).any(|row| !row.contains(&true)));
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    Finished::from(child.wait_with_output().unwrap()).exits(2).says("--resume");
    assert_eq!(scratch.manifest()["complete"], false);
}

#[test]
fn a_killed_run_resumes_with_each_program_once() {
    let (scratch, command) = (Scratch::new(), format!("{COMPILING} --count 100 --resume"));
    for (signal, results) in [(Signal::INT, 10), (Signal::KILL, 55)] {
        let mut child =
            scratch.miscompiling(CRASH, &command).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let stored = || std::fs::read_to_string(scratch.path("out/results.jsonl")).unwrap_or_default().lines().count();
        wait_until("results are stored", || stored() >= results);
        kill_process(Pid::from_child(&child), signal).unwrap();
        child.wait().unwrap();
    }
    scratch.with_faults(CRASH, &command).exits(1).says("100 programs");
    assert_eq!((ids_in(&scratch, "out").len(), scratch.bugs().len()), (100, 1));
    assert_eq!(scratch.manifest()["complete"], true);
    scratch.with_faults(CRASH, &command.replace("--seed 1", "--seed 2")).exits(2).says("differ in seed");
}

#[test]
fn a_hang_does_not_wait_for_the_timeout() {
    let (scratch, seed) = (Scratch::new(), seed_with(&["OpAtomicXor"]));
    let command = format!("fuzz --compile-only --seed {seed} --count 1 --timeout 600 --no-triage --out out");
    scratch.with_faults(HANG, &command).exits(1);
    let [hang] = &with_status(&scratch, "timeout")[..] else { panic!("{:#?}", scratch.statuses()) };
    assert!(hang["driver_ms"].as_f64() < Some(60_000.0) && hang["blame"] == "driver", "{hang}");
}

#[test]
fn a_known_hang_does_not_excuse_another_in_a_program_that_has_its_trigger() {
    let (scratch, seed) = (Scratch::new(), seed_with(&["OpAtomicXor", "OpAtomicAnd"]));
    let command = format!("fuzz --compile-only --seed {seed} --count 1 --timeout 0.5 --out out");
    scratch.with_faults(HANG, &format!("{command} --no-triage")).exits(1);
    let hang = &with_status(&scratch, "timeout")[0];
    // The program has the first trigger, and only one pattern of the second. The third is right.
    let lines = ["OpAtomicAnd", "OpFDiv&OpAtomicXor", "OpAtomicXor"]
        .map(|trigger| format!("{},Timeout,compile-only\n", signature_like(hang, trigger)));
    let command = format!("{command} --baseline known.csv --no-triage");
    scratch.write("known.csv", lines[..2].concat()).with_faults(HANG, &command).exits(1);
    scratch.write("known.csv", lines.concat()).with_faults(HANG, &command).exits(0);
}
