//! Creates compute and graphics pipelines: this is where a driver's compiler gets the SPIR-V.

use std::ffi::CString;

use ash::vk;

use super::descriptors::Descriptors;
use super::device::Device;
use super::layout::Layout;
use super::objects::Owned;
use super::physical::Physical;
use super::properties::stage_flag;
use super::render_pass::{Framebuffer, RenderPass};
use super::resources::Resources;
use super::{Error, state};
use crate::plan::{Graphics, Pipeline, Plan, Program, Stage, SubgroupSize, Subgroups, Work};

/// All that a driver needs to compile a pipeline. None of it refers to a resource.
pub(super) struct CompiledPipeline<'d> {
    pub name: String,
    pub pipeline: Owned<'d, vk::Pipeline>,
    pub layout: Layout<'d>,
    /// Present for graphics.
    pub render_pass: Option<RenderPass<'d>>,
}

pub(super) struct BoundPipeline<'d> {
    pub descriptors: Descriptors<'d>,
    /// Present for graphics.
    pub framebuffer: Option<Framebuffer<'d>>,
    pub compiled: CompiledPipeline<'d>,
}

impl<'d> CompiledPipeline<'d> {
    /// Each of the plan's, in order.
    pub fn all(physical: &Physical, device: &'d Device, plan: &Plan) -> Result<Vec<Self>, Error> {
        (0..plan.pipelines.len()).map(|index| Self::new(physical, device, plan, index)).collect()
    }

    fn new(physical: &Physical, device: &'d Device, plan: &Plan, index: usize) -> Result<Self, Error> {
        let planned = &plan.pipelines[index];
        let entries: Vec<_> = planned.programs().iter().map(|(_, program)| program.entry.as_str()).collect();
        let name = format!("pipeline {index} ({})", entries.join(", "));
        let layout = Layout::new(device, planned, &name)?;
        let (pipeline, render_pass) = match &planned.work {
            Work::Compute { program, .. } => (compute(physical, device, layout.pipeline.raw, program)?, None),
            Work::Graphics(planned) => {
                let render_pass = RenderPass::new(device, plan, planned)?;
                device.name(render_pass.pass.raw, &name);
                (graphics(physical, device, layout.pipeline.raw, plan, planned, &render_pass)?, Some(render_pass))
            }
        };
        device.name(pipeline.raw, &name);
        Ok(Self { name, pipeline, layout, render_pass })
    }

    pub fn bind(
        self,
        device: &'d Device,
        plan: &Plan,
        planned: &Pipeline,
        resources: &Resources,
    ) -> Result<BoundPipeline<'d>, Error> {
        let descriptors = Descriptors::new(device, plan, planned, &self, resources)?;
        let framebuffer = self.render_pass.as_ref().map(|pass| pass.framebuffer(device, plan, resources, &self.name));
        Ok(BoundPipeline { descriptors, framebuffer: framebuffer.transpose()?, compiled: self })
    }
}

/// A shader module, with everything that its stage's create info points to.
struct Module<'d> {
    module: Owned<'d, vk::ShaderModule>,
    entry: CString,
    constants: Vec<vk::SpecializationMapEntry>,
    constant_bytes: Vec<u8>,
    subgroups: Subgroups,
    required_size: Option<u32>,
}

impl<'d> Module<'d> {
    fn new(physical: &Physical, device: &'d Device, program: &Program) -> Result<Self, Error> {
        let info = vk::ShaderModuleCreateInfo::default().code(&program.words);
        // SAFETY: the words passed spirv-val, and `fit` checked what they need of the device.
        let module = device.own("vkCreateShaderModule", unsafe { device.raw.create_shader_module(&info, None) })?;
        device.name(module.raw, &program.entry);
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
        let (subgroups, required_size) = (program.subgroups, physical.required_size(program.subgroups.size));
        Ok(Self { module, entry, constants, constant_bytes, subgroups, required_size })
    }

    fn extras(&self) -> Extras<'_> {
        Extras {
            specialization: vk::SpecializationInfo::default().map_entries(&self.constants).data(&self.constant_bytes),
            size: Default::default(),
        }
    }

    fn stage<'a>(&'a self, stage: Stage, extras: &'a mut Extras<'a>) -> vk::PipelineShaderStageCreateInfo<'a> {
        let mut info = vk::PipelineShaderStageCreateInfo::default()
            .stage(stage_flag(stage))
            .module(self.module.raw)
            .name(&self.entry);
        if !self.constants.is_empty() {
            info = info.specialization_info(&extras.specialization);
        }
        if let Some(size) = self.required_size {
            extras.size.required_subgroup_size = size;
            info = info.push_next(&mut extras.size);
        }
        if self.subgroups.size == SubgroupSize::Varying {
            info.flags |= vk::PipelineShaderStageCreateFlags::ALLOW_VARYING_SUBGROUP_SIZE;
        }
        if self.subgroups.full {
            info.flags |= vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS;
        }
        info
    }
}

/// The structures that are chained to a stage's create info.
struct Extras<'a> {
    specialization: vk::SpecializationInfo<'a>,
    size: vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo<'a>,
}

fn only(created: Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>) -> Result<vk::Pipeline, vk::Result> {
    created.map(|pipelines| pipelines[0]).map_err(|(_, result)| result)
}

pub(super) fn compute<'d>(
    physical: &Physical,
    device: &'d Device,
    layout: vk::PipelineLayout,
    program: &Program,
) -> Result<Owned<'d, vk::Pipeline>, Error> {
    let module = Module::new(physical, device, program)?;
    let mut extras = module.extras();
    let stage = module.stage(Stage::Compute, &mut extras);
    let info = vk::ComputePipelineCreateInfo::default().flags(device.capture_flags()).stage(stage).layout(layout);
    // SAFETY: the layout was made from this shader's bindings, and all that `info` points to is alive.
    let created = unsafe { device.raw.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
    device.own("vkCreateComputePipelines", only(created))
}

fn graphics<'d>(
    physical: &Physical,
    device: &'d Device,
    layout: vk::PipelineLayout,
    plan: &Plan,
    graphics: &Graphics,
    render_pass: &RenderPass,
) -> Result<Owned<'d, vk::Pipeline>, Error> {
    let (vertex, fragment) =
        (Module::new(physical, device, &graphics.vertex)?, Module::new(physical, device, &graphics.fragment)?);
    let mut extras = (vertex.extras(), fragment.extras());
    let stages = [vertex.stage(Stage::Vertex, &mut extras.0), fragment.stage(Stage::Fragment, &mut extras.1)];

    let (bindings, attributes) = state::vertex_input(&graphics.state);
    let vertex_input = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_binding_descriptions(&bindings)
        .vertex_attribute_descriptions(&attributes);
    let assembly = state::assembly(&graphics.state);
    let (viewports, scissors) = ([state::viewport(graphics)], [render_pass.area]);
    let viewport = vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
    let rasterization = state::rasterization(&graphics.state);
    let multisample = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::from_raw(graphics.samples));
    let depth = state::depth_stencil(graphics);
    let attachments = state::attachments(plan, graphics);
    let blend = state::blend(&graphics.state, &attachments);

    let info = vk::GraphicsPipelineCreateInfo::default()
        .flags(device.capture_flags())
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
