//! What each command costs, and whether the speed targets are met. docs/measurements.md has the method.

mod amber;
mod commands;
mod compilers;
mod harness;
#[path = "../../tests/it/triage/reduce/haystack.rs"]
mod haystack;
mod inputs;
mod latency;
mod litmus;
mod measure;
mod reduce;
mod report;
mod results;
mod scale;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};

use harness::Harness;
use report::Report;

#[derive(Parser)]
#[command(bin_name = "cargo bench --", about = "Time vkassay's commands, and print Markdown tables")]
struct Options {
    /// [default: all]
    sections: Vec<Section>,
    /// Use only this driver
    #[arg(long, value_name = "ICD.json")]
    driver: Option<PathBuf>,
    /// The binary to measure
    #[arg(long, value_name = "PATH", default_value = env!("CARGO_BIN_EXE_vkassay"))]
    vkassay: PathBuf,
    /// Amber's binary, for the section `amber`
    #[arg(long, value_name = "PATH")]
    amber: Option<PathBuf>,
    /// Khronos's .amber files, with amber-verdicts.tsv, for the section `amber`
    #[arg(long, value_name = "DIR")]
    khronos: Option<PathBuf>,
    /// A vkassay that can load RADV, for the section `compilers`. scripts/gpu-compilers makes one
    #[arg(long, value_name = "PATH")]
    gpu_compilers: Option<PathBuf>,
    /// Tint's WGSL tests, for the section `sweep`
    #[arg(long, value_name = "DIR")]
    tint: Option<PathBuf>,
    /// The faulty driver, for the section `reduce` [default: examples/libfaulty_driver.so beside this build]
    #[arg(long, value_name = "LIBRARY")]
    faulty_driver: Option<PathBuf>,
    /// Run the section `scale` on the driver, not on the reference
    #[arg(long)]
    scale_on_driver: bool,
    /// Tiny inputs, to try the benchmark itself; no target is judged
    #[arg(long)]
    quick: bool,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Section {
    /// One case, from the shell to its verdict
    Latency,
    /// `list`
    List,
    /// `run` of the built-in suite
    Suite,
    /// `run --profile radv` of the built-in suite
    Compilers,
    /// `run` of folders of TOML cases and of .amber files
    Folders,
    /// `run --device reference`
    Reference,
    /// `sweep`
    Sweep,
    /// `merge`, `compare` and `report`
    Results,
    /// `reduce`
    Reduce,
    /// 10,000 and 100,000 variants
    Scale,
    /// Khronos's files, against Amber
    Amber,
    /// Litmus instances a second, and how many twins fire
    Litmus,
}

impl Section {
    fn measure(self, harness: &Harness, report: &mut Report) -> Result<()> {
        let measure = match self {
            Self::Latency => latency::measure,
            Self::List => commands::list,
            Self::Suite => commands::suite,
            Self::Compilers => compilers::measure,
            Self::Folders => commands::folders,
            Self::Reference => commands::reference,
            Self::Sweep => commands::sweep,
            Self::Results => results::measure,
            Self::Reduce => reduce::measure,
            Self::Scale => scale::measure,
            Self::Amber => amber::measure,
            Self::Litmus => litmus::measure,
        };
        measure(harness, report)
    }
}

fn main() -> Result<()> {
    let (from_cargo, words): (Vec<_>, Vec<_>) = std::env::args_os().partition(|word| word == "--bench");
    // `cargo test --all-targets` starts this too, without the flag.
    if from_cargo.is_empty() {
        return Ok(());
    }
    let options = Options::parse_from(words);
    let sections = if options.sections.is_empty() { Section::value_variants() } else { &options.sections }.to_vec();
    let harness = Harness::new(options)?;
    let (mut report, mut failures) = (Report::new(harness.heading()?, harness.options.quick), 0);
    for section in sections {
        let (name, started) = (format!("{section:?}").to_lowercase(), Instant::now());
        // The other sections' figures took minutes, so they are printed all the same.
        if let Err(error) = section.measure(&harness, &mut report) {
            eprintln!("{name}: {error:#}");
            report.note(format!("The section `{name}` failed."));
            failures += 1;
        }
        eprintln!("{name} took {:.0} s", started.elapsed().as_secs_f64());
    }
    print!("{report}");
    ensure!(failures == 0, "{failures} of the sections failed");
    Ok(())
}
