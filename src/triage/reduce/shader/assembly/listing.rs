//! Assembly text as instructions, with where each id is defined and used.

use std::collections::HashMap;
use std::ops::{Range, RangeInclusive};

use super::super::Edit;
use super::words::{Word, words};

pub(super) struct Instruction<'t> {
    pub range: Range<usize>,
    pub result: Option<&'t str>,
    pub opcode: &'t str,
    /// The result's type is the first.
    pub operands: Vec<Word<'t>>,
}

impl<'t> Instruction<'t> {
    /// Empty if there is none.
    pub fn operand(&self, index: usize) -> &'t str {
        self.operands.get(index).map_or("", |word| word.text)
    }

    pub fn words(&self) -> impl Iterator<Item = &'t str> {
        let result = self.result.into_iter().flat_map(|id| [id, "="]);
        result.chain([self.opcode]).chain(self.operands.iter().map(|word| word.text))
    }

    /// Whether this operand only describes an id, and so goes when the id does.
    fn describes(&self, index: usize) -> bool {
        match self.opcode {
            "OpEntryPoint" => index > 2,
            "OpName" | "OpMemberName" | "OpDecorate" | "OpMemberDecorate" | "OpDecorateId" | "OpDecorateString" => {
                index == 0
            }
            _ => false,
        }
    }
}

/// An instruction, and which of its operands.
pub(super) type Use = (usize, usize);

#[derive(Default)]
pub(in super::super) struct Listing<'t> {
    pub(super) instructions: Vec<Instruction<'t>>,
    /// From each `OpFunction` to its `OpFunctionEnd`.
    pub(super) functions: Vec<RangeInclusive<usize>>,
    pub(super) definitions: HashMap<&'t str, usize>,
    uses: HashMap<&'t str, Vec<Use>>,
    descriptions: HashMap<&'t str, Vec<Use>>,
    /// By type.
    zeros: HashMap<&'t str, &'t str>,
}

impl<'t> Listing<'t> {
    pub(in super::super) fn parse(text: &'t str) -> Self {
        let mut listing = Self::default();
        let words: Vec<_> = words(text).collect();
        let mut rest = &words[..];
        while let [first, others @ ..] = rest {
            let (result, opcode);
            (result, opcode, rest) = match others {
                [equals, opcode, after @ ..] if equals.text == "=" && opcode.is_opcode() => {
                    (Some(first.text), opcode, after)
                }
                _ => (None, first, others),
            };
            if opcode.is_opcode() {
                let range = first.start..opcode.range().end;
                listing.instructions.push(Instruction { range, result, opcode: opcode.text, operands: Vec::new() });
            } else if let Some(last) = listing.instructions.last_mut() {
                last.range.end = first.range().end;
                last.operands.push(*first);
            }
        }
        let mut function = None;
        for (at, instruction) in listing.instructions.iter().enumerate() {
            listing.definitions.extend(instruction.result.map(|id| (id, at)));
            for (index, id) in instruction.operands.iter().enumerate().filter(|(_, word)| word.text.starts_with('%')) {
                let list = if instruction.describes(index) { &mut listing.descriptions } else { &mut listing.uses };
                list.entry(id.text).or_default().push((at, index));
            }
            match (instruction.opcode, instruction.operand(1), instruction.result) {
                ("OpFunction", ..) => function = Some(at),
                ("OpFunctionEnd", ..) => listing.functions.extend(function.take().map(|start| start..=at)),
                ("OpConstantNull" | "OpConstantFalse", _, Some(id)) | ("OpConstant", "0", Some(id)) => {
                    listing.zeros.entry(instruction.operand(0)).or_insert(id);
                }
                _ => {}
            }
        }
        listing
    }

    pub(super) fn definition(&self, id: &str) -> Option<&Instruction<'t>> {
        self.definitions.get(id).map(|&at| &self.instructions[at])
    }

    pub(super) fn uses(&self, at: usize) -> &[Use] {
        self.instructions[at].result.and_then(|id| self.uses.get(id)).map_or(&[], Vec::as_slice)
    }

    pub(super) fn descriptions(&self, at: usize) -> &[Use] {
        self.instructions[at].result.and_then(|id| self.descriptions.get(id)).map_or(&[], Vec::as_slice)
    }

    /// The stores straight to the pointer that is defined here.
    pub(super) fn stores(&self, at: usize) -> impl Iterator<Item = usize> {
        let targets =
            self.uses(at).iter().filter(|&&(user, index)| index == 0 && self.instructions[user].opcode == "OpStore");
        targets.map(|&(user, _)| user)
    }

    /// The instructions of every function.
    pub(super) fn code(&self) -> impl DoubleEndedIterator<Item = (usize, &Instruction<'t>)> {
        self.functions.iter().cloned().flatten().map(|at| (at, &self.instructions[at]))
    }

    pub(super) fn replace(&self, at: usize, text: impl Into<String>) -> Edit {
        Edit::replace(self.instructions[at].range.clone(), text)
    }

    /// Nothing if the instruction already says this, so that the edit overlaps fewer others.
    pub(super) fn rewrite(&self, at: usize, text: &str) -> Option<Edit> {
        self.instructions[at].words().ne(text.split(' ')).then(|| self.replace(at, text))
    }

    pub(super) fn replace_operand(&self, (at, index): Use, text: &str) -> Edit {
        Edit::replace(self.instructions[at].operands[index].range(), text)
    }

    /// Removes an instruction with its name, its decorations and its place in an entry point's interface.
    pub(super) fn erase(&self, at: usize) -> Edit {
        let descriptions = self.descriptions(at).iter().map(|&(other, index)| {
            if index == 0 { self.replace(other, "") } else { self.replace_operand((other, index), "") }
        });
        Edit::all(descriptions.chain([self.replace(at, "")]))
    }

    /// Erases an instruction, and has its users take `id` instead.
    pub(super) fn forward(&self, at: usize, id: &str) -> Edit {
        Edit::all(self.uses(at).iter().map(|&place| self.replace_operand(place, id))).and(self.erase(at))
    }

    /// The id of this type's zero, and the edit that declares it if need be.
    pub(super) fn zero(&self, ty: &str) -> Option<(String, Edit)> {
        if let Some(&id) = self.zeros.get(ty) {
            return Some((id.into(), Edit::default()));
        }
        let definition = self.definition(ty)?;
        let has_zero = ["Bool", "Int", "Float", "Vector", "Matrix", "Array", "Struct"]
            .contains(&definition.opcode.strip_prefix("OpType")?);
        let mut names = (1..).map(|count| format!("{ty}{}", "_null".repeat(count)));
        let id = names.find(|id| !self.definitions.contains_key(&**id)).filter(|_| has_zero)?;
        let end = definition.range.end;
        let declaration = Edit::replace(end..end, format!("\n{id} = OpConstantNull {ty}"));
        Some((id, declaration))
    }
}
