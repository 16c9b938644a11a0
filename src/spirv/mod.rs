//! A parsed SPIR-V module: what it declares, and the passes that rewrite it.

pub mod cfg;
pub mod code;
pub mod edit;
mod module;
pub mod passes;

pub use module::{callee, id_operand, literal, parse, raw_instructions, reachable_functions, string_operand};
pub mod reflect;
