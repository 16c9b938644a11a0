//! The fixed-function state within a `PIPELINE`.

use super::pipelines::Settings;
use super::{Parser, SWITCH};
use crate::case::Problem;
use crate::case::amber::script::Pipeline;
use crate::plan::{BlendFactor, BlendOp, Compare, DepthBias, StencilOp, Viewport};

impl Parser<'_> {
    pub(super) fn viewport(&mut self) -> Result<Viewport, Problem> {
        let origin = [self.tokens.finite("x")?, self.tokens.finite("y")?];
        self.tokens.keyword("SIZE")?;
        let size = [self.tokens.finite("the width")?, self.tokens.finite("the height")?];
        let mut depths = [0.0, 1.0];
        while !self.tokens.at_line_end() {
            let bound = self.tokens.choice("option", &[("MIN_DEPTH", 0), ("MAX_DEPTH", 1)])?;
            depths[bound] = self.tokens.finite("a depth")?;
        }
        Ok(Viewport { origin, size, depths })
    }

    fn labelled<const N: usize>(&mut self, labels: [&str; N]) -> Result<[f32; N], Problem> {
        let mut values = [0.0; N];
        for (value, label) in values.iter_mut().zip(labels) {
            self.tokens.keyword(label)?;
            *value = self.tokens.finite("a number")?;
        }
        Ok(values)
    }

    pub(super) fn depth(&mut self, pipeline: &mut Pipeline, settings: &mut Settings) -> Result<(), Problem> {
        while let Some(word) = self.entry()? {
            match word {
                "TEST" => settings.depth_test = self.tokens.choice("setting", &SWITCH)?,
                "WRITE" => settings.depth_write = self.tokens.choice("setting", &SWITCH)?,
                "CLAMP" => pipeline.state.depth_clamp = self.tokens.choice("setting", &SWITCH)?,
                "COMPARE_OP" => settings.depth_compare = self.tokens.choice("comparison", &Compare::NAMES)?,
                "BOUNDS" => {
                    self.script.note(self.tokens.last(), "as in Amber, BOUNDS does not turn the depth bounds test on");
                    self.labelled(["min", "max"])?;
                }
                "BIAS" => {
                    let [constant, clamp, slope] = self.labelled(["constant", "clamp", "slope"])?;
                    pipeline.state.depth_bias = Some(DepthBias { constant, clamp, slope });
                }
                _ => {
                    return Err(self
                        .tokens
                        .unknown("option", ["TEST", "WRITE", "CLAMP", "COMPARE_OP", "BOUNDS", "BIAS"]));
                }
            }
        }
        Ok(())
    }

    pub(super) fn stencil(&mut self, settings: &mut Settings) -> Result<(), Problem> {
        let (first, last) =
            self.tokens.choice("face", &[("front", (0, 0)), ("back", (1, 1)), ("front_and_back", (0, 1))])?;
        while let Some(word) = self.entry()? {
            let at_value = self.tokens;
            for face in &mut settings.faces[first..=last] {
                self.tokens = at_value;
                match word {
                    "TEST" => settings.stencil_test = self.tokens.choice("setting", &SWITCH)?,
                    "FAIL_OP" => face.fail = self.named("stencil operation", StencilOp::from_name)?,
                    "PASS_OP" => face.pass = self.named("stencil operation", StencilOp::from_name)?,
                    "DEPTH_FAIL_OP" => face.depth_fail = self.named("stencil operation", StencilOp::from_name)?,
                    "COMPARE_OP" => face.compare = self.tokens.choice("comparison", &Compare::NAMES)?,
                    "COMPARE_MASK" => face.compare_mask = self.tokens.int("a mask")?,
                    "WRITE_MASK" => face.write_mask = self.tokens.int("a mask")?,
                    "REFERENCE" => face.reference = self.tokens.int("a reference value")?,
                    _ => return Err(self.tokens.unknown("option of a stencil test", [])),
                }
            }
        }
        Ok(())
    }

    pub(super) fn blend(&mut self, pipeline: &mut Pipeline) -> Result<(), Problem> {
        let blend = pipeline.state.blend.get_or_insert_default();
        // With the spellings of Amber's manual.
        let op = |name: &str| BlendOp::from_name(&name.replace("substract", "subtract").replace("_org", "_ovg"));
        while let Some(word) = self.entry()? {
            match word {
                "SRC_COLOR_FACTOR" => blend.color.source = self.named("blend factor", BlendFactor::from_name)?,
                "DST_COLOR_FACTOR" => blend.color.destination = self.named("blend factor", BlendFactor::from_name)?,
                "SRC_ALPHA_FACTOR" => blend.alpha.source = self.named("blend factor", BlendFactor::from_name)?,
                "DST_ALPHA_FACTOR" => blend.alpha.destination = self.named("blend factor", BlendFactor::from_name)?,
                "COLOR_OP" => blend.color.op = self.named("blend operation", op)?,
                "ALPHA_OP" => blend.alpha.op = self.named("blend operation", op)?,
                _ => return Err(self.tokens.unknown("option of blending", [])),
            }
        }
        Ok(())
    }
}
