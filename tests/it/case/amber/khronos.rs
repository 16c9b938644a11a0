//! Holds our verdicts on Khronos's files against those that Amber gave.

use std::fs;
use std::path::Path;

use crate::common::{Scratch, description, drivers, shared, text};

/// Some files read these two, which may not have come with them. They compare two instructions with
/// each other, so any numbers serve, on a grid of 36 by 36 cells.
fn own_data() -> [(&'static str, String); 2] {
    let numbers = (0..1296).map(|index| format!("{}\n", ((index - 648) as f32 * 1.37).to_bits()));
    let corners = (0..1296).flat_map(|cell| {
        let at = move |(x, y): (i32, i32)| [cell % 36 + x, cell / 36 + y].map(|line| line as f32 / 18.0 - 1.0);
        [(0, 0), (1, 0), (0, 1), (0, 1), (1, 0), (1, 1)].map(at)
    });
    [
        ("input.txt", numbers.collect()),
        ("grid_vertices.txt", corners.map(|[x, y]| format!("{x:.7} {y:.7}\n")).collect()),
    ]
}

fn with_copies<'f>(folder: &Path, files: impl Iterator<Item = &'f str>) -> Scratch {
    let scratch = Scratch::new();
    for file in files {
        let script = fs::read_to_string(folder.join(file)).unwrap();
        let copy = format!("khronos/{file}");
        if script.contains("FILE TEXT") {
            for (name, own) in own_data() {
                let data = fs::read_to_string(folder.join(file).with_file_name(name)).unwrap_or(own);
                scratch.write(&format!("{}/{name}", copy.rsplit_once('/').unwrap().0), data);
            }
        }
        scratch.write(&copy, script);
    }
    scratch
}

#[test]
fn in_a_sample_what_amber_passes_passes_and_every_other_difference_is_a_known_one() {
    hold_against_amber(4);
}

#[test]
#[ignore = "runs every file on every driver, which takes minutes"]
fn in_all_files_what_amber_passes_passes_and_every_other_difference_is_a_known_one() {
    hold_against_amber(1);
}

/// Each driver runs one file in `stride`, and starts at another.
fn hold_against_amber(stride: usize) {
    let Some(folder) = shared("khronos") else { return };
    let table = fs::read_to_string(folder.join("amber-verdicts.tsv")).unwrap();
    let rows: Vec<Vec<_>> = table.lines().skip(1).map(|line| line.split('\t').collect()).collect();
    for (nth, driver) in drivers().into_iter().enumerate() {
        let device = description(&driver);
        let Some(column) = ["22.3.6", "26.2.3"].iter().position(|version| device.contains(version)) else {
            eprintln!("note: Amber's verdicts are for other drivers than {}", driver.display());
            continue;
        };
        let rows: Vec<_> = rows.iter().skip(nth % stride).step_by(stride).collect();
        let scratch = with_copies(&folder, rows.iter().map(|row| row[0]));
        scratch.run(&["khronos", "--driver", driver.to_str().unwrap()]);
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
