//! Whether something happens to a sample, where a device may decide otherwise.

use crate::reference::Taint;

#[derive(Clone, Copy)]
pub struct Fate {
    pub happens: bool,
    pub taint: Taint,
}

impl Fate {
    pub const fn sure(happens: bool) -> Self {
        Self { happens, taint: Taint::NONE }
    }

    pub fn is_possible(self) -> bool {
        self.happens || self.taint.is_some()
    }

    #[must_use]
    pub fn and(self, other: Self) -> Self {
        match self.is_possible() && other.is_possible() {
            true => Self { happens: self.happens && other.happens, taint: self.taint.or(other.taint) },
            false => Self::sure(false),
        }
    }
}

impl std::ops::Not for Fate {
    type Output = Self;

    fn not(self) -> Self {
        Self { happens: !self.happens, ..self }
    }
}
