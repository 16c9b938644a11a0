//! Keeps on disk which variants are in flight, so that a resumed run knows what may have killed the last one.
//!
//! The file's first line is the [`History`]. Then each slot has two lines: its variant and its last failure.
//! It overwrites them in place, so the file never grows during a run.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::device_lock::Access;
use crate::case::Variant;
use crate::os;
use crate::results::folder::{IN_FLIGHT, cannot_write, replace};

/// Of a slot's line: `shared`, `alone` or `failed`, and the hash of the id.
const LINE_BYTES: usize = 32;

#[derive(Default, Serialize, Deserialize)]
struct History {
    boot: Option<String>,
    has_rebooted: bool,
    /// How often the supervisor died with something in flight.
    deaths: u32,
    /// By the hash of the id.
    strikes: BTreeMap<u64, Strikes>,
    /// The hashes of ids that failed, perhaps without getting a result.
    failed: BTreeSet<u64>,
}

/// The deaths that one variant was in flight for.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Strikes {
    all: u32,
    alone: u32,
    /// The machine went down while it ran alone.
    fatal: bool,
}

#[derive(Debug, PartialEq)]
pub(super) enum Suspicion {
    Clear,
    /// It must run alone. Holds how often the supervisor has died with it alone.
    Suspect(u32),
    Deadly,
}

impl History {
    /// Takes in the slots' lines, as the last supervisor left them.
    fn strike(&mut self, lines: &str, boot: Option<String>) {
        let has_rebooted = self.boot.is_some() && boot.is_some() && self.boot != boot;
        let mut died = false;
        for (access, hash) in lines.lines().filter_map(|line| line.trim_end().split_once(' ')) {
            let Ok(hash) = u64::from_str_radix(hash, 16) else { continue };
            if access == "failed" {
                self.failed.insert(hash);
                continue;
            }
            let (strikes, was_alone) = (self.strikes.entry(hash).or_default(), access == "alone");
            strikes.all += 1;
            strikes.alone += u32::from(was_alone);
            strikes.fatal |= was_alone && has_rebooted;
            died = true;
        }
        self.deaths += u32::from(died);
        self.has_rebooted |= has_rebooted;
        self.boot = boot;
    }

    fn suspicion(&self, hash: u64) -> Suspicion {
        let Some(&Strikes { all, alone, fatal }) = self.strikes.get(&hash) else { return Suspicion::Clear };
        // Where the supervisor also died without this variant, something else kills it: chance needs ruling out.
        let is_beyond_chance = alone >= 2 || fatal || alone == 1 && all == self.deaths;
        if all >= 2 && is_beyond_chance { Suspicion::Deadly } else { Suspicion::Suspect(alone) }
    }
}

pub struct InFlight {
    folder: PathBuf,
    file: File,
    history: History,
    first_line_bytes: usize,
    /// Whether every start waits for the disk.
    is_durable: bool,
}

impl InFlight {
    /// A software device seldom takes a machine down, so there a start waits for the disk only once one has.
    pub fn open(folder: &Path, slots: usize, is_on_hardware: bool) -> Result<Self> {
        let path = folder.join(IN_FLIGHT);
        let text = match fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            text => Some(text.context(IN_FLIGHT)?),
        };
        let (first, lines) = text.as_deref().and_then(|text| text.split_once('\n')).unzip();
        let mut history: History = first.map(serde_json::from_str).transpose().context(IN_FLIGHT)?.unwrap_or_default();
        history.strike(lines.unwrap_or_default(), os::machine::boot_id());

        // One step, so that a kill here counts no strike twice.
        let first = serde_json::to_string(&history)? + "\n";
        replace(folder, IN_FLIGHT, &(first.clone() + &line("").repeat(2 * slots)))?;
        let (file, is_durable) = (File::options().write(true).open(path)?, is_on_hardware || history.has_rebooted);
        Ok(Self { folder: folder.to_owned(), file, history, first_line_bytes: first.len(), is_durable })
    }

    pub(super) fn suspicion(&self, variant: &Variant) -> Suspicion {
        self.history.suspicion(variant.stable_hash())
    }

    /// Records what a slot is about to run, or that it runs nothing.
    pub(super) fn note(&self, slot: usize, flight: Option<(&Variant, Access)>) -> Result<()> {
        let text = flight.map(|(variant, access)| format!("{access:?} {:x}", variant.stable_hash()).to_lowercase());
        let must_last = flight.is_some_and(|(_, access)| self.is_durable || access == Access::Alone);
        self.overwrite(2 * slot, &text.unwrap_or_default(), must_last)
    }

    pub fn note_failure(&self, slot: usize, variant: &Variant) -> Result<()> {
        self.overwrite(2 * slot + 1, &format!("failed {:x}", variant.stable_hash()), self.is_durable)
    }

    /// Before this supervisor started.
    pub fn has_failed(&self, variant: &Variant) -> bool {
        self.history.failed.contains(&variant.stable_hash())
    }

    fn overwrite(&self, number: usize, text: &str, must_last: bool) -> Result<()> {
        os::write_at(&self.file, line(text).as_bytes(), (self.first_line_bytes + number * LINE_BYTES) as u64)
            .and_then(|()| if must_last { self.file.sync_data() } else { Ok(()) })
            .with_context(|| cannot_write(&self.folder))
    }
}

fn line(text: &str) -> String {
    format!("{text:<width$}\n", width = LINE_BYTES - 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of variant 1, after deaths that are each the slots' lines and the next boot's id.
    fn suspicion(deaths: &[(&str, &str)]) -> Suspicion {
        let mut history = History { boot: Some("a".into()), ..History::default() };
        deaths.iter().for_each(|&(lines, boot)| history.strike(lines, Some(boot.into())));
        history.suspicion(1)
    }

    #[test]
    fn only_a_death_alone_condemns_and_never_the_first() {
        assert_eq!(suspicion(&[("shared 2", "a")]), Suspicion::Clear);
        assert_eq!(suspicion(&[("shared 1\nshared 2", "b"), ("shared 1", "c")]), Suspicion::Suspect(0));
        assert_eq!(suspicion(&[("alone 1", "b")]), Suspicion::Suspect(1));
        assert_eq!(suspicion(&[("shared 1\nshared 2", "a"), ("", "a"), ("alone 1", "a")]), Suspicion::Deadly);
    }

    #[test]
    fn among_other_deaths_it_takes_a_reboot_or_a_second_death_alone() {
        let (other, shared, alone) = (("shared 2", "a"), ("shared 1", "a"), ("alone 1", "a"));
        assert_eq!(suspicion(&[other, shared, alone]), Suspicion::Suspect(1));
        assert_eq!(suspicion(&[other, shared, alone, alone]), Suspicion::Deadly);
        assert_eq!(suspicion(&[other, shared, ("alone 1", "b")]), Suspicion::Deadly);
    }
}
