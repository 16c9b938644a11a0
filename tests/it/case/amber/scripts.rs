//! AmberScript, from the command line.

use crate::common::{Scratch, answer_case, text};

/// Adds `step` to each element of the buffer at binding 0.
const ADD: &str = "#!amber
SHADER compute add GLSL
#version 450
layout(constant_id = 3) const int step = 1;
layout(binding = 0) buffer Data { int data[]; };
void main() { data[gl_WorkGroupID.x] += step; }
END
BUFFER data DATA_TYPE int32 SIZE 128 SERIES_FROM 0 INC_BY 10
PIPELINE compute adder
  ATTACH add
  BIND BUFFER data AS storage DESCRIPTOR_SET 0 BINDING 0
END
";

/// `painter` paints with the colour and depth in `paint`.
const PAINT: &str = "#!amber
SHADER vertex place PASSTHROUGH
SHADER fragment fill GLSL
#version 450
layout(push_constant) uniform Paint { vec4 color; float depth; };
layout(location = 0) out vec4 result;
void main() { result = color; gl_FragDepth = depth; }
END
BUFFER paint DATA_TYPE float DATA 1.0 0.0 0.0 1.0 0.5 END
BUFFER picture FORMAT B8G8R8A8_UNORM
PIPELINE graphics painter
  ATTACH place
  ATTACH fill
  FRAMEBUFFER_SIZE 8 8
  BIND BUFFER picture AS color LOCATION 0
  BIND BUFFER paint AS push_constant
END
";

fn outcome(script: &str) -> serde_json::Value {
    let scratch = Scratch::new();
    scratch.write("case.amber", script).run(&["case.amber"]);
    scratch.record("case")
}

/// It passes with `right` for each `@`, also under validation, and fails with `wrong`.
#[track_caller]
fn tells_apart(script: &str, right: &str, wrong: &str) {
    let scratch = Scratch::new();
    scratch.write("s/right.amber", script.replace('@', right)).write("s/wrong.amber", script.replace('@', wrong));
    let finished = scratch.run(&["s", "--validate"]);
    let statuses = ["right", "wrong"].map(|id| scratch.record(id)["status"].clone());
    assert_eq!(statuses, ["pass", "fail"], "{}{}", finished.stdout, finished.stderr);
}

#[test]
fn repeat_runs_its_commands_that_often_and_a_copy_keeps_what_was_there() {
    let rest = "BUFFER before DATA_TYPE int32 SIZE 128 FILL 0
        RUN adder 1 1 1\nCOPY data TO before
        REPEAT 500\nRUN adder 2 1 1\nEXPECT before IDX 0 EQ 1 10\nEND
        REPEAT 500\nRUN adder 2 1 1\nEND
        EXPECT data IDX 0 EQ @ 1010 20";
    tells_apart(&format!("{ADD}{rest}"), "1001", "1000");
}

#[test]
fn a_derived_pipeline_has_its_own_constants_and_offsets() {
    let rest = "DERIVE_PIPELINE other FROM adder
          ATTACH add SPECIALIZE 3 AS int32 -7 SPECIALIZE 99 AS float 1.0
          SHADER_OPTIMIZATION add\n-O\n--compact-ids\nEND
          BIND BUFFER data AS storage_dynamic DESCRIPTOR_SET 0 BINDING 0 OFFSET 256
        END
        RUN other 1 1 1\nRUN adder 1 1 1\nEXPECT data IDX 0 EQ 1\nEXPECT data IDX 256 EQ @";
    tells_apart(&format!("{ADD}{rest}"), "633", "641");
}

#[test]
fn data_is_laid_out_by_its_type() {
    let script = "#!amber
        SHADER compute read GLSL
        #version 450
        layout(std140, binding = 0) uniform A { float padded[2]; };
        layout(binding = 1) buffer B { vec3 v; int n; mat2x3 m; float sum; };
        void main() { sum = padded[1] + v.z + float(n) + m[1][0]; }
        END
        STRUCT record\nvec3<float> v\nint32 n\nmat2x3<float> m\nfloat sum\nEND
        BUFFER a DATA_TYPE float[] STD140 DATA 1 2 END
        BUFFER b DATA_TYPE record DATA 0 0 30 0x190 0 0 0 5000 0 0 0 END
        PIPELINE compute p\nATTACH read
          BIND BUFFER a AS uniform DESCRIPTOR_SET 0 BINDING 0
          BIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 1
        END
        RUN p 1 1 1\nEXPECT b IDX 0 EQ 0 0 30 400 0 0 0 5000 0 0 @";
    tells_apart(script, "5432", "5431");
}

#[test]
fn what_one_pipeline_draws_another_reads_as_a_buffer() {
    let rest = ADD.replace("#!amber", "").replace("BIND BUFFER data", "BIND BUFFER picture");
    let commands = "CLEAR_COLOR painter 0 255 0 255\nCLEAR painter
        RUN painter DRAW_RECT POS 0 0 SIZE 4 8\nRUN adder 1 1 1\nRUN painter DRAW_GRID POS 4 4 SIZE 4 4 CELLS 2 2
        EXPECT picture IDX 4 0 SIZE 4 4 EQ_RGBA 0 255 0 255\nEXPECT picture IDX 0 4 SIZE 8 4 EQ_RGB 255 0 0
        EXPECT picture IDX 0 0 SIZE 1 1 EQ_RGB 255 0 @";
    tells_apart(&format!("{PAINT}{rest}{commands}"), "1", "0");
}

#[test]
fn depth_stencil_and_blending_decide_what_is_drawn() {
    let rest = "BUFFER depths FORMAT D24_UNORM_S8_UINT
        BUFFER green DATA_TYPE float DATA 0.0 1.0 0.0 1.0 @ END
        DERIVE_PIPELINE first FROM painter
          BIND BUFFER depths AS depth_stencil
          DEPTH\nTEST on\nWRITE on\nCOMPARE_OP less\nEND
          STENCIL front_and_back\nTEST on\nPASS_OP replace\nREFERENCE 5\nEND
        END
        DERIVE_PIPELINE second FROM first
          BIND BUFFER green AS push_constant
          STENCIL front_and_back\nCOMPARE_OP equal\nEND
          BLEND\nDST_COLOR_FACTOR one\nEND
        END
        CLEAR first\nRUN first DRAW_RECT POS 0 0 SIZE 4 8\nRUN second DRAW_RECT POS 0 0 SIZE 8 8
        EXPECT picture IDX 0 0 SIZE 4 8 EQ_RGB 255 255 0\nEXPECT picture IDX 4 0 SIZE 4 8 EQ_RGB 0 0 0";
    tells_apart(&format!("{PAINT}{rest}"), "0.25", "0.75");
}

#[test]
fn the_start_of_an_indexed_draw_is_added_to_its_indices() {
    let rest = "BUFFER corners DATA_TYPE vec2<float> DATA 9 9  -1 -1  3 -1  -1 3 END
        BUFFER order DATA_TYPE uint16 DATA 0 1 2 0 END
        DERIVE_PIPELINE p FROM painter\nVERTEX_DATA corners LOCATION 0\nINDEX_DATA order\nEND
        RUN p DRAW_ARRAY AS TRIANGLE_LIST INDEXED START_IDX @ COUNT 3
        EXPECT picture IDX 0 0 SIZE 8 8 EQ_RGB 255 0 0";
    tells_apart(&format!("{PAINT}{rest}"), "1", "0");
}

#[test]
fn shaders_and_data_come_from_files_beside_the_script() {
    let mut picture = Vec::new();
    let mut encoder = png::Encoder::new(&mut picture, 2, 1);
    encoder.set_color(png::ColorType::Grayscale);
    encoder.write_header().unwrap().write_image_data(&[10, 200]).unwrap();
    let script = "#!amber
        VIRTUAL_FILE \"a/empty.comp\"\n#version 450\nvoid main() {} // No END here.\nEND
        SHADER compute one GLSL VIRTUAL_FILE ./a/empty.comp
        SHADER compute two GLSL TARGET_ENV vulkan1.1 FILE empty.comp
        PIPELINE compute p\nATTACH one\nEND\nPIPELINE compute q\nATTACH two\nEND\nRUN p 1 1 1\nRUN q 1 1 1
        BUFFER a FORMAT R8G8B8A8_UNORM FILE PNG gray.png
        BUFFER b DATA_TYPE int16 SIZE 2 FILE TEXT numbers.txt
        BUFFER c DATA_TYPE uint16 SIZE 1 FILE BINARY bytes.bin
        EXPECT a IDX 1 0 SIZE 1 1 EQ_RGBA 200 200 200 255\nEXPECT b IDX 0 EQ -3 16\nEXPECT c IDX 0 EQ 513";
    let script = format!("{ADD}{}\nRUN adder 1 1 1\nEXPECT data IDX 0 EQ 1", script.trim_start_matches("#!amber"));
    let scratch = Scratch::with("s/gray.png", picture).and("s/numbers.txt", "-3\n0x10").and("s/bytes.bin", [1, 2]);
    scratch.write("s/empty.comp", "#version 450\nvoid main() {}").write("s/case.amber", script).run(&["s"]).exits(0);
}

#[test]
fn a_shader_gets_the_lowest_version_that_it_is_valid_in() {
    let with_subgroups = ADD
        .replace("#version 450\n", "#version 450\n#extension GL_KHR_shader_subgroup_basic : enable\n")
        .replace("+= step", "+= int(subgroupElect())");
    for (script, version) in
        [(ADD.into(), "1.0"), (with_subgroups, "1.3"), (ADD.replace("GLSL", "GLSL TARGET_ENV spv1.5"), "1.5")]
    {
        let scratch = Scratch::with("case.amber", script + "RUN adder 1 1 1");
        scratch.vkassay(&["show", "case.amber"]).exits(0).says(&format!("Version: {version}"));
    }
}

#[test]
fn a_wrong_file_is_an_error_at_its_line_and_column() {
    let run = "RUN adder 1 1 1\n";
    let cases = [
        (format!("{ADD}RUN addr 1 1 1"), "13:5: unknown pipeline `addr`; did you mean `adder`?"),
        (format!("{ADD}RUN adder 1 1"), "13:14: expected a number of workgroups"),
        (ADD.replace("+= step", "+= stop"), "6:1: 'stop'"),
        (ADD.replace("BINDING 0", "BINDING 1") + run, "13:1: the shader uses a storage buffer at 0:0"),
        (ADD.replace("AS storage", "AS uniform") + run, "11:3: at this binding, the shader has a storage buffer"),
        (ADD.replace("BINDING 0", "BINDING 0 DESCRIPTOR_RANGE 516") + run, "9:18: a descriptor reaches past"),
        (ADD.replace("SIZE 128", "SIZE 4000000000"), "8:66: this is past the limit"),
        (format!("{ADD}REPEAT 4000000000\n{run}END"), "13:8: 4000000000 is past the limit"),
        (format!("{ADD}RUN adder 65535 65535 65535"), "13:1: this is past the limit"),
        (format!("{ADD}BUFFER b DATA_TYPE float SIZE 1 FILE TEXT none.txt"), "13:43: no file `none.txt`"),
    ];
    let scratch = Scratch::new();
    cases.iter().enumerate().for_each(|(index, (script, _))| _ = scratch.write(&format!("s/{index}.amber"), script));
    scratch.run(&["s"]).exits(1);
    for (index, (_, want)) in cases.iter().enumerate() {
        let record = scratch.record(&index.to_string());
        assert!(record["status"] == "error" && text(&record["message"]).contains(want), "{want}: {record}");
    }
}

#[test]
fn what_vkassay_or_the_device_lacks_is_a_skip_that_names_it() {
    for (line, name) in [
        ("SHADER geometry g GLSL", "geometry"),
        ("SHADER compute c HLSL", "HLSL"),
        ("DEVICE_EXTENSION VK_NONE_such", "VK_NONE_such"),
    ] {
        let record = outcome(&format!("{ADD}{line}\nRUN adder 1 1 1"));
        assert!(record["status"] == "skip" && text(&record["message"]).contains(name), "{record}");
    }
}

#[test]
fn a_result_says_what_had_no_effect() {
    let record =
        outcome(&format!("{ADD}BUFFER b DATA_TYPE float SIZE 1 FILL 2\nRUN adder 1 1 1\nEXPECT data IDX 0 EQ 1"));
    assert!(record["status"] == "pass" && record["notes"].to_string().contains("2 counts as 0"), "{record}");
}

#[test]
fn a_finding_points_into_the_script() {
    let racy = ADD.replace("data[gl_WorkGroupID.x] += step", "data[0] = int(gl_WorkGroupID.x) + step");
    let record = outcome(&format!("{racy}RUN adder 4 1 1\nEXPECT data IDX 0 EQ 99"));
    let findings = record["findings"].to_string();
    assert!(findings.contains("case.amber") && findings.contains("\"line\":6"), "{record}");
}

#[test]
fn a_script_beside_a_case_of_the_same_stem_leaves_it_its_id() {
    let scratch = Scratch::with("s/a.toml", answer_case(42)).and("s/a.amber", ADD).and("s/b.amber", ADD);
    assert_eq!(scratch.vkassay(&["list", "s"]).exits(0).stdout, "a.amber\na\nb\n");
}
