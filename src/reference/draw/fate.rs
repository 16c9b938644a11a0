//! Whether something happens to a sample, where a device may decide otherwise.

use crate::reference::Doubt;

#[derive(Clone, Copy)]
pub struct Fate {
    pub happens: bool,
    pub doubt: Doubt,
}

impl Fate {
    pub const fn sure(happens: bool) -> Self {
        Self { happens, doubt: Doubt::NONE }
    }

    pub fn is_possible(self) -> bool {
        self.happens || self.doubt.is_some()
    }

    #[must_use]
    pub fn and(self, other: Self) -> Self {
        match self.is_possible() && other.is_possible() {
            true => Self { happens: self.happens && other.happens, doubt: self.doubt.or(other.doubt) },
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
