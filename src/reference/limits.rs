//! The interpreter's limits. Past the first it reports an endless loop; past the others it gives up.

/// The instructions of one invocation, checked at each turn of a loop.
pub const INVOCATION_BUDGET: u64 = 1 << 24;
/// The instructions of all the invocations of a plan, with other work counted by its cost.
pub const MAX_WORK: u64 = 1 << 30;
/// The scalars of one invocation, or of one workgroup's memory.
pub const MAX_WORDS: usize = 1 << 22;
/// The scalars of all the invocations of one workgroup or subgroup.
pub const MAX_RESIDENT_WORDS: usize = 1 << 25;
/// The accesses and fences that one step keeps for finding races.
pub const MAX_RECORDS: usize = 1 << 23;
