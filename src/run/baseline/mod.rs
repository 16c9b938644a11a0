//! What a run expects of each variant.

use super::{Outcome, Status};

#[derive(Default)]
pub struct Baseline {}

pub struct Judgement {
    pub status: Status,
    pub unexpected: bool,
    /// The reason that the baseline gives.
    pub known: Option<String>,
}

impl Baseline {
    /// Takes the whole outcome, since an error's blame and a skip's reason count too.
    pub fn judge(&self, _id: &str, outcome: &Outcome) -> Judgement {
        let status = outcome.status;
        Judgement { status, unexpected: !matches!(status, Status::Pass | Status::Skip), known: None }
    }

    /// Why this variant must not be run.
    pub fn skips(&self, _id: &str) -> Option<String> {
        None
    }
}
