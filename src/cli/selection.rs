//! The arguments that pick variants.

use anyhow::Result;

use super::options::Options;
use crate::case::{self, Selection, Variant};

#[derive(clap::Args)]
pub(super) struct SelectionArguments {
    /// A case file, a folder of cases, or a glob over built-in ids, such as 'discard/**' [default: the built-in suite]
    select: Vec<String>,
    /// Keep only the variants whose id matches; can be repeated
    #[arg(long, value_name = "GLOB")]
    only: Vec<String>,
    /// Leave out the variants whose id matches; can be repeated
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
}

impl SelectionArguments {
    /// Never gives an empty list.
    pub fn resolve(self, options: &Options) -> Result<(Selection, Vec<Variant>)> {
        let exclude = [options.exclude.clone(), self.exclude].concat();
        let selection = Selection { select: self.select, only: self.only, exclude };
        let variants = case::select(&selection)?;
        Ok((selection, variants))
    }
}
