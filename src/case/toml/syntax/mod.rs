//! Parses TOML text into values.

mod node;
mod tree;

pub use node::{Node, Value};
pub use tree::Tree;
