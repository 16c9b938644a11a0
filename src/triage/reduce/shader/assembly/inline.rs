//! Moves a function of one block to its only call. Ids are unique in a module, so none needs renaming.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::super::Edit;
use super::flow::blocks;
use super::listing::Listing;

pub(super) fn functions(listing: &Listing<'_>) -> Vec<Edit> {
    listing.functions.iter().filter_map(|function| inlined(listing, function)).collect()
}

fn inlined(listing: &Listing<'_>, function: &RangeInclusive<usize>) -> Option<Edit> {
    let all = &listing.instructions;
    let (&[(call, 1)], [block]) = (listing.uses(*function.start()), &blocks(listing, function)[..]) else {
        return None;
    };
    let (label, last) = block.code.clone().into_inner();
    let caller = listing.functions.iter().find(|caller| caller.contains(&call) && *caller != function)?;
    if all[call].opcode != "OpFunctionCall" || !all[last].opcode.starts_with("OpReturn") {
        return None;
    }
    let parameters = all[*function.start()..label].iter().filter(|it| it.opcode == "OpFunctionParameter");
    let arguments: HashMap<_, _> =
        parameters.filter_map(|it| it.result).zip(all[call].operands.iter().skip(2)).collect();
    let bind = |word| arguments.get(word).map_or(word, |argument| argument.text);
    let (mut variables, mut code) = (String::new(), String::new());
    for instruction in &all[label + 1..last] {
        let moved = if instruction.opcode == "OpVariable" { &mut variables } else { &mut code };
        moved.push('\n');
        moved.extend(instruction.words().flat_map(|word| [" ", bind(word)]));
    }
    let entry = all[caller.clone()].iter().find(|it| it.opcode == "OpLabel")?.range.end;
    let mut edits = vec![listing.replace(call, code), listing.forward(call, bind(all[last].operand(0)))];
    edits.extend((!variables.is_empty()).then(|| Edit::replace(entry..entry, variables)));
    // What moves keeps its name and decorations.
    edits.extend(
        function.clone().map(|at| if label < at && at < last { listing.replace(at, "") } else { listing.erase(at) }),
    );
    Some(Edit::all(edits))
}
