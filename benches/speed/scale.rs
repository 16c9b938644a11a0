//! Measures whether a variant costs the same in a very long run.

use anyhow::Result;

use crate::harness::Harness;
use crate::inputs::{self, MATRIX_VARIANTS};
use crate::report::{Report, Target, megabytes, time};

/// How much slower still counts as the same, since two runs never take equally long.
const MAX_SLOWDOWN: f64 = 1.1;
const MAX_BYTES: u64 = 200_000_000;

pub fn measure(harness: &Harness, report: &mut Report) -> Result<()> {
    let (device, command) = match harness.options.scale_on_driver {
        true => ("the driver", "run"),
        false => ("the reference", "run --device reference"),
    };
    let mut run = |variants: usize| -> Result<_> {
        let folder = inputs::folder(harness, "toml", variants / MATRIX_VARIANTS, |number| inputs::matrix(number, 0))?;
        let run = harness.run(&command.split(' ').chain([&*folder]).collect::<Vec<_>>())?.all_passed()?;
        report.run(command, "shaders of one store", &run);
        Ok((run.cost.wall / run.manifest.selected as f64, run.cost.peaks.supervisor))
    };
    let fewer = harness.size(10_000, 100);
    let ((before, _), (after, peak)) = (run(fewer)?, run(10 * fewer)?);
    let measured = format!("{} against {}, on {device}", time(after), time(before));
    report.judge(Target::ScaleTime, measured, after <= MAX_SLOWDOWN * before);
    let measured = format!("{} with `--out`, on {device}", megabytes(peak));
    report.judge(Target::ScaleMemory, measured, peak.is_some_and(|peak| peak < MAX_BYTES));
    Ok(())
}
