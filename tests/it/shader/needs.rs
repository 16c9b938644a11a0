//! What a module needs of a device without declaring it.

use vkassay::plan::Needs;

use super::*;

fn glsl(language: Language, source: &str) -> Needs {
    compile(language, format!("#version 450\n{source}")).unwrap().needs
}

fn having<'n>(needs: &'n Needs, part: &str) -> Vec<&'n str> {
    needs.features.iter().map(String::as_str).filter(|name| name.contains(part)).collect()
}

#[test]
fn a_descriptor_index_that_is_not_constant_needs_the_feature_of_its_type() {
    for (declaration, read, kind) in [
        ("uniform U { float v; } a[2]", "a[#].v", "UniformBuffer"),
        ("buffer S { float v; } a[2]", "a[#].v", "StorageBuffer"),
        ("uniform sampler2D a[2]", "texelFetch(a[#], ivec2(0), 0).x", "SampledImage"),
        (
            "uniform sampler a[2]; layout(binding = 2) uniform texture2D t",
            "texture(sampler2D(t, a[#]), vec2(0)).x",
            "SampledImage",
        ),
        ("layout(r32f) uniform image2D a[2]", "imageLoad(a[#], ivec2(0)).x", "StorageImage"),
        ("uniform samplerBuffer a[2]", "texelFetch(a[#], 0).x", "UniformTexelBuffer"),
        ("layout(r32f) uniform imageBuffer a[2]", "imageLoad(a[#], 0).x", "StorageTexelBuffer"),
    ] {
        let needs = |index| {
            let source = format!(
                "layout(constant_id = 0) const int fixed_index = 0; layout(binding = 1) {declaration};
                layout(binding = 0) buffer B {{ int i; float got[2]; }}; void main() {{ got[i] = {}; }}",
                read.replace('#', index)
            );
            glsl(COMP, &source)
        };
        assert_eq!(having(&needs("i"), "Indexing"), [format!("shader{kind}ArrayDynamicIndexing")]);
        // For texel buffers, glslang declares the capability even with a specialization constant.
        let constant = if kind.contains("Texel") { "1" } else { "fixed_index + 1" };
        assert_eq!(having(&needs(constant), "Indexing"), [""; 0]);
    }
}

#[test]
fn non_uniform_needs_its_feature_wherever_it_stands_between_the_index_and_the_access() {
    for (marked, is_needed) in [("index", true), ("element", true), ("field", true), ("value", false)] {
        let globals = "%zero = OpConstant %uint 0\n%two = OpConstant %uint 2\n%Block = OpTypeStruct %uint
            %Blocks = OpTypeArray %Block %two\n%to_blocks = OpTypePointer Uniform %Blocks
            %to_block = OpTypePointer Uniform %Block\n%to_uint = OpTypePointer Uniform %uint
            %blocks = OpVariable %to_blocks Uniform";
        let annotations = format!(
            "OpDecorate %Block Block\nOpMemberDecorate %Block 0 Offset 0\nOpDecorate %blocks DescriptorSet 0
            OpDecorate %blocks Binding 0\nOpDecorate %{marked} NonUniform"
        );
        let body = "%index = OpIAdd %uint %zero %zero\n%element = OpAccessChain %to_block %blocks %index
            %field = OpAccessChain %to_uint %element %zero\n%value = OpLoad %uint %field\nOpReturn";
        let preamble = "OpCapability ShaderNonUniform\nOpExtension \"SPV_EXT_descriptor_indexing\"";
        let source = assembly(preamble, &annotations, globals).replace("OpReturn", body);
        let needs = compile(Language::Assembly, source).unwrap().needs;
        assert_eq!(needs.features.contains("shaderUniformBufferArrayNonUniformIndexing"), is_needed, "{marked}");
    }
}

#[test]
fn narrow_data_needs_the_feature_of_its_storage_class() {
    let preamble = "OpCapability Int16\nOpCapability Int8";
    for (class, bits, block, feature) in [
        ("Uniform", 16, "BufferBlock", "storageBuffer16BitAccess"),
        ("Uniform", 8, "Block", "uniformAndStorageBuffer8BitAccess"),
        ("PushConstant", 16, "Block", "storagePushConstant16"),
    ] {
        let slot = if class == "Uniform" { "OpDecorate %data DescriptorSet 0\nOpDecorate %data Binding 0" } else { "" };
        let annotations = format!("OpDecorate %Data {block}\nOpMemberDecorate %Data 0 Offset 0\n{slot}");
        let globals = format!(
            "%narrow = OpTypeInt {bits} 0\n%pair = OpTypeVector %narrow 2\n%Data = OpTypeStruct %pair
            %pointer = OpTypePointer {class} %Data\n%data = OpVariable %pointer {class}"
        );
        let needs = compile(Language::Assembly, assembly(preamble, &annotations, &globals)).unwrap().needs;
        assert_eq!(having(&needs, "torage"), [feature]);
    }
}

#[test]
fn texel_offsets_need_the_limits_of_their_instruction() {
    let source = "layout(binding = 0) uniform sampler2D s; layout(location = 0) out vec4 c; void main() {
        c = textureGradOffset(s, vec2(0), vec2(0), vec2(0), ivec2(-5, 2)) + texelFetchOffset(s, ivec2(0), 0, ivec2(6))
            + textureGatherOffsets(s, vec2(0), ivec2[](ivec2(0), ivec2(-20, 1), ivec2(3), ivec2(1, 30))); }";
    let limits = glsl(FRAG, source).limits;
    let names = ["-minTexelOffset", "maxTexelOffset", "-minTexelGatherOffset", "maxTexelGatherOffset"];
    assert_eq!(names.map(|name| limits[name]), [5, 6, 20, 30]);
}

#[test]
fn what_a_fragment_shader_writes_and_its_built_in_arrays_have_limits() {
    let source = "layout(binding = 0) buffer B { float v; } b[3]; layout(binding = 1) readonly buffer R { float r; };
        layout(location = 2) out float c; in float gl_ClipDistance[5]; in float gl_CullDistance[2];
        void main() { b[0].v = r; c = gl_ClipDistance[4] + gl_CullDistance[1]; }";
    let limits = glsl(FRAG, source).limits;
    let names = ["maxFragmentCombinedOutputResources", "maxClipDistances", "maxCombinedClipAndCullDistances"];
    assert_eq!(names.map(|name| limits[name]), [4, 5, 7]);
}

#[test]
fn float_modes_that_differ_by_width_need_that_much_independence() {
    let preamble =
        "OpCapability DenormPreserve\nOpCapability DenormFlushToZero\nOpExtension \"SPV_KHR_float_controls\"";
    for (flushed, want) in
        [(32, &["denormBehaviorIndependence of 32 bits"][..]), (64, &["denormBehaviorIndependence of all widths"])]
    {
        let modes =
            format!("OpExecutionMode %main DenormPreserve 16\nOpExecutionMode %main DenormFlushToZero {flushed}");
        let needs = compile(Language::Assembly, assembly(preamble, &modes, "")).unwrap().needs;
        assert_eq!(having(&needs, "Independence"), want);
    }
}

#[test]
fn fast_math_flags_that_keep_infinities_need_the_property_that_does() {
    let preamble = "OpCapability FloatControls2\nOpExtension \"SPV_KHR_float_controls2\"";
    for (flags, is_needed) in [("NotNaN|NSZ", true), ("NotNaN|NotInf|NSZ", false)] {
        let globals = "%float = OpTypeFloat 32\n%one = OpConstant %float 1\n%bool = OpTypeBool";
        let source = assembly(preamble, &format!("OpDecorate %less FPFastMathMode {flags}"), globals)
            .replace("OpReturn", "%less = OpFOrdLessThan %bool %one %one\nOpReturn");
        let needs = compile(Language::Assembly, source).unwrap().needs;
        assert_eq!(needs.features.contains("shaderSignedZeroInfNanPreserveFloat32"), is_needed, "{flags}");
    }
}

#[test]
fn a_capability_that_nothing_uses_needs_one_of_the_features_that_allow_it() {
    let needs = compile(Language::Assembly, assembly("OpCapability Int64Atomics", "", "")).unwrap().needs;
    let mut support = vkassay::plan::Support { features: needs.features.clone(), limits: needs.limits.clone() };
    let any = "shaderBufferInt64Atomics or shaderSharedInt64Atomics or shaderImageInt64Atomics";
    assert_eq!(support.lacks(&needs), [any]);
    support.features.insert("shaderSharedInt64Atomics".into());
    assert_eq!(support.lacks(&needs), [""; 0]);
}
