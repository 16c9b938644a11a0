//! A device that lacks what a script needs skips it by name, and one that has it runs it under validation.

use std::fs;

use serde_json::Value;

use crate::common::{Finish, Scratch, drivers, faulty_driver, text};

/// Draws with `vertex` as the rest of its vertex shader's `main`, and `state` in its pipeline.
fn drawing(vertex: &str, state: &str, topology: &str) -> String {
    format!(
        "#!amber
SHADER vertex v GLSL
#version 450
layout(location = 0) in vec2 at;
layout(location = 0) out vec2 green;
void main() {{ gl_Position = vec4(at, 0, 1); green = vec2(1); {vertex} }}
END
SHADER fragment f GLSL
#version 450
layout(location = 0) in vec2 green;
layout(location = 0) out vec4 color;
void main() {{ color = vec4(0, green.x, 0, 1); }}
END
BUFFER target FORMAT R8G8B8A8_UNORM
BUFFER depths FORMAT D32_SFLOAT_S8_UINT
BUFFER corners DATA_TYPE vec2<float> DATA -0.75 -0.75  -0.75 0.75  0.75 -0.75  0 0  0 0 END
PIPELINE graphics p
ATTACH v
ATTACH f
FRAMEBUFFER_SIZE 4 4
BIND BUFFER target AS color LOCATION 0
VERTEX_DATA corners LOCATION 0
{state}
END
CLEAR p
RUN p DRAW_ARRAY AS {topology} START_IDX 0 COUNT 3
EXPECT target IDX 3 3 SIZE 1 1 EQ_RGBA 0 0 0 0
EXPECT target IDX 0 0 SIZE 4 4 EQ_RGBA 0 128 0 128 TOLERANCE 0 0.6 0 0.6
"
    )
}

fn triangles(state: &str) -> String {
    drawing("", state, "TRIANGLE_LIST")
}

/// Runs the folder `cases` on the faulty driver.
fn run(scratch: &Scratch, settings: &[(&str, &str)]) {
    let mut command = scratch.faulty_command(&["run", "cases", "--validate", "--out", "out"]);
    command.envs(settings.iter().map(|(name, value)| (format!("FAULTY_DRIVER_{name}"), value)));
    command.finish().exits(0);
}

#[track_caller]
fn assert_lacks(record: &Value, name: &str) {
    assert!(record["status"] == "skip" && text(&record["message"]).contains(name), "no {name} in {record}");
}

#[test]
fn points_without_a_size_run_only_with_maintenance5() {
    let scratch = Scratch::with("cases/unsized.amber", drawing("", "", "POINT_LIST"));
    scratch.write("cases/sized.amber", drawing("gl_PointSize = 1;", "", "POINT_LIST"));
    for driver in drivers() {
        scratch.run(&["cases", "--validate", "--driver", driver.to_str().unwrap()]).exits(0);
        assert_eq!(scratch.record("sized")["status"], "pass");
        let record = scratch.record("unsized");
        if record["status"] != "pass" {
            assert_lacks(&record, "maintenance5");
        }
    }
}

/// The one invocation broadcasts 7 from a lane that it computes.
const BROADCAST: &str = r#"; Version: 1.5
OpCapability Shader
OpCapability GroupNonUniformBallot
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main" %data
OpExecutionMode %main LocalSize 1 1 1
OpName %data "data"
OpMemberName %Data 0 "got"
OpDecorate %Data Block
OpMemberDecorate %Data 0 Offset 0
OpDecorate %data DescriptorSet 0
OpDecorate %data Binding 0
%void = OpTypeVoid
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%mask = OpTypeVector %uint 4
%true = OpConstantTrue %bool
%zero = OpConstant %uint 0
%subgroup = OpConstant %uint 3
%seven = OpConstant %uint 7
%Data = OpTypeStruct %uint
%to_data = OpTypePointer StorageBuffer %Data
%to_uint = OpTypePointer StorageBuffer %uint
%data = OpVariable %to_data StorageBuffer
%signature = OpTypeFunction %void
%main = OpFunction %void None %signature
%start = OpLabel
%active = OpGroupNonUniformBallot %mask %subgroup %true
%lane = OpGroupNonUniformBallotFindLSB %uint %subgroup %active
%value = OpGroupNonUniformBroadcast %uint %subgroup %seven %lane
%field = OpAccessChain %to_uint %data %zero
OpStore %field %value
OpReturn
OpFunctionEnd
"#;

/// A shader of the older memory model, whose atomic has Device scope.
const COUNT: &str = "source = '''
@group(0) @binding(0) var<storage, read_write> count: atomic<u32>;
@compute @workgroup_size(4) fn main() { atomicAdd(&count, 1); }
'''
expect = { count = 4 }
";

#[test]
fn a_feature_that_no_capability_names_is_turned_on_or_skips_the_case() {
    let scratch = Scratch::with("cases/count.toml", COUNT);
    scratch.write("cases/vulkanMemoryModelDeviceScope.toml", format!("requires = ['vulkanMemoryModel']\n{COUNT}"));
    scratch.write("cases/subgroupBroadcastDynamicId.toml", "shader = 'broadcast.spvasm'\nexpect = { data.got = 7 }");
    scratch.write("cases/broadcast.spvasm", BROADCAST);
    scratch.write("cases/largePoints.amber", drawing("gl_PointSize = 1.5;", "", "POINT_LIST"));
    let wider = triangles("").replace("out vec2 green", "out vec3 green").replace("green = vec2", "green = vec3");
    scratch.write("cases/maintenance4.amber", wider);
    run(&scratch, &[]);
    scratch.assert_all_pass();

    let hidden = "vulkanMemoryModelDeviceScope,subgroupBroadcastDynamicId,largePoints,maintenance4";
    run(&scratch, &[("HIDE", hidden)]);
    hidden.split(',').for_each(|name| assert_lacks(&scratch.record(name), name));
    assert_eq!(scratch.record("count")["status"], "pass");
}

#[test]
fn vulkan_1_1_has_the_features_of_its_extensions() {
    let scratch = Scratch::with("cases/model.toml", format!("{COUNT}[lowering]\nmemory = 'vulkan'"));
    run(&scratch, &[("MINOR_VERSION", "1")]);
    assert_eq!(scratch.statuses(), ["model pass"]);
}

#[test]
fn a_portability_driver_is_listed() {
    let scratch = Scratch::new();
    let mut manifest: Value = serde_json::from_slice(&fs::read(faulty_driver()).unwrap()).unwrap();
    (manifest["file_format_version"], manifest["ICD"]["is_portability_driver"]) = ("1.0.1".into(), true.into());
    scratch.write("subset.json", manifest.to_string());
    let mut command = scratch.command(&["devices", "--features", "--driver", "subset.json"]);
    command.env("FAULTY_DRIVER_SUBSET", "all").finish().exits(0).says("VK_KHR_portability_subset").says("triangleFans");
}

#[test]
fn what_a_portability_subset_leaves_out_is_skipped_by_name() {
    let plain = triangles("");
    let with_fragment = |declaration: &str, value: &str, state: &str| {
        let shader = format!("{declaration}\nvoid main() {{ color = vec4(0, {value}, 0, 1); }}");
        triangles(state).replace("void main() { color = vec4(0, green.x, 0, 1); }", &shader)
    };
    let with_objects = |objects: &str, script: String| script.replace("PIPELINE", &format!("{objects}\nPIPELINE"));
    let stencil = "BIND BUFFER depths AS depth_stencil\nSTENCIL front\nTEST on\nREFERENCE 3\nEND";
    let shadow = with_fragment(
        "layout(binding = 0) uniform sampler2DShadow shadow;",
        "texture(shadow, vec3(green, 0))",
        "BIND BUFFER map AS combined_image_sampler SAMPLER less DESCRIPTOR_SET 0 BINDING 0",
    );
    let cases = [
        ("triangleFans", drawing("", "", "TRIANGLE_FAN")),
        ("pointPolygons", drawing("gl_PointSize = 1;", "POLYGON_MODE point", "TRIANGLE_LIST")),
        ("constantAlphaColorBlendFactors", triangles("BLEND\nSRC_COLOR_FACTOR constant_alpha\nEND")),
        ("separateStencilMaskRef", triangles(stencil)),
        ("vertexAttributeAccessBeyondStride", plain.replace("corners LOCATION 0", "corners LOCATION 0 STRIDE 4")),
        ("shaderSampleRateInterpolationFunctions", with_fragment("", "interpolateAtCentroid(green).x", "")),
        (
            "mutableComparisonSamplers",
            with_objects("IMAGE map FORMAT D16_UNORM DIM_2D WIDTH 1 HEIGHT 1 FILL 0\nSAMPLER less COMPARE on", shadow),
        ),
    ];
    let scratch = Scratch::new();
    cases.iter().for_each(|(name, script)| _ = scratch.write(&format!("cases/{name}.amber"), script));
    scratch.write("cases/plain.amber", &plain);
    run(&scratch, &[("SUBSET", "all")]);
    scratch.assert_all_pass();

    let bytes = plain.replace("corners LOCATION 0", "corners LOCATION 0 FORMAT R8G8_UNORM STRIDE 2");
    scratch.write("cases/stride.amber", bytes);
    run(&scratch, &[("SUBSET", "none")]);
    cases.iter().for_each(|(name, _)| assert_lacks(&scratch.record(name), name));
    assert_lacks(&scratch.record("stride"), "minVertexInputBindingStrideAlignment");
    assert_eq!(scratch.record("plain")["status"], "pass");
}
