//! What a command line selects, and what a sweep saves.

use std::os::unix::fs::symlink;

use crate::common::{Scratch, answer_case};

const WGSL: &str = "@group(0) @binding(0) var<storage, read_write> n: u32;
@compute @workgroup_size(1) fn main() { n += 1; }";

#[test]
fn each_only_must_match() {
    let scratch = Scratch::with("cases/a.toml", answer_case(42)).and("cases/b.toml", answer_case(42));
    scratch.vkassay(&["list", "cases", "--only", "a", "--only", "b", "--exclude", "b"]).exits(0);
    scratch.run(&["cases", "--only", "a", "--only", "c"]).exits(2).says("--only c");
}

#[test]
fn a_dangling_link_does_not_stop_a_folder() {
    let scratch = Scratch::with("set/a.toml", answer_case(42)).and("set/a.wgsl", WGSL);
    for (link, target) in
        [(".#a.toml", "me@here.1"), (".#a.wgsl", "me@here.1"), ("old", "/gone"), ("loop", "loop"), ("up", ".")]
    {
        symlink(target, scratch.path("set").join(link)).unwrap();
    }
    scratch.run(&["set", "--device", "reference"]).exits(0).says("1 pass");
    scratch.vkassay(&["sweep", "set", "--device", "reference"]).exits(0).says("1 pass");
    symlink("gone.toml", scratch.path("set/b.toml")).unwrap();
    scratch.run(&["set", "--device", "reference"]).exits(1).says("1 pass").says("a broken link");
}

#[test]
fn an_extension_may_be_in_capitals() {
    let scratch = Scratch::with("set/B.WGSL", WGSL).and("set/B.TOML", "shader = 'B.WGSL'\nexpect.n = 1");
    scratch.vkassay(&["repro", "set/B.TOML", "--out", "r", "--repeat", "1", "--device", "reference"]).exits(0);
    scratch.write("set/B.SPVASM", scratch.read("r/spirv/pipeline0.compute.spvasm"));
    assert_eq!(scratch.read("r/shader.wgsl"), WGSL);
    scratch.vkassay(&["sweep", "set/B.WGSL", "--device", "reference", "--save", "saved"]).exits(0).says("2 pass");
    assert!(scratch.read("saved/B.WGSL/entry-main/case.toml").contains("B.SPVASM"));
}

#[test]
fn a_sweep_keeps_an_edited_case_and_does_not_sweep_what_it_saved() {
    let scratch = Scratch::with("set/a.wgsl", WGSL).and("set/b.wgsl", WGSL);
    let sweep =
        |seed| scratch.vkassay(&["sweep", "set", "--device", "reference", "--save", "set/saved", "--seed", seed]);
    sweep("0").exits(0).says("saved 2 ");
    let [edited, other] = ["set/saved/a.wgsl/entry-main/case.toml", "set/saved/b.wgsl/entry-main/case.toml"];
    let (mine, first) = (scratch.read(edited) + "# Mine.\n", scratch.read(other));
    scratch.write(edited, &mine);
    sweep("1").exits(0).says("2 variants").says("case.toml was edited").says("saved 1 ");
    assert!(scratch.read(edited) == mine && scratch.read(other) != first);
    std::fs::rename(scratch.path(edited), scratch.path(&edited.replace("case.toml", "bug.toml"))).unwrap();
    sweep("1").exits(0).says("2 variants");
}
