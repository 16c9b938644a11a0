//! Finds the output folders of a command line, even of one that cannot be parsed.
//!
//! A command that is refused must still mark the reports that it would have replaced.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;

use super::complain;
use super::config::ProfileArguments;
use crate::os::{self, is_among};
use crate::report::{EarlierRun, inert_line};

#[derive(Default)]
pub(super) struct Destination {
    earlier_runs: Vec<EarlierRun>,
    /// Whatever else the command may read, such as a `failures.csv` that serves as a baseline.
    inputs: Vec<PathBuf>,
}

impl Destination {
    /// Before the command starts. `words` follow the program's name.
    pub fn of(words: impl Iterator<Item = OsString>) -> Self {
        let mut words = words.flat_map(split_flag);
        let command = words.next().unwrap_or_default();
        let Some(command @ ("run" | "sweep" | "fuzz" | "versus" | "merge")) = command.to_str() else {
            return Self::default();
        };

        let (mut out, mut uses_profile, mut inputs) = (None, command != "merge", Vec::new());
        let mut profile = ProfileArguments { profile: None, config: None };
        while let Some(word) = words.next() {
            match word.to_str() {
                Some("--out") => out = words.next().map(PathBuf::from),
                Some("--no-out") => uses_profile = false,
                Some("--profile") => profile.profile = words.next().and_then(|name| name.into_string().ok()),
                Some("--config") => profile.config = words.next().map(PathBuf::from),
                Some("--") => inputs.extend(words.by_ref().map(PathBuf::from)),
                _ => inputs.push(word.into()),
            }
        }
        // A pipe can be read only once, and the command needs it.
        if uses_profile && (profile.file().is_file() || !profile.file().exists()) {
            out = out.or_else(|| profile.out());
            inputs.extend(profile.load().into_iter().flat_map(|options| options.expectation_files()));
        }
        let folders = match (command, out) {
            (_, None) => Vec::new(),
            ("versus", Some(out)) => ["before", "after"].map(|side| out.join(side)).into(),
            // A shard's reports are not the merge's.
            ("merge", Some(out)) if is_among(&out, &inputs) => Vec::new(),
            (_, Some(out)) => vec![out],
        };
        Self { earlier_runs: folders.into_iter().filter_map(EarlierRun::in_folder).collect(), inputs }
    }

    /// After exit status 2 is certain.
    pub fn mark_refused(&self, reason: &str) {
        for run in &self.earlier_runs {
            match run.mark_refused(reason, &self.inputs) {
                Ok(Some(note)) => drop(writeln!(io::stderr(), "note: {}", inert_line(&note))),
                Ok(None) => {}
                Err(error) => complain(&error),
            }
        }
    }
}

/// `--flag=value` as two words.
fn split_flag(word: OsString) -> Vec<OsString> {
    let parts = os::split_once(&word, b'=').filter(|_| word.as_encoded_bytes().starts_with(b"--"));
    parts.map_or_else(|| vec![word.clone()], |parts| parts.map(OsString::from).into())
}
