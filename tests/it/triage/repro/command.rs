//! What the command picks, what its README says, and what it refuses.

use std::fs;

use crate::common::{ANSWER_WGSL, Finish, Scratch, answer_case, assert_contains, faulty_case, files};

/// On the faulty driver, it fails where `marker` is `fault_corrupt`.
fn marked_case() -> String {
    let head = "spec = 'https://example.org/spec#answers'\n";
    head.to_owned() + &faulty_case("{{ marker }}") + "[matrix]\nmarker = ['sound', 'fault_corrupt']\n"
}

#[test]
fn it_picks_the_failing_variant_and_reports_all_that_a_vendor_needs() {
    let scratch = Scratch::with("a.toml", marked_case());
    scratch
        .on_faulty(&["repro", "a.toml", "--out", "bug", "--repeat", "3"])
        .exits(0)
        .says("taking a/marker=fault_corrupt");
    let readme = scratch.read("bug/README.md");
    assert_contains(&readme, &["| device |", "| driver |", "answer: expected 42, got 43", "**driver**", "3 of 3 runs"]);
    assert_contains(&readme, &["<https://example.org/spec#answers>", "**pass**, 1 of 1:\n\n```text\nmarker=sound"]);
    assert_contains(&readme, &["`case.amber` gives `fail`", "`case.toml` gives `fail`", "fn fault_corrupt"]);
    assert!(!readme.contains("> **"), "nothing to warn of:\n{readme}");
    assert!(scratch.read("bug/spirv/pipeline0.compute.spvasm").contains("\"fault_corrupt\""));
    scratch.write("binary.toml", "shader = 'bug/spirv/pipeline0.compute.spv'\nexpect = { '0:0' = 42 }");
    scratch.on_faulty(&["run", "binary.toml"]).exits(1);
    scratch.vkassay(&["run", "bug", "binary.toml"]).exits(0);
    scratch.vkassay(&["repro", "a.toml", "--out", "none"]).exits(2).says("none fails").says("a/marker=sound");
}

#[test]
fn a_results_folder_needs_no_driver_and_a_changed_shader_or_case_is_announced() {
    let shader = &ANSWER_WGSL.replace("main", "fault_abort");
    let case = "shader = 'a.wgsl'\nexpect = { answer = 42 }\n";
    let scratch = Scratch::with("a.toml", case).and("a.wgsl", shader);
    scratch.on_faulty(&["run", "a.toml", "--out", "night"]).exits(1);
    let export = |arguments: &[&str]| {
        let mut command = scratch.command(&[&["repro", "--out", "bug"], arguments].concat());
        command.env("VK_DRIVER_FILES", "none").env("VK_ICD_FILENAMES", "none").finish()
    };
    assert_eq!(export(&["night", "--only", "a"]).exits(0).stdout, "wrote bug/README.md\n");
    assert_contains(&scratch.read("bug/README.md"), &["crash on", "SIGABRT", "2 of 2 runs"]);
    export(&["night", "--only", "b"]).exits(2).says("no result");

    scratch.write("a.wgsl", shader.replace("42", "41"));
    export(&["--from", "night"]).exits(0).says("NOT WHAT THE DRIVER GOT");
    fs::remove_file(scratch.path("a.toml")).unwrap();
    export(&["night"]).exits(2).says("name its file or folder");
    scratch.write("moved/a.toml", case.replace("42", "40")).write("moved/a.wgsl", shader);
    export(&["night", "moved"]).exits(0).says("THE CASE FILE HAS CHANGED");
    assert_contains(&scratch.read("bug/README.md"), &["> **THE CASE FILE HAS CHANGED"]);
}

#[test]
fn a_failed_rule_that_amber_cannot_check_is_announced() {
    let scratch = Scratch::new();
    let source = "source = '@fragment fn main() -> @location(0) f32 { return 1; }'\n";
    scratch.write("a.toml", format!("{source}[expect]\ntarget.color0 = {{ all = 1 }}\ntarget.samples_passed = 15"));
    let said = scratch.vkassay(&["repro", "a.toml", "--out", "bug", "--repeat", "1"]).exits(0);
    said.says("CANNOT CHECK A RULE THAT FAILED")
        .says("`case.amber` DOES NOT REPRODUCE")
        .says("not point at the driver");
    assert_contains(&scratch.read("bug/README.md"), &["target.samples_passed, since Amber has no occlusion query"]);
    assert_contains(&scratch.read("bug/case.amber"), &["# NOT CHECKED"]);
}

#[test]
fn a_write_outside_a_buffer_gets_guards_in_the_script() {
    let scratch = Scratch::with("a.toml", faulty_case("fault_stray_write"));
    scratch.on_faulty(&["repro", "a.toml", "--out", "bug", "--repeat", "1"]).exits(0);
    scratch.on_faulty(&["run", "bug/case.amber"]).exits(1).says("buffer0_answer[60]");
    scratch.vkassay(&["run", "bug/case.amber"]).exits(0);
}

#[test]
fn no_file_holds_a_user_a_host_or_an_absolute_path_and_markup_stays_text() {
    let scratch = Scratch::new();
    let assembly = r#"; From /srv/secret/a.spvasm, by ada-l
        OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
%file = OpString "/home/ada-l/secret/a.comp"
        OpSource GLSL 450 %file "// built on forge7"
        OpName %out "out"
        OpName %main "fault_noise"
        OpDecorate %Out BufferBlock
        OpMemberDecorate %Out 0 Offset 0
        OpDecorate %out DescriptorSet 0
        OpDecorate %out Binding 0
%void = OpTypeVoid
  %fn = OpTypeFunction %void
%uint = OpTypeInt 32 0
 %Out = OpTypeStruct %uint
%pOut = OpTypePointer Uniform %Out
 %out = OpVariable %pOut Uniform
 %one = OpConstant %uint 1
 %all = OpConstantComposite %Out %one
%main = OpFunction %void None %fn
 %top = OpLabel
        OpStore %out %all
        OpReturn
        OpFunctionEnd"#;
    let about = "about = '''ada-l saw it on forge7.\n```\n<img src=x> see /srv/secret/notes'''\n";
    scratch.write("secret dir/a.spvasm", assembly);
    scratch.write(
        "secret dir/a.toml",
        format!("{about}spec = 'https://a>[b](c)'\nshader = 'a.spvasm'\nexpect = {{ out = 2 }}"),
    );
    let case = scratch.path("secret dir/a.toml");
    let mut command = scratch.faulty_command(&["repro", case.to_str().unwrap(), "--out", "bug", "--repeat", "1"]);
    command.env("USER", "ada-l").env("HOSTNAME", "forge7.example.org").finish().exits(0);
    for file in files(&scratch.path("bug"), "") {
        let text = String::from_utf8_lossy(&fs::read(&file).unwrap()).into_owned();
        for private in
            ["ada-l", "forge7", "secret", "/home", scratch.path("").to_str().unwrap(), env!("CARGO_BIN_EXE_vkassay")]
        {
            assert!(!text.contains(private), "{} holds {private}:\n{text}", file.display());
        }
    }
    let readme = scratch.read("bug/README.md");
    assert_contains(
        &readme,
        &["````text\nPRIVATE saw it on PRIVATE.\n```\n<img src=x> see notes\n````", "` https://a>[b](c) `"],
    );
    assert_contains(&readme, &["output: ", "`case.amber` gives `fail`", "taken out of the SPIR-V's debug strings"]);
}

#[test]
fn only_an_untouched_earlier_repro_is_overwritten() {
    let scratch = Scratch::new();
    scratch.write("a.toml", answer_case(42)).write("mine/notes.txt", "keep").write("broken.toml", "source = 1");
    let export = |case, out| scratch.vkassay(&["repro", case, "--out", out, "--repeat", "1"]);
    export("a.toml", "mine").exits(2).says("contains other files, such as notes.txt");
    export("a.toml", "mine/notes.txt").exits(2).says("not a folder");
    assert_eq!(scratch.path("mine").read_dir().unwrap().count(), 1);
    export("broken.toml", "bug").exits(2).says("cannot run");
    assert!(!scratch.path("bug").exists());
    export("a.toml", "bug").exits(0).says("did not fail");
    export("a.toml", "bug").exits(0);
    scratch.write("bug/README.md", "my own words");
    export("a.toml", "bug").exits(2).says("README.md has changed since vkassay wrote it");
    assert_eq!(scratch.read("bug/README.md"), "my own words");
}

#[test]
fn keys_that_a_template_makes_equal_give_no_case_that_has_lost_a_check() {
    let expect = "'{{ name }}' = { min = 43 }\nanswer = { max = 50 }\n[matrix]\nname = ['answer']\n";
    let scratch = Scratch::with("a.toml", answer_case(7).replace("answer = 7\n", expect));
    scratch.run(&["a.toml"]).exits(1).says("expected at least 43");
    scratch.vkassay(&["repro", "out", "--out", "bug"]).exits(0);
    assert!(!scratch.path("bug/case.toml").exists());
    assert!(scratch.read("bug/README.md").contains("two keys both become `answer`"));
    scratch.vkassay(&["run", "bug/case.amber"]).exits(1);
}
