//! Lets a shader say `enable subgroups;`. WGSL requires it; naga has the operations but refuses the directive.

use std::ops::Range;

/// `text` with the extension that is named at `span` blanked out, if that is `subgroups`. Every
/// other byte keeps its place, so spans stay true.
pub(super) fn without_directive(text: &str, span: Range<usize>) -> Option<String> {
    text.get(span.clone()).filter(|&name| name == "subgroups")?;
    let before = text[..span.start].trim_end();
    let after = text[span.end..].trim_start();
    let next = after.strip_prefix(',').unwrap_or(after).trim_start();
    let blank = match (before.strip_suffix(','), next.strip_prefix(';')) {
        (Some(earlier), _) => earlier.len()..span.end,
        (None, None) => span.start..text.len() - next.len(),
        (None, Some(rest)) => before.strip_suffix("enable")?.len()..text.len() - rest.len(),
    };
    Some([&text[..blank.start], &" ".repeat(blank.len()), &text[blank.end..]].concat())
}
