//! Maps directions to the faces of a cube.

use std::cmp::Ordering;

use super::Real;

/// Its layer: +X, -X, +Y, -Y, +Z, -Z.
#[derive(Clone, Copy)]
pub(super) struct Face(usize);

/// For each face, the axis and sign of s, of t and of the outward direction.
const FRAMES: [[(usize, f64); 3]; 6] = [
    [(2, -1.0), (1, -1.0), (0, 1.0)],
    [(2, 1.0), (1, -1.0), (0, -1.0)],
    [(0, 1.0), (2, 1.0), (1, 1.0)],
    [(0, 1.0), (2, -1.0), (1, -1.0)],
    [(0, 1.0), (1, -1.0), (2, 1.0)],
    [(0, -1.0), (1, -1.0), (2, -1.0)],
];

/// Vulkan prefers that z win a tie, and then y.
fn facing(direction: [f64; 3]) -> Face {
    let axis = (0..3).max_by(|&a, &b| direction[a].abs().total_cmp(&direction[b].abs())).unwrap_or(2);
    Face(2 * axis + usize::from(direction[axis] < 0.0))
}

/// Each face that a device could choose, the preferred one first.
pub(super) fn faces(direction: [Real; 3]) -> impl Iterator<Item = Face> {
    let preferred = facing(direction.map(|x| x.value));
    let possible = move |face: &Face| {
        let [s, t, outward] = face.turn(direction);
        [s, t].iter().all(|side| {
            let wins = outward.satisfies(side.abs(), Ordering::is_ge);
            wins.high() > 0.0
        })
    };
    [preferred].into_iter().chain((0..6).filter(move |&face| face != preferred.0).map(Face).filter(possible))
}

impl Face {
    fn turn(self, vector: [Real; 3]) -> [Real; 3] {
        FRAMES[self.0].map(|(axis, sign)| if sign < 0.0 { -vector[axis] } else { vector[axis] })
    }

    /// Normalised coordinates on this face.
    pub fn project(self, direction: [Real; 3]) -> [Real; 3] {
        let [s, t, outward] = self.turn(direction);
        let half = s.like(0.5);
        [s / outward * half + half, t / outward * half + half, s.like(0.0)]
    }

    /// The derivative of `project`.
    pub fn project_gradient(self, direction: [Real; 3], gradient: [Real; 3]) -> [Real; 3] {
        let ([s, t, outward], [ds, dt, d_outward]) = (self.turn(direction), self.turn(gradient));
        let slope = |x: Real, dx: Real| (outward * dx - x * d_outward) / (outward * outward) * x.like(0.5);
        [slope(s, ds), slope(t, dt), s.like(0.0)]
    }

    /// The x, y and face of a texel that may lie just over one edge of this face.
    pub fn texel(self, x: i64, y: i64, size: i64) -> [u32; 3] {
        let size = size as f64;
        let centre = |i: i64| (2 * i + 1) as f64 / size - 1.0;
        let mut direction = [0.0; 3];
        for ((axis, sign), length) in FRAMES[self.0].into_iter().zip([centre(x), centre(y), 1.0]) {
            direction[axis] = sign * length;
        }
        let face = facing(direction);
        let [s, t, outward] = FRAMES[face.0].map(|(axis, sign)| sign * direction[axis]);
        let index = |x: f64| ((x / outward + 1.0) * 0.5 * size).clamp(0.0, size - 1.0) as u32;
        [index(s), index(t), face.0 as u32]
    }
}
