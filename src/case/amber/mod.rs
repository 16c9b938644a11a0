//! AmberScript and VkScript: either is parsed to a [`Script`], which is lowered to a job.

mod element;
mod expect;
mod script;
mod tokens;

use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;

use super::files::{Location, Text};
use super::{Instruction, Prepared, Problem};
use crate::plan::Place;
use script::Script;
use tokens::Tokens;

pub(super) struct Case {
    location: Location,
    file: Rc<Text>,
}

impl Case {
    pub fn load(location: &Location) -> Result<Self, Problem> {
        Ok(Self { location: location.clone(), file: Rc::new(location.read_text()?) })
    }

    /// In seconds. A file's own fence timeout counts only where it asks for more than Amber's default,
    /// since ours covers compiling too. Parsing would fill every buffer, which is no work for the supervisor.
    pub fn timeout(&self) -> Option<f64> {
        const AMBER_DEFAULT: f64 = 10.0;
        static SETTING: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?m)^[ \t]*(?:SET[ \t]+ENGINE_DATA[ \t]+fence_timeout_ms|fence_timeout)[ \t]+([0-9]+)")
                .expect("the pattern is valid")
        });
        let milliseconds: u32 = SETTING.captures_iter(&self.file.text).last()?[1].parse().ok()?;
        Some(f64::from(milliseconds) / 1000.0).filter(|&seconds| seconds > AMBER_DEFAULT)
    }

    /// The first line tells the language, whatever the file is called.
    fn parse(&self) -> Result<Script, Problem> {
        if self.file.text.starts_with("#!amber") {
            Err(Tokens::new(&self.file).unsupported("AmberScript"))
        } else {
            Err(Tokens::new(&self.file).unsupported("VkScript"))
        }
    }

    pub fn prepare(&self) -> Result<Prepared, Problem> {
        self.parse()?;
        Err(Tokens::new(&self.file).unsupported("running scripts"))
    }

    pub fn places(&self, _wanted: &[Instruction]) -> Option<Vec<Option<Place>>> {
        None
    }
}
