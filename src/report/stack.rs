//! The stack of a crash or a hang, as text.

use indexmap::IndexSet;

use super::inert_line;
use crate::os::Frame;

/// With a label each: the frames, and then the build of each library, without which its offsets mean nothing.
pub(super) fn lines(stack: &[Frame]) -> Vec<(&'static str, String)> {
    let (mut lines, mut number) = (Vec::new(), 0);
    for same in stack.chunk_by(PartialEq::eq) {
        let times = if same.len() > 1 { format!(" ({} times)", same.len()) } else { String::new() };
        lines.push(("stack", inert_line(&format!("#{number:<2} {}{times}", same[0]))));
        number += same.len();
    }
    let libraries = stack.iter().filter(|frame| !frame.is_runtime()).filter_map(Frame::code);
    let builds: IndexSet<_> = libraries.filter_map(|code| Some((&code.library, code.build_id.as_ref()?))).collect();
    lines.extend(builds.iter().map(|(library, id)| ("build id", inert_line(&format!("{library} {id}")))));
    lines
}

pub fn text(stack: &[Frame]) -> String {
    lines(stack).iter().map(|(label, text)| format!("{label}: {text}")).collect::<Vec<_>>().join("\n")
}
