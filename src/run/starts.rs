//! Keeps on disk which variants are in flight, so that a resumed run knows what the last one died of.
//!
//! The file's first line is the [`Past`]. Then each lane has two lines, for its flight and its last failure.
//! It overwrites them in place, so the file never grows during a run.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::folder::{STARTS, cannot_write, replace};
use super::sharing::Access;
use crate::case::Variant;

/// Of a lane's line: `shared`, `alone` or `failed`, and the hash of the id.
const LINE_BYTES: usize = 32;

#[derive(Default, Serialize, Deserialize)]
struct Past {
    boot: Option<String>,
    has_rebooted: bool,
    /// How often the supervisor died with something in flight.
    deaths: u32,
    /// By the hash of the id.
    strikes: BTreeMap<u64, Strikes>,
    /// The hashes of ids that failed, perhaps without getting a result.
    #[serde(default)]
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
pub(super) enum Standing {
    Clear,
    /// It must run alone. Holds how often the supervisor has died with it alone.
    Suspect(u32),
    Deadly,
}

impl Past {
    /// Takes in the lanes' lines, as the last supervisor left them.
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

    fn standing(&self, hash: u64) -> Standing {
        let Some(&Strikes { all, alone, fatal }) = self.strikes.get(&hash) else { return Standing::Clear };
        // Where the supervisor also died without this variant, something else kills it: chance needs ruling out.
        let is_beyond_chance = alone >= 2 || fatal || alone == 1 && all == self.deaths;
        if all >= 2 && is_beyond_chance { Standing::Deadly } else { Standing::Suspect(alone) }
    }
}

pub struct Starts {
    folder: PathBuf,
    file: File,
    past: Past,
    first_line_bytes: usize,
    /// Whether every start waits for the disk.
    is_durable: bool,
}

impl Starts {
    /// A software device seldom takes a machine down, so there a start waits for the disk only once one has.
    pub(super) fn open(folder: &Path, lanes: usize, is_hardware: bool) -> Result<Self> {
        let path = folder.join(STARTS);
        let text = match fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            text => Some(text.context(STARTS)?),
        };
        let (first, lines) = text.as_deref().and_then(|text| text.split_once('\n')).unzip();
        let mut past: Past = first.map(serde_json::from_str).transpose().context(STARTS)?.unwrap_or_default();
        past.strike(lines.unwrap_or_default(), fs::read_to_string("/proc/sys/kernel/random/boot_id").ok());

        // One step, so that a kill here counts no strike twice.
        let first = serde_json::to_string(&past)? + "\n";
        replace(folder, STARTS, &(first.clone() + &line("").repeat(2 * lanes)))?;
        let (file, is_durable) = (File::options().write(true).open(path)?, is_hardware || past.has_rebooted);
        Ok(Self { folder: folder.to_owned(), file, past, first_line_bytes: first.len(), is_durable })
    }

    pub(super) fn standing(&self, variant: &Variant) -> Standing {
        self.past.standing(variant.stable_hash())
    }

    /// Records what a lane is about to run, or that it runs nothing.
    pub(super) fn note(&self, lane: usize, flight: Option<(&Variant, Access)>) -> Result<()> {
        let text = flight.map(|(variant, access)| format!("{access:?} {:x}", variant.stable_hash()).to_lowercase());
        let must_last = flight.is_some_and(|(_, access)| self.is_durable || access == Access::Alone);
        self.overwrite(2 * lane, &text.unwrap_or_default(), must_last)
    }

    pub(super) fn note_failure(&self, lane: usize, variant: &Variant) -> Result<()> {
        self.overwrite(2 * lane + 1, &format!("failed {:x}", variant.stable_hash()), self.is_durable)
    }

    /// Before this supervisor started.
    pub(super) fn has_failed(&self, variant: &Variant) -> bool {
        self.past.failed.contains(&variant.stable_hash())
    }

    fn overwrite(&self, number: usize, text: &str, must_last: bool) -> Result<()> {
        self.file
            .write_all_at(line(text).as_bytes(), (self.first_line_bytes + number * LINE_BYTES) as u64)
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

    /// Of variant 1, after deaths that are each the lanes' lines and the next boot's id.
    fn standing(deaths: &[(&str, &str)]) -> Standing {
        let mut past = Past { boot: Some("a".into()), ..Past::default() };
        deaths.iter().for_each(|&(lines, boot)| past.strike(lines, Some(boot.into())));
        past.standing(1)
    }

    #[test]
    fn only_a_death_alone_condemns_and_never_the_first() {
        assert_eq!(standing(&[("shared 2", "a")]), Standing::Clear);
        assert_eq!(standing(&[("shared 1\nshared 2", "b"), ("shared 1", "c")]), Standing::Suspect(0));
        assert_eq!(standing(&[("alone 1", "b")]), Standing::Suspect(1));
        assert_eq!(standing(&[("shared 1\nshared 2", "a"), ("", "a"), ("alone 1", "a")]), Standing::Deadly);
    }

    #[test]
    fn among_other_deaths_it_takes_a_reboot_or_a_second_death_alone() {
        let (other, shared, alone) = (("shared 2", "a"), ("shared 1", "a"), ("alone 1", "a"));
        assert_eq!(standing(&[other, shared, alone]), Standing::Suspect(1));
        assert_eq!(standing(&[other, shared, alone, alone]), Standing::Deadly);
        assert_eq!(standing(&[other, shared, ("alone 1", "b")]), Standing::Deadly);
    }
}
