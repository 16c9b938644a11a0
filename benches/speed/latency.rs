//! Measures what one case costs from the shell, above creating the device and running it.

use std::time::Duration;

use anyhow::Result;

use crate::commands::ONE_BUILT_IN;
use crate::lab::{Lab, ONE_CASE};
use crate::measure::{Cost, Watch, median, seconds};
use crate::tables::{Sheet, Table, Target, time};

const PATIENCE: Duration = Duration::from_secs(60);

pub fn measure(lab: &Lab, sheet: &mut Sheet) -> Result<()> {
    let mut table =
        Table::new("One case", &["case", "shell to verdict", "creating the device and running it", "above"]);
    let mut worst = f64::MIN;
    for (name, case) in [("a TOML file", ONE_CASE), ("a built-in id", ONE_BUILT_IN)] {
        let (mut walls, mut floors) = (Vec::new(), Vec::new());
        // Only a run with `--out` tells its phases, and that also writes reports. So the two take turns.
        for _ in 0..lab.size(15, 2) {
            walls.push(Cost::of(&mut lab.vkassay(&["run", case]), Watch::Deadline(PATIENCE))?.exits(&[0])?.wall);
            let command = &mut lab.vkassay(&["run", case]);
            let run = lab.run_watching(command, Watch::Deadline(PATIENCE))?.all_passed()?;
            floors.push(run.floor().map(|_| seconds(run.manifest.spent.in_driver().wall_us)));
        }
        let Some(floors) = floors.into_iter().collect() else {
            sheet.pass_over(Target::OneCase, "this binary keeps no account of its phases");
            return Ok(());
        };
        let [wall, floor] = [walls, floors].map(|times| median(times, |time| *time));
        table.row([name.into(), time(wall), time(floor), time(wall - floor)]);
        worst = worst.max(wall - floor);
    }
    sheet.add(table);
    sheet.judge(Target::OneCase, format!("{} above", time(worst)), worst <= 0.02);
    Ok(())
}
