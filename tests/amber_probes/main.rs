//! What each form of `EXPECT` and `probe` accepts, and VkScript's commands.
//!
//! With `VKASSAY_TEST_AMBER` set to Amber's program, each verdict that we share with Amber is asked of it too.

#[path = "../common/mod.rs"]
mod common;
mod errors;
mod expect;
mod khronos;
mod mismatches;
mod vkscript;

use common::{Scratch, text};

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Pass,
    Fail,
    /// Amber fails it, or cannot run it.
    OurPass,
    /// Amber passes it, or cannot run it.
    OurFail,
}

/// Runs the scripts on lavapipe, and returns the folder with their results, named `0`, `1` and so on.
fn run(scripts: impl IntoIterator<Item = String>, options: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    for (index, script) in scripts.into_iter().enumerate() {
        scratch.write(&format!("scripts/{index}.amber"), script);
    }
    scratch.run(&[&["scripts"], options].concat());
    scratch
}

/// Each line takes the place of `…` in `frame`.
#[track_caller]
fn assert_verdicts(frame: &str, lines: &[(Verdict, &str)]) {
    let scratch = run(lines.iter().map(|(_, line)| frame.replace('…', line)), &[]);
    let mut wrong = Vec::new();
    for (index, &(verdict, line)) in lines.iter().enumerate() {
        let record = scratch.record(&index.to_string());
        let passes = matches!(verdict, Verdict::Pass | Verdict::OurPass);
        if text(&record["status"]) != if passes { "pass" } else { "fail" } {
            wrong.push(format!("{line}\n  is {}: {}", record["status"], record["message"]));
        }
        let is_shared = matches!(verdict, Verdict::Pass | Verdict::Fail);
        if is_shared && amber_passes(&scratch, &format!("scripts/{index}.amber"), "spv1.0") == Some(!passes) {
            wrong.push(format!("{line}\n  has the other verdict in Amber"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn amber_passes(scratch: &Scratch, file: &str, target: &str) -> Option<bool> {
    let amber = std::env::var("VKASSAY_TEST_AMBER").ok()?;
    Some(scratch.program(&amber).args(["-d", "-v", "1.1", "-t", target, file]).output().unwrap().status.success())
}
