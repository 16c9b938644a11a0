//! Compares our verdicts on Khronos's files with those that Amber gave.

use std::fs;

use crate::common::{Scratch, driver_named, outside, text};

#[test]
#[ignore = "needs VKASSAY_TEST_KHRONOS, and both releases of lavapipe"]
fn what_amber_passes_passes_and_every_other_difference_is_a_known_one() {
    let folder = outside("VKASSAY_TEST_KHRONOS");
    let table = fs::read_to_string(folder.join("amber-verdicts.tsv")).unwrap();
    let rows: Vec<Vec<_>> = table.lines().skip(1).map(|line| line.split('\t').collect()).collect();
    for (column, driver) in ["Mesa 22.3.", "Mesa 26.2."].map(driver_named).into_iter().enumerate() {
        let scratch = Scratch::new();
        scratch.run(&[folder.to_str().unwrap(), "--driver", driver.to_str().unwrap()]);
        let (records, mut unexplained, mut passed) = (scratch.records(), Vec::new(), 0);
        for row in &rows {
            let record = records.iter().find(|record| record["id"] == row[0].trim_end_matches(".amber")).unwrap();
            let (amber, ours, message) =
                (row[3 + column], text(&record["status"]), record["message"].as_str().unwrap_or(""));
            let is_in_scope = row[1].split(',').all(|stage| ["vertex", "fragment", "compute"].contains(&stage));
            let is_explained = match (amber, ours) {
                (_, "skip") if !is_in_scope => message.contains("does not support"),
                // Amber makes images without asking whether the device can.
                ("pass" | "fail", "skip") => message.contains("the device lacks") && message.contains(" images "),
                ("fail", _) => ours == "fail",
                (_, "pass") => is_in_scope,
                ("pass", _) => false,
                (_, "skip") => message.contains("the device lacks"),
                (_, "error") => row[0] == "ldexp/template.amber",
                (_, "crash") => column == 0 && (row[0].starts_with("ldexp/") || row[0].contains("invocation_volatile")),
                _ => false,
            };
            passed += usize::from(ours == "pass");
            unexplained.extend((!is_explained).then(|| format!("{}: Amber {amber}, ours {ours}: {message}", row[0])));
        }
        assert!(unexplained.is_empty(), "{}:\n{}", driver.display(), unexplained.join("\n"));
        assert!(passed >= rows.len() / 2, "only {passed} passed");
    }
}
