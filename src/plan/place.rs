//! A position in a user's file, with enough of its text to quote.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

/// Generated files have lines of megabytes; a message quotes the part around the position.
const QUOTED_CHARACTERS: usize = 160;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub file: String,
    /// From 1.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
    pub quote: String,
    /// The characters of `quote` to underline.
    pub underline: Range<usize>,
}

impl Place {
    /// The place of the bytes `span` of `text`.
    pub fn new(file: &str, text: &str, span: Range<usize>) -> Self {
        let line = text.as_bytes()[..span.start.min(text.len())].iter().filter(|&&byte| byte == b'\n').count();
        Self::on_line(file, text, span, line + 1)
    }

    /// As [`new`](Self::new), for a caller that already knows the line.
    pub fn on_line(file: &str, text: &str, span: Range<usize>, line: usize) -> Self {
        let start = text.floor_char_boundary(span.start);
        let line_start = text[..start].rfind('\n').map_or(0, |newline| newline + 1);
        let before = text[line_start..start].chars().count();
        let skipped = before.saturating_sub(QUOTED_CHARACTERS / 2);
        let quote: String = text[line_start..]
            .chars()
            .take_while(|&character| character != '\n')
            .skip(skipped)
            .take(QUOTED_CHARACTERS)
            .map(|character| if character.is_control() { ' ' } else { character })
            .collect();
        let from = before - skipped;
        let width = text[start..text.floor_char_boundary(span.end).max(start)].chars().take(QUOTED_CHARACTERS).count();
        let to = (from + width).min(quote.chars().count()).max(from + 1);
        Self { file: file.to_owned(), line, column: before + 1, quote, underline: from..to }
    }

    pub fn start_of(file: &str) -> Self {
        Self::new(file, "", 0..0)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}
