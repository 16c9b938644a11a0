//! Why a variant has no job.

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use crate::plan::Place;
use crate::shader::{self, ErrorKind};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{place}: {message}")]
pub struct Problem {
    pub kind: ProblemKind,
    pub place: Place,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ProblemKind {
    /// The case is wrong.
    Case,
    /// The shader compiler panicked, or made invalid SPIR-V.
    Compiler,
    /// The case uses something that vkassay lacks.
    Unsupported,
}

impl Problem {
    pub fn new(place: Place, message: impl Into<String>) -> Self {
        Self { kind: ProblemKind::Case, place, message: message.into() }
    }

    /// The same, as something that vkassay lacks and not as the case's fault.
    pub(super) fn unsupported(self) -> Self {
        Self { kind: ProblemKind::Unsupported, ..self }
    }

    pub(super) fn of_shader(place: Place, error: shader::Error) -> Self {
        let kind = match error.kind {
            ErrorKind::Invalid | ErrorKind::Request | ErrorKind::Constant(_) => ProblemKind::Case,
            ErrorKind::Compiler => ProblemKind::Compiler,
            ErrorKind::Unsupported => ProblemKind::Unsupported,
        };
        Self { kind, place, message: error.message }
    }
}

/// The end of a message about the unknown name `given`: the nearest known one, or else the first few.
pub(super) fn suggestion<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const LISTED: usize = 16;
    let known = Vec::from_iter(IndexSet::<_>::from_iter(known.into_iter().filter(|name| !name.is_empty())));
    let nearest = known.iter().map(|name| (strsim::damerau_levenshtein(given, name), name)).min();
    match nearest {
        None => String::new(),
        Some((distance, name)) if distance <= 1 + given.len() / 4 => format!("; did you mean `{name}`?"),
        Some(_) if known.len() > LISTED => format!("; there are `{}`, …", known[..LISTED].join("`, `")),
        Some(_) => format!("; expected one of `{}`", known.join("`, `")),
    }
}
