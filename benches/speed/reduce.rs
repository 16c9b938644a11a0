//! Measures `reduce` on the faulty driver, whose `switch` falls through in a loop.

use std::path::Path;

use anyhow::Result;
use regex::Regex;
use serde_json::json;

use crate::harness::{Harness, ONE_CASE, use_driver};
use crate::haystack::{self, Stage};
use crate::measure::{Cost, Watch};
use crate::report::Report;

const FAULT: &str = "switch_falls_through@loop";
/// Of a long shader in which that fault changes a result.
const SEED: u64 = 1;
const SHORT_SHADER: &str = "\
@group(0) @binding(0) var<storage, read_write> sum: u32;
@compute @workgroup_size(1) fn main() {
    for (var turn = 0u; turn < 3u; turn++) {
        switch turn {
            case 0u: { sum += 1u; }
            case 1u: { sum += 10u; }
            default: { sum += 100u; }
        }
    }
}
";
const SHORT_CASE: &str = "shader = 'haystack.wgsl'\n[expect]\nsum = 111\n";

pub fn measure(harness: &Harness, report: &mut Report) -> Result<()> {
    let built = Path::new(env!("CARGO_BIN_EXE_vkassay")).with_file_name("examples/libfaulty_driver.so");
    let library = harness.options.faulty_driver.clone().unwrap_or(built);
    if !library.is_file() {
        report.note("`reduce` was not measured: first run `cargo build --release --example faulty_driver`.");
        return Ok(());
    }
    let icd = json!({ "file_format_version": "1.0.0", "ICD": { "api_version": "1.3.0", "library_path": library } });
    harness.write("faulty.json", icd.to_string())?;
    let faulty = |words: &[&str]| {
        let mut command = harness.vkassay(words);
        use_driver(command.env("FAULTY_DRIVER_MISCOMPILE", FAULT), &harness.path("faulty.json"));
        command
    };
    // It wraps the system's lavapipe, whatever `--driver` is.
    let driver = harness.run_watching(&mut faulty(&["run", ONE_CASE]), Watch::Memory)?.manifest.driver;
    let in_driver = Regex::new(r"([0-9.]+) s of CPU time in the driver")?;

    let long = (!harness.options.quick).then(|| haystack::case(Stage::Compute, SEED));
    for (shader, case) in [(SHORT_SHADER.into(), SHORT_CASE.into())].into_iter().chain(long) {
        let lines = shader.lines().count();
        harness.write("haystack.wgsl", shader)?;
        harness.write("haystack.toml", case)?;
        let mut command = faulty(&["reduce", "haystack.toml", "--out", &format!("reduced-{lines}")]);
        let cost = Cost::of(&mut command, Watch::Memory)?.exits(&[0])?;
        let in_driver = in_driver.captures(&cost.output).and_then(|found| found[1].parse().ok());
        report.command("reduce", &format!("a shader of {lines} lines, on {driver}"), 1, &cost, in_driver);
    }
    Ok(())
}
