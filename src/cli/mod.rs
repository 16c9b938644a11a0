//! The command line: one file a command.

mod bisect;
mod compare;
mod completions;
mod config;
mod destination;
mod devices;
mod expectations;
mod fuzz;
mod gpu;
mod help;
mod list;
mod merge;
mod options;
mod profile_edit;
mod reduce;
mod report;
mod repro;
mod rerun;
mod run;
mod schema;
mod selection;
mod setup;
mod show;
mod sweep;
mod triage;
mod tune;
mod versus;

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::LazyLock;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::report::{inert_line, inert_lines};
use crate::{shader, worker};
use destination::Destination;

const EXIT_STATUS: &str = "Exit status: 0 if every result is as expected, 1 if some result is not, 2 if the run is \
    inconclusive (bad usage, no such device, nothing selected, everything skipped, interrupted).";

static VERSION: LazyLock<String> = LazyLock::new(|| format!("{} ({})", env!("CARGO_PKG_VERSION"), shader::versions()));

#[derive(Parser)]
#[command(version = &**VERSION, about, after_help = EXIT_STATUS)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run cases on a Vulkan device and check the results
    #[command(after_help = EXIT_STATUS)]
    Run(Box<run::Arguments>),
    /// Run bare WGSL and SPIR-V shaders on generated inputs, and compare the device's results with the reference's
    #[command(after_help = EXIT_STATUS)]
    Sweep(Box<sweep::Arguments>),
    /// Run random programs to find new bugs, and write a report with a reduced case for each
    #[command(after_help = EXIT_STATUS)]
    Fuzz(Box<fuzz::Arguments>),
    /// Search for the litmus tests' best stress parameters on a device, and save them as a profile
    #[command(after_help = EXIT_STATUS)]
    Tune(Box<tune::Arguments>),
    /// Group a run's failures into bugs, and write a report with a reduced case for each
    Triage(Box<triage::Arguments>),
    /// Shrink a failing case while it keeps failing in the same way, and pack it for a bug report
    Reduce(Box<reduce::Arguments>),
    /// Join the results of a run's shards into one folder
    #[command(after_help = EXIT_STATUS)]
    Merge(merge::Arguments),
    /// Print the id of each selected variant
    List(list::Arguments),
    /// Print a variant's source, SPIR-V and plan; with a device, also the driver's code and the values after each step
    Show(show::Arguments),
    /// Pack a failure as a folder for a bug report: case, SPIR-V, Amber script and README
    Repro(Box<repro::Arguments>),
    /// Show what changed between two runs, or two devices
    Compare(compare::Arguments),
    /// Run a selection on two drivers or devices, and show the differences
    Versus(Box<versus::Arguments>),
    /// Test one build of a driver, for `git bisect run`
    #[command(name = bisect::NAME)]
    Bisect(Box<bisect::Arguments>),
    /// Write a run's JUnit, CSV, Markdown and HTML reports again
    Report(report::Arguments),
    /// List the Vulkan devices
    Devices(devices::Arguments),
    /// Print the JSON Schema of case files or of runner.toml, for an editor
    Schema(schema::Arguments),
    /// Print a shell's completion script
    Completions(completions::Arguments),
    #[command(name = worker::SUBCOMMAND, hide = true)]
    Worker { supervisor: u32 },
}

/// How a command that has something to say ends. An `Err` is exit status 2.
enum Exit {
    AsExpected = 0,
    Unexpected = 1,
}

pub fn main() -> ExitCode {
    let destination = Destination::of(std::env::args_os().skip(1));
    let matches = help::add_to(Arguments::command()).try_get_matches();
    let command = match matches.and_then(|matches| Arguments::from_arg_matches(&matches)) {
        Ok(arguments) => arguments.command,
        Err(error) if error.use_stderr() && std::env::args_os().nth(1).is_some_and(|word| word == bisect::NAME) => {
            let _ = error.print();
            return bisect::ABORT.into();
        }
        Err(error) if error.use_stderr() => {
            let _ = error.print();
            destination.mark_refused(error.to_string().trim_start_matches("error: "));
            return ExitCode::from(2);
        }
        Err(error) => error.exit(),
    };
    let exit = match command {
        Command::Run(arguments) => run::main(*arguments),
        Command::Sweep(arguments) => sweep::main(*arguments),
        Command::Fuzz(arguments) => fuzz::main(*arguments),
        Command::Tune(arguments) => tune::main(*arguments),
        Command::Triage(arguments) => triage::main(*arguments),
        Command::Reduce(arguments) => reduce::main(*arguments),
        Command::Merge(arguments) => merge::main(arguments),
        Command::List(arguments) => list::main(arguments),
        Command::Show(arguments) => show::main(arguments),
        Command::Repro(arguments) => repro::main(*arguments),
        Command::Compare(arguments) => compare::main(arguments),
        Command::Versus(arguments) => versus::main(*arguments),
        Command::Bisect(arguments) => return bisect::main(*arguments),
        Command::Report(arguments) => report::main(arguments),
        Command::Devices(arguments) => devices::main(arguments),
        Command::Schema(arguments) => schema::main(arguments),
        Command::Completions(arguments) => completions::main(arguments),
        Command::Worker { supervisor } => {
            worker::serve(supervisor, &[&worker::ROLES[..], &crate::triage::ROLES].concat()).map(|()| Exit::AsExpected)
        }
    };
    match exit {
        Ok(exit) => ExitCode::from(exit as u8),
        Err(error) => {
            complain(&error);
            destination.mark_refused(&format!("{error:#}"));
            ExitCode::from(2)
        }
    }
}

fn complain(error: &anyhow::Error) {
    let _ = writeln!(io::stderr(), "error: {}", inert_lines(format!("{error:#}").trim_end()));
}

/// Returns whether anyone still reads: `vkassay list | head` is no error, but a full disk is.
fn print(text: &str) -> anyhow::Result<bool> {
    match io::stdout().write_all(text.as_bytes()) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        Err(error) => Err(anyhow::Error::new(error).context("cannot write to standard output")),
    }
}

/// Each stays one line of plain text, whatever it holds.
fn print_lines(lines: impl IntoIterator<Item: AsRef<str>>) -> anyhow::Result<()> {
    print(&lines.into_iter().map(|line| inert_line(line.as_ref()) + "\n").collect::<String>()).map(drop)
}
