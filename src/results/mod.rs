//! The results of a run: what a record and a manifest hold, how a folder stores them, and what a baseline expects.

pub mod baseline;
mod brief;
mod bugs;
mod digest;
pub mod folder;
mod journal;
mod load;
mod manifest;
mod merge;
mod migration;
mod record;
mod shard;
mod signature;
mod swept;
mod tally;
pub mod text;
mod timings;

pub use brief::{Brief, Clue, case_of};
pub use bugs::{Bug, Confidence};
pub use digest::{case_digest, digest, shader_digest};
pub use journal::Journal;
pub use load::Results;
pub use manifest::{Manifest, VARIED_STRESS, date, now, stress_word};
pub use merge::merge;
pub use record::{FaultKind, Outcome, Phase, Record, SkipCause, Status, Unchecked, difference, milliseconds};
pub use shard::Shard;
pub use signature::{FailureKind, Fingerprint, Signature, driver_line, without_numbers};
pub use swept::{Reach, Swept};
pub use tally::Tally;
pub use timings::{Time, Timings};
