//! Puts a run's records into words.

mod diagnostic;
mod picture;
mod terminal;
mod text;

pub use diagnostic::diagnostic;
pub use terminal::Terminal;
pub use text::{inert_line, inert_lines};
