//! Layouts, interfaces and needs, against the rules of WGSL, GLSL and Vulkan.

use vkassay::plan::{Dimension, Format};
use vkassay::shader::{Compiled, Language, VariableKind};

use super::{Ask, COMP, FRAG, compile};

/// Where each scalar of the buffer at `binding` lies.
pub fn offsets(compiled: &Compiled, binding: u32) -> Vec<usize> {
    match kind(compiled, binding) {
        VariableKind::StorageBuffer(layout) | VariableKind::UniformBuffer(layout) => {
            layout.leaves().iter().map(|leaf| leaf.offset).collect()
        }
        other => panic!("{other:?} is no buffer"),
    }
}

fn kind(compiled: &Compiled, binding: u32) -> &VariableKind {
    &compiled.variables.iter().find(|variable| variable.slot == Some((0, binding))).unwrap().kind
}

#[test]
fn wgsl_buffers_have_their_wgsl_types_whatever_naga_makes_of_them() {
    let source = "struct U { a: f32, m: mat2x2f, v: vec3f }
        @group(0) @binding(0) var<uniform> u: U;
        @group(0) @binding(1) var<storage, read_write> out: f32;
        @group(0) @binding(2) var idle: texture_storage_2d_array<rg11b10ufloat, write>;
        @compute @workgroup_size(1) fn main() { out = u.m[1].x; }";
    let compiled = compile(Language::Wgsl, source).unwrap();
    assert_eq!(offsets(&compiled, 0), [0, 8, 12, 16, 20, 32, 36, 40]);
    assert!(matches!(kind(&compiled, 0), VariableKind::UniformBuffer(layout) if layout.leaf_path(3) == ".m[1][0]"));
    assert!(matches!(kind(&compiled, 1), VariableKind::StorageBuffer(layout) if layout.to_string() == "f32"));
    let VariableKind::Image { storage: true, image } = kind(&compiled, 2) else { panic!("no storage image") };
    assert_eq!((image.dimension, image.texel.format), (Dimension::D2Array, Some(Format::Rg11b10ufloat)));
    assert_eq!(Vec::from_iter(compiled.variables.iter().map(|variable| variable.used)), [true, true, false]);
}

#[test]
fn a_row_major_matrix_is_still_an_array_of_columns() {
    let source = "#version 450\nlayout(std140, binding = 0) buffer B { layout(row_major) mat2x3 m; float a[2]; };
        void main() { a[0] = m[0][0]; }";
    assert_eq!(offsets(&compile(COMP, source).unwrap(), 0), [0, 16, 32, 4, 20, 36, 48, 64]);
}

#[test]
fn a_looser_layout_is_a_need_only_where_the_standard_one_fails() {
    for (block, feature) in [
        ("layout(std140, binding = 0) uniform B { float a[2]; }", None),
        ("layout(std430, binding = 0) uniform B { float a[2]; }", Some("uniformBufferStandardLayout")),
        ("layout(scalar, binding = 0) uniform B { vec3 a[2]; }", Some("scalarBlockLayout")),
    ] {
        let source =
            format!("#version 450\n#extension GL_EXT_scalar_block_layout : require\n{block}; void main() {{}}");
        let features = compile(COMP, source).unwrap().needs.features;
        assert_eq!(features.iter().map(String::as_str).find(|name| name.ends_with("Layout")), feature);
    }
}

#[test]
fn a_sampler_compares_if_any_function_compares_with_it() {
    let source = "#version 450
        layout(binding = 0) uniform texture2D image; layout(binding = 1) uniform sampler compares;
        layout(binding = 2) uniform sampler plain; layout(binding = 3) uniform sampler2D both[3];
        layout(location = 0) out float color;
        float shadow(sampler s) { return texture(sampler2DShadow(image, s), vec3(0)); }
        void main() { color = shadow(compares) + texture(sampler2D(image, plain), vec2(0)).x; }";
    let compiled = compile(FRAG, source).unwrap();
    assert!(matches!(kind(&compiled, 0), VariableKind::Image { storage: false, image } if image.depth));
    assert_eq!(*kind(&compiled, 1), VariableKind::Sampler { comparison: true });
    assert_eq!(*kind(&compiled, 2), VariableKind::Sampler { comparison: false });
    let both = compiled.variables.iter().find(|variable| variable.name == "both").unwrap();
    assert_eq!((both.array_len, both.used), (Some(3), false));
    assert!(!compiled.needs.features.contains("fragmentStoresAndAtomics"));
}

#[test]
fn varyings_are_flattened_to_locations() {
    let source = "#version 450
        layout(location = 0) in Block { mat2 m; layout(location = 5) float a[2]; };
        layout(location = 2) flat in dvec3 wide; layout(location = 4, component = 2) flat in int high;
        layout(location = 1) out vec3 color;
        void main() { color = vec3(m[0].x + float(wide.x), high, gl_FragCoord.x); }";
    let compiled = compile(FRAG, source).unwrap();
    let inputs: Vec<_> =
        compiled.inputs.iter().map(|input| (input.location, input.component, input.components)).collect();
    assert_eq!(inputs, [(0, 0, 2), (1, 0, 2), (2, 0, 2), (3, 0, 1), (4, 2, 1), (5, 0, 1), (6, 0, 1)]);
    assert_eq!(compiled.needs.limits["maxFragmentOutputAttachments"], 2);
}

#[test]
fn wide_atomics_need_the_feature_of_their_own_storage_class() {
    let source = "#version 450
        #extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
        #extension GL_EXT_shader_atomic_int64 : require
        #extension GL_EXT_shader_atomic_float : require
        shared uint64_t wide; layout(binding = 0) buffer B { float sum; };
        void main() { atomicMax(wide, 1ul); atomicAdd(sum, 1.0); }";
    let features = compile(COMP, source).unwrap().needs.features;
    let atomics: Vec<_> = features.iter().filter(|name| name.contains("Atomic")).collect();
    assert_eq!(atomics, ["shaderBufferFloat32AtomicAdd", "shaderSharedInt64Atomics"]);
}

#[test]
fn a_subgroup_operation_needs_its_class_its_stage_and_its_type() {
    let source = "enable f16; enable subgroups;
        @fragment fn main(@builtin(position) at: vec4f) -> @location(0) f32 { return f32(subgroupAdd(f16(at.x))); }";
    let features = compile(Language::Wgsl, source).unwrap().needs.features;
    for feature in ["subgroup arithmetic operations", "subgroups in fragment shaders", "shaderSubgroupExtendedTypes"] {
        assert!(features.contains(feature), "{feature}");
    }
}

#[test]
fn half_floats_need_a_storage_feature_only_where_a_buffer_has_them() {
    for (input, output, needed) in [
        ("f32", "f32", &[][..]),
        ("f32", "f16", &["storageBuffer16BitAccess"]),
        ("f16", "f32", &["uniformAndStorageBuffer16BitAccess"]),
    ] {
        let source = format!(
            "enable f16; struct Outputs {{ all: array<vec2<{output}>> }}
            @group(0) @binding(0) var<uniform> input: {input};
            @group(0) @binding(1) var<storage, read_write> outputs: Outputs;
            @compute @workgroup_size(1) fn main() {{ outputs.all[0].x = {output}(f16(input) * 2h); }}"
        );
        let features = compile(Language::Wgsl, &source).unwrap().needs.features;
        assert_eq!(Vec::from_iter(features.iter().filter(|name| name.contains("16Bit"))), needed);
    }
}

#[test]
fn overrides_decide_the_limits() {
    let source = "@id(7) override width: u32; override height = 2u; override idle: u32;
        var<workgroup> cells: array<vec3f, width>; var<workgroup> unused: array<u32, 999>;
        @compute @workgroup_size(width, height * 2) fn main() { cells[0].x = 1; }";
    for constants in [&[("width", 8)][..], &[("7", 8), ("idle", 1)]] {
        let compiled = Ask { constants, ..Ask::default() }.compile(Language::Wgsl, source).unwrap();
        assert_eq!(compiled.workgroup_size, [8, 4, 1]);
        assert_eq!(compiled.needs.limits["maxComputeWorkGroupInvocations"], 32);
        assert_eq!(compiled.needs.limits["maxComputeSharedMemorySize"], 128);
    }
}

#[test]
fn subgroups_may_be_enabled_anywhere_in_a_directive() {
    for directive in ["subgroups; enable f16", "subgroups,; enable f16", "subgroups, f16", "f16, subgroups,"] {
        let source = format!("enable {directive}; @compute @workgroup_size(1) fn main() {{ _ = subgroupAdd(1h); }}");
        assert!(compile(Language::Wgsl, source).unwrap().needs.features.contains("subgroups in compute shaders"));
    }
}
