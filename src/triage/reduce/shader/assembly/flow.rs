//! A function's blocks, and what must follow when their branches change.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::super::Edit;
use super::listing::Listing;

#[derive(Clone)]
pub(super) struct Block<'t> {
    pub label: &'t str,
    /// From the label to the terminator.
    pub code: RangeInclusive<usize>,
    /// Where its merge instruction is, if it has one.
    pub header: Option<usize>,
    pub merge: Option<&'t str>,
    pub continue_target: Option<&'t str>,
    pub successors: Vec<&'t str>,
}

pub(super) fn blocks<'t>(listing: &Listing<'t>, function: &RangeInclusive<usize>) -> Vec<Block<'t>> {
    let all = &listing.instructions;
    let starts: Vec<_> = function.clone().filter(|&at| matches!(all[at].opcode, "OpLabel" | "OpFunctionEnd")).collect();
    let block = |pair: &[usize]| {
        let last = Some(pair[1] - 1).filter(|&last| last > pair[0])?;
        let header = Some(last - 1).filter(|&at| matches!(all[at].opcode, "OpSelectionMerge" | "OpLoopMerge"));
        let is_label = |id: &&str| listing.definition(id).is_some_and(|it| it.opcode == "OpLabel");
        Some(Block {
            label: all[pair[0]].result?,
            code: pair[0]..=last,
            header,
            merge: header.map(|at| all[at].operand(0)),
            continue_target: header.filter(|&at| all[at].opcode == "OpLoopMerge").map(|at| all[at].operand(1)),
            successors: all[last].operands.iter().map(|word| word.text).filter(is_label).collect(),
        })
    };
    starts.windows(2).filter_map(block).collect()
}

/// The predecessors of each block that can be reached.
fn reach<'t>(blocks: &[Block<'t>]) -> HashMap<&'t str, Vec<&'t str>> {
    let by_label: HashMap<_, _> = blocks.iter().map(|block| (block.label, block)).collect();
    let mut open = Vec::from_iter(blocks.first());
    let mut predecessors: HashMap<_, Vec<_>> = open.iter().map(|entry| (entry.label, Vec::new())).collect();
    while let Some(block) = open.pop() {
        for &next in &block.successors {
            let known = predecessors.entry(next).or_insert_with(|| {
                open.extend(by_label.get(next));
                Vec::new()
            });
            if known.last() != Some(&block.label) {
                known.push(block.label);
            }
        }
    }
    predecessors
}

/// Removes the blocks that `new` no longer reaches, and fixes each `OpPhi`. `None` if a loop would lose its exit.
pub(super) fn repair(listing: &Listing<'_>, old: &[Block<'_>], new: &[Block<'_>]) -> Option<Edit> {
    let (reached_before, reached) = (reach(old), reach(new));
    // SPIR-V has a header name its merge block and continue target even when nothing reaches them.
    let mut stubs = HashMap::new();
    let mut idle_back_edges = HashMap::new();
    for block in new.iter().filter(|block| reached.contains_key(block.label)) {
        let is_lost = |label: &&str| !reached.contains_key(label);
        if let Some(merge) = block.merge.filter(is_lost) {
            if block.continue_target.is_some_and(|it| !is_lost(&it)) && reached_before.contains_key(merge) {
                return None;
            }
            stubs.entry(merge).or_insert_with(|| "OpUnreachable".to_owned());
        }
        if let Some(target) = block.continue_target.filter(is_lost) {
            stubs.insert(target, format!("OpBranch {}", block.label));
            idle_back_edges.insert(block.label, target);
        }
    }
    let mut edits = Vec::new();
    for block in new {
        let (label, last) = block.code.clone().into_inner();
        if let Some(predecessors) = reached.get(block.label) {
            for at in block.code.clone().filter(|&at| listing.instructions[at].opcode == "OpPhi") {
                edits.push(phi(listing, at, predecessors, idle_back_edges.get(block.label).copied())?);
            }
        } else if let Some(terminator) = stubs.get(block.label) {
            edits.extend((label + 1..last).map(|at| listing.erase(at)));
            edits.extend(listing.rewrite(last, terminator));
        } else {
            edits.extend(block.code.clone().map(|at| listing.erase(at)));
        }
    }
    Some(Edit::all(edits))
}

fn phi(listing: &Listing<'_>, at: usize, predecessors: &[&str], idle: Option<&str>) -> Option<Edit> {
    let phi = &listing.instructions[at];
    let pairs = phi.operands.get(1..)?.chunks_exact(2).map(|pair| (pair[0].text, pair[1].text));
    let kept: Vec<_> = pairs.filter(|(_, from)| predecessors.contains(from)).collect();
    let mut text = format!("{} = OpPhi {}", phi.result?, phi.operand(0));
    text.extend(kept.iter().map(|(value, from)| format!(" {value} {from}")));
    let mut edits = Vec::new();
    for from in predecessors.iter().copied().filter(|&it| kept.iter().all(|&(_, from)| from != it)).chain(idle) {
        let (zero, declaration) = listing.zero(phi.operand(0))?;
        text += &format!(" {zero} {from}");
        edits.push(declaration);
    }
    Some(Edit::all(edits.into_iter().chain(listing.rewrite(at, &text))))
}
