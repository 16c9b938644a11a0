//! A pass has compared a value that the shader writes.

use serde_json::{Value, json};

use super::{is, on_driver, on_reference};
use crate::common::Scratch;

/// On a driver and on the reference. `cells` starts as eight fives, and `spare` as zero.
fn records(entry: &str, body: &str, expect: &str) -> [Value; 2] {
    let case = format!(
        "source = '''
struct Memory {{ cells: array<u32, 8>, spare: u32 }}
@group(0) @binding(0) var<storage, read_write> memory: Memory;
@group(0) @binding(1) var<storage, read_write> given: u32;
var<workgroup> last: u32;
{entry} {{ let zero = given; {body} }}'''
[lowering]
discard = 'kill'
[init]
memory.cells = {{ all = 5 }}
[expect]
{expect}"
    );
    [on_driver(&case), on_reference(&case)]
}

const COMPUTE: &str = "@compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32)";

#[track_caller]
fn is_empty(records: [Value; 2]) {
    records.iter().for_each(|record| is(record, "error", "case", "no value that the shader writes is compared"));
}

#[track_caller]
fn passes(records: [Value; 2]) {
    records.iter().for_each(|record| is(record, "pass", "", ""));
}

#[test]
fn an_input_an_untouched_member_and_the_untouched_end_of_an_array_show_nothing() {
    for expect in ["given = 0", "memory.spare = 0", "'memory.cells[4..8]' = { all = 5 }", "given = 'reference'"] {
        is_empty(records(COMPUTE, "memory.cells[i] = 1;", expect));
    }
}

#[test]
fn an_input_shows_nothing_however_long_the_shader_runs() {
    let case = "source = '''
@group(0) @binding(0) var<storage, read_write> sums: array<u32, 65536>;
@group(0) @binding(1) var<storage> given: u32;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
    var sum = 0u;
    for (var turn = 0u; turn < 200; turn++) { sum += turn ^ given; }
    sums[id.x] = sum;
}'''
[[step]]
dispatch = 'main'
groups = [1024, 1, 1]
[expect]
given = 0";
    is(&on_driver(case), "error", "case", "no value that the shader writes is compared");
}

#[test]
fn a_value_that_is_written_as_it_was_counts() {
    passes(records(COMPUTE, "memory.cells[i] = 5;", "memory.cells = { all = 5 }"));
}

#[test]
fn a_store_that_must_not_happen_counts_for_what_it_could_reach() {
    let (entry, body) = ("@fragment fn main()", "if zero == 0 { discard; } memory.cells[zero] = 1;");
    passes(records(entry, body, "memory.cells = { all = 5 }"));
    is_empty(records(entry, body, "memory.spare = 0"));
}

#[test]
fn a_case_whose_every_written_value_is_racy_is_an_error() {
    let racy = "last = i; memory.cells[i] = last;";
    for record in records(COMPUTE, racy, "memory = 'reference'") {
        is(&record, "error", "case", "4 of the 9 values of `memory` are not checked: nothing orders");
    }
    let with_idle_store = format!("{racy} if zero == 1 {{ memory.cells[i] = 0; }}");
    is_empty(records(COMPUTE, &with_idle_store, "memory = 'reference'"));
    for record in records(COMPUTE, &format!("{racy} memory.cells[i + 4] = i;"), "memory = 'reference'") {
        assert_eq!((&record["status"], &record["unchecked"]), (&json!("pass"), &json!({ "values": 4, "of": 9 })));
    }
}

#[test]
fn a_script_that_runs_a_shader_and_expects_nothing_of_it_is_an_error() {
    let script = "#!amber
SHADER compute add GLSL
#version 450
layout(binding = 0) buffer B { uint n; };
void main() { n += 1; }
END
BUFFER sum DATA_TYPE uint32 DATA 1 END
BUFFER copy DATA_TYPE uint32 DATA 1 END
PIPELINE compute pipeline
ATTACH add
BIND BUFFER sum AS storage DESCRIPTOR_SET 0 BINDING 0
END
RUN pipeline 1 1 1
";
    for (end, status) in [
        ("", "error"),
        ("EXPECT copy IDX 0 EQ 1", "error"),
        ("EXPECT sum EQ_BUFFER sum", "error"),
        ("COPY copy TO sum\nEXPECT sum IDX 0 EQ 1", "error"),
        ("COPY sum TO copy\nEXPECT copy IDX 0 EQ 2", "pass"),
    ] {
        let scratch = Scratch::with("case.amber", format!("{script}{end}\n"));
        scratch.run(&["case.amber"]);
        assert_eq!(scratch.records()[0]["status"], status, "{end}");
    }
}
