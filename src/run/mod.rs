//! Runs variants in worker processes, and keeps the journal of their results.
//!
//! The supervisor neither loads a driver nor compiles a shader. Workers do, and a worker may die at
//! any instruction: it announces each phase first, so that its death costs one variant its result.
//!
//! ```text
//! supervisor ─ thread ─ Lane ─ Process ══ socket ══ worker ─ Preparer, Engine, judge
//!      └─ events ─► Journal, Tally, reports
//! ```

pub mod baseline;
mod device;
mod inspect;
mod journal;
mod lane;
mod listing;
mod process;
mod protocol;
mod record;
mod results;
mod supervisor;
mod tail;
mod tally;
pub mod worker;

pub use device::DeviceChoice;
pub use inspect::{Inspector, devices};
pub use journal::{Journal, Manifest};
pub use lane::Bench;
pub use process::Launcher;
pub use record::{Blame, Outcome, Phase, Record, Status, difference};
pub use results::Results;
pub use supervisor::{Event, Schedule, supervise};
pub use tally::Tally;
