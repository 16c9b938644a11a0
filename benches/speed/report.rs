//! Collects the figures, and prints them as Markdown.

use std::collections::BTreeMap;
use std::fmt;

use vkassay::results::Phase;

use crate::harness::Run;
use crate::measure::{Cost, seconds};

const NONE: &str = "–";
const PHASES: [Phase; 7] = [
    Phase::Resources,
    Phase::Pipelines,
    Phase::Execution,
    Phase::Cleanup,
    Phase::Prepare,
    Phase::Judge,
    Phase::Reference,
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    AmberFiles,
    AmberBatches,
    OutsideDriver,
    OutsidePipelines,
    OneCase,
    List,
    ScaleTime,
    ScaleMemory,
    Gpu,
    GpuAgainstAmber,
}

impl Target {
    /// The measure, and what it should be.
    fn words(self) -> [&'static str; 2] {
        match self {
            Self::AmberFiles => ["Khronos's files, against Amber with one process a file", "at least 2×"],
            Self::AmberBatches => ["the same, against one Amber batch a core", "at least 1×"],
            Self::OutsideDriver => ["built-in suite on lavapipe: CPU time outside the driver", "at most 10%"],
            Self::OutsidePipelines => {
                ["RADV, `--compile-only`: share of all CPU time outside pipeline creation", "at most 40%"]
            }
            Self::OneCase => ["one case, from the shell to its verdict", "at most 20 ms above the driver's time"],
            Self::List => ["`list` of the built-in suite", "under 100 ms"],
            Self::ScaleTime => ["100,000 variants: time a variant", "as at 10,000, within 10%"],
            Self::ScaleMemory => ["100,000 variants: the supervisor's memory", "under 200 MB"],
            Self::Gpu => ["on a GPU: the built-in suite without litmus", "under 30 s"],
            Self::GpuAgainstAmber => ["the same, against one Amber batch", "at least 4×"],
        }
    }
}

pub struct Table {
    title: String,
    head: Vec<String>,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(title: &str, head: &[&str]) -> Self {
        Self { title: title.into(), head: head.iter().map(|&cell| cell.into()).collect(), rows: Vec::new() }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().collect());
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.rows.is_empty() {
            return Ok(());
        }
        writeln!(f, "\n### {}\n\n| {} |\n|{}", self.title, self.head.join(" | "), "---|".repeat(self.head.len()))?;
        self.rows.iter().try_for_each(|row| writeln!(f, "| {} |", row.join(" | ")))
    }
}

pub struct Report {
    heading: String,
    is_quick: bool,
    /// What was measured, and the verdict.
    targets: BTreeMap<Target, [String; 2]>,
    commands: Table,
    phases: Table,
    others: Vec<Table>,
    notes: Vec<String>,
}

impl Report {
    pub fn new(heading: String, is_quick: bool) -> Self {
        let what = ["command", "input", "variants"];
        let costs = ["wall", "CPU", "CPU in the driver", "supervisor", "largest worker"];
        let commands = Table::new("Commands", &[&what[..], &costs].concat());
        let mut phases = Table::new("CPU time by phase", &[&what[..], &["opening"]].concat());
        phases.head.extend(PHASES.map(|phase| format!("{phase:?}").to_lowercase()).into_iter().chain(["rest".into()]));
        Self { heading, is_quick, targets: BTreeMap::new(), commands, phases, others: Vec::new(), notes: Vec::new() }
    }

    pub fn judge(&mut self, target: Target, measured: String, is_met: bool) {
        let verdict = match (self.is_quick, is_met) {
            (true, _) => "not judged: `--quick`",
            (_, true) => "met",
            (_, false) => "**missed**",
        };
        self.targets.insert(target, [measured, verdict.into()]);
    }

    /// `part` and `whole` are in seconds.
    pub fn judge_share(&mut self, target: Target, part: f64, whole: f64, at_most: f64) {
        let measured = format!("{:.1}%: {} of {}", 100.0 * part / whole, time(part), time(whole));
        self.judge(target, measured, part / whole <= at_most);
    }

    pub fn not_measured(&mut self, target: Target, why: &str) {
        self.targets.insert(target, [NONE.into(), format!("not measured: {why}")]);
    }

    /// `in_driver` is in seconds.
    pub fn command(&mut self, command: &str, input: &str, variants: usize, cost: &Cost, in_driver: Option<f64>) {
        let times = [Some(cost.wall), Some(cost.cpu), in_driver].map(|it| it.map_or(NONE.into(), time));
        let peaks = [cost.peaks.supervisor, cost.peaks.largest_worker].map(megabytes);
        self.commands.row(label(command, input, variants).into_iter().chain(times).chain(peaks));
    }

    pub fn run(&mut self, command: &str, input: &str, run: &Run) {
        let (variants, spent) = (run.manifest.selected, &run.manifest.timings);
        self.command(command, input, variants, &run.cost, Some(run.driver_cpu()));
        let phases = PHASES.map(|phase| spent.phases.get(&phase).copied().unwrap_or_default());
        let mut times: Vec<_> = [spent.opening].iter().chain(&phases).map(|time| seconds(time.cpu_us)).collect();
        times.push(run.cost.cpu - times.iter().sum::<f64>());
        self.phases.row(label(command, input, variants).into_iter().chain(times.into_iter().map(time)));
    }

    pub fn add(&mut self, table: Table) {
        self.others.push(table);
    }

    pub fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut targets = Table::new("Targets", &["measure", "target", "measured", "verdict"]);
        for (target, result) in &self.targets {
            targets.row(target.words().map(String::from).into_iter().chain(result.clone()));
        }
        write!(f, "{}\n{targets}{}{}", self.heading, self.commands, self.phases)?;
        self.others.iter().try_for_each(|table| table.fmt(f))?;
        self.notes.iter().try_for_each(|note| writeln!(f, "\n{note}"))
    }
}

fn label(command: &str, input: &str, variants: usize) -> [String; 3] {
    [format!("`{command}`"), input.into(), variants.to_string()]
}

pub fn time(seconds: f64) -> String {
    match seconds.abs() {
        0.0 => "0".into(),
        ..0.001 => format!("{:.0} µs", seconds * 1e6),
        ..0.1 => format!("{:.1} ms", seconds * 1e3),
        ..1.0 => format!("{:.0} ms", seconds * 1e3),
        _ => format!("{seconds:.1} s"),
    }
}

pub fn megabytes(bytes: Option<u64>) -> String {
    bytes.map_or(NONE.into(), |bytes| format!("{:.0} MB", bytes as f64 / 1e6))
}
