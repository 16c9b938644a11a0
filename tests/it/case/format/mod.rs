//! The case format on a real driver: right cases pass, and fail once any expected value is changed.

use std::fs;
use std::path::{Path, PathBuf};

use toml_edit::{DocumentMut, TableLike, Value, visit_mut::VisitMut};

use crate::common::{Scratch, drivers, files, outside, repository, text};

fn fixtures() -> PathBuf {
    repository("tests/it/case/format")
}

fn passes_under_validation(folder: &Path) {
    for driver in drivers() {
        let scratch = Scratch::new();
        scratch.run(&[folder.to_str().unwrap(), "--validate", "--driver", driver.to_str().unwrap()]).exits(0);
        scratch.assert_all_pass();
    }
}

#[test]
fn every_part_of_the_format_passes_under_validation() {
    passes_under_validation(&fixtures());
}

#[test]
fn ids_have_matrix_axes_in_order_then_lowerings() {
    let case = fixtures().join("matrix.toml");
    let listed = Scratch::new().vkassay(&["list", case.to_str().unwrap(), "--only", "*/op=plus/size=1"]).exits(0);
    assert_eq!(
        listed.stdout,
        "matrix/op=plus/size=1/wide=true/index=clamp\nmatrix/op=plus/size=1/wide=true/index=guard\n"
    );
}

/// Changes the value number `target` of those it visits.
struct ChangeOne {
    target: usize,
    seen: usize,
}

impl VisitMut for ChangeOne {
    fn visit_table_like_mut(&mut self, table: &mut dyn TableLike) {
        for (_, item) in table.iter_mut().filter(|(key, _)| key != "ulp") {
            self.visit_item_mut(item);
        }
    }

    fn visit_value_mut(&mut self, value: &mut Value) {
        let changed: Value = match &*value {
            Value::Integer(int) => if *int.value() == 1 { 0 } else { int.value() + 1 }.into(),
            Value::Float(float) => (float.value() + 0.125).into(),
            // An expression that gives a list has its first digit changed instead.
            Value::String(expression) if expression.value().starts_with('[') => {
                let at = expression.value().find(|letter: char| letter.is_ascii_digit()).unwrap();
                format!("{}7{}", &expression.value()[..at], &expression.value()[at + 1..]).into()
            }
            Value::String(expression) => format!("({}) + (1 if ({0}) < 99 else -1)", expression.value()).into(),
            _ => return toml_edit::visit_mut::visit_value_mut(self, value),
        };
        if self.seen == self.target {
            *value = changed;
        }
        self.seen += 1;
    }
}

#[test]
fn changing_any_one_expected_value_fails_with_the_path_and_both_values() {
    assert!(change_each_value(&fixtures()) > 60);
}

#[test]
#[ignore = "needs VKASSAY_TEST_SEEDS and VKASSAY_TEST_EXAMPLES"]
fn every_seed_and_example_passes_under_validation_and_fails_with_any_one_value_changed() {
    for folder in ["VKASSAY_TEST_SEEDS", "VKASSAY_TEST_EXAMPLES"].map(outside) {
        passes_under_validation(&folder);
        assert!(change_each_value(&folder) >= files(&folder, ".toml").len());
    }
}

/// Returns how many variants failed, which all must.
fn change_each_value(folder: &Path) -> usize {
    let scratch = Scratch::new();
    for file in files(folder, "") {
        let (name, contents) = (file.file_name().unwrap().to_str().unwrap(), fs::read_to_string(&file).unwrap());
        let Some(stem) = name.strip_suffix(".toml") else {
            scratch.write(&format!("cases/{name}"), contents);
            continue;
        };
        for target in 0.. {
            let mut case: DocumentMut = contents.parse().unwrap();
            let mut change = ChangeOne { target, seen: 0 };
            change.visit_item_mut(&mut case["expect"]);
            if change.seen == target {
                break;
            }
            scratch.write(&format!("cases/{stem}-{target}.toml"), case.to_string());
        }
    }
    scratch.run(&["cases"]).exits(1);
    for record in scratch.records() {
        assert_eq!(record["status"], "fail", "{record}");
        assert_ne!(record["mismatches"][0]["want"], record["mismatches"][0]["got"], "{record}");
        for part in ["path", "want", "got"].map(|key| &record["mismatches"][0][key]) {
            assert!(text(&record["message"]).contains(part.to_string().trim_matches('"')), "{record}");
        }
    }
    scratch.records().len()
}

#[test]
fn an_index_past_the_end_is_clamped_or_skipped_as_the_lowering_says() {
    let case = "source = '''
@group(0) @binding(0) var<storage, read_write> data: array<u32>;
@compute @workgroup_size(1) fn main() { data[data[0]] = 9; }'''
[lowering]
index = ['clamp', 'guard']
[init]
data = [2, 0]
[expect]
data = [2, 9]";
    let scratch = Scratch::with("stray.toml", case);
    scratch.run(&["stray.toml", "--jobs", "1"]).exits(1);
    assert_eq!(scratch.statuses(), ["stray/index=clamp pass", "stray/index=guard fail"]);
}
