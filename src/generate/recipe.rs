//! All that decides a program. It is written as the program's id, so an id is enough to make the program again.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};

use super::kind::Cell;
use crate::spirv::sites::{SitePattern, Trigger};

/// Such as `fuzz/seed=7/program=12/aim=barrier@switch.loop/without=OpKill@loop&break_if`.
#[derive(Clone, Debug, PartialEq)]
pub struct Recipe {
    pub seed: u64,
    pub number: u64,
    /// The program has this statement in this nest.
    pub aim: Option<Cell>,
    /// Each statement that has one of these is left out. The rest of the program stays the same.
    pub without: Vec<SitePattern>,
}

impl Recipe {
    /// The id of the case that every program is a variant of.
    pub const CASE: &str = "fuzz";

    /// Whether it is meant as a program's id. It may still have a mistake.
    pub fn is_meant_by(id: &str) -> bool {
        id.strip_prefix(Self::CASE).is_some_and(|rest| rest.starts_with("/seed="))
    }

    pub fn also_without(&self, more: impl IntoIterator<Item = SitePattern>) -> Self {
        let mut without: Vec<_> = self.without.iter().cloned().chain(more).collect();
        without.sort();
        without.dedup();
        Self { without, ..self.clone() }
    }
}

impl fmt::Display for Recipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/seed={}/program={}", Self::CASE, self.seed, self.number)?;
        self.aim.iter().try_for_each(|aim| write!(f, "/aim={aim}"))?;
        if self.without.is_empty() { Ok(()) } else { write!(f, "/without={}", Trigger(self.without.clone())) }
    }
}

impl FromStr for Recipe {
    type Err = anyhow::Error;

    fn from_str(id: &str) -> Result<Self> {
        const FORM: &str = "a program's id is `fuzz/seed=N/program=N`, and may go on with `/aim=…` and `/without=…`";
        let mut segments = id.split('/').peekable();
        ensure!(segments.next() == Some(Self::CASE), FORM);
        let mut take = |key: &str| Some(&segments.next_if(|segment| segment.starts_with(key))?[key.len()..]);
        let mut number = |key| take(key).and_then(|digits| digits.parse().ok()).context(FORM);
        let (seed, number) = (number("seed=")?, number("program=")?);
        let aim = take("aim=").map(str::parse).transpose()?;
        let Trigger(without) = take("without=").map(str::parse).transpose()?.unwrap_or_default();
        ensure!(segments.next().is_none(), FORM);
        Ok(Self { seed, number, aim, without })
    }
}
