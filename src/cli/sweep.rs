//! `vkassay sweep`.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Exit, print, run};
use crate::report::inert_line;
use crate::run::Inspector;

#[derive(clap::Args)]
#[group(id = "sweep")]
#[command(mut_arg("select", |select| {
    select.required(true).value_name("SHADER|FOLDER").help("A .wgsl, .spvasm or .spv file, or a folder of them")
}))]
#[command(mut_arg("seed", |seed| seed.help("Make up other inputs, and shuffle the order of the shaders [default: 0]")))]
pub(super) struct Arguments {
    #[command(flatten)]
    run: run::Arguments,
    /// Save each variant as a case: DIR/ID/case.toml, beside its shaders
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
    /// The same, for the variants whose result is unexpected
    #[arg(long, value_name = "DIR", conflicts_with = "save")]
    save_unexpected: Option<PathBuf>,
}

pub(super) fn main(Arguments { run, save, save_unexpected }: Arguments) -> Result<Exit> {
    let folder = save.as_ref().or(save_unexpected.as_ref());
    let mut request = run.setup.load()?;
    request.sweep();
    if let Some(folder) = folder {
        fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    }
    let (tally, mut variants) = run::carry_out(&mut request, run.keeping)?;
    if let Some(folder) = folder {
        let unexpected: HashSet<_> = tally.unexpected.iter().map(|(_, id)| id).collect();
        variants.retain(|variant| save.is_some() || unexpected.contains(&variant.id));
        let mut inspector = Inspector::new(request.options.launcher()?);
        let mut saved = HashSet::new();
        for variant in &variants {
            match inspector.case_files(variant, request.options.timeout())? {
                Ok(files) => {
                    // In a case's id, `=` would mark an axis.
                    let mut name = variant.id.replace('=', "-");
                    while !saved.insert(name.clone()) {
                        name.push('-');
                    }
                    write(&folder.join(name), files)?;
                }
                Err(why) => _ = print(&(inert_line(&format!("not saved: {}: {}", variant.id, why.message)) + "\n"))?,
            }
        }
        print(&(inert_line(&format!("saved {} as cases in {}", saved.len(), folder.display())) + "\n"))?;
    }
    run::exit(&tally)
}

fn write(folder: &Path, files: Vec<(String, Vec<u8>)>) -> Result<()> {
    let written = fs::create_dir_all(folder)
        .and_then(|()| files.into_iter().try_for_each(|(name, bytes)| fs::write(folder.join(name), bytes)));
    written.with_context(|| format!("cannot save a case in {}", folder.display()))
}
