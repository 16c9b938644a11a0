//! AmberScript's `EXPECT`, on either side of each tolerance.

use super::Verdict::{self, *};
use super::assert_verdicts;

/// Each row has a verdict, a buffer's type and data, and what follows `EXPECT b IDX`.
#[track_caller]
fn assert_values(rows: &[(Verdict, &str, &str, &str)]) {
    let script = |&(_, kind, data, rest): &(_, &str, &str, &str)| {
        format!("BUFFER b DATA_TYPE {kind} DATA {data} END\nEXPECT b IDX {rest}")
    };
    assert_rows(rows, |row| row.0, script);
}

#[track_caller]
fn assert_rows<R>(rows: &[R], verdict: impl Fn(&R) -> Verdict, script: impl Fn(&R) -> String) {
    let scripts: Vec<_> = rows.iter().map(script).collect();
    let lines: Vec<_> = rows.iter().zip(&scripts).map(|(row, script)| (verdict(row), script.as_str())).collect();
    assert_verdicts("#!amber\n…\n", &lines);
}

#[test]
fn integers_are_exact_and_wrap_to_their_type() {
    assert_values(&[
        (Pass, "uint32", "1 4294967295", "4 EQ -1"),
        (Pass, "int8", "-1", "0 EQ 0xff"),
        (Fail, "uint64", "9007199254740993", "0 EQ 9007199254740992"),
        (Pass, "int32", "-1", "0 LT 0"),
        (Fail, "uint32", "-1", "0 LT 0"),
        (Fail, "int32", "5", "0 LT 5"),
        (Pass, "int32", "5", "0 LE 5"),
        (Fail, "int32", "5", "0 LE 4"),
        (Fail, "int32", "5", "0 GT 5"),
        (Pass, "int32", "5", "0 GT 4"),
        (Pass, "int32", "5", "0 GE 5"),
        (Fail, "int32", "5", "0 GE 6"),
        (Pass, "int32", "5 6", "0 NE 6 5"),
        (Fail, "int32", "5 6", "0 NE 4 6"),
        (Pass, "int32", "5", "0 TOLERANCE 2 EQ 7"),
        (Fail, "int32", "5", "0 TOLERANCE 2 EQ 8"),
    ]);
}

#[test]
fn floats_are_equal_within_a_millionth_of_a_percent_or_the_first_tolerance() {
    assert_values(&[
        (Pass, "float", "0.1", "0 EQ 0.100000001"),
        (Fail, "float", "1.0", "0 EQ 1.0000001"),
        (Pass, "float", "-0.0", "0 EQ 0"),
        (Pass, "double", "1.0", "0 EQ 1.000000009"),
        (Fail, "double", "1.0", "0 EQ 1.000000011"),
        (Fail, "double", "1.0", "0 NE 1.000000009"),
        (Pass, "float", "1.0", "0 TOLERANCE 0.25 EQ 1.25"),
        (Fail, "float", "1.0", "0 TOLERANCE 0.25 EQ 1.2500002"),
        (Pass, "float", "50", "0 TOLERANCE 50% EQ 100"),
        (Fail, "float", "100", "0 TOLERANCE 50% EQ 50"),
        (Pass, "vec2<float>", "1 1", "0 TOLERANCE 1 0 EQ 2 2"),
        (Fail, "vec2<float>", "1 1", "0 TOLERANCE 0 1 EQ 1 2"),
        (Pass, "float16", "0.5", "0 EQ 0.5"),
        (Fail, "float16", "0.1", "0 EQ 0.1"),
    ]);
}

#[test]
fn a_nan_equals_a_nan_and_has_no_order() {
    assert_values(&[
        (Pass, "float", "nan", "0 EQ NaN"),
        (Fail, "float", "nan", "0 TOLERANCE 1000 EQ 0"),
        (Fail, "float", "0", "0 EQ nan"),
        (Pass, "float", "nan", "0 NE 0"),
        (OurFail, "float", "nan", "0 LT 0"),
        (OurFail, "float", "nan", "0 GE 0"),
        (Pass, "float", "1.0e50", "0 EQ 1.0e60"),
        (OurFail, "float", "1", "0 EQ 1.0e60"),
    ]);
}

#[test]
fn values_step_over_padding_and_may_end_within_an_element() {
    assert_values(&[
        (Pass, "vec3<int32>", "1 2 3 4 5 6", "0 EQ 1 2 3 4"),
        (Fail, "vec3<int32>", "1 2 3 4 5 6", "0 EQ 1 2 3 0"),
        (Pass, "vec3<int32>", "1 2 3 4 5 6", "16 EQ 4 5"),
        (Pass, "mat2x2<float> STD140", "1 2 3 4 5 6 7 8", "32 EQ 5 6 7 8"),
        (Fail, "mat2x2<float> STD140", "1 2 3 4 5 6 7 8", "32 EQ 5 6 7 9"),
        (Pass, "R8G8B8A8_UNORM", "1 2 3 255", "0 EQ 1 2 3 255"),
    ]);
}

#[test]
fn a_colour_is_within_two_thousandths_unless_a_tolerance_says_otherwise() {
    let rows = [
        (Pass, "B8G8R8A8_UNORM", "3 2 1 4", "EQ_RGBA 1 2 3 4"),
        (Fail, "B8G8R8A8_UNORM", "3 2 1 4", "EQ_RGBA 3 2 1 4"),
        (Fail, "R8G8B8A8_UNORM", "1 2 3 4", "EQ_RGBA 1 2 3 5"),
        (Pass, "R8G8B8A8_UNORM", "1 2 3 4", "EQ_RGB 1 2 3"),
        (Pass, "R32G32_SFLOAT", "0.9981 0.0019", "EQ_RGBA 255 0 77 77"),
        (Fail, "R32G32_SFLOAT", "0.9981 0.0021", "EQ_RGBA 255 0 77 77"),
        (Pass, "R32_UINT", "1", "EQ_RGB 255 0 0"),
        (Pass, "R8G8B8A8_SNORM", "127 0 0 127", "EQ_RGBA 255 0 0 255"),
        (Pass, "R8G8B8A8_SRGB", "188 0 255 188", "EQ_RGBA 128 0 255 188"),
        (Fail, "R8G8B8A8_SRGB", "188 0 255 188", "EQ_RGBA 188 0 255 188"),
        (Pass, "R8G8B8A8_UNORM", "0 0 0 25", "EQ_RGBA 0 0 0 0 TOLERANCE 0 0 0 0.1"),
        (Fail, "R8G8B8A8_UNORM", "0 0 0 26", "EQ_RGBA 0 0 0 0 TOLERANCE 0 0 0 0.1"),
        (Fail, "R8G8B8A8_UNORM", "0 25 0 0", "EQ_RGB 0 0 0 TOLERANCE 0 0.1 0"),
        // A percentage is of the texel.
        (Pass, "R8_UNORM", "200", "EQ_RGB 101 0 0 TOLERANCE 50%"),
        (Fail, "R8_UNORM", "101", "EQ_RGB 200 0 0 TOLERANCE 50%"),
        (OurPass, "A2B10G10R10_UNORM_PACK32", "0xc00003ff", "EQ_RGBA 255 0 0 255"),
    ];
    assert_rows(
        &rows,
        |row| row.0,
        |(_, format, data, rest)| {
            format!("BUFFER b DATA_TYPE {format} DATA {data} END\nEXPECT b IDX 0 0 SIZE 1 1 {rest}")
        },
    );
}

#[test]
fn a_rectangle_covers_its_texels_and_no_others() {
    assert_verdicts(
        "#!amber\nIMAGE b DATA_TYPE R8_UNORM DIM_2D WIDTH 3 HEIGHT 3 DATA 0 0 0  0 9 9  0 9 0 END\nEXPECT b IDX … EQ_RGB 9 0 0\n",
        &[(Pass, "1 1 SIZE 2 1"), (Pass, "1 1 SIZE 1 2"), (Fail, "1 1 SIZE 2 2"), (Fail, "0 1 SIZE 2 1")],
    );
}

#[test]
fn two_buffers_are_compared_by_bytes_by_mean_error_or_by_histogram() {
    let rows = [
        (Pass, "float", "nan 1", "nan 1", "EQ_BUFFER b"),
        (Fail, "float", "1 0.0", "1 -0.0", "EQ_BUFFER b"),
        (Pass, "int32", "0 0 0 0", "4 0 0 0", "RMSE_BUFFER b TOLERANCE 2"),
        (Fail, "int32", "0 0 0 0", "4 0 0 0", "RMSE_BUFFER b TOLERANCE 1.999"),
        (Pass, "vec3<float>", "0 0 0", "1 1 1", "RMSE_BUFFER b TOLERANCE 1"),
        (Fail, "vec3<float>", "0 0 0", "1 1 1", "RMSE_BUFFER b TOLERANCE 0.9"),
        (Pass, "R8G8B8A8_UNORM", "0 0 0 0", "0 0 0 4", "RMSE_BUFFER b TOLERANCE 2"),
        (Fail, "R8G8B8A8_UNORM", "0 0 0 0", "0 0 0 4", "RMSE_BUFFER b TOLERANCE 1.9"),
        (OurPass, "uint32", "1", "2", "RMSE_BUFFER b TOLERANCE 1"),
        (OurFail, "float", "nan", "2", "RMSE_BUFFER b TOLERANCE 1"),
        (Pass, "R8G8B8A8_UNORM", "1 2 3 4 5 6 7 8", "5 6 7 8 1 2 3 4", "EQ_HISTOGRAM_EMD_BUFFER b TOLERANCE 0"),
        (Pass, "R8G8B8A8_UNORM", "0 0 0 0 0 0 0 0", "0 64 128 0 0 0 0 0", "EQ_HISTOGRAM_EMD_BUFFER b TOLERANCE 0.25"),
        (Fail, "R8G8B8A8_UNORM", "0 0 0 0 0 0 0 0", "0 64 129 0 0 0 0 0", "EQ_HISTOGRAM_EMD_BUFFER b TOLERANCE 0.25"),
    ];
    assert_rows(
        &rows,
        |row| row.0,
        |(_, kind, a, b, rest)| {
            format!("BUFFER a DATA_TYPE {kind} DATA {a} END\nBUFFER b DATA_TYPE {kind} DATA {b} END\nEXPECT a {rest}")
        },
    );
}
