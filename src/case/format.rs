//! The kinds of case file, and the one place that tells them apart.

use std::path::Path;

use super::files::Location;
use super::{Instruction, Omit, Prepared, Problem, amber, toml};
use crate::plan::{Job, Place, Plan};

/// Where files differ only in their extension, the first here has the plain id, and the others keep theirs.
pub(super) const EXTENSIONS: [&str; 4] = ["toml", "amber", "vkscript", "vk_shader_test"];

pub(super) fn extension_rank(path: &Path) -> Option<usize> {
    EXTENSIONS.iter().position(|known| path.extension().is_some_and(|found| found.eq_ignore_ascii_case(known)))
}

type Choices<'a> = [(&'a str, &'a str)];

/// What the supervisor knows of a file.
pub(super) struct Outline {
    /// In seconds.
    pub timeout: Option<f64>,
    pub is_litmus: bool,
    /// What each variant adds to the file's id.
    pub suffixes: Vec<String>,
}

pub(super) enum Case {
    Toml(Box<toml::Case>),
    Amber(amber::Case),
}

impl Case {
    /// Compiles nothing.
    pub fn load(location: &Location) -> Result<Self, Problem> {
        Ok(match extension_rank(location.path()) {
            Some(1..) => Self::Amber(amber::Case::load(location)?),
            _ => Self::Toml(Box::new(toml::Case::load(location)?)),
        })
    }

    pub fn outline(&self) -> Result<Outline, Problem> {
        Ok(match self {
            Self::Toml(case) => {
                Outline { timeout: case.timeout, is_litmus: case.is_litmus(), suffixes: case.variants()? }
            }
            Self::Amber(case) => Outline { timeout: case.timeout(), is_litmus: false, suffixes: vec![String::new()] },
        })
    }

    /// Reads all that any variant or its blame may read, for a snapshot. Returns the files that a variant may read.
    pub fn read_ahead(&self) -> Vec<Location> {
        match self {
            Self::Toml(case) => case.read_all(),
            Self::Amber(case) => case.referred_files(),
        }
    }

    pub fn prepare(&self, choices: &Choices, omit: Omit, is_known_valid: bool) -> Result<Prepared, Problem> {
        match self {
            Self::Toml(case) => case.prepare(choices, omit, is_known_valid),
            Self::Amber(case) => case.prepare(),
        }
    }

    pub fn places(&self, choices: &Choices, plan: &Plan, wanted: &[Instruction]) -> Option<Vec<Option<Place>>> {
        match self {
            Self::Toml(case) => case.places(choices, plan, wanted),
            Self::Amber(case) => case.places(wanted),
        }
    }

    pub fn source_lines(&self, choices: &Choices) -> Option<Vec<Vec<usize>>> {
        match self {
            Self::Toml(case) => case.source_lines(choices),
            Self::Amber(case) => case.source_lines(),
        }
    }

    pub fn alternatives(&self, choices: &Choices, plan: &Plan) -> Option<Vec<(String, Job)>> {
        match self {
            Self::Toml(case) => case.alternatives(choices, plan),
            Self::Amber(_) => None,
        }
    }
}
