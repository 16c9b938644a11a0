//! Measures how many litmus instances a second the engine runs, against one instance a dispatch.

use anyhow::{Context, Result};
use vkassay::plan::Stress;
use vkassay::report::rounded;
use vkassay::run::{Results, stress_word};

use crate::lab::{Lab, OUT};
use crate::measure::median;
use crate::tables::{Sheet, Table};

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

pub fn measure(lab: &Lab, sheet: &mut Sheet) -> Result<()> {
    lab.write("corr.toml", CASE)?;
    let batched = Stress { rounds: Stress::default().rounds, ..Stress::single() };
    let configurations = [
        ("one instance a dispatch, one dispatch a submission", Some(Stress::single())),
        ("one instance a dispatch, many dispatches a submission", Some(batched)),
        ("many instances a dispatch, no stress", Some(Stress::default())),
        ("the default: many instances, varied stress", None),
    ];
    let (mut table, mut first_rate) = (Table::new("Litmus", &["CoRR", "instances a second", "ratio"]), None);
    for (name, stress) in configurations {
        let rates = (0..lab.size(3, 1)).map(|_| rate(lab, stress)).collect::<Result<_>>()?;
        let rate = median(rates, |rate| *rate);
        table.row([name.into(), rounded(rate), format!("{:.1}×", rate / *first_rate.get_or_insert(rate))]);
    }
    sheet.add(table);
    Ok(())
}

fn rate(lab: &Lab, stress: Option<Stress>) -> Result<f64> {
    let budget = lab.size("0.5", "0.05");
    lab.run(&["run", "corr.toml", "--litmus-seconds", budget, "--stress", &stress_word(stress)])?.all_passed()?;
    let records = Results::load(&lab.path(OUT))?.records;
    Ok(records.iter().find_map(|record| record.outcome.litmus.as_ref()).context("the test did not run")?.rate())
}
