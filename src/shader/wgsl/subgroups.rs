//! Lets a shader say `enable subgroups;`. WGSL requires it; naga has the operations but refuses the directive.

use std::ops::Range;

use crate::shader::lexer;

/// `text` with the extension that is named at `span` blanked out, if that is `subgroups`. Every
/// other byte keeps its place, so spans stay true.
pub(super) fn without_directive(text: &str, span: Range<usize>) -> Option<String> {
    let tokens: Vec<_> = lexer::scan(text).collect();
    let at = tokens.iter().position(|token| token.range() == span && token.text == "subgroups")?;
    let before = tokens.get(at.checked_sub(1)?)?;
    let next = tokens[at + 1..].iter().find(|token| token.text != ",")?;
    let blank = match (before.text, next.text) {
        (",", _) => before.start..span.end,
        ("enable", ";") => before.start..next.range().end,
        ("enable", _) => span.start..next.start,
        _ => return None,
    };
    Some([&text[..blank.start], &" ".repeat(blank.len()), &text[blank.end..]].concat())
}
