//! AmberScript and VkScript: either is parsed to a [`Script`], which is lowered to a job.

mod as_toml;
mod element;
mod expect;
mod fallback;
mod lower;
mod parse;
mod script;
mod standalone;
mod tokens;
mod vkscript;

use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;

use super::files::{Location, Text};
use super::{Instruction, Prepared, Problem, limits};
use crate::plan::Place;
use crate::shader::lines;
use lower::{Lowered, Programs};
use script::Script;

pub(super) struct Case {
    location: Location,
    file: Rc<Text>,
}

impl Case {
    pub fn load(location: &Location) -> Result<Self, Problem> {
        Ok(Self { location: location.clone(), file: Rc::new(location.read_text()?) })
    }

    /// In seconds. A file's own fence timeout counts only where it asks for more than the default of a
    /// run, since ours covers compiling too. Parsing would fill every buffer, which is too slow for the supervisor.
    pub fn timeout(&self) -> Option<f64> {
        const RUN_DEFAULT: f64 = 60.0;
        static SETTING: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?m)^[ \t]*(?:SET[ \t]+ENGINE_DATA[ \t]+fence_timeout_ms|fence_timeout)[ \t]+([0-9]+)")
                .expect("the pattern is valid")
        });
        let milliseconds: u32 = SETTING.captures_iter(&self.file.text).last()?[1].parse().ok()?;
        Some(f64::from(milliseconds) / 1000.0).filter(|&seconds| seconds > RUN_DEFAULT)
    }

    /// The first line tells the language, whatever the file is called.
    fn parse(&self) -> Result<Script, Problem> {
        // The whole of such a script would be one comment, and pass.
        if let Some(at) = self.file.text.trim_end().find('\r').filter(|_| !self.file.text.trim_end().contains('\n')) {
            return Err(Problem::new(self.file.place(at..at + 1), "lines must end in LF or CRLF, not in CR alone"));
        }
        if self.file.text.starts_with("#!amber") {
            parse::parse(&self.file, &self.location)
        } else {
            vkscript::parse(&self.file, &self.location)
        }
    }

    pub fn prepare(&self) -> Result<Prepared, Problem> {
        const NOTES: usize = 8;
        let script = self.parse()?;
        let Lowered { job, mut notes, .. } = lower::lower(&script, &self.file)?;
        notes.sort_by_key(|(span, _)| span.start);
        notes.dedup();
        let placed = notes.into_iter().take(NOTES).map(|(span, note)| format!("{}: {note}", self.file.place(span)));
        let notes = placed.collect();
        let texts = script.shaders.iter().filter_map(|shader| Some((&shader.name, lower::excerpt(&shader.code)?)));
        let sources = texts.map(|(name, excerpt)| (format!("{} ({name})", excerpt.file.name), excerpt.text().into()));
        Ok(Prepared { notes, fallback: fallback::job(&script, &job), ..Prepared::new(job, sources.collect()) })
    }

    pub fn source_lines(&self) -> Option<Vec<Vec<usize>>> {
        let script = self.parse().ok()?;
        Some(script.shaders.iter().filter_map(|shader| Some(lower::excerpt(&shader.code)?.line_numbers())).collect())
    }

    pub fn places(&self, wanted: &[Instruction]) -> Option<Vec<Option<Place>>> {
        let script = self.parse().ok()?;
        let Lowered { job, origins, .. } = lower::lower(&script, &self.file).ok()?;
        let mut lined = Programs::new(&script, &self.file, true);
        let place = |&Instruction { pipeline, stage, ordinal }: &Instruction| {
            let attached = script.pipelines[*origins.get(pipeline)?].shader(stage)?;
            let excerpt = lower::excerpt(&script.shaders[attached.shader].code)?;
            let (_, plain) = job.plan.pipelines[pipeline].programs().into_iter().find(|(found, _)| *found == stage)?;
            let position = lines::position(&plain.words, &lined.compile(Some(attached)).ok()?.program.words, ordinal)?;
            Some(excerpt.place(lines::span(excerpt.text(), position)?))
        };
        Some(wanted.iter().map(place).collect())
    }
}

/// Counts the `bytes` of one more resource in `total`.
fn reserve(total: &mut usize, bytes: usize) -> Result<(), String> {
    *total = total.saturating_add(bytes);
    if bytes > limits::RESOURCE_BYTES {
        Err(format!("this is past the limit of {} MiB for one resource", limits::RESOURCE_BYTES >> 20))
    } else if *total > limits::BYTES_PER_VARIANT {
        Err(format!("this is past the limit of {} MiB for a file's data", limits::BYTES_PER_VARIANT >> 20))
    } else {
        Ok(())
    }
}
