//! The little that grouping needs of a result, so that a run can keep it for every variant.

use super::{Fingerprint, Record, Status, driver_line, without_numbers};
use crate::oracle::Blame;
use crate::os::top_frame;

pub struct Brief {
    pub id: String,
    pub status: Status,
    pub unexpected: bool,
    pub blame: Option<Blame>,
    pub clue: Option<Box<Clue>>,
}

/// What the driver itself tells of an unexpected failure.
pub struct Clue {
    /// The same for failures of one cause.
    pub key: String,
    pub text: String,
}

impl Brief {
    pub fn of(record: &Record) -> Self {
        let Record { id, status, unexpected, outcome, .. } = record;
        let clue = unexpected.then_some(outcome).and_then(Fingerprint::of).and_then(|fingerprint| {
            let line = driver_line(outcome);
            if fingerprint.frames.is_empty() {
                return line.map(|text| Clue { key: without_numbers(&text), text });
            }
            let text = line.or_else(|| top_frame(&outcome.stack).map(|frame| format!("at {frame}")))?;
            Some(Clue { key: fingerprint.digest()?, text })
        });
        Self {
            id: id.clone(),
            status: *status,
            unexpected: *unexpected,
            blame: outcome.blame,
            clue: clue.map(Box::new),
        }
    }
}

/// An id without its axis values. A folder may have `=` in its name too, so they are taken off the end.
pub fn case_of(mut id: &str) -> &str {
    while let Some((before, _)) = id.rsplit_once('/').filter(|(_, last)| last.contains('=')) {
        id = before;
    }
    id
}
