//! A parsed SPIR-V module: what it declares, and the passes that rewrite it.

mod module;

pub use module::{callee, id_operand, parse, reachable_functions, string_operand};
