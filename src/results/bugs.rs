//! `bugs.json`: what triage made of a run's failures.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Signature;
use super::folder::{BUGS, replace};
use crate::oracle::Blame;

#[derive(Clone, Serialize, Deserialize)]
pub struct Bug {
    /// From 1, the most important.
    pub rank: usize,
    pub title: String,
    pub signature: Signature,
    pub blame: Blame,
    /// Whether the run's baseline expected every one of its failures.
    pub known: bool,
    /// The line that the driver prints with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// Of its report, from the results folder.
    pub folder: String,
    /// The variant that the report is made from.
    pub example: String,
    /// Of the report's shader. `None` if it is not reduced.
    pub reduced_lines: Option<usize>,
    /// Lines for a baseline.
    pub baseline: String,
    pub ids: Vec<String>,
    pub confidence: BTreeMap<String, Confidence>,
}

/// How sure it is that a failure belongs to its bug.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Confidence {
    /// It was reduced to the bug's trigger, or it has the bug's specific fingerprint.
    Sure,
    /// It has the trigger, and either no other bug's, or a variant like it was reduced to this one.
    Likely,
    /// It has the triggers of several bugs, or it shares only its case with the others.
    Possible,
}

impl Confidence {
    pub fn name(self) -> &'static str {
        match self {
            Self::Sure => "sure",
            Self::Likely => "likely",
            Self::Possible => "possible",
        }
    }
}

impl Bug {
    /// Empty if the run has not been triaged.
    pub fn load_all(folder: &Path) -> Result<Vec<Self>> {
        match fs::read(folder.join(BUGS)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            bytes => serde_json::from_slice(&bytes.context(BUGS)?).context(BUGS),
        }
    }

    pub fn save_all(bugs: &[Self], folder: &Path) -> Result<()> {
        replace(folder, BUGS, &(serde_json::to_string_pretty(bugs)? + "\n"))
    }

    /// Such as `3 sure, 95 likely`.
    pub fn confidence_counts(&self) -> String {
        let mut counts = BTreeMap::<_, usize>::new();
        self.confidence.values().for_each(|&confidence| *counts.entry(confidence).or_default() += 1);
        Vec::from_iter(counts.iter().map(|(confidence, count)| format!("{count} {}", confidence.name()))).join(", ")
    }
}
