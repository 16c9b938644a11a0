//! The cases of `../shared`, which were written apart from vkassay, on each test driver.

use std::fs;

use crate::common::{Scratch, drivers, shared, text};
use regex::Regex;

#[test]
fn every_seed_and_example_passes_under_the_validation_layers() {
    for folder in ["seeds", "examples"].into_iter().filter_map(shared) {
        for driver in drivers() {
            let scratch = Scratch::new();
            scratch.run(&[folder.to_str().unwrap(), "--driver", driver.to_str().unwrap(), "--validate"]).exits(0);
            assert!(scratch.records().iter().all(|record| record["status"] == "pass"), "{:?}", scratch.statuses());
        }
    }
}

#[test]
fn changing_any_one_expectation_makes_its_case_fail() {
    // The start of a value: a number or an EXPR, alone or as a rule's.
    let value = Regex::new(r#"(?m)^[^#\n]+? = (?:\{ \w+ = )?("?)"#).unwrap();
    for folder in ["seeds", "examples"].into_iter().filter_map(shared) {
        let scratch = Scratch::new();
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let (name, source) = (path.file_name().unwrap().to_str().unwrap(), fs::read_to_string(&path).unwrap());
            let Some((head, expectations)) = source.split_once("[expect]").filter(|_| name.ends_with(".toml")) else {
                scratch.write(name, source);
                continue;
            };
            for (index, found) in value.captures_iter(expectations).enumerate() {
                let (before, rest) = expectations.split_at(found.get(0).unwrap().end());
                let changed = if found[1].is_empty() {
                    let (number, after) = rest.split_at(rest.find([' ', '\n']).unwrap());
                    format!("{}{after}", number.parse::<i64>().unwrap() + 1)
                } else {
                    format!("({}", rest.replacen('"', ") + 1\"", 1))
                };
                scratch.write(&format!("{index}_{name}"), format!("{head}[expect]{before}{changed}"));
            }
        }
        scratch.run(&["."]).exits(1);
        for record in scratch.records() {
            assert_eq!(record["status"], "fail", "{record}");
            let (message, mismatch) = (text(&record["message"]), &record["mismatches"][0]);
            assert!(message.contains(text(&mismatch["path"])) && mismatch["want"] != mismatch["got"], "{record}");
        }
    }
}
