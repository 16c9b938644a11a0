//! What `VK_KHR_portability_subset` lets a device leave out of Vulkan, as far as a plan can touch it.
//!
//! A plan has no events, tessellation or LOD bias, and its views neither swizzle nor reinterpret an image.

use std::ffi::CStr;

use super::features::{EXTENSION_FIELDS, vulkan_name};
use super::state;
use crate::plan::{BlendFactor, Cull, Descriptor, Feature, Graphics, Needs, Plan, PolygonMode, Topology, Work};
use crate::spirv::reflect::interpolates;

pub(super) const EXTENSION: &CStr = ash::khr::portability_subset::NAME;

/// A device without the extension has them all.
pub(super) fn features() -> impl Iterator<Item = String> {
    let fields = EXTENSION_FIELDS.iter().filter(|(extension, _)| *extension == EXTENSION).flat_map(|(_, all)| *all);
    fields.map(|field| vulkan_name(field))
}

pub(super) fn add_needs(plan: &Plan, needs: &mut Needs) {
    if plan.images.iter().any(|image| image.samples > 1 && image.size[2] > 1) {
        needs.feature(Feature::multisampleArrayImage);
    }
    for pipeline in &plan.pipelines {
        for descriptor in pipeline.bindings.iter().flat_map(|binding| &binding.descriptors) {
            if let Descriptor::Sampler(sampler) | Descriptor::CombinedImageSampler { sampler, .. } = *descriptor
                && plan.samplers[sampler].compare.is_some()
            {
                needs.feature(Feature::mutableComparisonSamplers);
            }
        }
        if let Work::Graphics(graphics) = &pipeline.work {
            add_graphics_needs(plan, graphics, needs);
        }
    }
    if plan.pipelines.iter().flat_map(|it| it.programs()).any(|(_, it)| interpolates(it)) {
        needs.feature(Feature::shaderSampleRateInterpolationFunctions);
    }
}

fn add_graphics_needs(plan: &Plan, graphics: &Graphics, needs: &mut Needs) {
    let state = &graphics.state;
    let is_blended = state::attachments(plan, graphics).iter().any(|attachment| attachment.blend_enable != 0);
    let mut factors = state.blend.iter().filter(|_| is_blended).flat_map(|it| [it.color.source, it.color.destination]);
    let references_differ = state.stencil.is_some_and(|[front, back]| front.reference != back.reference);
    let passes_stride =
        state.attributes.iter().any(|it| it.offset as usize + it.format.texel_bytes() > it.stride as usize);
    let wanted = [
        (
            factors.any(|it| matches!(it, BlendFactor::ConstantAlpha | BlendFactor::OneMinusConstantAlpha)),
            Feature::constantAlphaColorBlendFactors,
        ),
        (state.polygon_mode == PolygonMode::Point && !state.rasterizer_discard, Feature::pointPolygons),
        (references_differ && graphics.depth.is_some() && state.cull == Cull::None, Feature::separateStencilMaskRef),
        (state.topology == Topology::TriangleFan, Feature::triangleFans),
        (passes_stride, Feature::vertexAttributeAccessBeyondStride),
    ];
    wanted.into_iter().filter(|(applies, _)| *applies).for_each(|(_, feature)| needs.feature(feature));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::{Dimension, Format, Image};

    #[test]
    fn only_an_image_with_both_samples_and_layers_needs_multisample_arrays() {
        for (samples, layers, is_needed) in [(4, 2, true), (4, 1, false), (1, 2, false)] {
            let (format, dimension, size) = (Format::R8unorm, Dimension::D2Array, [1, 1, layers]);
            let image = Image { name: String::new(), format, dimension, size, samples, levels: Vec::new() };
            let mut needs = Needs::default();
            add_needs(&Plan { images: vec![image], ..Plan::default() }, &mut needs);
            assert_eq!(needs.has(Feature::multisampleArrayImage), is_needed);
        }
    }
}
