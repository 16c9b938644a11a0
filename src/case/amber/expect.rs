//! The checks that an expectation of either language comes to.

use super::script::{Buffer, Expectation};
use crate::case::{Problem, ProblemKind};
use crate::plan::{Check, Place};

/// A buffer at the time of an expectation. The snapshot has its bytes as Amber keeps them on the host,
/// `buffer.len` elements of `buffer.element`.
pub struct Seen<'s> {
    pub buffer: &'s Buffer,
    pub snapshot: usize,
}

/// `seen` follows [`Expectation::buffers`].
pub fn checks(_expectation: &Expectation, _seen: &[Seen], place: Place) -> Result<Vec<Check>, Problem> {
    Err(Problem { kind: ProblemKind::Unsupported, ..Problem::new(place, "vkassay does not support this expectation") })
}
