//! Compares the time of vkassay and of Amber, on those of Khronos's files that both pass.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use vkassay::results::{Results, Status};

use crate::harness::{Harness, ONE_CASE, OUT, Run};
use crate::inputs;
use crate::measure::{Cost, Watch};
use crate::report::{Report, Table, Target, time};

const VERDICTS: &str = "amber-verdicts.tsv";
/// Amber hangs on some files.
const FILE_TIMEOUT: Duration = Duration::from_secs(30);
const BATCH_TIMEOUT: Duration = Duration::from_secs(300);
const NAMES: [&str; 2] = ["Amber, one process a file", "Amber, one batch a core"];

/// A line of [`VERDICTS`].
#[derive(Clone, Deserialize)]
struct File {
    path: String,
    /// The version of SPIR-V, as Amber names it.
    target: String,
    lavapipe_22: String,
    lavapipe_26: String,
}

impl File {
    fn id(&self) -> &str {
        self.path.strip_suffix(".amber").unwrap_or(&self.path)
    }
}

/// Some processes of Amber, one a core at a time.
struct AmberRun {
    wall: f64,
    /// In the order of the batches.
    costs: Vec<Cost>,
}

pub fn measure(harness: &Harness, report: &mut Report) -> Result<()> {
    let targets = [Target::AmberFiles, Target::AmberBatches];
    let (Some(_), Some(folder)) = (&harness.options.amber, &harness.options.khronos) else {
        targets.into_iter().for_each(|target| report.not_measured(target, "give both `--amber` and `--khronos`"));
        return Ok(());
    };
    let mut files = candidates(harness, folder)?;
    // A round counts only if both pass every file in it, so that neither is timed on a failure.
    let (ours, alone) = loop {
        ensure!(!files.is_empty(), "no file passes in both");
        let (count, ours) = (files.len(), vkassay(harness, folder, &files)?);
        let records = Results::load(&harness.path(OUT))?.records;
        let passed: HashSet<_> = records.iter().filter(|it| it.status == Status::Pass).map(|it| &*it.id).collect();
        files.retain(|file| passed.contains(file.id()));
        if files.len() < count {
            continue;
        }
        let alone = run_amber(harness, folder, &files.iter().map(|file| vec![file]).collect::<Vec<_>>(), FILE_TIMEOUT)?;
        let mut costs = alone.costs.iter();
        files.retain(|_| costs.next().is_some_and(|cost| cost.status.success()));
        if files.len() == count {
            break (ours, alone);
        }
    };
    let batched = run_amber(harness, folder, &batches(&files, &alone.costs, harness.cores), BATCH_TIMEOUT)?;

    report.run("run", "Khronos's files that Amber passes too", &ours);
    let title = format!("Against Amber, on {} files", files.len());
    let mut table = Table::new(&title, &["runner", "wall", "CPU", "processes that failed"]);
    table.row(["vkassay".into(), time(ours.cost.wall), time(ours.cost.cpu), "0".into()]);
    for (((theirs, name), target), min_ratio) in [alone, batched].iter().zip(NAMES).zip(targets).zip([2.0, 1.0]) {
        let failed = theirs.costs.iter().filter(|cost| !cost.status.success()).count();
        let cpu = theirs.costs.iter().map(|cost| cost.cpu).sum();
        table.row([name.into(), time(theirs.wall), time(cpu), format!("{failed} of {}", theirs.costs.len())]);
        let ratio = theirs.wall / ours.cost.wall;
        match failed {
            0 => report.judge(target, format!("{ratio:.2}×"), ratio >= min_ratio),
            _ => report.not_measured(target, "in a batch, Amber fails files that it passes alone"),
        }
    }
    report.add(table);
    Ok(())
}

/// The files that Amber is known to pass. Trying the others would cost a timeout for each that hangs.
fn candidates(harness: &Harness, folder: &Path) -> Result<Vec<File>> {
    let is_old = harness.run(&["run", ONE_CASE])?.manifest.driver.contains("Mesa 22.");
    let mut table = csv::ReaderBuilder::new().delimiter(b'\t').from_path(folder.join(VERDICTS)).context(VERDICTS)?;
    let mut files = table.deserialize().collect::<Result<Vec<File>, _>>()?;
    files.retain(|file| if is_old { &file.lavapipe_22 } else { &file.lavapipe_26 } == "pass");
    Ok(inputs::spread(&files, harness.size(usize::MAX, 10)))
}

fn vkassay(harness: &Harness, folder: &Path, files: &[File]) -> Result<Run> {
    let mut command = harness.vkassay(&["run"]);
    command.arg(folder).args(files.iter().map(|file| format!("--only={}", globset::escape(file.id()))));
    harness.run_watching(&mut command, Watch::Memory)
}

/// One process has one target. The files' own times even out the batches, which favours Amber.
fn batches<'f>(files: &'f [File], costs: &[Cost], cores: usize) -> Vec<Vec<&'f File>> {
    let mut longest_first: Vec<_> = files.iter().zip(costs).collect();
    longest_first.sort_by(|one, other| other.1.cpu.total_cmp(&one.1.cpu));
    let mut by_target: BTreeMap<&str, Vec<(f64, Vec<&File>)>> = BTreeMap::new();
    for (file, cost) in longest_first {
        let batches = by_target.entry(&file.target).or_insert_with(|| vec![Default::default(); cores]);
        if let Some((cpu, batch)) = batches.iter_mut().min_by(|one, other| one.0.total_cmp(&other.0)) {
            *cpu += cost.cpu;
            batch.push(file);
        }
    }
    by_target.into_values().flatten().map(|(_, batch)| batch).filter(|batch| !batch.is_empty()).collect()
}

fn run_amber(harness: &Harness, folder: &Path, batches: &[Vec<&File>], timeout: Duration) -> Result<AmberRun> {
    let (next, costs, started) = (AtomicUsize::new(0), Mutex::new(BTreeMap::new()), Instant::now());
    thread::scope(|scope| {
        for _ in 0..harness.cores {
            scope.spawn(|| {
                while let index = next.fetch_add(1, Ordering::Relaxed)
                    && let Some(batch) = batches.get(index)
                {
                    let cost = Cost::of(&mut amber(harness, folder, batch), Watch::Deadline(timeout));
                    costs.lock().expect("no thread panics").insert(index, cost);
                }
            });
        }
    });
    let wall = started.elapsed().as_secs_f64();
    Ok(AmberRun { wall, costs: costs.into_inner().expect("no thread panics").into_values().collect::<Result<_>>()? })
}

fn amber(harness: &Harness, folder: &Path, batch: &[&File]) -> Command {
    let target = batch[0].target.as_str();
    let vulkan = match target {
        "spv1.4" | "spv1.5" => "1.2",
        "spv1.6" => "1.3",
        _ => "1.1",
    };
    let mut command = harness.command(harness.options.amber.as_deref().expect("`measure` has checked"));
    // `-d` turns the validation layers off.
    command.args(["-d", "-t", target, "-v", vulkan]).args(batch.iter().map(|it| folder.join(&it.path)));
    command
}
