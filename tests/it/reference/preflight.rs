//! Every case that we ship must hold in any legal world, and have nothing wrong with it.

use std::ops::Range;

use vkassay::case::{Preparer, ProblemKind, Selection, Variant, select};
use vkassay::judge::{Verdict, judge};
use vkassay::plan::Job;
use vkassay::reference::{self, World};

use crate::common::shared;

fn fault(job: &Job, world: usize, allows_notes: bool) -> Option<String> {
    let execution = match reference::run(&job.plan, &World::nth(world, &job.plan)) {
        Ok(execution) => execution,
        Err(unmodelled) => return Some(unmodelled.to_string()),
    };
    let tainted = execution.taints.iter().any(|taints| !taints.is_empty());
    if let Some(finding) = execution.findings.iter().find(|finding| !allows_notes || finding.steers || tainted) {
        let sites: Vec<_> = finding.sites.iter().map(|site| &site.text).collect();
        return Some(format!("{:?}: {} at {sites:?}", finding.kind, finding.message));
    }
    let Verdict::Fail(mismatches) = judge(job, &execution.readback) else { return None };
    Some(format!("{}: want {}, got {}", mismatches[0].path, mismatches[0].want, mismatches[0].got))
}

fn preflight(selection: Vec<String>, allows_notes: bool, worlds: impl Fn(&Variant) -> Vec<usize>) {
    let (mut preparer, mut faults) = (Preparer::default(), Vec::new());
    for variant in select(&Selection { select: selection, ..Selection::default() }).unwrap() {
        let job = match preparer.prepare(&variant) {
            Ok(prepared) => prepared.job,
            Err(problem) if problem.kind == ProblemKind::Compiler => continue,
            Err(problem) => panic!("{}: {}", variant.id, problem.message),
        };
        let fault = worlds(&variant).into_iter().find_map(|world| Some((world, fault(&job, world, allows_notes)?)));
        faults.extend(fault.map(|(world, fault)| format!("{} in world {world}: {fault}", variant.id)));
    }
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
}

const OTHER_WORLDS: Range<usize> = 1..12;

#[test]
fn the_suite_passes_with_no_finding_in_the_plain_world_and_one_other() {
    let other = |variant: &Variant| OTHER_WORLDS.start + variant.stable_hash() as usize % OTHER_WORLDS.len();
    preflight(Vec::new(), false, |variant| vec![0, other(variant)]);
}

#[test]
#[ignore = "slow; run it after writing cases"]
fn the_suite_passes_with_no_finding_in_many_worlds() {
    preflight(Vec::new(), false, |_| OTHER_WORLDS.collect());
}

#[test]
fn the_seeds_and_examples_pass_with_no_result_tainted() {
    for folder in ["seeds", "examples"].into_iter().filter_map(shared) {
        preflight(vec![folder.to_str().unwrap().into()], true, |_| (0..OTHER_WORLDS.end).collect());
    }
}
