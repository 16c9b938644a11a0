//! Bad input is an error of the right kind, at the right place.

use vkassay::shader::{ErrorKind, Language, Lowering, Shader};

use super::{Ask, COMP, assembly, compile};

#[test]
fn an_error_points_at_its_text_in_every_language() {
    let wgsl = |body| format!("var<workgroup> a: atomic<u32>;\n@compute @workgroup_size(1) fn main() {{ {body} }}");
    let decoys = "OpName %main \"OpNop ; OpNop\" ; OpNop";
    for (language, source, culprit) in [
        (Language::Wgsl, wgsl("let x = missing;"), "missing"),
        (Language::Wgsl, wgsl("let x = 1u; break;"), "break"),
        (Language::Assembly, assembly("", "", "%x = OpTypeNonsense"), "OpTypeNonsense"),
        (Language::Assembly, assembly("", decoys, "%x = OpTypeVector %uint 7"), "%x = OpTypeVector"),
        (COMP, "#version 450\n// note\n\nvoid main() {\n  missing = 1;\n}\n".into(), "missing = 1;"),
        (COMP, "#version 450\n\0".into(), "\0"),
    ] {
        let error = compile(language, &source).unwrap_err();
        assert_eq!(error.kind, ErrorKind::Invalid, "{error}");
        assert_eq!(source[error.span.clone().unwrap()].trim_end_matches(';'), culprit.trim_end_matches(';'), "{error}");
    }
}

#[test]
fn an_empty_file_is_invalid_in_every_language() {
    for language in [Language::Wgsl, Language::Assembly, Language::Binary, COMP] {
        assert_eq!(Shader::parse(language, b" \n").unwrap_err().kind, ErrorKind::Invalid);
    }
}

#[test]
fn every_truncation_of_a_binary_is_invalid() {
    let words = compile(Language::Assembly, assembly("", "", "")).unwrap().program.words;
    let bytes: &[u8] = bytemuck::cast_slice(&words);
    for len in 0..bytes.len() {
        assert_eq!(Shader::parse(Language::Binary, &bytes[..len]).unwrap_err().kind, ErrorKind::Invalid, "{len}");
    }
    let big_endian: Vec<_> = words.iter().flat_map(|word| word.to_be_bytes()).collect();
    assert_eq!(compile(Language::Binary, big_endian).unwrap().program.words, words);
}

#[test]
fn a_rule_of_vulkan_alone_is_enforced() {
    let source = assembly("", "", "").replace("OpExecutionMode %main LocalSize 1 1 1", "");
    assert!(compile(Language::Assembly, source).unwrap_err().message.contains("LocalSize"));
}

#[test]
fn valid_spirv_that_vkassay_does_not_model_is_unsupported() {
    let error = compile(Language::Assembly, assembly("OpCapability SparseResidency", "", "")).unwrap_err();
    assert_eq!(error.kind, ErrorKind::Unsupported);
    assert!(error.message.contains("SparseResidency"), "{error}");
}

#[test]
fn a_type_that_unfolds_to_a_million_members_is_refused() {
    let structs: String =
        (1..=20).map(|level| format!("struct S{level} {{ a: S{0}, b: S{0} }}\n", level - 1)).collect();
    let source = format!(
        "struct S0 {{ a: u32 }}\n{structs}@group(0) @binding(0) var<storage> s: S20;
         @compute @workgroup_size(1) fn main() {{ _ = &s; }}"
    );
    assert_eq!(compile(Language::Wgsl, source).unwrap_err().kind, ErrorKind::Unsupported);
}

#[test]
fn a_wrong_constant_is_blamed_by_name() {
    let wgsl = "@id(3) override n: u32 = 1; @compute @workgroup_size(n) fn main() {}";
    let glsl = "#version 450\nlayout(constant_id = 3) const uint n = 1; shared uint a[n]; void main() { a[0] = 1; }";
    for (language, source) in [(Language::Wgsl, wgsl), (COMP, glsl)] {
        for (constants, blamed) in [(&[("n", -1)][..], "n"), (&[("3", 0)], "3"), (&[("n", 1), ("3", 1)], "3")] {
            let error = Ask { constants, ..Ask::default() }.compile(language, source).unwrap_err();
            assert_eq!(error.kind, ErrorKind::Constant(blamed.into()), "{error}");
        }
    }
}

#[test]
fn call_takes_only_a_function_that_a_compute_shader_can_run_without_arguments() {
    let source =
        "fn takes(x: u32) {} fn quits() { discard; } fn slopes() { _ = dpdx(1.0); } fn gives() -> u32 { return 1; }";
    let call = |function| Ask { call: Some(function), ..Ask::default() }.compile(Language::Wgsl, source);
    for function in ["takes", "quits", "slopes", "missing"] {
        assert_eq!(call(function).unwrap_err().kind, ErrorKind::Request, "{function}");
    }
    assert_eq!(call("gives").unwrap().workgroup_size, [1; 3]);
}

#[test]
fn wgsl_lowerings_are_refused_for_spirv() {
    for lowering in [("index", "guard"), ("workgroup_init", "native")] {
        let result = Ask { lowering: &[lowering], ..Ask::default() }.compile(Language::Assembly, assembly("", "", ""));
        assert_eq!(result.unwrap_err().kind, ErrorKind::Request);
    }
}

#[test]
fn a_wrong_lowering_lists_the_right_ones() {
    assert!(Lowering::default().set("discard", "drop").unwrap_err().contains("demote, flag, kill, terminate"));
    assert!(Lowering::default().set("loop_limit", "-1").is_err());
}

#[test]
fn a_guarded_atomic_load_or_store_is_unsupported_rather_than_made_plain() {
    let compile = |statement: &str, index| {
        let source = format!(
            "@group(0) @binding(0) var<storage, read_write> cells: array<atomic<u32>, 4>;
             @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {{ {statement} }}"
        );
        Ask { lowering: &[("index", index)], ..Ask::default() }.compile(Language::Wgsl, source).map(drop)
    };
    for statement in ["atomicStore(&cells[i], 1u);", "atomicStore(&cells[0], atomicLoad(&cells[i]));"] {
        assert_eq!(compile(statement, "guard").unwrap_err().kind, ErrorKind::Unsupported, "{statement}");
        assert_eq!(compile(statement, "clamp"), Ok(()));
    }
    assert_eq!(compile("atomicStore(&cells[1], 1u);", "guard"), Ok(()));
}

#[test]
fn a_function_with_too_many_branches_is_refused_before_any_slow_tool_sees_it() {
    let body = "if (x > 1) { x += 1; }\n".repeat(25_001);
    let sources = [
        (Language::Wgsl, format!("@compute @workgroup_size(1) fn main() {{ var x = 0; {body} }}")),
        (COMP, format!("#version 450\nvoid main() {{ int x = 0; {body} }}")),
    ];
    for (language, source) in sources {
        let error = Shader::parse(language, source.as_bytes()).unwrap_err();
        assert!(error.kind == ErrorKind::Invalid && error.message.contains("more than 25000 branches"), "{error:?}");
    }
}
