//! Primitive setup: culling, clipping, the polygon mode and depths.

use std::collections::HashMap;
use std::rc::Rc;

use rspirv::spirv::BuiltIn;

use super::fragment::INTERPOLATION_ERROR;
use super::plane::{Edge, Plane};
use super::primitive::{Bias, Primitive};
use super::shapes::clip_position;
use super::vertices::Vertex;
use crate::plan::{Cull, Format, FrontFace, Graphics, PolygonMode, Viewport};
use crate::reference::alu::{Real, ulp};
use crate::reference::code::{Meaning, Shader};
use crate::reference::log::Log;
use crate::reference::{Unmodelled, Word};

pub struct Setup<'a> {
    pub graphics: &'a Graphics,
    pub viewport: Viewport,
    pub samples: &'static [[u8; 2]],
    /// Vertices snap to this many steps a pixel.
    pub subpixels: f64,
    pub is_strict: bool,
    pub depth_format: Option<Format>,
}

impl Setup<'_> {
    /// What is drawn for the one, two or three vertices of a primitive.
    pub fn primitives(
        &self,
        corners: &[&Rc<Vertex>],
        index: usize,
        log: &mut Log,
    ) -> Result<Vec<Primitive>, Unmodelled> {
        for vertex in corners {
            let words = vertex.position.iter().chain(&vertex.clip_distances).chain(&vertex.cull_distances);
            words.for_each(|word| log.steer(word.taint, None));
            if !clip_position(vertex).iter().all(|it| it.is_finite()) {
                return Err(Unmodelled("a vertex whose position is not finite".into()));
            }
        }
        let is_behind = |at: usize, error: f32| {
            corners.iter().all(|it| it.cull_distances[at].as_f32() + error * it.cull_distances[at].error < 0.0)
        };
        for at in 0..corners[0].cull_distances.len() {
            if is_behind(at, 1.0) != is_behind(at, -1.0) {
                return Err(Unmodelled("a cull distance within rounding of zero".into()));
            } else if is_behind(at, 0.0) {
                return Ok(Vec::new());
            }
        }
        let shape = match *corners {
            [a, b, c] => return self.polygon([a, b, c], index, log),
            [from, to] => self.line([from, to], log)?,
            _ => self.point(corners[0], log)?,
        };
        let Some(shape) = shape.map(|shape| self.placed(shape)) else { return Ok(Vec::new()) };
        // Whether the bias applies to lines and points is up to the device.
        let bias = self.bias(&shape);
        Ok(vec![Primitive { index, bias: Bias { error: bias.value.abs() + bias.error, ..Bias::default() }, ..shape }])
    }

    fn polygon(&self, corners: [&Rc<Vertex>; 3], index: usize, log: &mut Log) -> Result<Vec<Primitive>, Unmodelled> {
        let state = &self.graphics.state;
        let Some(triangle) = self.triangle(corners, log) else { return Ok(Vec::new()) };
        let is_front = triangle.is_front == (state.front_face == FrontFace::CounterClockwise);
        if state.cull == Cull::FrontAndBack || state.cull == if is_front { Cull::Front } else { Cull::Back } {
            return Ok(Vec::new());
        }
        let triangle = self.placed(triangle);
        let (bias, provoking) = (self.bias(&triangle), triangle.provoking.clone());
        let is_cut = || {
            let is_outside = |[x, y, _, w]: [f64; 4]| x.abs().max(y.abs()) > w;
            corners.iter().any(|it| is_outside(clip_position(it)) || self.distances(it).any(|it| it.low() < 0.0))
        };
        let mut parts = Vec::new();
        match state.polygon_mode {
            PolygonMode::Fill => parts.push(triangle),
            _ if is_cut() => return Err(Unmodelled("the outline of a clipped triangle".into())),
            mode => {
                for (at, &corner) in corners.iter().enumerate() {
                    let part = match mode {
                        PolygonMode::Line => self.line([corner, corners[(at + 1) % 3]], log)?,
                        _ => self.point(corner, log)?,
                    };
                    parts.extend(part.map(|part| self.placed(part)));
                }
            }
        }
        Ok(parts
            .into_iter()
            .map(|part| Primitive { index, is_front, bias, provoking: provoking.clone(), ..part })
            .collect())
    }

    /// What is left after clipping has none of these below zero.
    fn distances<'v>(&self, vertex: &'v Vertex) -> impl Iterator<Item = Real> + use<'v> {
        let wide = |word: Word| Real::read(word, 32).converted(64);
        let [_, _, z, w] = vertex.position.map(wide);
        // The far plane is a common place to draw, and one value rounds one way.
        let far = if vertex.position[2] == vertex.position[3] { z.like(0.0) } else { w - z };
        let depth = (!self.graphics.state.depth_clamp).then_some([z, far]);
        depth.into_iter().flatten().chain(vertex.clip_distances.iter().copied().map(wide))
    }

    /// Clips it, and gives it its depths.
    fn placed(&self, mut shape: Primitive) -> Primitive {
        let [a, b, c] = shape.vertices.clone();
        let inverse_w = [&a, &b, &c].map(|vertex| 1.0 / clip_position(vertex)[3].abs());
        for ((a, b), c) in self.distances(&a).zip(self.distances(&b)).zip(self.distances(&c)) {
            if [a, b, c].iter().any(|it| it.low() < 0.0) {
                let edge = Edge::new(shape.mix([a.value, b.value, c.value]), shape.slack + 1.0 / self.subpixels);
                let error = [a, b, c].iter().zip(inverse_w).map(|(it, scale)| it.error * scale).fold(0.0, f64::max);
                shape.edges.push(Edge { slack: edge.slack + error, ..edge });
            }
        }
        for axis in 0..2 {
            let (origin, size) = (f64::from(self.viewport.origin[axis]), f64::from(self.viewport.size[axis]));
            let is_whole = origin.fract() == 0.0 && size.fract() == 0.0;
            // A wide point or line may spill over.
            let spill = match Rc::ptr_eq(&b, &c) {
                true => shape.sprite.map_or(self.graphics.state.line_width.into(), |(_, size)| size),
                false => 0.0,
            };
            for (at, sign) in [(origin, size.signum()), (origin + size, -size.signum())] {
                let (plane, target) =
                    (Plane::along(axis, at - sign * spill / 2.0, sign), f64::from(self.graphics.size[axis]));
                if if sign > 0.0 { at > 0.0 } else { at < target } {
                    shape.edges.push(Edge::new(plane, spill / 2.0 + if is_whole { 0.0 } else { 1.0 }));
                }
            }
        }
        let clips = [&a, &b, &c].map(|vertex| clip_position(vertex));
        let is_level = clips.iter().all(|it| it[2] == clips[0][2] && it[3] == 1.0);
        let depth = if is_level { Plane::constant(clips[0][2]) } else { shape.mix(clips.map(|it| it[2])) };
        let [near, far] = self.viewport.depths.map(f64::from);
        shape.depth = depth.times(far - near).plus(Plane::constant(near));
        let greatest = self.greatest_depth(&shape);
        let rounding = match (is_level, self.viewport.depths == [0.0, 1.0]) {
            (true, true) => 0.0,
            (true, false) => ulp(greatest.max(near.abs()).max(far.abs()), 32),
            (false, _) => INTERPOLATION_ERROR * greatest,
        };
        let inherited = [a, b, c].into_iter().zip(inverse_w).map(|(it, scale)| f64::from(it.position[2].error) * scale);
        shape.depth_error = rounding + inherited.fold(0.0, f64::max) * (far - near).abs();
        shape
    }

    fn greatest_depth(&self, shape: &Primitive) -> f64 {
        let [near, far] = self.viewport.depths.map(f64::from);
        let depth = |[_, _, z, w]: [f64; 4]| {
            if w > 0.0 { (z / w * (far - near) + near).abs() } else { near.abs().max(far.abs()) }
        };
        shape.vertices.iter().map(|vertex| depth(clip_position(vertex))).fold(0.0, f64::max)
    }

    fn bias(&self, shape: &Primitive) -> Bias {
        let Some(bias) = self.graphics.state.depth_bias else { return Bias::default() };
        let [constant, clamp, factor] = [bias.constant, bias.clamp, bias.slope].map(f64::from);
        // The least difference that the format keeps, and by what share of it a device's may be off.
        let (unit, share) = match self.depth_format.map(|format| format.leaves()[0].scalar.normalised_one()) {
            Some(Some(one)) => (one.recip(), 1.0),
            Some(None) => (ulp(self.greatest_depth(shape), 32), f64::from(shape.depth.steepness() != 0.0)),
            None => (0.0, 0.0),
        };
        // A device may take the steeper of the two slopes, or their hypotenuse.
        let [across, down] = shape.depth.slope.map(f64::abs);
        let spread = across.hypot(down) * (1.0 + INTERPOLATION_ERROR) - across.max(down);
        let value = across.max(down) * factor + unit * constant;
        let error = spread * factor.abs() + (unit * constant).abs() * share;
        let error = if unit == 0.0 && constant != 0.0 { f64::INFINITY } else { error };
        let clamped = |it: f64| {
            if clamp > 0.0 {
                it.min(clamp)
            } else if clamp < 0.0 {
                it.max(clamp)
            } else {
                it
            }
        };
        Bias {
            value: clamped(value),
            error: (clamped(value + error) - clamped(value)).max(clamped(value) - clamped(value - error)),
            separates: constant.abs() >= 1.0 && constant * factor >= 0.0 && clamped(value) == value,
        }
    }
}

/// Where two triangles share an edge and shade alike along it, it does not matter which a sample goes to.
pub fn close_seams(primitives: &mut [Primitive], shader: &Shader) {
    if shader.inputs.iter().any(|port| matches!(port.meaning, Meaning::BuiltIn(BuiltIn::PrimitiveId, _))) {
        return;
    }
    let ends = |it: &Primitive, edge: usize| [1, 2].map(|next| it.vertices[(edge + next) % 3].clone());
    let mut open = HashMap::new();
    for (index, edge) in (0..primitives.len()).flat_map(|index| [0, 1, 2].map(|edge| (index, edge))) {
        let one = &primitives[index];
        if Rc::ptr_eq(&one.vertices[1], &one.vertices[2]) || one.edges[edge].slack == 0.0 {
            continue;
        }
        let mut key = ends(one, edge).map(|vertex| vertex.position.map(|word| word.bits));
        key.sort_unstable();
        let Some((other_index, other_edge)) = open.insert(key, (index, edge)) else { continue };
        let other = &primitives[other_index];
        let is_alike = shader.inputs.iter().enumerate().all(|(at, port)| match port.meaning {
            Meaning::BuiltIn(BuiltIn::FrontFacing, _) => one.is_front == other.is_front,
            _ if port.is_flat() => one.provoking.varyings[at] == other.provoking.varyings[at],
            _ => true,
        });
        let is_opposite = one.edges[edge].plane.slope == other.edges[other_edge].plane.slope.map(|it| -it);
        if is_alike && is_opposite && ends(one, edge).iter().all(|end| ends(other, other_edge).contains(end)) {
            primitives[index].edges[edge].slack = 0.0;
            primitives[other_index].edges[other_edge].slack = 0.0;
        }
    }
}
