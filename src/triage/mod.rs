//! From a failure to a small bug report.

pub mod reduce;
pub mod repro;
