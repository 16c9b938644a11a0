//! A parsed SPIR-V module: what it declares, and the passes that rewrite it.

pub mod cfg;
pub mod code;
pub mod edit;
mod module;
pub mod passes;
pub mod reflect;
pub mod sites;

pub use module::{
    BYTES_PER_WORD, callee, id_operand, index_by_id, literal, parse, raw_instructions, reachable_functions,
    string_operand,
};
