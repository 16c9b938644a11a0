//! How a failure looks from outside, without what differs from one variant or run to the next.

use std::sync::LazyLock;

use indexmap::IndexSet;
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::judge::MismatchKind;
use crate::os::{Frame, crash_site};
use crate::results::text::clipped;
use crate::results::{FaultKind, Outcome, Phase, Status};

/// Fewer would join the callers of one helper. More would split a bug by the path that reached it.
const TOP_FRAMES: usize = 3;
const LINE_CHARACTERS: usize = 300;
const CREATION: &str = "pipeline creation";

/// The more severe come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    Crash,
    LostDevice,
    Hang,
    Memory,
    StrayWrite,
    Refusal,
    Wrong,
    /// The validation layers reported an error.
    Invalid,
}

const NAMES: [(FailureKind, &str); 8] = [
    (FailureKind::Crash, "crash"),
    (FailureKind::LostDevice, "lost_device"),
    (FailureKind::Hang, "hang"),
    (FailureKind::Memory, "memory"),
    (FailureKind::StrayWrite, "stray_write"),
    (FailureKind::Refusal, "refusal"),
    (FailureKind::Wrong, "wrong"),
    (FailureKind::Invalid, "invalid"),
];

impl FailureKind {
    pub fn of(outcome: &Outcome) -> Option<Self> {
        let has = |kind| outcome.mismatches.iter().any(|mismatch| mismatch.kind == kind);
        outcome.status.is_failure().then(|| match outcome.fault {
            Some(FaultKind::Crash) => Self::Crash,
            Some(FaultKind::LostDevice) => Self::LostDevice,
            Some(FaultKind::Hang) => Self::Hang,
            Some(FaultKind::Memory) => Self::Memory,
            None if outcome.status == Status::Crash => Self::Crash,
            None if has(MismatchKind::Validation) => Self::Invalid,
            None if has(MismatchKind::StrayWrite) => Self::StrayWrite,
            None if outcome.mismatches.is_empty() && outcome.phase.is_some() => Self::Refusal,
            None => Self::Wrong,
        })
    }

    pub fn name(self) -> &'static str {
        NAMES[self as usize].1
    }

    pub fn named(name: &str) -> Option<Self> {
        NAMES.iter().find(|(_, known)| *known == name).map(|&(kind, _)| kind)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fingerprint {
    pub kind: FailureKind,
    pub signal: Option<String>,
    pub phase: Option<Phase>,
    /// The functions at the top of a crash's stack.
    pub frames: Vec<String>,
    /// Of a failed call, or of the layers.
    pub error: String,
    /// Wrong values have none here, since a driver may print a line only once, or for other reasons.
    pub output: String,
}

impl Fingerprint {
    pub fn of(outcome: &Outcome) -> Option<Self> {
        let kind = FailureKind::of(outcome)?;
        let mut plain =
            Self { kind, signal: None, phase: None, frames: Vec::new(), error: String::new(), output: String::new() };
        if matches!(kind, FailureKind::Refusal | FailureKind::Invalid) {
            plain.error = without_numbers(outcome.message.lines().next().unwrap_or_default());
        }
        if matches!(kind, FailureKind::Wrong | FailureKind::StrayWrite | FailureKind::Invalid) {
            return Some(plain);
        }
        // A hang is sampled anywhere in its loop.
        let site = crash_site(&outcome.stack).filter(|_| kind == FailureKind::Crash);
        let from_site = outcome.stack.iter().skip_while(|&frame| Some(frame) != site);
        let functions: IndexSet<_> = from_site.filter(|frame| !frame.is_runtime()).map_while(function).collect();
        // Any other line may be chance, such as a warning that comes once in a process. But an abort has a reason.
        let is_abort = outcome.signal.as_deref() == Some("SIGABRT");
        let output = if is_abort { driver_line(outcome) } else { complaint(&outcome.output) };
        // Where the place is chance, so are the allocator's words about a damaged heap.
        let output = output.filter(|_| kind != FailureKind::Crash || site.is_some() || outcome.stack.is_empty());
        // One compiler serves both kinds of pipeline, and its complaint says where it failed.
        if output.is_some() {
            plain.error = plain
                .error
                .replace("vkCreateComputePipelines", CREATION)
                .replace("vkCreateGraphicsPipelines", CREATION);
        }
        Some(Self {
            signal: outcome.signal.clone(),
            phase: outcome.phase,
            frames: functions.into_iter().take(TOP_FRAMES).collect(),
            output: output.map(|line| without_numbers(&line)).unwrap_or_default(),
            ..plain
        })
    }

    /// Whether it points at one place in the driver. If not, unrelated bugs can share it.
    pub fn is_specific(&self) -> bool {
        match self.kind {
            FailureKind::Invalid => true,
            FailureKind::Crash | FailureKind::Refusal => !self.frames.is_empty() || !self.output.is_empty(),
            _ => false,
        }
    }

    /// Of all but the kind. `None` if there is no more than that.
    pub fn digest(&self) -> Option<String> {
        let Self { signal, phase, frames, error, output, .. } = self;
        let phase = phase.map(|phase| serde_json::json!(phase).to_string());
        let parts =
            Vec::from_iter(signal.iter().chain(&phase).chain(frames).chain([error, output]).map(String::as_str));
        let hash = xxhash_rust::xxh3::xxh3_64(parts.join("\n").as_bytes());
        parts.iter().any(|part| !part.is_empty()).then(|| format!("{:012x}", hash >> 16))
    }
}

/// A symbol stays the same in the next build of the driver. An offset does not. Our own frames end the driver's.
fn function(frame: &Frame) -> Option<String> {
    let code = frame.code().filter(|code| code.library.contains(".so") || code.library.ends_with(".dll"))?;
    Some(code.symbol.clone().unwrap_or_else(|| format!("{}+{:#x}", code.library, code.function.unwrap_or(code.offset))))
}

/// What says most of all that the driver printed: its last complaint, or else its last line.
pub fn driver_line(outcome: &Outcome) -> Option<String> {
    complaint(&outcome.output).or_else(|| outcome.output.lines().rfind(|line| !line.trim().is_empty()).map(one_line))
}

fn complaint(output: &str) -> Option<String> {
    const MAX_LINES: usize = 4;
    static COMPLAINT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("(?i)assert|panicked|error|fatal|unimplemented|unreachable|unsupported|unhandled|invalid")
            .expect("the pattern is valid")
    });
    let lines: Vec<_> = output.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
    // Rust's panics and ACO's errors go on after a colon, and in indented lines.
    let mut messages = lines.chunk_by(|line, next| line.ends_with(':') || next.starts_with([' ', '\t']));
    let message = messages.rfind(|lines| lines.iter().take(MAX_LINES).any(|line| COMPLAINT.is_match(line)))?;
    Some(one_line(&Vec::from_iter(message.iter().take(MAX_LINES).map(|line| line.trim())).join(" ")))
}

/// The folders of a source file would hide the message, and differ between builds.
fn one_line(text: &str) -> String {
    static SOURCE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[\w./+-]*/([\w-]+\.(?:c|cc|cpp|h|hpp|rs))\b").expect("the pattern is valid"));
    clipped(&SOURCE.replace_all(text.trim(), "$1"), LINE_CHARACTERS)
}

/// Addresses, ids, line numbers and thread numbers change while the bug stays.
pub fn without_numbers(text: &str) -> String {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"0[xX][0-9a-fA-F]+|\b[0-9a-fA-F]{8,}\b|-?[0-9]+(\.[0-9]+)?").expect("the pattern is valid")
    });
    NUMBER.replace_all(text, "#").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::os::Code;

    fn crash(functions: &[(&str, u64)], output: &str) -> Fingerprint {
        let frame = |(&(library, function), offset): (&(&str, u64), u64)| {
            Frame::Library(Code {
                library: library.into(),
                offset,
                function: Some(function),
                symbol: None,
                build_id: None,
            })
        };
        let (stack, output) =
            (functions.iter().zip(1000 * functions.len() as u64..).map(frame).collect(), output.into());
        Fingerprint::of(&Outcome {
            status: Status::Crash,
            fault: Some(FaultKind::Crash),
            stack,
            output,
            ..Outcome::default()
        })
        .unwrap()
    }

    #[test]
    fn crashes_differ_by_the_drivers_top_three_functions() {
        let [a, b, c, d] = [1, 2, 3, 4].map(|function| ("libdriver.so", function));
        assert_eq!(crash(&[a, b, c, a], ""), crash(&[("libc.so.6", 9), a, b, b, c, d], ""));
        assert_eq!(crash(&[a, ("vkassay", 1)], ""), crash(&[a, ("vkassay", 2)], ""));
        assert_ne!(crash(&[a, b, c], "").digest(), crash(&[a, b, d], "").digest());
        assert!(crash(&[a], "").is_specific() && !crash(&[], "").is_specific());
    }

    #[test]
    fn one_complaint_is_one_bug_in_both_kinds_of_pipeline() {
        let refusal = |kind, output: &str| {
            let (message, output) = (format!("vkCreate{kind}Pipelines returned VK_ERROR_UNKNOWN"), output.into());
            let outcome = Outcome { status: Status::Fail, message, output, ..Outcome::default() };
            Fingerprint::of(&Outcome { phase: Some(Phase::Pipelines), ..outcome })
        };
        assert_eq!(refusal("Compute", "assertion failed"), refusal("Graphics", "assertion failed"));
        assert_ne!(refusal("Compute", ""), refusal("Graphics", ""));
    }

    #[test]
    fn output_counts_without_its_numbers_and_its_other_lines() {
        let panic = |before, number, what| {
            let note = "note: run with `RUST_BACKTRACE=1`";
            crash(&[], &format!("{before}\nthread ({number}) panicked at ra.rs:{number}:\n{what} 0x{number}f\n{note}"))
        };
        assert_eq!(panic("shader a", 12, "assertion failed"), panic("shader b", 345, "assertion failed"));
        assert_eq!(panic("", 1, "no register").output, "thread (#) panicked at ra.rs:#: no register #");
        assert_ne!(panic("", 1, "no register").digest(), panic("", 1, "no slot").digest());

        let aco =
            crash(&[], "ACO ERROR:\n    In file ../src/aco_validate.cpp:87\n    Wrong register class\nshader done");
        assert_eq!(aco.output, "ACO ERROR: In file aco_validate.cpp:# Wrong register class");
        assert_eq!(crash(&[], "a cache is off"), crash(&[], ""));
    }
}
