//! Writes instructions and structured control flow, as a new function or into an existing one.

use std::ops::{Deref, DerefMut};

use foldhash::HashMap;
use rspirv::dr::{Block, Function, Instruction, Operand};
use rspirv::spirv::{FunctionControl, LoopControl, Op, SelectionControl, Word};

use super::cfg::{label, loop_targets, phi_count};
use super::edit::{Editor, id_operands, statement};

/// A run of blocks, of which the last is being written.
pub struct Code<'e, 'm> {
    editor: &'e mut Editor<'m>,
    finished: Vec<Block>,
    label: Word,
    instructions: Vec<Instruction>,
}

impl<'m> Deref for Code<'_, 'm> {
    type Target = Editor<'m>;

    fn deref(&self) -> &Self::Target {
        self.editor
    }
}

impl DerefMut for Code<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.editor
    }
}

fn block(label: Word, instructions: Vec<Instruction>) -> Block {
    Block { label: Some(Instruction::new(Op::Label, None, Some(label), vec![])), instructions }
}

impl<'e, 'm> Code<'e, 'm> {
    fn new(editor: &'e mut Editor<'m>, label: Word) -> Self {
        Self { editor, finished: Vec::new(), label, instructions: Vec::new() }
    }

    fn into_blocks(mut self) -> Vec<Block> {
        self.finished.push(block(self.label, self.instructions));
        self.finished
    }

    pub fn push(&mut self, instruction: Instruction) {
        self.instructions.push(instruction);
    }

    /// Writes an instruction that has no result.
    pub fn run(&mut self, op: Op, operands: &[Word]) {
        self.push(statement(op, id_operands(operands)));
    }

    /// Writes an instruction that has a result.
    pub fn compute(&mut self, op: Op, ty: Word, operands: &[Word]) -> Word {
        self.compute_with(op, ty, id_operands(operands))
    }

    pub fn compute_with(&mut self, op: Op, ty: Word, operands: Vec<Operand>) -> Word {
        let (id, instruction) = self.value(op, ty, operands);
        self.push(instruction);
        id
    }

    pub fn extract(&mut self, ty: Word, composite: Word, index: u32) -> Word {
        self.compute_with(Op::CompositeExtract, ty, vec![Operand::IdRef(composite), index.into()])
    }

    /// Starts the next block. The current one must have its terminator.
    pub fn begin(&mut self, label: Word) {
        let ended = std::mem::replace(&mut self.label, label);
        self.finished.push(block(ended, std::mem::take(&mut self.instructions)));
    }

    /// Runs `body` only where `condition` is `expected`. Returns the blocks that lead to the merge
    /// block, for a phi: the end of the body, then the one that skips it.
    pub fn when(&mut self, condition: Word, expected: bool, body: impl FnOnce(&mut Self)) -> [Word; 2] {
        let (header, inside, merge) = (self.label, self.fresh_id(), self.fresh_id());
        self.push(selection_merge(merge));
        self.run(
            Op::BranchConditional,
            &if expected { [condition, inside, merge] } else { [condition, merge, inside] },
        );
        self.begin(inside);
        body(self);
        let end = self.label;
        if !self
            .instructions
            .last()
            .is_some_and(|last| rspirv::grammar::reflect::is_block_terminator(last.class.opcode))
        {
            self.run(Op::Branch, &[merge]);
        }
        self.begin(merge);
        [end, header]
    }

    /// Runs `body` with each `u32` index below `count`.
    pub fn repeat(&mut self, count: u32, body: impl FnOnce(&mut Self, Word)) {
        let [header, inside, continuing, merge, next] = [(); 5].map(|()| self.fresh_id());
        let (uint, boolean) = (self.u32_type(), self.bool_type());
        let [zero, one, count] = [0, 1, count].map(|value| self.u32(value));
        let before = self.label;
        self.run(Op::Branch, &[header]);
        self.begin(header);
        let index = self.compute(Op::Phi, uint, &[zero, before, next, continuing]);
        let more = self.compute(Op::ULessThan, boolean, &[index, count]);
        let targets = vec![Operand::IdRef(merge), Operand::IdRef(continuing), LoopControl::NONE.into()];
        self.push(statement(Op::LoopMerge, targets));
        self.run(Op::BranchConditional, &[more, inside, merge]);
        self.begin(inside);
        body(self, index);
        self.run(Op::Branch, &[continuing]);
        self.begin(continuing);
        self.push(Instruction::new(Op::IAdd, Some(uint), Some(next), id_operands(&[index, one])));
        self.run(Op::Branch, &[header]);
        self.begin(merge);
    }

    /// Returns from a function of this type, with zero if it must give a value.
    pub fn return_null(&mut self, ty: Word) {
        if self.global(ty).is_some_and(|ty| ty.class.opcode == Op::TypeVoid) {
            self.run(Op::Return, &[]);
        } else {
            let zero = self.null(ty);
            self.run(Op::ReturnValue, &[zero]);
        }
    }
}

fn selection_merge(merge: Word) -> Instruction {
    statement(Op::SelectionMerge, vec![Operand::IdRef(merge), SelectionControl::NONE.into()])
}

impl<'m> Editor<'m> {
    /// Adds a function without parameters or result. `body` writes the last terminator too.
    pub fn add_function(&mut self, name: &str, body: impl FnOnce(&mut Code<'_, 'm>)) -> Word {
        let void = self.void_type();
        let signature = self.find_or_declare(Op::TypeFunction, None, id_operands(&[void]));
        let (id, def) = self.value(Op::Function, void, vec![FunctionControl::NONE.into(), Operand::IdRef(signature)]);
        self.name(id, name);
        let first = self.fresh_id();
        let mut code = Code::new(self, first);
        body(&mut code);
        let (blocks, end) = (code.into_blocks(), statement(Op::FunctionEnd, vec![]));
        self.module.functions.push(Function { def: Some(def), end: Some(end), parameters: vec![], blocks });
        id
    }

    /// Instructions without control flow, for the caller to place.
    pub fn straight_line(&mut self, body: impl FnOnce(&mut Code<'_, 'm>)) -> Vec<Instruction> {
        let mut code = Code::new(self, 0);
        body(&mut code);
        code.instructions
    }

    /// Replaces each `wanted` instruction with what `write` makes of it. That may be several blocks:
    /// the block is then split, with phis and loop headers kept right. `write` also gets the label of
    /// the block that held the instruction, which is new if that was a loop header.
    pub fn replace(
        &mut self,
        function: &mut Function,
        wanted: impl Fn(&Self, &Instruction) -> bool,
        mut write: impl FnMut(&mut Code<'_, 'm>, Instruction, Word),
    ) {
        self.empty_loop_headers(function, |editor, header| header.instructions.iter().any(|it| wanted(editor, it)));
        self.split_blocks(function, |code, instructions| {
            let label = code.label;
            for instruction in instructions {
                if wanted(code, &instruction) { write(code, instruction, label) } else { code.push(instruction) }
            }
        });
    }

    /// Leaves each `wanted` loop header with its phis, its `OpLoopMerge` and an `OpBranch` to a new
    /// block that has the rest. A header that was its own continue target hands that role on too.
    pub fn empty_loop_headers(&mut self, function: &mut Function, wanted: impl Fn(&Self, &Block) -> bool) {
        self.split_blocks(function, |code, instructions| {
            let header = block(code.label, instructions);
            let Some((_, continuing)) = loop_targets(&header).filter(|_| wanted(code, &header)) else {
                code.instructions = header.instructions;
                return;
            };
            let body = code.fresh_id();
            let phis = phi_count(&header);
            let mut instructions = header.instructions;
            let mut loop_merge = instructions.remove(instructions.len() - 2);
            if continuing == code.label {
                loop_merge.operands[1] = Operand::IdRef(body);
            }
            let rest = instructions.split_off(phis);
            code.instructions = instructions;
            code.push(loop_merge);
            code.run(Op::Branch, &[body]);
            code.begin(body);
            code.instructions = rest;
        });
    }

    /// Rewrites each block as one or more. The last must end in the old terminator.
    fn split_blocks(&mut self, function: &mut Function, mut write: impl FnMut(&mut Code<'_, 'm>, Vec<Instruction>)) {
        let mut exits = HashMap::default();
        for old in std::mem::take(&mut function.blocks) {
            let mut code = Code::new(self, label(&old));
            let entrance = code.label;
            write(&mut code, old.instructions);
            exits.insert(entrance, code.label);
            function.blocks.extend(code.into_blocks());
        }
        // Phis in new blocks already name the right parents.
        let old_blocks = function.blocks.iter_mut().filter(|block| exits.contains_key(&label(block)));
        for phi in old_blocks.flat_map(|block| &mut block.instructions).filter(|it| it.class.opcode == Op::Phi) {
            for parent in phi.operands.iter_mut().skip(1).step_by(2).filter_map(Operand::id_ref_any_mut) {
                *parent = exits.get(parent).copied().unwrap_or(*parent);
            }
        }
    }
}
