//! A triangle, line or point in framebuffer coordinates: which samples it covers, and its weights anywhere.

use std::ops::Range;
use std::rc::Rc;

use super::plane::{Edge, Plane, Point};
use super::vertices::Vertex;
use crate::reference::{Taint, Unmodelled};

#[derive(Clone)]
pub struct Primitive {
    /// A line or a point repeats its last.
    pub vertices: [Rc<Vertex>; 3],
    /// Gives the flat inputs.
    pub provoking: Rc<Vertex>,
    pub index: usize,
    pub is_front: bool,
    /// Each vertex's weight on the screen, divided by its w.
    pub weights: [Plane; 3],
    pub edges: Vec<Edge>,
    /// Two corners of a box around all that it may cover.
    pub extent: [Point; 2],
    /// In pixels: how far a device may move a vertex by snapping or clipping it.
    pub slack: f64,
    /// Of a sample too near an edge.
    pub taint: Taint,
    pub samples: &'static [[u8; 2]],
    /// After the viewport, without the bias.
    pub depth: Plane,
    pub depth_error: f64,
    pub bias: Bias,
    /// For a point, its centre and its size.
    pub sprite: Option<(Point, f64)>,
}

#[derive(Clone, Copy, Default)]
pub struct Bias {
    pub value: f64,
    pub error: f64,
    /// Vulkan promises that it tells a depth from the same depth without it.
    pub separates: bool,
}

/// A bit for each sample.
#[derive(Clone, Copy, Default)]
pub struct Coverage {
    pub covered: u32,
    /// Covered or not, a device may say otherwise.
    pub unsure: u32,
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

impl Primitive {
    /// The columns and rows that it may cover, each from an even pixel.
    pub fn bounds(&self, size: [u32; 2]) -> [Range<u32>; 2] {
        [0, 1].map(|axis| {
            let within = |at: f64| (at.floor() as u32).min(size[axis]);
            within(self.extent[0][axis] - self.slack) & !1..within(self.extent[1][axis] + self.slack + 1.0)
        })
    }

    /// What interpolating a value of each vertex gives, divided by w.
    pub fn mix(&self, values: [f64; 3]) -> Plane {
        let [first, second, third] = [0, 1, 2].map(|corner| self.weights[corner].times(values[corner]));
        first.plus(second).plus(third)
    }

    pub fn sample_position(&self, pixel: [u32; 2], sample: usize) -> Point {
        [0, 1].map(|axis| f64::from(pixel[axis]) + f64::from(self.samples[sample][axis]) / 16.0)
    }

    pub fn coverage(&self, pixel: [u32; 2], size: [u32; 2]) -> Coverage {
        let mut coverage = Coverage::default();
        if pixel[0] >= size[0] || pixel[1] >= size[1] {
            return coverage;
        }
        for sample in 0..self.samples.len() {
            let position = self.sample_position(pixel, sample);
            let verdict =
                self.edges.iter().try_fold((true, true), |(inside, sure), edge| match edge.admits(position) {
                    (false, true) => None,
                    (admitted, is_sure) => Some((inside && admitted, sure && is_sure)),
                });
            let (inside, sure) = verdict.unwrap_or((false, true));
            coverage.covered |= u32::from(inside) << sample;
            coverage.unsure |= u32::from(!sure) << sample;
        }
        coverage
    }
}
