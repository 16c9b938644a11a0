//! Finds the instructions that a loop needs to end. A loop without one is the slowest candidate to reject.

use std::collections::HashSet;

use super::flow::blocks;
use super::listing::Listing;

/// All that a loop's exits depend on within that loop, through results and through variables.
pub(super) fn steering(listing: &Listing<'_>) -> HashSet<usize> {
    let all = &listing.instructions;
    let mut found = HashSet::new();
    for function in &listing.functions {
        let blocks = blocks(listing, function);
        for (index, header) in blocks.iter().enumerate().filter(|(_, block)| block.continue_target.is_some()) {
            let Some(merge) = header.merge else { continue };
            let body: Vec<_> = blocks[index..].iter().take_while(|block| block.label != merge).collect();
            let code = *header.code.start()..body.last().map_or(0, |last| *last.code.end());
            let breaks = body.iter().filter(|block| block.successors == [merge]).map(|block| block.label);
            let exits: HashSet<_> = breaks.chain([merge]).collect();
            let deciders = body.iter().filter(|block| block.successors.iter().any(|next| exits.contains(next)));
            let mut open: Vec<_> = deciders.map(|block| *block.code.end()).collect();
            let mut seen = HashSet::new();
            while let Some(at) = open.pop() {
                if !seen.insert(at) {
                    continue;
                }
                for &definition in all[at].operands.iter().filter_map(|word| listing.definitions.get(word.text)) {
                    let mut inputs = vec![definition];
                    if all[definition].opcode == "OpVariable" && all[at].opcode == "OpLoad" {
                        inputs.extend(listing.stores(definition));
                    }
                    open.extend(inputs.into_iter().filter(|input| code.contains(input)));
                }
            }
            found.extend(seen);
        }
    }
    found
}
