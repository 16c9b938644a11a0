//! `vkassay repro`: the folder that it writes, and that its cases give the original's verdict.

mod command;
#[path = "../common/mod.rs"]
mod common;
mod verdicts;
