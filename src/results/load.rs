//! Reads an output folder back.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind};
use std::path::Path;

use anyhow::{Context, Result};

use super::folder::RESULTS;
use super::{Manifest, Record, Status, migration};
use crate::case::CaseSource;

const MAX_GENERATED_PASSES: usize = 10_000;

pub struct Results {
    pub manifest: Manifest,
    /// In the order in which they finished.
    pub records: Vec<Record>,
}

impl Results {
    pub fn are_in(folder: &Path) -> bool {
        super::manifest::is_ours(folder)
    }

    pub fn load(folder: &Path) -> Result<Self> {
        Self::read(folder, usize::MAX)
    }

    /// A night of fuzzing has millions of passes, and this keeps only the first. The manifest counts them all.
    pub fn load_abridged(folder: &Path) -> Result<Self> {
        Self::read(folder, MAX_GENERATED_PASSES)
    }

    fn read(folder: &Path, max_generated_passes: usize) -> Result<Self> {
        let load = || -> Result<Self> {
            let (mut manifest, mut records) = (Manifest::load(folder)?, Vec::new());
            let (is_generated, mut counts) = (manifest.source == Some(CaseSource::Generated), BTreeMap::new());
            read_records(folder, |record| {
                let count: &mut usize = counts.entry(record.status).or_default();
                *count += 1;
                let is_plain = !record.unexpected && (record.status.is_success() || record.status == Status::Skip);
                records.extend((!is_generated || !is_plain || *count <= max_generated_passes).then_some(record));
                Ok(())
            })?;
            // A copy of the folder may have been cut short, whatever the run was.
            manifest.complete &= counts.values().sum::<usize>() == manifest.selected;
            manifest.counts = counts;
            manifest.source.get_or_insert_with(|| migration::source(records.first(), manifest.seed));
            Ok(Self { manifest, records })
        };
        load().with_context(|| format!("cannot read the results in {}", folder.display()))
    }
}

/// Leaves out a last line that a kill tore. Returns the length in bytes of the rest.
pub(super) fn read_records(folder: &Path, mut take: impl FnMut(Record) -> Result<()>) -> Result<u64> {
    let mut file = match File::open(folder.join(RESULTS)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(0),
        file => BufReader::new(file.context(RESULTS)?),
    };
    let (mut line, mut length) = (Vec::new(), 0);
    for number in 1_u64.. {
        line.clear();
        file.read_until(b'\n', &mut line).context(RESULTS)?;
        // After a power cut, blocks that never reached the disk read as zeros.
        if !line.ends_with(b"\n") || line.contains(&0) {
            break;
        }
        take(migration::record(serde_json::from_slice(&line).with_context(|| format!("{RESULTS}, line {number}"))?))?;
        length += line.len() as u64;
    }
    Ok(length)
}
