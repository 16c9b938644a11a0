//! `vkassay triage`, and the signatures that it gives to baselines.

mod accuracy;

use std::collections::BTreeMap;
use std::fs;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::common::{
    Finish, Finished, Scratch, answer_case, assert_contains, faulty_case, ids, text, wait_until, with_variants, words,
};

/// One fault in two contexts.
const TWO_FAULTS: &str = "atomic_dropped@loop,atomic_dropped@switch";

/// `places` says where each variant has its atomic. The other statement is for a reducer to remove.
fn placed(name: &str, atomic: &str, places: &str) -> (String, String) {
    let case = format!(
        "source = '''
@group(0) @binding(0) var<storage, read_write> total: atomic<u32>;
@group(0) @binding(1) var<storage, read_write> other: array<u32, 8>;
@compute @workgroup_size(1) fn main(@builtin(local_invocation_index) i: u32) {{
    other[i + {{{{ n }}}}] = 7u;
    {{% set add %}}{atomic}(&total, {{{{ n }}}}u);{{% endset %}}
    {{% if place == 'loop' %}} for (var k = 0u; k <= i; k++) {{ {{{{ add }}}} }}
    {{% elif place == 'switch' %}} switch i {{ case 0u: {{ {{{{ add }}}} }} default: {{}} }}
    {{% elif place == 'branch' %}} if i == 0u {{ {{{{ add }}}} }}
    {{% else %}} {{{{ add }}}} {{% endif %}}
}}'''
matrix = {{ place = [{places}], n = [1, 2, 3, 4] }}
expect.total = 'n'"
    );
    (format!("cases/{name}.toml"), case)
}

fn with_placed_atomics() -> Scratch {
    let scratch = Scratch::new();
    for (name, atomic) in [("add", "atomicAdd"), ("max", "atomicMax"), ("or", "atomicOr")] {
        let (file, case) = placed(name, atomic, "'plain', 'branch', 'loop', 'switch'");
        scratch.write(&file, case);
    }
    scratch
}

#[test]
#[ignore = "takes long"]
fn one_fault_in_two_contexts_is_two_bugs_whose_signatures_know_new_variants_and_nothing_else() {
    let scratch = with_placed_atomics();
    scratch.with_faults(TWO_FAULTS, "run cases --out out").exits(1).says("vkassay triage out");
    scratch.with_faults(TWO_FAULTS, "triage out").exits(0).says("24 failures in 2 bugs");
    let bugs = scratch.bugs();
    for place in ["loop", "switch"] {
        let bug = bugs.iter().find(|bug| ids(bug).iter().all(|id| id.contains(place))).unwrap();
        assert_eq!(bug["title"], format!("Wrong value from an atomic update in a {place}"));
        assert_eq!(bug["signature"], format!("bug:wrong:atomic_update@{place}"));
        let report = scratch.report(bug);
        assert_contains(
            &report,
            &["expected 1, got 0", "OpAtomic", "; <--", "naga 31", "place=plain", "Every buffer starts as zeros"],
        );
        assert!(!scratch.read(&format!("out/{}/shader.wgsl", text(&bug["folder"]))).contains("other"), "{report}");
        let reduced = format!("run out/{}/case.toml", text(&bug["folder"]));
        scratch.with_faults(&format!("atomic_dropped@{place}"), &reduced).exits(1);
        scratch.on_faulty(&words(&reduced)).exits(0);
    }
    assert_contains(&scratch.read("out/summary.md"), &["2 bugs, 24 unexpected results", "## Bugs", "in a switch"]);
    let page = scratch.rendered("out/index.html");
    assert!(page.contains("Bugs (2)") && !page.contains("Unexpected ("), "{page}");

    scratch.write("known.csv", bugs.iter().map(|bug| text(&bug["baseline"])).collect::<String>());
    let (file, case) = placed("new", "atomicXor", "'loop'");
    scratch.write(&file, case);
    let known = scratch.read("known.csv");
    let case_with_typo = placed("typo", "atomicAdd", "'loop'").1.replace("total = 'n'", "total = 'n + 1'");
    let run = |faults, flags| scratch.with_faults(faults, &format!("run cases --baseline known.csv --out out {flags}"));
    run(TWO_FAULTS, "--update-baseline").exits(0).says("28 xfail").says("in a loop");
    assert_eq!(scratch.read("known.csv"), known);
    assert!(!scratch.path("out/bugs.json").exists(), "it is of the run before");
    run("atomic_dropped@loop", "").exits(0).says("matched no failure").says("known.csv:").says("atomic_update@switch");
    run("atomic_dropped@loop,atomic_dropped@branch", "").exits(1).says("12 fail");
    run("abort:atomic_dropped@loop", "cases/new.toml --only new").exits(1).says("4 crash");
    scratch.write("cases/typo.toml", case_with_typo);
    run("atomic_dropped@switch", "--only typo").exits(1).says("blame: case").says("4 fail");
    fs::remove_file(scratch.path("cases/typo.toml")).unwrap();
    scratch.write("known.csv", format!("{known}max/place=loop/n=1,Fail,checks=another\n"));
    run(TWO_FAULTS, "").exits(1).says("1 fail");
    scratch.write("known.csv", known + "or,Pass\n");
    run(TWO_FAULTS, "").exits(1).says("8 fail");
}

#[test]
fn one_fault_everywhere_is_one_bug() {
    let scratch = with_placed_atomics().and("cases/sound.toml", with_variants(&answer_case(42), 20));
    scratch.with_faults("atomic_dropped", "run cases --out out").exits(1);
    scratch.with_faults("atomic_dropped", "triage out").exits(0).says("48 failures in 1 bug");
    assert_eq!(scratch.bugs()[0]["signature"], "bug:wrong:atomic_update");
}

#[test]
fn few_passes_limit_a_signature_to_its_cases_and_a_known_wrong_case_is_no_drivers_bug() {
    let (file, case) = placed("add", "atomicAdd", "'loop'");
    let typo = placed("typo", "atomicMax", "'loop'").1.replace("total = 'n'", "total = 'n + 1'");
    let scratch = Scratch::with(&file, case).and("cases/typo.toml", typo).and("known.csv", "*,Fail");
    scratch.with_faults("atomic_add_subtracts", "run cases --out out --baseline known.csv").exits(0);
    scratch.with_faults("atomic_add_subtracts", "triage out").exits(0);
    let bugs = scratch.bugs();
    assert!(text(&bugs[0]["signature"]).ends_with(":in=add"), "{bugs:#?}");
    assert_eq!(
        json!([bugs[0]["blame"], bugs[1]["blame"], bugs[1]["signature"]]),
        json!(["driver", "case", "bug:wrong:in=typo"])
    );
    let lines = text(&bugs[1]["baseline"]);
    assert!(lines.contains("\ntypo/place=loop/n=4,Fail\n") && !lines.contains("bug:"), "{lines}");
    scratch.write("known.csv", "bug:wrong:in=typo,Fail");
    scratch.on_faulty(&words("run cases --baseline known.csv")).exits(1).says("4 fail");
}

#[test]
fn a_known_validation_error_hides_no_wrong_value() {
    let scratch = Scratch::with("cases/a.toml", faulty_case("main"));
    let run = |line| scratch.faulty_command(&words(line)).env("FAULTY_DRIVER_ALIGNMENT", "512").finish();
    run("run cases --validate --out out").exits(1);
    run("triage out").exits(0).says("Validation error (VUID-VkWriteDescriptorSet-descriptorType-00328)");
    scratch.write("known.csv", text(&scratch.bugs()[0]["baseline"]));
    scratch.write("cases/b.toml", faulty_case("fault_corrupt"));
    run("run cases --validate --baseline known.csv --out out").exits(1);
    assert_eq!(scratch.sorted_statuses(), ["a xfail", "b fail"]);
}

#[test]
fn a_damaged_heap_is_known_only_with_its_trigger_or_its_case() {
    let scratch = Scratch::with("cases/a.toml", faulty_case("fault_double_free"));
    scratch.on_faulty(&words("run cases --out out")).exits(1);
    scratch.on_faulty(&words("triage out")).exits(0);
    let bug = &scratch.bugs()[0];
    assert!(text(&bug["signature"]).ends_with(":in=a"), "{bug:#}");
}

#[test]
fn crashes_group_by_their_place_and_come_first_and_a_wrong_case_comes_last() {
    let scratch = Scratch::with("cases/wrong.toml", answer_case(7));
    for (name, fault) in [("a", "segfault"), ("b", "segfault"), ("c", "abort"), ("d", "corrupt"), ("e", "refuse")] {
        scratch.write(&format!("cases/{name}.toml"), faulty_case(&format!("fault_{fault}_{name}")));
    }
    scratch.write("cases/f.toml", faulty_case("fault_hang_compile"));
    scratch.on_faulty(&words("run cases --out out --timeout 0.5")).exits(1);
    scratch.on_faulty(&words("triage out --timeout 0.5")).exits(0);
    let bugs = scratch.bugs();
    let found: Vec<_> = bugs.iter().map(|bug| format!("{} {}", ids(bug).join(""), text(&bug["blame"]))).collect();
    assert_eq!(found, ["ab driver", "c driver", "f driver", "e driver", "d driver", "wrong case"]);
    assert_contains(text(&bugs[0]["title"]), &["Compiler crash (SIGSEGV"]);
    assert_contains(text(&bugs[1]["output"]), &["ssertion"]);
    assert_eq!(json!([bugs[0]["reduced_lines"].is_u64(), bugs[5]["reduced_lines"]]), json!([true, null]));

    scratch.write("known.csv", bugs[..5].iter().map(|bug| text(&bug["baseline"])).collect::<String>());
    scratch.write("cases/g.toml", faulty_case("fault_segfault_g")).write("cases/h.toml", faulty_case("fault_bus"));
    scratch.on_faulty(&words("run cases --out out --timeout 0.5 --baseline known.csv")).exits(1);
    let mut unexpected = scratch.sorted_statuses();
    unexpected.retain(|line| !line.ends_with("xfail"));
    assert_eq!(unexpected, ["h crash", "wrong fail"]);
}

#[test]
fn what_it_has_outlives_ctrl_c_and_its_time_and_the_next_triage_goes_on() {
    let scratch = with_placed_atomics();
    scratch.with_faults(TWO_FAULTS, "run cases --out out").exits(1);
    scratch.with_faults(TWO_FAULTS, "triage out --time 0.001").exits(0).says("the time ran out").says("not reduced");
    let alone = scratch.bugs();
    assert_eq!(alone.len(), 3, "with no experiment, only a case joins failures");
    let edited = format!("out/{}/README.md", text(&alone[0]["folder"]));
    scratch.write(&edited, scratch.read(&edited) + "my notes");

    let mut command = scratch.miscompiling(TWO_FAULTS, "triage out");
    let child =
        command.env("FAULTY_DRIVER_LATENCY", "5").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until("one failure is reduced", || scratch.path("out/bugs/.vkassay-experiments.json").exists());
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    Finished::from(child.wait_with_output().unwrap()).exits(2).says("what was found is saved");
    let first = scratch.bugs().into_iter().find(|bug| bug["reduced_lines"].is_u64()).unwrap();

    let rest = scratch.with_faults(TWO_FAULTS, "triage out").exits(0).says("in 2 bugs");
    assert!(!rest.stdout.contains(&format!("reduced {} ", text(&first["example"]))), "{}", rest.stdout);
    let folders = fs::read_dir(scratch.path("out/bugs")).unwrap().filter(|it| it.as_ref().unwrap().path().is_dir());
    assert_eq!(folders.count(), scratch.bugs().len() + 1);
    assert!(scratch.read(&edited).ends_with("my notes"));
}

#[test]
fn it_refuses_another_driver_missing_cases_and_a_foreign_file() {
    let scratch = Scratch::with("cases/a.toml", faulty_case("fault_corrupt"));
    scratch.on_faulty(&words("run cases --out out")).exits(1);
    let other = scratch.faulty_command(&["triage", "out"]).env("FAULTY_DRIVER_VERSION", "Mesa 99.1.0").finish();
    other.exits(2).says("the run was on").says("Mesa 99.1.0");
    fs::rename(scratch.path("cases"), scratch.path("moved")).unwrap();
    scratch.on_faulty(&words("triage out")).exits(2).says("name their files or folders");
    scratch.write("out/bugs.json", "mine");
    scratch.on_faulty(&words("triage out moved")).exits(2).says("move it");
    scratch.on_faulty(&words("run moved --out out")).exits(1);
    assert_eq!(scratch.read("out/bugs.json"), "mine");

    fs::remove_file(scratch.path("out/bugs.json")).unwrap();
    scratch.on_faulty(&words("reduce out --out small")).exits(0).says("Reduced from");
    scratch.run(&["moved"]).exits(0);
    scratch.vkassay(&words("triage out")).exits(0).says("no failure");
    assert!(scratch.bugs().is_empty());
}

#[test]
fn a_bad_signature_is_refused_with_its_line() {
    let scratch = Scratch::with("a.toml", answer_case(42));
    let lines = [
        ("bug:wrong,Fail", "names no bug"),
        ("bug:wrong:kill@lop,Fail", "`lop`"),
        ("bug:wrong:kill,Skip", "takes Fail"),
    ];
    for (line, why) in lines {
        scratch.write("known.csv", format!("\n{line}\n"));
        scratch.run(&["a.toml", "--baseline", "known.csv"]).exits(2).says("known.csv:2").says(why);
    }
}

/// For each id, the position of its bug.
fn bug_of_each(bugs: &[Value]) -> BTreeMap<&str, usize> {
    bugs.iter().enumerate().flat_map(|(at, bug)| ids(bug).into_iter().map(move |id| (id, at))).collect()
}
