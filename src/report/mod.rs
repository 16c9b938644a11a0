//! Puts a run's records into words.

mod comparison;
mod deqp;
mod diagnostic;
mod files;
mod groups;
mod html;
mod junit;
mod litmus;
mod markdown;
mod overview;
mod picture;
mod sweep;
mod terminal;
mod text;
mod unchecked;

pub use comparison::{Change, Comparison};
pub use diagnostic::{diagnostic, evidence};
pub use files::{FILES, write_all, write_some};
pub use litmus::{rounded, summary as litmus_summary};
pub use markdown::code as markdown_code;
pub use terminal::Terminal;
pub use text::{inert_line, inert_lines};
pub use unchecked::{summary as unchecked_summary, words as unchecked_words};
