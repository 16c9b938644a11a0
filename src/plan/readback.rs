//! The data that an engine returns after it has run a plan.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Readback {
    /// One for each snapshot step, in order.
    pub snapshots: Vec<Vec<u8>>,
    pub stray_writes: Vec<StrayWrite>,
    /// Errors from the validation layers.
    pub validation_errors: Vec<String>,
}

/// Guard bytes that changed beside a buffer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StrayWrite {
    pub buffer: usize,
    /// Of the first changed byte, from the start of the buffer.
    pub offset: i64,
    pub want: u8,
    pub got: u8,
    /// How many bytes changed.
    pub count: usize,
}
