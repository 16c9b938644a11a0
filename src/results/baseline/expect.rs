//! The status of a baseline's line.

use std::fmt;

use crate::oracle::Blame;
use crate::results::{Outcome, Status};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Expect {
    /// Exempts an id from a glob.
    Pass,
    Fail,
    Crash,
    Timeout,
    Flake,
    /// Not run.
    Skip,
    /// Run, and skipped for what the device lacks.
    Unsupported,
    /// deqp-runner's `ExpectedFail`, which does not say which it was.
    FailOrCrash,
    /// deqp-runner got no result, so any result is news.
    Missing,
}

/// The first name of each is the one that is written.
const NAMES: &[(&str, Expect)] = &[
    ("Pass", Expect::Pass),
    ("Fail", Expect::Fail),
    ("Crash", Expect::Crash),
    ("Timeout", Expect::Timeout),
    ("Flake", Expect::Flake),
    ("Skip", Expect::Skip),
    ("Unsupported", Expect::Unsupported),
    ("ExpectedFail", Expect::FailOrCrash),
    ("Missing", Expect::Missing),
    ("KnownFlake", Expect::Flake),
    ("Compiled", Expect::Pass),
    ("Warn", Expect::Pass),
    ("UnexpectedPass", Expect::Pass),
    ("UnexpectedImprovement(Pass)", Expect::Pass),
    ("UnexpectedImprovement(Compiled)", Expect::Pass),
    ("UnexpectedImprovement(Warn)", Expect::Pass),
    ("UnexpectedImprovement(Fail)", Expect::Fail),
    ("UnexpectedImprovement(Crash)", Expect::Crash),
    ("UnexpectedImprovement(Timeout)", Expect::Timeout),
    ("UnexpectedImprovement(Skip)", Expect::Unsupported),
];

impl Expect {
    pub fn named(name: &str) -> Option<Self> {
        NAMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|&(_, expect)| expect)
    }

    /// Whether a line with this status can name the checks that fail.
    pub fn takes_checks(self) -> bool {
        matches!(self, Self::Fail | Self::Flake)
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Fail | Self::Crash | Self::Timeout | Self::Flake | Self::FailOrCrash)
    }

    /// What a line must say to expect this outcome. No line can expect a broken case.
    pub fn of(outcome: &Outcome) -> Option<Self> {
        match outcome.status {
            Status::Pass | Status::Compiled | Status::Xpass => Some(Self::Pass),
            Status::Fail | Status::Xfail => Some(Self::Fail),
            Status::Crash => Some(Self::Crash),
            Status::Timeout => Some(Self::Timeout),
            Status::Flake => Some(Self::Flake),
            Status::Skip => Some(Self::Unsupported),
            Status::Error => (outcome.blame == Some(Blame::Compiler)).then_some(Self::Fail),
        }
    }
}

impl fmt::Display for Expect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(NAMES.iter().find(|(_, expect)| expect == self).expect("each has a name").0)
    }
}
