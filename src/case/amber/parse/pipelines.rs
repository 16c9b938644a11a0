//! `PIPELINE` and `DERIVE_PIPELINE`, with their shaders.

use super::{Parser, SWITCH, types};
use crate::case::amber::element::{Element, Type};
use crate::case::amber::script::{Attached, Buffer, ClearValues, Pipeline};
use crate::case::{Problem, limits};
use crate::plan::{Compare, PolygonMode, Scalar, ScalarKind, Stage, Stencil, SubgroupSize};

const ENTRIES: [&str; 12] = [
    "ATTACH",
    "BIND",
    "BLEND",
    "DEPTH",
    "FRAMEBUFFER_SIZE",
    "INDEX_DATA",
    "POLYGON_MODE",
    "SHADER_OPTIMIZATION",
    "STENCIL",
    "SUBGROUP",
    "VERTEX_DATA",
    "VIEWPORT",
];

/// What later lines need to know of a pipeline. A test that is off keeps its state for derived pipelines.
#[derive(Clone, Copy)]
pub(super) struct Settings {
    pub is_graphics: bool,
    pub clear: ClearValues,
    pub depth_test: bool,
    pub depth_write: bool,
    pub depth_compare: Compare,
    pub stencil_test: bool,
    pub faces: [Stencil; 2],
}

impl Parser<'_> {
    pub(super) fn pipeline(&mut self) -> Result<(), Problem> {
        if self.tokens.take("raytracing") || self.tokens.take("ray_tracing") {
            return Err(self.tokens.unsupported("ray tracing"));
        }
        let settings = Settings {
            is_graphics: self.tokens.choice("pipeline type", &[("compute", false), ("graphics", true)])?,
            clear: ClearValues::default(),
            depth_test: false,
            depth_write: false,
            depth_compare: Compare::Always,
            stencil_test: false,
            faces: Default::default(),
        };
        self.pipelines.declare(&mut self.tokens)?;
        self.pipeline_body(Pipeline::new(self.tokens.last()), settings)
    }

    pub(super) fn derived_pipeline(&mut self) -> Result<(), Problem> {
        self.pipelines.declare(&mut self.tokens)?;
        let span = self.tokens.last();
        self.tokens.keyword("FROM")?;
        let parent = self.pipelines.find(&mut self.tokens)?;
        let pipeline = self.script.pipelines.get(parent).ok_or_else(|| self.tokens.expected("another pipeline"))?;
        let pipeline = Pipeline { span, resolves: Vec::new(), ..pipeline.clone() };
        self.pipeline_body(pipeline, Settings { clear: ClearValues::default(), ..self.settings[parent] })
    }

    fn pipeline_body(&mut self, mut pipeline: Pipeline, mut settings: Settings) -> Result<(), Problem> {
        if self.script.pipelines.len() == limits::PIPELINES {
            return Err(self.tokens.error(format!("this is past the limit of {} pipelines", limits::PIPELINES)));
        }
        self.tokens.end_of_line()?;
        while let Some(word) = self.entry()? {
            match word {
                "ATTACH" => self.attach(&mut pipeline, settings.is_graphics)?,
                "SHADER_OPTIMIZATION" => self.optimizations(&mut pipeline)?,
                "SUBGROUP" => self.subgroups(&mut pipeline)?,
                "BIND" => self.bind(&mut pipeline)?,
                "VERTEX_DATA" => self.vertex_data(&mut pipeline)?,
                "INDEX_DATA" => pipeline.indices = Some(self.buffers.find(&mut self.tokens)?),
                "FRAMEBUFFER_SIZE" => {
                    pipeline.size = [self.tokens.positive("the width")?, self.tokens.positive("the height")?];
                }
                "VIEWPORT" => pipeline.state.viewport = Some(self.viewport()?),
                "POLYGON_MODE" => pipeline.state.polygon_mode = self.named("polygon mode", PolygonMode::from_name)?,
                "DEPTH" => self.depth(&mut pipeline, &mut settings)?,
                "STENCIL" => self.stencil(&mut settings)?,
                "BLEND" => self.blend(&mut pipeline)?,
                "PATCH_CONTROL_POINTS" => return Err(self.tokens.unsupported("tessellation")),
                "SET" | "COMPILE_OPTIONS" => return Err(self.tokens.unsupported("OpenCL C")),
                _ => return Err(self.tokens.unknown("pipeline command", ENTRIES)),
            }
            self.tokens.end_of_line()?;
        }
        let first = if settings.is_graphics { Stage::Vertex } else { Stage::Compute };
        if !pipeline.shaders.iter().any(|attached| attached.stage == first) {
            return Err(Problem::new(self.file.place(pipeline.span), format!("the pipeline has no {first} shader")));
        }
        pipeline.depth_compare = if settings.depth_test { settings.depth_compare } else { Compare::Always };
        pipeline.depth_write = settings.depth_test && settings.depth_write;
        pipeline.state.stencil = settings.stencil_test.then_some(settings.faces);
        // A derived pipeline copies its parent, so a short file could otherwise take any amount of memory.
        let descriptors: usize = pipeline.bindings.values().map(|binding| binding.items.len()).sum();
        let options = pipeline.shaders.iter().map(|it| it.constants.len() + it.optimizations.len()).sum::<usize>();
        self.reserve(128 * (descriptors + options + pipeline.colors.len() + pipeline.vertex_data.len()))?;
        self.script.pipelines.push(pipeline);
        self.settings.push(settings);
        self.size_attachments(self.script.pipelines.len() - 1);
        Ok(())
    }

    fn size_attachments(&mut self, pipeline: usize) {
        let pipeline = &self.script.pipelines[pipeline];
        for (buffer, level) in pipeline.attachments() {
            self.script.buffers[buffer].set_size(pipeline.image_size(level));
        }
    }

    /// A graphics pipeline without a colour attachment draws to the buffer `framebuffer`.
    pub(super) fn add_default_framebuffer(&mut self) -> Result<(), Problem> {
        for index in 0..self.settings.len() {
            let pipeline = &mut self.script.pipelines[index];
            if !self.settings[index].is_graphics || !pipeline.colors.is_empty() {
                continue;
            }
            let (buffer, is_new) = self.buffers.indices.insert_full("framebuffer");
            if is_new {
                let element = Type::of_format("B8G8R8A8_UNORM").and_then(|texel| Element::new(texel, false).ok());
                let element = element.ok_or_else(|| self.tokens.unsupported("the default format"))?;
                self.script.buffers.push(Buffer::new("framebuffer", pipeline.span.clone(), element));
            }
            pipeline.colors.insert(0, (buffer, 0));
            self.size_attachments(index);
        }
        Ok(())
    }

    /// A shader takes the place of the one of its stage, and keeps that one's settings.
    fn attach(&mut self, pipeline: &mut Pipeline, is_graphics: bool) -> Result<(), Problem> {
        let (shader, span) = (self.shaders.find(&mut self.tokens)?, self.tokens.last());
        let stage = if self.tokens.take("TYPE") { self.stage()? } else { self.stages[shader] };
        let stage = stage.ok_or_else(|| self.tokens.error("a `multi` shader needs a `TYPE` and an `ENTRY_POINT`"))?;
        if (stage == Stage::Compute) == is_graphics {
            return Err(self.tokens.error(format!("this pipeline cannot have a {stage} shader")));
        }
        let earlier = pipeline.shaders.iter().position(|attached| attached.stage == stage);
        let mut attached = match earlier {
            Some(earlier) => Attached { span, shader, ..pipeline.shaders.remove(earlier) },
            None => Attached::new(span, shader, stage),
        };
        if self.tokens.take("ENTRY_POINT") {
            attached.entry = self.tokens.word("the name of an entry point")?.into();
        }
        while self.tokens.take("SPECIALIZE") {
            let id = self.tokens.int("a constant's id")?;
            self.tokens.keyword("AS")?;
            let bits = match types::numbers(self.tokens.word("a type")?) {
                Some(Type::Numbers { scalar: Scalar { kind, bits: 32 }, rows: 1, .. }) => match kind {
                    ScalarKind::Float => (self.tokens.float("a number")? as f32).to_bits(),
                    _ => self.tokens.int::<i128>("an integer")? as u32,
                },
                _ => return Err(self.tokens.expected("`int32`, `uint32` or `float`")),
            };
            attached.constants.insert(id, bits);
        }
        pipeline.shaders.push(attached);
        Ok(())
    }

    fn attached<'p>(&mut self, pipeline: &'p mut Pipeline) -> Result<&'p mut Attached, Problem> {
        let shader = self.shaders.find(&mut self.tokens)?;
        let found = pipeline.shaders.iter_mut().find(|attached| attached.shader == shader);
        found.ok_or_else(|| self.tokens.error("this shader is not attached to the pipeline"))
    }

    fn optimizations(&mut self, pipeline: &mut Pipeline) -> Result<(), Problem> {
        let flags = &mut self.attached(pipeline)?.optimizations;
        flags.clear();
        while let Some(flag) = self.entry()? {
            if flags.len() == limits::OPTIMIZATIONS {
                return Err(self.tokens.error(format!("this is past the limit of {} passes", limits::OPTIMIZATIONS)));
            }
            flags.push(flag.into());
        }
        Ok(())
    }

    fn subgroups(&mut self, pipeline: &mut Pipeline) -> Result<(), Problem> {
        let subgroups = &mut self.attached(pipeline)?.subgroups;
        while let Some(word) = self.entry()? {
            match word {
                "FULLY_POPULATED" => subgroups.full = self.tokens.choice("setting", &SWITCH)?,
                // Vulkan forbids a required size that varies, and the required one wins.
                "VARYING_SIZE" => match (self.tokens.choice("setting", &SWITCH)?, subgroups.size) {
                    (true, SubgroupSize::Default) => subgroups.size = SubgroupSize::Varying,
                    (false, SubgroupSize::Varying) => subgroups.size = SubgroupSize::Default,
                    _ => {}
                },
                "REQUIRED_SIZE" if self.tokens.take("MIN") => subgroups.size = SubgroupSize::Min,
                "REQUIRED_SIZE" if self.tokens.take("MAX") => subgroups.size = SubgroupSize::Max,
                "REQUIRED_SIZE" => match self.tokens.int::<u32>("`MIN`, `MAX` or a size")? {
                    size @ ..=128 if size.is_power_of_two() => subgroups.size = SubgroupSize::Exactly(size),
                    _ => return Err(self.tokens.expected("a power of two up to 128")),
                },
                _ => return Err(self.tokens.unknown("option", ["FULLY_POPULATED", "VARYING_SIZE", "REQUIRED_SIZE"])),
            }
        }
        Ok(())
    }
}
