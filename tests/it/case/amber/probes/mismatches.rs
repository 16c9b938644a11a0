//! What a failed expectation says, and whom it blames.

use serde_json::{Value, json};

use super::run;
use crate::common::{Scratch, text};

/// A shader that runs `body` on the float arrays `a` and `b`, which start as 1 to 4.
fn script(body: &str, expectation: &str) -> String {
    format!(
        "#!amber
SHADER compute shader GLSL
#version 450
layout(binding = 0) buffer A {{ float a[]; }};
layout(binding = 1) buffer B {{ float b[]; }};
shared float never_written;
void main() {{ {body} }}
END
BUFFER a DATA_TYPE float DATA 1 2 3 4 END
BUFFER b DATA_TYPE float DATA 1 2 3 4 END
PIPELINE compute pipeline
ATTACH shader
BIND BUFFER a AS storage DESCRIPTOR_SET 0 BINDING 0
BIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 1
END
RUN pipeline 1 1 1
EXPECT {expectation}
"
    )
}

fn facts(scratch: &Scratch, index: usize) -> Value {
    let record = scratch.record(&index.to_string());
    let found = &record["mismatches"][0];
    json!([found["path"], found["want"], found["got"], found["count"], record["blame"]])
}

#[test]
fn a_mismatch_names_the_first_wrong_value_and_counts_them_all() {
    let rows = [
        ("a IDX 4 EQ 2 3 4", json!(["a[2]", 3.0, 7.0, 2, "case"])),
        ("a IDX 8 LT 7", json!(["a[2]", "less than 7.0", 7.0, 1, "case"])),
        ("a IDX 8 TOLERANCE 1% EQ 8", json!(["a[2]", "8.0 within 1.0%", 7.0, 1, "case"])),
        ("a EQ_BUFFER b", json!(["a[2]", "3.0, as in b", 7.0, 2, "case"])),
        ("a RMSE_BUFFER b TOLERANCE 2", json!(["root mean square error of a from b", "at most 2.0", 2.5, 2, "case"])),
    ];
    let scratch = run(rows.iter().map(|(expectation, _)| script("a[2] = 7; a[3] = 7;", expectation)), &[]);
    for (index, (expectation, want)) in rows.iter().enumerate() {
        assert_eq!(facts(&scratch, index), *want, "{expectation}");
        assert_eq!(scratch.record(&index.to_string())["mismatches"][0]["place"]["line"], 17);
    }
}

#[test]
fn a_taint_counts_on_either_side_of_a_comparison_and_only_where_it_is_checked() {
    let expectations = ["a EQ_BUFFER b", "b EQ_BUFFER a", "b IDX 4 NE 12345", "b IDX 8 EQ 3"];
    let scratch = run(expectations.map(|it| script("b[1] = never_written; b[2] = 3;", it)), &["--device", "reference"]);
    for index in 0..3 {
        let record = scratch.record(&index.to_string());
        assert_eq!((text(&record["status"]), text(&record["blame"])), ("fail", "case"), "{record}");
        assert!(record["mismatches"][0].is_null(), "a tainted value is no evidence: {record}");
    }
    assert_eq!(scratch.record("3")["status"], "pass");
}
