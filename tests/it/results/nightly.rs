//! An unattended run loses no failure, mixes no results that were judged differently, and harms no baseline.

use std::fs;
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::common::{ANSWER_WGSL, Finished, Scratch, answer_case, faulty_case, text, wait_until, words, workers_of};

fn vkassay(scratch: &Scratch, line: &str) -> Finished {
    scratch.on_faulty(&words(line))
}

/// `good` passes and `bad` fails.
fn suite() -> Scratch {
    Scratch::with("cases/good.toml", answer_case(42)).and("cases/bad.toml", answer_case(7))
}

/// A supervisor whose worker is in its second attempt at the slow shader.
fn in_second_attempt(scratch: &Scratch, line: &str) -> Child {
    let supervisor = scratch.faulty_command(&words(line)).stdout(Stdio::null()).spawn().unwrap();
    let log = || fs::read_to_string(scratch.path("state/faults.log")).unwrap_or_default();
    wait_until("the second attempt", || log().lines().filter(|line| line.starts_with("slow")).count() >= 2);
    supervisor
}

#[test]
fn an_expected_failure_does_not_hide_a_later_crash() {
    let scratch = Scratch::with("cases/a.toml", faulty_case("fault_corrupt_fault_slow")).and("known.csv", "a,Fail");
    let mut supervisor = in_second_attempt(&scratch, "run cases --out out --baseline known.csv --repeat 2");
    kill_process(Pid::from_raw(workers_of(&supervisor)[0]).unwrap(), Signal::ABORT).unwrap();
    assert_eq!(supervisor.wait().unwrap().code(), Some(1));
    assert_eq!(scratch.statuses(), ["a crash"]);
}

#[test]
fn a_failure_outlives_a_run_that_ends_during_its_retry() {
    for (signal, status, words) in
        [(Signal::TERM, "b fail", "stopped before"), (Signal::KILL, "b flake", "failed once")]
    {
        let scratch = Scratch::with("cases/a.toml", faulty_case("fault_poison"));
        scratch.write("cases/b.toml", faulty_case("fault_victim_fault_slow"));
        let run = "run cases --out out --jobs 1 --resume";
        let mut supervisor = in_second_attempt(&scratch, run);
        kill_process(Pid::from_child(&supervisor), signal).unwrap();
        supervisor.wait().unwrap();
        vkassay(&scratch, run).exits(1);
        assert_eq!(scratch.statuses(), ["a pass", status]);
        assert!(text(&scratch.record("b")["message"]).contains(words));
    }
}

#[test]
fn an_update_from_a_subfolder_keeps_the_lines_of_the_folder_above() {
    let scratch = Scratch::with("c/x/a.toml", answer_case(42)).and("known.csv", "x/a,Fail\na/n=9,Fail\ny/b,Fail\n");
    vkassay(&scratch, "run c/x --baseline known.csv --update-baseline").exits(1).says("known.csv:2: kept `y/b`");
    assert_eq!(scratch.read("known.csv"), "x/a,Fail\ny/b,Fail\n");
}

#[test]
fn an_update_keeps_the_line_of_a_variant_that_was_skipped() {
    let scratch = suite();
    scratch.write("cases/bad.toml", answer_case(7).replace("size(1)", "size(1, 1, 8192)"));
    scratch.write("known.csv", "bad,Crash # bug 3\n");
    vkassay(&scratch, "run cases --baseline known.csv --update-baseline").exits(1);
    assert_eq!(scratch.read("known.csv"), "bad,Unsupported # bug 3\n");
}

#[test]
fn resume_refuses_other_expectations_and_edited_cases_but_not_its_own_update() {
    let scratch = suite();
    scratch.write("known.csv", "").write("list", "absent");
    let run = "run cases --out out --resume --baseline known.csv --flakes list";
    vkassay(&scratch, &format!("{run} --update-baseline")).exits(1).says("updated known.csv");
    vkassay(&scratch, run).exits(1);
    for other in [format!("{run} --pin-skips"), run.replace("--flakes", "--skips")] {
        vkassay(&scratch, &other).exits(2).says("differ in expectations");
    }
    for (file, edited) in [("known.csv", "".into()), ("list", "bad".into()), ("cases/good.toml", answer_case(1))] {
        let before = scratch.read(file);
        vkassay(scratch.write(file, edited), run).exits(2).says("differ in the text of");
        scratch.write(file, before);
    }
}

#[test]
fn resume_refuses_an_edit_to_any_file_that_a_case_reads_and_to_no_other() {
    let wgsl = &format!("{ANSWER_WGSL}\n");
    let case = |head: &str| format!("{head}\n[expect]\nanswer = 42\n");
    let scratch = Scratch::new();
    scratch
        .write("cases/plain.toml", case("shader = 'plain.wgsl'"))
        .write("cases/nested.toml", case("source = '{% include \"outer.wgsl\" %}'\n[matrix]"))
        .write("shaders/outer.wgsl", "{% include 'inner.wgsl' %}")
        .write("cases/named.toml", case("shader = '{{ n }}.wgsl'\n[matrix]\nn = ['plain', 'named']"))
        .write("cases/computed.toml", case("source = '{% include \"\" ~ n ~ \".wgsl\" %}'\n[matrix]\nn = ['computed']"))
        .write(
            "cases/script.amber",
            "#!amber\nSHADER compute s GLSL\n#version 450\nlayout(binding = 0) buffer B { uint n; };\n\
             void main() { n += 1; }\nEND\nBUFFER b DATA_TYPE uint32 SIZE 1 FILE TEXT data.txt\nPIPELINE compute p\n\
             ATTACH s\nBIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 0\nEND\nRUN p 1 1 1\nEXPECT b IDX 0 EQ 2\n",
        )
        .write("cases/data.txt", "1\n");
    let read = ["cases/plain.wgsl", "shaders/inner.wgsl", "cases/named.wgsl", "cases/computed.wgsl"];
    for file in read {
        scratch.write(file, wgsl);
    }
    let run = "run cases --device reference --out out --resume";
    vkassay(&scratch, run).exits(0);
    for file in read.into_iter().chain(["shaders/outer.wgsl", "cases/data.txt"]) {
        let before = scratch.read(file);
        vkassay(scratch.write(file, format!("{before} ")), run).exits(2).says("differ in the text of a shader");
        scratch.write(file, before);
    }
    scratch.write("cases/unused.wgsl", wgsl).write("cases/plain.wgsl", wgsl.replace('\n', "\r\n"));
    vkassay(&scratch, run).exits(0);
}

#[test]
fn merge_refuses_other_expectations_and_edited_cases_but_not_other_folders() {
    let scratch = suite();
    scratch.write("known.csv", "bad,Fail").write("copy/known.csv", "bad,Fail").write("other.csv", "bad,Fail");
    vkassay(&scratch, "run cases --shard 1/2 --out 1 --baseline known.csv").exits(0);
    let merged_with = |baseline: &str| {
        vkassay(&scratch, &format!("run cases --shard 2/2 --out 2 --baseline {baseline}")).exits(0);
        vkassay(&scratch, "merge 1 2 --out out")
    };
    merged_with("copy/known.csv").exits(0);
    merged_with("other.csv").exits(2).says("differ in expectations");
    merged_with("known.csv --pin-skips").exits(2).says("differ in expectations");
    scratch.write("cases/bad.toml", answer_case(8));
    merged_with("known.csv").exits(2).says("the text of a case file");
}

#[test]
fn a_listed_flake_that_passes_is_a_pass_whatever_its_line_says() {
    let scratch = suite();
    scratch.write("known.csv", "*,Fail").write("list", "good");
    vkassay(&scratch, "run cases --out out --baseline known.csv --flakes list -j1").exits(0);
    assert_eq!(scratch.statuses(), ["bad xfail", "good pass"]);
}

#[test]
fn a_device_that_the_last_variant_kills_is_exit_2_and_no_update() {
    let baseline = "a,Fail\nb,Crash\n";
    let scratch = Scratch::with("cases/a.toml", answer_case(42)).and("cases/b.toml", faulty_case("fault_kill_device"));
    let finished =
        vkassay(scratch.write("known.csv", baseline), "run cases -j1 --baseline known.csv --update-baseline");
    finished.exits(2).says("did not recover").says("not updated");
    assert_eq!(scratch.read("known.csv"), baseline);
}

#[test]
fn a_file_that_the_run_would_replace_is_refused_as_a_baseline_or_list() {
    let scratch = suite();
    scratch.run(&["cases"]).exits(1);
    let failures = scratch.read("out/failures.csv");
    std::os::unix::fs::symlink("out/failures.csv", scratch.path("link")).unwrap();
    for flag in ["--baseline=./out/failures.csv", "--baseline=link", "--skips=cases/../out/failures.csv"] {
        scratch.run(&["cases", flag]).exits(2).says("copy it elsewhere");
    }
    assert_eq!(scratch.read("out/failures.csv"), failures);
    scratch.write("out/known.csv", failures).run(&["cases", "--baseline=out/known.csv"]).exits(0);
}

#[test]
fn a_status_can_be_quoted_and_a_line_cannot_end_in_cr_alone() {
    let scratch = suite();
    scratch.write("known.csv", r#""bad","Fail""#).run(&["cases", "--baseline=known.csv"]).exits(0);
    scratch.write("known.csv", "# Ours.\rbad,Fail\r");
    for flag in ["--baseline=known.csv", "--flakes=known.csv"] {
        scratch.run(&["cases", flag]).exits(2).says("known.csv:1: a line must end in LF");
    }
}

#[test]
fn resuming_a_finished_run_says_that_nothing_ran_and_when_its_results_were_made() {
    let scratch = suite();
    assert!(!scratch.run(&["cases", "--resume"]).exits(1).stdout.contains("nothing ran"));
    let mut manifest = scratch.manifest();
    (manifest["started"], manifest["finished"]) = (1_000_000_000.into(), 1_000_000_060.into());
    scratch.write("out/run.json", manifest.to_string());
    for _ in 0..2 {
        scratch.run(&["cases", "--resume"]).exits(1).says("nothing ran").says("2001-09-09 01:47:40 UTC");
    }
    assert!(scratch.read("out/summary.md").contains("2001-09-09 01:47:40 UTC"));
}

#[test]
fn a_refused_run_leaves_red_reports_and_the_earlier_results() {
    let scratch = suite();
    scratch.write("ci/runner.toml", "[profile.a]\nout = '../out'").write("bad.csv", "what");
    scratch.write("ci/broken.toml", "[profile.a]\nout = '../out'\njobs = = 2");
    let good = "run cases/good.toml --out out --resume";
    vkassay(&scratch, good).exits(0);
    let results = || ["out/run.json", "out/results.jsonl"].map(|name| scratch.read(name));
    for refused in [
        "run cases --no-such-flag --out=out",
        "run cases --jobs 0 --config ci/runner.toml --profile a",
        "run cases --config ci/broken.toml --profile a",
        "run cases --out out --device absent",
        "run cases --out out --baseline bad.csv",
        "run cases --out out --resume",
        "sweep cases --out out",
        "merge absent --out out",
    ] {
        let before = results();
        vkassay(&scratch, refused).exits(2).says("are kept");
        assert_eq!(results(), before, "{refused}");
        assert_eq!(scratch.read("out/results.csv"), "(run),Missing,0\n");
        for report in ["summary.md", "junit.xml", "index.html"] {
            assert!(scratch.read(&format!("out/{report}")).contains("the run was refused"), "{refused}: {report}");
        }
        vkassay(&scratch, "merge out --out whole").exits(2).says("was refused");
        vkassay(&scratch, "compare out out").exits(2).says("was refused");
        vkassay(&scratch, "report out").exits(0);
        assert!(scratch.read("out/summary.md").contains('❌'));
        fs::remove_file(scratch.path("out/run-refused.txt")).unwrap();
        vkassay(&scratch, "report out").exits(0);
        assert!(scratch.read("out/summary.md").contains('✅'));
    }
    vkassay(&scratch, "run absent --out out").exits(2);
    vkassay(&scratch, good).exits(0);
    for harmless in ["merge out --out out", "run absent --config ci/runner.toml --profile a --no-out"] {
        vkassay(&scratch, harmless).exits(2);
    }
    assert!(scratch.read("out/summary.md").contains('✅') && !scratch.path("out/run-refused.txt").exists());
}

#[test]
fn an_update_records_the_checks_of_every_attempt_and_a_refused_call_is_no_wrong_value() {
    let case = |fault: &str| {
        format!(
            "source = '''
struct Pair {{ left: u32, right: u32 }}
@group(0) @binding(0) var<storage, read_write> pair: Pair;
@compute @workgroup_size(1) fn {fault}() {{ pair.left = 42; pair.right = 42; }}
'''
expect.pair = {{ left = 42, right = 43 }}"
        )
    };
    let (scratch, run) = (Scratch::new(), "run a.toml --baseline known.csv");
    vkassay(scratch.write("a.toml", case("fault_flaky")), &format!("{run} --update-baseline")).exits(1);
    assert!(scratch.read("known.csv").starts_with("a,Fail,checks=pair.left pair.right  #"));
    vkassay(&scratch, &format!("{run} --repeat 4")).exits(0);
    vkassay(scratch.write("a.toml", case("fault_refuse")), run).exits(1).says("not in the check `(call)`");
}
