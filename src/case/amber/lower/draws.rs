//! Turns a draw command into steps, with its vertices and indices.

use std::collections::HashMap;

use super::copies::{Role, Use};
use super::{Lowering, Planned};
use crate::case::amber::script::{Geometry, Pipeline};
use crate::case::{Problem, limits};
use crate::plan::{Attribute, DepthTest, Draw, DrawState, Format, Graphics, Indices, Stage, Step, Topology, Work};
use crate::shader::Compiled;

/// Buffers of the plan that the script does not declare.
#[derive(Default)]
pub(super) struct Shared {
    /// Every rectangle goes through this one, so that all can share a pipeline.
    pub corners: Option<usize>,
    zeros: Option<usize>,
    /// By the script's buffer, the count, the vertex offset and primitive restart.
    indices: HashMap<(usize, u32, u32, bool), Indices>,
}

/// In Amber's order and with its arithmetic, since interpolation and the provoking vertex depend on both.
fn corners([x, y, width, height]: [f32; 4], cells: Option<[u32; 2]>) -> Vec<[f32; 2]> {
    let Some([columns, rows]) = cells else {
        return vec![[x, y + height], [x, y], [x + width, y + height], [x + width, y]];
    };
    let cell = |(row, column): (u32, u32)| {
        let [left, right] = [column, column + 1].map(|column| x + width / columns as f32 * column as f32);
        let [top, bottom] = [row, row + 1].map(|row| y + height / rows as f32 * row as f32);
        [[right, bottom], [left, bottom], [left, top], [right, bottom], [left, top], [right, top]]
    };
    (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column))).flat_map(cell).collect()
}

impl Lowering<'_> {
    pub(super) fn draw(&mut self, pipeline: usize, geometry: Geometry) -> Result<(), Problem> {
        let declared = &self.script.pipelines[pipeline];
        let (topology, vertices) = match geometry {
            Geometry::Rectangle { cells: None, .. } => (Topology::TriangleStrip, 4),
            Geometry::Rectangle { cells: Some([columns, rows]), .. } => {
                (Topology::TriangleList, (u64::from(columns) * u64::from(rows)).saturating_mul(6))
            }
            Geometry::Vertices { topology, count, instances, .. } => {
                (topology, u64::from(count) * u64::from(instances))
            }
        };
        if vertices > limits::VERTICES.into() {
            return Err(self.error(format!("this is past the limit of {} vertices", limits::VERTICES)));
        }
        let planned = self.graphics(pipeline, topology, matches!(geometry, Geometry::Rectangle { .. }))?;
        let draw = match geometry {
            Geometry::Rectangle { mut bounds, in_pixels, cells } => {
                if in_pixels {
                    let [width, height] = declared.size.map(|side| side as f32);
                    let [x, y, across, down] = bounds;
                    bounds = [x / width * 2.0 - 1.0, y / height * 2.0 - 1.0, across / width * 2.0, down / height * 2.0];
                }
                self.reserve(vertices as usize * size_of::<[f32; 2]>())?;
                let bytes: Vec<u8> =
                    corners(bounds, cells).as_flattened().iter().flat_map(|at| at.to_le_bytes()).collect();
                let buffer = self.corner_buffer();
                let held = &mut self.plan.buffers[buffer].bytes;
                held.resize(held.len().max(bytes.len()), 0);
                self.plan.steps.push(Step::Write { buffer, offset: 0, bytes });
                Draw::vertices(vertices as u32)
            }
            Geometry::Vertices { indexed, first, count, first_instance, instances, .. } => {
                let indices = indexed.then(|| self.indices(declared, count, first)).transpose()?;
                Draw { first: if indexed { 0 } else { first }, count, first_instance, instances, indices }
            }
        };
        self.run(pipeline, &planned, Step::Draw { pipeline: planned.index, draw })
    }

    fn corner_buffer(&mut self) -> usize {
        let buffer = self.draws.corners.unwrap_or_else(|| self.plan.add_buffer("corners", Vec::new()));
        *self.draws.corners.insert(buffer)
    }

    /// Amber reads indices when it makes the pipeline, so they are the buffer's first contents.
    fn indices(&mut self, pipeline: &Pipeline, count: u32, offset: u32) -> Result<Indices, Problem> {
        let buffer = pipeline.indices.ok_or_else(|| self.error("an indexed draw needs indices"))?;
        let (key, declared) = ((buffer, count, offset, pipeline.state.primitive_restart), &self.script.buffers[buffer]);
        if self.copies[buffer].has_changed {
            self.notes.push((
                self.span.clone(),
                format!("as in Amber, the indices are the first contents of `{}`", declared.name),
            ));
        }
        // Each draw's indices are checked against its vertices.
        self.reserve(count as usize)?;
        if let Some(&known) = self.draws.indices.get(&key) {
            return Ok(known);
        }
        let (leaf, size) = (declared.element.leaf(0), declared.element.stride);
        if !leaf.scalar.is_integer() || size != leaf.scalar.bytes() || size > 4 {
            return Err(self.error("indices must be integers of 8, 16 or 32 bits"));
        }
        if count == 0 || count as usize > declared.len {
            return Err(self.error(format!("this draws {count} indices, and `{}` has {}", declared.name, declared.len)));
        }
        let given = self.first_contents(buffer, count as usize * size)?;
        let restart = pipeline.state.primitive_restart.then_some(u32::MAX >> (32 - 8 * size));
        let moved = given.chunks(size).map(|bytes| {
            let index = leaf.as_bits().read(bytes).as_int().unwrap_or_default() as u32;
            (Some(index) != restart).then(|| index.saturating_add(offset))
        });
        // A plan has no vertex offset, so the indices carry it.
        let (bytes, size) = match offset {
            0 => (given, size as u8),
            _ => (moved.flat_map(|index| index.unwrap_or(u32::MAX).to_le_bytes()).collect(), 4),
        };
        let indices = Indices { buffer: self.plan.add_buffer(&declared.name, bytes), bytes: size };
        self.draws.indices.insert(key, indices);
        Ok(indices)
    }

    fn graphics(&mut self, pipeline: usize, topology: Topology, is_rectangle: bool) -> Result<Planned, Problem> {
        let (key, declared) = ((pipeline, Some((topology as u8, is_rectangle))), &self.script.pipelines[pipeline]);
        if let Some(planned) = self.planned.get(&key) {
            return Ok(planned.clone());
        }
        let (vertex, fragment) = (self.compiled(pipeline, Stage::Vertex)?, self.compiled(pipeline, Stage::Fragment)?);
        self.refuse_wide_depths(declared.state.viewport.as_ref().map_or(&[], |viewport| &viewport.depths))?;
        let mut uses: Vec<_> = declared
            .attachments()
            .map(|(buffer, level)| Use { buffer, role: Role::Attachment(level), writes: true })
            .collect();
        let attributes = self.attributes(declared, &vertex, is_rectangle, &mut uses)?;
        let depth = declared.depth_stencil.map(|buffer| self.attachment(declared, buffer, 0)).transpose()?;
        let graphics = Graphics {
            vertex: vertex.program.clone(),
            fragment: fragment.program.clone(),
            size: declared.size,
            samples: declared.attachments().next().map_or(1, |(buffer, _)| self.script.buffers[buffer].samples),
            colors: self.colors(declared, &fragment)?,
            depth: depth.map(|image| DepthTest { image, compare: declared.depth_compare, write: declared.depth_write }),
            state: DrawState { attributes, topology, ..declared.state.clone() },
        };
        self.add_pipeline(key, Work::Graphics(graphics), &[&vertex, &fragment], uses)
    }

    fn attributes(
        &mut self,
        pipeline: &Pipeline,
        vertex: &Compiled,
        is_rectangle: bool,
        uses: &mut Vec<Use>,
    ) -> Result<Vec<Attribute>, Problem> {
        let plain = |location, buffer, format, stride| Attribute {
            location,
            buffer,
            format,
            offset: 0,
            stride,
            per_instance: false,
        };
        let mut attributes = Vec::new();
        if is_rectangle {
            attributes.push(plain(0, self.corner_buffer(), Format::Rg32float, 8));
        }
        for data in pipeline.vertex_data.iter().filter(|_| !is_rectangle) {
            let attribute = plain(data.location, self.copy_for(data.buffer, Role::Bytes)?, data.format, data.stride);
            attributes.push(Attribute { offset: data.offset, per_instance: data.per_instance, ..attribute });
            uses.push(Use { buffer: data.buffer, role: Role::Bytes, writes: false });
        }
        for input in &vertex.inputs {
            let location = input.location;
            match attributes.iter().find(|attribute| attribute.location == location) {
                Some(given) if given.format.shader_kind() != input.scalar.kind => {
                    let (format, scalar) = (given.format.vulkan_name(), input.scalar);
                    let data = pipeline.vertex_data.iter().find(|data| data.location == location && !is_rectangle);
                    let span = data.map_or(&self.span, |data| &data.span);
                    return Err(
                        self.error_at(span, format!("the shader reads {scalar} at location {location}, not {format}"))
                    );
                }
                Some(_) => {}
                // Vulkan forbids an input without an attribute, and Amber leaves it to the driver.
                None => {
                    let zeros = self.draws.zeros.unwrap_or_else(|| self.plan.add_buffer("zeros", vec![0; 4]));
                    attributes.push(plain(
                        location,
                        *self.draws.zeros.insert(zeros),
                        Format::wide(input.scalar.kind, 1),
                        0,
                    ));
                    self.notes.push((
                        self.span.clone(),
                        format!("location {location} has no vertex data, and reads (0, 0, 0, 1)"),
                    ));
                }
            }
        }
        Ok(attributes)
    }
}
