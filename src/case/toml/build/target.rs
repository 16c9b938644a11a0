//! The `[target]` of a case: the attachments that its draws share.

use std::collections::BTreeMap;

use super::images;
use super::resources::Draft;
use super::values::Values;
use crate::case::Problem;
use crate::case::toml::syntax::{Node, Value};
use crate::case::toml::template::Scope;
use crate::plan::{
    ColorTarget, Compare, DepthTest, Dimension, DrawState, Format, Graphics, Image, Number, Program, Step,
};
use crate::shader::Varying;

const DEFAULT_SIZE: [u32; 2] = [4, 4];
pub(super) const KEYS: [&str; 4] = ["size", "clear", "samples", "depth"];
pub(super) const ATTACHMENT_KEYS: &[&str] = &["clear"];
pub(super) const DEPTH_KEYS: &[&str] = &["clear", "compare", "write"];
pub(super) const COLOR_KEYS: [&str; 8] =
    ["color0", "color1", "color2", "color3", "color4", "color5", "color6", "color7"];

pub(super) struct Target {
    size: [u32; 2],
    samples: u32,
    /// By location: the image, and how many components the shaders write.
    pub colors: BTreeMap<u32, (usize, u32)>,
    pub depth: Option<DepthTest>,
}

/// How many components the outputs at `location` cover.
fn components(outputs: &[&Varying], location: u32) -> u32 {
    outputs
        .iter()
        .filter(|output| output.location == location)
        .map(|output| output.component + output.components)
        .max()
        .unwrap_or(0)
}

impl Target {
    /// `outputs` are those of every fragment shader that draws.
    pub fn new(table: &Node, outputs: &[&Varying], scope: &Scope, draft: &mut Draft) -> Result<Self, Problem> {
        table.allow_keys(&[&KEYS[..], &COLOR_KEYS].concat())?;
        let mut target = Self {
            size: table.get("size").map_or(Ok(DEFAULT_SIZE), |size| scope.counts(size))?,
            samples: table.get("samples").map_or(Ok(1), |samples| images::sample_count(samples, scope))?,
            colors: BTreeMap::new(),
            depth: None,
        };
        for (location, key) in (0..).zip(COLOR_KEYS) {
            if let Some(setting) =
                table.get(key).filter(|setting| setting.boolean() != Ok(false) && components(outputs, location) == 0)
            {
                return Err(setting.error(format!("no fragment shader has an output at location {location}")));
            }
        }
        for output in outputs {
            let format = Format::wide(output.scalar.kind, components(outputs, output.location) as usize);
            if let Some(&(image, _)) = target.colors.get(&output.location) {
                if draft.plan.images[image].format != format {
                    return Err(table.error(format!("the draws write different types to location {}", output.location)));
                }
            } else {
                target.add_color(table, output.location, format, components(outputs, output.location), scope, draft)?;
            }
        }
        if let Some(depth) = table.get("depth") {
            target.add_depth(depth, scope, draft)?;
        }
        Ok(target)
    }

    fn add_color(
        &mut self,
        table: &Node,
        location: u32,
        format: Format,
        components: u32,
        scope: &Scope,
        draft: &mut Draft,
    ) -> Result<(), Problem> {
        let name = format!("color{location}");
        let mut clear = table.get("clear");
        match table.get(&name) {
            Some(setting) if setting.is_table() => {
                setting.allow_keys(ATTACHMENT_KEYS)?;
                clear = setting.get("clear").or(clear);
            }
            Some(setting) if !scope.evaluate(setting)?.boolean()? => return Ok(()),
            _ => {}
        }
        let mut value = [Number::Int(0); 4];
        if let Some(clear) = clear {
            for (value, given) in
                value.iter_mut().zip(Values::literals(scope).one(&format.texel(components as usize), clear)?)
            {
                *value = given.unwrap_or(*value);
            }
        }
        let image = self.add_image(&name, format, value, table, draft)?;
        self.colors.insert(location, (image, components));
        Ok(())
    }

    fn add_depth(&mut self, setting: &Node, scope: &Scope, draft: &mut Draft) -> Result<(), Problem> {
        let far = setting.with(Value::Number(Number::Float(1.0)));
        let mut clear = setting;
        if setting.is_table() {
            setting.allow_keys(DEPTH_KEYS)?;
            clear = setting.get("clear").unwrap_or(&far);
        }
        let value = Number::Float(unit_depth(clear, scope)?.into());
        self.depth = Some(DepthTest {
            image: self.add_image("depth", Format::Depth32float, [value; 4], setting, draft)?,
            compare: setting.get("compare").map_or(Ok(Compare::Less), images::compare)?,
            write: setting.get("write").map_or(Ok(true), |write| scope.evaluate(write)?.boolean())?,
        });
        Ok(())
    }

    fn add_image(
        &self,
        name: &str,
        format: Format,
        value: [Number; 4],
        at: &Node,
        draft: &mut Draft,
    ) -> Result<usize, Problem> {
        let [width, height] = self.size;
        let image = Image {
            name: format!("target.{name}"),
            format,
            dimension: Dimension::D2,
            size: [width, height, 1],
            samples: self.samples,
            levels: Vec::new(),
        };
        draft.reserve(
            image.level_bytes(0).saturating_mul(self.samples as usize),
            &format!("`{}`", image.name),
            at.get("size").unwrap_or(at),
        )?;
        let image = draft.plan.add_image(image);
        draft.plan.steps.push(Step::Clear { image, level: 0, value });
        Ok(image)
    }

    /// A draw gets only the attachments that its shader writes, since the others would become undefined.
    pub fn graphics(&self, vertex: Program, fragment: Program, outputs: &[Varying]) -> Graphics {
        let outputs: Vec<_> = outputs.iter().collect();
        let mut colors = Vec::new();
        for (&location, &(image, _)) in self.colors.iter().filter(|(location, _)| components(&outputs, **location) > 0)
        {
            colors.resize(location as usize, None);
            colors.push(Some(ColorTarget::new(image, components(&outputs, location))));
        }
        Graphics {
            vertex,
            fragment,
            size: self.size,
            samples: self.samples,
            colors,
            depth: self.depth,
            state: DrawState::default(),
        }
    }
}

pub(super) fn unit_depth(node: &Node, scope: &Scope) -> Result<f32, Problem> {
    let node = scope.evaluate(node)?;
    let depth = node.number()?.as_f64();
    (0.0..=1.0).contains(&depth).then_some(depth as f32).ok_or_else(|| node.unexpected("a depth from 0 to 1"))
}
