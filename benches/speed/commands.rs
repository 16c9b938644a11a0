//! Measures `list`, `run` and `sweep`, each on a small input and on a large one.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use vkassay::vulkan::DeviceKind;

use crate::inputs;
use crate::lab::{Lab, ONE_CASE};
use crate::measure::{Cost, Watch, median};
use crate::tables::{Sheet, Target, time};

/// A built-in variant that passes everywhere.
pub const ONE_BUILT_IN: &str = "arithmetic/shift_counts";
/// Ten times a usual folder.
const MANY_FILES: usize = 300;
/// What `--quick` runs in place of the whole suite.
const FEW_BUILT_IN: &str = "arithmetic";

pub fn list(lab: &Lab, sheet: &mut Sheet) -> Result<()> {
    let (suite, copies) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("cts-cases"), lab.size(10, 2));
    for file in inputs::files_below(&suite)? {
        let text = fs::read(suite.join(&file))?;
        (0..copies).try_for_each(|copy| lab.write(&format!("suites/{copy}/{}", file.display()), &text))?;
    }
    let mut list = |input: &str, words: &[&str]| -> Result<f64> {
        let costs = (0..lab.size(9, 1)).map(|_| Cost::of(&mut lab.vkassay(words), Watch::Memory)?.exits(&[0]));
        let cost = median(costs.collect::<Result<_>>()?, |cost| cost.wall);
        sheet.command("list", input, cost.output.lines().count(), &cost, Some(0.0));
        Ok(cost.wall)
    };
    list("one case", &["list", ONE_CASE])?;
    let wall = list("the built-in suite", &["list"])?;
    list(&format!("{copies} copies of the suite"), &["list", "suites"])?;
    sheet.judge(Target::List, time(wall), wall < 0.1);
    Ok(())
}

pub fn suite(lab: &Lab, sheet: &mut Sheet) -> Result<()> {
    sheet.run("run", "one built-in case", &lab.run(&["run", ONE_BUILT_IN])?);
    let whole = lab.run(lab.size(&["run"][..], &["run", FEW_BUILT_IN]))?;
    sheet.run("run", "the built-in suite", &whole);
    if whole.manifest.device_kind == DeviceKind::Software {
        sheet.pass_over(Target::Gpu, "the device is no GPU");
        match whole.floor() {
            Some(floor) => {
                let (cpu, share) = (whole.cost.cpu, 1.0 - floor / whole.cost.cpu);
                let measured = format!("{:.1}%: {} of {}", 100.0 * share, time(cpu - floor), time(cpu));
                sheet.judge(Target::OutsideDriver, measured, share <= 0.1);
            }
            None => sheet.pass_over(Target::OutsideDriver, "this binary keeps no account of its phases"),
        }
    } else {
        sheet.pass_over(Target::OutsideDriver, "the device is not lavapipe");
        let run = lab.run(&[lab.size(&["run"][..], &["run", FEW_BUILT_IN]), &["--exclude", "litmus/**"]].concat())?;
        sheet.run("run", "the built-in suite without litmus", &run);
        sheet.judge(Target::Gpu, time(run.cost.wall), run.cost.wall < 30.0);
    }
    sheet.pass_over(Target::GpuAgainstAmber, "no command writes the whole suite as Amber scripts");
    Ok(())
}

pub fn folders(lab: &Lab, sheet: &mut Sheet) -> Result<()> {
    for (extension, text) in [("toml", inputs::case as fn(usize) -> String), ("amber", inputs::script)] {
        for files in [1, lab.size(MANY_FILES, 6)] {
            let run = lab.run(&["run", &inputs::folder(lab, extension, files, text)?])?.all_passed()?;
            sheet.run("run", &format!("a folder of `.{extension}` files"), &run);
        }
    }
    Ok(())
}

pub fn reference(lab: &Lab, sheet: &mut Sheet) -> Result<()> {
    let whole = lab.size(&[][..], &[FEW_BUILT_IN]);
    for (input, selection) in [("one built-in case", &[ONE_BUILT_IN][..]), ("the built-in suite", whole)] {
        let run = lab.run(&[&["run", "--device", "reference"], selection].concat())?;
        sheet.run("run --device reference", input, &run);
    }
    Ok(())
}

pub fn sweep(lab: &Lab, sheet: &mut Sheet) -> Result<()> {
    let tint = &lab.options.tint;
    if !tint.is_dir() {
        sheet.note("`sweep` was not measured: Tint's tests are absent. Give their folder to `--tint`.");
        return Ok(());
    }
    let files = inputs::files_below(tint)?;
    let shaders: Vec<_> = files.iter().filter(|file| file.extension().is_some_and(|it| it == "wgsl")).collect();
    ensure!(!shaders.is_empty(), "{} has no WGSL file", tint.display());
    for count in [3, lab.size(MANY_FILES, 6)] {
        let (folder, chosen) = (format!("tint-{count}"), inputs::spread(&shaders, count));
        for shader in &chosen {
            // Translations have the shader's name and more extensions.
            for file in files.iter().filter(|file| file.to_string_lossy().starts_with(&*shader.to_string_lossy())) {
                lab.write(&format!("{folder}/{}", file.display()), fs::read(tint.join(file))?)?;
            }
        }
        sheet.run("sweep", &format!("{} of Tint's shaders", chosen.len()), &lab.run(&["sweep", &folder])?);
    }
    Ok(())
}
