//! What a line of a baseline can say after its status: `checks=NAME…`, `on-disk` and `compile-only`.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use anyhow::{Result, bail, ensure};

use crate::results::{Outcome, Status};

const CHECKS: &str = "checks=";
const ON_DISK: &str = "on-disk";
pub const COMPILE_ONLY: &str = "compile-only";
const ANY_CHECK: &str = "*";

/// Matches one field.
pub(super) const FIELD_REGEX: &str = r#"checks=[^,#"]*|on-disk|compile-only"#;

#[derive(Clone, Default, PartialEq)]
pub(super) struct Fields {
    pub checks: Checks,
    /// The line is for case files on disk, although it looks like one for the built-in suite.
    pub on_disk: bool,
    /// The line is for compile-only runs, and for no others.
    pub compile_only: bool,
}

/// Those that may fail.
#[derive(Clone, Default, PartialEq)]
pub(super) enum Checks {
    /// Any, until an update records them.
    #[default]
    Unrecorded,
    /// Any, and an update leaves it so.
    Any,
    Only(BTreeSet<String>),
}

impl Checks {
    /// The checks that failed, and were not expected to.
    pub fn exceeded_by(&self, outcome: &Outcome) -> Vec<String> {
        match self {
            Self::Unrecorded | Self::Any => Vec::new(),
            Self::Only(expected) => failed_checks(outcome).difference(expected).cloned().collect(),
        }
    }
}

/// A failure with no wrong value has a name too, so that it and a wrong value do not excuse each other.
/// Empty if the outcome is no failure, or is from a release that named no checks.
pub(super) fn failed_checks(outcome: &Outcome) -> BTreeSet<String> {
    let is_named = !outcome.failed_checks.is_empty() || !outcome.mismatches.is_empty();
    let name = match outcome.status {
        Status::Error => "(compiler)",
        Status::Fail | Status::Flake if is_named => return outcome.failed_checks.clone(),
        Status::Fail | Status::Flake if outcome.phase.is_some() && outcome.fault.is_none() => "(call)",
        Status::Fail if !outcome.blame_reason.is_empty() && outcome.litmus.is_none() => "(finding)",
        _ => return BTreeSet::new(),
    };
    [name.to_owned()].into()
}

/// Each field comes after a comma.
impl FromStr for Fields {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut fields = Self::default();
        for field in text.split(',').skip(1).map(str::trim) {
            let Some(names) = field.strip_prefix(CHECKS) else {
                fields.on_disk |= field == ON_DISK;
                fields.compile_only |= field == COMPILE_ONLY;
                continue;
            };
            ensure!(fields.checks == Checks::Unrecorded, "a line has one `{CHECKS}`, with spaces between the names");
            let names: BTreeSet<_> = names.split_whitespace().map(str::to_owned).collect();
            fields.checks = match names.len() {
                0 => bail!("`{CHECKS}` needs the names of checks, or `{ANY_CHECK}` for any"),
                _ if names.contains(ANY_CHECK) => Checks::Any,
                _ => Checks::Only(names),
            };
        }
        Ok(fields)
    }
}

impl fmt::Display for Fields {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.checks {
            Checks::Unrecorded => {}
            Checks::Any => write!(f, ",{CHECKS}{ANY_CHECK}")?,
            Checks::Only(names) => {
                write!(f, ",{CHECKS}{}", Vec::from_iter(names.iter().map(String::as_str)).join(" "))?
            }
        }
        let marks = [(self.on_disk, ON_DISK), (self.compile_only, COMPILE_ONLY)];
        marks.iter().filter(|(is_set, _)| *is_set).try_for_each(|(_, mark)| write!(f, ",{mark}"))
    }
}
