//! A case reads only inside its folders.

use std::fs;
use std::os::unix::fs::symlink;

use crate::common::{ANSWER_WGSL, Scratch, answer_case, text};

const SECRET: &str = "kept_private";
const GLSL: &str = "#version 450
#extension GL_GOOGLE_include_directive : require
#include \"../lib/value.h\"
layout(binding = 0) buffer Out { uint answer; };
void main() { answer = VALUE; }";
const EXPECT: &str = "[expect]\nanswer = 42\n";

fn script(shader: &str, data: &str) -> String {
    format!(
        "#!amber\nSHADER compute s GLSL {shader}\nBUFFER b DATA_TYPE uint32 SIZE 1 {data}
PIPELINE compute p\nATTACH s\nBIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 0\nEND\nRUN p 1 1 1\nEXPECT b IDX 0 EQ 42\n"
    )
}

/// One case in `cases` for each way to name a file of `lib`. Returns how many there are.
fn write_reaching_cases(scratch: &Scratch) -> usize {
    let template = |tag: &str| format!("source = '''{tag}\n{ANSWER_WGSL}'''\n[matrix]\n{EXPECT}");
    let plain = GLSL.replace("#include \"../lib/value.h\"", "#define VALUE 42");
    let cases = [
        ("include.toml", template("{% include '../lib/note.txt' ignore missing %}")),
        ("import.toml", template("{% import '../lib/note.txt' as note %}")),
        ("extends.toml", template("{% extends '../lib/a.wgsl' %}")),
        ("about.toml", format!("about = \"{{% include '../lib/note.txt' %}}\"\n{}", template(""))),
        ("shader.toml", format!("shader = '../lib/a.wgsl'\n{EXPECT}")),
        ("absolute.toml", format!("shader = '{}'\n{EXPECT}", scratch.path("lib/a.wgsl").display())),
        ("file_link.toml", format!("shader = 'linked.wgsl'\n{EXPECT}")),
        ("deep/shaders_link.toml", format!("shader = 'a.wgsl'\n{EXPECT}")),
        ("glsl.toml", format!("shader = 'a.comp'\n{EXPECT}")),
        ("data.amber", script(&format!("\n{plain}\nEND"), "FILE TEXT ../lib/data.txt")),
        ("inline.amber", script(&format!("\n{GLSL}\nEND"), "FILL 0")),
        ("file.amber", script("FILE a.comp", "FILL 0")),
        (
            "old.vkscript",
            format!("[compute shader]\n{GLSL}\n[test]\nssbo 0 4\ncompute 1 1 1\nprobe ssbo uint 0 0 == 42"),
        ),
    ];
    cases.iter().for_each(|(name, case)| _ = scratch.write(&format!("cases/{name}"), case));
    scratch.write("cases/a.comp", GLSL);
    symlink("../lib/a.wgsl", scratch.path("cases/linked.wgsl")).unwrap();
    symlink("../../lib", scratch.path("cases/deep/shaders")).unwrap();
    symlink("../lib/case.txt", scratch.path("cases/case_link.toml")).unwrap();
    cases.len() + 1
}

fn write_library(scratch: &Scratch) {
    scratch.write("lib/note.txt", format!("// {SECRET}")).write("lib/a.wgsl", format!("// {SECRET}\n{ANSWER_WGSL}"));
    scratch.write("lib/value.h", format!("#define VALUE 42 // {SECRET}")).write("lib/data.txt", "7");
    scratch.write("lib/case.txt", format!("about = '{SECRET}'\nsource = '''{ANSWER_WGSL}'''\n{EXPECT}"));
}

#[test]
fn a_file_outside_is_an_error_that_tells_nothing_of_it_until_its_folder_is_included() {
    let scratch = Scratch::new();
    let count = write_reaching_cases(&scratch);
    let messages = || {
        scratch.run(&["cases", "--device", "reference"]).exits(1).says(&format!("{count} error"));
        let mut messages = Vec::from_iter(scratch.records().iter().map(|it| text(&it["message"]).to_owned()));
        messages.sort();
        messages
    };
    let without_files = messages();
    assert!(without_files.iter().all(|message| message.contains("--include-dir")), "{without_files:#?}");
    write_library(&scratch);
    assert_eq!(messages(), without_files);
    for report in fs::read_dir(scratch.path("out")).unwrap() {
        assert!(!fs::read_to_string(report.unwrap().path()).unwrap().contains(SECRET));
    }
    scratch.run(&["cases", "--device", "reference", "--include-dir", "lib"]).exits(0).says(&format!("{count} pass"));
    scratch.run(&["cases", "--include-dir", "absent"]).exits(2).says("is not a folder");
}

#[test]
fn a_repro_folder_needs_no_included_folder() {
    let scratch = Scratch::new();
    write_reaching_cases(&scratch);
    write_library(&scratch);
    for case in ["glsl.toml", "inline.amber", "file.amber"] {
        let (case, folder) = (format!("cases/{case}"), format!("repro-{case}"));
        let repro = ["repro", &case, "--out", &folder, "--repeat", "1", "--device", "reference"];
        scratch.vkassay(&repro).exits(2).says("--include-dir");
        scratch.vkassay(&[&repro[..], &["--include-dir", "lib"]].concat()).exits(0);
        scratch.run(&[&folder, "--device", "reference"]).exits(0);
    }
}

#[test]
fn a_rerun_command_keeps_the_folders_and_takes_names_that_start_with_a_dash() {
    let scratch = Scratch::with("-lib/a.wgsl", ANSWER_WGSL).and("-x.toml", answer_case(1));
    scratch.write("-cases/b.wgsl", ANSWER_WGSL).write("-cases/-sub/up.toml", "shader = '../b.wgsl'\nexpect.answer = 1");
    scratch.write("-cases/searched.toml", "shader = 'a.wgsl'\nexpect.answer = 1");
    let arguments = ["run", "--device=reference", "--out=out", "--include-dir=-lib", "--", "-x.toml", "-cases"];
    scratch.vkassay(&arguments).exits(1).says("3 fail");
    for record in scratch.records() {
        let words = shlex::split(text(&record["rerun"])).unwrap();
        scratch.vkassay(&Vec::from_iter(words[1..].iter().map(String::as_str))).exits(1).says("1 fail");
    }
    scratch.run(&["./-cases/-sub/up.toml", "--device", "reference"]).exits(1).says("--include-dir");
}

#[test]
fn a_sweep_neither_compares_with_nor_saves_a_translation_that_is_outside() {
    let scratch = Scratch::with("set/a.wgsl", ANSWER_WGSL).and("private.txt", SECRET);
    symlink("../private.txt", scratch.path("set/a.spvasm")).unwrap();
    let sweep = scratch.vkassay(&["sweep", "set", "--device", "reference", "--out", "out", "--save", "saved"]);
    sweep.exits(1).says("--include-dir").says("1 pass").says("saved 1 ");
    assert!(!scratch.read("out/results.jsonl").contains(SECRET));
    assert!(!scratch.path("saved/a.wgsl/entry-main/a.spvasm").exists());
}

#[test]
fn cases_behind_a_link_to_the_outside_are_neither_run_nor_dropped_in_silence() {
    let scratch = Scratch::with("cases/a.toml", answer_case(42)).and("more/b.toml", answer_case(42));
    symlink("../more", scratch.path("cases/more")).unwrap();
    scratch.vkassay(&["list", "cases"]).exits(2).says("--include-dir");
    assert_eq!(scratch.vkassay(&["list", "cases", "--exclude", "more"]).exits(0).stdout, "a\n");
    assert_eq!(scratch.vkassay(&["list", "cases", "--include-dir", "more"]).exits(0).stdout, "a\nmore/b\n");
}

#[test]
fn glsl_includes_follow_guards_and_conditions_and_errors_point_into_them() {
    let case = ("case.toml", "shader = 'a.comp'\nexpect.answer = 42");
    let main =
        GLSL.replace("../lib/value.h\"", "one.h\"\n#if 0\n#include \"absent.h\"\n#endif\n/*\n#include \"two.h\"\n*/");
    let one = ("one.h", "#ifndef ONE\n#define ONE\n#include \"two.h\"\n#endif");
    let two = "#ifndef TWO\n#define TWO\n#include \"one.h\"\n/* A constant. */\nconst uint VALUE = 42;\n#endif";
    let files = [case, ("a.comp", &main), one, ("two.h", two)];
    assert_eq!(super::prepare(&files.map(|(name, text)| (name, text.as_bytes())))[0].1, None);
    let broken = two.replace("const uint VALUE = 42", "»const uint VALUE = typo");
    super::assert_refused_in(&[case, ("a.comp", &main), one, ("two.h", &broken)], "typo");
    super::assert_refused_in(&[case, ("a.comp", &main), ("one.h", "»#include \"one.h\"")], "includes itself");
    let late = main.replace("void main() { answer = VALUE", "»void main() { answer = typo");
    super::assert_refused_in(&[case, ("a.comp", &late), one, ("two.h", two)], "typo");
}
