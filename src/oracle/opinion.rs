//! What the reference has to say about a failure, as data for records.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::plan::{Job, Place};
use crate::reference::{Finding, FindingKind, Site};

/// Placing and printing more would only bury the first.
const MAX_REMARKS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Blame {
    Driver,
    Compiler,
    Case,
    Unknown,
}

impl fmt::Display for Blame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Opinion {
    pub blame: Blame,
    /// One line.
    pub reason: String,
    /// The findings that can reach a checked result.
    pub findings: Vec<Remark>,
    /// The other findings, in words.
    pub notes: Vec<String>,
}

impl Opinion {
    pub fn new(blame: Blame, reason: impl Into<String>) -> Self {
        Self { blame, reason: reason.into(), findings: Vec::new(), notes: Vec::new() }
    }
}

/// Where a job came from. It is asked only when there is something to explain.
pub trait JobOrigin {
    /// The same source under other lowerings or from other compilers, each with words that follow "with".
    fn alternatives(&mut self, job: &Job) -> Vec<(String, Job)>;
    /// Where each instruction was written.
    fn places(&mut self, job: &Job, sites: &[&Site]) -> Vec<Option<Place>>;
}

/// A finding, placed in the source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remark {
    pub kind: FindingKind,
    /// Stands alone: it ends with the places, or with the instruction where there is no source line.
    pub message: String,
    pub places: Vec<Place>,
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

pub fn remarks(job: &Job, findings: &[Finding], origin: &mut dyn JobOrigin) -> Vec<Remark> {
    let findings = &findings[..findings.len().min(MAX_REMARKS)];
    let sites: Vec<_> = findings.iter().flat_map(|finding| &finding.sites).collect();
    let mut places = if sites.is_empty() { Vec::new() } else { origin.places(job, &sites) }.into_iter();
    let remark = |finding: &Finding| {
        let placed: Vec<_> = finding.sites.iter().map(|site| (site, places.next().flatten())).collect();
        let words = placed.iter().map(|(site, place)| match place {
            Some(place) => place.to_string(),
            None => format!("`{}`, instruction {} of the {} shader", site.text, site.instruction, site.stage),
        });
        let message = match words.collect::<Vec<_>>().join(" and ") {
            at if at.is_empty() => finding.message.clone(),
            at => format!("{} (at {at})", finding.message),
        };
        Remark { kind: finding.kind, message, places: placed.into_iter().filter_map(|(_, place)| place).collect() }
    };
    findings.iter().map(remark).collect()
}

pub(super) fn notes(job: &Job, harmless: &[Finding], origin: &mut dyn JobOrigin) -> Vec<String> {
    remarks(job, harmless, origin).iter().map(|remark| format!("affects no checked result: {remark}")).collect()
}
