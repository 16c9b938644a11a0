//! Replaces an instruction's result by a value that is already there.

use std::collections::HashMap;

use super::super::Edit;
use super::listing::{Instruction, Listing};
use super::steering::steering;

fn results<'l, 't>(listing: &'l Listing<'t>) -> impl DoubleEndedIterator<Item = (usize, &'l Instruction<'t>)> {
    let is_value =
        |it: &Instruction<'_>| !matches!(it.opcode, "OpFunction" | "OpFunctionParameter" | "OpLabel" | "OpVariable");
    let steering = steering(listing);
    listing.code().filter(move |&(at, instruction)| {
        is_value(instruction) && !steering.contains(&at) && !listing.uses(at).is_empty()
    })
}

/// The later first, since each takes with it all that only it needed.
pub(super) fn zeros(listing: &Listing<'_>) -> Vec<Edit> {
    let by_zero = |(at, instruction): (usize, &Instruction<'_>)| {
        let (zero, declaration) = listing.zero(instruction.operand(0))?;
        Some(listing.forward(at, &zero).and(declaration))
    };
    results(listing).rev().filter_map(by_zero).collect()
}

/// An operand of the same type, or for a load, what was last stored there.
pub(super) fn operands(listing: &Listing<'_>) -> Vec<Edit> {
    let mut edits = Vec::new();
    let mut stored = HashMap::new();
    for (at, instruction) in listing.code() {
        match instruction.opcode {
            "OpLabel" => stored = HashMap::new(),
            "OpStore" => stored.extend([(instruction.operand(0), instruction.operand(1))]),
            "OpLoad" => {
                let pointer = instruction.operand(1);
                let value = stored.get(pointer).copied().or_else(|| only_value(listing, pointer, at));
                edits.extend(value.map(|value| listing.forward(at, value)));
            }
            _ => {}
        }
    }
    // Of several ways into a block, none need have passed the others' values.
    for (at, instruction) in results(listing).rev().filter(|(_, it)| it.opcode != "OpPhi" || it.operands.len() == 3) {
        let fits = |id: &&str| {
            listing
                .definitions
                .get(id)
                .filter(|&&other| other < at)
                .map(|&other| &listing.instructions[other])
                .is_some_and(|it| it.opcode != "OpFunction" && it.operand(0) == instruction.operand(0))
        };
        edits.extend(instruction.operands.iter().map(|word| word.text).filter(fits).map(|id| listing.forward(at, id)));
    }
    edits
}

/// What the only store to a function's variable, above the load `at`, puts there.
fn only_value<'t>(listing: &Listing<'t>, pointer: &str, at: usize) -> Option<&'t str> {
    let variable =
        *listing.definitions.get(pointer).filter(|&&it| listing.instructions[it].operand(1) == "Function")?;
    let mut stores = listing.stores(variable);
    let store = stores.next().filter(|&store| store < at && stores.next().is_none())?;
    Some(listing.instructions[store].operand(1))
}
