//! The TOML case format, which `docs/cases.md` describes.
//!
//! Each subfolder uses only those before it in this list:
//! 1. `syntax`: TOML text to values.
//! 2. `template`: a [`Case`], its variants, and the templates and expressions that each variant fills in.
//! 3. `litmus`: a `[litmus]` table to a job.
//! 4. `build`: a variant to a job.
//! 5. `write`: values to TOML text. Every case that vkassay writes goes through it.

mod build;
pub mod litmus;
mod syntax;
mod template;
mod write;

pub use syntax::Tree;
pub(super) use template::Case;
pub(super) use write::{Keys, is_plain_name, member_path, without_empty_tables};
