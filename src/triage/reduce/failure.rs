//! What it takes for two failures to be the same.

use std::fmt;

use crate::judge::MismatchKind;
use crate::results::{FaultKind, Outcome, Phase};

#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    WrongValues,
    /// A changed guard byte.
    StrayWrite,
    Fault {
        fault: FaultKind,
        phase: Option<Phase>,
        signal: Option<String>,
    },
    /// A call gave an error, which this names.
    Refusal(String),
}

impl Failure {
    pub fn of(outcome: &Outcome) -> Option<Self> {
        if !outcome.status.is_failure() {
            return None;
        }
        Some(match (outcome.fault, outcome.mismatches.first()) {
            (Some(fault), _) => Self::Fault { fault, phase: outcome.phase, signal: outcome.signal.clone() },
            (None, Some(mismatch)) if mismatch.kind == MismatchKind::StrayWrite => Self::StrayWrite,
            (None, Some(_)) => Self::WrongValues,
            (None, None) => Self::Refusal(outcome.message.lines().next().unwrap_or_default().into()),
        })
    }

    pub fn is_hang(&self) -> bool {
        matches!(self, Self::Fault { fault: FaultKind::Hang, .. })
    }

    /// Whether it can take down other work on a GPU, which would then seem to fail in the same way.
    pub fn spreads(&self) -> bool {
        matches!(self, Self::Fault { fault, .. } if fault.spreads())
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::WrongValues => f.write_str("wrong values"),
            Self::StrayWrite => f.write_str("a write outside a buffer"),
            Self::Refusal(message) => write!(f, "a refused call ({message})"),
            Self::Fault { fault, phase, signal } => {
                f.write_str(signal.as_deref().unwrap_or(match fault {
                    FaultKind::Crash => "a crash",
                    FaultKind::Hang => "a hang",
                    FaultKind::LostDevice => "a lost device",
                    FaultKind::Memory => "a lack of memory",
                }))?;
                phase.map_or(Ok(()), |phase| write!(f, " while {}", phase.activity()))
            }
        }
    }
}
