//! Measures how much of a compile-only run on RADV is vkassay's own work.

use anyhow::{Result, ensure};
use vkassay::results::{Phase, Status};

use crate::commands::FEW_BUILT_IN;
use crate::harness::Harness;
use crate::measure::{Watch, median, seconds};
use crate::report::{Report, Target};

pub fn measure(harness: &Harness, report: &mut Report) -> Result<()> {
    let Some(launcher) = &harness.options.gpu_compilers else {
        report.not_measured(Target::OutsidePipelines, "give `--gpu-compilers`");
        return Ok(());
    };
    let runs = (0..harness.size(3, 1)).map(|_| {
        let mut command = harness.command_for_any_driver(launcher);
        command.args(["run", "--profile", "radv"]).args(harness.size(None, Some(FEW_BUILT_IN)));
        let run = harness.run_watching(&mut command, Watch::Memory)?;
        // A worker that crashes reports no times, and they would all count as vkassay's.
        let counts = &run.manifest.counts;
        ensure!(counts.keys().all(|it| matches!(it, Status::Compiled | Status::Skip)), "not all compiled: {counts:?}");
        let pipelines = run.manifest.timings.phases.get(&Phase::Pipelines).map_or(0.0, |time| seconds(time.cpu_us));
        Ok((run, pipelines))
    });
    let (run, pipelines) = median(runs.collect::<Result<_>>()?, |(run, _)| run.cost.cpu);
    report.run("run --profile radv", "the built-in suite", &run);
    report.judge_share(Target::OutsidePipelines, run.cost.cpu - pipelines, run.cost.cpu, 0.4);
    report.note(format!("The profile `radv` ran on {}, {}.", run.manifest.device, run.manifest.driver));
    Ok(())
}
