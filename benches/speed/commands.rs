//! Measures `list`, `run` and `sweep`, each on a small input and on a large one.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use vkassay::vulkan::DeviceKind;

use crate::harness::{Harness, ONE_CASE};
use crate::inputs;
use crate::measure::{Cost, Watch, median};
use crate::report::{Report, Target, time};

/// A built-in variant that passes everywhere.
pub const ONE_BUILT_IN: &str = "arithmetic/shift_counts";
/// Ten times a usual folder.
const MANY_FILES: usize = 300;
/// What `--quick` runs in place of the whole suite.
pub const FEW_BUILT_IN: &str = "arithmetic";

pub fn list(harness: &Harness, report: &mut Report) -> Result<()> {
    let (suite, copies) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("cts-cases"), harness.size(10, 2));
    for file in inputs::files_below(&suite)? {
        let text = fs::read(suite.join(&file))?;
        (0..copies).try_for_each(|copy| harness.write(&format!("suites/{copy}/{}", file.display()), &text))?;
    }
    let mut list = |input: &str, words: &[&str]| -> Result<f64> {
        let costs = (0..harness.size(9, 1)).map(|_| Cost::of(&mut harness.vkassay(words), Watch::Memory)?.exits(&[0]));
        let cost = median(costs.collect::<Result<_>>()?, |cost| cost.wall);
        report.command("list", input, cost.output.lines().count(), &cost, Some(0.0));
        Ok(cost.wall)
    };
    list("one case", &["list", ONE_CASE])?;
    let wall = list("the built-in suite", &["list"])?;
    list(&format!("{copies} copies of the suite"), &["list", "suites"])?;
    report.judge(Target::List, time(wall), wall < 0.1);
    Ok(())
}

pub fn suite(harness: &Harness, report: &mut Report) -> Result<()> {
    report.run("run", "one built-in case", &harness.run(&["run", ONE_BUILT_IN])?);
    let whole = harness.run(harness.size(&["run"][..], &["run", FEW_BUILT_IN]))?;
    report.run("run", "the built-in suite", &whole);
    if whole.manifest.device_kind == DeviceKind::Software {
        report.not_measured(Target::Gpu, "the device is no GPU");
        report.judge_share(Target::OutsideDriver, whole.cost.cpu - whole.driver_cpu(), whole.cost.cpu, 0.1);
    } else {
        report.not_measured(Target::OutsideDriver, "the device is not lavapipe");
        let run =
            harness.run(&[harness.size(&["run"][..], &["run", FEW_BUILT_IN]), &["--exclude", "litmus/**"]].concat())?;
        report.run("run", "the built-in suite without litmus", &run);
        report.judge(Target::Gpu, time(run.cost.wall), run.cost.wall < 30.0);
    }
    report.not_measured(Target::GpuAgainstAmber, "no command writes the whole suite as Amber scripts");
    Ok(())
}

pub fn folders(harness: &Harness, report: &mut Report) -> Result<()> {
    for (extension, text) in [("toml", inputs::case as fn(usize) -> String), ("amber", inputs::script)] {
        for files in [1, harness.size(MANY_FILES, 6)] {
            let run = harness.run(&["run", &inputs::folder(harness, extension, files, text)?])?.all_passed()?;
            report.run("run", &format!("a folder of `.{extension}` files"), &run);
        }
    }
    Ok(())
}

pub fn reference(harness: &Harness, report: &mut Report) -> Result<()> {
    let whole = harness.size(&[][..], &[FEW_BUILT_IN]);
    for (input, selection) in [("one built-in case", &[ONE_BUILT_IN][..]), ("the built-in suite", whole)] {
        let run = harness.run(&[&["run", "--device", "reference"], selection].concat())?;
        report.run("run --device reference", input, &run);
    }
    Ok(())
}

pub fn sweep(harness: &Harness, report: &mut Report) -> Result<()> {
    let Some(tint) = &harness.options.tint else {
        report.note("`sweep` was not measured: give the folder of Tint's tests to `--tint`.");
        return Ok(());
    };
    let files = inputs::files_below(tint)?;
    let shaders: Vec<_> = files.iter().filter(|file| file.extension().is_some_and(|it| it == "wgsl")).collect();
    ensure!(!shaders.is_empty(), "{} has no WGSL file", tint.display());
    for count in [3, harness.size(MANY_FILES, 6)] {
        let (folder, chosen) = (format!("tint-{count}"), inputs::spread(&shaders, count));
        for shader in &chosen {
            // Translations have the shader's name and more extensions.
            for file in files.iter().filter(|file| file.to_string_lossy().starts_with(&*shader.to_string_lossy())) {
                harness.write(&format!("{folder}/{}", file.display()), fs::read(tint.join(file))?)?;
            }
        }
        report.run("sweep", &format!("{} of Tint's shaders", chosen.len()), &harness.run(&["sweep", &folder])?);
    }
    Ok(())
}
