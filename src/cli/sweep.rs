//! `vkassay sweep`.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Exit, print, run};
use crate::report::inert_line;
use crate::run::Inspector;
use crate::triage::repro::{Folder, Occupied};

#[derive(clap::Args)]
#[group(id = "sweep")]
#[command(mut_arg("select", |select| {
    select.required(true).value_name("SHADER|FOLDER").help("A .wgsl, .spvasm or .spv file, or a folder of them")
}))]
#[command(mut_arg("seed", |seed| seed.help("Make up other inputs, and shuffle the order of the shaders [default: 0]")))]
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
        let (mut names, mut saved) = (HashSet::new(), 0);
        for variant in &variants {
            let refusal = match inspector.case_files(variant, request.options.timeout())? {
                Ok(files) => {
                    // In a case's id, `=` would mark an axis.
                    let mut name = variant.id.replace('=', "-");
                    while !names.insert(name.clone()) {
                        name.push('-');
                    }
                    write(&folder.join(name), &files)?
                }
                Err(why) => Some(why.message),
            };
            match refusal {
                Some(why) => _ = print(&(inert_line(&format!("not saved: {}: {why}", variant.id)) + "\n"))?,
                None => saved += 1,
            }
        }
        print(&(inert_line(&format!("saved {saved} as cases in {}", folder.display())) + "\n"))?;
    }
    run::exit(&tally)
}

/// Returns why not, if the folder holds anything but what an earlier sweep saved.
fn write(folder: &Path, files: &[(String, Vec<u8>)]) -> Result<Option<String>> {
    // Also in a folder that has no record of who wrote it.
    if files.iter().all(|(name, bytes)| fs::read(folder.join(name)).is_ok_and(|found| found == *bytes)) {
        return Ok(None);
    }
    let files = files.iter().map(|(name, bytes)| (name.as_str(), &bytes[..]));
    let Err(error) = Folder::claim(folder).and_then(|folder| folder.replace(files)) else { return Ok(None) };
    let (file, why) = match error.downcast_ref() {
        Some(Occupied::Changed(file)) => (file, "was edited"),
        Some(Occupied::Foreign(file)) => (file, "may be yours"),
        None => return Err(error.context(format!("cannot save a case in {}", folder.display()))),
    };
    Ok(Some(format!("{} {why}, so its folder is kept as it is", folder.join(file).display())))
}
