//! What each pass proposes for WGSL.

use super::{Language, PARTICLES, candidates, parse, reduce, tidy};
use crate::common::{files, outside};

const OUT: &str = "@group(0) @binding(0) var<storage, read_write> o: array<u32>;";

/// Both texts follow a buffer `o`.
#[track_caller]
fn assert_proposes(pass: &str, text: &str, want: &str) {
    let (text, want) = (format!("{OUT} {text}"), tidy(Language::Wgsl, &format!("{OUT} {want}")));
    parse(Language::Wgsl, &text).and(parse(Language::Wgsl, &want)).unwrap();
    let all: Vec<_> = candidates(Language::Wgsl, pass, &text).iter().map(|it| tidy(Language::Wgsl, it)).collect();
    assert!(all.contains(&want), "wanted\n{want}\namong\n{}", all.join("\n"));
}

#[track_caller]
fn assert_proposes_body(pass: &str, body: &str, want: &str) {
    let main = |body| format!("@compute @workgroup_size(1) fn main() {{ {body} }}");
    assert_proposes(pass, &main(body), &main(want));
}

#[test]
fn unused_code_goes_with_all_that_only_it_uses() {
    assert_proposes("unused code", "const A = 1u; struct S { a: u32 } fn f() -> S { return S(A); }", "");
    assert_proposes_body("unused code", "let a = o[0]; let b = a + 1u; o[1] = 2u;", "o[1] = 2u;");
}

#[test]
fn statements_are_removed_at_any_depth() {
    assert_proposes_body("entry point statements", "o[0] = 1u; o[1] = 2u;", "o[1] = 2u;");
    assert_proposes_body("statements", "if o[0] > 1u { o[1] = 2u; }", "if o[0] > 1u {}");
    assert_proposes_body("statements", "switch o[0] { case 1u {} default {} }", "switch o[0] { default {} }");
    assert_proposes("function bodies", "fn f() -> vec2u { return vec2(o[0]); }", "fn f() -> vec2u { return vec2u(); }");
}

#[test]
fn what_ends_a_loop_is_left_to_a_late_pass() {
    let text = "fn f() { var i = 0; loop { if i > 3 { break; } i++; } }";
    assert!(
        candidates(Language::Wgsl, "statements", text)
            .iter()
            .all(|it| !it.contains("loop") || it.contains("break; } i++"))
    );
    assert_eq!(candidates(Language::Wgsl, "loop exits", text).len(), 3);
}

#[test]
fn a_variable_goes_with_its_writes_and_its_reads_give_zero() {
    assert_proposes_body("variables", "var v = vec2u(3); v.x = 1u; o[0] = v.y;", "o[0] = 0u;");
}

#[test]
fn control_flow_gives_way_to_what_it_holds() {
    let unwraps = |body, want| assert_proposes_body("branches and loops", body, want);
    unwraps("if o[0] > 1u { o[1] = 1u; } else { o[2] = 2u; }", "o[2] = 2u;");
    unwraps("if o[0] > 1u {} else { o[2] = 2u; }", "if !(o[0] > 1u) { o[2] = 2u; }");
    unwraps("for (var i = 0u; i < 4u; i++) { o[i] = 1u; continue; }", "var i = 0u; o[i] = 1u;");
    unwraps("loop { o[0] = 1u; continuing { o[1] = 1u; break if true; } }", "o[0] = 1u; { o[1] = 1u; }");
    unwraps("switch o[0] { case 1u { o[1] = 1u; break; } default {} }", "o[1] = 1u;");
    unwraps("let a = 1u; { let a = 2u; o[0] = a; } o[1] = a;", "let a = 1u; let a_2 = 2u; o[0] = a_2; o[1] = a;");
}

#[test]
fn an_expression_becomes_an_operand_converted_if_need_be() {
    assert_proposes_body("operands", "o[0] = 2u * min(o[1] + o[2], 3u);", "o[0] = 2u * (o[1] + o[2]);");
    assert_proposes_body("operands", "o[0] = select(o[2], 5u, o[1] < 2u);", "o[0] = u32(o[1] < 2u);");
    assert_proposes_body("operands", "*&o[0] = 1u;", "o[0] = 1u;");
}

#[test]
fn an_expression_becomes_a_zero_a_one_or_a_load_of_its_type() {
    let body = "let v = vec2f(f32(o[1])); _ = cos(v) * v;";
    assert_proposes_body("zeros", body, "let v = vec2f(f32(o[1])); _ = vec2f() * v;");
    assert_proposes_body("ones", body, "let v = vec2f(f32(o[1])); _ = vec2f(1f);");
    assert_proposes_body("loads", body, "let v = vec2f(f32(o[1])); _ = vec2f(f32(o[0]));");
}

#[test]
fn a_parameter_or_a_member_goes_with_its_arguments() {
    assert_proposes(
        "parameters",
        "fn f(a: u32, b: u32) { o[a] = b; } fn g() { f(1u, 2u); }",
        "fn f(b: u32) { o[0u] = b; } fn g() { f(2u); }",
    );
    assert_proposes(
        "parameters",
        "fn f() -> u32 { return o[0]; } fn g() { f(); }",
        "fn f() { return; } fn g() { f(); }",
    );
    assert_proposes(
        "struct members",
        "struct S { a: u32, b: i32 } const B = S(1, 2).b;",
        "struct S { b: i32 } const B = S(2).b;",
    );
    assert_proposes(
        "lone members",
        "struct S { a: u32 } var<private> s: array<S, 2>; fn f() { s[1].a = 1u; }",
        "var<private> s: array<u32, 2>; fn f() { s[1] = 1u; }",
    );
}

#[test]
fn a_function_is_inlined_without_its_names_meeting_the_callers() {
    let inlines = |text, want| assert_proposes("inline functions", text, want);
    inlines(
        "fn f(a: u32) -> u32 { return a * 2u; } fn g() { o[0] = f(o[1] + 1u) * 3u; }",
        "fn g() { o[0] = ((o[1] + 1u) * 2u) * 3u; }",
    );
    inlines(
        "fn f(a: u32) -> u32 { o[a] = 1u; return a; } fn g(a: u32) { o[0] = f(a + 1u); }",
        "fn g(a: u32) { let a_1: u32 = a + 1u; o[a_1] = 1u; o[0] = a_1; }",
    );
}

#[test]
fn a_value_is_inlined_where_its_own_declaration_is_meant() {
    assert_proposes_body(
        "inline values",
        "let a = o[0] + 1u; o[1] = a * 2u; { let a = 5u; o[2] = a; }",
        "o[1] = (o[0] + 1u) * 2u; { let a = 5u; o[2] = a; }",
    );
    assert_proposes_body(
        "first assignments",
        "var a = o[0]; a *= o[1] + 1u; o[2] = a;",
        "var a = o[0] * (o[1] + 1u); o[2] = a;",
    );
}

#[test]
fn a_global_that_one_block_uses_becomes_local() {
    let text = "var<private> a: u32; fn f() { a = o[0]; o[1] = a; }";
    assert_proposes("first assignments", text, "fn f() { var a: u32 = o[0]; o[1] = a; }");
    assert_eq!(candidates(Language::Wgsl, "first assignments", &format!("{text} fn g() {{ _ = a; }}")), [""; 0]);
}

#[test]
fn a_statement_is_cut_down_to_its_effect() {
    assert_proposes(
        "side effects",
        "fn f() -> u32 { return 1u; } fn g() { o[0] = f(); }",
        "fn f() -> u32 { return 1u; } fn g() { f(); }",
    );
    assert_proposes_body("side effects", "o[0] += 1u;", "o[0] = 1u;");
}

#[test]
fn numbers_attributes_and_the_interface_shrink() {
    assert_proposes("literals", "var<private> a: array<u32, 0x100>;", "var<private> a: array<u32, 16>;");
    assert_proposes_body("literals", "_ = 2.5e-3f;", "_ = 1.0f;");
    assert_proposes("literals", "@compute @workgroup_size(64) fn f() {}", "@compute @workgroup_size(32) fn f() {}");
    assert_proposes("attributes", "@compute @workgroup_size(2, 1) fn f() {}", "@compute @workgroup_size(2) fn f() {}");
    assert_proposes("attributes", "struct S { @align(16) a: u32 }", "struct S { a: u32 }");
    assert_proposes("interface", "override a = 1;", "");
}

#[test]
fn the_layout_has_a_statement_to_a_line_and_no_comments() {
    let text = "struct T{a:u32,}struct S{a:array<vec2<u32>,2>,b:i32,c:i32};@compute@workgroup_size(1,)fn f(){/*c*/for(var i=0;i<2;i++){if(i>-1){}else{*p=a*-b&c;}}}";
    let want = "struct T { a: u32 }\nstruct S {\n    a: array<vec2<u32>, 2>,\n    b: i32,\n    c: i32\n}\n\n\
                @compute @workgroup_size(1)\nfn f() {\n    \
                for (var i = 0; i < 2; i++) {\n        if (i > -1) {} else {\n            *p = a * -b & c;\n        }\n    }\n}\n";
    assert_eq!(tidy(Language::Wgsl, text), want);
}

#[test]
fn a_construct_deep_in_a_shader_ends_in_a_few_lines() {
    let wanted = |text: &str| super::assembly_of(text).is_some_and(|it| it.contains("OpAtomicSMax"));
    let (result, tried) = reduce(Language::Wgsl, PARTICLES, wanted);
    assert!(wanted(&result) && result.lines().count() <= 10 && tried < 300, "{tried} candidates:\n{result}");
}

#[test]
#[ignore = "needs VKASSAY_TEST_TINT"]
fn the_valid_shaders_of_tint_are_read_and_stay_valid_when_tidied() {
    let mut checked = 0;
    for path in files(&outside("VKASSAY_TEST_TINT"), ".wgsl") {
        let text = std::fs::read_to_string(&path).unwrap();
        if parse(Language::Wgsl, &text).is_ok() {
            parse(Language::Wgsl, &tidy(Language::Wgsl, &text)).unwrap_or_else(|error| panic!("{path:?}: {error}"));
            let padded = text + "\nconst never_used = 1;";
            assert!(!candidates(Language::Wgsl, "unused code", &padded).is_empty(), "{path:?}");
            checked += 1;
        }
    }
    assert!(checked > 100, "{checked}");
}
