//! The comparisons that Amber's scripts make.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Wanted;

/// Each scalar stands in `relation` to its wanted value.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Probe {
    pub wanted: Wanted,
    pub relation: Relation,
    /// What counts as equal, for each scalar of an element in turn. With none, only the same number does.
    pub margins: Vec<Option<Margin>>,
    /// The first three scalars are in sRGB's encoding, and the wanted values are linear.
    pub is_srgb: bool,
}

impl Probe {
    pub fn margin(&self, member: usize) -> Option<Margin> {
        member.checked_rem(self.margins.len()).and_then(|at| self.margins[at])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Relation {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Relation {
    /// What goes before the wanted value.
    pub fn words(self) -> &'static str {
        match self {
            Self::Equal => "",
            Self::Unequal => "anything but ",
            Self::Less => "less than ",
            Self::AtMost => "at most ",
            Self::Greater => "more than ",
            Self::AtLeast => "at least ",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Margin {
    Absolute(f64),
    PercentOfWanted(f64),
    /// Amber takes a colour's percentage of the texel, not of the expected value.
    PercentOfGot(f64),
}

impl fmt::Display for Margin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absolute(distance) => write!(f, "{distance:?}"),
            Self::PercentOfWanted(percent) | Self::PercentOfGot(percent) => write!(f, "{percent:?}%"),
        }
    }
}

/// The view is like the same view of another snapshot.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comparison {
    pub snapshot: usize,
    /// Of the other resource.
    pub name: String,
    pub measure: Measure,
}

/// The last two take a normalised channel as its integer code.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Measure {
    /// Every byte is the same, the padding of each element included.
    Bytes,
    /// The root of the mean squared difference of the scalars is at most this.
    RootMeanSquare(f64),
    /// For each 8-bit channel, the earth mover's distance between the histograms is at most this share of 256.
    Histogram(f64),
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.measure {
            Measure::Bytes => write!(f, "the bytes of {}", self.name),
            Measure::RootMeanSquare(most) => write!(f, "a root mean square error of at most {most} from {}", self.name),
            Measure::Histogram(most) => write!(f, "histograms at most {most} from those of {}", self.name),
        }
    }
}
