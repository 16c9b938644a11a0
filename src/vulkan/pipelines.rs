//! Creates compute and graphics pipelines: this is where a driver's compiler gets the SPIR-V.

use std::ffi::CString;

use ash::vk;

use super::Error;
use super::descriptors::Descriptors;
use super::device::Device;
use super::objects::Owned;
use super::physical::stage_flag;
use super::render_pass::RenderPass;
use super::resources::{Resources, compare_op};
use crate::plan::{ColorTarget, Graphics, Pipeline, Plan, Program, Stage, Work};

pub(super) struct BoundPipeline<'d> {
    pub pipeline: Owned<'d, vk::Pipeline>,
    pub descriptors: Descriptors<'d>,
    /// Present for graphics.
    pub render_pass: Option<RenderPass<'d>>,
}

impl<'d> BoundPipeline<'d> {
    pub fn new(device: &'d Device, plan: &Plan, planned: &Pipeline, resources: &Resources) -> Result<Self, Error> {
        let descriptors = Descriptors::new(device, plan, planned, resources)?;
        let layout = descriptors.layout.raw;
        let (pipeline, render_pass) = match &planned.work {
            Work::Compute { program, .. } => {
                (compute(device, layout, program, program.subgroups.size.exact(), program.subgroups.full)?, None)
            }
            Work::Graphics(planned) => {
                let render_pass = RenderPass::new(device, plan, planned, resources)?;
                (graphics(device, layout, plan, planned, &render_pass)?, Some(render_pass))
            }
        };
        if let Some((_, program)) = planned.programs().last() {
            device.name(pipeline.raw, &program.entry);
        }
        Ok(Self { pipeline, descriptors, render_pass })
    }
}

/// A shader module, with everything that its stage's create info points to.
struct Module<'d> {
    module: Owned<'d, vk::ShaderModule>,
    entry: CString,
    constants: Vec<vk::SpecializationMapEntry>,
    constant_bytes: Vec<u8>,
}

impl<'d> Module<'d> {
    fn new(device: &'d Device, program: &Program) -> Result<Self, Error> {
        let info = vk::ShaderModuleCreateInfo::default().code(&program.words);
        // SAFETY: the words passed spirv-val, and `fit` checked what they need of the device.
        let module = device.own("vkCreateShaderModule", unsafe { device.raw.create_shader_module(&info, None) })?;
        let (mut constants, mut constant_bytes) = (Vec::new(), Vec::new());
        for constant in &program.constants {
            // Some drivers read each value through a pointer to its type.
            constant_bytes.resize(constant_bytes.len().next_multiple_of(8), 0);
            constants.push(vk::SpecializationMapEntry {
                constant_id: constant.id,
                offset: constant_bytes.len() as u32,
                size: constant.bytes.len(),
            });
            constant_bytes.extend(&constant.bytes);
        }
        // The name came from a SPIR-V string, which cannot hold a NUL.
        let entry = CString::new(program.entry.as_str()).unwrap_or_default();
        Ok(Self { module, entry, constants, constant_bytes })
    }

    fn specialization(&self) -> vk::SpecializationInfo<'_> {
        vk::SpecializationInfo::default().map_entries(&self.constants).data(&self.constant_bytes)
    }

    fn stage<'a>(
        &'a self,
        stage: Stage,
        specialization: &'a vk::SpecializationInfo<'a>,
    ) -> vk::PipelineShaderStageCreateInfo<'a> {
        let info = vk::PipelineShaderStageCreateInfo::default()
            .stage(stage_flag(stage))
            .module(self.module.raw)
            .name(&self.entry);
        if self.constants.is_empty() { info } else { info.specialization_info(specialization) }
    }
}

fn only(created: Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>) -> Result<vk::Pipeline, vk::Result> {
    created.map(|pipelines| pipelines[0]).map_err(|(_, result)| result)
}

fn compute<'d>(
    device: &'d Device,
    layout: vk::PipelineLayout,
    program: &Program,
    subgroup_size: Option<u32>,
    full_subgroups: bool,
) -> Result<Owned<'d, vk::Pipeline>, Error> {
    let module = Module::new(device, program)?;
    let specialization = module.specialization();
    let mut required_size = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
    let mut stage = module.stage(Stage::Compute, &specialization);
    if let Some(size) = subgroup_size {
        required_size.required_subgroup_size = size;
        stage = stage.push_next(&mut required_size);
    }
    if full_subgroups {
        stage = stage.flags(vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS);
    }
    let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout);
    // SAFETY: the layout was made from this shader's bindings, and all that `info` points to is alive.
    let created = unsafe { device.raw.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
    device.own("vkCreateComputePipelines", only(created))
}

/// What the shader leaves unwritten would become undefined, so it is masked off. Channels that a
/// format lacks are left on, which keeps the masks equal, and `independentBlend` needless, where possible.
pub(super) fn write_masks(plan: &Plan, graphics: &Graphics) -> Vec<vk::ColorComponentFlags> {
    let mask = |color: &Option<ColorTarget>| match *color {
        Some(ColorTarget { image, components, .. })
            if (components as usize) < plan.images[image].format.channels().len() =>
        {
            vk::ColorComponentFlags::from_raw((1 << components) - 1)
        }
        _ => vk::ColorComponentFlags::RGBA,
    };
    graphics.colors.iter().map(mask).collect()
}

fn graphics<'d>(
    device: &'d Device,
    layout: vk::PipelineLayout,
    plan: &Plan,
    graphics: &Graphics,
    render_pass: &RenderPass,
) -> Result<Owned<'d, vk::Pipeline>, Error> {
    let (vertex, fragment) = (Module::new(device, &graphics.vertex)?, Module::new(device, &graphics.fragment)?);
    let specializations = (vertex.specialization(), fragment.specialization());
    let stages = [vertex.stage(Stage::Vertex, &specializations.0), fragment.stage(Stage::Fragment, &specializations.1)];

    let vertex_input = vk::PipelineVertexInputStateCreateInfo::default();
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(vk::PrimitiveTopology::TRIANGLE_LIST);
    let viewports =
        [vk::Viewport::default().width(graphics.size[0] as f32).height(graphics.size[1] as f32).max_depth(1.0)];
    let scissors = [render_pass.area];
    let viewport = vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
    let rasterization = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
    let multisample = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::from_raw(graphics.samples));
    let mut depth = vk::PipelineDepthStencilStateCreateInfo::default();
    if let Some(test) = graphics.depth {
        depth = depth.depth_test_enable(true).depth_write_enable(test.write).depth_compare_op(compare_op(test.compare));
    }
    let attachments: Vec<_> = write_masks(plan, graphics)
        .into_iter()
        .map(|mask| vk::PipelineColorBlendAttachmentState::default().color_write_mask(mask))
        .collect();
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&attachments);

    let info = vk::GraphicsPipelineCreateInfo::default()
        .stages(&stages)
        .vertex_input_state(&vertex_input)
        .input_assembly_state(&assembly)
        .viewport_state(&viewport)
        .rasterization_state(&rasterization)
        .multisample_state(&multisample)
        .depth_stencil_state(&depth)
        .color_blend_state(&blend)
        .layout(layout)
        .render_pass(render_pass.pass.raw);
    // SAFETY: layout and pass were made for these shaders, and all that `info` points to is alive.
    let created = unsafe { device.raw.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) };
    device.own("vkCreateGraphicsPipelines", only(created))
}
