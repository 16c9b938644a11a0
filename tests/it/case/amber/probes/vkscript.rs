//! VkScript's commands, each with a probe that a wrong reading of it would miss.

use super::Verdict::*;
use super::assert_verdicts;

pub const COMPUTE: &str = "# Before the first section.
[compute shader]
#version 450
layout(binding = 0) buffer Out { int total; int len; };
layout(set = 1, binding = 2) buffer In { int terms[]; };
layout(binding = 1) uniform Weights { mat2 weights; };
layout(push_constant) uniform Pushed { int first; int second; };
void main() { total += terms[0] * int(weights[1][0]) + first + 10 * second; len = terms.length(); }
[comment]
Anything at all.
[test]
ssbo 0 2
ssbo 1:2 subdata int 0 1
uniform ubo 1 mat2 0 0 0 \\
    100 0
uniform int 0 1 2
compute 1 1 1
…
";

pub const GRAPHICS: &str = "[require]
fbsize 8 4
depthstencil D32_SFLOAT_S8_UINT
[vertex shader passthrough]
[fragment shader]
#version 450
layout(push_constant) uniform Pushed { vec4 pushed; };
layout(location = 0) out vec4 color;
void main() { color = pushed; }
[vertex data]
0/R32G32B32_SFLOAT
-1 -1 0.5  # The left half, as a strip.
-1  1 0.5
 0 -1 0.5
 0  1 0.5
[indices]
0 1 2
3 2 1
[test]
uniform vec4 0 1 0 0 1
clear color 0 0 1 1
clear
…
";

#[test]
fn buffers_and_push_constants_change_between_commands() {
    assert_verdicts(
        COMPUTE,
        &[
            (Pass, "probe ssbo int 0 0 == 121 1"),
            (Fail, "probe ssbo int 0 0 == 121 2"),
            (Pass, "uniform int 4 3\ncompute 1 1 1\nprobe ssbo int 0:0 0 == 252"),
            (Pass, "ssbo 0 subdata int 0 5\nprobe ssbo int 0 0 == 5\ncompute 1 1 1\nprobe ssbo int 0 0 == 126"),
            (
                Pass,
                "uniform ubo 1 mat2 0 0 0 200 0\nprobe ssbo int 0 0 == 121\ncompute 1 1 1\nprobe ssbo int 0 0 == 342",
            ),
            // A buffer grows when it is written, and a size counts elements.
            (Pass, "probe ssbo int 0 4 == 1\nssbo 1:2 subdata int 8 0\ncompute 1 1 1\nprobe ssbo int 0 4 == 3"),
            (Pass, "ssbo 1:2 5\ncompute 1 1 1\nprobe ssbo int 0 4 == 5"),
            (Pass, "probe ssbo ivec2 0 0 > 120 0\nprobe ssbo ivec2 0 0 <= 121 1\nprobe ssbo ivec2 0 0 != 1 121"),
            (Pass, "probe ssbo int 0 0 < 122\nprobe ssbo int 0 0 >= 121"),
            (Pass, "tolerance 1%\nprobe ssbo int 0 0 ~= 122"),
            (Fail, "tolerance 1%\nprobe ssbo int 0 0 ~= 123"),
            (Fail, "tolerance 5\nprobe ssbo int 0 0 == 122"),
        ],
    );
}

#[test]
fn probes_find_the_pixels_that_draws_cover() {
    assert_verdicts(
        GRAPHICS,
        &[
            (Pass, "probe all rgba 0 0 1 1"),
            (Fail, "draw rect ortho 7 3 1 1\nprobe all rgb 0 0 1"),
            (Pass, "draw rect ortho 7 3 1 1\nprobe rgb (7, 3) (1, 0, 0)\nrelative probe rgb 0.99 0.99 1 0 0"),
            (Pass, "draw rect -1 -1 1 2\nrelative probe rect rgb (0, 0, 0.6, 1) (1, 0, 0)"),
            (Fail, "draw rect -1 -1 1 2\nrelative probe rect rgb (0, 0, 0.625, 1) (1, 0, 0)"),
            (Pass, "draw arrays GL_TRIANGLE_STRIP 0 4\nprobe rect rgb (0 0 4 4) (1 0 0)\nprobe rgb (4 0) (0 0 1)"),
            (Fail, "draw arrays TRIANGLE_LIST 0 3\nprobe rect rgb (0 0 4 4) (1 0 0)"),
            (Pass, "draw arrays indexed TRIANGLE_LIST 0 6\nprobe rect rgb (0 0 4 4) (1 0 0)"),
            (Pass, "tolerance 0, 0.25, 0, 0\nprobe all rgb 0 0.25 1"),
            (Fail, "tolerance 0, 0.25, 0, 0\nprobe all rgb 0.25 0 1"),
        ],
    );
}

#[test]
fn state_holds_for_the_draws_after_it() {
    const ADD: &str = "blendEnable true\ndstColorBlendFactor VK_BLEND_FACTOR_ONE";
    const DEPTH: &str = "clear depth 0.25\nclear\ndepthCompareOp VK_COMPARE_OP_LESS_OR_EQUAL";
    const STENCIL: &str = "clear stencil 3\nclear\nstencilTestEnable TRUE\nfront.compareOp VK_COMPARE_OP_EQUAL";
    let rows = [
        (ADD.to_owned(), "1 0 1"),
        (format!("{ADD}\nblendEnable false"), "1 0 0"),
        (format!("{ADD}\ncolorBlendOp VK_BLEND_OP_REVERSE_SUBTRACT"), "0 0 1"),
        ("colorWriteMask VK_COLOR_COMPONENT_R_BIT | VK_COLOR_COMPONENT_G_BIT".into(), "1 0 1"),
        ("cullMode VK_CULL_MODE_BACK_BIT".into(), "1 0 0"),
        ("cullMode VK_CULL_MODE_BACK_BIT\nfrontFace VK_FRONT_FACE_CLOCKWISE".into(), "0 0 1"),
        ("cullMode VK_CULL_MODE_BACK_BIT | VK_CULL_MODE_FRONT_BIT".into(), "0 0 1"),
        ("rasterizerDiscardEnable true".into(), "0 0 1"),
        ("logicOpEnable true\nlogicOp VK_LOGIC_OP_NOR".into(), "0 1 0"),
        (DEPTH.to_owned(), "1 0 0"),
        (format!("{DEPTH}\ndepthTestEnable true"), "0 0 1"),
        (format!("{STENCIL}\nfront.reference 3"), "1 0 0"),
        (format!("{STENCIL}\nback.reference 3"), "0 0 1"),
    ];
    let lines =
        rows.map(|(state, color)| format!("{state}\ndraw arrays TRIANGLE_STRIP 0 4\nprobe rgb (1 1) ({color})"));
    assert_verdicts(GRAPHICS, &lines.each_ref().map(|line| (Pass, line.as_str())));
}

#[test]
fn each_column_of_vertex_data_has_its_own_format() {
    let frame = "[require]
framebuffer R32G32B32A32_SFLOAT
[vertex shader]
#version 450
layout(location = 0) in vec4 position;
layout(location = 3) in vec4 tint;
layout(location = 0) flat out vec4 color;
void main() { gl_Position = position; color = tint * (gl_InstanceIndex + 1); }
[fragment shader]
#version 450
layout(location = 0) flat in vec4 color;
layout(location = 0) out vec4 result;
void main() { result = color; }
[test]
draw arrays instanced TRIANGLE_LIST 0 3 2
probe all rgba 2 0.4 0 2
[vertex data]
…
";
    let data = |heading: &str, tint: &str| format!("{heading}\n-1 -1 {tint}\n3 -1 {tint}\n-1 3 {tint}");
    assert_verdicts(
        frame,
        &[
            (Pass, &data("0/R32G32_SFLOAT 3/R8G8_UNORM", "255 51")),
            (Fail, &data("0/R32G32_SFLOAT 3/R8G8_UNORM", "255 52")),
            (Pass, &data("0/R32G32_SFLOAT 3/A8B8G8R8_UNORM_PACK32", "0xff0033ff")),
            (OurPass, &data("0/half/vec2 3/float/vec3", "1 0.2 0")),
        ],
    );
}
