//! Runs variants in worker processes, and keeps the journal of their results.
//!
//! The supervisor neither loads a driver nor compiles a shader. Workers do, and a worker may die at
//! any instruction: it announces each phase first, so that its death costs one variant its result.
//!
//! ```text
//! supervisor ─ Trial ─ Lane ─ Process ══ socket ══ worker ─ Preparer, Engine, judge
//!      └─ events ─► Journal, Tally, reports
//! ```

mod arbiter;
pub mod baseline;
mod bench;
mod clock;
mod consult;
mod device;
mod folder;
mod inspect;
mod journal;
mod lane;
mod listing;
mod look;
mod manifest;
mod merge;
mod pace;
mod process;
mod protocol;
mod record;
mod refusal;
mod replay;
mod results;
pub(crate) mod sampler;
mod shard;
mod sharing;
mod spent;
mod starts;
mod supervisor;
mod sweep;
mod swept;
mod tail;
mod tally;
mod tester;
mod trial;
mod tune;
pub mod user_file;
pub mod worker;

pub use crate::judge::Blame;
pub use bench::{Account, Bench};
pub use device::{DeviceChoice, reference_device};
pub use folder::{is_among, is_replaced_by_run};
pub use inspect::{Inspector, devices};
pub use journal::Journal;
pub use look::{Focus, Lens};
pub use manifest::{Manifest, VARIED_STRESS, date, now, stress_word};
pub use merge::merge;
pub use process::Launcher;
pub use record::{Outcome, Phase, Record, Status, Trouble, Unchecked, difference};
pub use refusal::EarlierRun;
pub use results::Results;
pub use shard::{Shard, case_digest, digest, shader_digest};
pub use spent::{Spent, Time};
pub use starts::Starts;
pub use supervisor::{Event, Schedule, supervise};
pub use swept::{Reach, Swept};
pub use tally::Tally;
pub use tester::{Rig, Tester};
pub use tune::{Ranking, Score, tune};
