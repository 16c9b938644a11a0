//! The result of one variant: a line of `results.jsonl`.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Signature, Swept};
use crate::case::{Problem, ProblemKind};
use crate::judge::Mismatch;
use crate::oracle::{Blame, Opinion, Remark};
use crate::os::Frame;
use crate::plan::{Evidence, Place};
use crate::spirv::sites::Sites;
use crate::vulkan;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    /// The driver created the pipelines, in a run that executes nothing.
    Compiled,
    Fail,
    Crash,
    Timeout,
    /// Failed, and passed when it was repeated.
    Flake,
    #[default]
    Error,
    Skip,
    /// The baseline expected this very failure.
    Xfail,
    /// The baseline expected a failure.
    Xpass,
}

impl Status {
    /// Without a baseline. Of a finished variant, ask [`Record::unexpected`].
    pub fn is_expected(self) -> bool {
        match self {
            Self::Pass | Self::Compiled | Self::Skip | Self::Xfail => true,
            Self::Fail | Self::Crash | Self::Timeout | Self::Flake | Self::Error | Self::Xpass => false,
        }
    }

    /// Whether the device did all that the run asked of it.
    pub fn is_success(self) -> bool {
        matches!(self, Self::Pass | Self::Compiled)
    }

    /// Of an outcome: whether the variant ran, and went wrong at least once.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Fail | Self::Flake | Self::Crash | Self::Timeout)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// What a worker is doing for a variant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    Prepare,
    Resources,
    Pipelines,
    Execution,
    Cleanup,
    Judge,
    Reference,
}

impl Phase {
    pub fn is_in_driver(self) -> bool {
        match self {
            Self::Resources | Self::Pipelines | Self::Execution | Self::Cleanup => true,
            Self::Prepare | Self::Judge | Self::Reference => false,
        }
    }

    pub fn activity(self) -> &'static str {
        match self {
            Self::Prepare => "reading the case and compiling its shaders",
            Self::Resources => "the driver was creating resources",
            Self::Pipelines => "the driver was creating pipelines",
            Self::Execution => "the driver was executing the steps",
            Self::Cleanup => "the driver was destroying objects",
            Self::Judge => "checking the results",
            Self::Reference => "the reference was interpreting the shaders",
        }
    }
}

impl From<vulkan::Phase> for Phase {
    fn from(phase: vulkan::Phase) -> Self {
        match phase {
            vulkan::Phase::Resources => Self::Resources,
            vulkan::Phase::Pipelines => Self::Pipelines,
            vulkan::Phase::Execution => Self::Execution,
            vulkan::Phase::Cleanup => Self::Cleanup,
        }
    }
}

/// What ended an attempt in the driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    #[serde(rename = "death")]
    Crash,
    Hang,
    LostDevice,
    Memory,
}

impl FaultKind {
    /// Whether it can reach the other processes on the device.
    pub fn spreads(self) -> bool {
        match self {
            Self::Hang | Self::LostDevice | Self::Memory => true,
            Self::Crash => false,
        }
    }
}

/// Of a skip that is treated differently from the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SkipCause {
    /// The validation layers do not know what the case needs. The device may well have it.
    OldLayers,
}

/// A count of scalars.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unchecked {
    pub values: usize,
    /// All that the case asked the reference for.
    pub of: usize,
}

/// The result of one attempt at a variant, with its evidence.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    /// In a record, this is the status before any expectation of the run is applied.
    #[serde(rename = "outcome")]
    pub status: Status,
    pub ms: f64,
    /// The part of `ms` spent in the engine.
    pub driver_ms: f64,
    /// Stands alone: it repeats what a reader needs of `place` and `mismatches`.
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blame: Option<Blame>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skip_cause: Option<SkipCause>,
    /// The device could not run the case's job, and ran its fallback.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub used_fallback: bool,
    /// One line. An error has none: its message says it all.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub blame_reason: String,
    /// What the reference finds wrong with the case, where that can reach a checked result.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Remark>,
    /// How much of what the case asked to compare has no one right value. `notes` say why.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unchecked: Option<Unchecked>,
    /// The reference's other findings, and the values that it left unchecked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mismatches: Vec<Mismatch>,
    /// The name of every check that did not hold, however many of them `mismatches` has room for.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub failed_checks: BTreeSet<String>,
    /// How hard a litmus test looked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub litmus: Option<Box<Evidence>>,
    /// How much a sweep compared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sweep: Option<Swept>,
    /// Of an error, of what vkassay or its compiler lacks, or of the finding that failed a case on the reference.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
    /// In which the worker process died or hung, or a call failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<Phase>,
    #[serde(rename = "trouble", skip_serializing_if = "Option::is_none")]
    pub fault: Option<FaultKind>,
    /// That killed the worker, such as `SIGSEGV`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signal: Option<String>,
    /// The top frames of the thread that crashed or hung, the innermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stack: Vec<Frame>,
    /// The end of what the worker printed during a failure.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub output: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub about: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spec: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bug: Option<String>,
    /// Of a failure: each shader's file and text, cut short if it is long.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub source: Vec<(String, String)>,
    /// For each of `source`: the number that each line has in that file, or 0 if it comes from another.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub source_lines: Vec<Vec<usize>>,
    /// Of a failure, for a baseline's signatures. A record does not keep them.
    #[serde(default, skip_serializing_if = "Sites::is_empty")]
    pub sites: Sites,
    /// Of a failure: a hash of the modules that the driver got.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spirv_digest: Option<String>,
}

impl Outcome {
    pub fn new(status: Status, blame: Option<Blame>, message: impl Into<String>) -> Self {
        Self { status, blame, message: message.into(), ..Self::default() }
    }

    pub fn skip(reason: impl Into<String>) -> Self {
        Self::new(Status::Skip, None, reason)
    }

    /// A wrong value alone does not tell a driver's bug from a compiler's or from a wrong expectation.
    pub fn mismatched(mismatches: Vec<Mismatch>) -> Self {
        let message = mismatches.iter().map(difference).collect::<Vec<_>>().join("\n");
        let failed_checks = mismatches.iter().flat_map(|mismatch| mismatch.checks.clone()).collect();
        Self { mismatches, failed_checks, ..Self::new(Status::Fail, Some(Blame::Unknown), message) }
    }

    /// Of a litmus test that failed. Such a failure is rare by nature, so no later pass speaks against it.
    pub fn forbidden_evidence(&self) -> Option<&Evidence> {
        self.litmus.as_deref().filter(|_| self.status == Status::Fail)
    }

    /// Whether the reference has found something else that explains it. The findings of an `unknown` failure are
    /// freedoms of the driver.
    pub fn may_be_no_driver_bug(&self) -> bool {
        self.is_no_driver_bug() || !self.findings.is_empty()
    }

    pub fn is_no_driver_bug(&self) -> bool {
        matches!(self.blame, Some(Blame::Case | Blame::Compiler))
    }

    /// What the case says about itself, by label.
    pub fn description(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let parts = [("about", Some(self.about.trim())), ("spec", self.spec.as_deref()), ("bug", self.bug.as_deref())];
        parts.into_iter().filter_map(|(label, text)| Some((label, text.filter(|text| !text.is_empty())?)))
    }

    pub fn is_hang(&self) -> bool {
        self.fault == Some(FaultKind::Hang)
    }

    /// It took the machine or the supervisor down, so nothing saw a fault. It must not run again.
    pub fn is_deadly(&self) -> bool {
        self.status == Status::Crash && self.fault.is_none()
    }

    pub fn adopt(&mut self, Opinion { blame, reason, findings, notes }: Opinion) {
        (self.blame, self.blame_reason, self.findings) = (Some(blame), reason, findings);
        self.notes.extend(notes);
    }

    pub fn error(blame: Blame, place: Place, message: &str) -> Self {
        let message = format!("{place}: {message}");
        Self { place: Some(place), ..Self::new(Status::Error, Some(blame), message) }
    }
}

impl From<Problem> for Box<Outcome> {
    fn from(problem: Problem) -> Self {
        Box::new(match problem.kind {
            ProblemKind::Case => Outcome::error(Blame::Case, problem.place, &problem.message),
            ProblemKind::Compiler => Outcome::error(Blame::Compiler, problem.place, &problem.message),
            ProblemKind::Unsupported => Outcome { place: Some(problem.place), ..Outcome::skip(problem.message) },
        })
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    pub id: String,
    pub status: Status,
    /// Whether it makes the run's exit status 1.
    pub unexpected: bool,
    /// The reason that the baseline gives, with its link.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub known: Option<String>,
    /// The baseline's signature that excuses it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signature: Option<Signature>,
    #[serde(flatten)]
    pub outcome: Outcome,
    /// How often it ran, if more than once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runs: Option<u32>,
    /// How many of `runs` did not pass.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failures: Option<u32>,
    /// The variants that must run before it, in the same worker, for it to fail.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<String>,
    /// Of a failure: a hash of its case file's text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub case_digest: Option<String>,
    /// A shell command that runs just this variant again.
    pub rerun: String,
}

impl Record {
    /// Once it has its blame, which a signature must also fit.
    pub fn withdraw_wrong_excuse(&mut self) {
        if self.signature.take_if(|_| !Signature::can_name(&self.outcome)).is_some() {
            (self.status, self.unexpected, self.known) = (self.outcome.status, true, None);
        }
    }

    /// Whether it succeeded where the baseline expects a failure, and that is no news.
    pub fn is_dormant(&self) -> bool {
        self.status.is_success() && self.known.is_some()
    }
}

/// A mismatch in one line.
pub fn difference(mismatch: &Mismatch) -> String {
    let words = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let Mismatch { path, want, got, count, of, .. } = mismatch;
    let extent = if *of > 1 { format!(" (wrong: {count} of {of} elements)") } else { String::new() };
    format!("{path}: expected {}, got {}{extent}", words(want), words(got))
}

pub fn milliseconds(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1000.0
}
