//! The images that a pipeline draws to and clears.

use super::Lowering;
use super::copies::Role;
use crate::case::Problem;
use crate::case::amber::script::{ClearValues, Pipeline};
use crate::plan::{ColorTarget, Dimension, Number, ScalarKind, Step};
use crate::shader::Compiled;

impl Lowering<'_> {
    pub(super) fn attachment(&mut self, pipeline: &Pipeline, buffer: usize, level: u32) -> Result<usize, Problem> {
        let declared = &self.script.buffers[buffer];
        if declared.size != pipeline.image_size(level) || declared.dimension != Dimension::D2 {
            return Err(
                self.error(format!("`{}` does not have the size of this pipeline's framebuffer", declared.name))
            );
        }
        self.copy_for(buffer, Role::Attachment(level))
    }

    pub(super) fn colors(
        &mut self,
        pipeline: &Pipeline,
        fragment: &Compiled,
    ) -> Result<Vec<Option<ColorTarget>>, Problem> {
        let (mut colors, mut resolves) = (Vec::new(), pipeline.resolves.iter().copied());
        if resolves.len() > pipeline.colors.len() {
            return Err(self.error_at(&pipeline.span, "the pipeline has more resolve targets than colour attachments"));
        }
        for (&location, &(buffer, level)) in &pipeline.colors {
            let image = self.attachment(pipeline, buffer, level)?;
            let (format, mut components) = (self.plan.images[image].format, 0);
            for output in fragment.outputs.iter().filter(|output| output.location == location) {
                if output.scalar.kind != format.shader_kind() {
                    let (format, scalar) = (format.vulkan_name(), output.scalar);
                    return Err(self.error(format!("the shader writes {scalar} at location {location}, not {format}")));
                }
                components = components.max(output.component + output.components);
            }
            let resolve = resolves.next().map(|buffer| self.attachment(pipeline, buffer, 0)).transpose()?;
            colors.resize(location as usize, None);
            colors.push(Some(ColorTarget { image, level, components, resolve }));
        }
        Ok(colors)
    }

    /// Resolve targets too, since Amber clears within a render pass.
    pub(super) fn clear(&mut self, pipeline: usize, values: ClearValues) -> Result<(), Problem> {
        let pipeline = &self.script.pipelines[pipeline];
        for (buffer, level) in pipeline.attachments() {
            let image = self.attachment(pipeline, buffer, level)?;
            let format = self.plan.images[image].format;
            let value = if format.is_depth() || format.has_stencil() {
                self.refuse_wide_depths(&[values.depth])?;
                [Number::Float(values.depth.into()), Number::Int(values.stencil.into()), Number::Int(0), Number::Int(0)]
            } else if format.shader_kind() == ScalarKind::Float {
                values.color.map(|channel| Number::Float(channel.into()))
            } else {
                // Amber hands over floats whatever the format, so an integer attachment gets their bits.
                values.color.map(|channel| Number::Int(channel.to_bits().into()))
            };
            self.before_overwriting(buffer, Role::Attachment(level))?;
            self.plan.steps.push(Step::Clear { image, level, value });
            self.wrote(buffer, Role::Attachment(level));
        }
        Ok(())
    }
}
