//! Joins the results of shards into those of the whole run.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use super::{Manifest, Results, Shard, digest};
use crate::case::CaseSource;

/// Refuses anything but each shard of one run, complete and once.
pub fn merge(folders: &[PathBuf]) -> Result<Results> {
    let mut shards: BTreeMap<u16, (&PathBuf, Shard, Results)> = BTreeMap::new();
    for folder in folders {
        let (results, name) = (Results::load(folder)?, folder.display());
        let Results { manifest, records } = &results;
        manifest.ensure_not_refused(folder)?;
        let shard = manifest.shard.unwrap_or(Shard::WHOLE);
        let (finished, selected) = (records.len(), manifest.selected);
        ensure!(manifest.complete, "{name} is incomplete: it has {finished} results for {selected} variants");
        if let Some((other, other_shard, other_results)) = shards.values().next() {
            let other = other.display();
            ensure!(shard.of == other_shard.of, "mismatched shards: {name} is {shard}, but {other} is {other_shard}");
            if let Some(difference) = manifest.difference_from(&other_results.manifest) {
                bail!("mismatched shards: {name} and {other} differ in {difference}");
            }
        }
        if let Some((other, ..)) = shards.insert(shard.number, (folder, shard, results)) {
            bail!("shard {shard} is given twice: it is in {} and in {name}", other.display());
        }
    }
    let of = shards.values().next().context("no folder to merge")?.1.of;
    let missing: Vec<_> = (1..=of).filter(|number| !shards.contains_key(number)).collect();
    if let [number, more @ ..] = &missing[..] {
        let more = if more.is_empty() { String::new() } else { format!(", and {} more", more.len()) };
        bail!("shard {number}/{of} is missing{more}");
    }
    let whole = shards.into_values().map(|(.., results)| results).reduce(join).context("no folder to merge")?;

    let mut ids = HashSet::new();
    if let Some(record) = whole.records.iter().find(|record| !ids.insert(&record.id)) {
        bail!("{} has two results", record.id);
    }
    // A fuzzing run does not know its ids in advance.
    let is_generated = whole.manifest.source == Some(CaseSource::Generated);
    ensure!(
        is_generated || digest(ids) == whole.manifest.digest,
        "the results are not those of the selection, or of this release"
    );
    Ok(Results { manifest: Manifest { shard: None, ..whole.manifest }, ..whole })
}

fn join(mut whole: Results, part: Results) -> Results {
    let manifest = &mut whole.manifest;
    manifest.finished = Some(manifest.made().max(part.manifest.made()));
    manifest.started = manifest.started.min(part.manifest.started);
    manifest.selected += part.manifest.selected;
    part.manifest.counts.iter().for_each(|(&status, count)| *manifest.counts.entry(status).or_default() += count);
    manifest.timings.absorb(&part.manifest.timings);
    for problem in part.manifest.problems {
        if !manifest.problems.contains(&problem) {
            manifest.problems.push(problem);
        }
    }
    whole.records.extend(part.records);
    whole
}
