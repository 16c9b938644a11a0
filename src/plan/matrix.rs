//! Names the shapes of cooperative matrices as features, alike for shaders and devices.

use super::Scalar;

/// Of subgroup scope.
#[derive(Clone, Copy)]
pub struct Matrix {
    pub scalar: Scalar,
    pub rows: u32,
    pub columns: u32,
    /// SPIR-V's "Use": 0 for the left factor, 1 for the right, 2 for the accumulator.
    pub role: u32,
}

impl Matrix {
    /// What each of these features' names starts with.
    pub const PREFIX: &str = "cooperative matrix ";

    fn shape(self) -> String {
        format!("{}x{} {}", self.rows, self.columns, self.scalar)
    }

    pub fn feature(self) -> String {
        let role = ["left factors", "right factors"].get(self.role as usize).unwrap_or(&"accumulators");
        format!("{}{role} of {}", Self::PREFIX, self.shape())
    }

    pub fn product_feature(matrices: [Self; 4], saturates: bool) -> String {
        let [left, right, added, result] = matrices.map(Self::shape);
        let saturating = if saturates { ", saturating" } else { "" };
        format!("{}products {left} * {right} + {added} = {result}{saturating}", Self::PREFIX)
    }
}
