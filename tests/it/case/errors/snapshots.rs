//! A run uses each case as it was when it was selected.

use std::fs;

use vkassay::case::{Preparer, Selection, Variant, select};

use crate::common::{ANSWER_WGSL, Scratch, variants};

/// Each job, and what blame would try in its place, from a worker that has seen nothing yet.
fn jobs(variants: &[Variant]) -> Vec<(String, Vec<String>)> {
    let job = |variant: &Variant| {
        let variant = serde_json::from_str(&serde_json::to_string(variant).unwrap()).unwrap();
        let mut preparer = Preparer::default();
        let prepared = preparer.prepare(&variant).unwrap();
        let others = preparer.alternatives(&variant, &prepared.job.plan).into_iter().map(|(name, _)| name);
        let translations = prepared.translations.into_iter().flatten().map(|it| it.name);
        (serde_json::to_string(&prepared.job).unwrap(), others.chain(translations).collect())
    };
    variants.iter().map(job).collect()
}

#[test]
fn no_edit_after_the_selection_changes_a_job_or_its_blame() {
    let scratch = Scratch::new();
    let glsl = "#version 450\n#include \"value.h\"\nlayout(binding = 0) buffer Out { uint answer; };
void main() { answer = VALUE; }";
    let assembly = "OpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"main\"
OpExecutionMode %main LocalSize 1 1 1\n%void = OpTypeVoid\n%type = OpTypeFunction %void
%main = OpFunction %void None %type\n%label = OpLabel\nOpReturn\nOpFunctionEnd";
    let script = "#!amber\nSHADER compute s GLSL FILE b.comp\nBUFFER b DATA_TYPE uint32 \\\n SIZE 1 FILE TEXT data.txt
PIPELINE compute p\nATTACH s\nBIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 0\nEND\nRUN p 1 1 1\nEXPECT b IDX 0 EQ 42";
    let computed = "source = '''{% include part ~ '.txt' %}{% include 'later.txt' ignore missing %}'''
matrix.part = ['one']\nexpect.answer = \"{% include part ~ '.want' %}\"";
    for (name, text) in [
        ("plain.toml", "shader = 'a.wgsl'\nexpect.answer = 42"),
        ("a.wgsl", ANSWER_WGSL),
        ("a.spvasm", assembly),
        ("glsl.toml", "shader = 'b.comp'\nexpect.answer = 42"),
        ("b.comp", glsl),
        ("value.h", "#define VALUE 42"),
        ("script.amber", script),
        ("data.txt", "7"),
        ("computed.toml", computed),
        ("shaders/one.txt", ANSWER_WGSL),
        ("one.want", "42"),
    ] {
        scratch.write(&format!("set/{name}"), text);
    }
    let cases = Selection { select: vec![scratch.path("set").display().to_string()], ..Selection::default() };
    let shaders =
        Selection { source: vkassay::case::CaseSource::BareShader { seed: 0, compile_only: false }, ..cases.clone() };
    let variants = [select(&cases).unwrap(), select(&shaders).unwrap()].concat();
    let digest = vkassay::results::shader_digest(&variants);
    // From another selection, so that only selecting can have read the files of `variants`.
    let before = jobs(&[select(&cases).unwrap(), select(&shaders).unwrap()].concat());

    fs::remove_dir_all(scratch.path("set")).unwrap();
    scratch.write("set/later.txt", "no WGSL").write("set/one.txt", "no WGSL").write("set/a.spv", "no SPIR-V");
    assert!(jobs(&variants) == before);
    assert_eq!(vkassay::results::shader_digest(&variants), digest);
}

#[test]
fn resume_refuses_an_edit_to_a_header_that_a_row_names_with_a_space_after_the_hash() {
    for line in ["# include \"{{ part.name }}.h\"", "{{ part.line }}"] {
        let rest = "layout(binding = 0) buffer Out { uint answer; };\nvoid main() { answer = VALUE; }";
        let row = if line.starts_with('#') { "name = 'one'" } else { "name = 'one', line = '# include \"one.h\"'" };
        let scratch = Scratch::with("a.comp", format!("#version 450\n{line}\n{rest}")).and("one.h", "#define VALUE 42");
        scratch.write("a.toml", format!("shader = 'a.comp'\nmatrix.part = [{{ {row} }}]\nexpect.answer = 42"));
        let arguments = ["a.toml", "--device", "reference", "--resume"];
        scratch.run(&arguments).exits(0);
        scratch.write("one.h", "#define VALUE 41").run(&arguments).exits(2).says("another file that a case reads");
    }
}

#[test]
fn a_variant_does_not_carry_its_files() {
    let scratch = Scratch::new();
    scratch.write("a.wgsl", ANSWER_WGSL.to_owned() + &" ".repeat(1 << 20)).write("a.toml", "shader = 'a.wgsl'");
    assert!(serde_json::to_string(&variants(scratch.path("a.toml"))[0]).unwrap().len() < 2000);
}
