//! What the judge says of a readback, as data that reports turn into text.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Cell;
use crate::plan::Place;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Verdict {
    Pass,
    /// Never empty.
    Fail(Vec<Mismatch>),
}

impl Verdict {
    pub fn into_mismatches(self) -> Vec<Mismatch> {
        match self {
            Self::Pass => Vec::new(),
            Self::Fail(mismatches) => mismatches,
        }
    }
}

/// One check that failed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mismatch {
    #[serde(default, skip_serializing_if = "MismatchKind::is_value")]
    pub kind: MismatchKind,
    /// The typed path of the first wrong scalar, with the owner and index of its copy.
    pub path: String,
    /// Where that scalar starts in its buffer or image, in bits. `None` if no single scalar is at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bit_offset: Option<usize>,
    /// If two resources are compared: that scalar's value in the other one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub other: Option<f64>,
    /// A number where JSON can hold it, else words.
    pub want: Value,
    pub got: Value,
    /// Every wrong element, in all copies: it tells one stray write from a buffer never written.
    pub count: usize,
    pub of: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub picture: Option<Picture>,
    /// The name of its check. The last mismatch of a verdict also names the failed checks that the cap left out.
    /// A record has them all in `failed_checks`.
    #[serde(skip)]
    pub checks: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MismatchKind {
    /// The readback breaks a rule of the case.
    #[default]
    Value,
    /// A guard byte beside a buffer has changed.
    StrayWrite,
    /// The validation layers reported an error.
    Validation,
}

impl MismatchKind {
    fn is_value(&self) -> bool {
        *self == Self::Value
    }
}

impl Mismatch {
    /// Of a single value.
    pub fn new(path: impl Into<String>, want: impl Into<Value>, got: impl Into<Value>) -> Self {
        let (path, want, got) = (path.into(), want.into(), got.into());
        Self { path, want, got, count: 1, of: 1, ..Self::default() }
    }

    /// Whether this is the scalar that it names, in a check at its place.
    pub fn is_at(&self, cell: Cell) -> bool {
        self.bit_offset == Some(cell.bit_offset())
    }

    pub fn of_check(self, name: &str) -> Self {
        Self { checks: vec![name.to_owned()], ..self }
    }
}

/// The texels around the first wrong one. `x` and `y` are those of the top left.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Picture {
    pub x: usize,
    pub y: usize,
    pub rows: Vec<Vec<Pixel>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pixel {
    pub want: String,
    pub got: String,
    pub wrong: bool,
}
