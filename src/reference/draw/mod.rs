//! Runs a draw: shades vertices, rasterises primitives into quads, and shades those in any order.
//!
//! Only the attachments see primitive order. Side effects of two fragments are unordered.

mod assembly;
mod attachments;
mod blend;
mod depth;
mod fate;
mod fragment;
mod plane;
mod primitive;
mod setup;
mod shapes;
mod vertices;

use std::rc::Rc;

use rspirv::spirv::{BuiltIn, ExecutionMode};

pub use fragment::Fragment;

use super::code::{Meaning, Port, Shader};
use super::execute::{Lanes, Team};
use super::machine::{Machine, Ran};
use super::order::Order;
use super::schedule::Launch;
use super::tangles::Among;
use super::{Quirk, USUAL_SUBPIXEL_BITS, Unmodelled};
use crate::plan::{self, Aspect, Graphics, Viewport};
use attachments::Attachments;
use primitive::{Primitive, sample_positions};
use setup::Setup;
use vertices::VertexStage;

/// So many fragments are shaded before their outputs are written, which bounds the memory.
const BATCH: usize = 1 << 14;

struct Draw<'a> {
    graphics: &'a Graphics,
    shader: &'a Shader,
    attachments: Attachments<'a>,
    /// Otherwise a fragment that may not exist can run anyway, and taint only its own pixel.
    has_side_effects: bool,
    /// Lanes of a team. Each team takes this many invocation ids.
    width: usize,
    next_invocation: usize,
    /// The fragments of each team that waits to be shaded.
    batch: Vec<Vec<Fragment>>,
    /// For each of those teams, a number that only the teams of its primitive have.
    primitives: Vec<usize>,
    rasterised: usize,
}

pub fn draw(machine: &mut Machine, pipeline: usize, graphics: &Graphics, shaders: &[Shader], call: &plan::Draw) -> Ran {
    let state = &graphics.state;
    if state.blend.is_some_and(|blend| blend.color.op.is_advanced() || blend.alpha.op.is_advanced()) {
        return Err(Unmodelled("advanced blend operations".into()).into());
    }
    let size = match [&graphics.vertex, &graphics.fragment].map(|program| program.subgroups.size.exact()) {
        [Some(one), Some(other)] if one != other => {
            return Err(Unmodelled("two subgroup sizes in a draw".into()).into());
        }
        [vertex, fragment] => vertex.or(fragment).unwrap_or(machine.world.subgroup_size),
    };
    let width = if shaders.iter().any(|shader| shader.has_subgroup_operations) { size.max(4) } else { 4 };
    machine.begin_step(pipeline, shaders, Order::new(width, size));
    let (shader, width) = (&shaders[1], width as usize);
    let depth_format = graphics.depth.map(|depth| machine.plan.images[depth.image].format).filter(|it| it.is_depth());
    let setup = Setup {
        graphics,
        viewport: state.viewport.unwrap_or(Viewport::covering(graphics.size)),
        samples: sample_positions(graphics.samples)?,
        subpixels: f64::from(1 << machine.world.subpixel_bits.min(USUAL_SUBPIXEL_BITS)),
        is_strict: machine.world.is_strict,
        depth_format: depth_format.map(|format| format.plane(Aspect::Depth)),
    };
    let (attachments, has_side_effects) = (Attachments::new(machine, graphics, shader), shader.has_side_effects());
    let mut draw = Draw {
        graphics,
        shader,
        attachments,
        has_side_effects,
        width,
        next_invocation: 0,
        batch: Vec::new(),
        primitives: Vec::new(),
        rasterised: 0,
    };
    let (stage, assembly) =
        (VertexStage { shaders, state, draw: call, width }, assembly::assemble(machine, state, call)?);
    for instance in (0..call.instances).map(|at| call.first_instance.wrapping_add(at)) {
        if machine.world.quirk == Some(Quirk::ShadesTwice) {
            stage.shade(machine, &assembly.vertices, instance, draw.next_invocation)?;
        }
        let vertices = stage.shade(machine, &assembly.vertices, instance, draw.next_invocation)?;
        draw.next_invocation += vertices.len().next_multiple_of(width);
        if state.rasterizer_discard {
            continue;
        }
        machine.spend(256 * assembly.elements.len() as u64)?;
        let mut primitives = Vec::new();
        for (index, corners) in assembly.elements.chunks(assembly.corners).enumerate() {
            let corners: Vec<_> = corners.iter().map(|&at| &vertices[at]).collect();
            primitives.extend(setup.primitives(&corners, index, &mut machine.log)?);
        }
        setup::close_seams(&mut primitives, shader);
        primitives.into_iter().try_for_each(|primitive| draw.rasterise(machine, &Rc::new(primitive)))?;
    }
    draw.shade(machine)?;
    draw.attachments.note_if_untouched(machine);
    draw.attachments.resolve(machine)
}

impl Draw<'_> {
    fn rasterise(&mut self, machine: &mut Machine, primitive: &Rc<Primitive>) -> Ran {
        let asks_for_samples = |port: &Port| {
            port.interpolation.sample
                || matches!(port.meaning, Meaning::BuiltIn(BuiltIn::SampleId | BuiltIn::SamplePosition, _))
        };
        self.rasterised += 1;
        let samples = primitive.samples.len();
        let passes: Vec<_> = match self.shader.inputs.iter().any(asks_for_samples) {
            true => (0..samples).map(Some).collect(),
            false => vec![None],
        };
        let [columns, rows] = primitive.bounds(self.graphics.size);
        machine.spend((columns.len() * rows.len() * samples) as u64 * 2)?;
        let (mut team, splits) = (Vec::new(), machine.world.splits_quads());
        for (y, x) in rows.step_by(2).flat_map(|y| columns.clone().step_by(2).map(move |x| (y, x))) {
            let pixels = [[x, y], [x + 1, y], [x, y + 1], [x + 1, y + 1]];
            let coverage = pixels.map(|pixel| primitive.coverage(pixel, self.graphics.size));
            if coverage.iter().all(|it| it.covered | it.unsure == 0) {
                continue;
            }
            for &sample in &passes {
                let mut quad =
                    [0, 1, 2, 3].map(|at| Fragment::new(primitive.clone(), pixels[at], coverage[at], sample));
                if self.shader.modes.contains(&ExecutionMode::EarlyFragmentTests) {
                    quad.iter_mut().for_each(|fragment| self.attachments.test_early(machine, fragment));
                }
                if self.has_side_effects {
                    quad.iter_mut().for_each(|fragment| machine.log.steer(fragment.settle(), None));
                }
                let live = (0..4).filter(|&at| quad[at].live != 0);
                for own in live.take(if splits { 4 } else { 1 }) {
                    let member = |at: usize| if splits && at != own { quad[at].as_helper() } else { quad[at].clone() };
                    team.extend([0, 1, 2, 3].map(member));
                    if team.len() == self.width {
                        self.submit(machine, std::mem::take(&mut team))?;
                    }
                }
            }
        }
        if team.is_empty() { Ok(()) } else { self.submit(machine, team) }
    }

    fn submit(&mut self, machine: &mut Machine, team: Vec<Fragment>) -> Ran {
        self.batch.push(team);
        self.primitives.push(self.rasterised);
        if self.batch.len() * self.width < BATCH { Ok(()) } else { self.shade(machine) }
    }

    fn shade(&mut self, machine: &mut Machine) -> Ran {
        let (batch, shader) = (std::mem::take(&mut self.batch), self.shader);
        let primitives = std::mem::take(&mut self.primitives);
        machine.spend((batch.len() * self.width * (16 + 4 * shader.inputs.len())) as u64)?;
        let start = |machine: &mut Machine, index: usize| {
            let (first, size) = (self.next_invocation + index * self.width, machine.order.subgroup_size() as usize);
            let mut team = Team::new(shader, first as u32, batch[index].len());
            team.enrol(&mut machine.census, shader, Among::Draw { is_vertices: false }, Some(primitives[index]));
            team.fragments = batch[index].clone();
            for (lane, fragment) in batch[index].iter().enumerate() {
                if fragment.live == 0 {
                    team.helpers |= Lanes::only(lane);
                }
                for (number, port) in shader.inputs.iter().enumerate() {
                    let word = fragment.input(number, shader, (first + lane) % size, size)?;
                    team.set(lane, port.register, word);
                }
            }
            Ok(vec![team])
        };
        // For each fragment that was not discarded, its outputs.
        let mut shaded = vec![Vec::new(); batch.len()];
        let finish = |index: usize, teams: Vec<Team>| {
            let team = &teams[0];
            let outputs =
                |lane| (lane, shader.outputs.iter().map(|port| team.get(lane, port.register)).collect::<Vec<_>>());
            shaded[index] = (team.lanes - team.helpers - team.killed).map(outputs).collect();
        };
        let launch = Launch { shader, groups: batch.len(), invocations_each: self.width };
        if machine.world.quirk == Some(Quirk::ShadesTwice) {
            // With the same ids, so that a fragment does not race with itself.
            launch.run(machine, start, |_, _| {})?;
        }
        launch.run(machine, start, finish)?;
        self.next_invocation += batch.len() * self.width;
        for (fragments, survivors) in batch.iter().zip(shaded) {
            survivors.iter().for_each(|(lane, outputs)| self.attachments.write(machine, &fragments[*lane], outputs));
        }
        Ok(())
    }
}
