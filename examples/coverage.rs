//! Prints the coverage tables of `docs/suite.md`, from the SPIR-V that the built-in variants give a driver.

#[allow(dead_code, reason = "the mutation harness uses the rest")]
#[path = "mutation/faults/context.rs"]
mod context;
#[path = "mutation/faults/survey.rs"]
mod survey;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use context::Context;
use vkassay::case::{Preparer, Selection, Variant, select};
use vkassay::plan::Plan;
use vkassay::spirv::{self, edit::Editor};

const COLUMNS: [Context; 11] = {
    use Context::*;
    [Compute, Fragment, Branch, Loop, Continuing, Switch, Callee, Storage, Workgroup, Image, Discards]
};

fn main() -> Result<()> {
    let variants = select(&Selection::default())?;
    print_folders(&variants);

    let mut preparer = Preparer::default();
    let mut counts = BTreeMap::<String, [usize; COLUMNS.len()]>::new();
    for prepared in variants.iter().filter_map(|variant| preparer.prepare(variant).ok()) {
        for (row, column) in cells(&prepared.job.plan)? {
            counts.entry(row).or_default()[column] += 1;
        }
    }
    println!("\n| instruction | {} |", COLUMNS.map(Context::name).join(" | "));
    println!("|---|{}", "--:|".repeat(COLUMNS.len()));
    for (row, counts) in counts {
        println!(
            "| {row} | {} |",
            counts.map(|count| if count == 0 { "–".into() } else { count.to_string() }).join(" | ")
        );
    }
    Ok(())
}

fn print_folders(variants: &[Variant]) {
    println!("| folder | files | variants |\n|---|--:|--:|");
    let row = |name: &str, variants: &[Variant]| {
        println!(
            "| {name} | {} | {} |",
            variants.chunk_by(|one, next| one.case.id == next.case.id).count(),
            variants.len()
        );
    };
    let folder = |variant: &Variant| variant.id.split('/').next().unwrap_or_default().to_owned();
    for variants in variants.chunk_by(|one, next| folder(one) == folder(next)) {
        row(&format!("`{}`", folder(&variants[0])), variants);
    }
    row("all", variants);
}

/// The row that an instruction counts in, if any.
fn row(name: &str) -> Option<&str> {
    match name {
        _ if name.starts_with("GroupNonUniform") => Some("subgroup operations"),
        _ if name.starts_with("DPd") || name.starts_with("Fwidth") => Some("derivatives"),
        _ if name.contains("ImplicitLod") => Some("implicit-LOD sampling"),
        "Kill"
        | "TerminateInvocation"
        | "DemoteToHelperInvocation"
        | "ImageWrite"
        | "ControlBarrier"
        | "MemoryBarrier" => Some(name),
        _ => name.starts_with("Atomic").then_some(name),
    }
}

fn cells(plan: &Plan) -> Result<BTreeSet<(String, usize)>> {
    let mut cells = BTreeSet::new();
    for (_, program) in plan.pipelines.iter().flat_map(|pipeline| pipeline.programs()) {
        let mut module = spirv::parse(&program.words).map_err(anyhow::Error::msg)?;
        let editor = Editor::new(&mut module);
        let blocks = editor.module.functions.iter().flat_map(|function| &function.blocks);
        for (instruction, facts) in blocks.flat_map(|block| &block.instructions).zip(survey::facts(&editor)) {
            if let Some(row) = row(instruction.class.opname) {
                cells.extend(
                    (0..COLUMNS.len())
                        .filter(|&column| facts.has(COLUMNS[column]))
                        .map(|column| (row.to_owned(), column)),
                );
            }
        }
    }
    Ok(cells)
}
