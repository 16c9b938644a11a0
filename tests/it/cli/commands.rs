//! The commands, their files and their exit statuses, as a user meets them.

use std::fs;

use serde_json::json;

use crate::common::{Finish, Scratch, answer_case, assert_contains, lavapipe, text};

#[test]
fn a_pass_is_exit_0_and_leaves_a_complete_journal() {
    let scratch = Scratch::with("good.toml", answer_case(42));
    scratch.run(&["good.toml"]).exits(0).says("pass: good").says("1 pass");
    let record = scratch.record("good");
    assert_eq!(record["status"], "pass");
    assert!(0.0 < record["driver_ms"].as_f64().unwrap() && record["driver_ms"].as_f64() <= record["ms"].as_f64());
    let manifest = scratch.manifest();
    assert_eq!((&manifest["version"], &manifest["complete"]), (&json!(1), &json!(true)));
    assert_eq!((&manifest["selection"], &manifest["counts"]), (&json!(["good.toml"]), &json!({ "pass": 1 })));
    assert!(text(&manifest["device"]).contains("llvmpipe") && text(&manifest["driver"]).contains("Mesa"));
}

#[test]
fn without_out_nothing_is_written() {
    let scratch = Scratch::with("good.toml", answer_case(42));
    scratch.vkassay(&["run", "good.toml"]).exits(0);
    assert_eq!(fs::read_dir(scratch.path("")).unwrap().count(), 1);
}

#[test]
fn a_failure_gives_its_line_its_path_and_both_values() {
    let scratch = Scratch::with("bad.toml", answer_case(43));
    scratch.run(&["bad.toml"]).exits(1).says("answer: expected 43, got 42").says("bad.toml:8:").says("8 | answer = 43");
    let record = scratch.record("bad");
    assert_eq!((text(&record["status"]), text(&record["outcome"])), ("fail", "fail"));
    assert_eq!(record["message"], "answer: expected 43, got 42");
    let mismatch = &record["mismatches"][0];
    assert_eq!(json!(["path", "want", "got", "count"].map(|key| &mismatch[key])), json!(["answer", 43, 42, 1]));
}

#[test]
fn the_rerun_command_runs_just_that_variant_through_a_shell_and_spares_the_results() {
    let scratch = Scratch::with("it's $a [case]/b*d.toml", answer_case(43) + "[matrix]\nn = [1, 11]\n");
    scratch.write("runner.toml", "[profile.default]\nout = 'out'");
    scratch.vkassay(&["run", "it's $a [case]", "--device", "software"]).exits(1);
    let rerun = text(&scratch.record("b*d/n=1")["rerun"]).to_owned();
    assert!(rerun.contains("--device software"), "{rerun}");
    let again = scratch.program("sh").args(["-c", &rerun]).finish();
    again.exits(1).says("running 1 variant ").says("fail: b*d/n=1\n");
    assert_eq!(scratch.records().len(), 2);
}

#[test]
fn an_image_mismatch_shows_its_pixels() {
    let source = "@fragment fn main(@builtin(position) at: vec4f) -> @location(0) u32 { return u32(at.x); }";
    let expect = "target.color0 = { each = '9 if x == 2 and y == 1 else x' }";
    let scratch = Scratch::with("image.toml", format!("source = '{source}'\n[expect]\n{expect}"));
    let words = scratch.run(&["image.toml"]).exits(1).stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words.contains("y=1 0 1 9* 3") && words.contains("y=1 0 1 2* 3"), "{words}");
}

#[test]
fn a_broken_case_is_an_error_with_its_place_and_the_others_still_run() {
    let scratch = Scratch::with("good.toml", answer_case(42));
    scratch.write("broken.toml", answer_case(42).replace("answer = 42;", "answer = nothing;")).write("empty.toml", "");
    scratch.run(&[".", "--jobs", "1"]).exits(1).says("broken.toml:4:");
    assert_eq!(scratch.statuses(), ["broken error", "empty error", "good pass"]);
    assert!(text(&scratch.record("empty")["message"]).contains("empty.toml:1:1"));
}

#[test]
fn fail_fast_stops_at_the_first_failure_and_the_run_is_not_complete() {
    let scratch = Scratch::with("good.toml", answer_case(42));
    scratch.write("bad.toml", answer_case(0));
    scratch.run(&[".", "--jobs", "1", "--fail-fast"]).exits(1).says("1 not run");
    assert_eq!(scratch.statuses(), ["bad fail"]);
    assert_eq!(scratch.manifest()["complete"], false);
}

#[test]
fn a_skip_names_what_is_lacking_and_only_skips_is_exit_2() {
    let scratch = Scratch::with("good.toml", answer_case(42));
    scratch.write("big.toml", answer_case(42) + "[[step]]\ndispatch = 'main'\ngroups = [1, 1, 70000]");
    scratch.run(&["."]).exits(0).says("maxComputeWorkGroupCount[2]");
    assert_eq!(scratch.record("big")["status"], "skip");
    scratch.run(&["big.toml"]).exits(2).says("skipped");
}

#[test]
fn an_inconclusive_run_is_exit_2_with_the_reason() {
    let scratch = Scratch::with("good.toml", answer_case(42));
    scratch.write("other/good.toml", answer_case(42)).write("junk.json", "{}");
    for (arguments, reason) in [
        (&["missing.toml"][..], "missing.toml"),
        (&["good.toml", "--exclude", "good"], "nothing selected"),
        (&["good.toml", "other"], "two cases have the id `good`"),
        (&["good.toml", "--device", "voodoo"], "0: llvmpipe"),
        (&["good.toml", "--device", "hardware"], "0: llvmpipe"),
        (&["good.toml", "--driver", "missing.json"], "missing.json"),
        (&["good.toml", "--driver", "junk.json"], "mesa-vulkan-drivers"),
        (&["good.toml", "--jobs", "0"], "--jobs"),
        (&["good.toml", "--timeout", "nan"], "--timeout"),
        (&["good.toml", "--profile", "weekly"], "no profile `weekly`"),
        (&["good.toml", "--config", "missing.toml"], "missing.toml"),
    ] {
        scratch.run(arguments).exits(2).says(reason);
        assert!(!scratch.path("out").exists());
    }
}

#[test]
fn validation_needs_its_layer() {
    let scratch = Scratch::with("good.toml", answer_case(42));
    scratch.run(&["good.toml", "--validate"]).exits(0);
    let mut without_layers = scratch.command(&["run", "good.toml", "--validate"]);
    without_layers.env("VK_LAYER_PATH", scratch.path(""));
    without_layers.finish().exits(2).says("validationlayers").says("VK_LAYER_KHRONOS_validation");
}

#[test]
fn a_second_run_replaces_the_first_and_spares_other_files() {
    let scratch = Scratch::with("good.toml", answer_case(42));
    scratch.write("bad.toml", answer_case(0)).write("out/notes.txt", "mine");
    scratch.run(&["bad.toml"]).exits(1);
    scratch.run(&["good.toml"]).exits(0);
    assert_eq!(scratch.statuses(), ["good pass"]);
    assert_eq!(scratch.read("out/notes.txt"), "mine");
}

#[test]
fn another_programs_files_are_never_replaced() {
    for name in ["out/run.json", "out/results.jsonl", "out"] {
        let scratch = Scratch::with("good.toml", answer_case(42));
        scratch.write(name, r#"{"version": 1}"#).run(&["good.toml"]).exits(2).says("cannot write results to out");
        assert_eq!(scratch.read(name), r#"{"version": 1}"#);
    }
}

#[test]
fn a_profile_inherits_the_default_one_and_a_flag_wins() {
    let scratch = Scratch::with("good.toml", answer_case(42));
    let config = "[profile.default]\nseed = 7\ndevice = 'voodoo'\n[profile.lane]\ndevice = 'software'\nout = '../out'";
    scratch.write("ci/lanes.toml", config);
    let run = |more: &[&str]| scratch.vkassay(&[&["run", "good.toml", "--config", "ci/lanes.toml"], more].concat());
    run(&[]).exits(2).says("voodoo");
    run(&["--profile", "lane"]).exits(0);
    assert_eq!(scratch.manifest()["seed"], 7);
    run(&["--profile", "lane", "--seed", "8"]).exits(0);
    assert_eq!(scratch.manifest()["seed"], 8);
}

#[test]
fn a_malformed_runner_toml_is_exit_2_with_its_line() {
    let scratch = Scratch::with("good.toml", answer_case(42));
    for line in ["jbos = 2", "jobs = 0", "timeout = -1", "validate = 'yes'", "jobs = ", "[profiles.other]"] {
        scratch.write("runner.toml", format!("[profile.unused]\n\n{line}\n"));
        scratch.run(&["good.toml"]).exits(2).says("runner.toml:3:");
    }
}

#[test]
fn a_seed_shuffles_the_cases_the_same_way_each_time() {
    let scratch = Scratch::new();
    for name in 'a'..='h' {
        scratch.write(&format!("{name}.toml"), "");
    }
    let order = |seed| {
        scratch.run(&[".", "--jobs", "1", "--seed", seed]).exits(1);
        scratch.statuses()
    };
    let (listed, mut shuffled) = (order("0"), order("5"));
    assert_eq!(shuffled, order("5"));
    assert_ne!(shuffled, listed);
    shuffled.sort();
    assert_eq!(shuffled, listed);
}

#[test]
fn list_and_show_need_no_device() {
    let scratch = Scratch::with("case.toml", answer_case(42) + "[matrix]\nn = [1, 2, 3]").and("junk.json", "{}");
    scratch.write("runner.toml", "[profile.default]\ndriver = 'junk.json'");
    scratch.vkassay(&["devices"]).exits(2);
    assert_eq!(scratch.vkassay(&["list", ".", "--exclude", "*/n=2"]).exits(0).stdout, "case/n=1\ncase/n=3\n");
    let shown = scratch.vkassay(&["show", "case.toml", "--only", "case/n=2"]).exits(0);
    assert_contains(&shown.stdout, &["answer = 42;", "OpEntryPoint", "storage buffer answer", "groups 1x1x1"]);
    shown.says("equals 42");
    scratch.write("empty.toml", "").vkassay(&["show", "empty.toml"]).exits(1).says("empty.toml:1:1");
}

#[test]
fn devices_lists_the_driver_that_is_named() {
    let scratch = Scratch::new();
    let mut command = scratch.command(&["devices", "--features", "--driver", lavapipe().to_str().unwrap()]);
    let listed = command.env("VK_DRIVER_FILES", "missing.json").finish();
    listed.exits(0).says("0: llvmpipe").says("fragmentStoresAndAtomics");
}

#[test]
fn a_closed_stdout_changes_neither_the_exit_status_nor_the_journal() {
    let scratch = Scratch::with("good.toml", answer_case(42));
    for arguments in [&["run", "good.toml", "--out", "out"][..], &["list", "."], &["show", "."], &["devices"]] {
        let (_, closed) = std::io::pipe().unwrap();
        let finished = scratch.command(arguments).stdout(closed).finish();
        assert_eq!(finished.exits(0).stderr, "");
    }
    assert_eq!(scratch.statuses(), ["good pass"]);
}

#[test]
fn text_from_a_case_cannot_act_on_the_terminal() {
    let scratch = Scratch::new();
    scratch.write("a\x1b[2J.toml", answer_case(0).replace("'The answer arrives.'", r#""\u001b[31m\u0007\rloud""#));
    for (command, code) in [("run", 1), ("show", 0), ("list", 0)] {
        let stdout = scratch.vkassay(&[command, "."]).exits(code).stdout;
        assert!(!stdout.contains(['\x1b', '\x07', '\r']), "{stdout:?}");
    }
}

#[test]
fn the_readmes_case_fails_as_the_readme_shows() {
    let block =
        |start: &str| include_str!("../../../README.md").split_once(start).unwrap().1.split_once("```").unwrap().0;
    let (case, shown) = (block("```toml\n"), block("$ vkassay run count.toml\n…\nfail: count\n"));
    Scratch::new().write("count.toml", case).run(&["count.toml"]).exits(0);
    let failed = Scratch::new().write("count.toml", case.replace("total = 64", "total = 65")).run(&["count.toml"]);
    failed.exits(1).says(shown.split_once("rerun:").unwrap().0);
}
