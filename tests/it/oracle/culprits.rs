//! Whose bug a failure is: the driver's, the compiler's or the case's.

use std::fs;

use super::*;
use crate::common::{ANSWER_WGSL, Scratch, answer_case, faulty_case, outside};

#[test]
fn the_reference_needs_no_driver_and_is_never_picked_unasked() {
    is(&on_reference(&answer_case(42)), "pass", "", "");
    let scratch = Scratch::with_all(&[("case.toml", &*answer_case(42)), ("junk.json", "{}")]);
    scratch.vkassay(&["devices"]).exits(0).says("0: llvmpipe").says("reference [");
    scratch.vkassay(&["devices", "--driver", "junk.json"]).says("reference [");
    for choice in [&[][..], &["--device", "software"], &["--device", "hardware"]] {
        scratch.vkassay(&[&["run", "case.toml", "--no-out", "--driver", "junk.json"], choice].concat()).exits(2);
    }
}

#[test]
fn a_wrong_expected_value_is_the_cases_fault_and_every_report_says_so() {
    let reason = "the SPIR-V itself computes this value (answer = 42)";
    is(&on_reference(&answer_case(41)), "fail", "case", reason);
    let scratch = Scratch::with("case.toml", answer_case(41));
    scratch.run(&["case.toml"]).exits(1).says(&format!("blame: case: {reason}"));
    is(&scratch.record("case"), "fail", "case", reason);
    for report in ["junit.xml", "summary.md", "index.html"] {
        assert!(scratch.read(&format!("out/{report}")).contains(reason), "{report}");
    }
}

#[test]
fn a_wrong_expectation_on_a_wrong_driver_is_not_the_drivers_fault() {
    is(&on_driver(&faulty_case("fault_corrupt").replace("answer = 42\n", "answer = 7\n")), "fail", "unknown", "also");
}

#[test]
fn a_race_counts_only_where_it_reaches_a_checked_value() {
    for record in [on_reference(&format!("{RACE}out = [99, 5]")), on_driver(&format!("{RACE}out = [99, 5]"))] {
        is(&record, "fail", "case", "case.toml:5:5");
        assert_eq!(record["findings"][0]["kind"], "race");
    }
    is(&on_reference(&format!("{RACE}'out[1]' = 5")), "pass", "", "case.toml:5:5");
    let corrupted = format!("{RACE}'out[1]' = 42").replace("= 5", "= 42").replace("main", "fault_corrupt");
    is(&on_driver(&corrupted), "fail", "driver", "meets the expectation");
}

#[test]
fn a_divergent_barrier_is_the_cases_fault_even_if_the_driver_dies() {
    is(&on_reference(&DIVERGENT_BARRIER.replace("41", "42")), "fail", "case", "case.toml:5:");
    is(&on_driver(DIVERGENT_BARRIER), "fail", "case", "barrier");
    is(&on_driver(&DIVERGENT_BARRIER.replace("main", "fault_segfault")), "crash", "case", "barrier");
}

#[test]
fn an_expectation_that_needs_one_schedule_is_wrong_and_the_seed_picks_the_schedules() {
    let case = format!("{TICKETS}out.tickets = {{ each = 'i' }}");
    is(&on_reference(&case), "fail", "case", "only some legal devices");
    is(&on_driver(&case.replace("'i'", "'(i + 1) % 16'")), "fail", "case", "legal devices");
    let seeded = |seed| interpreted(&[("case.toml", &case)], &["--seed", seed])["blame_reason"].clone();
    assert_eq!(seeded("1"), seeded("1"));
    assert_ne!(seeded("1"), seeded("2"));
}

/// A case with the atomics `s.a` and `s.b`, and the plain `s.out`.
fn atomics_case(entry: &str, invocations: u32, body: &str, expect: &str) -> String {
    format!(
        "source = '''
struct S {{ out: u32, a: atomic<u32>, b: atomic<u32> }}
@group(0) @binding(0) var<storage, read_write> s: S;
@compute @workgroup_size({invocations}) fn {entry}(@builtin(local_invocation_index) i: u32) {{ {body} }}'''
[expect]
{expect}"
    )
}

#[test]
fn a_small_case_is_tried_in_enough_worlds_to_show_its_rare_results() {
    for (invocations, body, expect) in [
        (2, "atomicStore(&s.a, atomicLoad(&s.a) + 1);", "s.a = 2"),
        (1, "s.out = u32(atomicCompareExchangeWeak(&s.a, 0u, 1u).exchanged);", "s.out = 1"),
    ] {
        is(&on_reference(&atomics_case("main", invocations, body, expect)), "fail", "case", "only some legal devices");
    }
}

#[test]
fn the_first_of_many_invocations_may_run_last() {
    let body = "atomicStore(&s.a, i); if i == 0 { s.out = 42; }";
    let case = atomics_case("fault_corrupt", 256, body, "s.out = 42\ns.a = { min = 1 }");
    is(&on_driver(&case), "fail", "case", "s.a = 0");
}

#[test]
fn what_a_weak_memory_model_may_explain_is_neither_blamed_on_the_driver_nor_expected() {
    let message_passing = |entry, between, expect| {
        let body = format!(
            "if i == 0 {{ atomicStore(&s.a, 1u); atomicStore(&s.b, 1u); }} {between}
            if i == 1 {{ let flag = atomicLoad(&s.b); s.out = select(42u, 7u, flag > atomicLoad(&s.a)); }}"
        );
        on_driver(&atomics_case(entry, 2, &body, expect))
    };
    is(&message_passing("fault_corrupt", "", "s.out = 42"), "fail", "unknown", "reorder");
    is(&message_passing("main", "", "s.out = 'reference'"), "skip", "", "reorder");
    is(&message_passing("fault_corrupt", "storageBarrier();", "s.out = 42"), "fail", "driver", "meets");
}

#[test]
fn each_fault_of_a_driver_is_blamed_on_it() {
    let scratch = Scratch::new();
    let faults = ["abort", "corrupt", "flaky", "hang_queue", "lose_device", "refuse", "segfault", "stray_write"];
    for fault in faults {
        scratch.write(&format!("{fault}.toml"), faulty_case(&format!("fault_{fault}")));
    }
    scratch.on_faulty(&["run", ".", "--out", "out", "--timeout", "2", "--jobs", "1"]).exits(1);
    for fault in faults {
        assert_eq!(scratch.record(fault)["blame"], "driver", "{:#}", scratch.record(fault));
    }
}

#[test]
fn a_failure_under_an_assumption_is_nobodys() {
    let case = format!("assumes = ['single_shading']\n{}", faulty_case("fault_corrupt"));
    is(&on_driver(&case), "fail", "unknown", "assumes single_shading");
}

#[test]
fn a_corrupting_driver_is_blamed_for_what_it_breaks_in_the_suite() {
    let scratch = Scratch::new();
    let mut command = scratch.faulty_command(&["run", "atomics/**", "barriers/**", "--sample", "1", "--out", "out"]);
    command.env("FAULTY_DRIVER_SHARE", "100:corrupt").output().unwrap();
    let failures: Vec<_> = scratch.records().into_iter().filter(|record| record["unexpected"] == true).collect();
    let others: Vec<_> = failures.iter().filter(|record| record["blame"] != "driver").collect();
    assert!(failures.len() >= 10, "only {} failures", failures.len());
    assert!(others.iter().all(|record| record["blame"] == "unknown"), "{others:#?}");
    assert!(others.len() * 20 <= failures.len(), "{others:#?}");
}

#[test]
fn the_compiler_is_blamed_where_another_translation_meets_the_expectation() {
    let wgsl = &ANSWER_WGSL.replace("42", "41");
    let case = ("case.toml", "shader = 'a.wgsl'\n[expect]\nanswer = 42");
    let with = |answer| {
        let translation = ASSEMBLY.replace("ANSWER", answer);
        interpreted(&[case, ("a.wgsl", wgsl), ("a.wgsl.expected.spvasm", &translation)], &[])
    };
    is(&with("%right"), "fail", "compiler", "with a.wgsl.expected.spvasm");
    is(&with("%zero"), "fail", "case", "the SPIR-V itself");
}

#[test]
fn a_finding_names_its_line_through_templates_lowerings_and_every_language() {
    let included = "fn clash(i: u32) {\n\n    out = i;\n}";
    let wgsl = "{% for n in range(3) %}\nconst c{{ n }} = 0;\n{% endfor %}
        @group(0) @binding(0) var<storage, read_write> out: u32;
        {% include 'clash.wgsl' %}
        @compute @workgroup_size(2) fn main(@builtin(local_invocation_index) i: u32) { clash(i); }";
    for optimize in ["none", "performance"] {
        let case = format!("shader = 'a.wgsl'\nmatrix.n = [1]\nlowering.optimize = '{optimize}'\nexpect.out = 1");
        let record = interpreted(&[("case.toml", &case), ("a.wgsl", wgsl), ("clash.wgsl", included)], &[]);
        is(&record, "fail", "case", "clash.wgsl:3:5");
    }

    let case = "shader = 'a.spvasm'\nlowering.loop_limit = 4\nexpect.answer = 0";
    let record = interpreted(&[("case.toml", case), ("a.spvasm", &ASSEMBLY.replace("ANSWER", "%undefined"))], &[]);
    is(&record, "fail", "case", "a.spvasm:23:1");

    let glsl = "#version 450
        layout(local_size_x = 2) in;
        layout(binding = 0) buffer Out { uint last; };
        void main() {
            uint i = gl_LocalInvocationIndex, two[2] = { 1, 2 };
            do { i++; } while (i < 1);  // { ;
            if (i == 9) i = 0; else { i += two[0]; }
            switch (i) { case 7: break; default: i++; }
            last = i;
        }";
    let record = interpreted(&[("case.toml", "shader = 'a.comp'\nexpect.last = 1"), ("a.comp", glsl)], &[]);
    is(&record, "fail", "case", "a.comp:9:13");
}

#[test]
#[ignore = "needs VKASSAY_TEST_SEEDS"]
fn the_endless_seed_is_reported_as_endless() {
    let seeds = outside("VKASSAY_TEST_SEEDS");
    let read = |ending| fs::read_to_string(seeds.join(format!("discard_atomic_in_continuing.{ending}"))).unwrap();
    let case = read("toml").replace("loop_limit = 64", "");
    let files = [("case.toml", &*case), ("discard_atomic_in_continuing.spvasm", &read("spvasm"))];
    let record = interpreted(&files, &["--only", "*/fragments=discarded"]);
    is(&record, "fail", "case", "discard_atomic_in_continuing.spvasm:");
    assert_eq!(record["findings"][0]["kind"], "endless");
    // It takes well under a second on an idle machine, and the tests do not leave one idle.
    assert!(record["ms"].as_f64().unwrap() < 5000.0, "{record:#}");
}

#[test]
fn an_expectation_tighter_than_vulkans_precision_is_the_cases_fault() {
    let exact = format!("{SINE}x = {}", 1.0_f32.sin());
    is(&on_reference(&exact), "fail", "case", "tighter than Vulkan's floating-point precision");
    is(&on_reference(&format!("{SINE}x = {{ near = 0.84147, abs = 0.001 }}")), "pass", "", "");
    is(&on_driver(&format!("{SINE}x = 0.8414")), "fail", "case", "");
}

#[test]
fn a_race_that_only_one_translation_has_is_the_compilers() {
    let source = |size| ANSWER_WGSL.replace("size(1)", &format!("size({size})"));
    let twice = ASSEMBLY.replace("LocalSize 1", "LocalSize 2").replace("ANSWER", "%right");
    for (size, blame) in [(1, "compiler"), (2, "case")] {
        for (want, status) in [("42", "fail"), ("'reference'", "error")] {
            let case = format!("shader = 'a.spvasm'\n[expect]\n'0:0' = {want}");
            let record = interpreted(&[("case.toml", &case), ("a.spvasm", &twice), ("a.wgsl", &source(size))], &[]);
            finds(&record, status, blame, "race", 1);
        }
    }
    let scratch = Scratch::with_all(&[("a.spvasm", &twice), ("a.wgsl", &source(1))]);
    scratch.vkassay(&["sweep", "a.wgsl", "--device", "reference", "--out", "out"]).exits(1);
    is(&scratch.record("a.wgsl/entry=main"), "fail", "compiler", "a.spvasm has a race");
}

#[test]
fn reduce_repro_and_bisect_accuse_no_driver_of_using_a_freedom() {
    let case = "source = '''
@group(0) @binding(0) var<storage, read_write> cell: atomic<u32>;
@fragment fn fault_corrupt() { atomicAdd(&cell, 1u); }'''
[expect]
cell = 16";
    let scratch = Scratch::with("case.toml", case);
    scratch.on_faulty(&["reduce", "case.toml", "--out", "small"]).exits(2).says("more than once");
    scratch.on_faulty(&["repro", "case.toml", "--out", "report", "--repeat", "1"]).says("does not point at the driver");
    scratch.on_faulty(&["bisect", "case.toml", "--repeat", "1"]).exits(125);
}
