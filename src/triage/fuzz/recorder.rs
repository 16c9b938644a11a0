//! Stores the result of each program, and shows the first new failures.

use anyhow::Result;

use crate::generate::Program;
use crate::results::{Journal, Record, Status};

/// Of later failures, a record does not keep the shader's text, and the terminal shows nothing.
const FAILURES_WITH_SOURCE: usize = 50;
const SHOWN_FAILURES: usize = 10;
const REJECTED: &str = "the program never reached the driver, so it says nothing about it";

pub struct Recorder<'a> {
    pub journal: Journal,
    /// Both include those of an earlier process.
    pub failures: usize,
    pub unexpected: usize,
    pub say: &'a dyn Fn(&str),
}

impl Recorder<'_> {
    pub fn programs(&self) -> usize {
        self.journal.manifest.counts.values().sum()
    }

    pub fn store_failure(&mut self, record: &mut Record) -> Result<()> {
        self.failures += 1;
        if self.failures > FAILURES_WITH_SOURCE {
            (record.outcome.source, record.outcome.source_lines) = Default::default();
        }
        self.unexpected += usize::from(record.unexpected);
        if record.unexpected && self.unexpected <= SHOWN_FAILURES {
            let gist = record.outcome.message.lines().next().unwrap_or_default();
            (self.say)(&format!("{}: {} ({gist})", record.status, record.id));
        }
        self.journal.append(record)
    }

    /// Which programs a device can run, or no longer fails, is no bug.
    pub fn store_other(&mut self, mut record: Record) -> Result<()> {
        record.unexpected = false;
        if record.outcome.status == Status::Error {
            record.known = Some(REJECTED.into());
            // `show` cannot print a program that does not compile.
            if self.journal.manifest.counts.get(&Status::Error).is_none_or(|&errors| errors < FAILURES_WITH_SOURCE) {
                record.outcome.source = vec![(record.id.clone(), Program::new(&record.id.parse()?).wgsl())];
            }
        }
        self.journal.append(&record)
    }
}
