//! What each form of `EXPECT` and `probe` accepts, and VkScript's commands.

mod errors;
mod expect;
mod khronos;
mod mismatches;
mod vkscript;

use crate::common::{Finish, Scratch, outside, rerun, text};

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Pass,
    Fail,
    /// Amber fails it, or cannot run it.
    OurPass,
    /// Amber passes it, or cannot run it.
    OurFail,
}

/// For the end of a script that is about data alone, which would be refused for giving the driver nothing to do.
const WORK: &str = "
SHADER compute writer GLSL
#version 450
layout(binding = 0) buffer Witness { uint witness; };
void main() { witness = 1; }
END
BUFFER witness DATA_TYPE uint32 DATA 0 END
PIPELINE compute writing
ATTACH writer
BIND BUFFER witness AS storage DESCRIPTOR_SET 0 BINDING 0
END
RUN writing 1 1 1
EXPECT witness IDX 0 EQ 1
";

/// Runs the scripts on lavapipe, and returns the folder with their results, named `0`, `1` and so on.
fn run(scripts: impl IntoIterator<Item = String>, options: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    for (index, script) in scripts.into_iter().enumerate() {
        let work = if script.starts_with("#!amber") && !script.contains("\nRUN ") { WORK } else { "" };
        scratch.write(&format!("scripts/{index}.amber"), script + work);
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

/// Set for the tests that the last one here runs again.
const ASK_AMBER: &str = "VKASSAY_TEST_CHILD_AMBER";

/// None, unless this is such a second run.
fn amber_passes(scratch: &Scratch, file: &str, target: &str) -> Option<bool> {
    let amber = std::env::var(ASK_AMBER).ok()?;
    Some(scratch.program(&amber).args(["-d", "-v", "1.1", "-t", target, file]).finish().code == Some(0))
}

#[test]
#[ignore = "needs VKASSAY_TEST_AMBER and VKASSAY_TEST_KHRONOS"]
fn amber_itself_gives_each_verdict_that_we_share() {
    let this_module = module_path!().split_once("::").unwrap().1;
    let mut tests = rerun(&[this_module, "--include-ignored", "--skip", "amber_itself"]);
    tests.env(ASK_AMBER, outside("VKASSAY_TEST_AMBER")).finish().exits(0).says("one_value_changed ... ok");
}
