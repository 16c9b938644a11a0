//! Coverage is judged by the precision that the device itself states.

use super::{finds, is, is_sound, on_reference};
use crate::common::Scratch;

/// The left edge lies 1/64 pixel before the centres of column 60. A wrong product moves it 1/35 pixel to the right.
const SCRIPT: &str = "#!amber
SHADER vertex place GLSL
#version 450
layout(location = 0) in vec2 at;
layout(location = 1) in vec2 scale;
vec2 fault_skew() { return vec2(at.x * scale.x, at.y); }
void main() { gl_Position = vec4(fault_skew(), 0, 1); }
END
SHADER fragment paint GLSL
#version 450
layout(location = 0) out vec4 color;
void main() { color = vec4(1); }
END
BUFFER target FORMAT R8G8B8A8_UNORM
BUFFER corners DATA_TYPE vec2<float> DATA 0.89013671875 -1  0.89013671875 3  2 -1 END
BUFFER scales DATA_TYPE vec2<float> SIZE 3 FILL 1.0
PIPELINE graphics pipeline
ATTACH place
ATTACH paint
FRAMEBUFFER_SIZE 64 4
BIND BUFFER target AS color LOCATION 0
VERTEX_DATA corners LOCATION 0
VERTEX_DATA scales LOCATION 1
END
CLEAR pipeline
RUN pipeline DRAW_ARRAY AS TRIANGLE_LIST START_IDX 0 COUNT 3
EXPECT target IDX 60 1 SIZE 1 1 EQ_RGBA 255 255 255 255
";

#[test]
fn an_edge_that_moves_is_the_drivers_fault_only_beyond_its_subpixel_precision() {
    let record = |bits| {
        let scratch = Scratch::with("case.amber", SCRIPT);
        let mut command = scratch.faulty_command(&["run", "case.amber", "--out", "out"]);
        command.env("FAULTY_DRIVER_SUBPIXEL_BITS", bits).output().unwrap();
        scratch.record("case")
    };
    is(&record("8"), "fail", "driver", "");
    finds(&record("4"), "fail", "unknown", "rasterization", 0);
}

#[test]
fn a_sample_on_an_edge_may_go_either_way() {
    let half = |right: f32| {
        on_reference(&format!(
            "source = '''
@vertex fn corner(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {{
    return vec4f(array(vec2f({right}, -9), vec2f({right}, 9), vec2f(-9, 0))[i], 0, 1);
}}
@fragment fn main() -> @location(0) u32 {{ return 1; }}'''
[[step]]
draw = 'main'
vertex = 'corner'
vertices = 3
[expect]
target.color0 = {{ each = '1 if x < 2 else 0' }}"
        ))
    };
    is(&half(0.25), "pass", "", "its fill rule");
    is_sound(&half(0.0));
}
