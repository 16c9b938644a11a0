//! The threads of a litmus test.

pub use super::toml::litmus::*;
