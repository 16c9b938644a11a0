//! The supervisor: gives variants to workers, and decides when a result can be believed.
//!
//! It neither loads a driver nor compiles a shader.
//!
//! ```text
//! Run ─ supervise ─ Retries ─ WorkerSlot ─ Worker ══ socket ══ the worker process
//!  └─ records ─► Journal, reports
//! ```

mod blame_client;
mod device_lock;
mod in_flight;
mod queue;
mod replay;
mod retry;
mod schedule;
mod session;
mod slot;
mod supervisor;
mod target;
mod tester;
mod tune;

pub use in_flight::InFlight;
pub use schedule::{MAX_JOBS, Schedule};
pub use session::{Run, Settings};
pub use supervisor::{Event, records_of};
pub use target::Target;
pub use tester::{SharedTarget, Tester};
pub use tune::{Ranking, Score, tune};
