//! Each lowering reaches the SPIR-V, and nothing else does.

use vkassay::plan::{Number, Scalar, ScalarKind};
use vkassay::shader::{Language, Varying, covering_triangle, discard_lowerings};

use super::{Ask, COMP, assembly, compile, text};

const DISCARDS: &str = "
    @group(0) @binding(0) var<storage, read_write> marks: array<atomic<u32>>;
    fn quit() -> u32 { discard; return 1; }
    @fragment fn main() {
        loop { continuing { if atomicLoad(&marks[0]) == 1 { discard; atomicOr(&marks[1], 1u); } break if true; } }
        atomicXor(&marks[2], quit());
    }";

const SHARES: &str = "
    @group(0) @binding(0) var<storage, read_write> out: array<u32>;
    struct Pair { a: u32, b: array<u32, 4> }
    var<workgroup> pair: Pair;
    var<private> untouched: u32 = 77;
    fn put(i: u32) { out[i] = pair.b[i]; }
    @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {
        for (var n = 0u; n < out[0]; n++) { pair.b[i] = n; workgroupBarrier(); put(i); }
    }";

#[test]
fn what_follows_a_discard_still_runs_by_default() {
    let text = text(&compile(Language::Wgsl, DISCARDS).unwrap());
    assert_eq!(text.matches("OpDemoteToHelperInvocation").count(), 2);
    assert!(text.contains("OpAtomicOr") && !text.contains("OpKill") && !text.contains("__discard"), "{text}");
}

#[test]
fn each_discard_lowering_needs_only_its_own_feature() {
    for (value, instruction, feature) in [
        ("demote", "OpDemoteToHelperInvocation", Some("shaderDemoteToHelperInvocation")),
        ("flag", "OpKill", None),
        ("kill", "OpKill", None),
        ("terminate", "OpTerminateInvocation", Some("shaderTerminateInvocation")),
    ] {
        for optimize in ["none", "performance"] {
            let lowering = &[("discard", value), ("optimize", optimize)];
            let compiled = Ask { lowering, ..Ask::default() }.compile(Language::Wgsl, DISCARDS).unwrap();
            assert!(text(&compiled).contains(instruction), "{value}");
            let features = compiled.needs.features.iter().map(String::as_str);
            assert_eq!(Vec::from_iter(features.filter(|name| name.starts_with("shader"))), Vec::from_iter(feature));
            assert!(compiled.needs.features.contains("fragmentStoresAndAtomics"));
        }
    }
}

#[test]
fn the_first_value_of_a_key_is_the_default_and_every_other_changes_the_module() {
    let words =
        |lowering: &[_]| Ask { lowering, ..Ask::default() }.compile(Language::Wgsl, SHARES).unwrap().program.words;
    let mut seen = vec![words(&[])];
    for (key, values) in [
        ("loops", &["plain", "count_up", "count_down"][..]),
        ("loop_limit", &["none", "4"]),
        ("index", &["clamp", "guard", "unchecked"]),
        ("workgroup_init", &["shader", "native", "none"]),
        ("memory", &["coherent", "vulkan"]),
        ("optimize", &["none", "performance"]),
    ] {
        assert_eq!(words(&[(key, values[0])]), seen[0], "{key}");
        for value in &values[1..] {
            let lowered = words(&[(key, value)]);
            assert!(!seen.contains(&lowered), "{key} = {value}");
            seen.push(lowered);
        }
    }
}

#[test]
fn under_the_vulkan_model_barriers_still_order_plain_accesses() {
    assert!(text(&compile(Language::Wgsl, SHARES).unwrap()).contains("Coherent"));
    let lowering = &[("memory", "vulkan"), ("workgroup_init", "native")];
    let compiled = Ask { lowering, ..Ask::default() }.compile(Language::Wgsl, SHARES).unwrap();
    assert!(text(&compiled).contains("NonPrivatePointer"));
    for feature in ["vulkanMemoryModel", "shaderZeroInitializeWorkgroupMemory"] {
        assert!(compiled.needs.features.contains(feature), "{feature}");
    }
}

#[test]
fn probes_take_a_free_binding_and_keep_a_variable_that_no_code_touches() {
    let compiled =
        Ask { watch: &["untouched", "pair", "out"], ..Ask::default() }.compile(Language::Wgsl, SHARES).unwrap();
    assert!(text(&compiled).contains("OpConstant %uint 77"));
    assert_eq!(compiled.variables.len(), 1);
    let watch = compiled.watch.unwrap();
    let copies: Vec<_> =
        watch.regions.iter().map(|(name, region)| (name.as_str(), region.copies.indices.len())).collect();
    assert_eq!((watch.slot, copies), ((0, 1), vec![("pair", 2), ("untouched", 8)]));
    assert_eq!(watch.bytes, 2 * 20 + 8 * 4);
}

#[test]
fn a_binary_reaches_the_driver_word_for_word_with_its_constants_beside_it() {
    let source = "#version 450\nlayout(local_size_x_id = 1) in; layout(constant_id = 2) const int n = 1;
        layout(binding = 0) buffer B { uint data[n * 2]; }; void main() { data[0] = 1; }";
    let mut words = compile(COMP, source).unwrap().program.words;
    words[2] = 0x1234_5678;
    let ask = Ask { constants: &[("1", 32), ("n", 3)], watch: &["data"], ..Ask::default() };
    let compiled = ask.compile(Language::Binary, bytemuck::cast_slice(&words)).unwrap();
    assert_eq!(compiled.program.words, words);
    let constants: Vec<_> = compiled.program.constants.iter().map(|found| (found.id, &found.bytes[..])).collect();
    assert_eq!(constants, [(1, &[32, 0, 0, 0][..]), (2, &[3, 0, 0, 0])]);
    assert_eq!(compiled.workgroup_size, [32, 1, 1]);
    assert_eq!(super::reflection::offsets(&compiled, 0).len(), 6);
}

#[test]
fn assembly_has_the_version_that_it_states_or_else_the_lowest_that_validates() {
    let version = |source: String| compile(Language::Assembly, source).unwrap().program.words[1];
    assert_eq!(version(assembly("", "", "")), 0x1_0000);
    assert_eq!(version(assembly("OpCapability GroupNonUniform", "", "")), 0x1_0300);
    assert_eq!(version(assembly("; Version: 1.5", "", "")), 0x1_0500);
}

#[test]
fn the_generated_triangle_gives_what_a_fragment_shader_takes() {
    let varying = |location, component, kind, bits, components| Varying {
        location,
        component,
        scalar: Scalar::new(kind, bits),
        components,
    };
    let inputs = [
        varying(0, 0, ScalarKind::Float, 32, 2),
        varying(0, 3, ScalarKind::Float, 32, 1),
        varying(1, 0, ScalarKind::Sint, 16, 3),
        varying(4, 0, ScalarKind::Float, 64, 2),
    ];
    let with = |value| covering_triangle(&inputs.map(|input| (input, vec![Number::Int(value)])), 0.5);
    assert_eq!(with(-2).unwrap().outputs, inputs);
    assert!(with(1 << 15).is_err());
}

#[test]
fn kill_keeps_the_meaning_only_where_no_helper_invocation_is_read() {
    let count = |source: &str, draws: &[String]| discard_lowerings(source, draws).len();
    let with = |body| {
        format!("fn slope() {{ _ = fwidthFine(1.0); }} fn quadrant() {{ discard; }} @fragment fn main() {{ {body} }}")
    };
    assert_eq!(count(&with("let discarded = 1; /* /* */ discard; */ // quadrant();\n"), &[]), 0);
    assert_eq!(count(&with("if true { quadrant(); } let subgroup = textureSampleLevel(t, s, p, 0);"), &[]), 4);
    assert_eq!(count(&with("quadrant(); slope /* */ ();"), &[]), 2);
    assert_eq!(count(&with("discard; _ = quadSwapX(1);"), &[]), 2);
    let two = with("discard;") + "@fragment fn other() { slope(); }";
    assert_eq!([count(&two, &[]), count(&two, &["main".into()]), count(&two, &["other".into()])], [2, 4, 0]);
    assert_eq!(count("}} discard fn é /* open", &[]), 0);
}

#[test]
fn a_type_may_be_copied_whole_between_a_buffer_and_workgroup_memory() {
    let source = "struct Cell { m: mat2x2f, a: array<u32, 3> } struct Outer { cells: array<Cell, 2> }
        @group(0) @binding(0) var<storage, read_write> cell: Cell; var<workgroup> outer: Outer;
        @compute @workgroup_size(1) fn main() {
            outer.cells[1] = cell;
            cell = workgroupUniformLoad(&outer).cells[0];
        }";
    for init in ["shader", "native"] {
        let ask = Ask { lowering: &[("workgroup_init", init)], watch: &["outer"], ..Ask::default() };
        let watch = ask.compile(Language::Wgsl, source).unwrap().watch.unwrap();
        assert_eq!(watch.regions[0].1.layout.leaf_path(13), ".cells[1].a[2]");
    }
}

#[test]
fn a_sample_mask_is_an_array_in_both_directions() {
    let source = "@fragment fn main(@builtin(sample_mask) mask: u32) -> @builtin(sample_mask) u32 { return mask; }";
    assert_eq!(text(&compile(Language::Wgsl, source).unwrap()).matches("OpAccessChain").count(), 2);
}

#[test]
fn under_the_vulkan_model_a_storage_image_stays_coherent() {
    let source = "@group(0) @binding(0) var image: texture_storage_1d<r32uint, read_write>;
        @compute @workgroup_size(1) fn main() { textureStore(image, 0, textureLoad(image, 1)); }";
    let ask = Ask { lowering: &[("memory", "vulkan")], ..Ask::default() };
    let text = text(&ask.compile(Language::Wgsl, source).unwrap());
    assert!(text.contains("MakeTexelAvailable") && text.contains("MakeTexelVisible"), "{text}");
}

#[test]
fn the_optimiser_survives_half_floats_that_it_cannot_fold() {
    let source = "enable f16; @group(0) @binding(0) var<storage, read_write> out: vec2h;
        fn logarithm() -> vec2h { var x = vec2h(1); return log(x); }
        @compute @workgroup_size(1) fn main() { out = logarithm(); }";
    let ask = Ask { lowering: &[("optimize", "performance")], ..Ask::default() };
    assert!(!text(&ask.compile(Language::Wgsl, source).unwrap()).contains("OpFunctionCall"));
}

#[test]
fn unsigned_texel_coordinates_are_clamped() {
    let source = "@group(0) @binding(0) var image: texture_2d<f32>;
        @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {
            return textureLoad(image, vec2u(at.xy), 0) + textureLoad(image, vec2i(at.xy), 0);
        }";
    assert!(text(&compile(Language::Wgsl, source).unwrap()).contains("OpConstantComposite %v2uint %uint_1 %uint_1"));
}
