//! `vkassay sweep`.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::{Exit, print_lines, run};
use crate::triage::Saver;

#[derive(clap::Args)]
#[group(id = "sweep")]
#[command(mut_arg("select", |select| {
    select.required(true).value_name("SHADER|FOLDER").help("A .wgsl, .spvasm or .spv file, or a folder of them")
}))]
#[command(mut_arg("seed", |seed| seed.help("Generate other inputs, and shuffle the shaders [default: 0]")))]
pub(super) struct Arguments {
    #[command(flatten)]
    run: run::Arguments,
    /// Save each variant as a case: DIR/ID/case.toml, beside its shaders; one that was edited is kept
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
    /// The same, for the variants whose result is unexpected
    #[arg(long, value_name = "DIR", conflicts_with = "save")]
    save_unexpected: Option<PathBuf>,
}

pub(super) fn main(Arguments { run, save, save_unexpected }: Arguments) -> Result<Exit> {
    let folder = save.as_ref().or(save_unexpected.as_ref());
    let mut request = run.setup.load(true)?;
    if let Some(folder) = folder {
        fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    }
    let (tally, mut variants) = run::carry_out(&mut request, run.keeping)?;
    if let Some(folder) = folder {
        let unexpected: HashSet<_> = tally.unexpected.iter().map(|(_, id)| id).collect();
        variants.retain(|variant| save.is_some() || unexpected.contains(&variant.id));
        let (mut saver, mut saved) = (Saver::new(folder, &request.options.launcher()?), 0);
        for variant in &variants {
            match saver.save(variant, request.options.timeout())? {
                Some(why) => print_lines([format!("not saved: {}: {why}", variant.id)])?,
                None => saved += 1,
            }
        }
        print_lines([format!("saved {saved} as cases in {}", folder.display())])?;
    }
    run::exit(&tally)
}
