//! `--compile-only` in every command, on lavapipe and on the faulty driver.

use std::fs;

use regex::Regex;
use serde_json::json;

use crate::common::{
    Finish, Finished, Scratch, answer_case, assert_contains, faulty_case, faulty_driver, lavapipe, text, words,
};

/// It races, reads out of bounds and never ends. The rest is for a reducer to remove.
fn wild_case(markers: &str) -> String {
    format!(
        "source = '''
@group(0) @binding(0) var<storage, read_write> cells: array<u32, 4>;
fn twice(x: u32) -> u32 {{ return x * 2u; }}
@compute @workgroup_size(64) fn {markers}(@builtin(local_invocation_index) i: u32) {{
    cells[1] = twice(i);
    loop {{
        switch cells[0] {{ case 1u: {{ cells[2] = 1u; }} case 2u: {{ cells[3] = 2u; }} default: {{ cells[0] = i; }} }}
    }}
}}
'''
[expect]
cells = 'reference'
"
    )
}

impl Scratch {
    fn compile(&self, arguments: &str) -> Finished {
        self.on_faulty(&words(&format!("run --compile-only --out out {arguments}")))
    }

    /// On the faulty driver with these of its settings.
    fn on_faulty_with(&self, settings: &[(&str, &str)], arguments: &str) -> Finished {
        let settings = settings.iter().map(|(name, value)| (format!("FAULTY_DRIVER_{name}"), value));
        self.faulty_command(&words(arguments)).envs(settings).finish()
    }
}

#[test]
fn it_creates_pipelines_and_no_resource_and_submits_nothing() {
    let log = |flag| {
        let scratch = Scratch::new();
        let selection = "atomics/tickets discard/unconditional litmus/barrier --sample 1";
        scratch.on_faulty_with(&[("LOG_NAMES", "1"), ("LATENCY", "0")], &format!("run {selection} {flag}"));
        scratch.read("state/faults.log")
    };
    let (executed, compiled) = (log("--litmus-instances 1"), log("--compile-only --validate"));
    assert_contains(&compiled, &["PIPELINE ", "RENDER_PASS "]);
    for made in ["submission", "BUFFER ", "IMAGE ", "DESCRIPTOR_SET ", "FRAMEBUFFER "] {
        let has = |log: &str| log.lines().any(|line| line.starts_with(made));
        assert!(has(&executed) && !has(&compiled), "{made}:\n{executed}\n{compiled}");
    }
}

#[test]
fn the_status_is_compiled_in_every_report_even_for_a_shader_that_could_never_pass() {
    let scratch = Scratch::with_all(&[("wrong.toml", answer_case(7)), ("wild.toml", wild_case("main"))]);
    let run = scratch.compile("wrong.toml wild.toml").exits(0).says("2 compiled");
    run.says("no shader was executed. This driver makes machine code only when a shader first runs");
    assert_eq!(scratch.sorted_statuses(), ["wild compiled", "wrong compiled"]);
    let manifest = scratch.manifest();
    assert_eq!(json!([manifest["compile_only"], manifest["deferred"]]), json!([true, "all"]));

    let page = scratch.rendered("out/index.html");
    let page = Regex::new("<[^>]*>").unwrap().replace_all(page.split("<script").next().unwrap(), " ").into_owned();
    let reports = ["results.csv", "junit.xml", "summary.md"].map(|name| scratch.read(&format!("out/{name}")));
    for report in reports.iter().chain([&page]).map(|report| report.to_lowercase()) {
        assert!(report.contains("compiled") && !report.contains("pass"), "{report}");
    }
    assert_eq!(reports[1].matches("<skipped").count(), 2, "JUnit counts any other test case as passed");
    assert_contains(text(&scratch.record("wrong")["rerun"]), &["--compile-only"]);
}

#[test]
fn a_crash_a_hang_and_a_refusal_are_the_drivers_whatever_the_shader_would_do() {
    let scratch = Scratch::new();
    for (name, fault) in [("crash", "segfault"), ("timeout", "hang_compile"), ("fail", "refuse")] {
        scratch.write(&format!("cases/{name}.toml"), wild_case(&format!("fault_{fault}")));
    }
    scratch.write("cases/queue.toml", faulty_case("fault_hang_queue"));
    scratch.compile("cases --timeout 1 --jobs 4").exits(1);
    assert_eq!(scratch.sorted_statuses(), ["crash crash", "fail fail", "queue compiled", "timeout timeout"]);
    for id in ["crash", "fail", "timeout"] {
        let record = scratch.record(id);
        assert_eq!(json!([record["blame"], record["phase"]]), json!(["driver", "pipelines"]), "{id}");
    }
}

#[test]
fn a_case_needs_no_expectations_if_it_is_only_compiled() {
    let without_expect = |markers| wild_case(markers).split("[expect]").next().unwrap().to_owned();
    let scratch = Scratch::with("a.toml", without_expect("main")).and("b.toml", without_expect("fault_abort"));
    scratch.compile("a.toml").exits(0).says("1 compiled");
    scratch.on_faulty(&words("show a.toml --compile-only --device software")).exits(0).says("compiled: a");
    scratch.on_faulty(&words("repro b.toml --compile-only --out whole")).exits(0);
    scratch.on_faulty(&words("reduce b.toml --compile-only --out small")).exits(0);
    scratch.on_faulty(&words("run a.toml")).exits(1).says("it needs an `[expect]` table");
}

#[test]
fn a_driver_that_prints_a_failure_of_its_own_checks_fails() {
    let scratch =
        Scratch::with("cases/noisy.toml", faulty_case("fault_noise")).and("cases/quiet.toml", answer_case(42));
    scratch.compile("cases").exits(0).says("2 compiled");
    scratch.write("runner.toml", "[profile.default]\nfail_on_output = ['noise on stderr']");
    scratch.compile("cases").exits(1).says("the driver printed `noise on stderr`").says("blame: driver");
    assert_eq!(scratch.sorted_statuses(), ["noisy fail", "quiet compiled"]);
}

#[test]
fn a_device_that_executes_nothing_is_refused_unless_it_only_has_to_compile() {
    let scratch = Scratch::with("a.toml", answer_case(42));
    let no_op = |arguments| scratch.on_faulty_with(&[("NO_OP", "1"), ("EXECUTABLES", "1")], arguments);
    no_op("run a.toml --out out").exits(2).says("executes nothing").says("llvmpipe").says("--compile-only");
    assert!(!scratch.path("out/results.jsonl").exists());
    no_op("reduce a.toml --out small").exits(2).says("executes nothing");
    no_op("bisect a.toml").exits(125).says("executes nothing");
    no_op("run a.toml --compile-only").exits(0).says("1 compiled");
    let shown = no_op("show a.toml --device software").exits(0);
    shown.says("--- driver's code: pipeline 0").says("none shown: the device executes nothing").says("compiled: a");
    scratch.vkassay(&words("run a.toml --compile-only --device reference")).exits(2).says("the reference has none");
}

#[test]
fn a_baseline_made_one_way_neither_excuses_nor_fails_the_other() {
    let scratch = Scratch::with("cases/crash.toml", faulty_case("fault_abort")).and("cases/wrong.toml", answer_case(7));
    let run = |flags: &str| scratch.on_faulty(&words(&format!("run cases --out out {flags}")));
    run("--baseline known.csv --update-baseline").exits(1);
    scratch.write("known.csv", scratch.read("known.csv") + "gone,Fail\n");
    let executed = scratch.read("known.csv");

    run("--compile-only --baseline known.csv").exits(1).says("lines without `compile-only` are not used: 3");
    assert_eq!(scratch.sorted_statuses(), ["crash crash", "wrong compiled"]);
    assert_eq!(scratch.manifest()["problems"], json!([]));
    for report in ["failures.csv", "results.csv"] {
        fs::copy(scratch.path("out").join(report), scratch.path(report)).unwrap();
    }
    run("--compile-only --baseline known.csv --update-baseline").exits(1);
    let added = scratch.read("known.csv").strip_prefix(&executed).expect("the other lines stay").to_owned();
    assert!(added.starts_with("crash,Crash,compile-only  # ") && added.lines().count() == 1, "{added}");

    scratch.write("compiled.csv", added + "wrong,Skip,compile-only\n");
    for baseline in ["compiled.csv", "failures.csv", "results.csv"] {
        run(&format!("--compile-only --baseline {baseline}")).exits(0).says("1 xfail");
        run(&format!("--baseline {baseline}")).exits(1);
        assert_eq!(scratch.sorted_statuses(), ["crash crash", "wrong fail"], "{baseline}");
    }

    scratch.write("cases/crash.toml", answer_case(42));
    run("--compile-only --baseline known.csv").exits(1).says("compiled, but the baseline expects a failure");
    run("--compile-only --baseline known.csv --update-baseline").exits(1);
    assert_eq!(scratch.read("known.csv"), executed);
}

#[test]
fn the_lists_of_a_devices_entry_are_for_one_kind_of_run() {
    let entry = |more| format!("[[baseline]]\ndriver = 'llvmpipe'\nflakes = ['flakes.txt']\n{more}");
    let scratch = Scratch::with("a.toml", faulty_case("fault_abort")).and("flakes.txt", "a\n");
    for (more, statuses) in [("", [0, 1]), ("compile_only = true", [1, 0])] {
        scratch.write("runner.toml", entry(more));
        scratch.on_faulty(&["run", "a.toml"]).exits(statuses[0]);
        scratch.compile("a.toml").exits(statuses[1]);
    }
}

#[test]
fn runs_of_the_two_kinds_are_never_compared_joined_or_resumed_as_one() {
    let scratch = Scratch::with("a.toml", answer_case(42)).and("b.toml", answer_case(42));
    let vkassay = |arguments: &str| scratch.vkassay(&words(arguments));
    vkassay("run a.toml b.toml --shard 1/2 --out passed").exits(0);
    vkassay("run a.toml b.toml --shard 1/2 --out first --compile-only").exits(0);
    vkassay("run a.toml b.toml --shard 2/2 --out second --compile-only").exits(0);
    vkassay("merge first second --out whole").exits(0);
    vkassay("compare passed first").exits(2).says("`compiled` is not `pass`");
    vkassay("merge passed second --out mixed").exits(2).says("--compile-only");
    vkassay("run a.toml b.toml --shard 1/2 --out first --resume").exits(2).says("--compile-only");
}

#[test]
fn versus_and_bisect_find_a_crash_of_the_compiler() {
    let scratch = Scratch::with("a.toml", wild_case("fault_abort")).and("b.toml", wild_case("main"));
    let [sound, faulty] = [lavapipe(), faulty_driver()].map(|driver| driver.to_str().unwrap().to_owned());
    let vkassay = |first: &[&str]| scratch.on_faulty(&[first, &["a.toml", "b.toml", "--compile-only"]].concat());
    vkassay(&["versus", &sound, &faulty]).exits(1).says("a: compiled -> crash").says("unchanged: 1");
    vkassay(&["versus", &faulty, &sound]).exits(0).says("a: crash -> compiled").says("fixes: 1");
    vkassay(&["bisect", "--repeat", "2", "--driver", &faulty]).exits(1).says("this build fails: a");
    vkassay(&["bisect", "--repeat", "2", "--driver", &sound]).exits(0).says("this build compiles");
}

#[test]
fn a_crash_is_reduced_and_packed_though_the_shader_never_ends() {
    let scratch = Scratch::with("a.toml", wild_case("main"));
    let faulty = |arguments| scratch.on_faulty_with(&[("MISCOMPILE", "abort:switch_falls_through@loop")], arguments);
    faulty("reduce a.toml --compile-only --out small").exits(0);
    let shader = scratch.read("small/shader.wgsl");
    assert_contains(&shader, &["loop", "switch"]);
    assert!(!shader.contains("twice") && !scratch.read("small/case.toml").contains("expect"), "{shader}");
    faulty("run small/case.toml --compile-only").exits(1).says("1 crash");

    faulty("run a.toml --compile-only --out out").exits(1);
    faulty("repro a.toml --compile-only --repeat 2 --out packed").exits(0);
    scratch.vkassay(&words("repro out --out stored")).exits(0);
    for folder in ["small", "packed", "stored"] {
        let readme = scratch.read(&format!("{folder}/README.md"));
        assert_contains(&readme, &["vkassay run case.toml --compile-only", "**driver**", "Amber also executes"]);
        assert!(!readme.contains("\n> **"), "it has a warning:\n{readme}");
    }
}

#[test]
fn a_sweep_gives_the_driver_the_shader_unchanged() {
    let assembly = "OpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"main\"
        OpExecutionMode %main LocalSize 1 1 1\nOpName %main \"fault_abort\"\n%void = OpTypeVoid\n%fn = OpTypeFunction %void
        %main = OpFunction %void None %fn\n%entry = OpLabel\nOpBranch %loop\n%loop = OpLabel
        OpLoopMerge %end %loop None\nOpBranch %loop\n%end = OpLabel\nOpReturn\nOpFunctionEnd\n";
    let scratch = Scratch::with("endless.spvasm", assembly);
    scratch.vkassay(&words("sweep endless.spvasm --compile-only")).exits(0).says("1 compiled");
    scratch.on_faulty(&words("sweep endless.spvasm --compile-only --out out")).exits(1).says("blame: driver");
    scratch.vkassay(&words("repro out --out bug")).exits(0);
    let given = scratch.read("bug/spirv/pipeline0.compute.spvasm");
    assert_eq!(given.matches("Op").count(), assembly.matches("Op").count(), "{given}");
}

#[test]
fn a_shim_that_does_not_load_stops_the_run() {
    let scratch = Scratch::with("a.toml", answer_case(42));
    scratch.compile("a.toml --shim libno_such_shim.so").exits(2).says("cannot load the shim libno_such_shim.so");
    // Any library can stand in for one.
    let library = fs::read(faulty_driver().with_file_name("libfaulty_driver.so")).unwrap();
    scratch.write("my büild/libshim.so", library).write("other/libshim.so", "");
    let run = |shim| scratch.vkassay(&["run", "a.toml", "--compile-only", "--shim", shim]);
    run("my büild/libshim.so").exits(0);
    run("other/libshim.so").exits(2).says("cannot load the shim");
}

#[test]
fn the_gpu_generation_reaches_the_driver_the_results_and_the_rerun_command() {
    let profile = "[profile.fake]\ncompile_only = true\ngpu_variable = 'FAULTY_DRIVER_VERSION'
        gpus = { new = 'chip 2', old = 'chip 1' }\n[[baseline]]\ngpu = '^old$'\ncompile_only = true\nfile = 'old.csv'";
    let scratch = Scratch::with("runner.toml", profile).and("a.toml", answer_case(42)).and("old.csv", "");
    let chosen = |settings: &[_], flags: &str| {
        scratch.on_faulty_with(settings, &format!("run a.toml --profile fake --out out {flags}")).exits(0);
        let manifest = scratch.manifest();
        json!([manifest["gpu"], manifest["driver"], manifest["baselines"]])
    };
    let old = json!(["old", "llvmpipe chip 1", ["old.csv"]]);
    assert_eq!(chosen(&[], ""), json!(["new", "llvmpipe chip 2", []]));
    assert_eq!(chosen(&[], "--gpu 3"), json!(["3", "llvmpipe 3", []]));
    assert_eq!(chosen(&[("VERSION", "chip 2")], "--gpu OLD"), old);
    assert_eq!(chosen(&[("VERSION", "chip 1")], ""), old);
    assert_contains(text(&scratch.record("a")["rerun"]), &["--gpu old", "--profile fake"]);

    assert_eq!(scratch.vkassay(&words("devices --profile fake --gpus")).exits(0).stdout, "new\nold\n");
    scratch.vkassay(&words("run a.toml --gpu old")).exits(2).says("--gpu needs a profile");
    scratch.vkassay(&words("run a.toml --profile honeykrisp --gpu m9")).exits(2).says("this profile has: m1");
}

#[test]
fn a_users_profile_for_a_real_gpu_still_executes_under_a_built_in_name() {
    let scratch = Scratch::with("runner.toml", "[profile.radv]\ntimeout = 30").and("a.toml", answer_case(7));
    scratch.run(&words("a.toml --profile radv")).exits(1).says("expected 7, got 42");
    scratch.write("runner.toml", "[profile.radv]\ncompile_only = true");
    scratch.vkassay(&words("devices --profile radv --gpus")).exits(0).says("gfx11");
}
