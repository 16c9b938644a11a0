//! Every case that we ship must hold in any legal world, and have nothing wrong with it.

use vkassay::case::{Preparer, Selection, Variant, select};
use vkassay::judge::{Verdict, judge};
use vkassay::plan::Job;
use vkassay::reference::{self, World};

use crate::common::{outside, variants};

const WORLDS: usize = 12;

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

fn preflight(variants: Vec<Variant>, allows_notes: bool) {
    let (mut preparer, mut faults) = (Preparer::default(), Vec::new());
    for variant in variants {
        let job = preparer.prepare(&variant).unwrap_or_else(|problem| panic!("{}: {problem}", variant.id)).job;
        let fault = (0..WORLDS).find_map(|world| Some((world, fault(&job, world, allows_notes)?)));
        faults.extend(fault.map(|(world, fault)| format!("{} in world {world}: {fault}", variant.id)));
    }
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
}

#[test]
fn a_sample_of_the_suite_passes_with_no_finding_in_many_worlds() {
    preflight(select(&Selection { sample: 1.try_into().ok(), ..Selection::default() }).unwrap(), false);
}

#[test]
#[ignore = "slow"]
fn the_whole_suite_passes_with_no_finding_in_many_worlds() {
    preflight(select(&Selection::default()).unwrap(), false);
}

#[test]
#[ignore = "needs VKASSAY_TEST_SEEDS and VKASSAY_TEST_EXAMPLES"]
fn the_seeds_and_examples_pass_with_no_result_tainted() {
    for folder in ["VKASSAY_TEST_SEEDS", "VKASSAY_TEST_EXAMPLES"].map(outside) {
        preflight(variants(folder), true);
    }
}
