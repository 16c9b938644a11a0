//! What it takes for two failures to be the same.

use std::fmt;

use crate::judge::MismatchKind;
use crate::os::{Frame, crash_site};
use crate::results::text::inert_line;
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
        /// Of a crash: the driver's instruction. `None` allows any.
        site: Option<Box<Frame>>,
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
            (Some(fault), _) => {
                // A hang is sampled anywhere in its loop.
                let site = crash_site(&outcome.stack).filter(|_| fault == FaultKind::Crash).cloned().map(Box::new);
                Self::Fault { fault, phase: outcome.phase, signal: outcome.signal.clone(), site }
            }
            (None, Some(mismatch)) if mismatch.kind == MismatchKind::StrayWrite => Self::StrayWrite,
            (None, Some(_)) => Self::WrongValues,
            (None, None) => Self::Refusal(outcome.message.lines().next().unwrap_or_default().into()),
        })
    }

    pub fn is_shown_by(&self, outcome: &Outcome) -> bool {
        Self::of(outcome).is_some_and(|other| *self == other || *self == other.anywhere())
    }

    pub fn has_site(&self) -> bool {
        matches!(self, Self::Fault { site: Some(_), .. })
    }

    pub fn anywhere(mut self) -> Self {
        if let Self::Fault { site, .. } = &mut self {
            *site = None;
        }
        self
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
            Self::Fault { fault, phase, signal, site } => {
                f.write_str(signal.as_deref().unwrap_or(match fault {
                    FaultKind::Crash => "a crash",
                    FaultKind::Hang => "a hang",
                    FaultKind::LostDevice => "a lost device",
                    FaultKind::Memory => "a lack of memory",
                }))?;
                site.iter().try_for_each(|site| write!(f, " at {}", inert_line(&site.to_string())))?;
                phase.map_or(Ok(()), |phase| write!(f, " while {}", phase.activity()))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::os::{Code, MAX_FRAMES};
    use crate::results::Status;

    fn frame(library: &str, offset: u64, symbol: &str) -> Frame {
        let symbol = Some(symbol.into());
        Frame::Library(Code { library: library.into(), offset, function: None, symbol, build_id: None })
    }

    /// Whether the same failure is seen in two stacks that differ in one offset.
    fn is_same(fault: FaultKind, stack: impl Fn(Frame) -> Vec<Frame>) -> bool {
        let [one, other] = [1, 2].map(|offset| {
            let stack = stack(frame("libdriver.so", offset, "lower"));
            Outcome { status: Status::Crash, fault: Some(fault), stack, ..Outcome::default() }
        });
        Failure::of(&one).unwrap().is_shown_by(&other)
    }

    #[test]
    fn the_drivers_top_frame_tells_crashes_apart_unless_it_is_chance() {
        let (runtime, pass) = (|symbol| frame("libc.so.6", 0, symbol), || frame("libdriver.so", 9, "pass"));
        assert!(!is_same(FaultKind::Crash, |top| vec![top, pass()]));
        assert!(!is_same(FaultKind::Crash, |top| vec![runtime("abort"), top]));
        assert!(!is_same(FaultKind::Crash, |top| vec![Frame::Wild, top]));
        assert!(is_same(FaultKind::Crash, |caller| vec![pass(), caller]));
        assert!(is_same(FaultKind::Crash, |top| vec![runtime("abort"), runtime("cfree"), top]));
        assert!(is_same(FaultKind::Crash, |top| [vec![top], vec![pass(); MAX_FRAMES - 1]].concat()));
        assert!(is_same(FaultKind::Hang, |top| vec![top]));
    }
}
