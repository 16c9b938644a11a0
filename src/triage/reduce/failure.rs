//! What it takes for two failures to be the same.

use std::fmt;

use crate::run::{Outcome, Phase, Status, Trouble};

#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    WrongValues,
    /// A changed guard byte.
    StrayWrite,
    Trouble {
        trouble: Trouble,
        phase: Option<Phase>,
        signal: Option<String>,
    },
    /// A call gave an error, which this names.
    Refusal(String),
}

impl Failure {
    pub fn of(outcome: &Outcome) -> Option<Self> {
        if !matches!(outcome.status, Status::Fail | Status::Flake | Status::Crash | Status::Timeout) {
            return None;
        }
        Some(match (outcome.trouble, outcome.mismatches.first()) {
            (Some(trouble), _) => Self::Trouble { trouble, phase: outcome.phase, signal: outcome.signal.clone() },
            (None, Some(mismatch)) if mismatch.is_stray_write() => Self::StrayWrite,
            (None, Some(_)) => Self::WrongValues,
            (None, None) => Self::Refusal(outcome.message.lines().next().unwrap_or_default().into()),
        })
    }

    pub fn is_hang(&self) -> bool {
        matches!(self, Self::Trouble { trouble: Trouble::Hang, .. })
    }

    /// Whether it can take down other work on a GPU, which would then seem to fail in the same way.
    pub fn spreads(&self) -> bool {
        matches!(self, Self::Trouble { trouble, .. } if trouble.spreads())
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::WrongValues => f.write_str("wrong values"),
            Self::StrayWrite => f.write_str("a write outside a buffer"),
            Self::Refusal(message) => write!(f, "a refused call ({message})"),
            Self::Trouble { trouble, phase, signal } => {
                f.write_str(signal.as_deref().unwrap_or(match trouble {
                    Trouble::Death => "a crash",
                    Trouble::Hang => "a hang",
                    Trouble::LostDevice => "a lost device",
                    Trouble::Memory => "a lack of memory",
                }))?;
                phase.map_or(Ok(()), |phase| write!(f, " while {}", phase.activity()))
            }
        }
    }
}
