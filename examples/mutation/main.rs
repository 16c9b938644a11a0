//! Measures the suite: rewrites its SPIR-V as faulty drivers would, and reports which faults it kills.
//! `docs/mutation.md` is the manual.

mod device;
mod faults;
mod hunt;
mod table;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Parser;
use vkassay::case::{self, Selection, Variant};
use vkassay::generate::Sequence;
use vkassay::worker;

use device::{Device, ExecutePlans};
use faults::Fault;
use hunt::Hunt;

#[derive(Parser)]
#[command(name = "mutation", about = "Reports which driver faults a selection of cases kills")]
struct Arguments {
    /// A case file, a folder of cases, or a glob over built-in ids [default: the built-in suite]
    select: Vec<String>,
    /// Keep only the variants whose id matches; can be repeated
    #[arg(long, value_name = "GLOB")]
    only: Vec<String>,
    /// Leave out the variants whose id matches; can be repeated
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// A glob over the catalogue, or any `rewrite@context+context`; can be repeated [default: all]
    #[arg(long)]
    fault: Vec<String>,
    /// In place of the catalogue, N random faults that each need two or three contexts at once
    #[arg(long, value_name = "N", conflicts_with = "fault")]
    compound: Option<usize>,
    /// In place of cases, the N programs that `vkassay fuzz --count N` runs
    #[arg(long, value_name = "N", conflicts_with_all = ["select", "only", "exclude"])]
    programs: Option<usize>,
    /// For --compound and --programs
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Give up on a fault after running this many mutants
    #[arg(long, value_name = "N", default_value_t = 300)]
    tries: usize,
    /// Use only this driver
    #[arg(long, value_name = "ICD.json")]
    driver: Option<PathBuf>,
    /// How long the driver may take for one mutant
    #[arg(long, value_name = "SECONDS", default_value_t = 20)]
    timeout: u64,
    /// One row for each rewrite, in place of one for each fault
    #[arg(long)]
    grouped: bool,
    /// Print the names of the faults, and run nothing
    #[arg(long)]
    list: bool,
}

fn main() -> ExitCode {
    run(Arguments::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}

fn run(arguments: Arguments) -> Result<ExitCode> {
    if let [command, supervisor] = &arguments.select[..]
        && command == worker::SUBCOMMAND
    {
        return worker::serve(supervisor.parse()?, &[worker::entry::<ExecutePlans>()]).map(|()| ExitCode::SUCCESS);
    }
    let faults = match arguments.compound {
        Some(count) => faults::compound(count, arguments.seed),
        None => chosen_faults(&arguments.fault)?,
    };
    if arguments.list {
        faults.iter().for_each(|fault| println!("{}", fault.name()));
        return Ok(ExitCode::SUCCESS);
    }
    let Arguments { select, only, exclude, .. } = arguments;
    let variants = match arguments.programs {
        Some(count) => Sequence::new(arguments.seed).take(count).map(|it| Variant::generated(&it, None)).collect(),
        None => case::select(&Selection { select, only, exclude, ..Selection::default() })?,
    };
    let device = Device::open(arguments.driver.as_deref(), Duration::from_secs(arguments.timeout))?;
    println!("{} variants on {}.\n", variants.len(), device.name);

    let mut hunt = Hunt::new(variants, device, arguments.tries);
    let mut results = Vec::new();
    for fault in faults {
        let result = hunt.pursue(fault)?;
        eprintln!("{}: {}", result.fault.name(), table::describe(&result));
        results.push(result);
    }
    print!("{}", if arguments.grouped { table::by_rewrite(&results) } else { table::by_fault(&results) });
    println!("\n{}", table::summary(&results));
    Ok(ExitCode::from(u8::from(!results.iter().all(hunt::Pursuit::is_acceptable))))
}

fn chosen_faults(patterns: &[String]) -> Result<Vec<Fault>> {
    let catalogue = faults::catalogue();
    if patterns.is_empty() {
        return Ok(catalogue);
    }
    let mut chosen = Vec::new();
    for pattern in patterns {
        let (glob, before) = (globset::Glob::new(pattern)?.compile_matcher(), chosen.len());
        match Fault::named(pattern) {
            Some(fault) => chosen.push(fault),
            None => chosen.extend(catalogue.iter().filter(|fault| glob.is_match(fault.name())).cloned()),
        }
        ensure!(chosen.len() > before, "no fault matches `{pattern}` (see --list)");
    }
    Ok(chosen)
}
