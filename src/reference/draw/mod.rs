//! Runs a draw: shades vertices, rasterises triangles into quads, and shades those in any order.
//!
//! Only the attachments see primitive order. Side effects of two fragments are unordered.

mod attachments;
mod fragment;
mod triangle;

use std::collections::HashMap;
use std::rc::Rc;

use rspirv::spirv::{BuiltIn, ExecutionMode};

pub use fragment::Fragment;

use super::code::{Meaning, Shader};
use super::execute::{Lanes, Team};
use super::machine::{Machine, Ran};
use super::order::Order;
use super::schedule::{Launch, subgroup_built_in};
use super::{FindingKind, Unmodelled, Word};
use crate::plan::Graphics;
use attachments::Attachments;
use triangle::{Triangle, Vertex, sample_positions};

/// So many fragments are shaded before their outputs are written, which bounds the memory.
const BATCH: usize = 1 << 14;

struct Draw<'a> {
    graphics: &'a Graphics,
    shader: &'a Shader,
    attachments: Attachments<'a>,
    /// Lanes of a team. Each team takes this many invocation ids.
    width: usize,
    next_invocation: usize,
    /// The fragments of each team that waits to be shaded.
    batch: Vec<Vec<Fragment>>,
}

pub fn draw(machine: &mut Machine, pipeline: usize, graphics: &Graphics, shaders: &[Shader], vertices: u32) -> Ran {
    let size = machine.world.subgroup_size;
    let width = if shaders.iter().any(|shader| shader.has_subgroup_operations) { size } else { 4 };
    machine.begin_step(pipeline, shaders, Order::new(width, size));
    let (shader, width, count) = (&shaders[1], width as usize, vertices as usize / 3 * 3);
    let vertices = shade_vertices(machine, shaders, count, width)?;
    let attachments = Attachments::new(graphics, shader);
    let mut draw = Draw {
        graphics,
        shader,
        attachments,
        width,
        next_invocation: count.next_multiple_of(width),
        batch: Vec::new(),
    };
    for (index, corners) in vertices.as_chunks().0.iter().enumerate() {
        for corner in corners {
            corner.position.iter().for_each(|word| machine.log.steer(word.doubt, None));
        }
        if let Some(triangle) = Triangle::new(corners, index, graphics)? {
            draw.rasterise(machine, &Rc::new(triangle))?;
        }
    }
    draw.shade(machine)
}

fn shade_vertices(machine: &mut Machine, shaders: &[Shader], count: usize, width: usize) -> Ran<Vec<Vertex>> {
    let (shader, size) = (&shaders[0], machine.world.subgroup_size as usize);
    machine.spend(count as u64 * (64 + shaders[1].inputs.len() as u64))?;
    let outputs: HashMap<_, _> = shader.outputs.iter().map(|port| (port.meaning, port.register)).collect();
    let missing =
        machine.log.doubt(FindingKind::Undefined, &[], || "the vertex shader lacks an output that is read".into());
    let mut vertices = vec![Vertex::default(); count];
    let start = |_: &mut Machine, index: usize| {
        let first = index * width;
        let mut team = Team::new(shader, first as u32, width.min(count - first));
        for (lane, port) in team.lanes.flat_map(|lane| shader.inputs.iter().map(move |port| (lane, port))) {
            let value = match port.meaning {
                Meaning::BuiltIn(BuiltIn::VertexIndex, _) => (first + lane) as u64,
                Meaning::BuiltIn(
                    BuiltIn::InstanceIndex | BuiltIn::BaseVertex | BuiltIn::BaseInstance | BuiltIn::DrawIndex,
                    _,
                ) => 0,
                Meaning::BuiltIn(other, component) => subgroup_built_in(other, component, (first + lane) % size, size)?,
                _ => return Err(Unmodelled("vertex attributes".into()).into()),
            };
            team.set(lane, port.register, Word::exact(value));
        }
        Ok(vec![team])
    };
    let finish = |index: usize, teams: Vec<Team>| {
        for lane in teams[0].lanes {
            let output =
                |meaning| outputs.get(&meaning).map_or(Word::exact(0).doubted(missing), |&at| teams[0].get(lane, at));
            vertices[index * width + lane] = Vertex {
                position: [0, 1, 2, 3].map(|axis| output(Meaning::BuiltIn(BuiltIn::Position, axis))),
                varyings: shaders[1].inputs.iter().map(|port| output(port.meaning)).collect(),
            };
        }
    };
    Launch { shader, groups: count.div_ceil(width), invocations_each: width }.run(machine, start, finish)?;
    Ok(vertices)
}

impl Draw<'_> {
    fn rasterise(&mut self, machine: &mut Machine, triangle: &Rc<Triangle>) -> Ran {
        let asks_for_samples = |port: &super::code::Port| {
            port.interpolation.sample
                || matches!(port.meaning, Meaning::BuiltIn(BuiltIn::SampleId | BuiltIn::SamplePosition, _))
        };
        let samples = sample_positions(self.graphics.samples)?.len();
        let passes: Vec<_> = match self.shader.inputs.iter().any(asks_for_samples) {
            true => (0..samples).map(Some).collect(),
            false => vec![None],
        };
        let [columns, rows] = triangle.bounds(self.graphics.size);
        machine.spend((columns.len() * rows.len() * samples) as u64 * 2)?;
        let mut team = Vec::new();
        for (y, x) in rows.step_by(2).flat_map(|y| columns.clone().step_by(2).map(move |x| (y, x))) {
            let pixels = [[x, y], [x + 1, y], [x, y + 1], [x + 1, y + 1]];
            let coverage = pixels.map(|pixel| triangle.coverage(pixel, self.graphics.size, &mut machine.log));
            for &sample in &passes {
                let mut quad = [0, 1, 2, 3].map(|at| Fragment::new(triangle.clone(), pixels[at], coverage[at], sample));
                if self.shader.modes.contains(&ExecutionMode::EarlyFragmentTests) {
                    quad.iter_mut().for_each(|fragment| self.attachments.test_early(machine, fragment));
                }
                if quad.iter().any(|fragment| fragment.live != 0) {
                    team.extend(quad);
                }
                if team.len() == self.width {
                    self.submit(machine, std::mem::take(&mut team))?;
                }
            }
        }
        if team.is_empty() { Ok(()) } else { self.submit(machine, team) }
    }

    fn submit(&mut self, machine: &mut Machine, team: Vec<Fragment>) -> Ran {
        self.batch.push(team);
        if self.batch.len() * self.width < BATCH { Ok(()) } else { self.shade(machine) }
    }

    fn shade(&mut self, machine: &mut Machine) -> Ran {
        let (batch, shader) = (std::mem::take(&mut self.batch), self.shader);
        machine.spend((batch.len() * self.width * (16 + 4 * shader.inputs.len())) as u64)?;
        let start = |machine: &mut Machine, index: usize| {
            let (first, size) = (self.next_invocation + index * self.width, machine.world.subgroup_size as usize);
            let mut team = Team::new(shader, first as u32, batch[index].len());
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
        Launch { shader, groups: batch.len(), invocations_each: self.width }.run(machine, start, finish)?;
        self.next_invocation += batch.len() * self.width;
        for (fragments, survivors) in batch.iter().zip(shaded) {
            survivors.iter().for_each(|(lane, outputs)| self.attachments.write(machine, &fragments[*lane], outputs));
        }
        Ok(())
    }
}
