//! Turns a run's results into reports for people and for other tools.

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
mod progress;
mod refusal;
mod stack;
mod sweep;
mod terminal;
mod unchecked;

pub use crate::results::text::{inert_line, inert_lines};
pub use comparison::{Change, Comparison};
pub use diagnostic::{details, diagnostic, evidence};
pub use files::{close_with_reports, write_all};
pub use litmus::{rounded, summary as litmus_summary};
pub use markdown::code as markdown_code;
pub use refusal::EarlierRun;
pub use stack::text as stack_text;
pub use terminal::Terminal;
pub use unchecked::{summary as unchecked_summary, words as unchecked_words};
