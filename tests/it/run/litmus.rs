//! Litmus tests from the command line: budgets, verdicts, reports and tuning.

use std::fs;
use std::process::Stdio;

use serde_json::json;

use crate::common::{Finish, Finished, Scratch, answer_case, text, wait_until};

/// Its twin fires in nearly every instance.
const COHERENCE: &str = r#"
about = "The later of a thread's two writes stays."
[litmus]
memory = "storage"
scope = "across"
threads = ["x = 1; add(x, 42)", "r0 = x"]
forbidden = "x == 1"
because = "The modification order follows program order."
twin = ["add(x, 42); x = 1", "r0 = x"]
"#;

/// With `strong.toml`, and `weak.toml`, whose twin cannot fire.
fn scratch() -> Scratch {
    let scratch = Scratch::with("cases/strong.toml", COHERENCE);
    scratch.write("cases/weak.toml", COHERENCE.replace("add(x, 42); x = 1", "x = 1; x = 1; add(x, 42)"));
    scratch.write("runner.toml", "# Ours.\n[profile.default]\nlitmus_instances = 2000\n");
    scratch
}

/// On a driver that has `fault` in every shader. Its corruption adds 43 in place of 42.
fn on_faulty(scratch: &Scratch, fault: &str, arguments: &[&str]) -> Finished {
    let mut command = scratch.faulty_command(arguments);
    command.env("FAULTY_DRIVER_SHARE", format!("100:{fault}")).env("FAULTY_DRIVER_SOUND_ATOMICS", "1").finish()
}

#[test]
fn a_flag_s_budget_replaces_the_profile_s_of_either_kind_and_run_json_records_it() {
    let scratch = scratch();
    scratch.run(&["cases/strong.toml", "--repeat", "3"]).exits(0);
    assert_eq!(scratch.manifest()["litmus_budget"], json!({ "instances": 2000 }));
    assert!(scratch.record("strong")["litmus"]["instances"].as_u64().unwrap() >= 6000);

    scratch.run(&["cases/strong.toml", "--litmus-seconds", "0.01", "--stress", "stride=4", "--seed", "7"]).exits(0);
    let (manifest, evidence) = (scratch.manifest(), &scratch.record("strong")["litmus"]);
    assert_eq!(manifest["litmus_budget"], json!({ "seconds": 0.01 }));
    assert!(text(&manifest["stress"]).contains("stride=4,"));
    assert_eq!((&evidence["stress"], &evidence["seed"]), (&manifest["stress"], &json!(7)));
}

#[test]
fn a_bad_budget_or_stress_is_refused_before_anything_runs() {
    let scratch = scratch();
    scratch.run(&["cases", "--litmus-seconds", "1", "--litmus-instances", "1"]).exits(2);
    scratch.run(&["cases", "--litmus-instances", "0"]).exits(2);
    scratch.run(&["cases", "--stress", "stride=3"]).exits(2).says("power of two");
    scratch.write("runner.toml", "[profile.a]\nstress = 'strid=2'").run(&["cases"]).exits(2).says("runner.toml:2:");
    scratch.write("runner.toml", "[profile.a]\nlitmus_seconds = 1\nlitmus_instances = 1");
    scratch.run(&["cases"]).exits(2).says("two litmus budgets");
    assert!(!scratch.path("out").exists());
}

#[test]
fn resume_and_merge_refuse_another_budget_or_stress() {
    let scratch = Scratch::new();
    scratch.write("a.toml", answer_case(42)).run(&["a.toml", "--shard", "1/2"]).exits(0);
    for (flag, what) in [("--litmus-instances=5", "litmus budget"), ("--stress=stride=2", "stress")] {
        scratch.run(&["a.toml", "--shard", "1/2", "--resume", flag]).exits(2).says(&format!("differ in {what}"));
        scratch.vkassay(&["run", "a.toml", "--shard", "2/2", "--out", "other", flag]).exits(0);
        scratch.vkassay(&["merge", "out", "other", "--out", "whole"]).exits(2).says(&format!("differ in {what}"));
    }
}

#[test]
fn a_pass_whose_twin_never_fired_is_weak_evidence_in_every_report() {
    let scratch = scratch();
    let marks_weak_alone = |finished: Finished| {
        let said = finished.exits(0).says("2 of 2 passed, 1 of them on weak evidence").says("weak (weak evidence");
        assert!(!said.says("chance >99.9%").stdout.contains("strong (weak"));
    };
    marks_weak_alone(scratch.run(&["cases"]));
    marks_weak_alone(scratch.run(&["cases", "--resume"]));
    marks_weak_alone(scratch.vkassay(&["merge", "out", "--out", "whole"]));

    scratch.vkassay(&["report", "whole"]).exits(0);
    let markdown = scratch.read("whole/summary.md");
    assert!(markdown.contains("weak ` | pass, **weak evidence** |") && markdown.contains("strong ` | pass |"));
    let page = scratch.rendered("whole/index.html#filter=weak");
    let outcome = scratch.record("weak")["litmus"]["histogram"][0][0].clone();
    assert!(page.contains("Weak evidence (1)") && page.contains(&format!("<td>{}</td>", text(&outcome))), "{page}");
    assert!(!page.contains("<code>strong"));
}

#[test]
fn a_forbidden_outcome_is_a_fail_however_many_runs_pass() {
    let run = |scratch: &Scratch, more: &[&str]| {
        on_faulty(scratch, "flaky", &[&["run", "cases/strong.toml", "--out", "out"], more].concat())
    };
    let once = scratch();
    run(&once, &[]).exits(1).says("fail: strong").says("(forbidden)").says("follows program order");
    assert_eq!((once.statuses(), once.record("strong").get("runs")), (vec!["strong fail".to_owned()], None));

    let repeated = scratch();
    run(&repeated, &["--repeat", "4"]).exits(1).says("failed: 2 of 4 runs");
    assert_eq!(repeated.statuses(), ["strong fail"]);

    let listed = scratch();
    run(listed.write("flakes.txt", "strong"), &["--flakes", "flakes.txt"]).exits(0);
    assert_eq!(listed.statuses(), ["strong xfail"]);
}

#[test]
fn a_forbidden_outcome_stays_a_fail_when_the_run_is_killed_and_passes_on_resuming() {
    let scratch = scratch();
    let arguments = ["run", "cases/strong.toml", "--out", "out", "--resume", "--repeat", "20"];
    let mut command = scratch.faulty_command(&arguments);
    command.env("FAULTY_DRIVER_SHARE", "100:corrupt").env("FAULTY_DRIVER_SOUND_ATOMICS", "1");
    let mut supervisor = command.stdout(Stdio::null()).spawn().unwrap();
    let notes = || fs::read_to_string(scratch.path("out/in-flight.txt")).unwrap_or_default();
    wait_until("an attempt fails", || notes().contains("failed "));
    supervisor.kill().unwrap();
    supervisor.wait().unwrap();
    scratch.on_faulty(&arguments).exits(1).says("before the run was killed");
    assert_eq!(scratch.statuses(), ["strong fail"]);
}

#[test]
fn compare_takes_forbidden_outcomes_of_any_count_for_the_same_failure() {
    let scratch = scratch();
    for (out, stress) in [("few", "instances=3"), ("more", "instances=50")] {
        on_faulty(&scratch, "corrupt", &["run", "cases/strong.toml", "--out", out, "--stress", stress]).exits(1);
    }
    let counted = |out: &str| {
        let record: serde_json::Value = serde_json::from_str(&scratch.read(&format!("{out}/results.jsonl"))).unwrap();
        record["mismatches"][0]["count"].clone()
    };
    assert_ne!(counted("few"), counted("more"));
    let same = scratch.vkassay(&["compare", "few", "more"]).exits(0);
    assert!(!same.stdout.contains("strong"), "{}", same.stdout);
    scratch.run(&["cases/strong.toml"]).exits(0);
    scratch.vkassay(&["compare", "out", "more"]).exits(1).says("strong");
}

#[test]
fn the_rerun_command_has_the_failure_s_seed_and_parameters_and_fails_again() {
    let scratch = scratch();
    let arguments = ["run", "cases/strong.toml", "--out", "out", "--seed", "9", "--stress", "varied"];
    on_faulty(&scratch, "corrupt", &arguments).exits(1);
    let record = scratch.record("strong");
    let words = shlex::split(text(&record["rerun"])).unwrap();
    let words: Vec<_> = words.iter().skip(1).map(String::as_str).collect();
    let evidence = &record["litmus"];
    assert!(words.ends_with(&["--seed", &evidence["seed"].to_string(), "--stress", text(&evidence["stress"])]));
    assert!(scratch.read("out/summary.md").contains(text(&record["rerun"])));
    on_faulty(&scratch, "corrupt", &words).exits(1).says("(forbidden)");
}

#[test]
fn a_known_failure_that_does_not_show_is_green_and_keeps_its_line() {
    let scratch = scratch();
    let arguments = ["run", "cases/strong.toml", "--out", "out", "--baseline", "known.csv", "--update-baseline"];
    on_faulty(&scratch, "corrupt", &arguments).exits(1);
    let known = scratch.read("known.csv");
    assert!(known.starts_with("strong,Fail"), "{known}");
    on_faulty(&scratch, "corrupt", &arguments).exits(0).says("1 xfail");

    scratch.vkassay(&arguments).exits(0).says("known failures that did not occur:\n  strong\n");
    assert_eq!((scratch.statuses(), scratch.read("known.csv")), (vec!["strong pass".to_owned()], known));
}

#[test]
fn tuning_saves_a_profile_that_a_run_takes_and_keeps_the_rest_of_the_file() {
    let scratch = scratch();
    let before = scratch.read("runner.toml");
    // A busy machine may need longer to compare anything.
    let tune = |time| scratch.vkassay(&["tune", "cases/strong.toml", "--time", time, "--save-as", "my gpu"]);
    let tuned = ["2", "6", "30"].into_iter().map(tune).find(|finished| finished.code != Some(2));
    tuned.expect("no search had a result").exits(0).says("1 of 1");
    let after = scratch.read("runner.toml");
    assert!(after.starts_with(&before), "{after}");

    scratch.run(&["cases/strong.toml", "--profile", "my gpu"]).exits(0);
    let stress = scratch.manifest()["stress"].as_str().unwrap_or("varied").to_owned();
    assert!(after.contains(&format!("stress = \"{stress}\"")), "{after}");
}

#[test]
fn tuning_reports_a_forbidden_outcome_and_saves_nothing_without_a_result() {
    let scratch = scratch();
    let before = scratch.read("runner.toml");
    let failed = on_faulty(&scratch, "corrupt", &["tune", "cases/strong.toml", "--time", "10"]);
    failed.exits(1).says("fail: strong").says("(forbidden)").says("--stress ");
    on_faulty(&scratch, "segfault", &["tune", "cases/strong.toml"]).exits(1).says("crash: strong");
    on_faulty(&scratch, "hang_queue", &["tune", "cases/strong.toml", "--time", "0.3"]).exits(2).says("within the time");
    scratch.write("plain.toml", answer_case(42)).vkassay(&["tune", "plain.toml"]).exits(2).says("no litmus test");
    scratch.vkassay(&["tune", "cases", "--fail-fast"]).exits(2).says("does not take");
    assert_eq!(scratch.read("runner.toml"), before);
}
