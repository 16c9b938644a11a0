//! Removes instructions whose results, if any, nothing needs.

use super::super::Edit;
use super::listing::{Instruction, Listing};
use super::steering::steering;

/// Decorations that a valid module needs, or that a correct one may need without spirv-val knowing.
const NEEDED_DECORATIONS: [&str; 16] = [
    "Aliased",
    "ArrayStride",
    "Binding",
    "Block",
    "BufferBlock",
    "BuiltIn",
    "Coherent",
    "ColMajor",
    "DescriptorSet",
    "Location",
    "MatrixStride",
    "NoContraction",
    "NonUniform",
    "Offset",
    "RowMajor",
    "Volatile",
];

fn is_structure(instruction: &Instruction<'_>) -> bool {
    let opcodes = [
        "OpFunction",
        "OpFunctionParameter",
        "OpFunctionEnd",
        "OpLabel",
        "OpSelectionMerge",
        "OpLoopMerge",
        "OpBranch",
        "OpBranchConditional",
        "OpSwitch",
        "OpReturn",
        "OpReturnValue",
        "OpUnreachable",
    ];
    opcodes.contains(&instruction.opcode) || ends_invocation(instruction)
}

fn ends_invocation(instruction: &Instruction<'_>) -> bool {
    matches!(instruction.opcode, "OpKill" | "OpTerminateInvocation")
}

fn has_effect(instruction: &Instruction<'_>) -> bool {
    instruction.result.is_none() || instruction.opcode == "OpFunctionCall" || instruction.opcode.starts_with("OpAtomic")
}

/// Whether a case or a pipeline can refer to this definition, though the code does not.
fn is_interface(listing: &Listing<'_>, at: usize) -> bool {
    let mut decorations = listing.descriptions(at).iter().map(|&(other, _)| &listing.instructions[other]);
    decorations.any(|it| {
        matches!((it.operand(1), it.operand(2)), ("Binding" | "SpecId" | "Location", _) | ("BuiltIn", "WorkgroupSize"))
    })
}

/// First all that nothing reaches, at once. Then each definition that nothing names, in case one matters.
pub(super) fn unused(listing: &Listing<'_>) -> Vec<Edit> {
    let all = &listing.instructions;
    let code_start = listing.functions.first().map_or(all.len(), |function| *function.start());
    let function_at =
        |at| listing.functions.binary_search_by_key(&at, |it| *it.start()).map(|i| listing.functions[i].clone());
    let mut is_live = vec![false; all.len()];
    let mut open: Vec<_> =
        (0..code_start).filter(|&at| all[at].result.is_none() || is_interface(listing, at)).collect();
    let mut users = vec![Vec::new(); all.len()];
    for at in 0..all.len() {
        listing.uses(at).iter().for_each(|&(user, _)| users[user].push(at));
    }
    while let Some(at) = open.pop() {
        if !std::mem::replace(&mut is_live[at], true) {
            open.extend(&users[at]);
            open.extend(
                function_at(at)
                    .into_iter()
                    .flatten()
                    .filter(|&inner| is_structure(&all[inner]) || has_effect(&all[inner])),
            );
        }
    }
    let dead = || (0..all.len()).rev().filter(|&at| !is_live[at]);
    let erase = |at| Edit::all(function_at(at).unwrap_or(at..=at).map(|inner| listing.erase(inner)));
    let is_alone = |&at: &usize| all[at].opcode == "OpFunction" || !(is_structure(&all[at]) || has_effect(&all[at]));
    let each = dead().filter(is_alone).filter(|&at| listing.uses(at).is_empty()).map(erase);
    std::iter::once(Edit::all(dead().map(|at| listing.erase(at)))).chain(each).collect()
}

pub(super) fn function_bodies(listing: &Listing<'_>) -> Vec<Edit> {
    let empty = |function: &std::ops::RangeInclusive<usize>| {
        let label = function.clone().find(|&at| listing.instructions[at].opcode == "OpLabel")?;
        let last = Some(function.end() - 1).filter(|&last| last > label)?;
        let returned = returning(listing, *function.start(), last)?;
        Some(Edit::all((label + 1..last).map(|at| listing.erase(at))).and(returned))
    };
    let is_called =
        |at| listing.uses(at).iter().any(|&(user, _)| listing.instructions[user].opcode == "OpFunctionCall");
    listing.functions.iter().filter(|function| is_called(*function.start())).filter_map(empty).collect()
}

/// Replaces the terminator `at` by a return from `function`.
fn returning(listing: &Listing<'_>, function: usize, at: usize) -> Option<Edit> {
    let ty = listing.instructions[function].operand(0);
    if listing.definition(ty)?.opcode == "OpTypeVoid" {
        return Some(listing.replace(at, "OpReturn"));
    }
    let (zero, declaration) = listing.zero(ty)?;
    Some(listing.replace(at, format!("OpReturnValue {zero}")).and(declaration))
}

/// Stores, calls, atomics, barriers and kills, the later first.
pub(super) fn effects(listing: &Listing<'_>) -> Vec<Edit> {
    let steering = steering(listing);
    let mut edits = Vec::new();
    for function in listing.functions.iter().rev() {
        for (at, instruction) in
            function.clone().rev().filter(|at| !steering.contains(at)).map(|at| (at, &listing.instructions[at]))
        {
            if ends_invocation(instruction) {
                edits.extend(returning(listing, *function.start(), at));
            } else if has_effect(instruction) && !is_structure(instruction) && listing.uses(at).is_empty() {
                edits.push(listing.erase(at));
            }
        }
    }
    edits
}

/// Capabilities, extensions, modes, decorations, debug text, unused resources and spare entry points.
pub(super) fn declarations(listing: &Listing<'_>) -> Vec<Edit> {
    let has_spare_entry_point = listing.instructions.iter().filter(|it| it.opcode == "OpEntryPoint").count() > 1;
    let mut edits = Vec::new();
    for (at, instruction) in listing.instructions.iter().enumerate().take_while(|(_, it)| it.opcode != "OpFunction") {
        let is_optional = match instruction.opcode {
            "OpEntryPoint" if has_spare_entry_point => {
                let uses = listing.definitions.get(instruction.operand(1)).map_or(&[][..], |&it| listing.uses(it));
                edits.push(Edit::all(uses.iter().map(|&(user, _)| listing.erase(user))));
                false
            }
            "OpCapability" => instruction.operand(0) != "Shader",
            "OpExecutionMode" => !matches!(instruction.operand(1), "LocalSize" | "OriginUpperLeft"),
            "OpDecorate" => !NEEDED_DECORATIONS.contains(&instruction.operand(1)),
            "OpMemberDecorate" => !NEEDED_DECORATIONS.contains(&instruction.operand(2)),
            "OpExtension" | "OpSource" | "OpSourceContinued" | "OpSourceExtension" | "OpModuleProcessed" | "OpLine" => {
                true
            }
            _ => is_interface(listing, at) && listing.uses(at).is_empty(),
        };
        edits.extend(is_optional.then(|| listing.erase(at)));
    }
    edits
}

pub(super) fn invocations(listing: &Listing<'_>) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (at, mode) in listing.instructions.iter().enumerate().filter(|(_, it)| it.operand(1) == "LocalSize") {
        for (index, old) in (2..5).filter_map(|index| Some((index, mode.operand(index).parse::<u32>().ok()?))) {
            edits.extend([1, 2, old.div_ceil(2)].map(|new| listing.replace_operand((at, index), &new.to_string())));
        }
    }
    edits
}
