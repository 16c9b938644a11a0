//! Measures `merge`, `compare` and `report`, on copies of a real run's results.

use std::fs;

use anyhow::Result;
use serde_json::{Value, json};

use crate::harness::{Harness, OUT};
use crate::inputs::{self, MATRIX_VARIANTS};
use crate::measure::{Cost, Watch};
use crate::report::Report;

const SHARDS: usize = 4;
/// Of every [`MATRIX_VARIANTS`].
const FAILING: usize = 5;

/// A run on the reference, as JSON.
struct Template {
    manifest: Value,
    records: Vec<Value>,
}

pub fn measure(harness: &Harness, report: &mut Report) -> Result<()> {
    let (before, after) = (Template::new(harness, FAILING - 1)?, Template::new(harness, FAILING)?);
    let input = format!("results, {}% failing", 100 * FAILING / MATRIX_VARIANTS);
    for results in [MATRIX_VARIANTS, harness.size(70_000, 1_000)] {
        before.write(harness, "before", results, 1)?;
        let shards = after.write(harness, "shard", results, SHARDS)?;
        let merge: Vec<_> = ["merge", "--out", "after"].into_iter().chain(shards.iter().map(String::as_str)).collect();
        for (words, code) in [(&merge[..], 1), (&["compare", "before1", "after"], 1), (&["report", "after"], 0)] {
            let cost = Cost::of(&mut harness.vkassay(words), Watch::Memory)?.exits(&[code])?;
            report.command(words[0], &input, results, &cost, Some(0.0));
        }
    }
    Ok(())
}

impl Template {
    fn new(harness: &Harness, failing: usize) -> Result<Self> {
        harness.write("model.toml", inputs::matrix(0, failing))?;
        harness.run(&["run", "model.toml", "--device", "reference"])?;
        let read = |name| fs::read_to_string(harness.path(OUT).join(name));
        let records = read("results.jsonl")?.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
        Ok(Self { manifest: serde_json::from_str(&read("run.json")?)?, records })
    }

    /// Returns each shard's folder: `stem`, then its number.
    fn write(&self, harness: &Harness, stem: &str, results: usize, shards: usize) -> Result<Vec<String>> {
        let (mut ids, mut lines) = (Vec::new(), vec![String::new(); shards]);
        for (index, record) in self.records.iter().cycle().take(results).enumerate() {
            let id = format!("copy{}/{}", index / self.records.len(), record["id"].as_str().unwrap_or_default());
            let mut record = record.clone();
            record["id"] = json!(id);
            lines[index % shards] += &format!("{record}\n");
            ids.push(id);
        }
        let mut manifest = self.manifest.clone();
        manifest["digest"] = json!(vkassay::results::digest(&ids));
        let write = |(number, lines): (usize, String)| {
            let folder = format!("{stem}{number}");
            manifest["selected"] = json!(lines.lines().count());
            manifest["shard"] = json!((shards > 1).then(|| format!("{number}/{shards}")));
            harness.write(&format!("{folder}/run.json"), manifest.to_string())?;
            harness.write(&format!("{folder}/results.jsonl"), lines).map(|()| folder)
        };
        (1..).zip(lines).map(write).collect()
    }
}
