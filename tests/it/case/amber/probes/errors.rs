//! What cannot be checked or run is refused where it stands, and needs no device to be found.

use vkassay::case::{Preparer, Problem, ProblemKind};

use super::vkscript::{COMPUTE, GRAPHICS};
use crate::case::errors::assert_refused_in;
use crate::common::{Scratch, variants};

fn problem(script: &str) -> Option<Problem> {
    Preparer::default().prepare(&variants(Scratch::with("script.amber", script).path("script.amber"))[0]).err()
}

/// `»` marks where the problem must point, whatever the line endings.
#[track_caller]
fn assert_refused(kind: ProblemKind, frame: &str, lines: &[(&str, &str)]) {
    for (line, words) in lines {
        assert_eq!(assert_refused_in(&[("script.amber", &frame.replace('…', line))], words), kind, "{line}");
    }
}

#[test]
fn an_expectation_that_has_nothing_to_look_at_is_an_error() {
    let frame = "#!amber
BUFFER ints DATA_TYPE int32 DATA 1 2 END
BUFFER twin DATA_TYPE int32 DATA 1 2 END
BUFFER more DATA_TYPE int32 DATA 1 2 3 END
BUFFER floats DATA_TYPE float DATA 1 2 END
IMAGE depth FORMAT D32_SFLOAT DIM_2D WIDTH 2 HEIGHT 2
IMAGE color FORMAT R8_UNORM DIM_2D WIDTH 2 HEIGHT 2
…
";
    let lines = [
        ("»EXPECT ints IDX 4 EQ 2 3", "end at byte 12"),
        ("»EXPECT ints IDX 2 EQ 2", "not a multiple of 4"),
        ("»EXPECT color IDX 1 1 SIZE 2 1 EQ_RGB 0 0 0", "outside `color`"),
        ("»EXPECT depth IDX 0 0 SIZE 1 1 EQ_RGB 0 0 0", "no colour format"),
        ("»EXPECT ints EQ_BUFFER floats", "differ in type"),
        ("»EXPECT ints EQ_BUFFER more", "differ in size"),
        ("»EXPECT ints EQ_BUFFER ints", "with itself"),
        ("»EXPECT ints EQ_HISTOGRAM_EMD_BUFFER twin TOLERANCE 1", "8-bit channels"),
    ];
    assert_refused(ProblemKind::Case, frame, &lines);
}

#[test]
fn a_wrong_command_is_an_error_at_its_wrong_word() {
    let compute = [
        ("»prob ssbo int 0 0 == 1", "did you mean `probe`?"),
        ("probe ssbo »ivec5 0 0 == 1", "unknown type"),
        ("probe ssbo int »7 0 == 1", "no `ssbo` command"),
        ("probe ssbo »uint 1:2 0 == 1", "another type"),
        ("probe ssbo int 0 0 »= 1", "unknown comparison"),
        ("probe ssbo int 0 0 == »1.5", "an integer"),
        ("probe ssbo ivec2 0 0 == 1»", "an integer"),
        ("ssbo 0 subdata int »2 1", "not a multiple of 4"),
        ("ssbo 0»:x 4", "a binding"),
        ("ssbo 3 »4000000000", "4000000000 bytes"),
        ("ssbo 3 subdata int »4000000000 1", "past the limit"),
        ("uniform int »4096 1", "past the limit"),
        ("compute 1 1 1 »1", "the end of the line"),
        ("tolerance 1 2»", "or four"),
        ("»draw rect 0 0 1 1", "no vertex shader"),
        ("»[test]", "already"),
        ("[»tests]", "did you mean `test`?"),
        ("»[test", "`]`"),
        ("[vertex data]\n0/R32_SFLOAT\n1 »2", "the end of the line"),
        ("[vertex data]\n0»/R33_SFLOAT", "unknown format"),
        ("[require]\nfbsize »0 1", "is 0"),
    ];
    assert_refused(ProblemKind::Case, COMPUTE, &compute);
    let graphics = [
        ("»probe rgb (8, 0) (0, 0, 0)", "outside"),
        ("»relative probe rect rgb (0, 0, 0.1, 1) (0, 0, 0)", "an empty region"),
        ("probe rgb (0, 0) (0, 0, 0», 0)", "`)`"),
        ("blendEnable »yes", "`true` or `false`"),
        ("»front.passop VK_STENCIL_OP_KEEP", "did you mean `front.passOp`?"),
        ("logicOp »VK_LOGIC_OP_NANDD", "did you mean `VK_LOGIC_OP_NAND`?"),
    ];
    assert_refused(ProblemKind::Case, GRAPHICS, &graphics);
    assert_refused(ProblemKind::Case, "…", &[("\n»SHADER vertex v PASSTHROUGH", "#!amber"), ("»", "no shader")]);
}

#[test]
fn other_stages_are_named_skips() {
    let lines = [
        ("»[geometry shader]", "geometry shaders"),
        ("»[tessellation control shader spirv]", "tessellation control shaders"),
        ("draw arrays »PATCH_LIST 0 3", "tessellation"),
        ("draw rect »patch 0 0 1 1", "tessellation"),
        ("»patch parameter vertices 4", "tessellation"),
    ];
    assert_refused(ProblemKind::Unsupported, GRAPHICS, &lines);
}

#[test]
fn a_misspelt_feature_is_an_error_and_not_a_skip_on_every_device() {
    assert_refused(ProblemKind::Case, "#!amber\n…\n", &[("DEVICE_FEATURE »shaderInt46", "unknown feature")]);
    for name in ["robustBufferAccess", "inheritedQueries", "sparseResidencyAliased", "FutureFeatures.future"] {
        assert!(problem(&format!("#!amber\nDEVICE_FEATURE {name}\n{}", super::WORK)).is_none(), "{name}");
    }
}

#[test]
fn a_space_that_only_looks_like_one_is_named() {
    assert_refused(ProblemKind::Case, "#!amber\n…\n", &[("»BUFFER\u{a0}b", "U+00A0")]);
}

#[test]
fn a_script_whose_lines_end_in_cr_is_not_taken_for_one_comment() {
    let problem = problem("#!amber\rBUFFER b DATA_TYPE int32 DATA 1 END\rEXPECT b IDX 0 EQ 2\r").unwrap();
    assert!(problem.message.contains("CR alone"), "{problem}");
}
