//! Turns a plan's fixed-function state into Vulkan's. The plan's enums come in Vulkan's order.

use ash::vk;

use super::resources::{compare_op, format};
use crate::plan::{
    BlendFactor, BlendOp, ColorTarget, DrawState, Graphics, Plan, ScalarKind, Stencil, StencilOp, Viewport,
};

/// Each attribute has the binding of its index.
pub(super) fn vertex_input(
    state: &DrawState,
) -> (Vec<vk::VertexInputBindingDescription>, Vec<vk::VertexInputAttributeDescription>) {
    let described = (0..).zip(&state.attributes).map(|(binding, it)| {
        let input_rate = if it.per_instance { vk::VertexInputRate::INSTANCE } else { vk::VertexInputRate::VERTEX };
        let attribute = vk::VertexInputAttributeDescription {
            location: it.location,
            binding,
            format: format(it.format),
            offset: it.offset,
        };
        (vk::VertexInputBindingDescription { binding, stride: it.stride, input_rate }, attribute)
    });
    described.unzip()
}

pub(super) fn assembly(state: &DrawState) -> vk::PipelineInputAssemblyStateCreateInfo<'static> {
    vk::PipelineInputAssemblyStateCreateInfo::default()
        .topology(vk::PrimitiveTopology::from_raw(state.topology as i32))
        .primitive_restart_enable(state.primitive_restart)
}

pub(super) fn viewport(graphics: &Graphics) -> vk::Viewport {
    let Viewport { origin: [x, y], size: [width, height], depths: [min_depth, max_depth] } =
        graphics.state.viewport.unwrap_or(Viewport::covering(graphics.size));
    vk::Viewport { x, y, width, height, min_depth, max_depth }
}

pub(super) fn rasterization(state: &DrawState) -> vk::PipelineRasterizationStateCreateInfo<'static> {
    let bias = state.depth_bias.unwrap_or_default();
    vk::PipelineRasterizationStateCreateInfo::default()
        .depth_clamp_enable(state.depth_clamp)
        .rasterizer_discard_enable(state.rasterizer_discard)
        .polygon_mode(vk::PolygonMode::from_raw(state.polygon_mode as i32))
        .cull_mode(vk::CullModeFlags::from_raw(state.cull as u32))
        .front_face(vk::FrontFace::from_raw(state.front_face as i32))
        .depth_bias_enable(state.depth_bias.is_some())
        .depth_bias_constant_factor(bias.constant)
        .depth_bias_clamp(bias.clamp)
        .depth_bias_slope_factor(bias.slope)
        .line_width(state.line_width)
}

pub(super) fn depth_stencil(graphics: &Graphics) -> vk::PipelineDepthStencilStateCreateInfo<'static> {
    let mut info = vk::PipelineDepthStencilStateCreateInfo::default();
    let Some(test) = graphics.depth else { return info };
    info = info.depth_test_enable(true).depth_write_enable(test.write).depth_compare_op(compare_op(test.compare));
    if let Some([least, greatest]) = graphics.state.depth_bounds {
        info = info.depth_bounds_test_enable(true).min_depth_bounds(least).max_depth_bounds(greatest);
    }
    if let Some([front, back]) = graphics.state.stencil {
        info = info.stencil_test_enable(true).front(stencil(front)).back(stencil(back));
    }
    info
}

fn stencil(face: Stencil) -> vk::StencilOpState {
    let op = |op: StencilOp| vk::StencilOp::from_raw(op as i32);
    vk::StencilOpState {
        fail_op: op(face.fail),
        pass_op: op(face.pass),
        depth_fail_op: op(face.depth_fail),
        compare_op: compare_op(face.compare),
        compare_mask: face.compare_mask,
        write_mask: face.write_mask,
        reference: face.reference,
    }
}

/// One for each output location.
///
/// What the shader leaves unwritten would become undefined, so it is masked off. Channels that a format
/// lacks are left on, which keeps the states equal, and `independentBlend` needless, where possible.
pub(super) fn attachments(plan: &Plan, graphics: &Graphics) -> Vec<vk::PipelineColorBlendAttachmentState> {
    let factor = |factor: BlendFactor| vk::BlendFactor::from_raw(factor as i32);
    let op = |op: BlendOp| match op.is_advanced() {
        true => vk::BlendOp::from_raw(vk::BlendOp::ZERO_EXT.as_raw() + op as i32 - BlendOp::Zero as i32),
        false => vk::BlendOp::from_raw(op as i32),
    };
    let attachment = |color: &Option<ColorTarget>| {
        let format = color.map(|color| plan.images[color.image].format);
        let written = match color.zip(format) {
            Some((color, format)) if (color.components as usize) < format.leaves().len() => (1 << color.components) - 1,
            _ => 0b1111,
        };
        let masked = vk::PipelineColorBlendAttachmentState::default()
            .color_write_mask(vk::ColorComponentFlags::from_raw(written & u32::from(graphics.state.write_mask)));
        match graphics.state.blend {
            Some(blend) if format.is_none_or(|format| format.shader_kind() == ScalarKind::Float) => masked
                .blend_enable(true)
                .src_color_blend_factor(factor(blend.color.source))
                .dst_color_blend_factor(factor(blend.color.destination))
                .color_blend_op(op(blend.color.op))
                .src_alpha_blend_factor(factor(blend.alpha.source))
                .dst_alpha_blend_factor(factor(blend.alpha.destination))
                .alpha_blend_op(op(blend.alpha.op)),
            _ => masked,
        }
    };
    graphics.colors.iter().map(attachment).collect()
}

pub(super) fn blend<'a>(
    state: &DrawState,
    attachments: &'a [vk::PipelineColorBlendAttachmentState],
) -> vk::PipelineColorBlendStateCreateInfo<'a> {
    vk::PipelineColorBlendStateCreateInfo::default()
        .attachments(attachments)
        .logic_op_enable(state.logic_op.is_some())
        .logic_op(vk::LogicOp::from_raw(state.logic_op.unwrap_or_default() as i32))
        .blend_constants(state.blend.unwrap_or_default().constants)
}
