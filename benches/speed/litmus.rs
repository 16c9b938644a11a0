//! Measures how many litmus instances a second the engine runs, and how many twins of the built-in tests fire.

use anyhow::{Context, Result};
use vkassay::plan::Stress;
use vkassay::report::rounded;
use vkassay::results::{Results, stress_word};

use crate::harness::{Harness, OUT};
use crate::measure::median;
use crate::report::{Report, Table, time};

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

pub fn measure(harness: &Harness, report: &mut Report) -> Result<()> {
    harness.write("corr.toml", CASE)?;
    let batched = Stress { rounds: Stress::default().rounds, ..Stress::single() };
    let configurations = [
        ("one instance a dispatch, one dispatch a submission", Some(Stress::single())),
        ("one instance a dispatch, many dispatches a submission", Some(batched)),
        ("many instances a dispatch, no stress", Some(Stress::default())),
        ("the default: many instances, varied stress", None),
    ];
    let (mut table, mut first_rate) = (Table::new("Litmus", &["CoRR", "instances a second", "ratio"]), None);
    for (name, stress) in configurations {
        let rates = (0..harness.size(3, 1)).map(|_| rate(harness, stress)).collect::<Result<_>>()?;
        let rate = median(rates, |rate| *rate);
        table.row([name.into(), rounded(rate), format!("{:.1}×", rate / *first_rate.get_or_insert(rate))]);
    }
    report.add(table);

    let mut table = Table::new("Built-in litmus tests", &["workers", "variants", "wall", "twins that fire"]);
    for (name, flags) in [("the default", &[][..]), ("one", &["--jobs", "1"])] {
        let run =
            harness.run(&[&["run", "litmus"][..], flags, harness.size(&[][..], &["--shard", "1/30"])].concat())?;
        let records = Results::load(&harness.path(OUT))?.records;
        let fired = records.iter().filter(|it| it.outcome.litmus.as_ref().is_some_and(|it| !it.is_weak())).count();
        table.row([name.into(), records.len().to_string(), time(run.cost.wall), fired.to_string()]);
    }
    report.add(table);
    Ok(())
}

fn rate(harness: &Harness, stress: Option<Stress>) -> Result<f64> {
    let budget = harness.size("0.5", "0.05");
    harness.run(&["run", "corr.toml", "--litmus-seconds", budget, "--stress", &stress_word(stress)])?.all_passed()?;
    let records = Results::load(&harness.path(OUT))?.records;
    Ok(records.iter().find_map(|record| record.outcome.litmus.as_ref()).context("the test did not run")?.rate())
}
