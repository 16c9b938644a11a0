//! What a compiler may do with floats is never the driver's fault, and what it may not do still is.

use serde_json::Value;

use super::{finds, glsl, is, is_sound, on_driver};

fn stated(statement: &str, inputs: &str, want: &str) -> Value {
    let shader = format!(
        "layout(binding = 0) buffer B {{ float a, b, c, out_float; uint out_bits; }};
        void main() {{ {statement} }}"
    );
    glsl("case.comp", &shader, &format!("[init]\n{inputs}\nout_float = 9.0\nout_bits = 9\n[expect]\n{want}"))
}

/// On a driver that makes 43 of 42, or whose products are 0.1% off, as the name of the entry point asks.
fn miscompiled(entry: &str, ty: &str, expression: &str, inputs: &str, want: &str) -> Value {
    on_driver(&format!(
        "source = '''
@group(0) @binding(0) var<storage> v: array<f32, 3>;
@group(0) @binding(1) var<storage, read_write> out: {ty};
@compute @workgroup_size(1) fn {entry}() {{ let a = v[0]; let b = v[1]; let c = v[2]; out = {expression}; }}'''
[init]
v = {inputs}
[expect]
out = {want}"
    ))
}

#[test]
fn a_sum_that_is_exact_only_in_the_written_order_needs_no_contraction() {
    let (inputs, want) = ("a = 1e8\nb = -1e8\nc = 0.5", "out_float = 0.5");
    finds(&stated("out_float = (a + b) + c;", inputs, want), "fail", "case", "reassociation", 1);
    is_sound(&stated("precise float sum = (a + b) + c; out_float = sum;", inputs, want));
}

#[test]
fn a_product_may_be_distributed_over_a_difference() {
    let (inputs, want) = ("a = 4097.0\nb = 4096.0\nc = 0.1", "out_float = 0.1");
    finds(&stated("out_float = (a - b) * c;", inputs, want), "fail", "case", "reassociation", 1);
}

#[test]
fn a_partial_product_may_overflow() {
    let inputs = "a = 1.2676506002282294e30\nb = 7.888609052210118e-31\nc = 1.2676506002282294e30";
    let record = stated("out_bits = uint(a * b * c > 1.0 && a * b * c < 1e31);", inputs, "out_bits = 1");
    finds(&record, "fail", "case", "reassociation", 1);
}

#[test]
fn small_whole_numbers_are_exact_in_any_order() {
    is_sound(&stated("out_float = (a - b) * c + a * a - 0.5;", "a = 300.0\nb = 7.0\nc = -11.0", "out_float = 86776.5"));
}

#[test]
fn a_value_that_reassociation_explains_is_not_comparable_and_another_is_the_drivers() {
    let skewed = |expression| miscompiled("fault_skew", "f32", expression, "[1e6, 1e6, 0.3]", "'reference'");
    finds(&skewed("(a - b) + c * c"), "skip", "", "reassociation", 1);
    is(&skewed("c * c + c"), "fail", "driver", "meets the expectation");
}

#[test]
fn a_stated_value_that_reassociation_explains_is_the_cases() {
    let skewed = |expression| miscompiled("fault_skew", "f32", expression, "[1e8, 1e8, 0.5]", "0.25");
    finds(&skewed("(a - b) + c * c"), "fail", "case", "reassociation", 1);
    is(&skewed("c * c"), "fail", "driver", "meets the expectation");
}

#[test]
fn the_sign_of_a_computed_zero_is_not_promised_but_a_loaded_zero_keeps_its_bits() {
    let bits = |value| stated(&format!("out_bits = floatBitsToUint({value});"), "a = 0.0\nb = 2.0", "out_bits = 0");
    finds(&bits("b - b"), "fail", "case", "signed_zero", 1);
    finds(&bits("a * b"), "fail", "case", "signed_zero", 1);
    is_sound(&bits("a"));
}

#[test]
fn a_maximum_that_starts_from_an_infinity_is_compared_but_never_blamed_on_the_driver() {
    let run =
        |entry, start, want| miscompiled(entry, "u32", "u32(max(a, b)) + 42u", &format!("[{start}, 2.0, 0]"), want);
    is(&run("main", "-inf", "'reference'"), "pass", "", "");
    finds(&run("fault_corrupt", "-inf", "44"), "fail", "unknown", "non_finite", 1);
    finds(&run("fault_corrupt", "-inf", "'reference'"), "skip", "", "non_finite", 1);
    is(&run("fault_corrupt", "-1.0", "44"), "fail", "driver", "meets the expectation");
}

#[test]
fn a_masked_term_of_a_softmax_vanishes() {
    let record = stated("out_float = exp(a - b) + c;", "a = -inf\nb = 2.0\nc = 1.0", "out_float = 1.0");
    is(&record, "pass", "", "an infinity or a NaN");
}

#[test]
fn a_term_may_move_across_a_comparison() {
    let test = |bound| stated(&format!("out_bits = a - 1.0 < {bound} ? 1 : 2;"), "a = 1.0", "out_bits = 1");
    finds(&test("1e-9"), "fail", "case", "reassociation", 1);
    is_sound(&test("1e-3"));
}

#[test]
fn a_value_that_a_loop_uses_twice_keeps_a_useful_bound() {
    let approach = "float x = 0; for (int turn = 0; turn < 12; turn++) x += (a - x) * 0.1; out_float = x;";
    is_sound(&stated(approach, "a = 2.0", "out_float = { near = 1.43514, abs = 0.001 }"));
}
