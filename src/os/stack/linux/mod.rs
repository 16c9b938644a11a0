//! Stacks on Linux, without ptrace, which containers often forbid.
//!
//! The child only copies a thread's registers, its stack and the memory map to a file, in a signal handler. The
//! parent unwinds that copy after the child is dead. An unwinder in the child would follow the pointers of a broken
//! process, and could crash again or wait for a lock.

#![allow(unsafe_code)]

mod busy;
mod handler;
mod library;
mod recorder;
mod registers;
mod snapshot;
mod threads;
mod unwind;

pub use recorder::{Recorder, record_for_parent};
