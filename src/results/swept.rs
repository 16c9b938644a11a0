//! How much a swept variant compared.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Swept {
    /// Whether the device ran it.
    pub ran: bool,
    /// Whether the driver crashed or hung, so that nothing was compared after all.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub broke: bool,
    /// The scalars of buffers, images and attachments that the shader changes, and that are compared.
    pub written: usize,
    /// The scalars of private and workgroup variables that are compared.
    #[serde(rename = "probed")]
    pub watched: usize,
    /// The scalars of buffers, images and attachments that have no single correct value.
    pub unchecked: usize,
    /// The translations that it was compared with.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub translations: Vec<String>,
    /// Those that it could not be compared with.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unpaired: Vec<String>,
}

/// What was checked on a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Results,
    Variables,
    Nothing,
    NotComparable,
    Broke,
}

impl Reach {
    pub const ALL: [Self; 5] = [Self::Results, Self::Variables, Self::Nothing, Self::NotComparable, Self::Broke];

    pub fn words(self) -> &'static str {
        match self {
            Self::Results => "wrote something that was compared",
            Self::Variables => "had only private or workgroup variables to compare",
            Self::Nothing => "wrote nothing",
            Self::NotComparable => "wrote nothing that is comparable",
            Self::Broke => "crashed or timed out",
        }
    }
}

impl Swept {
    pub fn reach(&self) -> Reach {
        match self {
            Self { broke: true, .. } => Reach::Broke,
            Self { written: 1.., .. } => Reach::Results,
            Self { unchecked: 1.., .. } => Reach::NotComparable,
            Self { watched: 1.., .. } => Reach::Variables,
            Self { .. } => Reach::Nothing,
        }
    }
}
