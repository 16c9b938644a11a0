//! The layout of the help: `-h` has the common options, and `--help` has them all in groups, with examples.

use clap::{Arg, Command};

/// The options that several commands share, by their ids. Any other is a command's own, and comes first.
const GROUPS: &[(&str, &[&str])] = &[
    ("Selection", &["only", "exclude", "sample", "shard", "include_dir"]),
    ("Device", &["device", "driver", "validate", "expect_driver"]),
    ("Compiling without a GPU", &["compile_only", "gpu", "shim"]),
    ("Output", &["out", "no_out", "resume"]),
    ("Running", &["jobs", "timeout", "repeat", "seed", "fail_fast"]),
    ("Litmus tests", &["litmus_seconds", "litmus_instances", "stress"]),
    ("Known failures", &["baseline", "update_baseline", "skips", "flakes", "pin_skips"]),
    ("Configuration", &["profile", "config"]),
];
/// Of the shared options, those that `-h` shows.
const COMMON: &[&str] = &["only", "device", "driver", "out", "profile"];

/// A purpose, and the arguments for it.
type Example = (&'static str, &'static str);

const FIRST_STEPS: &[Example] = &[
    ("See what there is to test", "devices"),
    ("Try every built-in case file", "run --profile quick"),
    ("Run the whole suite; results/index.html is the report", "run --out results"),
];

/// Each belongs to the command that is its first word.
const OF_COMMANDS: &[Example] = &[
    ("Run part of the built-in suite on a GPU", "run 'discard/**' --device hardware"),
    ("Run a folder of cases under the validation layers", "run my-cases/ --validate"),
    ("Test a build of a driver, and go on after an interruption", "run --driver build/icd.json --out results --resume"),
    ("Test AMD's compiler for one generation, with no GPU", "run --profile radv --gpu gfx9"),
    ("Record today's failures as known", "run --baseline known.csv --update-baseline"),
    ("Sweep a folder", "sweep shaders/ --out results"),
    ("Try other inputs, and keep what fails as cases", "sweep blur.wgsl --seed 7 --save-unexpected found"),
    ("Look for new bugs overnight", "fuzz --time 8h --out found"),
    ("Give 2,000 programs to NVIDIA's compiler, with no GPU", "fuzz --count 2000 --profile nvk --out found"),
    ("Search for five minutes, for `run --profile tuned`", "tune --time 300"),
    ("Tune the stress for some of the tests, and only print it", "tune litmus/barrier --no-save"),
    ("Find the bugs behind a run's failures", "triage results"),
    (
        "The same for a run on your own build, in at most two minutes",
        "triage results --driver build/icd.json --time 2m",
    ),
    ("Shrink a case file", "reduce mine.toml --out small"),
    ("Shrink a built-in variant, and wait less for a hang", "reduce subgroups/counted/size=33 --out small --timeout 5"),
    ("Join the runs of --shard 1/2 and --shard 2/2", "merge part1 part2 --out whole"),
    ("List part of the built-in suite", "list atomics --exclude '**/T=i32'"),
    ("See what a profile selects", "list --profile quick"),
    ("Print what the driver is given", "show arithmetic/round_even"),
    ("Step through a case on a GPU", "show mine.toml --device hardware --steps 2-3"),
    ("Print NVIDIA's machine code, with no GPU", "show mine.toml --profile nvk --gpu turing"),
    ("Run these, and pack one that fails", "repro 'discard/**' --out bug"),
    ("Pack a failure of an earlier run, with no device", "repro results --only 'subgroups/counted/size=33' --out bug"),
    ("See what changed overnight", "compare results/monday results/tuesday"),
    ("List every difference between two devices", "compare results/lavapipe results/radv --allow new-skips --all"),
    ("Compare two builds of a driver", "versus old/icd.json new/icd.json 'discard/**'"),
    ("Compare lavapipe with a GPU, and keep both runs", "versus software hardware my-cases/ --out both"),
    (
        "Build and test one commit; put `git bisect run` before it",
        "bisect mine.toml --build 'ninja -C build' --driver build/icd.json",
    ),
    ("Get the reports of a run that was killed", "report results"),
    ("List what the loader finds", "devices"),
    ("See what one driver supports", "devices --driver build/icd.json --features"),
    ("Save it; then start a case with the line `#:schema case.schema.json`", "schema case > case.schema.json"),
    ("For bash", "completions bash > ~/.local/share/bash-completion/completions/vkassay"),
    ("For zsh, with ~/.zfunc in its fpath", "completions zsh > ~/.zfunc/_vkassay"),
    ("For fish", "completions fish > ~/.config/fish/completions/vkassay.fish"),
];

pub(super) fn add_to(program: Command) -> Command {
    with_examples(program, FIRST_STEPS.iter()).mut_subcommands(|command| {
        let name = command.get_name().to_owned();
        let examples = OF_COMMANDS.iter().filter(|(_, line)| line.split(' ').next() == Some(&name));
        with_examples(command.mut_args(grouped), examples)
    })
}

fn grouped(option: Arg) -> Arg {
    let id = option.get_id().as_str();
    let Some((heading, _)) = GROUPS.iter().find(|(_, ids)| ids.contains(&id)) else { return option };
    let is_common = COMMON.contains(&id);
    option.help_heading(heading).hide_short_help(!is_common).hide_possible_values(true)
}

/// `-h` gets only the first.
fn with_examples<'e>(command: Command, examples: impl Iterator<Item = &'e Example>) -> Command {
    let style = command.get_styles().get_header();
    let heading = format!("{style}Examples:{style:#}");
    let examples: Vec<_> = examples.map(|(purpose, line)| format!("\n  # {purpose}\n  vkassay {line}")).collect();
    let rest = command.get_after_help().map(|rest| format!("\n\n{rest}")).unwrap_or_default();
    let short = format!("{heading}{}\n\nUse --help to see more.", examples.first().map_or("", String::as_str));
    command.after_help(short).after_long_help(heading + &examples.concat() + &rest)
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use super::*;
    use crate::cli::Arguments;

    #[test]
    fn every_option_of_run_has_a_group_and_the_short_help_has_only_the_common_ones() {
        let mut run = add_to(Arguments::command()).find_subcommand("run").unwrap().clone();
        let ungrouped: Vec<_> = run.get_opts().filter(|it| it.get_help_heading().is_none()).map(Arg::get_id).collect();
        assert!(ungrouped.is_empty(), "{ungrouped:?}");
        let helps = [run.render_help(), run.render_long_help()].map(|help| help.to_string());
        assert_eq!(
            helps.each_ref().map(|help| [help.contains("--device"), help.contains("--shard")]),
            [[true, false], [true, true]]
        );
    }

    #[test]
    fn every_commands_help_has_examples_and_each_parses() {
        let program = add_to(Arguments::command());
        for command in program.get_subcommands().filter(|command| !command.is_hide_set()).chain([&program]) {
            let help = command.clone().render_long_help().to_string();
            let lines: Vec<_> = help.lines().filter(|line| line.starts_with("  vkassay ")).collect();
            assert!(!lines.is_empty(), "{help}");
            for line in lines {
                let words = shlex::split(line).unwrap().into_iter().take_while(|word| word != ">");
                if let Err(error) = Arguments::try_parse_from(words) {
                    panic!("{line}: {error}");
                }
            }
        }
    }
}
