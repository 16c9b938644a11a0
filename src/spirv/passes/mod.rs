//! Rewrites of a module. Each takes a valid module and leaves one; after an error it is of no use.

mod call;
mod coherent;
mod copy_out;
mod discard;
mod dominance;
mod flag;
mod loops;
mod order;
mod prune;
mod resize;
mod watch;

pub use call::call;
pub use coherent::make_coherent;
pub(super) use discard::is_discard;
pub use discard::{Discard, lower_discard, mark_discards};
pub use dominance::repair_dominance;
pub use loops::{LoopGuard, guard_loops};
pub use order::{Order, Reach, apply_marks};
pub use prune::prune_dead_blocks;
pub use resize::with_workgroup_size;
pub use watch::{WatchRegion, WatchRequest, watch};
