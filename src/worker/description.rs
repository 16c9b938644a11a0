//! What a failure's record says of its case. A worker that crashed or hung cannot say it, so another is asked.

use serde::{Deserialize, Serialize};

use super::{Answer, Query};
use crate::case::{Omit, Prepared, Preparer, Variant};
use crate::results::Outcome;
use crate::spirv::sites::{self, Sites};

/// Of shader text in one record.
const MAX_SOURCE_BYTES: usize = 16 * 1024;

#[derive(Serialize, Deserialize)]
pub struct DescriptionQuery;

impl Query for DescriptionQuery {
    const NAME: &str = "description";
    type Reply = Description;

    fn answer(self, preparer: &mut Preparer, variant: &Variant) -> Answer<Description> {
        let prepared = preparer.prepare_omitting(variant, Omit::ChecksAndInputs)?;
        Ok(Description::new(prepared, preparer.source_lines(variant)))
    }
}

/// These are the fields of [`Outcome`].
#[derive(Serialize, Deserialize)]
pub struct Description {
    about: String,
    spec: Option<String>,
    bug: Option<String>,
    source: Vec<(String, String)>,
    source_lines: Vec<Vec<usize>>,
    sites: Sites,
}

impl Description {
    pub(super) fn new(Prepared { job, about, spec, bug, sources, .. }: Prepared, lines: Vec<Vec<usize>>) -> Self {
        let (mut source, mut source_lines) = (sources, lines);
        let share = MAX_SOURCE_BYTES / source.len().max(1);
        for (index, (_, text)) in source.iter_mut().enumerate().filter(|(_, (_, text))| text.len() > share) {
            text.truncate(text.floor_char_boundary(share));
            source_lines.get_mut(index).into_iter().for_each(|lines| lines.truncate(text.lines().count()));
            text.push_str("\n…");
        }
        Self { about, spec, bug, source, source_lines, sites: sites::of_plan(&job.plan) }
    }

    pub fn added_to(self, outcome: Outcome) -> Outcome {
        let Self { about, spec, bug, source, source_lines, sites } = self;
        Outcome { about, spec, bug, source, source_lines, sites, ..outcome }
    }
}
