//! Turns shaded vertices into the outlines of triangles, lines and points on the screen.

use std::rc::Rc;

use super::plane::{Edge, Plane, Point};
use super::primitive::{Bias, Primitive};
use super::setup::Setup;
use super::vertices::Vertex;
use crate::reference::log::Log;
use crate::reference::{FindingKind, Taint, Unmodelled};

/// In steps. A vertex closer than this to the grid is taken to be on it.
const ON_GRID: f64 = 0.125;
/// In pixels. Beyond this, devices clip and round in their own ways.
const GUARD_BAND: f64 = (1 << 16) as f64;
/// In pixels: the coarsest grid that Vulkan allows.
const COARSE: f64 = 1.0 / 16.0;
/// What every device with large points can draw.
const MAX_POINT: f64 = 63.0;

pub fn clip_position(vertex: &Vertex) -> [f64; 4] {
    vertex.position.map(|word| f64::from(word.as_f32()))
}

struct Projected {
    at: Point,
    inverse_w: f64,
    /// In pixels.
    slack: f64,
    is_on_grid: bool,
}

impl Setup<'_> {
    /// Before the division by w.
    fn homogeneous(&self, vertex: &Vertex) -> [f64; 3] {
        let (clip, viewport) = (clip_position(vertex), self.viewport);
        let [x, y] = [0, 1].map(|axis| {
            (clip[axis] + clip[3]) * f64::from(viewport.size[axis]) / 2.0 + f64::from(viewport.origin[axis]) * clip[3]
        });
        [x, y, clip[3]]
    }

    /// In pixels: how far the shader's rounding may move it.
    fn wander(&self, vertex: &Vertex) -> f64 {
        let (clip, [x, y, _, w]) =
            (clip_position(vertex).map(f64::abs), vertex.position.map(|word| f64::from(word.error)));
        let half = f64::from(self.viewport.size[0].abs().max(self.viewport.size[1].abs())) / 2.0;
        if x + y + w == 0.0 { 0.0 } else { (x.max(y) + w * clip[0].max(clip[1]) / clip[3]) / clip[3] * half }
    }

    /// `None` behind the eye or far beyond the target.
    fn project(&self, vertex: &Vertex) -> Option<Projected> {
        let [x, y, w] = self.homogeneous(vertex);
        let exact = [x / w, y / w];
        let at = exact.map(|at| (at * self.subpixels).round() / self.subpixels);
        let (moved, error) = ((at[0] - exact[0]).abs().max((at[1] - exact[1]).abs()), self.wander(vertex));
        let is_on_grid = (moved + error) * self.subpixels < ON_GRID;
        let slack = error + if is_on_grid { moved } else { 1.0 / self.subpixels };
        (w > 0.0 && exact.iter().all(|it| it.abs() < GUARD_BAND)).then_some(Projected {
            at,
            inverse_w: 1.0 / w,
            slack,
            is_on_grid,
        })
    }

    fn outline(&self, vertices: [&Rc<Vertex>; 3], points: &[Point], margin: f64, taint: Taint) -> Primitive {
        let end = |pick: fn(f64, f64) -> f64, margin: f64| {
            [0, 1].map(|axis| points.iter().map(|point| point[axis]).reduce(pick).unwrap_or(0.0) + margin)
        };
        Primitive {
            vertices: vertices.map(Rc::clone),
            provoking: vertices[0].clone(),
            index: 0,
            is_front: true,
            weights: Default::default(),
            edges: Vec::new(),
            extent: [end(f64::min, -margin), end(f64::max, margin)],
            slack: 0.0,
            taint,
            samples: self.samples,
            depth: Plane::default(),
            depth_error: 0.0,
            bias: Bias::default(),
            sprite: None,
        }
    }

    /// `None` if it has no area. Each edge lies opposite its vertex, and `is_front` means counter-clockwise.
    pub(super) fn triangle(&self, vertices: [&Rc<Vertex>; 3], log: &mut Log) -> Option<Primitive> {
        let taint = self.near_an_edge(log);
        let [Some(a), Some(b), Some(c)] = vertices.map(|vertex| self.project(vertex)) else {
            return self.unprojected_triangle(vertices, taint);
        };
        let corners = [a, b, c];
        let sides = [0, 1, 2].map(|corner| Plane::through(corners[(corner + 1) % 3].at, corners[(corner + 2) % 3].at));
        // Twice the area; positive if the triangle runs clockwise on the screen.
        let area = sides[0].at(corners[0].at);
        let slack = corners.iter().map(|it| it.slack).fold(0.0, f64::max);
        // Devices usually give a sample on an edge to the triangle below it or to its right. Vulkan has no such rule.
        let on_the_edge = if self.is_strict { f64::EPSILON } else { 0.0 };
        let edge_slack = if corners.iter().all(|it| it.is_on_grid) { on_the_edge } else { slack };
        (area != 0.0).then(|| Primitive {
            is_front: area < 0.0,
            weights: [0, 1, 2].map(|corner| sides[corner].times(corners[corner].inverse_w / area)),
            edges: sides.map(|side| Edge::new(side.times(area.signum()), edge_slack)).into(),
            slack,
            ..self.outline(vertices, &corners.map(|it| it.at), 0.0, taint)
        })
    }

    /// The weights are the rows of the inverse of the vertices' matrix. Where all are positive lies
    /// what clipping would leave.
    fn unprojected_triangle(&self, vertices: [&Rc<Vertex>; 3], taint: Taint) -> Option<Primitive> {
        let corners = vertices.map(|vertex| self.homogeneous(vertex));
        let cross = |a: [f64; 3], b: [f64; 3]| {
            [0, 1, 2].map(|i| a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3])
        };
        let rows = [0, 1, 2].map(|corner| cross(corners[(corner + 1) % 3], corners[(corner + 2) % 3]));
        let determinant: f64 = rows[0].iter().zip(corners[0]).map(|(a, b)| a * b).sum();
        let weights =
            rows.map(|[x, y, value]| Plane { origin: [0.0; 2], value, slope: [x, y] }.times(1.0 / determinant));
        let slack = COARSE + vertices.iter().map(|vertex| self.wander(vertex)).fold(0.0, f64::max);
        (determinant != 0.0).then(|| Primitive {
            is_front: determinant < 0.0,
            weights,
            edges: weights.map(|weight| Edge::new(weight, slack)).into(),
            slack,
            ..self.outline(vertices, &[[0.0; 2]], GUARD_BAND, taint)
        })
    }

    /// A parallelogram, whose slack takes in the rectangle and the Bresenham line that a device may draw instead.
    pub(super) fn line(&self, [from, to]: [&Rc<Vertex>; 2], log: &mut Log) -> Result<Option<Primitive>, Unmodelled> {
        let (Some(start), Some(end)) = (self.project(from), self.project(to)) else {
            return Err(Unmodelled("clipping a line that reaches behind the eye or far beyond the target".into()));
        };
        let run = [0, 1].map(|axis| end.at[axis] - start.at[axis]);
        let major = usize::from(run[1].abs() > run[0].abs());
        let (length, width) = (run[major].abs(), f64::from(self.graphics.state.line_width));
        if length == 0.0 {
            return Ok(None);
        }
        let slack = start.slack.max(end.slack) + COARSE + width.fract();
        let stretch = run[0].hypot(run[1]) / length;
        let side = |sign: f64| Edge {
            plane: Plane::through(start.at, end.at).times(sign / length).plus(Plane::constant(width / 2.0)),
            slack: 2.0 * slack + width / 2.0 * (stretch - 1.0),
        };
        let [onward, back] = [(&start, 1.0), (&end, -1.0)]
            .map(|(it, sign)| Plane::along(major, it.at[major], sign * run[major].signum()));
        let cap = |plane| Edge::new(plane, slack + 0.5 + width / 2.0 * run[1 - major].abs() / length);
        let taint = log.general(FindingKind::Unmodelled, "which pixels a device gives the edge of a line");
        Ok(Some(Primitive {
            weights: [back.times(start.inverse_w / length), onward.times(end.inverse_w / length), Plane::default()],
            edges: vec![side(1.0), side(-1.0), cap(onward), cap(back)],
            // A pixel's centre may lie beside the line, where devices project it differently.
            slack: slack + width / 2.0 + 1.0,
            ..self.outline([from, to, to], &[start.at, end.at], width + 1.0, taint)
        }))
    }

    pub(super) fn point(&self, vertex: &Rc<Vertex>, log: &mut Log) -> Result<Option<Primitive>, Unmodelled> {
        let Some(centre) = self.project(vertex) else { return Ok(None) };
        log.steer(vertex.point_size.taint, None);
        let size = f64::from(vertex.point_size.as_f32()).max(1.0);
        if size > MAX_POINT {
            return Err(Unmodelled(format!("points of more than {MAX_POINT} pixels")));
        }
        // No rule settles a sample on the rim, and a device may have whole sizes only.
        let slack =
            centre.slack + 0.5 / self.subpixels + f64::from(vertex.point_size.error) + (size - size.round()).abs();
        let sides = [0, 1]
            .into_iter()
            .flat_map(|axis| [1.0, -1.0].map(|sign| Plane::along(axis, centre.at[axis] - sign * size / 2.0, sign)));
        let mut edges: Vec<_> = sides.map(|side| Edge::new(side, slack)).collect();
        // A device may or may not drop a point whose centre is outside the viewport.
        let [x, y, _, w] = clip_position(vertex);
        if x.abs().max(y.abs()) > w {
            edges.push(Edge { plane: Plane::constant(-1.0), slack: f64::INFINITY });
        }
        Ok(Some(Primitive {
            weights: [Plane::constant(centre.inverse_w), Plane::default(), Plane::default()],
            edges,
            slack: centre.slack,
            sprite: Some((centre.at, size)),
            ..self.outline([vertex; 3], &[centre.at], size, self.near_an_edge(log))
        }))
    }

    fn near_an_edge(&self, log: &mut Log) -> Taint {
        match self.is_strict {
            true => log.general(
                FindingKind::Rasterization,
                "a sample lies so near an edge that the device's subpixel precision or its fill rule decides its coverage",
            ),
            false => log.general(FindingKind::Inexact, "a sample lies so near an edge that its coverage depends on rounding"),
        }
    }
}
