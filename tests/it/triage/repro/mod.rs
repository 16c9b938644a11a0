//! `vkassay repro`: the folder that it writes, and that its cases give the original's verdict.

mod command;
mod verdicts;
