//! Simplifies branches, switches and loops.

use super::super::Edit;
use super::flow::{Block, blocks, repair};
use super::listing::Listing;

/// Sends a branch or a switch one way always.
pub(super) fn fold(listing: &Listing<'_>) -> Vec<Edit> {
    let mut edits = Vec::new();
    for function in &listing.functions {
        let old = blocks(listing, function);
        for (index, block) in old.iter().enumerate() {
            let last = *block.code.end();
            let terminator = &listing.instructions[last];
            if !matches!(terminator.opcode, "OpBranchConditional" | "OpSwitch") {
                continue;
            }
            let mut targets = block.successors.clone();
            // Straight to the merge block is the change that removes the most.
            targets.retain(|&target| Some(target) != block.merge);
            targets.splice(..0, block.merge);
            for target in targets {
                let mut new = old.clone();
                new[index].successors = vec![target];
                let with_header = repair(listing, &old, &new);
                let branch = listing.replace(last, format!("OpBranch {target}"));
                match block.header.filter(|_| block.continue_target.is_none()) {
                    None => edits.extend(with_header.map(|it| it.and(branch))),
                    Some(header) => {
                        new[index].merge = None;
                        edits.extend(
                            repair(listing, &old, &new).map(|it| Edit::all([it, branch, listing.erase(header)])),
                        );
                        // A case that breaks from within a branch needs a switch to break from.
                        if terminator.opcode == "OpSwitch" {
                            let switch = listing.replace(last, format!("OpSwitch {} {target}", terminator.operand(0)));
                            edits.extend(with_header.map(|it| it.and(switch)));
                        }
                    }
                }
            }
        }
    }
    edits
}

pub(super) fn loops(listing: &Listing<'_>) -> Vec<Edit> {
    let integer = listing.instructions.iter().find(|it| it.opcode == "OpTypeInt" && it.operand(0) == "32");
    let selector = integer.and_then(|ty| listing.zero(ty.result?));
    let mut edits = Vec::new();
    for function in &listing.functions {
        let old = blocks(listing, function);
        edits.extend((0..old.len()).filter_map(|index| selection(listing, &old, index, selector.as_ref()?)));
    }
    edits
}

/// Runs a loop's body once, as the only case of a switch, from which it can still break.
fn selection(listing: &Listing<'_>, old: &[Block<'_>], index: usize, selector: &(String, Edit)) -> Option<Edit> {
    let (merge, continue_target) = old[index].merge.zip(old[index].continue_target)?;
    let mut new = old.to_vec();
    new[index].continue_target = None;
    let mut edits = vec![listing.replace(old[index].header?, format!("OpSelectionMerge {merge} None"))];
    let mut redirections = Vec::new();
    for (at, block) in new.iter_mut().enumerate().skip(index) {
        let last = *block.code.end();
        let terminator = &listing.instructions[last];
        let repeats = |label: &str| label == continue_target || label == old[index].label;
        let operands = terminator.operands.iter().enumerate().filter(|(_, word)| repeats(word.text));
        redirections.extend(operands.map(|(operand, _)| listing.replace_operand((last, operand), merge)));
        block.successors.iter_mut().filter(|label| repeats(label)).for_each(|label| *label = merge);
        if at == index && terminator.opcode == "OpBranch" {
            edits.push(listing.replace(last, format!("OpSwitch {} {}", selector.0, block.successors.first()?)));
            edits.push(selector.1.clone());
        }
    }
    edits.push(repair(listing, old, &new)?);
    Some(Edit::all(edits.into_iter().chain(redirections)))
}

/// Joins a block to the one above it, when that is the only way in.
pub(super) fn join(listing: &Listing<'_>) -> Vec<Edit> {
    let mut edits = Vec::new();
    for function in &listing.functions {
        for pair in blocks(listing, function).windows(2) {
            let (branch, label) = (*pair[0].code.end(), *pair[1].code.start());
            let opcode = |at: usize| listing.instructions[at].opcode;
            let is_only_way = listing.uses(label).iter().all(|&(user, _)| user == branch || opcode(user) == "OpPhi");
            let falls_through = opcode(branch) == "OpBranch" && pair[0].successors == [pair[1].label];
            if falls_through && is_only_way && pair[0].header.is_none() && opcode(label + 1) != "OpPhi" {
                edits.push(listing.erase(branch).and(listing.forward(label, pair[0].label)));
            }
        }
    }
    edits
}
