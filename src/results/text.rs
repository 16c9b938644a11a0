//! Prepares text for people to read, and keeps that of cases and drivers from acting on a terminal.

use std::fmt::Display;

/// For ids, names and anything else that must stay on one line.
pub fn inert_line(text: &str) -> String {
    inert_lines(text).replace(['\n', '\t'], " ")
}

/// As [`inert_line`], and cut to about so many characters.
pub fn clipped(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => inert_line(&text[..end]) + "…",
        None => inert_line(text),
    }
}

/// Drops escape sequences and control characters, apart from newlines and tabs.
pub fn inert_lines(text: &str) -> String {
    let reorders_text = |character| matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_illegal_in_xml = |character| matches!(character, '\u{fffe}' | '\u{ffff}');
    console::strip_ansi_codes(text)
        .chars()
        .filter(|&character| !is_illegal_in_xml(character))
        .filter(|&character| matches!(character, '\n' | '\t') || !(character.is_control() || reorders_text(character)))
        .collect()
}

/// Such as `1 bug` or `2 bugs`.
pub fn counted<N: Display + PartialEq + From<u8>>(count: N, noun: &str) -> String {
    format!("{count} {noun}{}", if count == N::from(1) { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_moves_the_cursor_survives() {
        assert_eq!(inert_lines("a\x1b[2Jb\r\x07\u{202e}\nç"), "ab\nç");
        assert_eq!(inert_line("a\npass b"), "a pass b");
    }
}
