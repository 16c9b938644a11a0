//! `vkassay sweep`, from the command line.

use serde_json::{Value, json};

use crate::common::{Finish, Finished, Scratch, outside, repository, text};

const BUFFER: &str = "@group(0) @binding(0) var<storage, read_write> data: array<u32, 4>;";

fn wgsl(body: &str) -> String {
    format!("{BUFFER}\n@compute @workgroup_size(1) fn main() {{ {body} }}")
}

/// A module that sets `data[0]` to `%result`, which `body` computes from `%x`, that is `data[1]`.
fn assembly(entry: &str, body: &str) -> String {
    format!(
        "; Version: 1.3
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main \"{entry}\"
OpExecutionMode %main LocalSize 1 1 1
OpName %block \"data_block\"
OpDecorate %array ArrayStride 4
OpMemberDecorate %block 0 Offset 0
OpDecorate %block Block
OpDecorate %data DescriptorSet 0
OpDecorate %data Binding 0
%void = OpTypeVoid
%signature = OpTypeFunction %void
%uint = OpTypeInt 32 0
%c0 = OpConstant %uint 0
%c1 = OpConstant %uint 1
%c4 = OpConstant %uint 4
%c31 = OpConstant %uint 31
%c64 = OpConstant %uint 64
%c1000 = OpConstant %uint 1000
%array = OpTypeArray %uint %c4
%block = OpTypeStruct %array
%to_block = OpTypePointer StorageBuffer %block
%to_uint = OpTypePointer StorageBuffer %uint
%data = OpVariable %to_block StorageBuffer
%main = OpFunction %void None %signature
%start = OpLabel
%from = OpAccessChain %to_uint %data %c0 %c1
%x = OpLoad %uint %from
{body}
%to = OpAccessChain %to_uint %data %c0 %c0
OpStore %to %result
OpReturn
OpFunctionEnd
"
    )
}

const ADD: &str = "%result = OpIAdd %uint %x %c1000";

fn sweep(scratch: &Scratch, arguments: &[&str]) -> Finished {
    scratch.vkassay(&[&["sweep"], arguments, &["--out", "out"]].concat())
}

/// The record of naga's translation, swept beside another.
fn pair(source: &str, translation: &str) -> Value {
    let scratch = Scratch::with("a.wgsl", source).and("a.spvasm", translation);
    sweep(&scratch, &["a.wgsl", "--device", "reference"]);
    scratch.record("a.wgsl/entry=main")
}

#[test]
fn each_entry_point_of_each_translation_is_a_variant() {
    let source = format!(
        "{BUFFER} /* /* */ @compute fn commented() {{}} */
        @workgroup_size(1) @compute fn first() {{ data[0] = data[1] + 1000; }}
        @compute @workgroup_size(1) fn second() {{ data[0] = data[1] + 64; }}
        @vertex fn vertex() -> @builtin(position) vec4f {{ return vec4f(); }}"
    );
    let modules = assembly("second", "%result = OpIAdd %uint %x %c64") + ";\n; first\n;\n" + &assembly("first", ADD);
    let scratch = Scratch::with("in/a.wgsl", source).and("in/a.wgsl.expected.spvasm", modules).and("in/notes.toml", "");
    sweep(&scratch, &["in", "-j1"]).exits(0).says("4  wrote something that was compared").says("2  had their results");
    let ids = ["/entry=first", "/entry=second", ".expected.spvasm/entry=second", ".expected.spvasm/entry=first"];
    assert_eq!(scratch.statuses(), ids.map(|id| format!("a.wgsl{id} pass")));
    let swept =
        json!({ "ran": true, "written": 1, "probed": 0, "unchecked": 0, "translations": ["a.wgsl.expected.spvasm"] });
    assert_eq!(scratch.record("a.wgsl/entry=first")["sweep"], swept);
    assert!(scratch.read("out/summary.md").contains("4 wrote something that was compared"));
}

#[test]
fn a_difference_between_translations_is_the_compilers_and_stays_so_when_rerun_or_saved() {
    let scratch = Scratch::with("a.wgsl", wgsl("data[0] = data[1] + 1001;")).and("a.spvasm", assembly("renamed", ADD));
    sweep(&scratch, &["a.wgsl", "--seed", "5", "--save-unexpected", "saved"]).exits(1).says("saved 1 as cases");
    let record = scratch.record("a.wgsl/entry=main");
    assert_eq!([&record["status"], &record["blame"]], ["fail", "compiler"]);
    assert_eq!(record["mismatches"][0]["path"], "data[0]");
    assert_eq!(scratch.record("a.spvasm/entry=renamed")["status"], "pass");

    let difference = text(&record["message"]).lines().last().unwrap();
    let again = scratch.program("sh").args(["-c", text(&record["rerun"])]).finish();
    again.exits(1).says(difference).says("1 variant in");
    scratch.run(&["saved"]).exits(1);
    let saved = scratch.record("a.wgsl/entry-main/case");
    assert_eq!([&saved["mismatches"], &saved["blame"]], [&record["mismatches"], &record["blame"]]);

    scratch.write("known.csv", "a.wgsl/entry=main,Fail # off by one\n");
    sweep(&scratch, &["a.wgsl", "--baseline", "known.csv"]).exits(0).says("1 xfail");
}

#[test]
fn a_drivers_wrong_value_or_crash_is_the_drivers() {
    let scratch = Scratch::with("in/wrong.wgsl", wgsl("data[0] = 42;").replace("main", "fault_corrupt"));
    scratch.write("in/dies.wgsl", "@compute @workgroup_size(1) fn fault_segfault() {}");
    let said = scratch.on_faulty(&["sweep", "in", "--out", "out"]).exits(1).says("2  ran on the device");
    said.says("1  wrote something that was compared").says("0  wrote nothing\n").says("1  crashed or timed out");
    for (id, status) in [("wrong.wgsl/entry=fault_corrupt", "fail"), ("dies.wgsl/entry=fault_segfault", "crash")] {
        let record = scratch.record(id);
        assert_eq!([&record["status"], &record["blame"]], [status, "driver"]);
    }
}

#[test]
fn what_could_hang_a_device_or_stray_never_reaches_it() {
    let divergent = format!(
        "{BUFFER} @compute @workgroup_size(8) fn fault_segfault(@builtin(local_invocation_index) i: u32) {{
            if i < 1 + data[0] % 7 {{ workgroupBarrier(); }}
        }}"
    );
    let stray = "%at = OpAccessChain %to_uint %data %c0 %c1000\n%result = OpLoad %uint %at";
    let stray =
        assembly("fault_segfault", stray).replace("OpName %block \"data_block\"", "OpName %main \"fault_segfault\"");
    let scratch = Scratch::with("in/divergent.wgsl", divergent).and("in/stray.spvasm", stray);
    scratch.write("in/endless.wgsl", wgsl("loop { data[0]++; if data[1] == data[1] + 1 { break; } }"));
    scratch.on_faulty(&["sweep", "in", "--out", "out"]).exits(0);
    for (file, kind) in [("divergent.wgsl", "divergent_barrier"), ("stray.spvasm", "out_of_bounds")] {
        let record = scratch.record(&format!("{file}/entry=fault_segfault"));
        assert_eq!([&record["status"], &record["findings"][0]["kind"]], ["skip", kind]);
        assert!(text(&record["message"]).starts_with("not comparable"));
        assert_eq!(record["sweep"]["ran"], false);
    }
    assert_eq!(scratch.record("endless.wgsl/entry=main")["sweep"]["written"], 1);
}

#[test]
fn a_pass_says_what_it_compared_and_a_race_is_no_pass() {
    let racy = "@compute @workgroup_size(8) fn main(@builtin(local_invocation_index) i: u32) { data[0] = i; }";
    let scratch = Scratch::with("in/racy.wgsl", format!("{BUFFER} {racy}")).and("in/reads.wgsl", wgsl("_ = data[0];"));
    scratch.write("in/private.wgsl", "var<private> p: vec2f; @compute @workgroup_size(3) fn main() { p.x = 2; }");
    scratch.write("in/rejected.wgsl", "fn f() -> u32 { return nothing; }\n@fragment fn main() {}");
    scratch.write("in/library.wgsl", "fn f() {}");
    sweep(&scratch, &["in", "--save", "saved"]).exits(0).says("0  wrote something that was compared");
    let said = |id: &str| ["status", "message"].map(|key| text(&scratch.record(id)[key]).to_owned()).join(": ");
    assert_eq!(said("racy.wgsl/entry=main"), "skip: not comparable: it has a race");
    assert_eq!(said("reads.wgsl/entry=main"), "pass: wrote nothing");
    assert_eq!(said("library.wgsl"), "skip: the shader has no compute or fragment entry point");
    assert_eq!(scratch.record("private.wgsl/entry=main")["sweep"]["probed"], 6);
    let rejected = said("rejected.wgsl/entry=main");
    assert!(rejected.starts_with("skip: naga rejects") && rejected.contains("`nothing`"), "{rejected}");
    scratch.run(&["saved"]).exits(0).says("2 pass, 3 skip");
}

#[test]
fn a_shift_count_is_masked_and_a_translation_that_does_not_mask_it_is_the_compilers_fault() {
    let count = "%count = OpBitwiseOr %uint %x %c64\n%masked = OpBitwiseAnd %uint %count %c31";
    let shift = |by: &str| assembly("main", &format!("{count}\n%result = OpShiftLeftLogical %uint %c1 {by}"));
    for source in ["data[0] = 1u << ((data[1] | 64) & 31);", "data[0] = 1u << (data[1] | 64);"].map(wgsl) {
        assert_eq!(pair(&source, &shift("%masked"))["status"], "pass");
        let record = pair(&source, &shift("%count"));
        assert_eq!([&record["status"], &record["blame"]], ["fail", "compiler"]);
        assert!(text(&record["blame_reason"]).starts_with("a.spvasm has undefined behaviour"));
    }
}

#[test]
fn a_difference_that_only_large_integers_show_is_found_with_any_seed() {
    let scratch = Scratch::new();
    scratch.write("a.wgsl", wgsl("data[0] = data[1] % 1000 + 1000;")).write("a.spvasm", assembly("main", ADD));
    for seed in ["0", "1", "2", "3"] {
        sweep(&scratch, &["a.wgsl", "--device", "reference", "--seed", seed]).exits(1).says("blame: compiler");
    }
}

#[test]
fn a_translation_that_was_not_compared_is_counted_with_its_reason() {
    let scratch = Scratch::new();
    scratch.write("a.wgsl", wgsl("data[0] = k;") + "override k: u32;").write("a.spvasm", assembly("main", ADD));
    sweep(&scratch, &["a.wgsl"]).exits(0).says("0  had their results").says("1  could not be compared");
    assert!(scratch.record("a.wgsl/entry=main")["notes"].to_string().contains("an override has no default"));
}

#[test]
fn no_saved_case_replaces_another_or_is_broken() {
    let source = format!("// A carriage return ends a line.\r{}", wgsl("data[0] = 1000;").replace('\n', "\r"));
    let scratch = Scratch::with("in/a=b.wgsl", &source).and("in/a-b.wgsl", &source);
    scratch.write("in/huge.wgsl", source.replace("u32, 4", "u32, 500000000"));
    sweep(&scratch, &["in", "--save", "saved"]).exits(0).says("not saved: huge.wgsl/entry=main");
    scratch.run(&["saved"]).exits(0).says("2  wrote something that was compared");
}

#[test]
fn differences_that_wgsl_allows_are_no_failure() {
    let zero_out_of_bounds = pair(
        &wgsl("var two = array(7u, 8u); data[0] = two[data[1] | 64];"),
        &assembly("main", "%result = OpIMul %uint %x %c0"),
    );
    assert_eq!(zero_out_of_bounds["status"], "pass");
    assert!(zero_out_of_bounds["notes"].to_string().contains("out of bounds"));

    let counted = wgsl("var sum = data[1]; for (var i = 0; i < 1000; i++) { sum++; } data[0] = sum;");
    assert_eq!(pair(&counted, &assembly("main", ADD))["sweep"]["translations"], json!(["a.spvasm"]));
    assert_eq!(pair(&counted, &assembly("main", ADD))["status"], "pass");
    assert_eq!(pair(&counted.replace("1000", "999"), &assembly("main", ADD))["status"], "fail");

    let renumbered = assembly("main", ADD).replace("Binding 0", "Binding 7");
    let record = pair(&wgsl("data[0] = data[1] + 1000;"), &renumbered);
    assert_eq!((&record["status"], &record["sweep"]["translations"]), (&json!("pass"), &json!(["a.spvasm"])));
    let record = pair(&wgsl("data[0] = 5;"), &renumbered.replace("data_block", "added"));
    assert!(record["status"] == "pass" && record["notes"].to_string().contains("0:7"));

    // The translation stores the bits of the float that is `steps` above 1.5.
    let folded = |steps: u32| {
        let source = wgsl("data[0] = 1.5;").replace("u32", "f32");
        let constant = format!("%c1000 = OpConstant %uint {}", 1.5_f32.to_bits() + steps);
        let translation = assembly("main", "%result = OpCopyObject %uint %c1000");
        pair(&source, &translation.replace("%c1000 = OpConstant %uint 1000", &constant))
    };
    assert_eq!([&folded(2)["status"], &folded(1000)["status"]], ["pass", "fail"]);
}

#[test]
fn the_seed_decides_the_inputs_and_translations_share_them() {
    let scratch = Scratch::with("a.wgsl", wgsl("data[0] = data[1] + 1000;")).and("a.spvasm", assembly("main", ADD));
    let inputs = |seed: &str| {
        sweep(&scratch, &["a.wgsl", "--device", "reference", "--seed", seed, "--save", "saved"]).exits(0);
        ["wgsl", "spvasm"].map(|ending| {
            let case = scratch.read(&format!("saved/a.{ending}/entry-main/case.toml"));
            case.rsplit_once(" = ").unwrap().1.to_owned()
        })
    };
    let [first, again, other] = ["1", "1", "2"].map(inputs);
    assert!(first[0] == first[1] && first == again && first != other, "{first:?} {again:?} {other:?}");
}

#[test]
fn large_buffers_images_and_fragment_results_are_filled_and_compared() {
    let source = "
        struct Item { v: vec3f, m: mat2x2f }
        struct Big { head: array<array<Item, 300>, 3>, tail: array<i32> }
        override scale: f32;
        @group(0) @binding(0) var<storage> big: Big;
        @group(1) @binding(0) var picture: texture_2d_array<u32>;
        @group(1) @binding(1) var marks: texture_storage_2d<rgba8sint, write>;
        struct Out { @location(1) color: vec2f, @builtin(frag_depth) depth: f32 }
        @fragment fn main(@builtin(position) at: vec4f, @location(0) @interpolate(flat) n: i32) -> Out {
            textureStore(marks, vec2u(at.xy), -vec4i(textureLoad(picture, vec2u(at.xy), 1, 0)));
            return Out(big.head[1][2].v.xy * scale + f32(big.tail[63] + n % 8), 0.5);
        }";
    let scratch = Scratch::with("a.wgsl", source);
    sweep(&scratch, &["a.wgsl", "--validate"]).exits(0);
    assert_eq!(scratch.record("a.wgsl/entry=main")["sweep"]["written"], 16 * (4 + 2 + 1));
}

#[test]
fn bad_input_is_named() {
    let scratch = Scratch::with("a.spvasm", assembly("main", "%result = OpNonsense"));
    scratch.write("b.spv", [3, 2, 35, 7, 9]).write("c.toml", "");
    sweep(&scratch, &["."]).exits(1).says("a.spvasm:30:11").says("2 error");
    sweep(&scratch, &["c.toml"]).exits(2).says("is not a .wgsl");
    sweep(&scratch, &["absent"]).exits(2).says("not a file or folder");
    scratch.run(&["a.spvasm"]).exits(2).says("not a case file");
}

#[test]
fn nagas_listed_faults_are_still_there() {
    let scratch = Scratch::new();
    scratch.run(&[repository("tests/it/run/sweep/naga_faults").to_str().unwrap(), "--device", "reference"]).exits(1);
    for (id, words) in [
        ("member_pointer", "naga panicked"),
        ("storage_layers", "OpImageQuerySizeLod"),
        ("bgra_load", "StorageImageReadWithoutFormat"),
        ("zero_divisor", "Division by zero"),
    ] {
        let record = scratch.record(id);
        assert!(text(&record["message"]).contains(words), "{record}");
    }
}

/// The record of a bare shader on the system's lavapipe.
fn swept(source: &str) -> Value {
    let scratch = Scratch::new();
    sweep(scratch.write("a.wgsl", source), &["a.wgsl", "--save", "saved"]);
    let mut record = scratch.record("a.wgsl/entry=main");
    record["saved"] = scratch.read("saved/a.wgsl/entry-main/case.toml").into();
    record
}

#[test]
fn what_a_helpers_atomic_returns_may_decide_no_branch_and_no_address() {
    let fragment = |body: &str| {
        swept(&format!(
            "{BUFFER} @group(0) @binding(1) var<storage, read_write> next: atomic<u32>;
            @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec2f {{
                if at.x > 1 {{ discard; }}
                var old = atomicOr(&next, 0u);
                {body}
                return vec2(f32(old), dpdx(at.x));
            }}"
        ))
    };
    assert_eq!(fragment("")["sweep"]["ran"], true);
    for body in ["old = data[old];", "if old == 7 { old = data[0]; }"] {
        let record = fragment(body);
        assert_eq!((text(&record["status"]), &record["sweep"]["ran"]), ("skip", &json!(false)), "{record:#}");
        assert!(text(&record["findings"][0]["message"]).contains("a helper invocation's branch or address"));
    }
}

#[test]
fn a_helper_that_would_leave_its_buffer_reaches_no_device() {
    let ran = |statement: &str| {
        let shader = format!(
            "#version 450
            layout(binding = 0) buffer B {{ float cells[4]; }};
            layout(location = 0) out float color;
            void main() {{ uint far = gl_HelperInvocation ? 1000 : 0; color = dFdx(gl_FragCoord.x); {statement} }}"
        );
        let scratch = Scratch::new();
        let case = "shader = 'a.frag'\n[sweep]\n[target]\nsize = [1, 1]\n[expect]\ntarget.color0 = 'reference'";
        scratch.write("a.frag", shader).write("a.toml", case).run(&["a.toml"]);
        scratch.record("a")["sweep"]["ran"] == true
    };
    assert_eq!(["color += cells[far % 4];", "color += cells[far];", "cells[far] = 1;"].map(ran), [true, false, false]);
}

#[test]
fn generated_work_stays_far_below_a_watchdog() {
    let limit = |depth| {
        let loops = "for (var i = 0u; i < 100; i++) {".repeat(depth);
        let record = swept(&wgsl(&format!("{loops} data[data[0] & 3] += 1u; {}", "}".repeat(depth))));
        assert_eq!(record["status"], "pass", "{record:#}");
        text(&record["saved"]).lines().find_map(|line| line.strip_prefix("loop_limit = ")?.parse::<u32>().ok())
    };
    // Each turn has three accesses, of about 1 µs each on a GPU.
    assert_eq!([1, 2, 4].map(limit), [128, 12, 3].map(Some));
}

#[test]
#[ignore = "needs VKASSAY_TEST_TINT"]
fn a_sample_of_tints_tests_runs_and_only_naga_fails() {
    let (scratch, tint) = (Scratch::new(), outside("VKASSAY_TEST_TINT"));
    sweep(&scratch, &[tint.to_str().unwrap(), "--shard", "1/40", "--validate"]);
    let records = scratch.records();
    for record in records.iter().filter(|record| record["unexpected"] == true) {
        let is_nagas = text(&record["message"]).starts_with("naga's translation");
        assert!(record["blame"] == "compiler" && is_nagas, "{}: {}", record["id"], record["message"]);
    }
    let is_supported = |record: &&Value| !text(&record["message"]).contains("Cooperative");
    let tints = records.iter().filter(|record| text(&record["id"]).contains(".spvasm/entry=")).filter(is_supported);
    let ran = tints.clone().filter(|record| record["sweep"]["ran"] == true);
    assert!(ran.clone().count() * 100 >= tints.count() * 90);
    assert!(ran.filter(|record| record["sweep"]["written"] != 0).count() > 10);
}
