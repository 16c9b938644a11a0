//! Fetches attributes, and runs the vertex shader on them.

use std::collections::HashMap;
use std::rc::Rc;

use indexmap::IndexSet;
use rspirv::spirv::{BuiltIn, Capability};

use crate::plan::{Draw, DrawState};
use crate::reference::code::{Meaning, Port, Shader};
use crate::reference::execute::Team;
use crate::reference::machine::{Machine, Ran};
use crate::reference::schedule::{Launch, subgroup_built_in};
use crate::reference::tangles::Among;
use crate::reference::{FindingKind, Word, texture};

#[derive(Default, PartialEq)]
pub struct Vertex {
    pub position: [Word; 4],
    pub point_size: Word,
    pub clip_distances: Vec<Word>,
    pub cull_distances: Vec<Word>,
    /// One for each input port of the fragment shader.
    pub varyings: Vec<Word>,
}

pub struct VertexStage<'a> {
    pub shaders: &'a [Shader],
    pub state: &'a DrawState,
    pub draw: &'a Draw,
    /// Lanes of a team.
    pub width: usize,
}

impl VertexStage<'_> {
    pub fn shade(
        &self,
        machine: &mut Machine,
        indices: &IndexSet<u32>,
        instance: u32,
        first_invocation: usize,
    ) -> Ran<Vec<Rc<Vertex>>> {
        let (shader, width, count) = (&self.shaders[0], self.width, indices.len());
        machine.spend(256 + count as u64 * (64 + (shader.inputs.len() + self.shaders[1].inputs.len()) as u64))?;
        let outputs: HashMap<_, _> = shader.outputs.iter().map(|port| (port.meaning, port.register)).collect();
        let missing = machine.log.general(FindingKind::Undefined, "the vertex shader lacks an output that is read");
        let mut vertices = vec![Rc::default(); count];
        let start = |machine: &mut Machine, team: usize| {
            let (first, size) = (team * width, machine.order.subgroup_size() as usize);
            let mut team = Team::new(shader, (first_invocation + first) as u32, width.min(count - first));
            team.enrol(&mut machine.census, shader, Among::Draw { is_vertices: true }, None);
            for (lane, port) in team.lanes.flat_map(|lane| shader.inputs.iter().map(move |port| (lane, port))) {
                let index = indices[first + lane];
                let word = match port.meaning {
                    Meaning::Location(place) | Meaning::SecondSource(place) => {
                        self.fetch(machine, port, place, index, instance)
                    }
                    Meaning::BuiltIn(built_in, component) => Word::exact(match built_in {
                        BuiltIn::VertexIndex => index.into(),
                        BuiltIn::InstanceIndex => instance.into(),
                        BuiltIn::BaseVertex if self.draw.indices.is_none() => self.draw.first.into(),
                        BuiltIn::BaseInstance => self.draw.first_instance.into(),
                        BuiltIn::BaseVertex | BuiltIn::DrawIndex => 0,
                        other => subgroup_built_in(other, component, (first_invocation + first + lane) % size, size)?,
                    }),
                };
                team.set(lane, port.register, word);
            }
            Ok(vec![team])
        };
        let finish = |index: usize, teams: Vec<Team>| {
            for lane in teams[0].lanes {
                let written = |meaning| outputs.get(&meaning).map(|&at| teams[0].get(lane, at));
                let output = |meaning| written(meaning).unwrap_or(Word::exact(0).tainted(missing));
                // GLSL declares these arrays whether or not it uses them.
                let distances = |built_in, capability| match shader.capabilities.contains(&capability) {
                    true => (0..).map_while(|at| written(Meaning::BuiltIn(built_in, at))).collect(),
                    false => Vec::new(),
                };
                vertices[index * width + lane] = Rc::new(Vertex {
                    position: [0, 1, 2, 3].map(|axis| output(Meaning::BuiltIn(BuiltIn::Position, axis))),
                    point_size: output(Meaning::BuiltIn(BuiltIn::PointSize, 0)),
                    clip_distances: distances(BuiltIn::ClipDistance, Capability::ClipDistance),
                    cull_distances: distances(BuiltIn::CullDistance, Capability::CullDistance),
                    varyings: self.shaders[1].inputs.iter().map(|port| output(port.meaning)).collect(),
                });
            }
        };
        Launch { shader, groups: count.div_ceil(width), invocations_each: width }.run(machine, start, finish)?;
        Ok(vertices)
    }

    /// `place` is four times the location, plus the component.
    fn fetch(&self, machine: &mut Machine, port: &Port, place: usize, index: u32, instance: u32) -> Word {
        let mut tainted = |kind, message| Word::exact(0).tainted(machine.log.general(kind, message));
        // Four 64-bit components take two locations.
        let found = self.state.attributes.iter().filter_map(|attribute| {
            let component = place.checked_sub(4 * attribute.location as usize)? / port.scalar.bytes().div_ceil(4);
            (component < 4).then_some((attribute, component))
        });
        let Some((attribute, component)) = found.min_by_key(|&(_, component)| component) else {
            return tainted(FindingKind::Undefined, "no attribute feeds this input of the vertex shader");
        };
        let (format, element) = (attribute.format, if attribute.per_instance { instance } else { index });
        let fetched = texture::shader_scalar(format);
        if fetched.is_integer() != port.scalar.is_integer() || (fetched.bits == 64) != (port.scalar.bits == 64) {
            return tainted(FindingKind::Undefined, "an attribute's format does not suit the type of its input");
        }
        let (region, offset) = (
            &machine.regions[attribute.buffer],
            attribute.offset as usize + element as usize * attribute.stride as usize,
        );
        if offset + format.texel_bytes() > region.bytes.len() {
            return tainted(FindingKind::OutOfBounds, "a vertex lies beyond the buffer of an attribute");
        }
        let word = region.read_texel(format, offset)[component];
        texture::resized(word, fetched, port.scalar.bits)
    }
}
