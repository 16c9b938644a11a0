//! The features and limits that follow from a plan's resources, state and steps.

use std::collections::BTreeMap;

use super::offer::switch;
use super::physical::Physical;
use super::{portability, state};
use crate::plan::{
    Address, BlendOp, Descriptor, Feature, Graphics, Needs, Pipeline, Plan, PolygonMode, Program, Stage, Step,
    SubgroupSize, Topology, Work,
};
use crate::spirv::reflect::{PointSize, has_wider_output, point_size, uses_device_scope};

const ANY_DEPTH: Feature = Feature::VK_EXT_depth_range_unrestricted;

/// Includes the shaders' own.
pub(super) fn of(plan: &Plan, physical: &Physical) -> Needs {
    let mut needs = plan.needs.clone();
    if is_robust(plan) {
        needs.feature(Feature::robustBufferAccess);
    }
    if plan.counts_samples() {
        needs.feature(Feature::occlusionQueryPrecise);
    }
    if plan.samplers.iter().any(|sampler| sampler.address.contains(&Address::MirrorClamp)) {
        needs.feature(Feature::VK_KHR_sampler_mirror_clamp_to_edge);
    }
    for step in plan.distinct_steps() {
        match *step {
            Step::Dispatch { groups, .. } => {
                for (axis, count) in groups.into_iter().enumerate() {
                    needs.limit(format!("maxComputeWorkGroupCount[{axis}]"), count);
                }
            }
            Step::Draw { draw, .. } if draw.indices.is_some_and(|it| it.bytes == 1) => {
                needs.feature(Feature::indexTypeUint8)
            }
            Step::Clear { image, value, .. }
                if plan.images[image].format.is_depth() && !is_unit(value[0].as_f64() as f32) =>
            {
                needs.feature(ANY_DEPTH)
            }
            Step::Draw { .. } | Step::Clear { .. } | Step::Copy { .. } | Step::Write { .. } => {}
            Step::Push { .. } | Step::Snapshot(_) | Step::Repeat { .. } => {}
        }
    }
    for pipeline in &plan.pipelines {
        needs.limit("maxPushConstantsSize", pipeline.push_constants.len());
        descriptor_needs(plan, pipeline, &mut needs);
        for (stage, program) in pipeline.programs() {
            subgroup_needs(stage, program, physical, &mut needs);
        }
        match &pipeline.work {
            Work::Compute { workgroup_size, program } => {
                if let Some(size) = physical.required_size(program.subgroups.size) {
                    let invocations = workgroup_size.iter().map(|&len| u128::from(len)).product::<u128>();
                    needs.limit("maxComputeWorkgroupSubgroups", invocations.div_ceil(size.max(1).into()));
                }
            }
            Work::Graphics(graphics) => {
                graphics_needs(plan, graphics, &mut needs);
                point_needs(graphics, &mut needs);
                if !physical.offered.has(Feature::maintenance4.name())
                    && has_wider_output(&graphics.vertex, &graphics.fragment)
                {
                    needs.feature(Feature::maintenance4);
                }
            }
        }
    }
    // Once the memory model is on, its rule holds for shaders that do not use the model too.
    if needs.has(Feature::vulkanMemoryModel)
        && !physical.offered.has(Feature::vulkanMemoryModelDeviceScope.name())
        && plan.pipelines.iter().flat_map(Pipeline::programs).any(|(stage, it)| uses_device_scope(it, stage))
    {
        needs.feature(Feature::vulkanMemoryModelDeviceScope);
    }
    // Before Vulkan 1.3, it depends on extensions that the engine does not enable.
    if needs.features.iter().any(|name| switch(name) == Some(Feature::VK_KHR_maintenance5.name())) {
        needs.feature(Feature::Vulkan1_3);
    }
    portability::add_needs(plan, &mut needs);
    needs
}

fn point_needs(graphics: &Graphics, needs: &mut Needs) {
    let state = &graphics.state;
    if state.topology == Topology::PointList || state.polygon_mode == PolygonMode::Point && !state.rasterizer_discard {
        match point_size(&graphics.vertex) {
            // It makes the size 1.
            PointSize::Unwritten => needs.feature(Feature::maintenance5),
            PointSize::One => {}
            PointSize::Any => needs.feature(Feature::largePoints),
        }
    }
}

/// Indices that the plan computes could fetch a vertex from anywhere.
pub(super) fn is_robust(plan: &Plan) -> bool {
    plan.robust_buffer_access || !plan.changing_indices().is_empty()
}

fn is_unit(depth: f32) -> bool {
    (0.0..=1.0).contains(&depth)
}

fn subgroup_needs(stage: Stage, program: &Program, physical: &Physical, needs: &mut Needs) {
    if program.subgroups.size != SubgroupSize::Default {
        needs.feature(Feature::subgroupSizeControl);
    }
    if program.subgroups.full {
        needs.feature(Feature::computeFullSubgroups);
    }
    if let Some(size) = physical.required_size(program.subgroups.size) {
        needs.named(Feature::subgroup_size(size, stage));
    }
}

fn graphics_needs(plan: &Plan, graphics: &Graphics, needs: &mut Needs) {
    needs.limit("maxFramebufferWidth", graphics.size[0]);
    needs.limit("maxFramebufferHeight", graphics.size[1]);
    needs.limit("maxColorAttachments", graphics.colors.len());
    let state = &graphics.state;
    needs.limit("maxVertexInputBindings", state.attributes.len());
    for attribute in &state.attributes {
        // Three or four 64-bit channels take two locations.
        let locations = attribute.format.texel_bytes().div_ceil(16) as u64;
        needs.limit("maxVertexInputAttributes", u64::from(attribute.location) + locations);
        needs.limit("maxVertexInputAttributeOffset", attribute.offset);
        needs.limit("maxVertexInputBindingStride", attribute.stride);
    }
    let attachments = state::attachments(plan, graphics);
    let differ = |pair: &[ash::vk::PipelineColorBlendAttachmentState]| {
        (pair[0].color_write_mask, pair[0].blend_enable) != (pair[1].color_write_mask, pair[1].blend_enable)
    };
    let bounds = state.depth_bounds.filter(|_| graphics.depth.is_some());
    let mut depths = state.viewport.map(|it| it.depths).into_iter().chain(bounds).flatten();
    let wanted = [
        (attachments.windows(2).any(differ), Feature::independentBlend),
        (state.topology.has_adjacency(), Feature::geometryShader),
        (state.primitive_restart && state.topology.is_list(), Feature::primitiveTopologyListRestart),
        (state.polygon_mode != PolygonMode::Fill, Feature::fillModeNonSolid),
        (state.line_width != 1.0, Feature::wideLines),
        (state.depth_clamp, Feature::depthClamp),
        (state.depth_bias.is_some_and(|bias| bias.clamp != 0.0), Feature::depthBiasClamp),
        (bounds.is_some(), Feature::depthBounds),
        (!depths.all(is_unit), ANY_DEPTH),
        (state.logic_op.is_some(), Feature::logicOp),
    ];
    wanted.into_iter().filter(|(applies, _)| *applies).for_each(|(_, feature)| needs.feature(feature));
    for equation in state.blend.into_iter().flat_map(|blend| [blend.color, blend.alpha]) {
        if equation.source.is_dual_source() || equation.destination.is_dual_source() {
            needs.feature(Feature::dualSrcBlend);
            needs.limit("maxFragmentDualSrcAttachments", graphics.colors.len());
        }
        if equation.op.is_advanced() {
            // Without coherence, primitives that overlap within a draw would blend to undefined colours.
            needs.feature(Feature::advancedBlendCoherentOperations);
            needs.limit("advancedBlendMaxColorAttachments", graphics.colors.len());
            let always_there = [(BlendOp::Multiply, BlendOp::Exclusion), (BlendOp::HslHue, BlendOp::HslLuminosity)];
            if !always_there.iter().any(|&(first, last)| (first as u8..=last as u8).contains(&(equation.op as u8))) {
                needs.feature(Feature::advancedBlendAllOperations);
            }
        }
    }
}

fn descriptor_needs(plan: &Plan, pipeline: &Pipeline, needs: &mut Needs) {
    let (mut counts, mut dynamic) = (BTreeMap::<&str, u64>::new(), BTreeMap::<&str, u64>::new());
    for binding in &pipeline.bindings {
        needs.limit("maxBoundDescriptorSets", u64::from(binding.set) + 1);
        for (descriptor, window) in binding.elements() {
            let len = descriptor.buffer().map_or(0, |buffer| window.bytes(plan.buffers[buffer].bytes.len()).len());
            let classes: &[&str] = match descriptor {
                Descriptor::StorageBuffer(_) => {
                    needs.limit("maxStorageBufferRange", len);
                    &["StorageBuffers"]
                }
                Descriptor::UniformBuffer(_) => {
                    needs.limit("maxUniformBufferRange", len);
                    &["UniformBuffers"]
                }
                Descriptor::StorageTexelBuffer(..) | Descriptor::StorageImage(_) => &["StorageImages"],
                Descriptor::UniformTexelBuffer(..) | Descriptor::SampledImage(_) => &["SampledImages"],
                Descriptor::Sampler(_) => &["Samplers"],
                Descriptor::CombinedImageSampler { .. } => &["SampledImages", "Samplers"],
            };
            if let Some(format) = descriptor.texel_format() {
                needs.limit("maxTexelBufferElements", len / format.texel_bytes());
            }
            for class in classes {
                *counts.entry(class).or_default() += 1;
            }
            if descriptor.is_dynamic(window) {
                *dynamic.entry(classes[0]).or_default() += 1;
            }
        }
    }
    needs.limit("maxPerStageResources", counts.values().sum::<u64>() - counts.get("Samplers").unwrap_or(&0));
    for (class, count) in counts {
        needs.limit(format!("maxPerStageDescriptor{class}"), count);
    }
    for (class, count) in dynamic {
        needs.limit(format!("maxDescriptorSet{class}Dynamic"), count);
    }
}
