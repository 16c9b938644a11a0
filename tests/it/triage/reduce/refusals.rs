//! What is not reduced, and what an interruption leaves.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use super::faults::hide;
use super::haystack::Stage;
use crate::common::{Finished, Scratch, answer_case, faulty_case};

#[test]
fn a_case_that_passes_or_is_itself_wrong_is_not_reduced() {
    let scratch = Scratch::with("right.toml", answer_case(42)).and("wrong.toml", answer_case(41));
    scratch.write("broken.toml", "shader = 1");
    let reduce = |case| scratch.vkassay(&["reduce", case, "--out", "small"]).exits(2);
    reduce("right.toml").says("right passes, 20 times in a row");
    reduce("wrong.toml").says("its blame is `case`");
    reduce("broken.toml").says("broken is an error");
    reduce(".").says("select one case");
    scratch.vkassay(&["run", "wrong.toml", "--out", "nightly"]).exits(1);
    reduce("nightly").says("the failure of wrong is not known to be the driver's");
    assert!(!scratch.path("small").exists());
}

#[test]
fn a_folder_with_other_files_is_not_overwritten_but_an_earlier_result_is() {
    let scratch = Scratch::with("bad.toml", faulty_case("fault_corrupt")).and("mine/case.toml", "notes");
    let reduce = |case, out| scratch.on_faulty(&["reduce", case, "--out", out]);
    reduce("bad.toml", "mine").exits(2).says("it contains other files");
    assert_eq!(scratch.read("mine/case.toml"), "notes");
    reduce("bad.toml", "small").exits(0);
    assert!(!reduce("small/case.toml", "small").exits(0).stdout.contains("warning"));
    assert!(scratch.read("small/README.md").contains("Reduced from") && scratch.path("small/case.amber").exists());
    assert!(scratch.read("small/case.toml").contains("Reduced from bad."));
}

#[test]
fn a_case_that_shrinks_in_its_own_folder_is_packed_as_it_ends() {
    let scratch = Scratch::with("bad.toml", faulty_case("fault_abort"));
    scratch.on_faulty(&["repro", "bad.toml", "--out", "bug", "--repeat", "1"]).exits(0);
    assert!(!scratch.on_faulty(&["reduce", "bug/case.toml", "--out", "bug"]).exits(0).stdout.contains("warning"));
    assert!(!scratch.read("bug/case.toml").contains("answer"));
}

#[test]
fn ctrl_c_leaves_the_best_so_far() {
    let (scratch, fault) = (hide(Stage::Compute, 5), "atomic_max_unsigned");
    scratch.write("haystack.toml", format!("spec = '/home/ada/spec.html'\n{}", scratch.read("haystack.toml")));
    let mut command = scratch.faulty_command(&["reduce", "haystack.toml", "--out", "small"]);
    command.env("FAULTY_DRIVER_MISCOMPILE", fault).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    lines.find(|line| line.ends_with("unused code")).unwrap();
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    Finished::from(child.wait_with_output().unwrap()).exits(2).says("interrupted; the best so far is small/case.toml");
    assert!(scratch.read("small/shader.wgsl").len() < scratch.read("haystack.wgsl").len());
    assert!(scratch.read("small/case.toml").contains("spec = \"spec.html\""));
    scratch.proves(fault);
}
