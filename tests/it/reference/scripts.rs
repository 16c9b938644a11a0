//! What only AmberScript files reach: Khronos's own, and a few for what they leave out.

use vkassay::case::Preparer;
use vkassay::plan::Job;
use vkassay::reference::FindingKind;

use super::{first_job, found, passes};
use crate::common::{Scratch, outside, text, variants};

#[test]
#[ignore = "needs VKASSAY_TEST_KHRONOS"]
fn khronos_files_on_pointers_depths_and_helpers_pass() {
    let root = outside("VKASSAY_TEST_KHRONOS");
    for part in [
        "depth",
        "draw/shader_invocation",
        "spirv_assembly/instruction/spirv1p4/opptrdiff",
        "spirv_assembly/instruction/spirv1p4/opptrequal",
        "compute/workgroup_memory_explicit_layout/copy_memory_basic.amber",
        "texture/multisample/invalidsampleindex/sample_count_2.amber",
    ] {
        for variant in variants(root.join(part)) {
            assert!(passes(&Preparer::default().prepare(&variant).unwrap().job, 0), "{part}: {}", variant.id);
        }
    }
}

const WHITE: &str = "SHADER fragment paint GLSL
#version 450
layout(location = 0) out vec4 color;
void main() { color = vec4(1); }
END
BUFFER frame FORMAT B8G8R8A8_UNORM";

/// Draws white on black in 8×8 pixels.
fn drawing(topology: &str, positions: &str, expect: &str) -> Job {
    let script = format!(
        "#!amber
SHADER vertex place PASSTHROUGH
{WHITE}
BUFFER positions DATA_TYPE vec2<float> DATA {positions} END
PIPELINE graphics it
ATTACH place
ATTACH paint
VERTEX_DATA positions LOCATION 0
BIND BUFFER frame AS color LOCATION 0
FRAMEBUFFER_SIZE 8 8
END
CLEAR it
RUN it DRAW_ARRAY AS {topology}
EXPECT frame IDX {expect}
"
    );
    first_job(&[("case.amber", &script)])
}

#[test]
fn a_sample_near_an_edge_is_tainted_unless_a_neighbour_shades_the_edge_alike() {
    let square = "-1.1 -1.1  1.1 -1.1  -1.1 1.1";
    let half = drawing("TRIANGLE_STRIP", square, "0 0 SIZE 4 4 EQ_RGB 255 255 255");
    assert!(passes(&half, 0));
    assert_eq!(found(&half, 0), [(FindingKind::Inexact, false)]);
    let whole = drawing("TRIANGLE_STRIP", &format!("{square}  1.1 1.1"), "0 0 SIZE 8 8 EQ_RGB 255 255 255");
    assert!(passes(&whole, 0) && found(&whole, 0).is_empty());
}

#[test]
fn a_line_covers_its_own_row_and_its_ends_are_no_fault_of_the_case() {
    let line = |expect| drawing("LINE_LIST", "-0.75 0.125  0.75 0.125", expect);
    assert!(passes(&line("2 4 SIZE 4 1 EQ_RGB 255 255 255"), 0));
    let above = line("2 3 SIZE 1 1 EQ_RGB 255 255 255");
    assert!(!passes(&above, 0));
    assert_eq!(found(&above, 0), [(FindingKind::Unmodelled, false)]);
}

/// The status and message of a script on the reference.
fn verdict(script: &str) -> String {
    let scratch = Scratch::new();
    scratch.write("case.amber", script).run(&["case.amber", "--device", "reference"]);
    let record = scratch.record("case");
    format!("{}: {}", text(&record["status"]), text(&record["message"]))
}

#[test]
fn two_results_that_the_same_rounding_decides_are_no_fault_of_the_case() {
    let computing = |test: &str| {
        verdict(&format!(
            "#!amber
SHADER compute check GLSL
#version 450
layout(binding = 0) buffer Data {{ float a, b, result; }};
void main() {{ result = {test} ? 1.0 : 0.0; }}
END
BUFFER data DATA_TYPE float DATA 3.0 3.0 0.0 END
PIPELINE compute it
ATTACH check
BIND BUFFER data AS storage DESCRIPTOR_SET 0 BINDING 0
END
RUN it 1 1 1
EXPECT data IDX 8 EQ 1.0"
        ))
    };
    // The point lies on a corner of four pixels.
    let drawing = |expect: &str| {
        verdict(&format!(
            "#!amber
SHADER vertex place GLSL
#version 450
void main() {{ gl_Position = vec4(0, 0, 0, 1); gl_PointSize = 1.0; }}
END
{WHITE}
BUFFER first FORMAT B8G8R8A8_UNORM
PIPELINE graphics it
ATTACH place
ATTACH paint
BIND BUFFER frame AS color LOCATION 0
FRAMEBUFFER_SIZE 4 4
END
RUN it DRAW_ARRAY AS POINT_LIST START_IDX 0 COUNT 1
COPY frame TO first
CLEAR it
{expect}
EXPECT frame EQ_BUFFER first"
        ))
    };
    for alike in [
        computing("int(9.0 / a) == int(9.0 / b)"),
        computing("distance(int(9.0 / a), int(9.0 / b)) < 0.1"),
        computing("distance(1.0 / a, 1.0 / b) < 0.1"),
        drawing("RUN it DRAW_ARRAY AS POINT_LIST START_IDX 0 COUNT 1"),
    ] {
        assert!(alike.starts_with("skip") && alike.ends_with("two like computations alike"), "{alike}");
    }
    for one_sided in [computing("int(9.0 / a) == 3"), drawing("")] {
        assert!(one_sided.starts_with("fail") && one_sided.contains("round"), "{one_sided}");
    }
}
