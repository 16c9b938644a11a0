//! Measures what one case costs from the shell, above creating the device and running it.

use std::time::Duration;

use anyhow::Result;

use crate::commands::ONE_BUILT_IN;
use crate::harness::{Harness, ONE_CASE};
use crate::measure::{Cost, Watch, median, seconds};
use crate::report::{Report, Table, Target, time};

const TIMEOUT: Duration = Duration::from_secs(60);

pub fn measure(harness: &Harness, report: &mut Report) -> Result<()> {
    let mut table =
        Table::new("One case", &["case", "shell to verdict", "creating the device and running it", "above"]);
    let mut worst = f64::MIN;
    for (name, case) in [("a TOML file", ONE_CASE), ("a built-in id", ONE_BUILT_IN)] {
        let (mut walls, mut driver_times) = (Vec::new(), Vec::new());
        // Only a run with `--out` tells its phases, and that also writes reports. So the two take turns.
        for _ in 0..harness.size(15, 2) {
            walls.push(Cost::of(&mut harness.vkassay(&["run", case]), Watch::Deadline(TIMEOUT))?.exits(&[0])?.wall);
            let command = &mut harness.vkassay(&["run", case]);
            let run = harness.run_watching(command, Watch::Deadline(TIMEOUT))?.all_passed()?;
            driver_times.push(seconds(run.manifest.timings.in_driver().wall_us));
        }
        let [wall, in_driver] = [walls, driver_times].map(|times| median(times, |time| *time));
        table.row([name.into(), time(wall), time(in_driver), time(wall - in_driver)]);
        worst = worst.max(wall - in_driver);
    }
    report.add(table);
    report.judge(Target::OneCase, format!("{} above", time(worst)), worst <= 0.02);
    Ok(())
}
