//! Reads a multisampled image back.
//!
//! Vulkan cannot copy one out, and a resolve would blend the
//! samples that a case asks about, so a generated shader copies each sample to a buffer.

use super::resources::Draft;
use crate::case::toml::syntax::Node;
use crate::case::{Problem, ProblemKind};
use crate::plan::{Binding, Descriptor, Dimension, Format, Pipeline, ScalarKind, Stage, Step, Work};
use crate::shader::{Entry, Index, Language, Lowering, Request, Shader};

const WORKGROUP_WIDTH: u32 = 16;

/// Adds the steps that copy `image` to a new buffer, one sample's picture after another. Returns
/// that buffer, and the format of its texels.
pub(super) fn copy_out(image: usize, at: &Node, draft: &mut Draft) -> Result<(usize, Format), Problem> {
    let planned = &draft.plan.images[image];
    if planned.dimension != Dimension::D2 {
        return Err(at.error("vkassay cannot read back a layered multisampled image").unsupported());
    }
    let ([width, height, _], samples) = (planned.size, planned.samples);
    let format = Format::wide(planned.format.shader_kind(), planned.format.leaves().len());
    let channels = format.leaves().len();
    let scalar = match format.shader_kind() {
        ScalarKind::Uint => "u32",
        ScalarKind::Sint => "i32",
        _ => "f32",
    };
    let source = format!(
        "@group(0) @binding(0) var picture: texture_multisampled_2d<{scalar}>;
        @group(0) @binding(1) var<storage, read_write> copy: array<{scalar}>;
        @compute @workgroup_size({WORKGROUP_WIDTH})
        fn copy_samples(@builtin(global_invocation_id) at: vec3u) {{
            if at.x >= {width} {{ return; }}
            let texel = textureLoad(picture, at.xy, i32(at.z));
            for (var channel = 0u; channel < {channels}; channel++) {{
                copy[((at.z * {height} + at.y) * {width} + at.x) * {channels} + channel] = texel[channel];
            }}
        }}"
    );
    let groups = [width.div_ceil(WORKGROUP_WIDTH), height, samples];
    let lowering = &Lowering { index: Some(Index::Unchecked), ..Lowering::default() };
    let entry = Entry::Named("copy_samples".into(), Stage::Compute);
    let request = Request { entry, constants: &[], lowering, watch: &[], groups };
    let compiled = Shader::parse(Language::Wgsl, source.as_bytes()).and_then(|shader| shader.compile(&request));
    let compiled = compiled.map_err(|error| Problem { kind: ProblemKind::Compiler, ..at.error(error.message) })?;

    let bytes =
        [width, height, samples].iter().fold(format.texel_bytes(), |bytes, &len| bytes.saturating_mul(len as usize));
    draft.reserve(bytes, "the copy of these samples", at)?;
    // No clear value or colour that a case is likely to expect.
    let buffer = draft.plan.add_buffer("samples", vec![0xcd; bytes]);
    let plan = &mut draft.plan;
    let bindings = [Descriptor::SampledImage(image), Descriptor::StorageBuffer(buffer)];
    plan.needs.extend(&compiled.needs);
    plan.steps.push(Step::Dispatch { pipeline: plan.pipelines.len(), groups });
    plan.pipelines.push(Pipeline {
        work: Work::Compute { program: compiled.program, workgroup_size: compiled.workgroup_size },
        bindings: (0..).zip(bindings).map(|(binding, descriptor)| Binding::new(0, binding, vec![descriptor])).collect(),
        push_constants: Vec::new(),
    });
    Ok((buffer, format))
}
