//! How many litmus instances a second the engine runs, against one instance a dispatch.
//!
//! `cargo bench --bench litmus -- [OPTION…]`, with options of `vkassay run` such as `--driver ICD.json`.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use vkassay::plan::Stress;
use vkassay::report::rounded;
use vkassay::run::{Results, stress_word};

const CASE: &str = r#"
about = "Two reads of one location do not go back in time."
[litmus]
memory = "storage"
scope = "across"
threads = ["x = 1", "r0 = x; r1 = x"]
forbidden = "r0 == 1 and r1 == 0"
because = "Atomic reads follow the location's modification order."
twin = ["x = 1", "r1 = x; r0 = x"]
"#;
const SECONDS: &str = "2";
/// The median is reported.
const REPEATS: usize = 3;

fn main() -> Result<()> {
    let (from_cargo, options): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|word| word == "--bench");
    // `cargo test --all-targets` starts this too, without the flag.
    if from_cargo.is_empty() {
        return Ok(());
    }
    let batched = Stress { rounds: Stress::default().rounds, ..Stress::single() };
    let configurations = [
        ("one instance a dispatch, one dispatch a submission", Some(Stress::single())),
        ("one instance a dispatch, many dispatches a submission", Some(batched)),
        ("many instances a dispatch, no stress", Some(Stress::default())),
        ("the default: many instances, varied stress", None),
    ];
    let mut first_rate = None;
    for (name, stress) in configurations {
        let mut runs = (0..REPEATS).map(|_| measure(stress, &options)).collect::<Result<Vec<_>>>()?;
        runs.sort_by(|one, other| one.0.total_cmp(&other.0));
        let (rate, device) = &runs[REPEATS / 2];
        if first_rate.is_none() {
            println!("{device}\n{:>12} {:>9}", "instances/s", "ratio");
        }
        println!("{:>12} {:>8.1}×  {name}", rounded(*rate), rate / *first_rate.get_or_insert(*rate));
    }
    Ok(())
}

/// The instances a second, and the device's description.
fn measure(stress: Option<Stress>, options: &[String]) -> Result<(f64, String)> {
    let folder = tempfile::tempdir()?;
    let (case, out) = (folder.path().join("corr.toml"), folder.path().join("out"));
    fs::write(&case, CASE)?;
    let mut run = Command::new(env!("CARGO_BIN_EXE_vkassay"));
    run.arg("run").arg(case).arg("--out").arg(&out).args([
        "--litmus-seconds",
        SECONDS,
        "--stress",
        &stress_word(stress),
    ]);
    let output = run.args(options).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
    let Results { manifest, records } = Results::load(&out)?;
    let evidence = records.iter().find_map(|record| record.outcome.litmus.as_ref()).context("the test did not run")?;
    Ok((evidence.rate(), format!("{}, {}", manifest.device, manifest.driver)))
}
