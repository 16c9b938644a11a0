//! A script's framebuffer and pixel probes, as a case's `[target]` and what it expects of that.

use super::Converted;
use crate::case::Tree;
use crate::plan::{Check, DrawState, Graphics, Margin, Number, Plan, Probe, Rule, Step, Topology};
use crate::shader::Compiled;

pub(super) struct Target {
    size: [u32; 2],
    clear: [Number; 4],
    /// Entries of `[expect]`.
    pub regions: Vec<(String, Tree)>,
}

/// Whether the step gives a draw the corners of the whole target.
pub(super) fn is_whole_rectangle(corners: Option<usize>, step: &Step) -> bool {
    const CORNERS: [f32; 8] = [-1.0, 1.0, -1.0, -1.0, 1.0, 1.0, 1.0, -1.0];
    let Step::Write { buffer, offset: 0, bytes } = step else { return false };
    Some(*buffer) == corners && bytes == bytemuck::cast_slice::<_, u8>(&CORNERS)
}

impl Target {
    pub fn new(plan: &Plan, corners: Option<usize>, graphics: &Graphics, fragment: &Compiled) -> Converted<Self> {
        let attributes = graphics.state.attributes.clone();
        let is_plain = graphics.state
            == DrawState { attributes, topology: Topology::TriangleStrip, ..DrawState::default() }
            && plan.distinct_steps().any(|step| is_whole_rectangle(corners, step));
        if !is_plain || graphics.depth.is_some() || graphics.samples > 1 || !fragment.inputs.is_empty() {
            return Err("vertices, depths, samples or fixed-function state of its own");
        }
        let [Some(color)] = graphics.colors[..] else { return Err("several colour attachments") };
        let image = &plan.images[color.image];
        let is_unorm = image.format.leaves().iter().all(|leaf| leaf.scalar.normalised_one() == Some(255.0));
        if color.components != 4
            || fragment.outputs.len() != 1
            || color.level != 0
            || !is_unorm
            || image.format.is_srgb()
        {
            return Err("an attachment that is not four 8-bit channels, all written");
        }
        let clears = plan.distinct_steps().filter_map(|step| match step {
            Step::Clear { value, .. } => Some(*value),
            _ => None,
        });
        let is_zero = image.levels.iter().flatten().all(|&byte| byte == 0);
        let clear =
            clears.last().or(is_zero.then_some([Number::Float(0.0); 4])).ok_or("an attachment with contents")?;
        Ok(Self { size: graphics.size, clear, regions: Vec::new() })
    }

    pub fn table(&self) -> Tree {
        Tree::table([("size", Tree::list(self.size)), ("clear", Tree::list(self.clear))])
    }

    /// A case's target holds floats, so each channel is bounded by the values that round to a code that passes.
    pub fn expect(&mut self, check: &Check) -> Converted<()> {
        let (Rule::Probe(probe), [rows, columns]) = (&check.rule, &check.view.axes[..]) else {
            return Err("an expectation of the framebuffer that is not a colour");
        };
        let [rows, columns] = [rows, columns].map(|axis| format!("[{}..{}]", axis.first, axis.first + axis.len));
        let key = format!("target.color0{rows}{columns}");
        if self.regions.iter().any(|(known, _)| *known == key) {
            return Err("two expectations of one region");
        }
        let bounds = (0..4).map(|channel| bounds(probe, channel)).collect::<Converted<Vec<_>>>()?;
        let side = |side: usize| Tree::list(bounds.iter().map(|bounds| bounds[side].map(Number::Float)));
        self.regions.push((key, Tree::table([("min", side(0)), ("max", side(1))])));
        Ok(())
    }
}

/// The first and last codes also stand for every value beyond them.
fn bounds(probe: &Probe, channel: usize) -> Converted<[Option<f64>; 2]> {
    let Some(&Some(want)) = probe.wanted.get(channel) else { return Ok([None; 2]) };
    let Some(Margin::Absolute(margin)) = probe.margin(channel) else { return Err("a colour's tolerance in per cent") };
    let [least, most] = [((want.as_f64() - margin) * 255.0).ceil(), ((want.as_f64() + margin) * 255.0).floor()];
    Ok([(least > 0.0).then_some((least - 0.5) / 255.0), (most < 255.0).then_some((most + 0.5) / 255.0)])
}
