//! Miscompiles on purpose, and reads the bugs that vkassay makes of it.

use std::process::Command;

use serde_json::Value;

use super::{Finish, Finished, Scratch, assert_contains, text, words};

impl Scratch {
    pub fn miscompiling(&self, faults: &str, arguments: &str) -> Command {
        let mut command = self.faulty_command(&words(arguments));
        command.env("FAULTY_DRIVER_MISCOMPILE", faults);
        command
    }

    pub fn with_faults(&self, faults: &str, arguments: &str) -> Finished {
        self.miscompiling(faults, arguments).finish()
    }

    /// Checks that each failure of the run in `out` is in exactly one, and that each has its report.
    pub fn bugs(&self) -> Vec<Value> {
        let bugs: Vec<Value> = serde_json::from_str(&self.read("out/bugs.json")).unwrap();
        let is_failure = |record: &&Value| ["fail", "crash", "timeout", "flake"].contains(&text(&record["outcome"]));
        let mut failures: Vec<_> =
            self.records().iter().filter(is_failure).map(|it| text(&it["id"]).to_owned()).collect();
        let mut assigned: Vec<_> = bugs.iter().flat_map(ids).collect();
        failures.sort();
        assigned.sort_unstable();
        assert_eq!(assigned, failures);
        bugs.iter().for_each(|bug| assert_contains(&self.report(bug), &[text(&bug["signature"])]));
        bugs
    }

    pub fn report(&self, bug: &Value) -> String {
        self.read(&format!("out/{}/README.md", text(&bug["folder"])))
    }
}

pub fn ids(bug: &Value) -> Vec<&str> {
    bug["ids"].as_array().unwrap().iter().map(text).collect()
}
