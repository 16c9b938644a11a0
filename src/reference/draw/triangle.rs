//! A triangle in framebuffer coordinates: which samples it covers, and its weights at any position.

use std::ops::Range;

use crate::plan::Graphics;
use crate::reference::log::Log;
use crate::reference::{FindingKind, Unmodelled, Word};

/// Vertices snap to this many steps a pixel, as on nearly all devices.
const SUBPIXELS: f64 = 256.0;
/// In steps. A vertex closer than this to the grid is taken to be on it.
const ON_GRID: f64 = 0.125;
/// In pixels. Beyond this, devices clip and round in their own ways.
const GUARD_BAND: f64 = (1 << 20) as f64;

#[derive(Clone, Default)]
pub struct Vertex {
    pub position: [Word; 4],
    /// One for each input port of the fragment shader.
    pub varyings: Vec<Word>,
}

pub struct Triangle {
    pub vertices: [Vertex; 3],
    pub index: usize,
    pub is_front: bool,
    pub depths: [f64; 3],
    pub inverse_w: [f64; 3],
    /// In pixels: how far a device may move a vertex by snapping or clipping it.
    pub slack: f64,
    pub samples: &'static [[u8; 2]],
    corners: [[i64; 2]; 3],
    /// Twice the area; positive if the triangle runs clockwise on the screen.
    area: i64,
    is_on_grid: bool,
}

/// Vulkan's standard sample locations, in sixteenths of a pixel.
#[rustfmt::skip]
pub fn sample_positions(count: u32) -> Result<&'static [[u8; 2]], Unmodelled> {
    Ok(match count {
        1 => &[[8, 8]],
        2 => &[[12, 12], [4, 4]],
        4 => &[[6, 2], [14, 6], [2, 10], [10, 14]],
        8 => &[[9, 5], [7, 11], [13, 9], [5, 3], [3, 13], [1, 7], [11, 15], [15, 1]],
        16 => &[[9, 9], [7, 5], [5, 10], [12, 7], [3, 6], [10, 13], [13, 11], [11, 3],
                [6, 14], [8, 1], [4, 2], [2, 12], [0, 8], [15, 4], [14, 15], [1, 0]],
        _ => return Err(Unmodelled(format!("{count} samples"))),
    })
}

impl Triangle {
    /// `None` if it has no area.
    pub fn new(vertices: &[Vertex; 3], index: usize, graphics: &Graphics) -> Result<Option<Self>, Unmodelled> {
        let clip = vertices.each_ref().map(|vertex| vertex.position.map(|word| f64::from(word.as_f32())));
        let half = graphics.size.map(|len| f64::from(len) / 2.0);
        let exact = clip.map(|it| [0, 1].map(|axis| (it[axis] / it[3] + 1.0) * half[axis]));
        if !clip.iter().all(|it| it[3] > 0.0 && it[2].is_finite())
            || !exact.as_flattened().iter().all(|it| it.abs() < GUARD_BAND)
        {
            return Err(Unmodelled("clipping a triangle that reaches behind the eye or far beyond the target".into()));
        }
        let corners = exact.map(|point| point.map(|at| (at * SUBPIXELS).round() as i64));
        let [[ax, ay], [bx, by], [cx, cy]] = corners;
        let area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax);
        let off_grid = |at: &f64| (at * SUBPIXELS - (at * SUBPIXELS).round()).abs();
        let moved = exact.as_flattened().iter().map(off_grid).fold(0.0, f64::max);
        let uncertain = |(vertex, clip): (&Vertex, &[f64; 4])| {
            let [x, y, _, w] = vertex.position.map(|word| f64::from(word.error));
            (x.max(y) + w * clip[0].abs().max(clip[1].abs()) / clip[3]) / clip[3] * half[0].max(half[1])
        };
        let error = vertices.iter().zip(&clip).map(uncertain).fold(0.0, f64::max);
        let is_on_grid = moved + error * SUBPIXELS < ON_GRID;
        let samples = sample_positions(graphics.samples)?;
        Ok((area != 0).then(|| Self {
            vertices: vertices.clone(),
            index,
            is_front: area < 0,
            depths: clip.map(|it| it[2] / it[3]),
            inverse_w: clip.map(|it| 1.0 / it[3]),
            slack: error + if is_on_grid { moved / SUBPIXELS } else { 1.0 / SUBPIXELS },
            samples,
            corners,
            area,
            is_on_grid,
        }))
    }

    /// The columns and rows that it may cover, each from an even pixel.
    pub fn bounds(&self, size: [u32; 2]) -> [Range<u32>; 2] {
        [0, 1].map(|axis| {
            let pixels = self.corners.map(|corner| corner[axis].div_euclid(SUBPIXELS as i64));
            let within = |pixel: Option<i64>| pixel.unwrap_or(0).clamp(0, size[axis].into()) as u32;
            within(pixels.into_iter().min()) & !1..within(pixels.into_iter().max().map(|last| last + 1))
        })
    }

    /// The edge opposite a corner: a point on it, and its direction when the inside is on its right.
    fn edge(&self, corner: usize) -> ([i64; 2], [i64; 2]) {
        let (from, to) = (self.corners[(corner + 1) % 3], self.corners[(corner + 2) % 3]);
        (from, [0, 1].map(|axis| (to[axis] - from[axis]) * self.area.signum()))
    }

    /// The screen-space weight of each vertex.
    pub fn weights(&self, [x, y]: [f64; 2]) -> [f64; 3] {
        [0, 1, 2].map(|corner| {
            let (from, along) = self.edge(corner);
            let [right, down] = [x * SUBPIXELS - from[0] as f64, y * SUBPIXELS - from[1] as f64];
            (along[0] as f64 * down - along[1] as f64 * right) / self.area.abs() as f64
        })
    }

    pub fn sample_position(&self, pixel: [u32; 2], sample: usize) -> [f64; 2] {
        [0, 1].map(|axis| f64::from(pixel[axis]) + f64::from(self.samples[sample][axis]) / 16.0)
    }

    pub fn depth(&self, position: [f64; 2]) -> f64 {
        let ([_, second, third], [a, b, c]) = (self.weights(position), self.depths);
        a + second * (b - a) + third * (c - a)
    }

    /// A bit for each sample. Dropping those outside the depth range is what clipping would do.
    pub fn coverage(&self, pixel: [u32; 2], size: [u32; 2], log: &mut Log) -> u32 {
        if pixel[0] >= size[0] || pixel[1] >= size[1] {
            return 0;
        }
        let mut mask = 0;
        for sample in 0..self.samples.len() {
            let position = self.sample_position(pixel, sample);
            let [x, y] = position.map(|at| (at * SUBPIXELS) as i64);
            let (mut inside, mut nearest) = (true, f64::INFINITY);
            for (from, [dx, dy]) in [0, 1, 2].map(|corner| self.edge(corner)) {
                let side = dx * (y - from[1]) - dy * (x - from[0]);
                let is_top_or_left = dy < 0 || (dy == 0 && dx > 0);
                inside &= side > 0 || (side == 0 && is_top_or_left);
                nearest = nearest.min(side as f64 / (dx.abs() + dy.abs()) as f64 / SUBPIXELS);
            }
            if !self.is_on_grid && nearest.abs() <= self.slack {
                let message = || "a sample lies so near an edge that its coverage depends on rounding".into();
                let doubt = log.doubt(FindingKind::Inexact, &[], message);
                log.steer(doubt, None);
            }
            mask |= u32::from(inside && (0.0..=1.0).contains(&self.depth(position))) << sample;
        }
        mask
    }
}
