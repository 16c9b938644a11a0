//! What vkassay gives editors and shells: the JSON Schemas, and completions.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::common::{Finish, Finished, Scratch, answer_case, files, outside, repository};

/// Prints the first complaint about each document, or null.
const VALIDATE: &str = "
import json, jsonschema
schema, documents = json.load(open('input.json'))
jsonschema.Draft7Validator.check_schema(schema)
validator = jsonschema.Draft7Validator(schema)
print(json.dumps([next((error.message for error in validator.iter_errors(it)), None) for it in documents]))
";

#[track_caller]
fn check(kind: &str, valid: &[String], invalid: &[String]) {
    let scratch = Scratch::new();
    let schema: Value = serde_json::from_str(&scratch.vkassay(&["schema", kind]).exits(0).stdout).unwrap();
    let texts = [valid, invalid].concat();
    let documents: Vec<toml::Table> = texts.iter().map(|text| text.parse().expect(text)).collect();
    scratch.write("input.json", json!([schema, documents]).to_string());
    let output = scratch.program("python3").args(["-c", VALIDATE]).output();
    let finished = Finished::from(output.expect("this test needs python3-jsonschema: run scripts/test")).exits(0);
    let complaints: Vec<Option<String>> = serde_json::from_str(&finished.stdout).unwrap();
    assert_eq!(complaints.len(), texts.len());
    for (index, (text, complaint)) in texts.iter().zip(complaints).enumerate() {
        assert_eq!(complaint.is_none(), index < valid.len(), "{complaint:?} in:\n{text}");
    }
}

fn toml_texts(folder: PathBuf) -> impl Iterator<Item = String> {
    files(&folder, ".toml").into_iter().map(|path| fs::read_to_string(path).unwrap())
}

#[test]
fn the_files_in_schemas_are_what_the_binary_prints() {
    for kind in ["case", "runner"] {
        let file = format!("schemas/{kind}.schema.json");
        let printed = Scratch::new().vkassay(&["schema", kind]).exits(0).stdout;
        assert!(printed == fs::read_to_string(repository(&file)).unwrap(), "run: vkassay schema {kind} > {file}");
    }
}

#[test]
fn every_known_case_and_a_saved_sweep_fit_the_schema() {
    let scratch = Scratch::new();
    scratch.write(
        "bare.wgsl",
        "@group(0) @binding(0) var<storage, read_write> n: u32;\n@compute @workgroup_size(1) fn main() { n += 1; }",
    );
    scratch.vkassay(&["sweep", "bare.wgsl", "--device", "reference", "--save", "saved"]).exits(0);
    let ours = ["cts-cases", "tests/it/case/format", "tests/it/run/sweep/naga_faults", "tests/it/spirv/passes"];
    let cases: Vec<_> = ours.map(repository).into_iter().chain([scratch.path("saved")]).flat_map(toml_texts).collect();
    assert!(["[litmus]", "[sweep]", "{{"].iter().all(|mark| cases.iter().any(|case| case.contains(mark))));
    check("case", &cases, &[]);
}

#[test]
#[ignore = "needs VKASSAY_TEST_SEEDS and VKASSAY_TEST_EXAMPLES"]
fn the_seeds_and_examples_fit_the_schema() {
    let folders = ["VKASSAY_TEST_SEEDS", "VKASSAY_TEST_EXAMPLES"].map(outside);
    check("case", &folders.into_iter().flat_map(toml_texts).collect::<Vec<_>>(), &[]);
}

#[test]
fn the_case_schema_and_the_parser_refuse_the_same_mistakes() {
    let litmus = "litmus = { memory = 'storage', scope = 'across', because = 'Coherence.', forbidden = 'r0 == 1', threads = ['', '']";
    let mistakes = [
        "abuot = 'A slip.'",
        "timeout = 0",
        "shader = 'too.wgsl'",
        "assumes = ['luck']",
        "matrix.n = []",
        "matrix.row = [{ value = 1 }]",
        "lowering.loop = 'plain'",
        "lowering.loops = ['plain', 'count']",
        "step = [{ dispatch = 'main', group = 1 }]",
        "step = [{ dispatch = 'main', vertices = 3 }]",
        "step = [{ dispatch = 'main', groups = [1, 1, 1, 1] }]",
        "step = [{ repeat = 2 }]",
        "target.colour0 = false",
        "sweep.translation = []",
        &format!("{litmus} }}"),
    ];
    let mut invalid = Vec::from(mistakes.map(|line| format!("{line}\n{}", answer_case(42))));
    invalid.push(format!("{litmus}, twins = [] }}"));
    let templated =
        "matrix.n = ['plain']\nlowering.loops = '{{ n }}'\nstep = [{ '{{ \"dispatch\" }}' = 'main', groups = '[1]' }]";
    let valid = [answer_case(42), format!("{templated}\n{}", answer_case(42))];
    check("case", &valid, &invalid);

    let scratch = Scratch::new();
    for (index, case) in valid.iter().chain(&invalid).enumerate() {
        scratch.write(&format!("cases/{index:02}.toml"), case);
    }
    scratch.run(&["cases", "--device", "reference"]).exits(1);
    let statuses = scratch.sorted_statuses();
    let (passes, errors) = statuses.split_at(valid.len());
    assert!(
        passes.iter().all(|it| it.ends_with("pass")) && errors.iter().all(|it| it.ends_with("error")),
        "{statuses:?}"
    );
}

#[test]
fn the_runner_schema_and_the_parser_agree() {
    let profile = |lines: &str| format!("[profile.mine]\n{lines}");
    let valid = [
        fs::read_to_string(repository("runner.toml")).unwrap(),
        profile(
            "device = '1'\njobs = 256\ntimeout = 0.5\nshard = '1/2'\nstress = 'varied'\nallowed_skips = ['shaderInt64']",
        ),
        profile("device = 'hardware'\nbaseline = ['known.csv']\nexpect_driver = 'radv'\nenv.ACO_DEBUG = 'validateir'"),
    ];
    let mistakes =
        ["job = 1", "jobs = 0", "jobs = 257", "timeout = 0", "shard = 'half'", "baseline_rules = []", "env.A = 1"];
    let invalid = [&mistakes.map(profile)[..], &["[profiles]".into(), "[[baseline]]\nfiles = []".into()]].concat();
    check("runner", &valid, &invalid);
    for (texts, status) in [(&valid[..], 0), (&invalid, 2)] {
        for text in texts {
            Scratch::new().write("runner.toml", text).vkassay(&["list", "arithmetic"]).exits(status);
        }
    }
}

#[test]
fn bash_completes_commands_and_their_flags_but_not_the_workers() {
    let scratch = Scratch::new();
    scratch.write("script", scratch.vkassay(&["completions", "bash"]).exits(0).stdout);
    let complete = |words: &str| {
        let ask = r#"source ./script; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _vkassay "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}""#;
        scratch.program("bash").args(["-c", ask, "bash"]).args(words.split(' ')).finish().exits(0).stdout
    };
    assert_eq!(complete("vkassay sw"), "sweep\n");
    assert_eq!(complete("vkassay run --resu"), "--resume\n");
    assert!(!complete("vkassay ").contains("worker"));
    for shell in ["zsh", "fish"] {
        scratch.vkassay(&["completions", shell]).exits(0).says("update-baseline");
    }
}
