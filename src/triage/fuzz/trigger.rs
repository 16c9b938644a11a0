//! Chooses the one site that best describes a bug, among those that a program can be made without.

use std::collections::BTreeSet;

use crate::spirv::sites::{BREAK, Context, Contexts, FAMILIES, SitePattern, Sites, is_notable};
use crate::triage::bugs::Counts;

/// In nats, as all scores here: for each failure that a trigger explains.
const REWARD: f64 = 3.3;
/// The reducer takes away each construct that the failure does not need. So one that is left is a good sign, while
/// the memory or the type of a site must earn its place.
const CONSTRUCTS: [Context; 5] =
    [Context::Loop, Context::NestedLoop, Context::Continuing, Context::Switch, Context::Callee];
/// A reduced case has these whatever its bug needs: it keeps its stage, and ends with a workgroup of one.
const ALWAYS_LEFT: [Context; 3] = [Context::Compute, Context::Fragment, Context::PartialSubgroup];
const FOR_A_CONSTRUCT: f64 = 0.3;
const FOR_ANOTHER_CONTEXT: f64 = -2.0;
/// Such an operation is usually left only to show the wrong value.
const FOR_AN_ORDINARY_OPERATION: f64 = -1.5;
/// Without these, little is left of a program, so it would pass whatever its bug was.
const FOR_A_BARE_CONSTRUCT: f64 = -4.0;
const FOR_A_FAMILY: f64 = -0.5;

/// The sites of programs.
pub struct Evidence {
    pub failures: Vec<Sites>,
    pub passes: Vec<Sites>,
}

impl Evidence {
    /// Of having any of `patterns`.
    pub fn score(&self, patterns: &[&SitePattern]) -> f64 {
        let count = |all: &[Sites]| all.iter().filter(|sites| patterns.iter().any(|it| it.is_in(sites))).count();
        let counts = Counts { failures: count(&self.failures), passes: count(&self.passes) };
        counts.score(REWARD, 0.0)
    }

    /// The patterns that are in every one of `examples`, the best first. The first example is the smallest.
    pub fn rank(&self, examples: &[&Sites]) -> Vec<SitePattern> {
        let mut candidates = BTreeSet::new();
        for site in examples[0] {
            let families = FAMILIES.iter().filter(|family| family.has(&site.operation)).map(|family| family.name);
            let operations: Vec<_> = [site.operation.as_str()].into_iter().chain(families).collect();
            for contexts in subsets(site.contexts) {
                candidates
                    .extend(operations.iter().map(|&operation| SitePattern { operation: operation.into(), contexts }));
            }
        }
        candidates.retain(|pattern| examples.iter().all(|sites| pattern.is_in(sites)));
        let mut scored = Vec::from_iter(candidates.into_iter().map(|it| (self.score(&[&it]) + prior(&it), it)));
        scored.sort_by(|one, other| other.0.total_cmp(&one.0));
        scored.into_iter().map(|(_, pattern)| pattern).collect()
    }
}

/// Any of the constructs, and at most one other context.
fn subsets(contexts: Contexts) -> Vec<Contexts> {
    let mut all = vec![Contexts::default()];
    for construct in CONSTRUCTS.into_iter().filter(|&it| contexts.has(it)) {
        all.extend(all.clone().into_iter().map(|subset| subset.with(construct)));
    }
    let is_telling = |it: &Context| !ALWAYS_LEFT.contains(it) && !it.name().starts_with("own_");
    let others = contexts.iter().filter(|it| !CONSTRUCTS.contains(it)).filter(is_telling);
    let narrower = Vec::from_iter(others.flat_map(|other| all.iter().map(move |subset| subset.with(other))));
    [all, narrower].concat()
}

pub fn prior(SitePattern { operation, contexts }: &SitePattern) -> f64 {
    let of_context = |context| match context {
        _ if CONSTRUCTS.contains(&context) => FOR_A_CONSTRUCT,
        _ => FOR_ANOTHER_CONTEXT,
    };
    let of_operation = match operation.as_str() {
        "OpLoopMerge" | "OpSwitch" | "OpFunctionCall" | "OpAccessChain" => FOR_A_BARE_CONSTRUCT,
        BREAK => 0.0,
        name if !is_notable(name) => FOR_AN_ORDINARY_OPERATION,
        _ => 0.0,
    };
    let is_family = FAMILIES.iter().any(|family| family.name == operation);
    of_operation + contexts.essential().map(of_context).sum::<f64>() + if is_family { FOR_A_FAMILY } else { 0.0 }
}
