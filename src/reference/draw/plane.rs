//! Linear functions of a position in the framebuffer, of which all edges and weights are made.

pub type Point = [f64; 2];

/// It is exact for points on the subpixel grid, since it keeps an origin of its own.
#[derive(Clone, Copy, Default)]
pub struct Plane {
    pub origin: Point,
    pub value: f64,
    pub slope: [f64; 2],
}

impl Plane {
    pub fn constant(value: f64) -> Self {
        Self { value, ..Self::default() }
    }

    /// Zero on the line through both points, and positive on its right as the screen shows it.
    pub fn through(from: Point, to: Point) -> Self {
        Self { origin: from, value: 0.0, slope: [from[1] - to[1], to[0] - from[0]] }
    }

    /// Zero at `at` on an axis, and growing by `sign` a pixel.
    pub fn along(axis: usize, at: f64, sign: f64) -> Self {
        Self { origin: [at; 2], value: 0.0, slope: [0, 1].map(|it| if it == axis { sign } else { 0.0 }) }
    }

    pub fn at(&self, [x, y]: Point) -> f64 {
        self.value + self.slope[0] * (x - self.origin[0]) + self.slope[1] * (y - self.origin[1])
    }

    pub fn times(self, factor: f64) -> Self {
        Self { value: self.value * factor, slope: self.slope.map(|it| it * factor), ..self }
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            value: self.value + other.at(self.origin),
            slope: [0, 1].map(|it| self.slope[it] + other.slope[it]),
            ..self
        }
    }

    /// The most that it changes over a pixel's move along both axes.
    pub fn steepness(&self) -> f64 {
        self.slope[0].abs() + self.slope[1].abs()
    }
}

/// A primitive lies where all its edges are positive.
#[derive(Clone, Copy)]
pub struct Edge {
    pub plane: Plane,
    /// Closer to zero than this, a device may decide either way.
    pub slack: f64,
}

impl Edge {
    /// One that a device may put `pixels` off.
    pub fn new(plane: Plane, pixels: f64) -> Self {
        Self { plane, slack: pixels * plane.steepness() }
    }

    /// Whether the point is inside, and whether that is sure. A point on a top or left edge is inside.
    pub fn admits(&self, point: Point) -> (bool, bool) {
        let (side, [right, down]) = (self.plane.at(point), self.plane.slope);
        let is_top_or_left = right > 0.0 || (right == 0.0 && down >= 0.0);
        (side > 0.0 || (side == 0.0 && is_top_or_left), side.abs() >= self.slack)
    }
}
