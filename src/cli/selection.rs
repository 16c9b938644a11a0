//! The arguments that pick variants.

use std::num::NonZeroUsize;
use std::path::Path;

use super::options::Options;
use crate::case::Selection;
use crate::shader::Language;

#[derive(Clone, Default, clap::Args)]
pub(super) struct SelectionArguments {
    /// A case file, a folder of cases, or a glob over built-in ids, such as 'discard/**' [default: the built-in suite]
    pub select: Vec<String>,
    /// Keep only the variants whose id matches; can be repeated, and each must match
    #[arg(long, value_name = "GLOB")]
    only: Vec<String>,
    /// Leave out the variants whose id matches; can be repeated
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Keep at most N variants of each case file: always the same ones, as different from each other as possible
    #[arg(long, value_name = "N")]
    sample: Option<NonZeroUsize>,
    /// One more folder from which cases may read, and where their files are looked for; can be repeated
    #[arg(long, value_name = "DIR")]
    include_dir: Vec<String>,
}

impl SelectionArguments {
    pub fn asked(&self, options: &Options) -> Selection {
        Selection {
            select: self.select.clone(),
            only: self.only.clone(),
            exclude: [&options.exclude[..], &self.exclude].concat(),
            include_dirs: self.include_dir.clone(),
            sample: self.sample.or(options.sample),
            ..Selection::default()
        }
    }

    pub fn names_only_shaders(&self) -> bool {
        let is_shader = |word: &String| Language::of_file(word).is_some() && Path::new(word).is_file();
        !self.select.is_empty() && self.select.iter().all(is_shader)
    }
}
