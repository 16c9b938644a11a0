//! Runs a litmus test on a device, as many short submissions.

mod pace;
mod runner;

pub(super) use runner::run;
pub use runner::{SPAN, resized};
